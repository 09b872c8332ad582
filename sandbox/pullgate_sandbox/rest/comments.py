"""Serves the routes for conversation comments, review comments and reactions to both."""

from typing import TypeVar

from pullgate_sandbox.errors import Json, found, invalid
from pullgate_sandbox.model.issues import Comment, IssueComment
from pullgate_sandbox.model.reviews import ReviewComment
from pullgate_sandbox.rest import listing
from pullgate_sandbox.rest.issues import READ_EITHER, WRITE_EITHER, issue_of
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import discussion

C = TypeVar("C", bound=Comment)
IN_CONVERSATION = "~/issues/comments/{comment_id:int}"
IN_REVIEW = "~/pulls/comments/{comment_id:int}"


def _find(call: Call, kind: type[C], id: int | str, level: str) -> C:
    comment = call.world.find(kind, id)
    found(comment.repository is call.repository or None)
    call.require(f"{comment.issue.permission}:{level}")
    return comment


def _comment(call: Call, level: str) -> Comment:
    kind: type[Comment] = ReviewComment if "/pulls/" in call.path else IssueComment
    return _find(call, kind, call.params["comment_id"], level)


def _shape(comment: Comment) -> Json:
    return (
        discussion.review_comment(comment)
        if isinstance(comment, ReviewComment)
        else discussion.issue_comment(comment)
    )


@route("GET", "~/issues/{issue_number:int}/comments", READ_EITHER)
def list_issue_comments(call: Call) -> Reply:
    return call.page(listing.since(call, issue_of(call, "read").comments), _shape)


@route("GET", "~/pulls/{pull_number:int}/comments", "pull_requests:read")
def list_review_comments(call: Call) -> Reply:
    return _listed(call, [*call.pull.review_comments])


@route("GET", "~/issues/comments", READ_EITHER)
def list_all_issue_comments(call: Call) -> Reply:
    return _listed(call, [comment for issue in call.repository.issues.values() for comment in issue.comments])


@route("GET", "~/pulls/comments", "pull_requests:read")
def list_all_review_comments(call: Call) -> Reply:
    return _listed(call, [comment for pull in call.repository.pulls for comment in pull.review_comments])


def _listed(call: Call, comments: list[Comment]) -> Reply:
    if "sort" not in call.query:
        call.query.pop("direction", None)
    return call.page(listing.ordered(call, listing.since(call, comments), "asc"), _shape)


@route("POST", "~/issues/{issue_number:int}/comments", WRITE_EITHER)
def create_issue_comment(call: Call) -> Reply:
    return Reply(_shape(issue_of(call, "write").comment(call.need("body"), user=call.login)), 201)


@route("POST", "~/pulls/{pull_number:int}/comments", "pull_requests:write")
def create_review_comment(call: Call) -> Reply:
    if parent := call.optional("in_reply_to", int):
        return _reply(call, parent)
    for name in ("path", "body"):
        call.need(name)
    review = call.pull.review("COMMENT", "", [call.body], user=call.login, commit_id=call.need("commit_id"))
    return Reply(_shape(review.comments[0]), 201)


@route("POST", "~/pulls/{pull_number:int}/comments/{comment_id:int}/replies", "pull_requests:write")
def create_reply(call: Call) -> Reply:
    return _reply(call, call.params["comment_id"])


def _reply(call: Call, parent_id: int | str) -> Reply:
    parent = _find(call, ReviewComment, parent_id, "write")
    found(parent.issue is call.pull or None)
    if parent.reply_to:
        raise invalid("PullRequestReviewComment", "in_reply_to", "Replies to replies are not supported")
    return Reply(_shape(parent.reply(call.need("body"), user=call.login)), 201)


@route("GET", IN_CONVERSATION, READ_EITHER)
@route("GET", IN_REVIEW, "pull_requests:read")
def get_comment(call: Call) -> Json:
    return _shape(_comment(call, "read"))


@route("PATCH", IN_CONVERSATION, WRITE_EITHER)
@route("PATCH", IN_REVIEW, "pull_requests:write")
def update_comment(call: Call) -> Json:
    comment = _comment(call, "write")
    call.token.require_manager(call.repository, comment.user)
    comment.edit(call.need("body"), user=call.login)
    return _shape(comment)


@route("DELETE", IN_CONVERSATION, WRITE_EITHER)
@route("DELETE", IN_REVIEW, "pull_requests:write")
def delete_comment(call: Call) -> Reply:
    comment = _comment(call, "write")
    call.token.require_manager(call.repository, comment.user)
    comment.delete(user=call.login)
    return Reply(status=204)


@route("GET", f"{IN_CONVERSATION}/reactions", READ_EITHER)
@route("GET", f"{IN_REVIEW}/reactions", "pull_requests:read")
def list_reactions(call: Call) -> Reply:
    reactions = _comment(call, "read").reactions
    wanted = [each for each in reactions if call.query.get("content", each.content) == each.content]
    return call.page(wanted, discussion.reaction)


@route("POST", f"{IN_CONVERSATION}/reactions", WRITE_EITHER)
@route("POST", f"{IN_REVIEW}/reactions", "pull_requests:write")
def create_reaction(call: Call) -> Reply:
    comment = _comment(call, "write")
    before = len(comment.reactions)
    reaction = comment.react(call.need("content"), user=call.login)
    return Reply(discussion.reaction(reaction), 201 if len(comment.reactions) > before else 200)
