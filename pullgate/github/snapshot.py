"""The whole change between two fixed commits, with the full text of every changed file."""

import asyncio
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pullgate.change.compare import compare_files
from pullgate.change.content import is_binary_name
from pullgate.change.diff import parse_hunks
from pullgate.change.model import MAX_HISTORY_COMMITS, Change, Commit, FileChange, FileStatus
from pullgate.change.patch import revert
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.concurrency import together
from pullgate.github.contents import At, FileReader, HeadMoved, Stored
from pullgate.github.errors import Refused, Unavailable
from pullgate.github.names import Repo
from pullgate.github.trees import files_between

_LISTED_FILES, _LISTED_COMMITS = 300, 250
_TOO_MUCH = (406, 422, 500, 502, 504)
"""How GitHub answers when it gives up on a diff."""
_STATUSES: dict[str, FileStatus] = {
    "added": "added",
    "copied": "added",
    "removed": "removed",
    "renamed": "renamed",
}
_AGENT_TRAILER = re.compile(r"^(Pullgate-Agent:|Co-authored-by:.*\[bot\])", re.IGNORECASE | re.MULTILINE)
_UNDELIVERED = Stored(b"\0", unread="GitHub didn't deliver it")


class Snapshot(Struct, frozen=True):
    change: Change
    merge_base: str
    commits: tuple[str, ...]
    by_people: bool
    """No commit in it is a bot's or an agent's."""
    undisplayed: frozenset[str] = frozenset()
    """Files whose diff GitHub doesn't show, so that no comment can sit on them."""


async def read_snapshot(github: GitHub, repo: Repo, base: str, head: str, pull: int = 0) -> Snapshot:
    """`base...head`. With `pull`, raises HeadMoved if that pull request gets another head meanwhile."""
    comparison = await _compare(github, repo, base, head, pull)
    merge_base, commits = comparison["merge_base_commit"]["sha"], comparison["commits"]
    listed = comparison.get("files")
    reader = FileReader(github, repo, pull, head)
    if listed is None or len(listed) >= _LISTED_FILES:
        reading = files_between(github, repo, reader, merge_base, head)
    else:
        reading = _listed_files(reader, listed, merge_base, head)
    earlier = [commit["sha"] for commit in commits if len(commit["parents"]) < 2 and commit["sha"] != head]
    read = earlier[:MAX_HISTORY_COMMITS]
    results: list[Any] = await together([reading, *(_read_commit(github, repo, sha) for sha in read)])
    files, *history = results
    unlisted = comparison["total_commits"] - len(commits)
    unread = unlisted + len(earlier) - sum(whole for _, whole in history)
    return Snapshot(
        Change(files, tuple(commit for commit, _ in history), unread),
        merge_base,
        tuple(commit["sha"] for commit in commits),
        by_people=not unlisted and not any(map(_is_by_agent, commits)),
        undisplayed=frozenset(entry["filename"] for entry in listed or () if "patch" not in entry),
    )


async def _compare(github: GitHub, repo: Repo, base: str, head: str, pull: int) -> Any:
    try:
        return await github.get(repo.path("/compare/{base}...{head}", base=base, head=head))
    except (Refused, Unavailable) as error:
        if error.status not in _TOO_MUCH:
            raise
        refusal = error
    # A merge group's base is its ancestor. A pull request's commits show where it left or last met its base.
    if not pull:
        return {"merge_base_commit": {"sha": base}, "commits": [], "total_commits": 1}
    commits = [
        each async for each in github.pages(repo.path("/pulls/{pull}/commits?per_page=100", pull=pull))
    ]
    own = {commit["sha"] for commit in commits}
    outside = [
        parent["sha"] for commit in commits for parent in commit["parents"] if parent["sha"] not in own
    ]
    if len(commits) >= _LISTED_COMMITS or not outside:
        raise refusal
    if head not in own:
        raise HeadMoved("The pull request was force-pushed while it was being read.")
    return {"merge_base_commit": {"sha": outside[-1]}, "commits": commits, "total_commits": len(commits)}


async def _listed_files(
    reader: FileReader, listed: list[Any], base: str, head: str
) -> tuple[FileChange, ...]:
    shells = [_shell(entry) for entry in listed]
    patches = {entry["filename"]: entry["patch"] for entry in listed if "patch" in entry}
    stored = await reader.read(
        [(head, file.path) for file in shells if file.status != "removed"]
        + _old_sides([file for file in shells if file.path not in patches], base)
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
    return tuple(patched[file.path] or compared[file.path] for file in shells)


def _shell(entry: Any) -> FileChange:
    status = _STATUSES.get(entry["status"], "modified")
    return FileChange(
        entry["filename"], status, previous_path=entry["previous_filename"] if status == "renamed" else None
    )


def _old_sides(files: list[FileChange], base: str) -> list[At]:
    return [(base, file.previous_path or file.path) for file in files if file.status != "added"]


def _from_patch(file: FileChange, patch: str | None, new: Stored) -> FileChange | None:
    """None unless the patch fits the file exactly, which one that JSON had to recode doesn't."""
    if patch is None or new.unread or "\ufffd" in patch:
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


async def _read_commit(github: GitHub, repo: Repo, sha: str) -> tuple[Commit, bool]:
    """A commit's patches, and whether GitHub gave all of them."""
    try:
        listed = (await github.get(repo.path("/commits/{sha}", sha=sha))).get("files", [])
    except Refused as error:
        if error.status != 422:
            raise
        return Commit(sha, ()), False
    files = tuple(
        replace(_shell(entry), hunks=parse_hunks(entry["patch"].encode()))
        for entry in listed
        if entry.get("patch")
    )
    whole = len(listed) < _LISTED_FILES and all(
        "patch" in entry or not entry["additions"] for entry in listed
    )
    return Commit(sha, files), whole


def _is_by_agent(commit: Any) -> bool:
    accounts = (commit.get("author") or {}, commit.get("committer") or {})
    return any(account.get("type") == "Bot" for account in accounts) or bool(
        _AGENT_TRAILER.search(commit["commit"]["message"])
    )
