"""Models issues, labels and conversation comments. A pull request is an issue too."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from pullgate_sandbox.errors import Refusal, invalid
from pullgate_sandbox.model.node import Node, locked
from pullgate_sandbox.shapes import events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import User
    from pullgate_sandbox.model.repository import Repository

LONGEST_BODY = 65_536
BODY_TOO_LONG = f"Body is too long (maximum is {LONGEST_BODY} characters)"
REACTIONS = {
    "+1": "THUMBS_UP",
    "-1": "THUMBS_DOWN",
    "laugh": "LAUGH",
    "hooray": "HOORAY",
    "confused": "CONFUSED",
    "heart": "HEART",
    "rocket": "ROCKET",
    "eyes": "EYES",
}


def check_body(resource: str, body: str | None, *, required: bool = True) -> None:
    """Refuse a text that is too long, or blank where one is required."""
    if required and not (body or "").strip():
        raise invalid(resource, "body", "Body cannot be blank", "unprocessable")
    if len(body or "") > LONGEST_BODY:
        raise invalid(resource, "body", BODY_TOO_LONG, "unprocessable")


@dataclass(eq=False, repr=False)
class Label(Node):
    """Models one of a repository's labels."""

    prefix = "LA"

    repository: Repository
    name: str
    color: str = "ededed"


@dataclass(eq=False, repr=False)
class Reaction(Node):
    """Models a person's reaction to a comment."""

    prefix = "REA"

    user: User
    content: str


@dataclass(eq=False, repr=False)
class Comment(Node):
    """Holds what conversation comments and review comments share."""

    event: ClassVar[str]

    issue: Issue
    user: User
    body: str
    editor: User | None = None
    edited_at: int | None = None
    reactions: list[Reaction] = field(default_factory=list)

    @property
    def repository(self) -> Repository:
        """Return the repository that it belongs to."""
        return self.issue.repository

    @property
    def siblings(self) -> list[Any]:
        """Return the list that holds this comment."""
        return self.issue.comments

    def event_fields(self) -> dict[str, Any]:
        """Return what its webhooks say about it."""
        return events.issue_comment(self)

    def payload(self, action: str = "created") -> dict[str, Any]:
        """Return the webhook's payload, without sending it."""
        with self.world.lock:
            fields = {"action": action, **self.event_fields()}
            return self.world.webhooks.payload(self.repository, self.user.login, fields)

    def announce(self, action: str, user: str, **extra: Any) -> None:
        """Send the webhook for this action."""
        self.issue.touch()
        self.world.webhooks.emit(
            self.event, self.repository, user, lambda: {"action": action, **self.event_fields(), **extra}
        )

    @locked
    def edit(self, body: str, *, user: str | None = None) -> None:
        """Change the text, and record the editor."""
        check_body(type(self).__name__, body)
        if body == self.body:
            return
        before, self.body = self.body, body
        self.editor = self.world.user(user) if user else self.user
        self.touch()
        self.edited_at = self.updated_at
        self.announce("edited", self.editor.login, changes={"body": {"from": before}})

    @locked
    def delete(self, *, user: str | None = None) -> None:
        """Delete it."""
        self.announce("deleted", user or self.user.login)
        self.siblings.remove(self)
        del self.world.nodes[self.node_id]

    @locked
    def react(self, content: str, *, user: str) -> Reaction:
        """Add a reaction, or return the same one if the person has given it already."""
        if content not in REACTIONS:
            raise invalid("Reaction", "content", "content is not included in the list", "invalid")
        person = self.world.user(user)
        for reaction in self.reactions:
            if (reaction.user, reaction.content) == (person, content):
                return reaction
        self.reactions.append(reaction := Reaction(self.world, person, content))
        return reaction


@dataclass(eq=False, repr=False)
class IssueComment(Comment):
    """Models a comment in the conversation of an issue or a pull request."""

    prefix = "IC"
    event = "issue_comment"

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.issue.html_url}#issuecomment-{self.id}"


@dataclass(eq=False, repr=False)
class Issue(Node):
    """Models an issue. Its actions are its author's, unless `user` names somebody else."""

    prefix = "IS"
    event: ClassVar[str] = "issues"
    permission: ClassVar[str] = "issues"
    page: ClassVar[str] = "issues"

    repository: Repository
    number: int
    user: User
    title: str
    body: str | None
    state: str = "open"
    state_reason: str | None = None
    closed_at: int | None = None
    labels: list[str] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    comments: list[IssueComment] = field(default_factory=list)

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.repository.html_url}/{self.page}/{self.number}"

    def event_fields(self) -> dict[str, Any]:
        """Return what its webhooks say about it."""
        return events.issue(self)

    @locked
    def payload(self, /, action: str = "opened", **extra: Any) -> dict[str, Any]:
        """Return the webhook's payload, without sending it."""
        fields = {"action": action, **self.event_fields(), **extra}
        return self.world.webhooks.payload(self.repository, self.user.login, fields)

    @locked
    def announce(self, /, action: str, user: str | None = None, **extra: Any) -> None:
        """Send the webhook for this action."""
        self.touch()
        self.world.webhooks.emit(
            self.event,
            self.repository,
            user or self.user.login,
            lambda: {"action": action, **self.event_fields(), **extra},
        )

    @locked
    def comment(self, body: str, *, user: str | None = None) -> IssueComment:
        """Add a comment to its conversation."""
        check_body("IssueComment", body)
        comment = IssueComment(self.world, self, self.world.user(user) if user else self.user, body)
        self.comments.append(comment)
        comment.announce("created", comment.user.login)
        return comment

    @locked
    def edit(self, *, title: str | None = None, body: str | None = None, user: str | None = None) -> None:
        """Change its title, its text or both."""
        check_body("Issue", body, required=False)
        changes = {}
        if title is not None and title != self.title:
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != (self.body or ""):
            changes["body"], self.body = {"from": self.body or ""}, body or None
        if changes:
            self.announce("edited", user, changes=changes)

    @locked
    def add_label(self, name: str, *, user: str | None = None) -> None:
        """Add a label, unless it has that one."""
        label = self.repository.label(name)
        if label not in map(self.repository.label, self.labels):
            self.labels.append(label.name)
            self.announce("labeled", user, **events.label(label))

    @locked
    def remove_label(self, name: str, *, user: str | None = None) -> None:
        """Remove a label, or refuse with 404 if it lacks that one."""
        kept = [other for other in self.labels if other.lower() != name.lower()]
        if kept == self.labels:
            raise Refusal(404, "Label does not exist")
        self.labels = kept
        self.announce("unlabeled", user, **events.label(self.repository.label(name)))

    @locked
    def close(self, *, reason: str | None = None, user: str | None = None) -> None:
        """Close it, if it is open."""
        if self.state == "open":
            self.state, self.state_reason, self.closed_at = (
                "closed",
                reason or "completed",
                self.world.clock.now(),
            )
            self.announce("closed", user)

    @locked
    def reopen(self, *, user: str | None = None) -> None:
        """Reopen it, if it is closed."""
        if self.state == "closed":
            self.state, self.state_reason, self.closed_at = "open", "reopened", None
            self.announce("reopened", user)
