"""Does a running process's chores: watches for a newer release, shares metrics, tidies the git cache."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from redis.exceptions import RedisError

from pullgate import counters
from pullgate.errors import PullgateError
from pullgate.github import git_cache
from pullgate.github.client import QUOTAS_SEEN
from pullgate.runtime import Runtime
from pullgate.store import uninstalls
from pullgate.store.connection import StoreError, check_format

_SECONDS = 1
_CACHE_SECONDS = 30


@contextlib.asynccontextmanager
async def upkeep(runtime: Runtime, stop: asyncio.Event) -> AsyncIterator[None]:
    """Run the checks meanwhile. If a newer release takes the store or settings, set `stop` and raise."""

    async def keep_up() -> PullgateError | None:
        while not stop.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _SECONDS)
            try:
                await _check_and_share(runtime)
            except RedisError:
                continue
            except PullgateError as error:
                stop.set()
                return error
        return None

    task = asyncio.create_task(keep_up())
    tidying = asyncio.create_task(_tidy_cache(runtime))
    try:
        yield
    except* StoreError as found:
        # The worker has seen the newer format first, in one of its own tasks.
        raise found.exceptions[0] from None
    finally:
        stop.set()
        tidying.cancel()
        refusal = await task
    if refusal:
        raise refusal


async def _tidy_cache(runtime: Runtime) -> None:
    """Clear this machine's cache of repositories that are uninstalled or idle, even while no job reads it."""
    last_id = "0"
    while True:
        await asyncio.sleep(_CACHE_SECONDS)
        with contextlib.suppress(RedisError, OSError):
            for entry_id, uninstall in (await uninstalls.read_after(runtime.redis, last_id)).items():
                await asyncio.to_thread(git_cache.forget, runtime.settings, uninstall)
                last_id = entry_id
            await asyncio.to_thread(git_cache.cache_of(runtime.settings).trim_if_due)


async def _check_and_share(runtime: Runtime) -> None:
    runtime.source.current()
    if runtime.source.superseded:
        raise runtime.source.superseded
    await check_format(runtime.redis)
    if QUOTAS_SEEN:
        seen = dict(QUOTAS_SEEN)
        QUOTAS_SEEN.clear()
        await counters.add_quotas(runtime.redis, seen)
    if news := git_cache.cache_of(runtime.settings).usage.take_news():
        await counters.add_cache_usage(runtime.redis, *news)
