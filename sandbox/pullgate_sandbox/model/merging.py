"""Models branch protection, the three ways to merge, and the merge queue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.node import Node, locked
from pullgate_sandbox.shapes import events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import User
    from pullgate_sandbox.model.pulls import PullRequest
    from pullgate_sandbox.model.repository import Repository
    from pullgate_sandbox.model.reviews import Review

# A merge commit's title and the text below it, where they aren't the default.
Wording = tuple[str | None, str | None]


@dataclass(eq=False, repr=False)
class Protection(Node):
    """Models a branch protection rule or, with `ruleset`, a ruleset."""

    prefix = "BPR"
    first_id = 1000

    pattern: str
    checks: Sequence[str] = ()
    approvals: int = 0
    strict: bool = False
    merge_queue: bool = False
    ruleset: bool = False
    source: int | None = None
    """The id of the App that the checks must come from."""
    name_pattern: str | None = None
    """Makes it a ruleset that only limits branch names, and allows force pushes and deletion."""

    def covers(self, branch: str) -> bool:
        """Tell whether its pattern matches the branch."""
        # A single star stops at a slash.
        same_depth = "**" in self.pattern or branch.count("/") == self.pattern.count("/")
        return same_depth and fnmatchcase(branch, self.pattern)


@dataclass(eq=False, repr=False)
class MergeGroup(Node):
    """Models a pull request's entry in a merge queue, with the commit that would land."""

    prefix = "MQE"

    pull: PullRequest
    base_sha: str
    head_sha: str

    @property
    def repository(self) -> Repository:
        """Return the repository that it belongs to."""
        return self.pull.repository

    @property
    def branch(self) -> str:
        """Return the name of the queue's temporary branch."""
        return f"gh-readonly-queue/{self.pull.base}/pr-{self.pull.number}-{self.base_sha}"

    @property
    def position(self) -> int:
        """Return its place in the queue, counted from 1."""
        return queue_of(self.repository, self.pull.base).index(self) + 1

    @locked
    def payload(self, action: str = "checks_requested") -> dict[str, Any]:
        """Return the webhook's payload, without sending it."""
        fields = {"action": action, **events.merge_group(self)}
        return self.world.webhooks.payload(self.repository, self.pull.user.login, fields)

    def announce(self, action: str, **extra: str) -> None:
        """Send the webhook for this action."""
        self.world.webhooks.emit(
            "merge_group",
            self.repository,
            self.pull.user.login,
            lambda: {"action": action, **events.merge_group(self), **extra},
        )

    @locked
    def destroy(self, reason: str = "dequeued") -> None:
        """Take it out of the queue, and delete its branch."""
        self.repository.merge_queue.remove(self)
        del self.repository.branches[self.branch], self.world.nodes[self.node_id]
        self.announce("destroyed", reason=reason)

    @locked
    def merge(self) -> None:
        """Land the group at the front of the queue, if its required checks passed."""
        if self.base_sha != self.pull.base_tip:
            raise Refusal(405, "Base branch was modified. Review and try the merge again.")
        if reason := _unmet_check(self.pull, self.head_sha):
            raise Refusal(405, reason)
        self.destroy("merged")
        _land(self.pull, self.head_sha, self.pull.user)


def queue_of(repository: Repository, branch: str) -> list[MergeGroup]:
    """List a branch's merge queue, from the front."""
    return [group for group in repository.merge_queue if group.pull.base == branch]


def enqueue(pull: PullRequest) -> MergeGroup:
    """Put a pull request at the end of its base's queue."""
    repository, ahead = pull.repository, queue_of(pull.repository, pull.base)
    base = ahead[-1].head_sha if ahead else pull.base_tip
    group = MergeGroup(pull.world, pull, base, _merge_commit(pull, base, "merge", pull.user, (None, None)))
    repository.merge_queue.append(group)
    repository.branches[group.branch] = group.head_sha
    group.announce("checks_requested")
    return group


def dequeue(pull: PullRequest) -> None:
    """Take a pull request out of the queue, if it is in it."""
    for group in queue_of(pull.repository, pull.base):
        if group.pull is pull:
            group.destroy()


def opinions(pull: PullRequest, *, writers_only: bool = True) -> list[Review]:
    """List each reviewer's latest approval or request for changes."""
    latest = {
        review.user: review for review in pull.reviews if review.state in ("APPROVED", "CHANGES_REQUESTED")
    }
    return [
        review
        for user, review in latest.items()
        if not writers_only or user.type == "Bot" or pull.repository.can_push(user)
    ]


def _approvals_needed(pull: PullRequest) -> int:
    return max((rule.approvals for rule in pull.repository.protections_of(pull.base)), default=0)


def review_decision(pull: PullRequest) -> str | None:
    """Return GraphQL's `reviewDecision`, which is None where no review is required."""
    states, needed = [review.state for review in opinions(pull)], _approvals_needed(pull)
    if not needed:
        return None
    if "CHANGES_REQUESTED" in states:
        return "CHANGES_REQUESTED"
    return "APPROVED" if len(states) >= needed else "REVIEW_REQUIRED"


def required_checks(pull: PullRequest) -> list[str]:
    """List the checks that the base branch requires."""
    return [name for rule in pull.repository.protections_of(pull.base) for name in rule.checks]


