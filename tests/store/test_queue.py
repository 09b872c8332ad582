"""The queue and the write allowance, on a real Redis."""

import asyncio

import pytest
from msgspec.structs import replace

from pullgate.settings_source import SettingsSource
from pullgate.store.connection import FORMAT_KEY, FORMAT_VERSION, StoreError, check_format
from pullgate.store.queue import Job
from pullgate_cli.private_redis import open_runtime
from pullgate_worker.attempt import Attempt, JobKind
from pullgate_worker.retries import Next, run_attempt


@pytest.fixture
async def runtime(tmp_path):
    environ = {"PULLGATE_DATA_DIR": str(tmp_path), "PULLGATE_TOKEN_SOURCE": "env", "GITHUB_TOKEN": "unused"}
    async with open_runtime(SettingsSource(environ)) as runtime:
        yield runtime


def job(name, lane=1, **options):
    return Job(kind="test", name=str(name), argument=None, lane=lane, **options)


async def test_a_job_runs_once_however_often_it_is_queued_and_once_more_if_queued_while_running(runtime):
    queue = runtime.queue
    await queue.enqueue(job("a"), job("a"))
    assert await queue.claim("one", 5) == ["test:a"]
    await queue.enqueue(job("a"), job("a"))
    assert await queue.claim("two", 5) == []
    await queue.finish("test:a", "one", again_in=None, failed=False)
    assert await queue.claim("two", 5) == ["test:a"]
    await queue.finish("test:a", "two", again_in=None, failed=False)
    assert set(await runtime.redis.keys()) <= {FORMAT_KEY.encode(), b"pullgate:queue:turns"}


async def test_a_backlog_of_5000_does_not_delay_another_installation_or_an_approved_write(runtime):
    await runtime.queue.enqueue(*(job(n) for n in range(5000)))
    await runtime.queue.claim("worker", 100)
    await runtime.queue.enqueue(job("other", lane=2), job("write", urgent=True))
    first, *following = await runtime.queue.claim("worker", 4)
    assert first == "test:write"
    assert "test:other" in following


async def test_a_paused_installation_waits_and_the_others_go_on(runtime):
    await runtime.queue.enqueue(job("a"), job("b", urgent=True), job("c", lane=2))
    await runtime.queue.pause(1, 0.3)
    assert await runtime.queue.claim("worker", 5) == ["test:c"]
    await asyncio.sleep(0.35)
    assert await runtime.queue.claim("worker", 5) == ["test:b", "test:a"]


async def test_a_lapsed_lease_passes_on_and_its_old_holder_can_do_nothing(runtime):
    queue = runtime.queue
    await queue.enqueue(job("a"))
    await queue.claim("old", 1)
    await runtime.redis.zadd("pullgate:queue:running", {"test:a": 0})
    assert await queue.claim("new", 1) == ["test:a"]
    assert await queue.renew({"test:a": "old"}) == {("old", "test:a")}
    await queue.finish("test:a", "old", again_in=None, failed=False)
    assert (await queue.state()).running == 1


async def test_a_job_that_keeps_killing_its_worker_is_set_aside_and_can_be_retried(runtime):
    told = []

    async def run(*_):
        pytest.fail("it must not be run again")

    async def give_up(_attempt, _argument, cause):
        told.append(cause)

    attempt = Attempt(runtime, job("a"), "worker", 0)
    assert await run_attempt(JobKind("test", None, run, give_up), attempt, tries=7) == Next()
    assert [entry.cause for entry in await runtime.queue.list_set_aside()] == told != []
    assert await runtime.queue.retry("test:a")
    assert (await runtime.queue.claim("worker", 1), await runtime.queue.list_set_aside()) == (["test:a"], [])


async def test_comments_leave_part_of_the_write_allowance_to_urgent_writes(runtime):
    settings = replace(runtime.settings, writes_per_minute=10)

    async def granted(urgent, installation=1):
        waits = [await runtime.write_bucket.take(settings, installation, urgent=urgent) for _ in range(12)]
        return waits.count(0)

    assert [await granted(False), await granted(True), await granted(True, installation=2)] == [7, 3, 10]


async def test_data_of_a_newer_format_is_refused(runtime):
    await runtime.redis.set(FORMAT_KEY, FORMAT_VERSION + 1)
    with pytest.raises(StoreError, match="Upgrade"):
        await check_format(runtime.redis)
