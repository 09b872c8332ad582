"""Provides the one GitHub client. It retries reads, and repeats a write only after a definite refusal."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from functools import cache
from typing import Any, Protocol, TypeVar

import httpx
import msgspec
from gidgethub import sansio

from pullgate.github.errors import (
    Forbidden,
    OutcomeUnknown,
    RateLimited,
    Refused,
    Unauthorized,
    Unavailable,
    error_for,
    graphql_error_for,
)
from pullgate.settings import Settings

T = TypeVar("T")

API_VERSION = "2022-11-28"
JSON = "application/vnd.github+json"
_HEADERS = {"x-github-api-version": API_VERSION, "accept-encoding": "gzip"}
_MAX_REDIRECTS = 3
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class Credential(Protocol):
    """Supplies the token that a client sends."""

    reaches_every_repository: bool
    """Whether the token is known to reach all of its account's repositories, private ones included."""

    async def token(self) -> str:
        """Return a token, and make a new one first if necessary."""

    def discard(self, token: str) -> bool:
        """Forget a token that GitHub turned down. Return True if another one can be made."""

    async def is_outdated(self, token: str) -> bool:
        """Return True if a new token would have other rights than this one."""


class Quota(msgspec.Struct, frozen=True):
    """Says how many requests GitHub still allows until `reset`, a Unix time on GitHub's clock."""

    resource: str
    remaining: int
    reset: int


QUOTAS_SEEN: dict[tuple[int, str], Quota] = {}
"""What this process last saw, by installation and resource, until it is handed to the store."""


