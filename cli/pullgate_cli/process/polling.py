"""Runs a worker, and starts its sweeps: on a timer, or once until all is published."""

import asyncio
import contextlib
import dataclasses
import math
import time
from collections.abc import AsyncIterator, Sequence

import structlog
from redis.exceptions import RedisError

from pullgate.errors import PullgateError
from pullgate.github.errors import RateLimited, Unavailable
from pullgate.github.names import Repo
from pullgate.review.store.review_history import ReviewHistory
from pullgate.review.store.review_jobs import review_job
from pullgate.review.store.sweeps import Sweeps
from pullgate.runtime import Runtime
from pullgate.wording import listed
from pullgate_worker.main import KINDS
from pullgate_worker.runner import Runner
from pullgate_worker.sweep_jobs import TICK, start_sweeps

log = structlog.get_logger()

LONGEST_WAIT = 120
"""In seconds. `--once` waits for a minute's limit on writes to pass, but not for an hour's."""
_FIRST_PAUSE_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 0.25
_MAX_ROUNDS = 3
_MAX_NAMED = 10


async def poll_forever(runtime: Runtime, repos: Sequence[Repo], interval: float, stop: asyncio.Event) -> None:
    """Sweep every `interval` seconds, until `stop` is set."""
    async with _working(runtime, stop) as worker:
        is_first = True
        while not worker.done():
            try:
                started = await start_sweeps(runtime, repos)
                if started.refusals:
                    raise started.refusals[0]
            except (PullgateError, RedisError) as error:
                # At the start, a refusal means a mistake in the settings or the names.
                if is_first and not isinstance(error, Unavailable | RateLimited | RedisError):
                    raise
                log.warning("no sweep this time", cause=str(error))
            is_first = False
            await asyncio.wait([worker], timeout=interval)


async def poll_once(runtime: Runtime, repos: Sequence[Repo], stop: asyncio.Event) -> None:
    """Sweep, wait until all is published, and raise an error that names whatever is not."""
    sweeps = Sweeps(runtime.redis)
    async with _working(runtime, stop) as worker:
        # The later rounds take note of our own writes, so that the next run finds nothing new.
        for _ in range(_MAX_ROUNDS):
            since, news = time.time(), await sweeps.last_news()
            started = await start_sweeps(runtime, repos, hurry=True)
            problems = await _Jobs(runtime, started.job_ids, since).finish(worker)
            if problems or news == await sweeps.last_news():
                break
    problems = [*map(str, started.refusals), *problems]
    if problems:
        raise PullgateError(" ".join(problems))
    if not started.job_ids:
        log.warning("nothing to sweep: the App is not installed on any of PULLGATE_ALLOWED_OWNERS")


class _Jobs:
    """Follows our sweeps, and the reviews in their repositories.

    It asks the store how they stand, since a running service may take any of them and has jobs of its own.
    """

    def __init__(self, runtime: Runtime, sweeps: list[str], since: float) -> None:
        self.runtime = runtime
        self.sweeps = sweeps
        self.since = since
        self.repos: dict[str, str] = {}
        self.failures: dict[str, str] = {}
        self.awaiting_checks: set[str] = set()

    async def finish(self, worker: asyncio.Task[None]) -> list[str]:
        """Wait for all that can be done soon, and say what failed or is left."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            waits = await self._waits()
            none_is_due = all(waits.values())
            if none_is_due:
                await self._read_endings(waits)
                ended = self.failures.keys() | self.awaiting_checks
                left = {job: wait for job, wait in waits.items() if job not in ended}
                if all(wait > LONGEST_WAIT for wait in left.values()):
                    return self._problems(left)
            if worker.done():
                return [f"Stopped before all was published. Left: {self._named(list(waits))}."]
            await asyncio.wait([worker], timeout=pause)
            pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)

    async def _waits(self) -> dict[str, float]:
        """Return the seconds until each of our unfinished jobs is due, which is 0 if it is due now."""
        due, store = await self.runtime.queue.due_in(), Sweeps(self.runtime.redis)
        for job in self.sweeps:
            self.repos |= {str(place.repo_id): place.repo for place in await store.places(job)}
        return {job: wait for job, wait in due.items() if self._is_ours(job)}

    async def _read_endings(self, waits: dict[str, float]) -> None:
        """Note the jobs that will get no further in this run: those that failed, or wait for a check."""
        for entry in await self.runtime.queue.list_set_aside():
            if entry.at >= self.since and self._is_ours(entry.job.id):
                self.failures[entry.job.id] = entry.cause
        # The next run's sweep takes such a `pending` up again.
        history = ReviewHistory(self.runtime)
        repo_ids = {int(job.split(":")[1]) for job in waits if job not in self.sweeps}
        waiting = [each.target for each in await history.summaries(repo_ids) if each.verdict == "waiting"]
        for review in await history.load(waiting):
            if review.checked_at >= self.since:
                self.awaiting_checks.add(review_job(review.target).id)

    def _is_ours(self, job: str) -> bool:
        return job in self.sweeps or (job.startswith("review:") and job.split(":")[1] in self.repos)

    def _problems(self, left: dict[str, float]) -> list[str]:
        causes: dict[str, list[str]] = {}
        for job, cause in self.failures.items():
            causes.setdefault(cause, []).append(job)
        problems = [f"Failed: {self._named(jobs)}. {cause}" for cause, jobs in causes.items()][:_MAX_NAMED]
        if left:
            minutes = math.ceil(min(left.values()) / 60)
            problems.append(
                f"Left for a run in {minutes} minutes or more, to keep within GitHub's limits: "
                f"{self._named(list(left))}."
            )
        return problems

    def _named(self, jobs: list[str]) -> str:
        names = ["a sweep" if job in self.sweeps else self._subject(job) for job in sorted(jobs)]
        return listed(names, _MAX_NAMED)

    def _subject(self, job: str) -> str:
        """Name a review job's pull request as `owner/repo#12`, or its merge group by the commit."""
        _, repo_id, subject = job.split(":")
        return f"{self.repos[repo_id]}{'#' if subject.isdigit() else '@'}{subject[:7]}"


@contextlib.asynccontextmanager
async def _working(runtime: Runtime, stop: asyncio.Event) -> AsyncIterator[asyncio.Task[None]]:
    """Run a worker while the block lasts."""

    async def skip(*_: object) -> None:
        """Ignore the service's timer, which in a shared store would sweep more than was asked for."""

    with contextlib.suppress(RedisError):
        if await Sweeps(runtime.redis).service_uses_app() not in (None, runtime.github.uses_app):
            raise PullgateError(
                "A service with other credentials runs on this store, and each would take the other's jobs.",
                "Use its settings, or another PULLGATE_DATA_DIR and PULLGATE_REDIS_URL.",
            )
    kinds = [dataclasses.replace(kind, run=skip, standing=False) if kind is TICK else kind for kind in KINDS]
    worker = asyncio.create_task(Runner(runtime, kinds).work(stop))
    try:
        yield worker
    finally:
        stop.set()
        await worker
