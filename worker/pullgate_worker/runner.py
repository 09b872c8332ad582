"""Runs an arq worker that takes its jobs from Pullgate's queue, under leases that it keeps renewing."""

import asyncio
import contextlib
import itertools
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import structlog
from arq.worker import Function, Retry, Worker, func
from msgspec.structs import replace
from redis.exceptions import NoPermissionError, RedisError

from pullgate.queue.jobs import HEARTBEAT_SECONDS, LEASE_SECONDS, WAKE_CHANNEL, WRITE_SECONDS, Job
from pullgate.runtime import Runtime
from pullgate.store.connection import check_format
from pullgate.store.health import describe
from pullgate_worker.attempt import Attempt, JobKind
from pullgate_worker.retries import Next, run_attempt

log = structlog.get_logger()

_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.5, 2
_STANDING_JOBS_SECONDS = 10
_RESUBSCRIBE_SECONDS = 60
_GRACE_SECONDS = 8
_UNLIMITED = 10**9
_UNRUNNABLE_SECONDS = 60


@dataclass
class _Claim:
    """Tracks a job from the moment that this worker leases it until it hands it back."""

    owner: str
    crashes: int
    task: asyncio.Task[Any] | None = None
    """Runs the job's function. It is None until arq has loaded the job."""
    attempt: Attempt | None = None
    next: Next | None = None


