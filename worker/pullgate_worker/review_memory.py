"""What the store is told of a review: its record, its commands, and what a later run must tidy up."""

import time

import structlog
from msgspec.structs import replace

from pullgate.approvals.bot import request_publishing
from pullgate.errors import Later
from pullgate.github.client import GitHub
from pullgate.github.gate import abandon
from pullgate.github.names import Repo
from pullgate.github.publishing import Listener, Outcome
from pullgate.review.commands import Command
from pullgate.review.config import Config
from pullgate.review.judgement import Judgement, coverage, describe
from pullgate.review.pull import Gate, Pull, Settled
from pullgate.store import audit
from pullgate.store.review_jobs import Place, ReviewTarget, review_job
from pullgate.store.reviews import MAX_RECORDED_FINDINGS, ReviewRecord, Reviews, Trace
from pullgate_worker.attempt import Attempt

log = structlog.get_logger()


class ReviewMemory(Listener):
    def __init__(self, attempt: Attempt, target: ReviewTarget, github: GitHub) -> None:
        self.attempt = attempt
        self.runtime = attempt.runtime
        self.target = target
        self.github = github
        self.repo = Repo.parse(target.place.repo)
        self.reviews = Reviews(self.runtime.redis)
        self.trace: Trace | None = None
        self.settled: Settled | None = None
        self.only_comments_failed = False

    async def recall(self) -> None:
        self.settled, self.trace = await self.reviews.recall(self.target, to_publish=True)

    @property
    def holds_comments(self) -> bool:
        """An earlier attempt at this event wrote the verdict, and had to leave the comments."""
        return self.trace is not None and self.trace.held == self.attempt.queued_at

    async def pending(self, pull: Pull, config: Config) -> None:
        await self._leave(Trace(pull.head.sha, config.gate, pull.viewer, needs_tidying=True))

    async def postponed(self, pull: Pull, config: Config) -> None:
        await self._leave(Trace(pull.head.sha, config.gate, pull.viewer, True, held=self.attempt.queued_at))
        self.only_comments_failed = True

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

    async def _leave(self, trace: Trace) -> None:
        await self._tidy_unless(trace.head)
        await self.reviews.leave_trace(self.target, trace)
        self.trace = trace

    async def _tidy_unless(self, head: str) -> None:
        """A head that the pull request has left must keep neither our `pending` nor its verdict."""
        if (trace := self.trace) and trace.needs_tidying and trace.head != head:
            others = await abandon(self.github, self.repo, trace.head, trace.gate, trace.viewer)
            await queue_reviews(self.attempt, self.target.place, others)
            self.trace = None

    async def remember(self, outcome: Outcome) -> None:
        pull, judgement = outcome.pull, outcome.judgement
        await self._tidy_unless(pull.head.sha if pull.is_open else "")
        if not pull.is_open:
            await queue_reviews(self.attempt, self.target.place, pull.head.open_pulls)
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

    async def remember_group(self, judgement: Judgement, gate: Gate) -> None:
        await self.reviews.watch(self.target, judgement.head)
        url = f"{self.github.settings.web_url}/{self.repo}/commit/{judgement.head}"
        await self._record(judgement, gate, "Merge queue", url, None, None)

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


async def queue_reviews(
    attempt: Attempt, place: Place, numbers: tuple[int, ...], *, rerun: bool = False
) -> None:
    jobs = [
        review_job(ReviewTarget(place, number), rerun=rerun, delivery=attempt.job.delivery)
        for number in numbers
    ]
    if jobs:
        await attempt.runtime.queue.enqueue(*jobs)
