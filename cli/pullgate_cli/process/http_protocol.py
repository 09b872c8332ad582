"""Closes the connections of clients that stall, for which uvicorn has no setting.

uvicorn's protocol is wrapped, and is used only as an `asyncio.Protocol`. A second parser tells where each
request ends, and ASGI tells when it has been answered.
"""

import asyncio
import contextlib
import time
from typing import Any

import httptools
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

STALL_SECONDS = 15
MAX_HEAD_BYTES = 256 * 1024


class _Progress:
    """Follows the requests on one connection. The parser calls the `on_` methods."""

    def __init__(self) -> None:
        self.last_moved = time.monotonic()
        self.unanswered_requests = 0
        self.is_in_head = True
        self.head_bytes = 0

    def on_headers_complete(self) -> None:
        """Note that what follows is the body."""
        self.is_in_head = False
        self.head_bytes = 0

    def on_message_complete(self) -> None:
        """Note that the client has sent a whole request."""
        self.is_in_head = True
        self.unanswered_requests += 1


_connections: dict[object, _Progress] = {}
"""Holds each open connection by the addresses of its client and its server, as an ASGI scope gives them."""


def reporting_answers(app: ASGIApp) -> ASGIApp:
    """Wrap an app, so that `TimeLimitedProtocol` learns when it is the client's turn again."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        progress = _connections.get((scope.get("client"), scope.get("server")))
        try:
            await app(scope, receive, send)
        finally:
            if progress:
                progress.unanswered_requests -= 1
                progress.last_moved = time.monotonic()

    return answer


class TimeLimitedProtocol(asyncio.Protocol):
    """Puts a limit on a client's silence, and on the size of a request's head.

    The time that the service takes to answer a complete request, as in a long poll, has no limit.
    """

    def __init__(self, **options: Any) -> None:
        self._http: asyncio.Protocol = AutoHTTPProtocol(**options)
        self._progress = _Progress()
        self._parser = httptools.HttpRequestParser(self._progress)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start to watch a new connection."""
        self._transport = transport
        # A client that has already left has no address.
        ends = (transport.get_extra_info(name) or () for name in ("peername", "sockname"))
        self._addresses = tuple(end[:2] for end in ends)
        _connections[self._addresses] = self._progress
        self._check_for_stall()
        self._http.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        """Stop watching."""
        self._stall_timer.cancel()
        if _connections.get(self._addresses) is self._progress:
            del _connections[self._addresses]
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Note the client's progress, and close the connection if its headers never end."""
        progress = self._progress
        progress.last_moved = time.monotonic()
        if progress.is_in_head:
            progress.head_bytes += len(data)
        # uvicorn's own parser meets the same error, and answers it.
        with contextlib.suppress(httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._parser.feed_data(data)
        self._http.data_received(data)
        if progress.head_bytes > MAX_HEAD_BYTES:
            self._transport.close()

    def eof_received(self) -> bool | None:
        """Tell uvicorn that the client has sent all it will."""
        return self._http.eof_received()

    def pause_writing(self) -> None:
        """Tell uvicorn that the client is not keeping up."""
        self._http.pause_writing()

    def resume_writing(self) -> None:
        """Tell uvicorn that the client has caught up."""
        self._http.resume_writing()

    def _check_for_stall(self) -> None:
        progress = self._progress
        # uvicorn stops reading until the service takes what has arrived. That is no fault of the client.
        if progress.unanswered_requests > 0 or not self._transport.is_reading():
            progress.last_moved = time.monotonic()
        seconds_left = progress.last_moved + STALL_SECONDS - time.monotonic()
        if seconds_left > 0:
            self._stall_timer = asyncio.get_running_loop().call_later(seconds_left, self._check_for_stall)
        else:
            self._transport.close()
