"""Carries git's protocol over the API client's connections, with the same proxies, CAs and retries."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import aclosing, contextmanager
from typing import IO

import httpx

from pullgate.change.protocol import BrokenReply, FetchRequest, PackReceiver
from pullgate.github.client import GitHub
from pullgate.github.errors import Forbidden, GitHubError, NotFound, Refused, Unavailable, error_for
from pullgate.github.names import Repo

USER_AGENT = "git/pullgate"
FETCH_HEADERS = {
    "git-protocol": "version=2",
    "content-type": "application/x-git-upload-pack-request",
    "accept": "application/x-git-upload-pack-result",
}
_NOT_FETCHED = "The repository could not be fetched from GitHub."


def git_url(github: GitHub, repo: Repo) -> str:
    """Return the address that git fetches from and pushes to."""
    return f"{github.settings.web_url}/{repo}.git"


def git_authorization(token: str | None) -> dict[str, str]:
    """Return the header that carries a token to the git host, which takes Basic credentials only."""
    if token is None:
        return {}
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {"authorization": f"Basic {credentials}"}


async def download_pack(github: GitHub, repo: Repo, request: FetchRequest, pack: IO[bytes]) -> None:
    """Send a fetch, and write the pack that it yields to a file. A failure is retried as a read's is."""
    body = request.encode()

    async def attempt(token: str | None) -> None:
        receiver = PackReceiver(pack, request.max_bytes)
        try:
            with _as_unavailable(github):
                async with aclosing(await _send_fetch(github, repo, FETCH_HEADERS, body, token)) as reply:
                    async for piece in reply.aiter_bytes():
                        receiver.feed(piece)
                receiver.finish()
        except NotFound as error:
            # The API has just shown this repository. The git host takes some seconds to learn a new token.
            raise Unavailable(error.message, status=error.status, summary=_NOT_FETCHED) from None

    await github.with_retries(attempt)


async def open_fetch(
    github: GitHub, repo: Repo, headers: Mapping[str, str], body: bytes | None
) -> httpx.Response:
    """Send a request of a fetch, or with no body ask for the refs. The caller closes the reply."""

    async def attempt(token: str | None) -> httpx.Response:
        with _as_unavailable(github):
            return await _send_fetch(github, repo, headers, body, token)

    return await github.with_retries(attempt)


async def _send_fetch(
    github: GitHub, repo: Repo, headers: Mapping[str, str], body: bytes | None, token: str | None
) -> httpx.Response:
    method, path = (
        ("GET", "info/refs?service=git-upload-pack") if body is None else ("POST", "git-upload-pack")
    )
    request = github.http.build_request(
        method,
        f"{git_url(github, repo)}/{path}",
        headers={**headers, "user-agent": USER_AGENT, **git_authorization(token)},
        content=body,
        timeout=github.settings.request_timeout,
    )
    reply = await github.http.send(request, stream=True)
    if not reply.is_success:
        async with aclosing(reply):
            await reply.aread()
        raise _refusal(reply)
    return reply


@contextmanager
def _as_unavailable(github: GitHub) -> Iterator[None]:
    """Turn a failure of the network or of the protocol into one that is retried."""

    def failure(cause: object) -> Unavailable:
        message = f"git fetch from {httpx.URL(github.settings.web_url).host} failed: {cause}."
        return Unavailable(message, summary=_NOT_FETCHED)

    try:
        yield
    except httpx.TimeoutException:
        raise failure(f"no answer in {github.settings.request_timeout:g} s") from None
    except httpx.RequestError as error:
        raise failure(repr(error)) from None
    except BrokenReply as error:
        # This covers "not our ref", which a replica says of a commit that was pushed a moment ago.
        raise failure(error) from None


def _refusal(reply: httpx.Response) -> GitHubError:
    if reply.is_redirect:
        return Refused(f"{reply.url.host} redirected a git fetch.", "Check PULLGATE_GITHUB_API_URL.")
    error = error_for(reply, is_write=False)
    if isinstance(error, Forbidden):
        needs = "A git fetch takes the permission contents=read."
        return Forbidden(f"{needs} {error.message}", status=403, summary=f"{error.summary} {needs}")
    return error
