"""Webhooks' jobs reach Redis over one connection, whatever happens to it."""

import asyncio
import socket

import pytest
from redis.exceptions import TimeoutError as RedisTimeoutError

from pullgate.queue.jobs import Job
from pullgate.settings import Settings
from pullgate_service import job_batches
from pullgate_service.job_batches import JobBatches


def job_named(name):
    return Job(kind="review", name=name, argument=None)


async def test_a_connection_that_redis_has_closed_loses_no_job(start_stack):
    stack = start_stack(worker=False)
    batches = JobBatches(Settings(data_dir=str(stack.data_dir)))
    await batches.store(job_named("before"))
    assert stack.redis.client_kill_filter(_type="normal")
    await asyncio.gather(batches.store(job_named('"é\\')), batches.store(job_named("after")))
    await batches.aclose()
    stored = {job.decode() for job in stack.redis.zrange("pullgate:queue:ready", 0, -1)}
    assert stored == {"review:before", 'review:"é\\', "review:after"}


async def test_a_redis_that_never_answers_is_an_error(monkeypatch):
    monkeypatch.setattr(job_batches, "REPLY_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        batches = JobBatches(Settings(redis_url=f"redis://127.0.0.1:{silent.getsockname()[1]}"))
        for name in ("first", "second"):
            with pytest.raises(RedisTimeoutError):
                await batches.store(job_named(name))
        await batches.aclose()
