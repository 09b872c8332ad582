"""Carries httpx's requests over aiohttp, whose parser and pool take far less CPU than httpx's own."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from urllib import request as urllib

import aiohttp
import httpx
import yarl

# GitHub allows 100 requests at once.
_CONNECTIONS = 64
_IDLE_SECONDS = 5
_MAX_HEADER_BYTES = 65_536
# The first that fits counts. httpx's callers take a connect or proxy error to mean that nothing was sent.
_ERRORS: dict[type[Exception], type[httpx.TransportError]] = {
    aiohttp.ConnectionTimeoutError: httpx.ConnectTimeout,
    aiohttp.ClientConnectorError: httpx.ConnectError,
    aiohttp.ClientHttpProxyError: httpx.ProxyError,
    TimeoutError: httpx.ReadTimeout,
    aiohttp.ClientError: httpx.NetworkError,
}


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, trust: ssl.SSLContext) -> None:
        self._trust = trust
        self._proxies = urllib.getproxies()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, seconds = request.url, request.extensions["timeout"]["read"]
        with _as_httpx_errors():
            # aiohttp has no limit for an upload that stalls.
            async with asyncio.timeout(seconds and 3 * seconds):
                reply = await self._session.request(
                    request.method,
                    # httpx has made a header of any password in it.
                    yarl.URL(str(url), encoded=True).with_user(None),
                    headers=request.headers,
                    data=request.content or None,
                    allow_redirects=False,
                    proxy=self._proxy_for(url),
                    timeout=aiohttp.ClientTimeout(connect=seconds, sock_read=seconds),
                )
        return httpx.Response(reply.status, headers=reply.raw_headers, stream=_Body(reply))

    async def aclose(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        pool = aiohttp.TCPConnector(ssl=self._trust, limit=_CONNECTIONS, keepalive_timeout=_IDLE_SECONDS)
        return aiohttp.ClientSession(
            connector=pool,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_field_size=_MAX_HEADER_BYTES,
            middlewares=[_send_once],
        )

    def _proxy_for(self, url: httpx.URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or urllib.proxy_bypass(url.netloc.decode()):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for part in self._reply.content.iter_any():
                yield part

    async def aclose(self) -> None:
        self._reply.release()


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On seeing one of its own errors, aiohttp would send a PUT or a DELETE a second time."""
    with _as_httpx_errors():
        return await send(request)


@contextlib.contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except tuple(_ERRORS) as error:
        kind = next(theirs for ours, theirs in _ERRORS.items() if isinstance(error, ours))
        # The other messages can hold a URL, and with it a proxy's password.
        raise kind(getattr(error, "strerror", None) or type(error).__name__) from None