def _unmet_check(pull: PullRequest, sha: str) -> str | None:
    results = pull.repository.checks.rollup(sha)
    for name in required_checks(pull):
        states = {result.state for result in results if result.context.lower() == name.lower()}
        if not states:
            return f'Required status check "{name}" is expected.'
        if states != {"success"}:
            word = "failing" if states & {"failure", "error"} else "pending"
            return f'Required status check "{name}" is {word}.'
    return None


def _blocker(pull: PullRequest) -> str | None:
    if review_decision(pull) not in (None, "APPROVED"):
        return (
            f"At least {_approvals_needed(pull)} approving review is required by reviewers with write access."
        )
    return _unmet_check(pull, pull.head_sha)


def mergeable(pull: PullRequest) -> bool | None:
    """Tell whether it merges without a conflict. Return None while that is unknown, or once it is closed."""
    if pull.computing_mergeable or pull.state != "open":
        return None
    return pull.repository.git.merged_tree(pull.base_tip, pull.head_sha) is not None


def _behind(pull: PullRequest) -> bool:
    strict = any(rule.strict for rule in pull.repository.protections_of(pull.base))
    return strict and pull.repository.git.merge_base(pull.base_tip, pull.head_sha) != pull.base_tip


def merge_state(pull: PullRequest) -> str:
    """Return the REST API's `mergeable_state`."""
    if not (clean := mergeable(pull)):
        return "unknown" if clean is None else "dirty"
    if pull.draft:
        return "draft"
    if _behind(pull):
        return "behind"
    if _blocker(pull):
        return "blocked"
    results = pull.repository.checks.rollup(pull.head_sha)
    return "clean" if all(result.state == "success" for result in results) else "unstable"


def merge(pull: PullRequest, method: str, user: User, wording: Wording) -> str:
    """Merge it and return the new commit, or refuse as GitHub would."""
    repository = pull.repository
    if pull.state != "open":
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if method not in repository.merge_methods:
        kind = "Merge commits" if method == "merge" else f"{method.capitalize()} merges"
        raise Refusal(405, f"{kind} are not allowed on this repository.")
    queued = "Changes must be made through the merge queue" if repository.has_merge_queue(pull.base) else None
    if reason := queued or _blocker(pull) or (_behind(pull) and "Head branch is out of date"):
        by_ruleset = any(rule.ruleset for rule in repository.protections_of(pull.base))
        raise Refusal(405, f"Repository rule violations found\n\n{reason}\n\n" if by_ruleset else reason)
    sha = (
        _rebase(pull, user)
        if method == "rebase"
        else _merge_commit(pull, pull.base_tip, method, user, wording)
    )
    _land(pull, sha, user)
    return sha


def update_branch(pull: PullRequest, user: User) -> None:
    """Merge the base into the pull request's branch."""
    git = pull.repository.git
    if git.merge_base(pull.base_tip, pull.head_sha) == pull.base_tip:
        raise Refusal(422, "There are no new commits on the base branch.")
    tree = git.merged_tree(pull.head_sha, pull.base_tip)
    if tree is None:
        raise Refusal(422, "merge conflict between base and head")
    message = f"Merge branch '{pull.base}' into {pull.head}"
    sha = git.write_commit(tree, [pull.head_sha, pull.base_tip], message, user.signature(), user.signature())
    pull.head_repository.set_branch(pull.head, sha, user=user.login)


def reason_not_to_enqueue(pull: PullRequest) -> str | None:
    """Say why GitHub would keep the pull request out of the merge queue, if it would."""
    if not pull.repository.has_merge_queue(pull.base):
        return "No merge queue found for the base branch"
    if any(group.pull is pull for group in pull.repository.merge_queue):
        return "Pull request is already in the queue"
    if pull.draft or not mergeable(pull):
        return "Pull request is not mergeable"
    return _blocker(pull)


def _merge_commit(pull: PullRequest, base: str, method: str, user: User, wording: Wording) -> str:
    git = pull.repository.git
    if (tree := git.merged_tree(base, pull.head_sha)) is None:
        raise Refusal(405, "Pull Request is not mergeable")
    title, detail = wording
    if method == "squash":
        message = f"{title or f'{pull.title} (#{pull.number})'}\n\n{detail or ''}".strip()
        return git.write_commit(tree, [base], message, pull.user.signature(), user.signature())
    source = f"{pull.head_repository.owner.login}/{pull.head}"
    message = f"{title or f'Merge pull request #{pull.number} from {source}'}\n\n{detail or pull.title}"
    return git.write_commit(tree, [base, pull.head_sha], message, user.signature(), user.signature())


def _rebase(pull: PullRequest, user: User) -> str:
    git, tip = pull.repository.git, pull.base_tip
    for commit in map(git.commit, git.between(tip, pull.head_sha)):
        if len(commit.parents) > 1:
            continue
        # A cherry-pick is a merge with a stand-in that has the tip's files and the commit's parent.
        stand_in = git.write_commit(git.commit(tip).tree, commit.parents, "", commit.author, commit.author)
        if (tree := git.merged_tree(stand_in, commit.sha)) is None:
            raise Refusal(405, "This branch can't be rebased")
        tip = git.write_commit(tree, [tip], commit.message, commit.author, user.signature())
    return tip


def _land(pull: PullRequest, sha: str, user: User) -> None:
    pull.base_sha, pull.merged_by, pull.merge_commit_sha = pull.base_tip, user, sha
    pull.close(user=user.login)
    pull.repository.set_branch(pull.base, sha, user=user.login)
