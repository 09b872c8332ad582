"""Resolves GraphQL's writes."""

import base64
import binascii
from collections.abc import Callable
from typing import TypeVar

from pullgate_sandbox.errors import Json
from pullgate_sandbox.git.history import FILE, Entry
from pullgate_sandbox.graph.objects import Commit
from pullgate_sandbox.graph.repositories import Ref, find_node, find_repository
from pullgate_sandbox.graph.schema import Problem, Viewer, resolves
from pullgate_sandbox.model import merging, pushing
from pullgate_sandbox.model.issues import REACTIONS, Comment, IssueComment
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.reviews import ReviewComment, Thread

T = TypeVar("T")
Mutation = Callable[[Viewer, Json], Json]


def mutation(name: str, perform: Mutation) -> None:
    resolves(
        "Mutation",
        **{
            name: lambda _, viewer, input: (
                perform(viewer, input) | {"clientMutationId": input.get("clientMutationId")}
            )
        },
    )


def _target(viewer: Viewer, id: str, kind: type[T]) -> T:
    if not isinstance(node := find_node(viewer, id), kind):
        raise Problem("NOT_FOUND", f"Could not resolve to {kind.__name__} node with the global id of '{id}'.")
    return node


def _resolve(viewer: Viewer, id: str, resolved: bool) -> Json:
    thread = _target(viewer, id, Thread)
    viewer.require(thread.repository, "pull_requests:write")
    viewer.require(thread.repository, "contents:write")
    thread.resolved_by = viewer.token.actor if resolved else None
    return {"thread": thread}


def _comment(viewer: Viewer, id: str, kind: type[Comment]) -> Comment:
    comment = _target(viewer, id, kind)
    viewer.require(comment.repository, f"{comment.issue.permission}:write")
    return comment


def _edit(viewer: Viewer, id: str, kind: type[Comment], body: str) -> Json:
    comment = _comment(viewer, id, kind)
    viewer.token.require_manager(comment.repository, comment.user)
    comment.edit(body, user=viewer.token.actor.login)
    return {"issueComment": comment, "pullRequestReviewComment": comment}


def _react(viewer: Viewer, input: Json) -> Json:
    comment = _comment(viewer, input["subjectId"], Comment)
    content = next(content for content, name in REACTIONS.items() if name == input["content"])
    comment.react(content, user=viewer.token.actor.login)
    return {"subject": comment}


def _set_draft(viewer: Viewer, id: str, draft: bool) -> Json:
    pull = _target(viewer, id, PullRequest)
    viewer.require(pull.repository, "pull_requests:write")
    if not viewer.token.is_person:
        viewer.require(pull.repository, "contents:write")
    viewer.token.require_manager(pull.repository, pull.user)
    pull.set_draft(draft, user=viewer.token.actor.login)
    return {"pullRequest": pull}


def _enqueue(viewer: Viewer, input: Json) -> Json:
    pull = _target(viewer, input["pullRequestId"], PullRequest)
    viewer.require(pull.repository, "pull_requests:write")
    viewer.require(pull.repository, "contents:write")
    if input.get("expectedHeadOid", pull.head_sha) != pull.head_sha:
        raise Problem("UNPROCESSABLE", "Expected head oid does not match the head of the pull request")
    if reason := merging.reason_not_to_enqueue(pull):
        raise Problem("UNPROCESSABLE", reason)
    return {"mergeQueueEntry": pull.enqueue()}


def _changed_tree(viewer: Viewer, repository: Repository, tree: str, asked: Json) -> str:
    git = repository.git
    changes: dict[str, Entry | None] = {}
    for change in [*(asked.get("deletions") or ()), *(asked.get("additions") or ())]:
        path = change["path"]
        pushing.check_path(viewer.token, repository, path, viewer.permissions)
        if path in changes or not ("contents" in change or git.entry(tree, path)):
            raise Problem(
                "UNPROCESSABLE", f"The path '{path}' is named twice, or is deleted but does not exist."
            )
        try:
            content = base64.b64decode(change.get("contents", ""), validate=True)
        except binascii.Error:
            raise Problem("UNPROCESSABLE", f"The contents of '{path}' are not valid Base64.") from None
        # The input has no mode, and nothing promises that an executable file stays one.
        changes[path] = Entry(FILE, git.write("blob", content)) if "contents" in change else None
    return git.write_tree(tree, changes)


def _commit(viewer: Viewer, input: Json) -> Json:
    repository = find_repository(viewer, input["branch"].get("repositoryNameWithOwner", ""))
    viewer.require(repository, "contents:write")
    branch, expected = (
        input["branch"].get("branchName", "").removeprefix("refs/heads/"),
        input["expectedHeadOid"],
    )
    if branch not in repository.branches:
        raise Problem("NOT_FOUND", f"Could not resolve to a Ref named '{branch}'.")
    if repository.branches[branch] != expected:
        raise Problem(
            "STALE_DATA", f'Expected branch to point to "{expected}" but it did not. Pull and try again.'
        )
    tree = _changed_tree(
        viewer, repository, repository.git.commit(expected).tree, input.get("fileChanges") or {}
    )
    message = "\n\n".join(filter(None, (input["message"]["headline"], input["message"].get("body"))))
    author = viewer.token.actor.signature()
    sha = repository.git.write_commit(tree, [expected], message, author, author)
    pushing.push(viewer.token, repository, branch, sha, viewer.permissions)
    return {"commit": Commit(repository, sha), "ref": Ref(repository, branch)}


mutation("addReaction", _react)
mutation("createCommitOnBranch", _commit)
mutation("enqueuePullRequest", _enqueue)
mutation("resolveReviewThread", lambda viewer, input: _resolve(viewer, input["threadId"], True))
mutation("unresolveReviewThread", lambda viewer, input: _resolve(viewer, input["threadId"], False))
mutation("convertPullRequestToDraft", lambda viewer, input: _set_draft(viewer, input["pullRequestId"], True))
mutation(
    "markPullRequestReadyForReview", lambda viewer, input: _set_draft(viewer, input["pullRequestId"], False)
)
mutation("updateIssueComment", lambda viewer, input: _edit(viewer, input["id"], IssueComment, input["body"]))
mutation(
    "updatePullRequestReviewComment",
    lambda viewer, input: _edit(viewer, input["pullRequestReviewCommentId"], ReviewComment, input["body"]),
)
