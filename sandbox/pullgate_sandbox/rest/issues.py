"""Serves the routes for issues and labels."""

from collections.abc import Sequence
from typing import Literal

from pullgate_sandbox.errors import Json, Refusal, found, invalid
from pullgate_sandbox.model.issues import Issue, check_body
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.rest import listing
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import discussion

READ_EITHER = "issues:read|pull_requests:read"
WRITE_EITHER = "issues:write|pull_requests:write"
LONGEST_TITLE = 256


def _require_issues(call: Call) -> None:
    if not call.repository.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")


def issue_of(call: Call, level: str) -> Issue:
    """The issue or pull request in the path, given the permission for its kind."""
    issue = found(call.repository.issues.get(int(call.params["issue_number"])))
    if not isinstance(issue, PullRequest):
        _require_issues(call)
    call.require(f"{issue.permission}:{level}")
    return issue


def _title(call: Call) -> str:
    title = str(call.need("title", str | int))
    if not title.strip() or len(title) > LONGEST_TITLE:
        raise invalid("Issue", "title", f"title must have 1 to {LONGEST_TITLE} characters", "invalid")
    return title


def apply_edits(call: Call, issue: Issue) -> None:
    state = call.optional("state", Literal["open", "closed"])
    reason = call.optional("state_reason", Literal["completed", "not_planned", "duplicate", "reopened", None])
    title = _title(call) if "title" in call.body else None
    body = call.need("body", str | None) or "" if "body" in call.body else None
    issue.edit(title=title, body=body, user=call.login)
    if state == "closed":
        issue.close(reason=reason, user=call.login)
    elif state == "open" and issue.state == "closed":
        issue.reopen(user=call.login)


def _replace_labels(call: Call, issue: Issue, names: Sequence[str]) -> None:
    for name in set(issue.labels) - set(names):
        issue.remove_label(name, user=call.login)
    for name in names:
        issue.add_label(name, user=call.login)


def _triage(call: Call, issue: Issue, labels: Sequence[str] | None, assignees: Sequence[str] | None) -> None:
    # Without push access, GitHub drops these in silence.
    if not call.token.can_manage(call.repository):
        return
    if labels is not None:
        _replace_labels(call, issue, labels)
    if assignees is not None:
        issue.assignees = [user for login in assignees if (user := call.world.users.get(login.lower()))]


@route("GET", "~/issues", "issues:read")
def list_issues(call: Call) -> Reply:
    labels, creator = (
        set(filter(None, call.query.get("labels", "").lower().split(","))),
        call.query.get("creator"),
    )
    assignee = call.query.get("assignee")
    issues = [
        issue
        for issue in listing.since(call, listing.in_state(call, call.repository.issues.values()))
        if labels <= {name.lower() for name in issue.labels}
        and creator in (None, issue.user.login)
        and assignee in (None, "*" if issue.assignees else "none", *(user.login for user in issue.assignees))
    ]
    return call.page(listing.ordered(call, issues, "desc"), discussion.issue)


@route("GET", "~/issues/{issue_number:int}", READ_EITHER)
def get_issue(call: Call) -> Json:
    return discussion.issue(issue_of(call, "read"))


@route("POST", "~/issues", "issues:write")
def create_issue(call: Call) -> Reply:
    _require_issues(call)
    body = call.optional("body", str | None)
    labels, assignees = call.optional("labels", list[str]), call.optional("assignees", list[str])
    check_body("Issue", body, required=False)
    issue = call.repository.open_issue(_title(call), body or None, user=call.login)
    _triage(call, issue, labels, assignees)
    return Reply(discussion.issue(issue), 201)


@route("PATCH", "~/issues/{issue_number:int}", WRITE_EITHER)
def update_issue(call: Call) -> Json:
    issue = issue_of(call, "write")
    call.token.require_manager(call.repository, issue.user)
    labels, assignees = call.optional("labels", list[str]), call.optional("assignees", list[str])
    apply_edits(call, issue)
    _triage(call, issue, labels, assignees)
    return discussion.issue(issue)


@route("GET", "~/labels", READ_EITHER)
def list_repository_labels(call: Call) -> Reply:
    return call.page(list(call.repository.labels.values()), discussion.label)


@route("GET", "~/issues/{issue_number:int}/labels", READ_EITHER)
def list_labels(call: Call) -> Reply:
    return call.page(discussion.labels(issue_of(call, "read")), dict)


def _relabel(call: Call, keep: bool) -> list[Json]:
    issue = issue_of(call, "write")
    call.token.require_manager(call.repository)
    _replace_labels(call, issue, [*(issue.labels if keep else ()), *call.need("labels", list[str])])
    return discussion.labels(issue)


@route("POST", "~/issues/{issue_number:int}/labels", WRITE_EITHER)
def add_labels(call: Call) -> list[Json]:
    return _relabel(call, keep=True)


@route("PUT", "~/issues/{issue_number:int}/labels", WRITE_EITHER)
def set_labels(call: Call) -> list[Json]:
    return _relabel(call, keep=False)


@route("DELETE", "~/issues/{issue_number:int}/labels/{name}", WRITE_EITHER)
def remove_label(call: Call) -> list[Json]:
    issue = issue_of(call, "write")
    call.token.require_manager(call.repository)
    issue.remove_label(call.params["name"], user=call.login)
    return discussion.labels(issue)
