"""Makes GitHub show the right verdict and comments for a pull request, whatever it shows now."""

import asyncio
import contextlib
import hashlib
import time
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pullgate.errors import Later
from pullgate.github.client import GitHub
from pullgate.github.comments import acknowledge, publish_comments
from pullgate.github.contents import HeadMoved
from pullgate.github.errors import Forbidden, GitHubError, RateLimited, Refused, Unavailable
from pullgate.github.gate import CommitGate, abandon
from pullgate.github.judging import Brief, judge
from pullgate.github.names import Repo
from pullgate.github.orders import Orders, read_orders
from pullgate.github.pull_state import read_pull
from pullgate.review.base_config import skipped_unread
from pullgate.review.commands import Command, commands_in
from pullgate.review.config import Config
from pullgate.review.judgement import WAITED, WAITING, Judgement, gate_for
from pullgate.review.markdown import render_judgement
from pullgate.review.plan import CommentPlan, plan_comments
from pullgate.review.pull import Gate, Pull, Settled

PENDING_AFTER = 2.0
CHECK_WAIT = 3600
REVIEWING = Gate(state="pending", description="Reviewing…")
_FIRST_LOOK, _LONGEST_LOOK = 3.0, 15.0
_MAX_RESTARTS = 5
_WORST_FIRST = {"failure": 0, "error": 1, "pending": 2, "success": 3}


class Outcome(Struct, frozen=True):
    pull: Pull
    judgement: Judgement | None = None
    """None if the pull request is closed, or was settled already."""
    gate: Gate | None = None
    settled: Settled | None = None
    refusal: str = ""
    """Why comments could not be posted."""


class Listener:
    """What an entry point with a store wants to hear of. Each call may be repeated."""

    async def pending(self, pull: Pull, config: Config) -> None:
        """A `pending` status is about to be written."""

    async def judged(self, outcome: Outcome) -> None:
        """The verdict is about to be written, which GitHub may yet refuse."""

    async def postponed(self, pull: Pull, config: Config) -> None:
        """The verdict is written, and its comments have to wait."""

    async def withheld(self, judgement: Judgement) -> None:
        """`review.publish: approval` holds comments back."""

    async def commanded(self, pull: Pull, command: Command, judgement: Judgement, obeyed: bool) -> None:
        """A command has been dealt with, and is about to be acknowledged."""


@dataclass(frozen=True, kw_only=True)
class Publishing:
    comments: bool = True
    gate: bool = True
    quiet: bool = False
    """Start no conversation on a pull request that has none from us."""
    settled: Settled | None = None
    listener: Listener = Listener()  # noqa: RUF009 - it has no state


async def reconcile(github: GitHub, repo: Repo, number: int, brief: Brief, publishing: Publishing) -> Outcome:
    started = time.monotonic()
    run: _Run | None = None
    for _ in range(_MAX_RESTARTS):
        pull = await read_pull(github, repo, number)
        if run and run.gate.wrote and (pull.head.sha != run.gate.sha or not pull.is_open):
            await abandon(github, repo, run.gate.sha, run.config.gate, pull.viewer)
        run = _Run(github, pull, brief, publishing)
        with contextlib.suppress(HeadMoved):
            return await run.finish(started)
    raise Unavailable("The pull request keeps changing while it is being read.")


