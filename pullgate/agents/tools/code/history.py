"""Declares gh_commits, which lists a history or shows one commit with its diff."""

from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from pullgate.agents.repository import Repository
from pullgate.agents.tools.branches import resolve
from pullgate.agents.tools.call import BadArguments, Call
from pullgate.agents.tools.declaration import Branch, Cursor, External, Ref, RepoArguments, Tool
from pullgate.agents.tools.diffs import unified_diff
from pullgate.agents.tools.paging import Offset, Sha, cursor_for, excerpt, position_of, text_page
from pullgate.change.cached_store import CachedStore
from pullgate.change.commits import CommitInfo, read_commits
from pullgate.change.model import FileChange
from pullgate.change.reading import ChangeReader
from pullgate.change.remote import fetch_snapshot
from pullgate.change.snapshot import Snapshot

_COMMITS_ON_A_PAGE = 20
_SUBJECT_CHARS = 200
_LATEST_TIME = 2**35


class CommitsArguments(RepoArguments, frozen=True):
    """Names a history, or one commit."""

    ref: Ref = None
    path: Annotated[str, Meta(max_length=1000, description="Only this file or folder")] = ""
    sha: Annotated[Branch | None, Meta(description="Show this one commit, with its diff")] = None
    cursor: Cursor = ""


class Commit(Struct, frozen=True, omit_defaults=True):
    """Describes a commit. In a history, its message is cut to the first line."""

    sha: str
    author: str
    date: str
    message: str
    parents: tuple[str, ...] = ()


class Commits(External, frozen=True):
    """Holds one page of a history, or one commit and a page of its diff."""

    commits: list[Commit] | None = None
    commit: Commit | None = None
    diff: Annotated[str | None, Meta(description="Against the first parent")] = None
    cursor: str | None = None


async def _read(call: Call, arguments: CommitsArguments) -> Commits:
    if arguments.sha and arguments.ref:
        raise BadArguments("Give either `ref` or `sha`.")
    repository = await call.repository(arguments.repo)
    path = arguments.path.removeprefix("./").strip("/")
    if path == ".":
        path = ""
    if arguments.cursor:
        shape: Any = tuple[Sha, Offset]
        sha, start = position_of(arguments.cursor, shape)
    else:
        sha, start = await resolve(repository, arguments.sha or arguments.ref or repository.default_branch), 0
    if not arguments.sha:
        return await _history(repository, sha, path, start)
    async with repository.code.session() as session:
        commit, diff = await session.run(lambda store: _show(store, sha, path))
    page, end = text_page(diff, start, call.settings.max_diff_chars)
    return Commits(
        commit=None if start else commit, diff=page, cursor=cursor_for((sha, end)) if end else None
    )


async def _history(repository: Repository, sha: str, path: str, pages_read: int) -> Commits:
    """Ask GitHub for a page of history. Through git, a path's history would take every commit's trees."""
    address = repository.repo.path(
        "/commits{?sha,path,per_page,page}",
        sha=sha,
        path=path or None,
        per_page=_COMMITS_ON_A_PAGE,
        page=pages_read + 1,
    )
    response = await repository.github.request("GET", address)
    commits = []
    for entry in response.json():
        author = entry["commit"]["author"] or {}
        subject = excerpt(entry["commit"]["message"], _SUBJECT_CHARS)[0].partition("\n")[0]
        commits.append(Commit(entry["sha"], author.get("name", ""), author.get("date", ""), subject))
    return Commits(commits, cursor=cursor_for((sha, pages_read + 1)) if "next" in response.links else None)


def _show(store: CachedStore, sha: str, path: str) -> tuple[Commit, str]:
    """Read a commit, and its masked diff within `path`. Blocks."""
    head = fetch_snapshot(store, sha)
    info = read_commits(store, [sha])[sha]
    if info.parents:
        parent = fetch_snapshot(store, info.parents[0])
    else:
        parent = Snapshot(store, store.git("mktree").decode().strip())
    files = ChangeReader(parent, head, parent).read().files
    return _described(info), unified_diff(file for file in files if _is_within(file, path))


def _is_within(file: FileChange, path: str) -> bool:
    names = (file.path, file.old_path)
    return not path or any(f"{name}/".startswith(f"{path}/") for name in names)


def _described(info: CommitInfo) -> Commit:
    name = info.author.partition("<")[0].strip()
    seconds = info.author.rpartition("> ")[2].partition(" ")[0]
    date = ""
    # Git stores any text here, so the time may be no time at all.
    if seconds.isdecimal() and int(seconds[:20]) < _LATEST_TIME:
        date = datetime.fromtimestamp(int(seconds[:20]), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Commit(info.sha, name, date, info.message.decode(errors="replace").strip(), info.parents)


GH_COMMITS = Tool(
    name="gh_commits",
    description="List the history of a branch or a path, newest first, or show one commit.",
    arguments=CommitsArguments,
    result=Commits,
    run=_read,
)
