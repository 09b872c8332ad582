"""Models a pull request."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pullgate_sandbox.errors import invalid
from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.model import merging
from pullgate_sandbox.model.issues import Issue
from pullgate_sandbox.model.node import locked
from pullgate_sandbox.model.reviews import Review, ReviewComment, Thread, submit
from pullgate_sandbox.shapes import events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import User
    from pullgate_sandbox.model.checks import CheckRun, Status
    from pullgate_sandbox.model.repository import Files, Repository


@dataclass(eq=False, repr=False, kw_only=True)
class PullRequest(Issue):
    """Models a pull request. Its actions are its author's, unless `user` names somebody else.

    Set `computing_mergeable` to get `mergeable: null`, and `diff_unavailable` to get 422 for its diff and
    files.
    """

    prefix = "PR"
    event = "pull_request"
    permission = "pull_requests"
    page = "pull"

    base: str
    # As on GitHub, this is the base's tip at the last push or retargeting, not its tip now.
    base_sha: str
    head: str
    head_sha: str
    head_repository: Repository
    draft: bool
    merged_by: User | None = None
    # Who has switched auto-merge on. The sandbox reports that, and never merges for it.
    auto_merge_by: User | None = None
    merge_commit_sha: str | None = None
    computing_mergeable: bool = False
    diff_unavailable: bool = False
    requested_reviewers: list[User] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    review_comments: list[ReviewComment] = field(default_factory=list)
    _lag: tuple[str, float] = ("", 0)

    @property
    def merged(self) -> bool:
        """Tell whether it has been merged."""
        return self.merged_by is not None

    @property
    def shown_sha(self) -> str:
        """Return the head that the API reports, which can lag behind `head_sha`."""
        sha, until = self._lag
        return sha if self.world.clock.now() < until else self.head_sha

    @property
    def base_tip(self) -> str:
        """Return the base branch's tip, or the last one if the pull request is closed."""
        return self.repository.branches[self.base] if self.state == "open" else self.base_sha

    @property
    def commits(self) -> tuple[str, ...]:
        """List the commits that the head has and the base lacks."""
        with self.world.lock:
            return self.repository.git.between(self.base_tip, self.shown_sha)

    @property
    def threads(self) -> list[Thread]:
        """List its review threads."""
        return list(dict.fromkeys(comment.thread for comment in list(self.review_comments)))

    @property
    def statuses(self) -> list[Status]:
        """List every status that was ever posted on the present head, the oldest first."""
        return self.repository.checks.statuses(self.head_sha)

    @property
    def check_runs(self) -> list[CheckRun]:
        """List the check runs on the present head."""
        return self.repository.checks.runs(self.head_sha)

    def status(self, context: str | None = None) -> Status | None:
        """Return the newest status on the present head, in any context unless one is named."""
        return self.repository.checks.status(self.head_sha, context)

    @locked
    def diff(self, sha: str | None = None) -> tuple[FileDiff, ...]:
        """Compare the head, or another commit, with its merge base."""
        git, head = self.repository.git, sha or self.shown_sha
        return git.diff(git.merge_base(self.base_tip, head), head)

    def holds(self, sha: str) -> bool:
        """Tell whether GitHub would associate the commit with this pull request."""
        return sha == self.merge_commit_sha or ((self.state == "open" or self.merged) and sha in self.commits)

    @locked
    def announce(self, /, action: str, user: str | None = None, **extra: Any) -> None:
        """Send the webhook for this action."""
        self.repository.index_commits(self)
        super().announce(action, user, **extra)

    def touch(self) -> None:
        super().touch()
        self.repository.open_pulls.pop(self, None)
        if self.state == "open":
            self.repository.open_pulls[self] = None

    def event_fields(self) -> dict[str, Any]:
        """Return what its webhooks say about it."""
        return events.pull_request(self)

    @locked
    def push(
        self, /, files: Files, message: str = "Change files", *, user: str | None = None, **how: Any
    ) -> str:
        """Add a commit to its branch, and return the SHA. `how` goes to `Repository.commit`."""
        return self.head_repository.commit(self.head, files, message, user=user or self.user.login, **how)

    @locked
    def force_push(self, /, files: Files, message: str = "Change files", **how: Any) -> str:
        """Replace the branch by one commit of `files` on top of the base."""
        return self.push(files, message, parent=self.base_tip, **how)

    def synchronize(self, sha: str, user: str) -> None:
        """Follow a push to its branch."""
        merging.dequeue(self)
        before, self.head_sha, self.base_sha = self.head_sha, sha, self.base_tip
        self.announce("synchronize", user, before=before, after=sha)

    @locked
    def lag_head(self, seconds: float = math.inf) -> None:
        """Keep reporting the present head, whatever is pushed, until `catch_up` or for so long."""
        self._lag = self.head_sha, self.world.clock.now() + seconds

    def catch_up(self) -> None:
        """Let the API show the real head again."""
        self.lag_head(0)

    @locked
    def retarget(self, base: str, *, user: str | None = None) -> None:
        """Change its base branch."""
        if base not in self.repository.branches:
            raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found", "invalid")
        if base != self.base:
            changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
            self.base, self.base_sha = base, self.repository.branches[base]
            self.announce("edited", user, changes=changes)

    @locked
    def set_draft(self, draft: bool, *, user: str | None = None) -> None:
        """Make it a draft, or mark it ready."""
        if draft != self.draft:
            self.draft = draft
            self.announce("converted_to_draft" if draft else "ready_for_review", user)

    @locked
    def close(self, *, reason: str | None = None, user: str | None = None) -> None:
        """Close it, and take it out of the merge queue."""
        merging.dequeue(self)
        super().close(user=user)

    @locked
    def reopen(self, *, user: str | None = None) -> None:
        """Reopen it, unless it is merged or one of its branches is gone."""
        branches = self.head_repository.branches
        if self.merged or self.head not in branches or self.base not in self.repository.branches:
            raise invalid("PullRequest", "state", "state cannot be changed.")
        self.head_sha = branches[self.head]
        super().reopen(user=user)

    @locked
    def review(
        self,
        event: str | None = "APPROVE",
        body: str = "",
        comments: Iterable[Mapping[str, Any]] = (),
        *,
        user: str,
        commit_id: str | None = None,
    ) -> Review:
        """Submit a review. `event` and `comments` are as in the REST API."""
        return submit(self, self.world.user(user), event, body, list(comments), commit_id)

    @locked
    def comment_on_line(self, path: str, line: int, body: str, *, user: str) -> ReviewComment:
        """Start a review thread on a line of the diff."""
        return self.review("COMMENT", "", [{"path": path, "line": line, "body": body}], user=user).comments[0]

    @locked
    def merge(
        self,
        method: str = "merge",
        *,
        user: str | None = None,
        title: str | None = None,
        detail: str | None = None,
    ) -> str:
        """Merge, unless a conflict or a protection rule forbids it."""
        return merging.merge(self, method, self.world.user(user) if user else self.user, (title, detail))

    @locked
    def enqueue(self) -> merging.MergeGroup:
        """Enter the merge queue, behind whatever is in it."""
        return merging.enqueue(self)
