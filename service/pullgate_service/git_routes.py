"""Serves git's smart HTTP protocol at /git/OWNER/REPO.git, with a key as the Basic password."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from tempfile import TemporaryFile
from typing import IO

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route
from starlette.types import Message, Receive, Scope, Send

from pullgate.agents.git_remote import receiving, wire
from pullgate.agents.git_remote.fetching import open_agents_fetch
from pullgate.agents.git_remote.pack_check import MAX_PACK_BYTES
from pullgate.agents.keys import Key, NoKey, authenticate
from pullgate.agents.tools.call import BadArguments, Call
from pullgate.agents.tools.replies import failure
from pullgate.analysis.syntax import pool
from pullgate.escaping import one_line
from pullgate.runtime import Runtime
from pullgate_service.api.exchange import body_of

_FETCH, _PUSH = "git-upload-pack", "git-receive-pack"
_NOT_CACHED = {"cache-control": "no-store"}
# Clones share the connections to GitHub with everything else, and so may take only a part of them.
_FETCHES_AT_ONCE = 24
_STALLED_READER_SECONDS = 60
# Git shows a refusal only once it has sent everything, so a push that is too large is read and dropped.
_MAX_DROPPED_BYTES = 2 << 30

Handler = Callable[[Call, str, Request, contextlib.AsyncExitStack], Awaitable[Response]]
"""Answers for one repository. What it puts on the stack is closed once the response has been sent."""


class _Endpoint:
    """Authenticates a request, runs a handler, and answers its errors in the plain text that git prints."""

    def __init__(self, runtime: Runtime, handler: Handler) -> None:
        self._runtime = runtime
        self._handler = handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(_STALLED_READER_SECONDS):
                await send(message)

        request = Request(scope, receive)
        repo = f"{request.path_params['owner']}/{request.path_params['name'].removesuffix('.git')}"
        async with contextlib.AsyncExitStack() as held:
            try:
                call = Call(self._runtime, await _key_of(self._runtime, request))
                response = await self._handler(call, repo, request, held)
            except ClientDisconnect:
                return
            except Exception as error:
                response = _refusal(error)
            # Once a reply has begun, all that is left is to cut it short, which git notices.
            with contextlib.suppress(httpx.RequestError, TimeoutError, ClientDisconnect):
                await response(scope, receive, send_in_time)


def routes(runtime: Runtime) -> list[BaseRoute]:
    """List the routes that git uses."""
    fetch_slots = asyncio.Semaphore(_FETCHES_AT_ONCE)

    async def fetch(call: Call, repo: str, request: Request, held: contextlib.AsyncExitStack) -> Response:
        body = await body_of(request) if request.method == "POST" else None
        await held.enter_async_context(fetch_slots)
        reply = await open_agents_fetch(call, repo, request.headers, body)
        held.push_async_callback(reply.aclose)
        names = ("content-type", "content-encoding")
        headers = {name: reply.headers[name] for name in names if name in reply.headers}
        return StreamingResponse(reply.aiter_raw(), headers=headers | _NOT_CACHED)

    async def refs(call: Call, repo: str, request: Request, held: contextlib.AsyncExitStack) -> Response:
        service = request.query_params.get("service")
        if service == _FETCH:
            return await fetch(call, repo, request, held)
        if service != _PUSH:
            raise BadArguments("Only git's smart protocol is served.")
        listing = await receiving.advertise(call, repo)
        # The parser's process loads while git sends the push.
        await asyncio.to_thread(pool.warm_up)
        return Response(listing, headers=_NOT_CACHED, media_type=f"application/x-{_PUSH}-advertisement")

    return [
        Route("/git/{owner}/{name}/info/refs", _Endpoint(runtime, refs), methods=["GET"]),
        Route(f"/git/{{owner}}/{{name}}/{_FETCH}", _Endpoint(runtime, fetch), methods=["POST"]),
        Route(f"/git/{{owner}}/{{name}}/{_PUSH}", _Endpoint(runtime, _push), methods=["POST"]),
    ]


async def _push(call: Call, repo: str, request: Request, held: contextlib.AsyncExitStack) -> Response:
    # A browser that remembers Basic credentials would send them with any site's form, but not this type.
    if request.headers.get("content-type") != f"application/x-{_PUSH}-request":
        raise BadArguments(f"A push has the content type application/x-{_PUSH}-request.")
    receiving.check_may_push(call, repo)
    body = held.enter_context(TemporaryFile())  # noqa: SIM115
    await _spool(request.stream(), body)
    commands = await asyncio.to_thread(wire.read_commands, body)
    media_type = f"application/x-{_PUSH}-result"
    if not commands.updates:
        # Before a large push, git tests its credentials with an empty one.
        return Response(b"", headers=_NOT_CACHED, media_type=media_type)
    reply = await held.enter_async_context(contextlib.aclosing(receiving.receive(call, repo, commands, body)))
    # nginx would otherwise hold the link back until the wait is over.
    return StreamingResponse(reply, headers=_NOT_CACHED | {"x-accel-buffering": "no"}, media_type=media_type)


async def _spool(chunks: AsyncIterator[bytes], file: IO[bytes]) -> None:
    """Save a push to a file, but no more of it than it takes to tell that it is too large."""
    size = 0
    async for chunk in chunks:
        if size <= 3 * wire.MAX_SECTION_BYTES + MAX_PACK_BYTES:
            file.write(chunk)
        size += len(chunk)
        if size > _MAX_DROPPED_BYTES:
            break
    file.seek(0)


async def _key_of(runtime: Runtime, request: Request) -> Key:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    secret = ""
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            secret = base64.b64decode(credentials).partition(b":")[2].decode()
    try:
        return await authenticate(runtime, secret.strip())
    except NoKey as error:
        raise NoKey(error.message, "Give a Pullgate key as the password, with any user name.") from None


def _refusal(error: Exception) -> Response:
    reply = failure(error)
    headers = dict(_NOT_CACHED)
    if reply.status == 401:
        headers["www-authenticate"] = 'Basic realm="Pullgate"'
    if reply.retry_after:
        headers["retry-after"] = str(reply.retry_after)
    problem = reply.body["error"]
    return PlainTextResponse(
        one_line(f"{problem.message} {problem.hint}".strip()) + "\n", reply.status, headers
    )
