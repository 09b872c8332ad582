"""Opens Redis, and refuses data that a newer release wrote."""

import hashlib
import os
import stat
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, cast

from arq.connections import ArqRedis
from redis.asyncio import BlockingConnectionPool
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from pullgate.errors import PullgateError
from pullgate.settings import Settings
from pullgate.store.lua import read_script, run_script

FORMAT_VERSION = 1
FORMAT_KEY = "pullgate:format"
REPLY_SECONDS = 5
_MAX_SOCKET_PATH = 100
_RAISE_FORMAT = read_script(__file__, "raise_format.lua")
_POOL_OPTIONS: dict[str, Any] = {
    "max_connections": 64,
    "timeout": 5,
    "socket_connect_timeout": 3,
    "socket_timeout": REPLY_SECONDS,
    # uvloop raises RuntimeError instead of writing to a socket that has just closed. Nothing was sent,
    # so it is safe to try once more on a new connection. No other error is retried.
    "retry_on_error": [RuntimeError],
    # redis-py would report these as it connects, where that retry doesn't apply.
    "lib_name": None,
    "lib_version": None,
}

Redis = ArqRedis


class StoreError(PullgateError):
    """Says why Redis can't be used."""

    code = "store_unavailable"


def connect(settings: Settings) -> Redis:
    """Make a client whose replies are bytes. Nothing is sent until the first command."""
    return ArqRedis(_make_pool(settings, _POOL_OPTIONS))


def connect_singly(settings: Settings) -> Redis:
    """Make a client that sends each command at once, on a connection of its own.

    A pooled client first yields to the event loop, to probe the connection and to time the write. Here the
    caller must set the time limit, and a command is sent twice if its connection turns out to be closed.
    """
    options = {"socket_timeout": None, "retry_on_error": [RuntimeError, RedisConnectionError]}
    return ArqRedis(_make_pool(settings, _POOL_OPTIONS | options), single_connection_client=True)


def _make_pool(settings: Settings, options: dict[str, Any]) -> BlockingConnectionPool:
    if not settings.redis_url:
        path = str(private_socket(settings))
        return BlockingConnectionPool.from_url("unix://", path=path, **options)
    try:
        pool = BlockingConnectionPool.from_url(settings.redis_url, **options)
    except ValueError:
        raise StoreError(
            "PULLGATE_REDIS_URL is not a Redis URL.", "It starts with redis://, rediss:// or unix://."
        ) from None
    if settings.redis_url.startswith("rediss:"):
        _check_host_name_with_certificate(pool.connection_kwargs)
    try:
        # This opens no socket, but it finds a wrong option now instead of at every command.
        pool.make_connection()  # type: ignore[no-untyped-call]
    except (TypeError, RedisError) as error:
        raise StoreError(
            f"PULLGATE_REDIS_URL has an option that can't be used: {error}.",
            "Options that start with ssl_ need a rediss:// URL.",
        ) from None
    return pool


def _check_host_name_with_certificate(options: dict[str, Any]) -> None:
    """Turn on the check of the host name, which redis-py leaves off, unless certificates go unchecked."""
    # Many guides spell the value as Python's constant: CERT_NONE.
    requirement = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    options["ssl_cert_reqs"] = requirement
    if requirement == "none":
        options["ssl_check_hostname"] = False
    else:
        options.setdefault("ssl_check_hostname", True)


def private_socket(settings: Settings) -> Path:
    """Return the path of the socket on which the data directory's private Redis listens."""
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
    """Run one command. This is for the commands that redis-py types as "awaitable or not"."""
    return await cast(Awaitable[Any], redis.execute_command(*words))  # type: ignore[no-untyped-call]


async def check_format(redis: Redis) -> None:
    """Refuse data of a newer format, and mark older data as ours, which makes older processes stop."""
    stored = int(await redis.get(FORMAT_KEY) or 0)
    if stored < FORMAT_VERSION:
        stored = int(await run_script(redis, _RAISE_FORMAT, [FORMAT_KEY], [FORMAT_VERSION]))
    if stored > FORMAT_VERSION:
        raise StoreError(
            f"Redis holds data of format {stored}, and this release reads up to {FORMAT_VERSION}.",
            "Upgrade Pullgate.",
        )
