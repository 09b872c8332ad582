"""Lets one job at a time compare a pull request's comments with its findings and post the difference.

A review job doesn't take the lock, which saves it a round trip. Instead, the lock is refused to others while
that job runs, and a review job that starts while the lock is held comes back later.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

from redis.exceptions import RedisError

from pullgate.errors import Later
from pullgate.queue.jobs import LEASE_SECONDS
from pullgate.review.store.review_jobs import RepoRef, ReviewTarget, review_job
from pullgate.runtime import Runtime
from pullgate.store.lua import read_script, run_script

_TAKE = read_script(__file__, "take_lock.lua")
_EXTEND = read_script(__file__, "extend_lock.lua")
_LEASE_MILLISECONDS = int(LEASE_SECONDS * 1000)
_RENEWAL_SECONDS = LEASE_SECONDS / 3
_RETRY_SECONDS = 0.5


def lock_key(repo_id: int, subject: int | str) -> str:
    """Return the lock's key in Redis."""
    return f"pullgate:publishing:{repo_id}:{subject}"


class Locked(Later):
    """Another job holds the lock, so this one must try again shortly."""

    def __init__(self) -> None:
        super().__init__(_RETRY_SECONDS, "another job is publishing on this pull request")


@contextlib.asynccontextmanager
async def publishing_lock(runtime: Runtime, repo_id: int, subject: int | str) -> AsyncIterator[None]:
    """Hold the lock while the block runs, or raise `Locked` if another job has it.

    `subject` is a pull request's number, or the digest of a text that must not be posted twice.
    """
    key = lock_key(repo_id, subject)
    holder = secrets.token_hex(8)
    review_job_id = ""
    if isinstance(subject, int):
        review_job_id = review_job(ReviewTarget(RepoRef("", repo_id), subject)).id
    if not await run_script(runtime.redis, _TAKE, [key], [holder, _LEASE_MILLISECONDS, review_job_id]):
        raise Locked

    async def expire_in(milliseconds: int) -> None:
        # If Redis doesn't answer, the lease runs out by itself.
        with contextlib.suppress(RedisError):
            await run_script(runtime.redis, _EXTEND, [key], [holder, milliseconds])

    async def keep_renewing() -> None:
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            await expire_in(_LEASE_MILLISECONDS)

    renewal = asyncio.create_task(keep_renewing())
    try:
        yield
    finally:
        renewal.cancel()
        await expire_in(0)