class GitHub:
    """Sends one operation's requests, so that `requests` and `quota` describe that operation."""

    def __init__(
        self,
        http: httpx.AsyncClient,
        settings: Settings,
        credential: Credential | None,
        installation: int = 0,
    ) -> None:
        self.settings = settings
        self.credential = credential
        self.installation = installation
        """0 with a personal or Actions token."""
        self.patience = settings.retry_max_wait
        """Rate limits that ask for a longer wait than this are raised instead of sat out."""
        self.requests = 0
        self.quota: Quota | None = None
        self.http = http

    async def get(self, path: str) -> Any:
        """Read one resource and return its decoded JSON."""
        return _decode(await self.request("GET", path))

    async def pages(self, path: str, key: str | None = None) -> AsyncGenerator[Any, None]:
        """Yield every item of a listing; `key` names the list in a reply that is an object."""
        following: str | None = path
        while following:
            response = await self.request("GET", following)
            page = _decode(response)
            for item in page[key] if key else page:
                yield item
            following = response.links.get("next", {}).get("url")

    async def write(self, method: str, path: str, body: Any = None, *, urgent: bool = False) -> Any:
        """Send a REST write. Urgent ones (statuses and approved writes) are exempt from our own pacing."""
        return _decode(await self.request(method, path, body, is_write=True, urgent=urgent), is_write=True)

    async def graphql(self, query: str, variables: dict[str, Any], *, tolerate: Collection[str] = ()) -> Any:
        """Run a query. Errors of a type in `tolerate` leave nulls in the data instead of raising."""
        return (await self.graphql_reply(query, variables, tolerate=tolerate))["data"]

    async def graphql_reply(self, query: str, variables: dict[str, Any], *, tolerate: Collection[str]) -> Any:
        """Run a query, and return both its `data` and the tolerated `errors`."""
        body = {"query": query, "variables": variables}
        response = await self.request("POST", self.settings.graphql_url, body, tolerate=tolerate)
        return response.extensions["graphql"]

    async def mutate(
        self,
        mutation: str,
        variables: dict[str, Any],
        *,
        urgent: bool = False,
        tolerate: Collection[str] = (),
    ) -> Any:
        """Send a GraphQL mutation as a write, and return its data."""
        url, body = self.settings.graphql_url, {"query": mutation, "variables": variables}
        response = await self.request("POST", url, body, is_write=True, urgent=urgent, tolerate=tolerate)
        return response.extensions["graphql"]["data"]

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        accept: str = JSON,
        etag: str | None = None,
        is_write: bool = False,
        urgent: bool = False,
        tolerate: Collection[str] = (),
    ) -> httpx.Response:
        """Send a request, with retries where they are safe, and raise a `GitHubError` if it fails.

        The reply is a success, a 304, or a redirect to another host, which gets no token from here.
        """
        url = httpx.URL(self.settings.github_api_url + path if path.startswith("/") else path)
        if not self._is_github(url):
            raise Refused("A link led away from the configured GitHub host, and was not followed.")

        async def send(token: str | None) -> httpx.Response:
            headers = sansio.create_headers("pullgate", accept=accept, jwt=token) | _HEADERS
            if etag:
                headers["if-none-match"] = etag
            if is_write:
                await self._admit_write(urgent=urgent)
            response = await self._send(method, url, headers, body, is_write)
            if path == self.settings.graphql_url:
                response.extensions["graphql"] = _graphql_reply(response, tolerate, is_write)
            return response

        return await self.with_retries(send)

    async def with_retries(self, send: Callable[[str | None], Awaitable[T]]) -> T:
        """Call `send` with a token, and again after a failure that changed nothing and may pass."""
        attempt, renewed = 0, False
        while True:
            attempt += 1
            token = await self.credential.token() if self.credential else None
            try:
                return await send(token)
            except (Unauthorized, Forbidden) as refusal:
                if renewed or not await self._replace_token(token, refusal):
                    raise
                renewed = True
            except (RateLimited, Unavailable) as error:
                wait = error.wait if isinstance(error, RateLimited) else self.settings.backoff(attempt)
                if attempt > self.settings.max_retries or wait > self.patience:
                    raise
                await asyncio.sleep(wait)

    async def _admit_write(self, *, urgent: bool) -> None:
        """Let an attempt at a write go ahead. `GuardedWriter` asks its guard here."""

    async def _replace_token(self, token: str | None, refusal: Refused) -> bool:
        """Discard the token if it is the cause of the refusal. Return True if a new one is worth a try."""
        if self.credential is None or token is None:
            return False
        # Most 403s are about the request, and a new token would get the same answer.
        if isinstance(refusal, Forbidden) and not await self.credential.is_outdated(token):
            return False
        return self.credential.discard(token)

    async def _send(
        self, method: str, target: httpx.URL, headers: dict[str, str], body: Any, is_write: bool
    ) -> httpx.Response:
        content = None if body is None else msgspec.json.encode(body)
        if content:
            headers["content-type"] = "application/json"
        for _ in range(_MAX_REDIRECTS):
            response = await self._exchange(
                httpx.Request(method, target, headers=headers, content=content), is_write
            )
            if response.is_error:
                raise error_for(response, is_write=is_write)
            if not response.has_redirect_location:
                return response
            target = target.join(response.headers["location"])
            if is_write and (response.status_code != 307 or not self._is_github(target)):
                raise Refused("What the write was aimed at has moved.", status=response.status_code)
            if not self._is_github(target):
                return response
        raise Refused(
            f"GitHub keeps redirecting {method} {target.path}.", summary="GitHub keeps redirecting."
        )

    async def _exchange(self, request: httpx.Request, is_write: bool) -> httpx.Response:
        self.requests += 1
        timeout = self.settings.request_timeout
        request.extensions["timeout"] = httpx.Timeout(timeout).as_dict()
        try:
            response = await self.http.send(request)
        except httpx.RequestError as error:
            cause = repr(error)
            if isinstance(error, httpx.TimeoutException):
                cause = f"no answer in {timeout:g} s"
            message = f"{request.method} {request.url.host}{request.url.path} failed: {cause}."
            if is_write and not isinstance(error, NEVER_SENT):
                raise OutcomeUnknown(message, summary="GitHub did not answer.") from None
            raise Unavailable(message, summary="GitHub could not be reached.") from None
        if limit := sansio.RateLimit.from_http(response.headers):
            resource = response.headers.get("x-ratelimit-resource", "core")
            self.quota = Quota(resource, limit.remaining, int(limit.reset_datetime.timestamp()))
            if self.installation:
                QUOTAS_SEEN[self.installation, resource] = self.quota
        return response

    def _is_github(self, url: httpx.URL) -> bool:
        api, graphql = map(_normalised, (self.settings.github_api_url + "/", self.settings.graphql_url))
        return str(url).startswith(api) or str(url) == graphql


@cache
def _normalised(url: str) -> str:
    """Spell a URL as httpx does: the host in lower case, and no default port."""
    return str(httpx.URL(url))


def _decode(response: httpx.Response, *, is_write: bool = False) -> Any:
    try:
        return msgspec.json.decode(response.content) if response.content else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        failure = OutcomeUnknown if is_write else Unavailable
        raise failure(
            f"The reply from {response.url.host} is not JSON.", "Check PULLGATE_GITHUB_API_URL."
        ) from None


def _graphql_reply(response: httpx.Response, tolerate: Collection[str], is_write: bool) -> Any:
    reply = _decode(response, is_write=is_write) or {}
    errors = [error for error in reply.get("errors") or () if error.get("type") not in tolerate]
    if errors or reply.get("data") is None:
        raise graphql_error_for(response, errors or [reply], is_write=is_write)
    return reply
