"""Runs the review jobs: drives the pipeline, comes back when it must, and reports its own failure."""

import time
from functools import partial
from typing import Any

from msgspec.structs import replace

from pullgate.analysis.config import GateConfig
from pullgate.errors import Later
from pullgate.github.client import GitHub
from pullgate.github.errors import GitHubError, NotFound, RateLimited
from pullgate.github.gate import CommitGate
from pullgate.github.names import Repo
from pullgate.github.pull import CommitState, Gate
from pullgate.github.pull_state import all_open_pulls, read_commit
from pullgate.llm.store import ModelStore
from pullgate.queue.jobs import Job
from pullgate.queue.pacing import AllowanceSpent
from pullgate.review.config.lost_owner import lost_owner_settings
from pullgate.review.consult import consultant
from pullgate.review.judgement import FAILED, describe
from pullgate.review.merge_group import review_group
from pullgate.review.options import ReviewOptions
from pullgate.review.outcome import Closed, Published, Unchanged
from pullgate.review.pipeline import review_pull
from pullgate.review.store.review_jobs import (
    BranchTarget,
    CommitTarget,
    RepoRef,
    ReviewTarget,
    review_job,
    settled_key,
)
from pullgate.review.store.reviews import Reviews
from pullgate_worker.attempt import Attempt, JobKind
from pullgate_worker.base_moves import follow_push
from pullgate_worker.review_followup import ReviewFollowUp, queue_reviews

_MAX_API_LAG_SECONDS = 30
_LONGEST_CHECK_PAUSE = 300


async def _guarded_client(attempt: Attempt, place: RepoRef) -> GitHub:
    return attempt.guard(await attempt.runtime.github.for_repo(Repo.parse(place.repo), place.installation))


async def _load_follow_up(attempt: Attempt, target: ReviewTarget) -> ReviewFollowUp:
    """Open a client for the target, and load what Redis remembers of its last review."""
    follow_up = ReviewFollowUp(attempt, target, await _guarded_client(attempt, target.place))
    await follow_up.recall()
    return follow_up


async def _review(attempt: Attempt, target: ReviewTarget) -> None:
    await _run(await _load_follow_up(attempt, target))


async def _run(follow_up: ReviewFollowUp, failure: str = "") -> None:
    """Review the target. With `failure`, only report that the review has failed for good."""
    github, target, runtime = follow_up.github, follow_up.target, follow_up.runtime
    consult = consultant(github.settings, runtime.http, store=ModelStore(runtime.redis))
    lost = partial(lost_owner_settings, runtime, github.installation, follow_up.repo.owner)
    options = ReviewOptions(failure=failure, consult=consult, lost_owner_settings=lost)
    if target.group:
        await follow_up.finish_group(*await review_group(github, follow_up.repo, target.group, options))
        return
    # If comments are waiting for the write allowance, reviewing before it refills only wastes read quota.
    if follow_up.holds_comments:
        wait = await runtime.write_allowance.comment_wait(github.settings, github.installation)
        if wait:
            raise AllowanceSpent(wait)
    outcome = await review_pull(
        github,
        follow_up.repo,
        target.number,
        options,
        earlier=follow_up.earlier,
        before_pending=follow_up.note_pending,
        quiet=target.quiet,
    )
    if outcome.pull.repo_id != target.place.repo_id:
        # Another repository took the name while this job waited. Its own events keep its records.
        return
    await follow_up.finish(outcome)
    if not isinstance(outcome, Closed):
        await _come_back_if_needed(follow_up, outcome)


async def _come_back_if_needed(follow_up: ReviewFollowUp, outcome: Unchanged | Published) -> None:
    """Raise `Later` if the API lags behind the event, or if the verdict waits for a check."""
    waited, target = time.time() - follow_up.attempt.queued_at, follow_up.target
    # The event's head is either yet to show in the API, or an old one that was delivered late.
    may_lag = target.head not in ("", outcome.pull.head.sha) and waited < _MAX_API_LAG_SECONDS
    if may_lag and not await follow_up.reviews.was_recent_head(target.place, target.head):
        raise Later(max(1, waited), "GitHub doesn't show the event's head yet")
    if outcome.gate.state == "pending":
        raise Later(min(max(15, waited / 2), _LONGEST_CHECK_PAUSE), "a named check hasn't finished")


async def _report_failure(attempt: Attempt, target: ReviewTarget, cause: str) -> None:
    """Show an `error` for a review that has failed for good."""
    # Forget the last verdict first, so that a sweep tries again even if GitHub can't be told of the failure.
    await attempt.runtime.redis.delete(settled_key(target))
    follow_up = await _load_follow_up(attempt, target)
    try:
        if not await _verdict_stands(follow_up):
            await _run(follow_up, failure=cause)
    except (RateLimited, NotFound):
        raise
    except GitHubError:
        if not follow_up.only_comments_failed:
            await _report_without_reading(follow_up, cause)


async def _verdict_stands(follow_up: ReviewFollowUp) -> bool:
    """Tell whether only the comments keep failing, which is no reason to take a verdict back."""
    if not follow_up.holds_comments:
        return False
    try:
        await _run(follow_up)
    except RateLimited:
        raise
    except GitHubError:
        return follow_up.only_comments_failed
    return True


async def _report_without_reading(follow_up: ReviewFollowUp, cause: str) -> None:
    """Show an `error` without reading the pull request, going by the event and the last review."""
    target, trace = follow_up.target, follow_up.trace
    head = target.group.head_sha if target.group else target.head
    if not head and trace:
        head = trace.head
    if head:
        config = trace.gate if trace else GateConfig()
        blocks = config.blocking and not follow_up.github.settings.observe_only
        description = describe(FAILED + cause)
        gate = CommitGate(follow_up.github, follow_up.repo, CommitState(head, (), ()), config, "")
        posted = Gate(state="error" if blocks else "success", description=description)
        await gate.set(posted)
        await follow_up.recorder.failure_posted(head, posted, cause)


def _second_look(target: ReviewTarget) -> Job:
    """Return a later review, as a job of its own kind so that it can't merge into an earlier one."""
    return Job(kind="review-again", name=target.name, argument=target, lane=target.place.installation)


async def _review_again(attempt: Attempt, target: ReviewTarget) -> None:
    job = review_job(replace(target, head=""), rerun=True, delivery=attempt.job.delivery)
    await attempt.runtime.queue.enqueue(job)


async def _check_changed(attempt: Attempt, target: CommitTarget) -> None:
    """Queue the reviews that wait for a commit's checks. A re-run queues all reviews of the commit."""
    watchers = await Reviews(attempt.runtime.redis).watchers(target.place, target.sha)
    for watcher in watchers:
        if target.rerun or not watcher.group:
            await attempt.runtime.queue.enqueue(review_job(watcher, delivery=attempt.job.delivery))
    if target.rerun:
        # The event lists no pull request for a fork's commit.
        github, repo = await _guarded_client(attempt, target.place), Repo.parse(target.place.repo)
        numbers = await all_open_pulls(github, repo, await read_commit(github, repo, target.sha))
        await queue_reviews(attempt, target.place, numbers, rerun=True)


KINDS: tuple[JobKind[Any], ...] = (
    JobKind("review", ReviewTarget, _review, _report_failure, mend=_second_look),
    JobKind("review-again", ReviewTarget, _review_again),
    JobKind("base", BranchTarget, follow_push),
    JobKind("commit", CommitTarget, _check_changed),
)
