"""Finds the pull request or merge group that a run is about."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from pullgate.errors import PullgateError
from pullgate.github.names import Repo, parse_pull
from pullgate.github.pull import MergeGroup
from pullgate.review.commands.mentions import may_affect_commands
from pullgate.settings import Settings
from pullgate_cli.remote import locate

_HOW_TO_NAME_ONE = "Name one with the `pr` input, or as `pullgate ci PR`."


class Subject(Struct, frozen=True):
    """Names what a run works on. Without a number or a group, the pull request is found by `head`."""

    repo: Repo
    number: int = 0
    head: str = ""
    """The commit that the run belongs to, if the event names one. Never the test merge."""
    group: MergeGroup | None = None


class NothingToDo(Exception):
    """The event is a normal one that calls for no work."""


# These declare the few fields of GitHub's event that are read.
class _Repository(Struct):
    full_name: str


class _Head(Struct):
    sha: str


class _Pull(Struct):
    number: int
    head: _Head


class _Issue(Struct):
    number: int
    pull_request: dict[str, object] | None = None


class _Comment(Struct):
    body: str | None = None


class _Run(Struct):
    head_sha: str


class _Event(Struct):
    action: str | None = None
    repository: _Repository | None = None
    pull_request: _Pull | None = None
    issue: _Issue | None = None
    comment: _Comment | None = None
    changes: msgspec.Raw = msgspec.Raw()
    merge_group: MergeGroup | None = None
    workflow_run: _Run | None = None


def find_subject(pr: str, settings: Settings, *, commands_only: bool) -> Subject:
    """Find the subject from the input `pr`, or else from the workflow's event.

    With `commands_only`, a comment that holds no command raises `NothingToDo`.
    """
    workflow_repo = os.environ.get("GITHUB_REPOSITORY", "")
    if pr:
        repo, number = parse_pull(pr, settings.web_url)
        if not repo and workflow_repo:
            return Subject(Repo.parse(workflow_repo), number)
        return Subject(*locate(pr, Path(), settings))
    event = _read_event()
    repo = Repo.parse(event.repository.full_name if event.repository else workflow_repo)
    if event.merge_group:
        if event.action == "destroyed":
            raise NothingToDo("The merge group is gone.")
        return Subject(repo, head=event.merge_group.head_sha, group=event.merge_group)
    if event.comment:
        pull = event.issue if event.issue and event.issue.pull_request is not None else event.pull_request
        may_command = may_affect_commands(event.comment.body or "", bytes(event.changes))
        if pull is None or (commands_only and not may_command):
            raise NothingToDo("The comment is no command in a pull request.")
        return Subject(repo, pull.number)
    if event.pull_request:
        return Subject(repo, event.pull_request.number, event.pull_request.head.sha)
    if event.workflow_run:
        # Its own list of pull requests is empty for a fork's, so they are looked up by the commit.
        return Subject(repo, head=event.workflow_run.head_sha)
    raise PullgateError(
        f"The {os.environ.get('GITHUB_EVENT_NAME', 'given')} event has no pull request.", _HOW_TO_NAME_ONE
    )


def _read_event() -> _Event:
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        raise PullgateError("There is no pull request to review, and no GITHUB_EVENT_PATH.", _HOW_TO_NAME_ONE)
    try:
        return msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=_Event)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PullgateError(f"{path} is not a workflow's event: {error}.") from None
