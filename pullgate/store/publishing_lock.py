"""Lets one job at a time compare a pull request's comments with its findings and post the difference."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

from redis.exceptions import RedisError

from pullgate.errors import Later
from pullgate.runtime import Runtime
from pullgate.store.connection import command
from pullgate.store.queue import LEASE_SECONDS

_EXTEND = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end"
_MILLISECONDS = int(LEASE_SECONDS * 1000)


@contextlib.asynccontextmanager
async def publishing_lock(runtime: Runtime, repo_id: int, subject: int | str) -> AsyncIterator[None]:
    """`subject` is a pull request's number or a text's digest. Raises `Later` while another job holds it."""
    key, holder = f"pullgate:publishing:{repo_id}:{subject}", secrets.token_hex(8)
    if not await runtime.redis.set(key, holder, nx=True, px=_MILLISECONDS):
        raise Later(0.5, "another job is publishing on this pull request")

    async def extend(milliseconds: int) -> None:
        with contextlib.suppress(RedisError):
            await command(runtime.redis, "EVAL", _EXTEND, 1, key, holder, milliseconds)

    async def keep() -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            await extend(_MILLISECONDS)

    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        keeper.cancel()
        await extend(0)
