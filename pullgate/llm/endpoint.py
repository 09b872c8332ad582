"""Sends one request to the operator's model, and copes with what its endpoint does not support."""

import asyncio
import re
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec.structs import replace

from pullgate.github.names import Repo
from pullgate.llm.errors import ModelError, NoModel, PromptTooLong
from pullgate.llm.messages import Prompt, Reply
from pullgate.llm.tokens import TokenBudget, UsageStore, estimate_tokens, was_cut
from pullgate.llm.vendors import vendor_for
from pullgate.settings import Settings

MAX_REPLY_BYTES = 1024 * 1024
# Each optional parameter, with the words by which endpoints name it when they refuse it. A refusal that
# names none of them drops the next in this order.
_OPTIONAL_PARAMETERS = {
    "temperature": re.compile(rb"temperature"),
    "response_format": re.compile(rb"response_format|json_schema|grammar"),
    "tools": re.compile(rb"(?i)\btool|function.call"),
}
_TOO_LONG = re.compile(
    rb"""(?ix)
    context[ _](?:length|size|window)       # OpenAI, vLLM, llama.cpp
    | prompt\ is\ too\ long                 # Anthropic
    | maximum\ number\ of\ tokens           # Gemini
    """
)
# OpenAI says this of one request that exceeds the tokens for a whole minute, so waiting would not help.
_LARGER_THAN_QUOTA = b"Request too large"
_CONTENT_FILTER = re.compile(rb"content_filter|ResponsibleAIPolicyViolation")
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_CHECK_ADDRESS = "Check PULLGATE_MODEL_URL and PULLGATE_MODEL_NAME."


class _Transient(ModelError):
    """Says that another attempt may go better, after `wait` seconds if the endpoint named any."""

    wait = 0.0


class _BadRequest(ModelError):
    """Says that the endpoint refused the request, perhaps for an optional parameter."""

    named: tuple[str, ...] = ()


class Endpoint:
    """Gives one review its way to the model. Making one checks that the operator has consented."""

    def __init__(
        self,
        settings: Settings,
        http: httpx.AsyncClient,
        repo: Repo,
        *,
        store: UsageStore | None = None,
        any_repository: bool = False,
    ) -> None:
        _check_settings(settings)
        if not any_repository:
            _check_consent(settings, repo)
        self.settings = settings
        self.budget = TokenBudget(settings, str(repo).lower(), store)
        self._http = http
        self._vendor = vendor_for(settings)
        url = urlsplit(settings.model_url)
        path = url.path.rstrip("/").removesuffix(self._vendor.path)
        self._url = url._replace(path=path + self._vendor.path).geturl()
        self._dropped: set[str] = set()
        if not settings.model_tools:
            self._dropped.add("tools")
        if settings.model_temperature == "off":
            self._dropped.add("temperature")

    @property
    def takes_tools(self) -> bool:
        """Tell whether tools are offered, which they are until the endpoint refuses them."""
        return "tools" not in self._dropped

    async def complete(self, prompt: Prompt) -> Reply:
        """Return the model's next turn. Everything in the prompt must be masked already."""
        text = prompt.text
        estimate = estimate_tokens(text)
        async with self.budget.reserve(estimate):
            reply = await self._post_with_retries(prompt)
        await self.budget.record(reply.usage, estimate)
        if reply.ending == "filtered":
            raise _filtered()
        if reply.ending == "declined":
            raise ModelError("The model declined to read this change.")
        if was_cut(text, reply.usage.input_tokens):
            raise PromptTooLong(f"The endpoint cut the prompt to {reply.usage.input_tokens:,} tokens.")
        return reply

    async def _post_with_retries(self, prompt: Prompt) -> Reply:
        failures = 0
        while True:
            body = self._vendor.body(self.settings.model_name, self._as_supported(prompt))
            try:
                return await self._post(body)
            except _BadRequest as error:
                sent = [name for name in _OPTIONAL_PARAMETERS if name in body]
                suspects = [name for name in sent if name in error.named] or sent
                if not suspects:
                    raise
                self._dropped.add(suspects[0])
            except _Transient as error:
                failures += 1
                if failures > self.settings.max_retries or error.wait > self.settings.retry_max_wait:
                    raise ModelError(error.message, error.hint) from None
                await asyncio.sleep(error.wait or self.settings.backoff(failures))

    def _as_supported(self, prompt: Prompt) -> Prompt:
        if "temperature" not in self._dropped:
            prompt = replace(prompt, temperature=float(self.settings.model_temperature))
        if "response_format" in self._dropped:
            prompt = replace(prompt, answer_schema=None)
        if "tools" in self._dropped:
            prompt = replace(prompt, tools=())
        return prompt

    async def _post(self, body: object) -> Reply:
        timeout = self.settings.model_timeout
        headers = self._vendor.headers(self.settings.model_key)
        content = bytearray()
        try:
            async with (
                asyncio.timeout(timeout),
                self._http.stream(
                    "POST", self._url, json=body, headers=headers, timeout=None, follow_redirects=False
                ) as response,
            ):
                async for part in response.aiter_bytes():
                    content += part
                    if len(content) > MAX_REPLY_BYTES:
                        raise _Transient(f"The model's answer is larger than {MAX_REPLY_BYTES >> 20} MB.")
            if not response.is_success:
                raise _refusal(response, bytes(content))
            return self._vendor.reply(bytes(content))
        except TimeoutError:
            message = f"The model gave no answer in {timeout:g} s."
            raise _Transient(message, "See PULLGATE_MODEL_TIMEOUT.") from None
        except httpx.RequestError as error:
            message = f"The model can't be reached ({type(error).__name__})."
            raise _Transient(message, _CHECK_ADDRESS) from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise _Transient("The model's endpoint sent no chat completion.", _CHECK_ADDRESS) from None


