"""Reads GitHub's listings with their last ETag, since a reply that hasn't changed costs no quota."""

import itertools
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pullgate.github.client import GitHub
from pullgate.github.errors import NotInstalled, Refused, Unauthorized, Unavailable

PAGE_SIZE = 100
_REFUSAL_KEPT_SECONDS = 3600

Reply = TypeVar("Reply")
Value = TypeVar("Value")


class Page(Struct, frozen=True, array_like=True):
    """Remembers one reply. Pages are stored as arrays, so the order of these fields must stay."""

    etag: str
    value: bytes
    """What was extracted from the reply, as MessagePack."""
    absent_until: float = 0
    """For a refused request, the time until which it is not sent again."""


class Feeds:
    """Reads each path at most once, and recalls an earlier sweep's page when GitHub says it is unchanged.

    Each read decodes the reply as `reply_type`, and passes it to `extract`. Only the result, which is a
    `value_type`, is remembered and returned. That keeps the stored pages small.
    """

    def __init__(self, github: GitHub, earlier: Mapping[str, Page]) -> None:
        self.github = github
        self.pages: dict[str, Page] = {}
        """The pages that were read, by path. The next sweep passes them as `earlier`."""
        self._earlier = earlier

    async def read(
        self, path: str, reply_type: type[Reply], extract: Callable[[Reply], Value], value_type: Any
    ) -> Value:
        """Read one path, and return what `extract` makes of it."""
        if path not in self.pages:
            self.pages[path] = await self._fetch(path, reply_type, extract)
        value: Value = msgspec.msgpack.decode(self.pages[path].value, type=value_type)
        return value

    async def read_if_there(
        self,
        path: str,
        reply_type: type[Reply],
        extract: Callable[[Reply], Value],
        value_type: Any,
        *,
        expected: bool = False,
    ) -> Value | None:
        """Read one path, or return None if GitHub refuses it or doesn't have it.

        A refusal has no ETag and does cost quota, so it is believed for an hour. Pass `expected` to ask
        again at once, when the path is known to exist by now.
        """
        known = self.pages.get(path) or self._earlier.get(path)
        if known and known.absent_until >= time.time() and not expected:
            self.pages[path] = known
            return None
        try:
            return await self.read(path, reply_type, extract, value_type)
        except (Unauthorized, NotInstalled):
            raise
        except Refused:
            self.pages[path] = Page("", b"", time.time() + _REFUSAL_KEPT_SECONDS)
            return None

    async def read_all(
        self, path: str, reply_type: type[Reply], extract: Callable[[Reply], list[Value]], value_type: Any
    ) -> list[Value]:
        """Read every page of a listing. `extract` must return one value for each item."""
        separator = "&" if "?" in path else "?"
        items: list[Value] = []
        # Pages are asked for by number, since an unchanged page can't say that another now follows it.
        for number in itertools.count(1):
            page_path = f"{path}{separator}per_page={PAGE_SIZE}&page={number}"
            page_items = await self.read(page_path, reply_type, extract, value_type)
            items += page_items
            if len(page_items) < PAGE_SIZE:
                break
        return items

    async def _fetch(self, path: str, reply_type: type[Reply], extract: Callable[[Reply], object]) -> Page:
        earlier = self._earlier.get(path)
        response = await self.github.request("GET", path, etag=earlier.etag if earlier else None)
        if earlier and response.status_code == HTTPStatus.NOT_MODIFIED:
            return earlier
        try:
            value = extract(msgspec.json.decode(response.content, type=reply_type))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Unavailable(f"GitHub's reply to {path} can't be read: {error}.") from None
        return Page(response.headers.get("etag", ""), msgspec.msgpack.encode(value))
