"""Models reviews, their line comments and the threads that those start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pullgate_sandbox.errors import unprocessable
from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.model.issues import BODY_TOO_LONG, LONGEST_BODY, Comment, check_body
from pullgate_sandbox.model.node import Node, locked
from pullgate_sandbox.shapes import events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import User
    from pullgate_sandbox.model.pulls import PullRequest
    from pullgate_sandbox.model.repository import Repository

STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
    None: "PENDING",
}
OWN_PULL = {
    "APPROVE": "Can not approve your own pull request",
    "REQUEST_CHANGES": "Can not request changes on your own pull request",
}


@dataclass(eq=False, repr=False)
class Review(Node):
    """Models a review. Its comments are hidden while it is `PENDING`."""

    prefix = "PRR"

    pull: PullRequest
    user: User
    state: str
    body: str
    commit_id: str
    comments: list[ReviewComment] = field(default_factory=list)

    @property
    def repository(self) -> Repository:
        """Return the repository that it belongs to."""
        return self.pull.repository

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.pull.html_url}#pullrequestreview-{self.id}"

    def add(self, thread: Thread, body: str) -> ReviewComment:
        """Add a comment of this review to a thread."""
        comment = ReviewComment(self.world, self.pull, self.user, body, review=self, thread=thread)
        self.comments.append(comment)
        thread.comments.append(comment)
        if self.state != "PENDING":
            self.pull.review_comments.append(comment)
            comment.announce("created", self.user.login)
        return comment


@dataclass(eq=False, repr=False)
class Thread(Node):
    """Models the comments on one place in a diff."""

    prefix = "PRRT"

    pull: PullRequest
    commit_id: str
    file: FileDiff
    path: str
    side: str
    # None for a comment on the whole file.
    original_line: int | None
    original_start_line: int | None
    resolved_by: User | None = None
    comments: list[ReviewComment] = field(default_factory=list)

    @property
    def repository(self) -> Repository:
        """Return the repository that it belongs to."""
        return self.pull.repository

    @property
    def is_resolved(self) -> bool:
        """Tell whether somebody has resolved it."""
        return self.resolved_by is not None

    @property
    def is_outdated(self) -> bool:
        """Tell whether its line has changed, or has left the diff."""
        return self.original_line is not None and self.line is None

    @property
    def line(self) -> int | None:
        """Return its line at the present head, or None if it is outdated."""
        return self._follow(self.original_line)

    @property
    def start_line(self) -> int | None:
        """Return the first line of its range at the present head, if it has a range."""
        return self._follow(self.original_start_line) if self.line else None

    @locked
    def _follow(self, line: int | None) -> int | None:
        if line is None or self.commit_id == self.pull.shown_sha:
            return line
        if self.side == "RIGHT":
            for file in self.repository.git.diff(self.commit_id, self.pull.shown_sha):
                if self.path in (file.path, file.previous_path):
                    line = file.follow(line) if file.status == "modified" else None
                    break
        now = next((file for file in self.pull.diff() if file.path == self.path), None)
        return line if line and now and now.hunk_of(self.side, line) is not None else None

    def excerpt(self) -> tuple[int, str]:
        """Return the line's position in the patch, and its hunk down to that line."""
        hunk: list[str] = []
        for position, row in enumerate(self.file.rows() if self.original_line else ()):
            if row.text.startswith("@@"):
                hunk.clear()
            hunk.append(row.text)
            if (row.new if self.side == "RIGHT" else row.old) == self.original_line:
                return position, "\n".join(hunk)
        return 1, ""

    @locked
    def resolve(self, *, user: str) -> None:
        """Mark it as resolved."""
        self.resolved_by = self.world.user(user)


