"""Finds the job that a webhook event calls for, decoding only the few fields that say so."""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from pullgate.github.pull import MergeGroup
from pullgate.queue.jobs import Job
from pullgate.review.commands.mentions import may_affect_commands
from pullgate.review.store.review_jobs import (
    BranchTarget,
    CommitTarget,
    RepoRef,
    ReviewTarget,
    base_job,
    commit_job,
    review_job,
    sweep_job,
)
from pullgate.store.uninstalls import Uninstall

_VERDICT_ACTIONS = {
    "opened",
    "reopened",
    "synchronize",
    "edited",
    "labeled",
    "unlabeled",
    "ready_for_review",
    "converted_to_draft",
    # Another pull request may share the closed one's head.
    "closed",
}
_ACTIONS_THAT_ADD_ACCESS = {"created", "unsuspend", "new_permissions_accepted", "added"}


class MalformedEvent(ValueError):
    """Says that a signed body is not the event that its header names."""


# These declare the few fields of GitHub's payloads that are read. Each event's `job` returns the job that it
# calls for, or None.
class _Id(Struct):
    id: int


class _Repository(Struct):
    id: int
    full_name: str


class _Commit(Struct):
    sha: str


class _Pull(Struct):
    number: int
    head: _Commit


class _Issue(Struct):
    number: int
    pull_request: msgspec.Raw = msgspec.Raw()


class _Comment(Struct):
    body: str | None = None


class _Check(Struct):
    head_sha: str


class _Event(Struct, kw_only=True):
    action: str = ""
    installation: _Id | None = None


class _RepositoryEvent(_Event, kw_only=True):
    repository: _Repository

    @property
    def place(self) -> RepoRef:
        return RepoRef(
            self.repository.full_name, self.repository.id, self.installation.id if self.installation else 0
        )


class _PullEvent(_RepositoryEvent):
    """Starts a review when a pull request changes in a way that can change its verdict."""

    pull_request: _Pull
    changes: dict[str, msgspec.Raw] | None = None

    def job(self, delivery: str) -> Job | None:
        is_only_reworded = self.action == "edited" and "base" not in (self.changes or ())
        if self.action not in _VERDICT_ACTIONS or is_only_reworded:
            return None
        pull = self.pull_request
        return review_job(ReviewTarget(self.place, pull.number, pull.head.sha), delivery=delivery)


class _CommentEvent(_RepositoryEvent):
    """Starts a review when a comment may have given or withdrawn a command."""

    comment: _Comment
    issue: _Issue | None = None
    pull_request: _Pull | None = None
    changes: msgspec.Raw = msgspec.Raw()

    def job(self, delivery: str) -> Job | None:
        # GitHub reports a comment in a pull request's conversation as one on an issue.
        pull = self.issue if self.issue and self.issue.pull_request else self.pull_request
        if not pull or not may_affect_commands(self.comment.body or "", bytes(self.changes)):
            return None
        return review_job(ReviewTarget(self.place, pull.number), delivery=delivery)


class _GroupEvent(_RepositoryEvent):
    """Starts the review of a merge queue's commit."""

    merge_group: MergeGroup

    def job(self, delivery: str) -> Job | None:
        if self.action != "checks_requested":
            return None
        return review_job(ReviewTarget(self.place, group=self.merge_group), delivery=delivery)


class _CheckEvent(_RepositoryEvent):
    """Looks at a commit again when a check run ends, or when somebody asks for a re-run."""

    check_run: _Check | None = None
    check_suite: _Check | None = None

    def job(self, delivery: str) -> Job | None:
        check = self.check_run or self.check_suite
        rerun = self.action == "rerequested"
        has_run_finished = self.check_run is not None and self.action == "completed"
        if not check or not (rerun or has_run_finished):
            return None
        return commit_job(CommitTarget(self.place, check.head_sha, rerun), delivery)


class _StatusEvent(_RepositoryEvent):
    """Looks at a commit again when one of its statuses ends, since the ledger may wait for it."""

    sha: str
    state: str

    def job(self, delivery: str) -> Job | None:
        if self.state == "pending":
            return None
        return commit_job(CommitTarget(self.place, self.sha, rerun=False), delivery)


class _PushEvent(_RepositoryEvent):
    """Looks for pull requests whose merge base a push has moved."""

    ref: str
    after: str
    deleted: bool = False

    def job(self, delivery: str) -> Job | None:
        if self.deleted or not self.ref.startswith("refs/heads/"):
            return None
        return base_job(BranchTarget(self.place, self.ref.removeprefix("refs/heads/"), self.after), delivery)


class _InstallationEvent(_Event):
    """Sweeps an installation that has gained access, or forgets the repositories that it has lost."""

    repositories_removed: tuple[_Id, ...] = ()

    def job(self, delivery: str) -> Job | None:
        if self.installation and self.action in _ACTIONS_THAT_ADD_ACCESS:
            return sweep_job(self.installation.id, delivery)
        if self.installation and (self.action == "deleted" or self.repositories_removed):
            repo_ids = tuple(repository.id for repository in self.repositories_removed)
            uninstall = Uninstall(self.installation.id, repo_ids)
            return Job(kind="uninstall", name=uninstall.name, argument=uninstall, delivery=delivery)
        return None


class _OtherEvent(Struct):
    """Checks only that the body is a JSON object."""

    def job(self, delivery: str) -> Job | None:
        return None


_AnyEvent = (
    _PullEvent
    | _CommentEvent
    | _GroupEvent
    | _CheckEvent
    | _StatusEvent
    | _PushEvent
    | _InstallationEvent
    | _OtherEvent
)
_DECODERS: dict[str, Callable[[bytes], _AnyEvent]] = {
    "pull_request": msgspec.json.Decoder(_PullEvent).decode,
    "issue_comment": msgspec.json.Decoder(_CommentEvent).decode,
    "pull_request_review_comment": msgspec.json.Decoder(_CommentEvent).decode,
    "merge_group": msgspec.json.Decoder(_GroupEvent).decode,
    "check_run": msgspec.json.Decoder(_CheckEvent).decode,
    "check_suite": msgspec.json.Decoder(_CheckEvent).decode,
    "status": msgspec.json.Decoder(_StatusEvent).decode,
    "push": msgspec.json.Decoder(_PushEvent).decode,
    "installation": msgspec.json.Decoder(_InstallationEvent).decode,
    "installation_repositories": msgspec.json.Decoder(_InstallationEvent).decode,
}
_decode_other = msgspec.json.Decoder(_OtherEvent).decode


def job_for(event: str, payload: bytes, delivery: str) -> Job | None:
    """Return the job for an event, or None if it can't change a verdict."""
    try:
        return _DECODERS.get(event, _decode_other)(payload).job(delivery)
    except msgspec.ValidationError as error:
        raise MalformedEvent(f"The body is not a {event} payload: {error}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedEvent(f"The body is not JSON: {error}.") from None
