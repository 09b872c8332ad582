"""Resolves the query's roots, accounts, repositories and refs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pullgate_sandbox.errors import Json
from pullgate_sandbox.graph.objects import Commit, GitObject, git_object
from pullgate_sandbox.graph.schema import Problem, Viewer, resolves
from pullgate_sandbox.model import merging, search
from pullgate_sandbox.model.issues import Issue
from pullgate_sandbox.model.node import Node
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository

ACCOUNTS = ("User", "Organization", "Bot")
DISCUSSION = ("Issue", "PullRequest", "IssueComment", "PullRequestReview", "PullRequestReviewComment")
NUMBERED = (*ACCOUNTS, "App", "Repository", "CheckRun", "CheckSuite", *DISCUSSION)
LATEST = {"field": "UPDATED_AT", "direction": "DESC"}


@dataclass(frozen=True, slots=True)
class Ref:
    repository: Repository
    name: str
    prefix: str = "refs/heads/"


def branch_ref(repository: Repository, viewer: Viewer, name: str) -> Ref | None:
    if not viewer.token.sees(repository):
        return None
    viewer.require(repository, "contents:read")
    return Ref(repository, name) if name in repository.branches else None


def _ref(repository: Repository, viewer: Viewer, qualified_name: str) -> Ref | None:
    tag = qualified_name.removeprefix("refs/tags/")
    branch = branch_ref(repository, viewer, qualified_name.removeprefix("refs/heads/"))
    return branch or (Ref(repository, tag, "refs/tags/") if tag in repository.tags else None)


def find_node(viewer: Viewer, id: str) -> Node | GitObject:
    node: Node | GitObject | None = viewer.world.nodes.get(id)
    if id.startswith("GO_"):
        home_id, _, oid = id.removeprefix("GO_").partition("_")
        node = git_object(viewer.world.find(Repository, home_id), oid)
    home = node if isinstance(node, Repository) else getattr(node, "repository", None)
    if node is None or (home and not viewer.token.sees(home)):
        raise Problem("NOT_FOUND", f"Could not resolve to a node with the global id of '{id}'")
    if isinstance(node, GitObject):
        viewer.require(node.repository, "contents:read")
    elif isinstance(about := getattr(node, "issue", None) or getattr(node, "pull", node), Issue):
        viewer.require(about.repository, f"{about.permission}:read")
    return node


def _node_or_problem(viewer: Viewer, id: str) -> object:
    try:
        return find_node(viewer, id)
    except Problem as problem:
        return problem


def find_repository(viewer: Viewer, full_name: str) -> Repository:
    repository = viewer.world.names.get(full_name.lower())
    if not repository or not viewer.token.sees(repository):
        raise Problem("NOT_FOUND", f"Could not resolve to a Repository with the name '{full_name}'.")
    return repository


def _object(repository: Repository, viewer: Viewer, expression: str = "", oid: str = "") -> GitObject | None:
    viewer.require(repository, "contents:read")
    name = oid or expression or ""
    return git_object(repository, repository.lookup(name), name.partition(":")[2])


def _numbered(repository: Repository, viewer: Viewer, number: int, *kinds: type[Issue]) -> Issue:
    issue = repository.issues.get(number)
    viewer.require(repository, f"{(issue if issue and type(issue) in kinds else kinds[0]).permission}:read")
    if issue is None or type(issue) not in kinds:
        raise Problem("NOT_FOUND", f"Could not resolve to a {kinds[0].__name__} with the number of {number}.")
    return issue


def pull_state(pull: PullRequest) -> str:
    return "MERGED" if pull.merged else pull.state.upper()


def _pulls(
    repository: Repository,
    viewer: Viewer,
    among: Sequence[PullRequest] | None = None,
    states: Sequence[str] | None = None,
    base_ref_name: str | None = None,
    head_ref_name: str | None = None,
    order_by: Json | None = None,
) -> list[PullRequest]:
    viewer.require(repository, "pull_requests:read")
    # Every review asks this, so it must not take longer as a backlog grows.
    if among is None and states == ["OPEN"] and order_by == LATEST and not (base_ref_name or head_ref_name):
        return list(reversed(repository.open_pulls))
    pulls = [
        pull
        for pull in (repository.pulls if among is None else among)
        if base_ref_name in (None, pull.base)
        and head_ref_name in (None, pull.head)
        and (not states or pull_state(pull) in states)
    ]
    if order_by:
        moment = order_by["field"].lower()
        pulls.sort(key=lambda pull: (getattr(pull, moment), pull.id), reverse=order_by["direction"] == "DESC")
    return pulls


def _pulls_from(ref: Ref, viewer: Viewer, **filters: Any) -> list[PullRequest]:
    return _pulls(ref.repository, viewer, ref.repository.pulls_by_head.get(ref.name, []), **filters)


def _merge_queue(repository: Repository, viewer: Viewer, branch: str | None = None) -> Json | None:
    viewer.require(repository, "merge_queues:read|pull_requests:read")
    branch = branch or repository.default_branch
    entries = merging.queue_of(repository, branch)
    return {"entries": entries} if entries or repository.has_merge_queue(branch) else None


def _protection_rule(ref: Ref, viewer: Viewer) -> merging.Protection | None:
    if protection := ref.repository.classic_protection(ref.name):
        viewer.require(ref.repository, "administration:read")
    return protection


resolves(
    "Query",
    viewer=lambda _, viewer: viewer.token.user,
    rateLimit=lambda _, viewer: viewer.quota.shape() | {"cost": 1, "resetAt": viewer.quota.reset},
    node=lambda _, viewer, id: find_node(viewer, id),
    nodes=lambda _, viewer, ids: [_node_or_problem(viewer, id) for id in ids],
    repository=lambda _, viewer, owner, name: find_repository(viewer, f"{owner}/{name}"),
    search=lambda _, viewer, query, type: search.repositories(viewer.world, viewer.token, query),
)
resolves(
    *NUMBERED,
    "Label",
    "StatusContext",
    "MergeQueueEntry",
    "PullRequestReviewThread",
    id=lambda node, _: node.node_id,
    databaseId=lambda node, _: node.id,
    fullDatabaseId=lambda node, _: node.id,
    url=lambda node, _: node.html_url,
)
resolves("Bot", login=lambda bot, _: bot.login.removesuffix("[bot]"))
resolves(
    "Repository",
    nameWithOwner=lambda repository, _: repository.full_name,
    isPrivate=lambda repository, _: repository.private,
    isArchived=lambda repository, _: repository.archived,
    isFork=lambda repository, _: repository.parent is not None,
    isEmpty=lambda repository, _: not repository.branches,
    hasIssuesEnabled=lambda repository, _: repository.has_issues,
    visibility=lambda repository, _: "private" if repository.private else "public",
    primaryLanguage=lambda repository, _: None,
    stargazerCount=lambda repository, _: 0,
    forkCount=lambda repository, viewer: sum(each.parent is repository for each in viewer.world.repositories),
    pushedAt=lambda repository, _: repository.updated_at,
    mergeCommitAllowed=lambda repository, _: "merge" in repository.merge_methods,
    squashMergeAllowed=lambda repository, _: "squash" in repository.merge_methods,
    rebaseMergeAllowed=lambda repository, _: "rebase" in repository.merge_methods,
    defaultBranchRef=lambda repository, viewer: branch_ref(repository, viewer, repository.default_branch),
    ref=_ref,
    object=_object,
    issue=lambda repository, viewer, number: _numbered(repository, viewer, number, Issue),
    pullRequest=lambda repository, viewer, number: _numbered(repository, viewer, number, PullRequest),
    issueOrPullRequest=lambda repository, viewer, number: _numbered(
        repository, viewer, number, Issue, PullRequest
    ),
    pullRequests=_pulls,
    mergeQueue=_merge_queue,
)
resolves(
    "Ref",
    target=lambda ref, _: Commit(ref.repository, ref.repository.sha(ref.prefix + ref.name)),
    branchProtectionRule=_protection_rule,
    refUpdateRule=lambda ref, _: ref.repository.classic_protection(ref.name),
    associatedPullRequests=_pulls_from,
)
resolves(
    "BranchProtectionRule",
    "RefUpdateRule",
    allowsDeletions=lambda rule, _: False,
    allowsForcePushes=lambda rule, _: False,
    requiredApprovingReviewCount=lambda rule, _: rule.approvals,
    requiredStatusCheckContexts=lambda rule, _: rule.checks,
    requiresApprovingReviews=lambda rule, _: rule.approvals > 0,
    requiresStatusChecks=lambda rule, _: bool(rule.checks),
    requiresStrictStatusChecks=lambda rule, _: rule.strict,
)
resolves(
    "MergeQueueEntry",
    headCommit=lambda group, _: Commit(group.repository, group.head_sha),
    baseCommit=lambda group, _: Commit(group.repository, group.base_sha),
    pullRequest=lambda group, _: group.pull,
)
