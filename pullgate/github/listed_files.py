"""Works a change out from GitHub's list of its files, fetching what the patches leave out."""

import asyncio
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from pullgate.change.compare import compare_files
from pullgate.change.content import is_binary_name
from pullgate.change.diff import parse_hunks
from pullgate.change.model import Change, FileChange, FileStatus, Hunk, attribute_paths
from pullgate.change.patch import revert
from pullgate.errors import PullgateError
from pullgate.github.contents import RECODED, At, FileReader, Stored, contents_at
from pullgate.github.trees import told_apart

_STATUSES: dict[str, FileStatus] = {
    "added": "added",
    "copied": "added",
    "removed": "removed",
    "renamed": "renamed",
}
_UNDELIVERED = Stored(b"\0", unread="GitHub didn't deliver it")


async def listed_change(
    reader: FileReader,
    listed: list[Any],
    base: str,
    head: str,
    base_tip: str,
    unwanted: Callable[[str], bool],
) -> Change:
    entries = _by_path(listed)
    files = {path: _counted(entry) for path, entry in entries.items() if unwanted(path)}
    shells = [named_file(entry) for path, entry in entries.items() if path not in files]
    patches = {path: entry["patch"] for path, entry in entries.items() if entry.get("patch")}
    present = [file.path for file in shells if file.status != "removed"]
    governing = attribute_paths(entries)
    stored = await reader.read(
        [(head, path) for path in present if RECODED not in path]
        + _old_sides([file for file in shells if file.path not in patches], base),
        [(base_tip, path) for path in governing],
    )
    stored |= await reader.read_by_id(
        {(head, path): entries[path]["sha"] for path in present if RECODED in path}
    )

    def new_side(file: FileChange) -> Stored:
        return Stored(b"") if file.status == "removed" else stored.get((head, file.path), _UNDELIVERED)

    patched = {file.path: _from_patch(file, patches.get(file.path), new_side(file)) for file in shells}
    rest = [file for file in shells if patched[file.path] is None]
    stored |= await reader.read(place for place in _old_sides(rest, base) if place not in stored)
    sides = {
        file.path: (
            Stored(b"")
            if file.status == "added"
            else stored.get((base, file.previous_path or file.path), _UNDELIVERED),
            new_side(file),
        )
        for file in rest
    }
    compared = await asyncio.to_thread(_compared, rest, sides) if rest else {}
    files |= {file.path: patched[file.path] or compared[file.path] for file in shells}
    return Change(tuple(files[path] for path in entries), attributes=contents_at(base_tip, governing, stored))


def named_file(entry: Any) -> FileChange:
    status = _STATUSES.get(entry["status"], "modified")
    return FileChange(
        entry["filename"], status, previous_path=entry["previous_filename"] if status == "renamed" else None
    )


def _by_path(listed: list[Any]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for entry in listed:
        name = entry["filename"]
        if name in entries and RECODED not in name:
            # Git shows a file that becomes a link, or the reverse, as removed and then added.
            entries[name] = entry | {"status": "modified", "patch": None}
        else:
            name = told_apart(name, entry["sha"] or "", entries)
            entries[name] = entry | {"filename": name}
    return entries


def _counted(entry: Any) -> FileChange:
    """All that a report says of a file that nobody reads: its name and how many lines changed."""
    return replace(named_file(entry), hunks=(Hunk(0, entry["deletions"], 0, entry["additions"], ()),))


def _old_sides(files: list[FileChange], base: str) -> list[At]:
    return [(base, file.previous_path or file.path) for file in files if file.status != "added"]


def _from_patch(file: FileChange, patch: str | None, new: Stored) -> FileChange | None:
    """None unless the patch fits the file exactly, which one that JSON had to recode doesn't."""
    if patch is None or new.unread or RECODED in patch:
        return None
    try:
        hunks = parse_hunks(patch.encode())
        old = revert(new.content, hunks)
    except PullgateError:
        return None
    if file.status == "added" and old:
        return None
    return _filled(replace(file, hunks=hunks, link=new.link), old, new.content)


def _compared(files: list[FileChange], sides: dict[str, tuple[Stored, Stored]]) -> dict[str, FileChange]:
    old, new = ({path: pair[side].content for path, pair in sides.items()} for side in (0, 1))
    differences = {file.path: file for file in compare_files(old, new)} if old != new else {}
    results = {}
    for file in files:
        before, after = sides[file.path]
        found = differences.get(file.path)
        binary = found.binary if found else b"\0" in after.content[:8000]
        file = replace(file, hunks=found.hunks if found else (), binary=binary, link=after.link)
        if unread := after.unread or (file.status != "removed" and before.unread):
            file = replace(file, hunks=(), binary=False, unread=unread)
        elif not (binary and is_binary_name(file.path)):
            file = _filled(file, before.content, after.content)
        results[file.path] = file
    return results


def _filled(file: FileChange, old: bytes, new: bytes) -> FileChange:
    return replace(
        file, old=None if file.status == "added" else old, new=None if file.status == "removed" else new
    )