class _Run:
    def __init__(self, github: GitHub, pull: Pull, brief: Brief, publishing: Publishing) -> None:
        self.github = github
        self.pull = pull
        self.brief = brief
        self.publishing = publishing
        self.repo = Repo.parse(pull.repo)
        self.config = brief.governing(github, pull.config_files).config
        self.gate = CommitGate(github, self.repo, pull.head, self.config.gate, pull.viewer)
        self.inputs = self._inputs(pull)

    async def finish(self, started: float) -> Outcome:
        settled, shown = self.publishing.settled, self.gate.shown
        if not self.pull.is_open:
            return Outcome(self.pull)
        if settled and settled.inputs == self.inputs and self.gate.shows(settled.gate):
            return Outcome(self.pull, gate=shown, settled=settled)
        work = asyncio.create_task(self._judge_all())
        try:
            await self._watch(work, started)
            orders, judgement, others = work.result()
        finally:
            work.cancel()
        return await self._publish(orders, self._limit_waiting(judgement, orders), others)

    def _inputs(self, pull: Pull) -> str:
        """All that the verdict depends on, short of the named checks. Pullgate's version is not in it."""
        base = self.brief.governing(self.github, pull.config_files)
        commands = [command.comment.id for command in commands_in(pull)]
        change = (pull.head.sha, pull.base_ref, pull.commit_count, pull.is_open, pull.head.open_pulls)
        files = sorted(pull.config_files.repository.items()), sorted(pull.config_files.owner.items())
        overrides = base.config.review.publish, base.config.gate.blocking
        inputs = (change, files, overrides, skipped_unread(pull, base.config.review), commands)
        return hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()[:32]

    async def _judge_all(self) -> tuple[Orders, Judgement, list[tuple[int, Gate]]]:
        orders = await read_orders(self.github, self.pull, self.gate)
        judgement = await judge(self.github, self.pull, self.brief, orders)
        others = []
        # A status belongs to the commit. After a failure, the others matter only to a pass.
        if not self.brief.failure or gate_for(judgement).state == "success":
            for number in set(self.pull.head.open_pulls) - {self.pull.number}:
                if gate := await self._gate_of(number):
                    others.append((number, gate))
        return orders, judgement, others

    async def _gate_of(self, number: int) -> Gate | None:
        other = await read_pull(self.github, self.repo, number)
        judgement = await judge(
            self.github, other, Brief(adjust=self.brief.adjust, consult=self.brief.consult)
        )
        gate = gate_for(judgement, _current_summary(plan_comments(judgement, other)))
        ours = self.config.gate
        same = (other.head.sha, gate.kind, gate.name.lower()) == (self.gate.sha, ours.kind, ours.name.lower())
        return gate if same and other.is_open else None

    async def _watch(self, work: asyncio.Task[object], started: float) -> None:
        """Slow work shows as `pending`, and starts over when a push or a command overtakes it."""
        await asyncio.wait([work], timeout=max(PENDING_AFTER - (time.monotonic() - started), 0.5))
        if work.done():
            return
        await self._show_pending()
        pause = _FIRST_LOOK
        await asyncio.wait([work], timeout=pause)
        looking = not work.done()
        while looking:
            looking = not work.done()
            fresh = await read_pull(self.github, self.repo, self.pull.number)
            if self._inputs(fresh) != self.inputs:
                raise HeadMoved("The pull request changed during its review.")
            self.pull = fresh
            pause = min(pause * 1.3, _LONGEST_LOOK)
            await asyncio.wait([work], timeout=pause)

    async def _show_pending(self) -> None:
        shown, settled = self.gate.shown, self.publishing.settled
        outdated = shown and shown.state == "success" and settled and settled.inputs != self.inputs
        if self.publishing.gate and self.config.gate.blocking and (shown is None or outdated):
            await self.publishing.listener.pending(self.pull, self.config)
            with contextlib.suppress(Later, RateLimited, Refused):
                await self.gate.set(REVIEWING)

    def _limit_waiting(self, judgement: Judgement, orders: Orders) -> Judgement:
        """The status itself records since when the ledger's checks have been awaited."""
        shown = self.gate.shown
        if not judgement.waiting_for or not shown or any(each.verb == "review" for each in orders.fresh):
            return judgement
        overdue = shown.description.startswith(WAITING) and _age(shown) >= CHECK_WAIT
        if overdue or shown.description.startswith(WAITED):
            names = ", ".join(judgement.waiting_for)
            return replace(
                judgement, problem=f"{WAITED}{names}. Run it, or comment /pullgate review to wait again."
            )
        return judgement

    async def _publish(self, orders: Orders, judgement: Judgement, others: list[tuple[int, Gate]]) -> Outcome:
        plan = plan_comments(judgement, self.pull)
        mode = self._mode(plan, orders)
        summary_url, refusal = _current_summary(plan), ""
        postponed: Exception | None = None
        if mode == "auto":
            try:
                summary_url = await publish_comments(self.github, plan)
            except Refused as error:
                refusal = error.message
            except (Later, GitHubError) as error:
                # The verdict doesn't wait for its comments, unless GitHub has asked us to stop.
                if isinstance(error, RateLimited):
                    raise
                postponed = error
        own = gate_for(judgement, summary_url, _remark(refusal))
        _, gate = min(
            [(self.pull.number, own), *others], key=lambda each: (_WORST_FIRST[each[1].state], each[0])
        )
        if self.publishing.gate:
            await self.publishing.listener.judged(Outcome(self.pull, judgement, gate, refusal=refusal))
            await self.gate.set(gate, render_judgement(judgement))
        if postponed:
            await self.publishing.listener.postponed(self.pull, self.config)
            raise postponed
        if mode == "approval" and not plan.is_empty:
            await self.publishing.listener.withheld(judgement)
        await self._answer(orders, judgement)
        final = not (others or judgement.depends_on_checks or judgement.problem or refusal)
        return Outcome(self.pull, judgement, gate, Settled(self.inputs, gate) if final else None, refusal)

    def _mode(self, plan: CommentPlan, orders: Orders) -> str:
        if not self.publishing.comments:
            return "status-only"
        if orders.post:
            return "auto"
        quiet = self.publishing.quiet and not plan.posted_summary and not orders.fresh
        return "status-only" if quiet else self.config.review.publish

    async def _answer(self, orders: Orders, judgement: Judgement) -> None:
        if not self.publishing.gate and not self.publishing.comments:
            return
        for command in orders.fresh:
            obeyed = orders.obeyed(command, judgement)
            await self.publishing.listener.commanded(self.pull, command, judgement, obeyed)
            with contextlib.suppress(Forbidden):
                await acknowledge(self.github, self.repo, command, obeyed=obeyed)


def _current_summary(plan: CommentPlan) -> str:
    return plan.posted_summary.url if plan.posted_summary and not plan.summary else ""


def _remark(refusal: str) -> str:
    if not refusal:
        return ""
    return (
        "(Comments need pull_requests=write.)"
        if "permission" in refusal
        else "(GitHub refused the comments.)"
    )


def _age(gate: Gate) -> float:
    return time.time() - datetime.fromisoformat(gate.at).timestamp() if gate.at else 0
