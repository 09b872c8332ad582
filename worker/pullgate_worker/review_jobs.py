"""The review job: runs the shared pipeline, and remembers what spares the next run its work."""

import time
from typing import Any

import structlog
from msgspec.structs import replace

from pullgate.approvals.bot import request_publishing
from pullgate.errors import Later
from pullgate.github.client import GitHub
from pullgate.github.errors import GitHubError, NotFound, RateLimited
from pullgate.github.gate import CommitGate, abandon
from pullgate.github.judging import Brief
from pullgate.github.merge_group import reconcile_group
from pullgate.github.names import Repo
from pullgate.github.pull_state import read_commit
from pullgate.github.reconcile import Listener, Outcome, Publishing, reconcile
from pullgate.model.consult import consultant
from pullgate.review.commands import Command
from pullgate.review.config import Config, GateConfig
from pullgate.review.judgement import Judgement, coverage, describe
from pullgate.review.pull import CommitState, Gate, Pull, Settled
from pullgate.store import audit
from pullgate.store.opinions import Opinions
from pullgate.store.publishing_lock import publishing_lock
from pullgate.store.review_jobs import CommitTarget, Place, ReviewTarget, review_job, settled_key
from pullgate.store.reviews import MAX_RECORDED_FINDINGS, ReviewRecord, Reviews, Trace
from pullgate_worker.attempt import Attempt, JobKind

log = structlog.get_logger()

_LAG_SECONDS = 30
_LONGEST_CHECK_PAUSE = 300


class AwaitingChecks(Later):
    """All is published that can be, until a check that the ledger names has finished."""


class _Review(Listener):
    def __init__(self, attempt: Attempt, target: ReviewTarget, github: GitHub) -> None:
        self.attempt = attempt
        self.runtime = attempt.runtime
        self.target = target
        self.github = github
        self.repo = Repo.parse(target.place.repo)
        self.reviews = Reviews(self.runtime.redis)
        self.trace: Trace | None = None

    async def run(self, failure: str = "") -> None:
        consult = consultant(self.github.settings, self.runtime.http, cache=Opinions(self.runtime.redis))
        brief = Brief(failure=failure, consult=consult)
        if self.target.group:
            judgement, gate = await reconcile_group(self.github, self.repo, self.target.group, brief)
            await self.reviews.watch(self.target, judgement.head)
            url = f"{self.github.settings.web_url}/{self.repo}/commit/{judgement.head}"
            await self._record(judgement, gate, "Merge queue", url, None, None)
            return
        settled, self.trace = await self.reviews.recall(self.target)
        await self._await_allowance()
        publishing = Publishing(quiet=self.target.quiet, settled=settled, listener=self)
        # An approved `review_post` compares and posts the same comments, in a job of its own.
        async with publishing_lock(self.runtime, self.target.place.repo_id, self.target.number):
            outcome = await reconcile(self.github, self.repo, self.target.number, brief, publishing)
        await self._remember(outcome)
        await self._come_back_if_needed(outcome)

    async def pending(self, pull: Pull, config: Config) -> None:
        await self._leave(Trace(pull.head.sha, config.gate, pull.viewer, needs_tidying=True))

    async def postponed(self, pull: Pull, config: Config) -> None:
        await self._leave(Trace(pull.head.sha, config.gate, pull.viewer, True, held=self.attempt.queued_at))

    async def withheld(self, judgement: Judgement) -> None:
        await request_publishing(self.runtime, self.target.place, judgement)

    async def commanded(self, pull: Pull, command: Command, judgement: Judgement, obeyed: bool) -> None:
        comment = command.comment
        # Until the reaction is posted, each run reports the command again.
        if await self.reviews.has_heard(comment.url, command.verb):
            return
        await audit.record(
            self.runtime,
            f"command.{command.verb}",
            comment.author,
            repo=pull.repo,
            subject=f"{pull.repo}#{pull.number}",
            digest=judgement.head,
            detail=f"{'' if obeyed else '(without effect) '}{command.reason} {comment.url}".strip(),
        )
        dismissed = [each.finding.rule for each in judgement.dismissed if each.decision.url == comment.url]
        await self.reviews.note_heard(
            comment.url, command.verb, dismissed if command.verb == "dismiss" else ()
        )

    async def _await_allowance(self) -> None:
        """Held comments would otherwise spend the read quota on each look at a spent allowance."""
        if self.trace and self.trace.held == self.attempt.queued_at:
            bucket = self.runtime.write_bucket
            if wait := await bucket.take(
                self.github.settings, self.github.installation, urgent=False, peek=True
            ):
                raise Later(wait)

    async def _leave(self, trace: Trace) -> None:
        await self._tidy_unless(trace.head)
        await self.reviews.leave_trace(self.target, trace)
        self.trace = trace

    async def _tidy_unless(self, head: str) -> None:
        """A head that the pull request has left must keep neither our `pending` nor its verdict."""
        if (trace := self.trace) and trace.needs_tidying and trace.head != head:
            others = await abandon(self.github, self.repo, trace.head, trace.gate, trace.viewer)
            await _queue_reviews(self.attempt, self.target.place, others)
            self.trace = None

    async def _remember(self, outcome: Outcome) -> None:
        pull, judgement = outcome.pull, outcome.judgement
        await self._tidy_unless(pull.head.sha if pull.is_open else "")
        if not pull.is_open:
            await _queue_reviews(self.attempt, self.target.place, pull.head.open_pulls)
            await self.reviews.forget(self.target)
        elif judgement and outcome.gate:
            if judgement.depends_on_checks:
                await self.reviews.watch(replace(self.target, head=""), judgement.head)
            untidy = outcome.gate.state == "pending" or len(pull.head.open_pulls) > 1
            trace = Trace(judgement.head, judgement.config.gate, pull.viewer, untidy)
            if outcome.refusal:
                log.error("comments refused", cause=outcome.refusal)
            if await self._record(judgement, outcome.gate, pull.title, pull.url, outcome.settled, trace):
                raise Later(0, "another pull request wrote to the same head meanwhile")

    async def _record(
        self,
        judgement: Judgement,
        gate: Gate,
        title: str,
        url: str,
        settled: Settled | None,
        trace: Trace | None,
    ) -> bool:
        now, report = time.time(), judgement.report
        record = ReviewRecord(
            target=replace(
                self.target, place=replace(self.target.place, repo=judgement.repo), head="", quiet=False
            ),
            title=describe(title),
            url=url,
            head=judgement.head,
            verdict="skipped" if judgement.skipped else judgement.verdict,
            gate=gate,
            findings=report.findings[:MAX_RECORDED_FINDINGS],
            finding_count=len(report.findings),
            coverage=coverage(report),
            config_source=judgement.config_source,
            seconds=max(now - self.attempt.queued_at, 0),
            requests=self.github.requests,
            at=now,
            problem=judgement.problem,
        )
        log.info(
            "reviewed", repo=judgement.repo, head=record.head, state=gate.state, requests=record.requests
        )
        return await self.reviews.save(record, settled, trace, self.github.settings.max_review_records)

    async def _come_back_if_needed(self, outcome: Outcome) -> None:
        waited, named = time.time() - self.attempt.queued_at, self.target.head
        # The event's head is either yet to show in the API, or an old one that was delivered late.
        unseen = outcome.pull.is_open and named and named != outcome.pull.head.sha
        if (
            unseen
            and waited < _LAG_SECONDS
            and not await self.reviews.was_recent_head(self.target.place, named)
        ):
            raise Later(max(1, waited), "GitHub doesn't show the event's head yet")
        if outcome.gate and outcome.gate.state == "pending":
            raise AwaitingChecks(min(max(15, waited / 2), _LONGEST_CHECK_PAUSE))

    async def report_blind(self, cause: str) -> None:
        """The pull request itself can't be read, so go by what the event and the last review said."""
        group = self.target.group
        head = group.head_sha if group else self.target.head or (self.trace.head if self.trace else "")
        if head:
            config = self.trace.gate if self.trace else GateConfig()
            blocks = config.blocking and not self.github.settings.observe_only
            description = describe(f"Review failed; comment /pullgate review to retry. {cause}")
            gate = CommitGate(self.github, self.repo, CommitState(head, (), ()), config, "")
            await gate.set(Gate(state="error" if blocks else "success", description=description))