@dataclass(eq=False, repr=False, kw_only=True)
class ReviewComment(Comment):
    """Models a comment in a review thread."""

    prefix = "PRRC"
    event = "pull_request_review_comment"

    review: Review
    thread: Thread

    @property
    def path(self) -> str:
        return self.thread.path

    @property
    def line(self) -> int | None:
        return self.thread.line

    @property
    def reply_to(self) -> ReviewComment | None:
        """Return the thread's first comment, or None for that comment itself."""
        return None if self.thread.comments[0] is self else self.thread.comments[0]

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.issue.html_url}#discussion_r{self.id}"

    @property
    def siblings(self) -> list[Any]:
        return self.thread.pull.review_comments

    def event_fields(self) -> dict[str, Any]:
        """Return what its webhooks say about it."""
        return events.review_comment(self)

    @locked
    def delete(self, *, user: str | None = None) -> None:
        super().delete(user=user)
        self.thread.comments.remove(self)
        self.review.comments.remove(self)

    @locked
    def reply(self, body: str, *, user: str) -> ReviewComment:
        """Reply in its thread. As on GitHub, that makes a review of its own."""
        check_body("PullRequestReviewComment", body)
        pull = self.thread.pull
        pull.reviews.append(
            review := Review(self.world, pull, self.world.user(user), "COMMENTED", "", pull.shown_sha)
        )
        return review.add(self.thread, body)


def _misplacement(file: FileDiff | None, comment: Mapping[str, Any]) -> str | None:
    if file is None:
        return "Path could not be resolved"
    if not (comment.get("body") or "").strip():
        return "Body can't be blank"
    if len(comment["body"]) > LONGEST_BODY:
        return BODY_TOO_LONG
    if comment.get("subject_type") == "file":
        return None
    side, line, start = comment.get("side", "RIGHT"), comment.get("line") or 0, comment.get("start_line")
    if (hunk := file.hunk_of(side, line)) is None:
        return "Line could not be resolved"
    start_side = comment.get("start_side", side)
    if start is not None and start_side == side and start >= line:
        return "Pull request review thread start line must precede the end line."
    if start is not None and file.hunk_of(start_side, start) != hunk:
        return "Pull request review thread start line must be part of the same hunk as the line."
    return None


def submit(
    pull: PullRequest,
    user: User,
    event: str | None,
    body: str,
    comments: Sequence[Mapping[str, Any]],
    commit_id: str | None,
) -> Review:
    """Store a review whole, or refuse it whole without saying which comment is at fault."""
    sha = commit_id or pull.shown_sha
    if event not in STATES:
        raise unprocessable("Variable $event of type PullRequestReviewEvent was provided invalid value")
    if sha != pull.head_sha and sha not in pull.commits:
        raise unprocessable("commit_id is not part of the pull request")
    if any(review.user is user and review.state == "PENDING" for review in pull.reviews):
        raise unprocessable("User can only have one pending review per pull request")
    if user is pull.user and event in OWN_PULL:
        raise unprocessable(OWN_PULL[event])
    if len(body) > LONGEST_BODY:
        raise unprocessable(BODY_TOO_LONG)
    if event in ("COMMENT", "REQUEST_CHANGES") and not (body or comments):
        raise unprocessable("You need to leave a comment indicating the requested changes.")
    files = {file.path: file for file in pull.diff(sha)} if comments else {}
    if causes := [cause for each in comments if (cause := _misplacement(files.get(each["path"]), each))]:
        raise unprocessable(" and ".join(dict.fromkeys(causes)))
    pull.reviews.append(review := Review(pull.world, pull, user, STATES[event], body, sha))
    for each in comments:
        place = each["path"], each.get("side", "RIGHT"), each.get("line"), each.get("start_line")
        review.add(Thread(pull.world, pull, sha, files[each["path"]], *place), each["body"])
    if event:
        pull.touch()
        pull.requested_reviewers = [other for other in pull.requested_reviewers if other is not user]
        pull.world.webhooks.emit(
            "pull_request_review", pull.repository, user.login, lambda: events.review(review)
        )
    return review
