"""Runs a worker, and starts its sweeps: on a timer, or once until all is published."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import structlog
from redis.exceptions import RedisError

from pullgate.errors import PullgateError
from pullgate.github.errors import RateLimited, Unavailable
from pullgate.github.names import Repo
from pullgate.runtime import Runtime
from pullgate_worker import agent_jobs, review_jobs, sweep_jobs
from pullgate_worker.attempt import Attempt, JobKind
from pullgate_worker.runner import Runner

log = structlog.get_logger()

LONGEST_WAIT = 120
"""`--once` sits out a minute's limit on writes, but not an hour's."""
_LOOK_SECONDS = 0.05
_MAX_ROUNDS = 3

Kind = JobKind[Any]


async def poll_forever(runtime: Runtime, repos: Sequence[Repo], interval: float, stop: asyncio.Event) -> None:
    async with _working(runtime, stop, lambda kind: kind) as worker:
        is_first = True
        while not worker.done():
            try:
                await sweep_jobs.start_sweeps(runtime, repos)
            except (PullgateError, RedisError) as error:
                # At the start, a refusal means a mistake in the settings or the names.
                if is_first and not isinstance(error, Unavailable | RateLimited | RedisError):
                    raise
                log.warning("no sweep this time", cause=str(error))
            is_first = False
            await asyncio.wait([worker], timeout=interval)


async def poll_once(runtime: Runtime, repos: Sequence[Repo], stop: asyncio.Event) -> None:
    tally = _Tally()
    async with _working(runtime, stop, tally.counting) as worker:
        # The later rounds take note of our own writes, so that the next run finds nothing new.
        for _ in range(_MAX_ROUNDS):
            tally.reviewed = False
            await sweep_jobs.start_sweeps(runtime, repos, hurry=True)
            left = await _drain(runtime, tally, worker)
            if left or tally.failures or not tally.reviewed:
                break
    if tally.failures:
        (job, cause), *more = tally.failures.items()
        raise PullgateError(f"The job {job} failed{f', and {len(more)} more' if more else ''}. {cause}")
    if left:
        raise PullgateError(
            f"Not all is published: {len(left)} of the jobs must wait, for {min(left):.0f} s or more.",
            "The next run carries on.",
        )


class _Tally:
    """Learns how each job ends."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.reviewed = False

    def counting(self, kind: Kind) -> Kind:
        async def run(attempt: Attempt, argument: Any) -> None:
            self.reviewed |= kind in review_jobs.KINDS
            # The next run's sweep takes a `pending` up again.
            with contextlib.suppress(review_jobs.AwaitingChecks):
                await kind.run(attempt, argument)
            self.failures.pop(attempt.job.id, None)

        async def give_up(attempt: Attempt, argument: Any, cause: str) -> None:
            try:
                if kind.give_up:
                    await kind.give_up(attempt, argument, cause)
            finally:
                self.failures[attempt.job.id] = cause

        return dataclasses.replace(kind, run=run, give_up=give_up)


async def _drain(runtime: Runtime, tally: _Tally, worker: asyncio.Task[None]) -> list[float]:
    """Returns the waits of the jobs that are too far off."""
    while not worker.done():
        due = await runtime.queue.due_in()
        # Jobs without a name are the standing ones, which never end.
        waits = [wait for job, wait in due.items() if not job.endswith(":") and job not in tally.failures]
        if all(wait > LONGEST_WAIT for wait in waits):
            return waits
        await asyncio.wait([worker], timeout=_LOOK_SECONDS)
    raise PullgateError("Stopped before all was published.", "The next run carries on.")


@contextlib.asynccontextmanager
async def _working(
    runtime: Runtime, stop: asyncio.Event, adapt: Callable[[Kind], Kind]
) -> AsyncIterator[asyncio.Task[None]]:
    async def skip(*_: object) -> None:
        """The service's timer, left in a shared store, would sweep more than was asked for."""

    kinds = [
        dataclasses.replace(kind, run=skip, standing=False) if kind is sweep_jobs.TICK else adapt(kind)
        for kind in (*review_jobs.KINDS, *agent_jobs.KINDS, *sweep_jobs.KINDS)
    ]
    worker = asyncio.create_task(Runner(runtime, kinds).work(stop))
    try:
        yield worker
    finally:
        stop.set()
        await worker
