"""Collects in Redis what each process counts in memory, so that any service can report for all."""

import socket
import time
from collections import Counter
from collections.abc import Mapping

from pullgate.change.cache_usage import Event
from pullgate.github.client import Quota
from pullgate.store.connection import Redis, command
from pullgate.store.lua import read_script, run_script

_ANSWERS, _QUOTAS = "pullgate:metrics:answers", "pullgate:metrics:quotas"
_CACHE_EVENTS, _CACHE_SIZES = "pullgate:metrics:cache-events", "pullgate:metrics:cache-sizes"
# A cache is measured every five minutes, so an older size is that of a machine that has gone.
_CACHE_SIZE_SECONDS = 15 * 60
_QUOTA_SECONDS = 2 * 3600
_KEEP_LATEST = read_script(__file__, "keep_latest_quotas.lua")


async def add_answers(redis: Redis, answers: Mapping[int, int]) -> None:
    """Add to the counts of webhooks, by the HTTP status that they got."""
    async with redis.pipeline() as pipe:
        for status, count in answers.items():
            pipe.hincrby(_ANSWERS, str(status), count)
        await pipe.execute()


async def answers(redis: Redis) -> Counter[int]:
    """Return the counts of webhooks, by the HTTP status that they got."""
    stored = await command(redis, "HGETALL", _ANSWERS)
    return Counter({int(status): int(count) for status, count in stored.items()})


async def add_quotas(redis: Redis, seen: Mapping[tuple[int, str], Quota]) -> None:
    """Store the quotas that this process has seen, by installation and resource."""
    arguments: list[str | int] = [_QUOTA_SECONDS]
    for (installation, resource), quota in seen.items():
        arguments += [f"{installation} {resource}", quota.reset, quota.remaining]
    await run_script(redis, _KEEP_LATEST, [_QUOTAS], arguments)


async def quotas(redis: Redis) -> list[tuple[int, Quota]]:
    """List the quotas by installation. One whose window has ended is left out, since it is whole again."""
    found = []
    for name, value in sorted((await command(redis, "HGETALL", _QUOTAS)).items()):
        installation, resource = name.decode().split(" ", 1)
        reset, remaining = map(int, value.split())
        if reset > time.time():
            found.append((int(installation), Quota(resource, remaining, reset)))
    return found


async def add_cache_usage(redis: Redis, events: Mapping[Event, int], size: int) -> None:
    """Add to the counts of the git cache's events, and store the size of this machine's cache."""
    _, departed = await _read_cache_sizes(redis)
    async with redis.pipeline() as pipe:
        for event, count in events.items():
            pipe.hincrby(_CACHE_EVENTS, event, count)
        for machine in departed:
            pipe.hdel(_CACHE_SIZES, machine)
        pipe.hset(_CACHE_SIZES, socket.gethostname(), f"{size} {time.time():.0f}")
        pipe.expire(_CACHE_SIZES, _CACHE_SIZE_SECONDS)
        await pipe.execute()


async def cache_events(redis: Redis) -> Counter[str]:
    """Return the counts of the git cache's events, on all machines together."""
    stored = await command(redis, "HGETALL", _CACHE_EVENTS)
    return Counter({event.decode(): int(count) for event, count in stored.items()})


async def cache_sizes(redis: Redis) -> dict[str, int]:
    """Return the bytes in each running machine's git cache, by the machine's name."""
    sizes, _ = await _read_cache_sizes(redis)
    return sizes


async def _read_cache_sizes(redis: Redis) -> tuple[dict[str, int], list[str]]:
    """Return the recent sizes by machine, and the machines whose size is out of date."""
    sizes, departed = {}, []
    for machine, value in sorted((await command(redis, "HGETALL", _CACHE_SIZES)).items()):
        size, reported_at = map(int, value.split())
        if reported_at > time.time() - _CACHE_SIZE_SECONDS:
            sizes[machine.decode()] = size
        else:
            departed.append(machine.decode())
    return sizes, departed
