"""Notices that the store has been put back from a backup, which nothing inside Redis can show.

Redis counts the changes to requests, and a file in the data directory remembers the count: if Redis is
behind it, Redis was restored. The file also holds the change time of an empty one beside it, which no
copy can keep: if that differs, the whole directory was.
"""

import hashlib
import os
from pathlib import Path

import structlog

from pullgate.runtime import Runtime
from pullgate.settings import Settings
from pullgate.settings_source import make_data_dir

SERIAL = "pullgate:approvals:serial"
_VOIDING = "pullgate:approvals:voiding"

log = structlog.get_logger()


def note(settings: Settings, serial: int) -> None:
    try:
        if not settings.data_path.exists():
            make_data_dir(settings.data_path)
        line = b"%020d %020d\n" % (serial, _birth(settings))
        # In place and of one length, so that a reader never finds half of it.
        with os.fdopen(os.open(_path(settings), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(line)
    except OSError as error:
        log.warning("a restore of Redis can't be noticed on this machine", cause=str(error))


async def check(runtime: Runtime) -> None:
    """Call this ahead of any change that is noted, since the note would wipe out the evidence."""
    if await _was_restored(runtime):
        await begin_voiding(runtime)


async def _was_restored(runtime: Runtime) -> bool:
    try:
        serial, birth = map(int, _path(runtime.settings).read_bytes().split())
        copied = birth != _birth(runtime.settings)
    except (OSError, ValueError):
        return False
    return copied or int(await runtime.redis.get(SERIAL) or 0) < serial


async def begin_voiding(runtime: Runtime) -> None:
    """Move the knowledge into Redis, where every process sees it and a crash doesn't lose it."""
    await runtime.redis.set(_VOIDING, b"")
    note(runtime.settings, await runtime.redis.incr(SERIAL))


async def voiding(runtime: Runtime) -> bool:
    return bool(await runtime.redis.exists(_VOIDING))


async def end_voiding(runtime: Runtime) -> None:
    await runtime.redis.delete(_VOIDING)


def _path(settings: Settings) -> Path:
    return settings.data_path / f"witness-{hashlib.sha256(settings.redis_url.encode()).hexdigest()[:8]}"


def _birth(settings: Settings) -> int:
    with os.fdopen(os.open(settings.data_path / "witness", os.O_RDONLY | os.O_CREAT, 0o600)) as file:
        return os.fstat(file.fileno()).st_ctime_ns
