"""Conditional reads: a reply that hasn't changed costs no quota, and is recalled instead."""

import itertools
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pullgate.github.client import GitHub
from pullgate.github.errors import NotInstalled, Refused, Unauthorized, Unavailable

PAGE_SIZE = 100
_ABSENT_SECONDS = 3600

Reply = TypeVar("Reply")
Kept = TypeVar("Kept")


class Page(Struct, frozen=True, array_like=True):
    etag: str
    kept: bytes
    absent_until: float = 0


class Feeds:
    def __init__(self, github: GitHub, earlier: Mapping[str, Page]) -> None:
        self.github = github
        self.pages: dict[str, Page] = {}
        """What was read this time, to be given as `earlier` the next."""
        self._earlier = earlier

    async def read(self, path: str, reply: type[Reply], keep: Callable[[Reply], Kept], kept: Any) -> Kept:
        """Only what `keep` makes of the reply is remembered; `kept` is its type."""
        page = self.pages.get(path)
        if page is None:
            page = self._earlier.get(path)
            response = await self.github.request("GET", path, etag=page.etag if page else None)
            if page is None or response.status_code != 304:
                try:
                    value = keep(msgspec.json.decode(response.content, type=reply))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise Unavailable(f"GitHub's reply to {path} can't be read: {error}.") from None
                page = Page(response.headers.get("etag", ""), msgspec.msgpack.encode(value))
            self.pages[path] = page
        recalled: Kept = msgspec.msgpack.decode(page.kept, type=kept)
        return recalled

    async def read_if_there(
        self,
        path: str,
        reply: type[Reply],
        keep: Callable[[Reply], Kept],
        kept: Any,
        *,
        expected: bool = False,
    ) -> Kept | None:
        """A refusal has no ETag and does cost quota, so unless `expected` it stands for an hour."""
        page = self.pages.get(path) or self._earlier.get(path)
        if expected or not page or page.absent_until < time.time():
            try:
                return await self.read(path, reply, keep, kept)
            except (Unauthorized, NotInstalled):
                raise
            except Refused:
                page = Page("", b"", time.time() + _ABSENT_SECONDS)
        self.pages[path] = page
        return None

    async def read_all(
        self, path: str, reply: type[Reply], keep: Callable[[Reply], list[Kept]], kept: Any
    ) -> list[Kept]:
        """Pages go by number: an unchanged page can't tell that another has been added behind it."""
        items: list[Kept] = []
        for number in itertools.count(1):
            paged = f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}&page={number}"
            page = await self.read(paged, reply, keep, kept)
            items += page
            if len(page) < PAGE_SIZE:
                break
        return items