async def _open(attempt: Attempt, place: Place) -> GitHub:
    return attempt.guard(await attempt.runtime.github.for_repo(Repo.parse(place.repo), place.installation))


async def _queue_reviews(
    attempt: Attempt, place: Place, numbers: tuple[int, ...], *, rerun: bool = False
) -> None:
    jobs = [
        review_job(ReviewTarget(place, number), rerun=rerun, delivery=attempt.job.delivery)
        for number in numbers
    ]
    if jobs:
        await attempt.runtime.queue.enqueue(*jobs)


async def _review(attempt: Attempt, target: ReviewTarget) -> None:
    await _Review(attempt, target, await _open(attempt, target.place)).run()


async def _report_failure(attempt: Attempt, target: ReviewTarget, cause: str) -> None:
    # So that a sweep takes it up again, even if GitHub can't be told of the failure.
    await attempt.runtime.redis.delete(settled_key(target))
    review = _Review(attempt, target, await _open(attempt, target.place))
    try:
        await review.run(failure=cause)
    except (RateLimited, NotFound):
        raise
    except GitHubError:
        await review.report_blind(cause)


async def _check_changed(attempt: Attempt, target: CommitTarget) -> None:
    watchers = await Reviews(attempt.runtime.redis).watchers(target.place, target.sha)
    for watcher in watchers:
        if target.rerun or not watcher.group:
            await attempt.runtime.queue.enqueue(review_job(watcher, delivery=attempt.job.delivery))
    if target.rerun:
        # The event lists no pull request for a fork's commit.
        commit = await read_commit(
            await _open(attempt, target.place), Repo.parse(target.place.repo), target.sha
        )
        await _queue_reviews(attempt, target.place, commit.open_pulls, rerun=True)


KINDS: tuple[JobKind[Any], ...] = (
    JobKind("review", ReviewTarget, _review, _report_failure),
    JobKind("commit", CommitTarget, _check_changed),
)
