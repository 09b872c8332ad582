"""Keeps the job queue, which merges repeated jobs, is fair between installations and leases jobs out.

Jobs are stored as arq stores them, but through jobs.lua: arq's own `enqueue_job` can't tell a
duplicate from a dropped connection, and its in-progress key blocks a killed worker's job for minutes.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from arq.jobs import serialize_job
from msgspec import Struct

from pullgate.store.connection import Redis, command
from pullgate.store.lua import read_script

WAKE_CHANNEL = "pullgate:queue:wake"
LEASE_SECONDS = 6.0
WRITE_SECONDS = 10.0
"""GitHub works on a request for this long at most, so a write can show up that long after it left."""
HEARTBEAT_SECONDS = 3
"""A worker that misses three of these counts as dead."""
MAX_SET_ASIDE = 1000
_ASIDE, _ASIDE_ORDER = "pullgate:queue:aside", "pullgate:queue:aside-order"
_WORKERS = "pullgate:queue:workers"
_SCRIPT = read_script(__file__, "jobs.lua")


class Job(Struct, frozen=True, kw_only=True):
    """Describes one piece of work for a worker."""

    kind: str
    """The worker function that runs it."""
    name: str
    """Jobs of one kind and name are one job: the latest argument wins, and one more run follows a run."""
    argument: Any
    lane: int = 0
    """The installation. Lanes take turns, and a rate limit pauses its own lane only."""
    urgent: bool = False
    delay: float = 0
    forget: str = ""
    """A key that is deleted as the job is stored."""
    delivery: str = ""
    """The webhook delivery that caused it, for the logs."""

    @property
    def id(self) -> str:
        """Return the id under which repeats of this job merge."""
        return f"{self.kind}:{self.name}"


class SetAside(Struct, frozen=True):
    """Records a job that failed for good, so that an operator can retry it."""

    job: Job
    cause: str
    at: float


class ParkedJob(Struct, frozen=True):
    """Describes a job that is held back by a rate limit, the write allowance, an outage or a failure."""

    id: str
    lane: int
    cause: str
    waited_seconds: float
    due_in_seconds: float


class QueueState(Struct, frozen=True):
    """Counts the jobs in each state, and names the live workers."""

    ready: int
    later: int
    """Jobs that are not due yet. They include the parked ones, and timers that wait by design."""
    running: int
    abandoned: int
    """Jobs whose worker has died, and that no other worker has taken over yet."""
    parked: int
    set_aside: int
    oldest_seconds: float
    """How long the oldest unfinished job has been due. Time spent parked counts."""
    workers: list[str]


class Queue:
    """Stores, leases and finishes jobs. Each change is one atomic script."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._script = redis.register_script(_SCRIPT)

    async def enqueue(self, *jobs: Job) -> None:
        """Queue jobs, and return once Redis has stored them."""
        await self._script(args=["enqueue", *_job_arguments(jobs)])

    async def ensure(self, job: Job) -> None:
        """Queue a job unless it is already waiting or running."""
        await self._script(args=["ensure", *_job_arguments([job])])

    async def enqueue_in(self, transaction: Any, *jobs: Job) -> None:
        """Add to a pipeline, so that the jobs are stored together with the change that calls for them."""
        await self._script(args=["enqueue", *_job_arguments(jobs)], client=transaction)

    async def holds(self, job_ids: list[str]) -> list[bool]:
        """Say for each of these jobs whether it is waiting or running."""
        if not job_ids:
            return []
        lanes = await command(self._redis, "HMGET", "pullgate:queue:lanes", *job_ids)
        return [lane is not None for lane in lanes]

    async def due_in(self) -> dict[str, float]:
        """Return every unfinished job, with the seconds until it is due."""
        async with self._redis.pipeline() as pipe:
            pipe.hkeys("pullgate:queue:lanes")
            pipe.zrange("pullgate:queue:later", 0, -1, withscores=True)
            job_ids, later = await pipe.execute()
        now, times = time.time(), dict(later)
        return {job_id.decode(): max(times.get(job_id, 0) / 1000 - now, 0) for job_id in job_ids}

    async def claim(self, owner: str, free: int, running: Iterable[str] = ()) -> dict[str, int]:
        """Lease jobs for a worker's free slots. Return how many workers each of them has lost."""
        claimed = await self._script(args=["claim", owner, free, int(LEASE_SECONDS * 1000), *running])
        return {job_id.decode(): crashes for job_id, crashes in claimed}

    async def renew(self, owners: Mapping[str, str], seconds: float = LEASE_SECONDS) -> set[tuple[str, str]]:
        """Extend the leases on these jobs. Return the (owner, job) pairs that are no longer held."""
        pairs = [word for pair in owners.items() for word in pair]
        lost = await self._script(args=["renew", int(seconds * 1000), *pairs])
        return {(owner.decode(), job_id.decode()) for owner, job_id in lost}

    async def finish(
        self, job_id: str, owner: str, *, again_in: float | None, failed: bool, cause: str = ""
    ) -> bool:
        """End an attempt, and park the job if `cause` says what holds it back.

        Return False, and change nothing, if `owner` no longer holds the job.
        """
        delay = -1 if again_in is None else int(again_in * 1000)
        return bool(await self._script(args=["finish", job_id, owner, delay, int(failed), cause]))

    async def pause(self, lane: int, seconds: float, cause: str) -> None:
        """Park every job of an installation for a while."""
        length = max(1, int(seconds * 1000))
        await self._redis.set(f"pullgate:queue:paused:{lane}", f"{length} {cause}", px=length)

    async def heartbeat(self, worker: str) -> None:
        """Note that a worker is alive."""
        await self._script(args=["heartbeat", worker])

    async def leave(self, worker: str) -> None:
        """Note that a worker has stopped."""
        await self._redis.zrem(_WORKERS, worker)

    async def set_aside(self, job: Job, cause: str) -> None:
        """Record a job that failed for good, and drop the oldest records beyond the limit."""
        entry = SetAside(job, cause, time.time())
        async with self._redis.pipeline() as pipe:
            pipe.hset(_ASIDE, mapping={job.id: msgspec.json.encode(entry)})
            pipe.zadd(_ASIDE_ORDER, {job.id: entry.at})
            pipe.zrange(_ASIDE_ORDER, 0, -MAX_SET_ASIDE - 1)
            *_, surplus = await pipe.execute()
        for job_id in surplus:
            await self.clear_set_aside(job_id.decode())

    async def clear_set_aside(self, job_id: str) -> None:
        """Forget that a job failed."""
        if await self._redis.zrem(_ASIDE_ORDER, job_id):
            await command(self._redis, "HDEL", _ASIDE, job_id)

    async def list_set_aside(self) -> list[SetAside]:
        """List the jobs that failed for good, newest first."""
        entries = [
            msgspec.json.decode(raw, type=SetAside) for raw in await command(self._redis, "HVALS", _ASIDE)
        ]
        return sorted(entries, key=lambda entry: -entry.at)

    async def retry(self, job_id: str) -> bool:
        """Queue a job that was set aside. Return False if there is none of that id."""
        stored = await command(self._redis, "HGET", _ASIDE, job_id)
        if stored is None:
            return False
        await self.enqueue(msgspec.json.decode(stored, type=SetAside).job)
        await self.clear_set_aside(job_id)
        return True

    async def state(self) -> QueueState:
        """Count the jobs in each state, and list the live workers."""
        reply = await self._script(args=["state", 3 * HEARTBEAT_SECONDS])
        ready, later, running, abandoned, parked, set_aside, oldest, workers = reply
        names = [worker.decode() for worker in workers]
        return QueueState(ready, later, running, abandoned, parked, set_aside, oldest / 1000, names)

    async def parked(self) -> list[ParkedJob]:
        """List the jobs that are held back, starting with the one that has waited longest."""
        jobs = [
            ParkedJob(job_id.decode(), int(lane.lstrip(b"!")), cause.decode(), waited / 1000, due_in / 1000)
            for job_id, lane, cause, waited, due_in in await self._script(args=["parked"])
        ]
        return sorted(jobs, key=lambda job: -job.waited_seconds)


def _job_arguments(jobs: Iterable[Job]) -> list[bytes]:
    """Encode jobs for the script. redis-py takes microseconds for each argument, so they are kept few."""
    now = int(time.time() * 1000)
    details, payloads = [], []
    for job in jobs:
        lane = f"!{job.lane}" if job.urgent else str(job.lane)
        details.append((job.id, lane, int(job.delay * 1000), job.forget))
        payloads.append(serialize_job(job.kind, (job,), {}, None, now, serializer=msgspec.msgpack.encode))
    return [msgspec.json.encode(details), *payloads]
