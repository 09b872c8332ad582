"""Opens Redis, and refuses data that a newer release wrote."""

import hashlib
import os
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

from arq.connections import ArqRedis
from redis.asyncio import BlockingConnectionPool
from redis.asyncio.connection import AbstractConnection
from redis.connection import HiredisRespSerializer
from redis.exceptions import ConnectionError as RedisConnectionError

from pullgate.errors import PullgateError
from pullgate.settings import Settings

FORMAT_VERSION = 1
FORMAT_KEY = "pullgate:format"
_MAX_SOCKET_PATH = 100
_RAISE_FORMAT = """
local format = math.max(redis.call('GET', KEYS[1]) or 0, ARGV[1])
redis.call('SET', KEYS[1], format)
return format
"""

Redis = ArqRedis
_pack: Callable[..., list[bytes]] = HiredisRespSerializer().pack


class StoreError(PullgateError):
    code = "store_unavailable"


class _WritingAtOnce(AbstractConnection):
    """Sends a command without yielding to the event loop, so that Redis works while the caller does.

    redis-py first probes the socket and then starts a task to time the write. The loop has already seen a
    closed socket, and the wait for the reply has its own time limit.
    """

    def pack_command(self, *args: Any) -> list[bytes]:
        return _pack(*args)

    async def can_read_destructive(self) -> bool:
        return not self._reader or not self._writer or self._reader.at_eof() or self._writer.is_closing()

    async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        await self.connect()  # type: ignore[no-untyped-call]
        # uvloop answers a write to a closed socket with a RuntimeError, which nobody takes for an outage.
        if self._writer is None or self._writer.is_closing():
            await self.disconnect(nowait=True)
            raise RedisConnectionError("Redis closed the connection.")
        self._writer.writelines(command)


def connect(settings: Settings) -> Redis:
    """Replies are bytes. Nothing is sent until the first command."""
    url = settings.redis_url
    options: dict[str, Any] = {"ssl_check_hostname": True} if url.startswith("rediss:") else {}
    if not url:
        url, options = "unix://", {"path": str(private_socket(settings))}
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=64,
            timeout=5,
            socket_connect_timeout=3,
            socket_timeout=5,
            **options,
        )
    except ValueError:
        raise StoreError(
            "PULLGATE_REDIS_URL is not a Redis URL.", "It starts with redis://, rediss:// or unix://."
        ) from None
    pool.connection_class = type("Connection", (_WritingAtOnce, pool.connection_class), {})
    return ArqRedis(pool)


def private_socket(settings: Settings) -> Path:
    socket = settings.data_path / "redis.sock"
    if len(os.fsencode(socket)) <= _MAX_SOCKET_PATH:
        return socket
    # The system caps a socket's path, so a deep data directory gets a short private folder for it.
    folder = Path("/tmp", f"pullgate-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
        raise StoreError(f"{folder} is not private to this user.", "Choose a shorter PULLGATE_DATA_DIR.")
    return folder / f"{hashlib.sha256(os.fsencode(socket)).hexdigest()[:16]}.sock"


async def command(redis: Redis, *words: Any) -> Any:
    """One command, for those that redis-py types as "awaitable or not"."""
    return await cast(Awaitable[Any], redis.execute_command(*words))  # type: ignore[no-untyped-call]


async def check_format(redis: Redis) -> None:
    """Raising the stored number is what makes older processes stop. It is never lowered."""
    stored = int(await redis.get(FORMAT_KEY) or 0)
    if stored < FORMAT_VERSION:
        stored = int(await command(redis, "EVAL", _RAISE_FORMAT, 1, FORMAT_KEY, FORMAT_VERSION))
    if stored > FORMAT_VERSION:
        raise StoreError(
            f"Redis holds data of format {stored}, and this release reads up to {FORMAT_VERSION}.",
            "Upgrade Pullgate.",
        )