class Runner:
    """Lets arq load, count and run each job, and claims and finishes it through our own queue."""

    def __init__(self, runtime: Runtime, kinds: Sequence[JobKind[Any]]) -> None:
        self._arq = Worker(
            functions=[self._function(kind) for kind in kinds],
            redis_pool=runtime.redis,
            handle_signals=False,
            # Timeouts and giving up are decided in retries.py, which can tell GitHub of them.
            job_timeout=_UNLIMITED,
            max_tries=_UNLIMITED,
            keep_result=0,
            log_results=False,
            job_serializer=lambda value: msgspec.msgpack.encode(value, enc_hook=repr),
            job_deserializer=msgspec.msgpack.decode,
        )
        self._runtime = runtime
        self._slots = runtime.settings.concurrency
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}".replace(" ", "-")
        self._standing = [Job(kind=kind.name, name="", argument=None) for kind in kinds if kind.standing]
        self._kinds = {kind.name: kind for kind in kinds}
        self._serials = itertools.count()
        self._claims: dict[str, _Claim] = {}
        self._wake = asyncio.Event()
        self._last_news = time.monotonic()
        self._stopping = False

    async def work(self, stop: asyncio.Event) -> None:
        """Run jobs until `stop` is set; those that then outlast a short grace go back to the queue."""
        async with asyncio.TaskGroup() as group:
            steps = (
                self._claim_jobs,
                self._renew_leases,
                self._send_heartbeat,
                self._queue_standing_jobs,
                self._listen_for_jobs,
            )
            claiming, *others = [group.create_task(_repeat(step)) for step in steps]
            await stop.wait()
            self._stopping = True
            await _cancel_all([claiming])
            if self._tasks:
                await asyncio.wait(self._tasks.values(), timeout=_GRACE_SECONDS)
            await _cancel_all([claim.task for claim in self._claims.values() if claim.task])
            await asyncio.gather(*self._tasks.values())
            await _cancel_all(others)
        with contextlib.suppress(RedisError):
            await self._runtime.queue.leave(self._name)

    async def _claim_jobs(self) -> None:
        self._wake.clear()
        free = self._slots - len(self._tasks)
        if free:
            owner = f"{self._name}:{next(self._serials)}"
            for job_id, crashes in (await self._runtime.queue.claim(owner, free, self._tasks)).items():
                self._start(job_id, _Claim(owner, crashes))
        # A new job wakes us. Polling finds delayed ones and lapsed leases, which are rare in quiet times.
        quiet_for = time.monotonic() - self._last_news
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(max(_POLL_SECONDS, quiet_for / 4), _IDLE_POLL_SECONDS)):
                await self._wake.wait()

    def _start(self, job_id: str, claim: _Claim) -> None:
        earlier = self._tasks.get(job_id)

        async def run() -> None:
            # This worker can win back a job whose lease it lost while its first attempt is still here.
            if earlier:
                self._cancel(job_id)
                await earlier
            self._claims[job_id] = claim
            try:
                await self._finish(job_id, claim, await self._run(job_id, claim))
            except RedisError as error:
                log.warning("Redis failed; the job runs again", job=job_id, cause=describe(error))
            finally:
                del self._claims[job_id]
                if self._tasks[job_id] is asyncio.current_task():
                    del self._tasks[job_id]
                self._wake.set()

        self._tasks[job_id] = asyncio.create_task(run())

    def _cancel(self, job_id: str) -> None:
        claim = self._claims.get(job_id)
        if claim and claim.task:
            claim.task.cancel()

    async def _send_heartbeat(self) -> None:
        await self._runtime.queue.heartbeat(self._name)
        await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _queue_standing_jobs(self) -> None:
        await check_format(self._runtime.redis)
        for job in self._standing:
            await self._runtime.queue.ensure(job)
        await asyncio.sleep(_STANDING_JOBS_SECONDS)

    async def _renew_leases(self) -> None:
        claims = dict(self._claims)
        if claims:
            owners = {job_id: claim.owner for job_id, claim in claims.items()}
            for _, job_id in await self._runtime.queue.renew(owners):
                # The job may have been claimed anew while Redis answered.
                if self._claims.get(job_id) is claims[job_id]:
                    self._cancel(job_id)
        await asyncio.sleep(LEASE_SECONDS / 3)

    async def _listen_for_jobs(self) -> None:
        try:
            async with self._runtime.redis.pubsub() as channel:
                await channel.subscribe(WAKE_CHANNEL)
                while True:
                    if await channel.get_message(timeout=60):
                        self._last_news = time.monotonic()
                        self._wake.set()
        except NoPermissionError as error:
            log.error("Redis allows no subscription, so jobs are found by polling", cause=describe(error))
            await asyncio.sleep(_RESUBSCRIBE_SECONDS)

    async def _run(self, job_id: str, claim: _Claim) -> Next:
        """Have arq run a job, and say what comes next for it."""
        if job_id.partition(":")[0] not in self._kinds:
            # arq would delete it, and a newer worker may know its kind.
            return Next(_UNRUNNABLE_SECONDS)
        try:
            await self._arq.run_job(job_id, 0)
        except RedisError:
            # Once the job has run, only arq's tidying can have failed, and the outcome still counts.
            if claim.task is None:
                raise
        if claim.task is None:
            return Next()  # Its payload is gone.
        return claim.next or _after_cancelling(claim.attempt)

    def _function(self, kind: JobKind[Any]) -> Function:
        async def run(ctx: dict[Any, Any], *arguments: Any, **_: Any) -> None:
            claim, queued_at = self._claims[ctx["job_id"]], ctx["enqueue_time"].timestamp()
            claim.task = asyncio.current_task()
            try:
                job = msgspec.convert(arguments[0], Job)
                claim.attempt = Attempt(self._runtime, job, claim.owner, queued_at, claim.crashes)
                structlog.contextvars.bind_contextvars(job=job.id, delivery=job.delivery)
                claim.next = await run_attempt(kind, claim.attempt, ctx["job_try"])
            except RedisError as error:
                log.warning("Redis failed; the job runs again", cause=describe(error))
                claim.next = Next(1)
            except Exception:
                log.exception("the job could not be run", job=ctx["job_id"])
                cause = "The worker could not run it; its log has the details."
                claim.next = Next(_UNRUNNABLE_SECONDS, failed=True, cause=cause)
            # Told that the job is done, arq would delete it, even if it has been queued anew meanwhile.
            raise Retry

        return func(run, name=kind.name)

    async def _finish(self, job_id: str, claim: _Claim, decision: Next) -> None:
        """Hand a job back to the queue, waiting out any outage of Redis."""
        # Left to lapse, the job would be repeated and counted as a crash.
        while True:
            try:
                return await self._hand_back(job_id, claim, decision)
            except RedisError:
                if self._stopping:
                    raise
                await asyncio.sleep(_POLL_SECONDS)

    async def _hand_back(self, job_id: str, claim: _Claim, decision: Next) -> None:
        queue, attempt = self._runtime.queue, claim.attempt
        was_held = await queue.finish(
            job_id, claim.owner, again_in=decision.again_in, failed=decision.failed, cause=decision.cause
        )
        if attempt is None or not attempt.wrote_at:
            return
        # No lease can stop a worker that is paused between its last check and the write itself.
        was_cut_off = claim.next is None
        may_write_late = attempt.in_doubt or was_cut_off or not was_held
        kind = self._kinds[attempt.job.kind]
        if may_write_late and kind.mend:
            job = kind.mend(msgspec.convert(attempt.job.argument, kind.argument))
            await queue.enqueue(replace(job, delay=WRITE_SECONDS, delivery=attempt.job.delivery))


def _after_cancelling(attempt: Attempt | None) -> Next:
    """Give a write that was cut off its time to show up before the job runs again."""
    if attempt is None:
        return Next(0)
    since_write = max(time.time() - attempt.wrote_at, 0)
    return Next(max(WRITE_SECONDS - since_write, 0))


async def _cancel_all(tasks: list[asyncio.Task[Any]]) -> None:
    # A cancellation that coincides with one of redis-py's timeouts is swallowed, so once isn't enough.
    while tasks := [task for task in tasks if task.cancel()]:
        await asyncio.wait(tasks, timeout=0.5)


async def _repeat(step: Callable[[], Awaitable[None]]) -> None:
    """Repeat a step for ever, also through an outage of Redis, at which a stock arq worker would exit."""
    failing = False
    while True:
        try:
            await step()
            failing = False
        except RedisError as error:
            if not failing:
                log.warning("Redis is unavailable; trying again", cause=describe(error))
            failing = True
            await asyncio.sleep(_POLL_SECONDS)
