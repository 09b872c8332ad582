"""The client that tools read with. It revalidates by ETag, notices what has moved, and can't write."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

import httpx

from pullgate.errors import PullgateError
from pullgate.github.client import JSON, GitHub

Value = TypeVar("Value")
_PATIENCE = 2.0
_KEPT_HEADERS = ("etag", "link", "content-type")


class Moved(PullgateError):
    """GitHub answered from another place, which the key's scope may not cover."""

    code = "not_found"


class Recent(Generic[Value]):
    """A cache that drops what was used least recently once its sizes pass `room`."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Hashable, value: Value, size: int = 1) -> None:
        self.drop(key)
        self._entries[key] = (value, size)
        self._room -= size
        while self._room < 0:
            self.drop(next(iter(self._entries)))

    def drop(self, key: Hashable) -> None:
        self._room += self._entries.pop(key, (None, 0))[1]


_replies: Recent[tuple[dict[str, str], bytes]] = Recent(4 << 20)
"""Headers and content alone: a whole response keeps its request and its connection's state alive too."""


class Reader(GitHub):
    def __init__(self, http: httpx.AsyncClient, github: GitHub, *, follows_moves: bool = False) -> None:
        super().__init__(http, github.settings, github.credential, github.installation)
        self.patience = min(self.patience, _PATIENCE)
        self._follows_moves = follows_moves

    async def request(
        self, method: str, path: str, body: Any = None, *, accept: str = JSON, **options: Any
    ) -> httpx.Response:
        if options.get("is_write"):
            raise RuntimeError("Only the executor writes.")
        if method != "GET" or options.get("etag"):
            return await super().request(method, path, body, accept=accept, **options)
        key = (self.settings.github_api_url, self.installation, accept, path)
        known = _replies.get(key)
        etag = known[0]["etag"] if known else None
        response = await super().request(method, path, accept=accept, etag=etag)
        if not self._follows_moves and response.url != self._url_of(path):
            raise Moved("That has moved to another repository.", "Name the repository that has it now.")
        if known and response.status_code == 304:
            return httpx.Response(200, headers=known[0], content=known[1], request=response.request)
        if "etag" in response.headers and len(response.content) < 1 << 20:
            headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
            _replies.put(key, (headers, response.content), len(response.content) + 1000)
        return response

    def _url_of(self, path: str) -> httpx.URL:
        return httpx.URL(self.settings.github_api_url + path if path.startswith("/") else path)
