"""What becomes of a job that arq has run, or could not run, on a real Redis."""

import asyncio

import pytest

from pullgate.queue.jobs import Job
from pullgate.settings_source import SettingsSource
from pullgate_cli.process.private_redis import open_runtime
from pullgate_worker.attempt import JobKind
from pullgate_worker.runner import Runner


@pytest.fixture
async def runtime(tmp_path):
    environ = {"PULLGATE_DATA_DIR": str(tmp_path), "PULLGATE_TOKEN_SOURCE": "env", "GITHUB_TOKEN": "unused"}
    async with open_runtime(SettingsSource(environ)) as runtime:
        yield runtime


async def work_off(runtime, run):
    """Run a worker until no job is ready or running, and return the jobs that are left for later."""
    stop = asyncio.Event()
    worker = asyncio.create_task(Runner(runtime, [JobKind("count", int, run)]).work(stop))
    state = await runtime.queue.state()
    while state.ready or state.running:
        await asyncio.sleep(0.01)
        state = await runtime.queue.state()
    stop.set()
    await worker
    return sorted(await runtime.queue.due_in())


async def test_a_job_that_is_queued_while_it_runs_runs_again_and_leaves_nothing(runtime):
    counted = []

    async def count(_, number):
        counted.append(number)
        if number == 1:
            await runtime.queue.enqueue(Job(kind="count", name="a", argument=2))

    await runtime.queue.enqueue(Job(kind="count", name="a", argument=1))
    assert await work_off(runtime, count) == []
    assert counted == [1, 2]
    assert await runtime.redis.keys("arq:*") == []


async def test_a_job_that_cannot_be_run_is_kept_unless_its_payload_is_gone(runtime):
    await runtime.queue.enqueue(
        Job(kind="newer", name="kind", argument=1),
        Job(kind="count", name="text", argument="one"),
        Job(kind="count", name="gone", argument=1),
    )
    await runtime.redis.delete("arq:job:count:gone")
    assert await work_off(runtime, run=None) == ["count:text", "newer:kind"]
    assert await runtime.redis.exists("arq:job:count:text", "arq:job:newer:kind") == 2
    assert [job.id for job in await runtime.queue.parked()] == ["count:text"]
