"""Whole files at fixed commits, many to a request."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import Struct

from pullgate.change.content import is_binary_name
from pullgate.change.model import MAX_FILE_BYTES, TOO_LARGE
from pullgate.errors import PullgateError
from pullgate.github.client import RAW, GitHub
from pullgate.github.concurrency import together
from pullgate.github.errors import Forbidden, NotFound, Refused, Unavailable
from pullgate.github.names import Repo

MAX_TOTAL_BYTES = 400 * 1024 * 1024
_BATCH, _SMALLEST_BATCH = 200, 25
_SYMLINK, _SUBMODULE = 0o120000, 0o160000

RECODED = "\ufffd"
"""What JSON shows for bytes that aren't UTF-8."""

At = tuple[str, str]
"""A commit's SHA and a path."""


class HeadMoved(PullgateError):
    code = "stale"


class Stored(Struct, frozen=True):
    content: bytes
    """For an image or the like, which nobody reads, a binary stand-in that is equal where the files are."""
    link: bool = False
    unread: str | None = None


class FileReader:
    """With `pull` and `head`, each batch also confirms that the pull request still has that head."""

    def __init__(self, github: GitHub, repo: Repo, pull: int = 0, head: str = "") -> None:
        self._github = github
        self._repo = repo
        self._pull = pull
        self._head = head
        self._room = MAX_TOTAL_BYTES

    async def read(self, wanted: Iterable[At], along: Iterable[At] = ()) -> dict[At, Stored]:
        """Paths that name no file are left out. `along` ride in a request that is made anyway."""
        places = list(dict.fromkeys(wanted))
        batches = [places[start : start + _BATCH] for start in range(0, len(places), _BATCH)]
        if batches:
            batches[-1] = list(dict.fromkeys([*batches[-1], *along]))
        found = await together((self._read_batch(batch) for batch in batches), at_once=4)
        return {place: stored for batch in found for place, stored in batch.items()}

    async def read_by_id(self, oids: Mapping[At, str]) -> dict[At, Stored]:
        """For files that GraphQL can't name, and whose size is therefore not known beforehand."""

        async def fetch(oid: str) -> Stored:
            stored = await self._fetch(oid)
            return self._left_unread(oid, len(stored.content)) or stored

        return dict(zip(oids, await together(map(fetch, oids.values())), strict=True))

    async def _read_batch(self, places: Sequence[At]) -> dict[At, Stored]:
        try:
            entries = await self._entries(places)
        except Unavailable:
            # Much text at once can outlast the 10 s that GitHub spends on a request.
            if len(places) <= _SMALLEST_BATCH:
                raise
            half = len(places) // 2
            return await self._read_batch(places[:half]) | await self._read_batch(places[half:])
        found = {place: self._delivered(place[1], entry) for place, entry in entries.items()}
        missing = [place for place, stored in found.items() if stored is None]
        fetched = await together(self._fetch(entries[place]["oid"]) for place in missing)
        delivered = {place: stored for place, stored in found.items() if stored}
        return delivered | dict(zip(missing, fetched, strict=True))

    async def _entries(self, places: Sequence[At]) -> dict[At, Any]:
        variables: dict[str, Any] = {"owner": self._repo.owner, "name": self._repo.name}
        for index, (commit, path) in enumerate(places):
            variables |= {f"c{index}": commit, f"p{index}": path}
        if self._pull:
            variables["pull"] = self._pull
        query = _query(len(places), bool(self._pull))
        found = (await self._github.graphql(query, variables, tolerate=("NOT_FOUND",)))["repository"]
        if found is None:
            raise NotFound(
                f"{self._repo} doesn't exist, or can't be seen with these credentials.", status=404
            )
        if self._pull and (found["pullRequest"] or {}).get("headRefOid") != self._head:
            raise HeadMoved("The pull request got a new commit while it was being read.")
        entries = {place: (found[f"f{index}"] or {}).get("file") for index, place in enumerate(places)}
        return {place: entry for place, entry in entries.items() if entry and entry["type"] != "tree"}

    def _delivered(self, path: str, entry: Any) -> Stored | None:
        """The file, unless it has to be fetched by itself."""
        if entry["mode"] == _SUBMODULE or entry["type"] == "commit":
            return Stored(f"Subproject commit {entry['oid']}\n".encode(), link=True)
        if not (blob := entry["object"]):
            return None
        text = blob["text"]
        # GitHub leaves `isBinary` null for a blob that it cuts short.
        if is_binary_name(path) and (blob["isBinary"] or text is None or "\0" in text[:8000]):
            return _stand_in(entry["oid"])
        if unread := self._left_unread(entry["oid"], blob["byteSize"]):
            return unread
        # GraphQL cuts long text and recodes what isn't UTF-8; the object id shows whether it did.
        content = (text or "").encode()
        if hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == entry["oid"]:
            return Stored(content, link=entry["mode"] == _SYMLINK)
        return None

    def _left_unread(self, oid: str, size: int) -> Stored | None:
        """Takes room for a file, unless it is past a limit."""
        if size > MAX_FILE_BYTES:
            return _stand_in(oid, TOO_LARGE)
        if size > self._room:
            return _stand_in(oid, f"the changed files hold more than {MAX_TOTAL_BYTES >> 20} MB")
        self._room -= size
        return None

    async def _fetch(self, oid: str) -> Stored:
        try:
            response = await self._github.request(
                "GET", self._repo.path("/git/blobs/{oid}", oid=oid), accept=RAW
            )
        except Forbidden:
            raise
        except Refused as error:
            return _stand_in(oid, f"GitHub answered {error.status} for its content")
        return Stored(response.content)


async def read_files(github: GitHub, repo: Repo, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
    """Those of the paths that are readable files at the commit."""
    wanted = list(paths)
    return contents_at(commit, wanted, await FileReader(github, repo).read((commit, path) for path in wanted))


def contents_at(commit: str, paths: Iterable[str], stored: Mapping[At, Stored]) -> dict[str, bytes]:
    return {path: file.content for path in paths if (file := stored.get((commit, path))) and not file.unread}


def _stand_in(oid: str, unread: str | None = None) -> Stored:
    return Stored(b"\0" + oid.encode(), unread=unread)


@cache
def _query(count: int, with_pull: bool) -> str:
    parameters = "".join(f", $c{index}: GitObjectID!, $p{index}: String!" for index in range(count))
    fields = "".join(
        f" f{index}: object(oid: $c{index}) {{ ... on Commit {{ file(path: $p{index}) {{ ...Entry }} }} }}"
        for index in range(count)
    )
    if with_pull:
        parameters += ", $pull: Int!"
        fields += " pullRequest(number: $pull) { headRefOid }"
    return (
        f"query Files($owner: String!, $name: String!{parameters})"
        f" {{ repository(owner: $owner, name: $name) {{{fields} }} }}"
        " fragment Entry on TreeEntry { oid mode type object { ... on Blob { byteSize isBinary text } } }"
    )