def _check_settings(settings: Settings) -> None:
    needed = {"PULLGATE_MODEL_URL": settings.model_url, "PULLGATE_MODEL_NAME": settings.model_name}
    unset = [name for name, value in needed.items() if not value]
    if unset:
        # What to set comes first, since a commit status shows only the start of this.
        raise NoModel(f"Set {' and '.join(unset)}: no model is set up.")
    if not (settings.model_key.isascii() and settings.model_key.isprintable()):
        raise ModelError("PULLGATE_MODEL_KEY holds a character that no key has.", "Copy it again.")


def _check_consent(settings: Settings, repo: Repo) -> None:
    if any(fnmatchcase(str(repo).lower(), glob.lower()) for glob in settings.model_repos):
        return
    step = f"Set PULLGATE_MODEL_REPOS={repo}"
    if settings.model_repos:
        step = f"Add {repo} to PULLGATE_MODEL_REPOS"
    raise NoModel(f"{step} where Pullgate runs.", "It lists the repositories whose code may go to the model.")


def _refusal(response: httpx.Response, said: bytes) -> ModelError:
    status = response.status_code
    message = f"The model's endpoint answered {status}."
    if status in (401, 403):
        return ModelError(message, "Check PULLGATE_MODEL_KEY.")
    if status == 400 and _CONTENT_FILTER.search(said):
        return _filtered()
    if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(said)):
        return PromptTooLong()
    if status == 429 and _LARGER_THAN_QUOTA in said:
        return PromptTooLong("The prompt exceeds the endpoint's tokens for a minute.")
    named = tuple(name for name, words in _OPTIONAL_PARAMETERS.items() if words.search(said))
    # Some servers fail with an error of their own on a parameter that they can't handle.
    if status in (400, 422) or (status in (404, 500, 501) and named):
        bad_request = _BadRequest(message, _CHECK_ADDRESS)
        bad_request.named = named
        return bad_request
    if status not in (408, 409, 429) and status < 500:
        return ModelError(message, _CHECK_ADDRESS)
    transient = _Transient(message, "Check its quota." if status == 429 else "")
    if _SECONDS.fullmatch(response.headers.get("retry-after", "")):
        transient.wait = float(response.headers["retry-after"])
    return transient


def _filtered() -> ModelError:
    return ModelError(
        "The endpoint's content filter blocked this change.",
        "Relax the deployment's filter, or put the file that trips it under `review.ignore`.",
    )
