"""Serves the routes for pull requests and their reviews."""

import re
from typing import Literal, NotRequired, TypedDict

from pullgate_sandbox.errors import Json, Refusal, invalid, unprocessable
from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.model import merging
from pullgate_sandbox.model.issues import check_body
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.rest import listing
from pullgate_sandbox.rest.contents import MOST_COMMITS, MOST_LISTED_FILES, diff_reply
from pullgate_sandbox.rest.issues import apply_edits
from pullgate_sandbox.server.faults import diff_not_available
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import accounts, commits, discussion


class DraftComment(TypedDict):
    path: str
    body: str
    line: NotRequired[int]
    side: NotRequired[Literal["LEFT", "RIGHT"]]
    start_line: NotRequired[int]
    start_side: NotRequired[Literal["LEFT", "RIGHT"]]


def _whole(pull: PullRequest) -> Json:
    return discussion.pull(pull) | {
        "mergeable": merging.mergeable(pull),
        "mergeable_state": merging.merge_state(pull),
    }


def _files(pull: PullRequest) -> tuple[FileDiff, ...]:
    if pull.diff_unavailable:
        raise diff_not_available()
    return pull.diff()


@route("GET", "~/pulls", "pull_requests:read")
def list_pulls(call: Call) -> Reply:
    base, head = call.query.get("base"), call.query.get("head", "")
    pulls = [
        pull
        for pull in listing.in_state(call, call.repository.pulls)
        # GitHub ignores a head that lacks its owner.
        if base in (None, pull.base)
        and (":" not in head or head == f"{pull.head_repository.owner.login}:{pull.head}")
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(listing.ordered(call, pulls, direction), discussion.pull_summary)


@route("GET", "~/pulls/{pull_number:int}", "pull_requests:read")
def get_pull(call: Call) -> Reply | Json:
    if call.wants("diff"):
        call.require("contents:read")
        return diff_reply(_files(call.pull))
    return _whole(call.pull)


@route("POST", "~/pulls", "pull_requests:write")
def create_pull(call: Call) -> Reply:
    repository, body = call.repository, call.optional("body", str | None)
    call.permissions.add("contents:read")
    if not call.token.allows(repository, "contents:read"):
        raise invalid("PullRequest", "head", "not all refs are readable")
    owner, _, head = call.need("head").rpartition(":")
    network = (each for each in call.world.repositories if each.git is repository.git)
    source = next((each for each in network if each.owner.login.lower() == owner.lower()), None)
    if owner and not source:
        raise invalid("PullRequest", "head", "head is not a branch", "invalid")
    check_body("Issue", body, required=False)
    pull = repository.open_pull(
        head,
        base=call.need("base"),
        title=call.need("title"),
        body=body or None,
        user=call.login,
        draft=call.optional("draft", bool, False),
        fork=source,
    )
    return Reply(discussion.pull(pull), 201)


@route("PATCH", "~/pulls/{pull_number:int}", "pull_requests:write")
def update_pull(call: Call) -> Json:
    call.token.require_manager(call.repository, call.pull.user)
    if base := call.optional("base"):
        call.pull.retarget(base, user=call.login)
    apply_edits(call, call.pull)
    return _whole(call.pull)


@route("GET", "~/pulls/{pull_number:int}/files", "pull_requests:read")
def list_files(call: Call) -> Reply:
    sha = call.pull.shown_sha
    return call.page(
        _files(call.pull)[:MOST_LISTED_FILES], lambda file: commits.changed_file(call.repository, sha, file)
    )


@route("GET", "~/pulls/{pull_number:int}/commits", "pull_requests:read")
def list_commits(call: Call) -> Reply:
    return call.page(call.pull.commits[:MOST_COMMITS], lambda sha: commits.commit(call.repository, sha))


@route("PUT", "~/pulls/{pull_number:int}/merge", "contents:write")
def merge_pull(call: Call) -> Json:
    pull, method = call.pull, call.optional("merge_method", Literal["merge", "squash", "rebase"], "merge")
    if pull.state == "open" and call.optional("sha", str, pull.head_sha) != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    title, detail = call.optional("commit_title"), call.optional("commit_message")
    sha = pull.merge(method, user=call.login, title=title, detail=detail)
    repository = call.repository
    # Linked issues are closed with the merging token, and silently stay open if it may not close them.
    if pull.base == repository.default_branch and call.token.allows(repository, "issues:write"):
        for number in re.findall(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) #(\d+)", pull.body or ""):
            if (issue := repository.issues.get(int(number))) and issue.state == "open":
                issue.close(user=call.login)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("PUT", "~/pulls/{pull_number:int}/update-branch", "pull_requests:write")
def update_branch(call: Call) -> Reply:
    """Merge the base into the branch. GitHub does this a moment after it answers; the sandbox, at once."""
    pull = call.pull
    call.require("contents:write")
    if call.optional("expected_head_sha", str, pull.head_sha) != pull.head_sha:
        raise Refusal(422, "expected head sha didn't match current head ref.")
    merging.update_branch(pull, call.token.actor)
    return Reply({"message": "Updating pull request branch.", "url": pull.html_url}, 202)


@route("GET", "~/pulls/{pull_number:int}/requested_reviewers", "pull_requests:read")
def list_requested_reviewers(call: Call) -> Json:
    return {"users": [accounts.user(user) for user in call.pull.requested_reviewers], "teams": []}


@route("POST", "~/pulls/{pull_number:int}/requested_reviewers", "pull_requests:write")
def request_reviewers(call: Call) -> Reply:
    pull, logins = call.pull, call.optional("reviewers", list[str], [])
    call.token.require_manager(call.repository)
    users = [call.world.users.get(login.lower()) for login in logins]
    if pull.user in users:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if call.body.get("team_reviewers") or not all(
        user and accounts.association(call.repository, user) != "NONE" for user in users
    ):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.requested_reviewers = list(dict.fromkeys([*pull.requested_reviewers, *filter(None, users)]))
    pull.touch()
    return Reply(discussion.pull_summary(pull), 201)


@route("GET", "~/pulls/{pull_number:int}/reviews", "pull_requests:read")
def list_reviews(call: Call) -> Reply:
    shown = [each for each in call.pull.reviews if each.state != "PENDING" or each.user is call.token.user]
    return call.page(shown, discussion.review)


@route("POST", "~/pulls/{pull_number:int}/reviews", "pull_requests:write")
def create_review(call: Call) -> Json:
    comments = call.optional("comments", list[DraftComment], [])
    if any("subject_type" in comment for comment in comments):
        raise unprocessable("subjectType (Field is not defined on DraftPullRequestReviewThread)")
    event, body, sha = call.optional("event"), call.optional("body", str, ""), call.optional("commit_id")
    return discussion.review(call.pull.review(event, body, comments, user=call.login, commit_id=sha))
