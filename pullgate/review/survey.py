"""Reads the listings that a sweep needs, and keeps of each only what can change a verdict."""

import hashlib
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from pullgate.github.client import GitHub
from pullgate.github.feeds import PAGE_SIZE, Feeds
from pullgate.github.merge_queue import queue_entries
from pullgate.github.names import Repo
from pullgate.github.pull import MergeGroup
from pullgate.github.pull_state import run_state
from pullgate.review.commands.mentions import may_affect_commands

_QUEUE_REFS = "refs/heads/gh-readonly-queue/"


class _Account(Struct):
    login: str = ""


class Installation(Struct, frozen=True):
    """Describes one installation of the App."""

    id: int
    account: _Account | None
    permissions: dict[str, str]
    suspended_at: str | None = None

    @property
    def owner(self) -> str:
        """Return the login of the account that the App is installed on."""
        return self.account.login if self.account else ""


class Repository(Struct, frozen=True):
    """Describes a repository that a sweep may visit."""

    id: int
    full_name: str
    archived: bool = False
    disabled: bool = False
    permissions: dict[str, bool] = {}


class _Repositories(Struct):
    repositories: list[Repository]


class _End(Struct):
    ref: str
    sha: str


class _Label(Struct):
    name: str


class _Pull(Struct):
    number: int
    head: _End
    base: _End
    labels: list[_Label]
    updated_at: datetime
    draft: bool = False


class OpenPull(Struct, frozen=True, array_like=True):
    """Holds what a sweep compares of an open pull request."""

    number: int
    head: str
    base_ref: str
    subject: str
    """A digest of head, base branch, labels and draft state."""
    updated: float


class _Comment(Struct):
    id: int
    updated_at: str
    body: str | None = None
    issue_url: str = ""
    pull_request_url: str = ""


class _Object(Struct):
    sha: str


class Ref(Struct, frozen=True):
    """Names a branch and the commit at its tip."""

    ref: str
    object: _Object


def digest(*values: object) -> str:
    """Return a short digest that changes whenever one of the values does."""
    return hashlib.sha256(msgspec.msgpack.encode(values, order="sorted")).hexdigest()[:16]


async def installations(feeds: Feeds) -> list[Installation]:
    """Return all installations of the App."""
    return await feeds.read_all("/app/installations", list[Installation], list, list[Installation])


async def installation(feeds: Feeds, installation_id: int) -> Installation:
    """Return one installation of the App."""
    return await feeds.read(
        f"/app/installations/{installation_id}", Installation, lambda it: it, Installation
    )


async def installed_repositories(feeds: Feeds) -> list[Repository]:
    """Return the repositories that an installation reaches."""
    path = "/installation/repositories"
    return await feeds.read_all(path, _Repositories, lambda page: page.repositories, list[Repository])


async def writable_repositories(feeds: Feeds) -> list[Repository]:
    """Return the repositories that a personal token may push to."""
    reached = await feeds.read_all("/user/repos", list[Repository], list, list[Repository])
    return [each for each in reached if each.permissions.get("push")]


async def repository(feeds: Feeds, repo: Repo) -> Repository:
    """Return one repository."""
    return await feeds.read(repo.path(), Repository, lambda it: it, Repository)


async def owner_defaults(feeds: Feeds, owner: str, *, expected: bool) -> str:
    """Return a digest that changes whenever the settings in the owner's `.github` repository may have."""
    path = Repo(owner, ".github").path("/git/matching-refs/heads")
    return await feeds.read_if_there(path, list[Ref], digest, str, expected=expected) or ""


async def open_pulls(feeds: Feeds, repo: Repo) -> list[OpenPull]:
    """Return a repository's open pull requests."""

    def keep(pulls: list[_Pull]) -> list[OpenPull]:
        return [
            OpenPull(
                pull.number,
                pull.head.sha,
                pull.base.ref,
                digest(pull.head.sha, pull.base.ref, sorted(each.name for each in pull.labels), pull.draft),
                pull.updated_at.timestamp(),
            )
            for pull in pulls
        ]

    path = repo.path("/pulls?state=open&sort=created&direction=asc")
    return await feeds.read_all(path, list[_Pull], keep, list[OpenPull])


async def recent_commands(feeds: Feeds, repo: Repo) -> dict[int, list[str]]:
    """Return digests of the latest comments that mention a command, by pull request. No text is kept."""

    def keep(comments: list[_Comment]) -> list[tuple[int, str]]:
        return [
            (int((each.issue_url or each.pull_request_url).rpartition("/")[2]), digest(each))
            for each in comments
            if each.body and may_affect_commands(each.body)
        ]

    found: dict[int, list[str]] = {}
    for kind in ("issues", "pulls"):
        path = repo.path(f"/{kind}/comments?sort=updated&direction=desc&per_page={PAGE_SIZE}")
        for number, mark in (
            await feeds.read_if_there(path, list[_Comment], keep, list[tuple[int, str]]) or ()
        ):
            found.setdefault(number, []).append(mark)
    return found


async def branch_tip(feeds: Feeds, repo: Repo, branch: str) -> str:
    """Return the commit at the tip of a branch, or "" if there is no such branch."""
    path = repo.path("/git/ref/heads{/segments*}", segments=branch.split("/"))
    return await feeds.read_if_there(path, Ref, lambda ref: ref.object.sha, str) or ""


async def checks_on(feeds: Feeds, repo: Repo, sha: str, kind: str) -> dict[str, str] | None:
    """Return the state of each status or check run by its lower-case name, or None if that is refused."""

    def statuses(reply: dict[str, Any]) -> dict[str, str]:
        return {each["context"].lower(): each["state"] for each in reply["statuses"]}

    def runs(reply: dict[str, Any]) -> dict[str, str]:
        return {
            run["name"].lower(): run_state(run["conclusion"] or "", run["external_id"])
            for run in sorted(reply["check_runs"], key=lambda run: run["id"])
        }

    listing, keep = ("status", statuses) if kind == "status" else ("check-runs", runs)
    path = repo.path(f"/commits/{{sha}}/{listing}?per_page={PAGE_SIZE}", sha=sha)
    return await feeds.read_if_there(path, dict[str, Any], keep, dict[str, str])


async def queue_refs(feeds: Feeds, repo: Repo) -> list[Ref]:
    """Return the temporary branches of the repository's merge queues."""
    path = repo.path("/git/matching-refs/heads/gh-readonly-queue")
    refs = await feeds.read_if_there(path, list[Ref], lambda refs: refs, list[Ref])
    return [each for each in refs or () if each.ref.startswith(_QUEUE_REFS)]


async def merge_group_at(github: GitHub, repo: Repo, ref: Ref) -> MergeGroup | None:
    """Return the merge group at a branch, if the queue confirms it.

    Anybody could name a branch like a queue's, and so claim a base that hides its change.
    """
    branch = ref.ref.removeprefix(_QUEUE_REFS).rpartition("/")[0]
    entry = (await queue_entries(github, repo, branch)).get(ref.object.sha)
    return MergeGroup(ref.object.sha, ref.ref, entry.base, f"refs/heads/{branch}") if entry else None
