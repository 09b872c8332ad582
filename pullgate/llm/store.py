"""Keeps in Redis what the model has used, and what it remembers of each pull request."""

from datetime import UTC, datetime

import msgspec

from pullgate.analysis.report import ModelUsage
from pullgate.github.names import Repo
from pullgate.llm.reviewer.memory import Memory
from pullgate.store.connection import Redis, command

MEMORY_SECONDS = 30 * 24 * 3600
_DAY_SECONDS = 2 * 24 * 3600
_TOTALS = "pullgate:metrics:model"


class ModelStore:
    """Implements `UsageStore`, and keeps the memories of reviews."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def tokens_today(self, repo: str) -> int:
        """Return the tokens that a repository has used since midnight UTC."""
        return int(await command(self._redis, "HGET", _today_key(), repo) or 0)

    async def tokens_today_by_repository(self) -> dict[str, int]:
        """Return today's tokens for each repository that has used any, by its name in lower case."""
        stored = await command(self._redis, "HGETALL", _today_key())
        return {repo.decode(): int(tokens) for repo, tokens in stored.items()}

    async def add_usage(self, repo: str, usage: ModelUsage, tokens: int) -> None:
        """Add a request to the repository's day, and to the totals."""
        today = _today_key()
        async with self._redis.pipeline() as pipe:
            pipe.hincrby(today, repo, tokens)
            pipe.expire(today, _DAY_SECONDS)
            for name, count in msgspec.structs.asdict(usage).items():
                pipe.hincrby(_TOTALS, name, count)
            await pipe.execute()

    async def total_usage(self) -> ModelUsage:
        """Return all that has been used, by every repository."""
        stored = await command(self._redis, "HGETALL", _TOTALS)
        return msgspec.convert({name.decode(): int(count) for name, count in stored.items()}, ModelUsage)

    async def recall(self, repo: Repo, subject: str) -> Memory | None:
        """Return the memory of a pull request, if any, and keep it for another `MEMORY_SECONDS`."""
        stored = await self._redis.getex(_memory_key(repo, subject), ex=MEMORY_SECONDS)
        return msgspec.msgpack.decode(stored, type=Memory) if stored else None

    async def remember(self, repo: Repo, subject: str, memory: Memory) -> None:
        """Store a memory for `MEMORY_SECONDS`."""
        await self._redis.set(_memory_key(repo, subject), msgspec.msgpack.encode(memory), ex=MEMORY_SECONDS)


def _today_key() -> str:
    return f"pullgate:model:tokens:{datetime.now(UTC):%Y-%m-%d}"


def _memory_key(repo: Repo, subject: str) -> str:
    return f"pullgate:model:memory:v1:{str(repo).lower()}:{subject}"
