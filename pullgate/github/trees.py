"""Works a change out from two commits' trees, for when GitHub won't list all of it."""

import asyncio
from collections.abc import Container
from typing import Any

from msgspec.structs import replace

from pullgate.change.compare import compare_files
from pullgate.change.model import MAX_FILES, TOO_MANY_FILES, Change, FileChange, attribute_paths
from pullgate.github.client import GitHub
from pullgate.github.concurrency import together
from pullgate.github.contents import RECODED, FileReader, contents_at
from pullgate.github.errors import Refused
from pullgate.github.names import Repo

_Entries = dict[str, tuple[str, str]]
"""Mode and object id, by path."""
_TREE = "040000"


async def change_between(
    github: GitHub, repo: Repo, reader: FileReader, base: str, head: str, base_tip: str
) -> Change:
    old, new = await differing_entries(github, repo, base, head, "")
    kept = sorted(new)[:MAX_FILES]
    # What was removed may be the other half of a rename, so it has an allowance of its own.
    removed = sorted(old.keys() - new.keys())[:MAX_FILES]
    wanted = [(head, path) for path in kept] + [(base, path) for path in kept + removed if path in old]
    entries = {base: old, head: new}
    unnamed = {(commit, path): entries[commit][path][1] for commit, path in wanted if RECODED in path}
    governing = attribute_paths(old.keys() | new.keys())
    stored = await reader.read(
        (place for place in wanted if place not in unnamed), [(base_tip, path) for path in governing]
    ) | await reader.read_by_id(unnamed)
    before, after = (
        {
            path: stored[commit, path].content
            for commit, path in wanted
            if commit == side and (commit, path) in stored
        }
        for side in (base, head)
    )
    files = {file.path: file for file in await asyncio.to_thread(compare_files, before, after)}
    for path, file in files.items():
        sides = [stored.get((head, path)), stored.get((base, file.previous_path or path))]
        if unread := next((side.unread for side in sides if side and side.unread), None):
            files[path] = FileChange(path, file.status, previous_path=file.previous_path, unread=unread)
        elif any(side and side.link for side in sides):
            files[path] = replace(file, link=sides[0] is None or sides[0].link)
    accounted = files.keys() | {file.previous_path for file in files.values()}
    for path in (old.keys() | new.keys()) - accounted:
        files[path] = _unchanged_or_unread(path, old, new, after)
    ordered = [files[path] for path in sorted(files)]
    surplus = (FileChange(file.path, file.status, unread=TOO_MANY_FILES) for file in ordered[MAX_FILES:])
    return Change((*ordered[:MAX_FILES], *surplus), attributes=contents_at(base_tip, governing, stored))


def told_apart(name: str, oid: str, taken: Container[str]) -> str:
    """Names that differ only in bytes that aren't UTF-8 arrive alike, and one must not hide the other."""
    return f"{name} ({oid[:12]})" if name in taken else name


def _unchanged_or_unread(path: str, old: _Entries, new: _Entries, after: dict[str, bytes]) -> FileChange:
    if path in old and path in new and old[path][1] == new[path][1]:
        return FileChange(path, "modified", old=after.get(path), new=after.get(path))
    reason = TOO_MANY_FILES if max(len(old), len(new)) > MAX_FILES else "GitHub didn't deliver it"
    return FileChange(
        path, "removed" if path not in new else "modified" if path in old else "added", unread=reason
    )


async def differing_entries(
    github: GitHub, repo: Repo, old_tree: str | None, new_tree: str | None, prefix: str
) -> tuple[_Entries, _Entries]:
    """The files that aren't the same in both trees."""
    sides = await together(_listing(github, repo, tree, prefix, deep=True) for tree in (old_tree, new_tree))
    if None in sides:
        sides = await together(
            _listing(github, repo, tree, prefix, deep=False) for tree in (old_tree, new_tree)
        )
    before, after = sides
    if before is None or after is None:
        raise Refused(f"The folder /{prefix} has more entries than GitHub lists.")
    old = {path: entry for path, entry in before.items() if after.get(path) != entry}
    new = {path: entry for path, entry in after.items() if before.get(path) != entry}
    for folder in sorted({path for side in (old, new) for path, entry in side.items() if entry[0] == _TREE}):
        subtrees = [
            side.pop(folder)[1] if side.get(folder, ("",))[0] == _TREE else None for side in (old, new)
        ]
        inner_old, inner_new = await differing_entries(github, repo, subtrees[0], subtrees[1], f"{folder}/")
        old |= inner_old
        new |= inner_new
    return old, new


async def _listing(
    github: GitHub, repo: Repo, tree: str | None, prefix: str, *, deep: bool
) -> _Entries | None:
    """None if GitHub cut it short. Only a shallow listing holds folders."""
    if tree is None:
        return {}
    reply: Any = await github.get(
        repo.path("/git/trees/{tree}{?recursive}", tree=tree, recursive=1 if deep else None)
    )
    if reply["truncated"]:
        return None
    entries: _Entries = {}
    for entry in reply["tree"]:
        if not deep or entry["type"] != "tree":
            entries[told_apart(prefix + entry["path"], entry["sha"], entries)] = entry["mode"], entry["sha"]
    return entries
