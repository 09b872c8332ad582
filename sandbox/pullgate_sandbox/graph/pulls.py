"""Resolves issues, pull requests, reviews and comments."""

from collections.abc import Sequence

from pullgate_sandbox.errors import Json
from pullgate_sandbox.graph.objects import Commit, git_object, rollup
from pullgate_sandbox.graph.repositories import DISCUSSION, branch_ref, pull_state
from pullgate_sandbox.graph.schema import Viewer, resolves
from pullgate_sandbox.model import merging
from pullgate_sandbox.model.issues import REACTIONS, Comment
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.reviews import Review, Thread
from pullgate_sandbox.shapes.accounts import association

MERGEABLE = {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}


def _reviews(
    pull: PullRequest, viewer: Viewer, author: str | None = None, states: Sequence[str] | None = None
) -> list[Review]:
    return [
        review
        for review in pull.reviews
        if author in (None, review.user.login)
        and (not states or review.state in states)
        and (review.state != "PENDING" or review.user is viewer.token.user)
    ]


def _reaction_groups(comment: Comment, viewer: Viewer) -> list[Json]:
    own = {reaction.content for reaction in comment.reactions if reaction.user is viewer.token.user}
    return [{"content": name, "viewerHasReacted": content in own} for content, name in REACTIONS.items()]


def _may_resolve(thread: Thread, viewer: Viewer) -> bool:
    return all(
        viewer.token.allows(thread.repository, f"{name}:write") for name in ("pull_requests", "contents")
    )


resolves(
    *DISCUSSION,
    author=lambda thing, _: thing.user,
    authorAssociation=lambda thing, _: association(thing.repository, thing.user),
    viewerDidAuthor=lambda thing, viewer: thing.user is viewer.token.user,
    body=lambda thing, _: thing.body or "",
)
resolves(
    "Issue", "PullRequest", labels=lambda issue, _: [issue.repository.label(name) for name in issue.labels]
)
resolves(
    "PullRequest",
    state=lambda pull, _: pull_state(pull),
    closed=lambda pull, _: pull.state == "closed",
    isDraft=lambda pull, _: pull.draft,
    mergeCommit=lambda pull, _: git_object(pull.repository, pull.merge_commit_sha),
    headRefName=lambda pull, _: pull.head,
    headRefOid=lambda pull, _: pull.shown_sha,
    headRef=lambda pull, viewer: branch_ref(pull.head_repository, viewer, pull.head),
    headRepository=lambda pull, viewer: (
        pull.head_repository if viewer.token.sees(pull.head_repository) else None
    ),
    headRepositoryOwner=lambda pull, _: pull.head_repository.owner,
    isCrossRepository=lambda pull, _: pull.head_repository is not pull.repository,
    baseRefName=lambda pull, _: pull.base,
    baseRefOid=lambda pull, _: pull.base_sha,
    baseRef=lambda pull, viewer: branch_ref(pull.repository, viewer, pull.base),
    baseRepository=lambda pull, _: pull.repository,
    changedFiles=lambda pull, _: len(pull.diff()),
    additions=lambda pull, _: sum(file.additions for file in pull.diff()),
    deletions=lambda pull, _: sum(file.deletions for file in pull.diff()),
    files=lambda pull, _: pull.diff(),
    mergeable=lambda pull, _: MERGEABLE[merging.mergeable(pull)],
    mergeStateStatus=lambda pull, _: merging.merge_state(pull),
    reviewDecision=lambda pull, _: merging.review_decision(pull),
    isMergeQueueEnabled=lambda pull, _: pull.repository.has_merge_queue(pull.base),
    isInMergeQueue=lambda pull, _: any(group.pull is pull for group in pull.repository.merge_queue),
    commits=lambda pull, _: [{"commit": Commit(pull.repository, sha)} for sha in pull.commits],
    reviews=_reviews,
    latestOpinionatedReviews=lambda pull, _, writers_only=False: merging.opinions(
        pull, writers_only=writers_only
    ),
    reviewThreads=lambda pull, _: pull.threads,
    statusCheckRollup=lambda pull, viewer: rollup(Commit(pull.repository, pull.shown_sha), viewer),
)
resolves("PullRequestChangedFile", changeType=lambda file, _: file.status.replace("removed", "deleted"))
resolves(
    "PullRequestReview",
    authorCanPushToRepository=lambda review, _: review.repository.can_push(review.user),
    commit=lambda review, _: Commit(review.repository, review.commit_id),
    submittedAt=lambda review, _: None if review.state == "PENDING" else review.created_at,
)
resolves(
    "PullRequestReviewThread",
    diffSide=lambda thread, _: thread.side,
    viewerCanResolve=lambda thread, viewer: not thread.is_resolved and _may_resolve(thread, viewer),
    viewerCanUnresolve=lambda thread, viewer: thread.is_resolved and _may_resolve(thread, viewer),
)
resolves(
    "IssueComment",
    "PullRequestReviewComment",
    lastEditedAt=lambda comment, _: comment.edited_at,
    reactionGroups=_reaction_groups,
)
resolves(
    "PullRequestReviewComment",
    originalLine=lambda comment, _: comment.thread.original_line,
    originalCommit=lambda comment, _: Commit(comment.repository, comment.thread.commit_id),
    outdated=lambda comment, _: comment.thread.is_outdated,
    diffHunk=lambda comment, _: comment.thread.excerpt()[1],
)
