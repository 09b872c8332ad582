"""What is remembered of reviews. Losing it costs requests, never a duplicate or a wrong verdict."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from pullgate.review.config import GateConfig
from pullgate.review.pull import Gate, Settled
from pullgate.rules.finding import Finding
from pullgate.store.connection import Redis, command
from pullgate.store.publishing_lock import Locked, lock_key
from pullgate.store.review_jobs import Place, ReviewTarget, settled_key

KEPT_SECONDS = 30 * 86400
MAX_RECORDED_FINDINGS = 50
LATENCY_BUCKETS = (0.25, 0.5, 1, 2, 5, 15, 60, 300, float("inf"))
_RECENT_SECONDS = 1800
_MAX_COUNTED_RULES = 500
_REPOS, _DISMISSED, _TOTALS = (
    "pullgate:reviews:repos",
    "pullgate:reviews:dismissed",
    "pullgate:reviews:totals",
)


class Trace(Struct, frozen=True, omit_defaults=True):
    """Where a pull request's last review wrote, for tidying up after a crash or a push."""

    head: str
    gate: GateConfig
    viewer: str
    needs_tidying: bool = False
    """The head may be left `pending`, or is shared with another pull request."""
    held: float = 0
    """When the event was queued whose comments are waiting for the installation's write allowance."""


class ReviewRecord(Struct, frozen=True, kw_only=True):
    target: ReviewTarget
    title: str
    url: str
    head: str
    verdict: str
    gate: Gate
    findings: tuple[Finding, ...]
    """The worst, up to `MAX_RECORDED_FINDINGS`."""
    finding_count: int
    coverage: str
    config_source: str
    seconds: float
    """From the event to the verdict."""
    requests: int
    at: float
    problem: str = ""


class Reviews:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def recall(
        self, target: ReviewTarget, *, to_publish: bool = False
    ) -> tuple[Settled | None, Trace | None]:
        """With `to_publish`, raises `Later` while an approved write posts the same comments."""
        lock = lock_key(target.place.repo_id, target.number)
        settled, trace, locked = await self._redis.mget(settled_key(target), _trace_key(target), lock)
        if locked and to_publish:
            raise Locked
        return (
            msgspec.json.decode(settled, type=Settled) if settled else None,
            msgspec.json.decode(trace, type=Trace) if trace else None,
        )

    async def leave_trace(self, target: ReviewTarget, trace: Trace) -> None:
        await self._redis.set(_trace_key(target), msgspec.json.encode(trace), ex=KEPT_SECONDS)

    async def forget(self, target: ReviewTarget) -> None:
        await self._redis.delete(settled_key(target), _trace_key(target))

    async def save(
        self, record: ReviewRecord, settled: Settled | None, trace: Trace | None, keep: int
    ) -> bool:
        """Returns whether another pull request has just given the same head a different status."""
        target, encode = record.target, msgspec.json.encode
        records, day = f"pullgate:reviews:{target.place.repo_id}", _day_key(datetime.now(UTC))
        bucket = next(bound for bound in LATENCY_BUCKETS if record.seconds <= bound)
        async with self._redis.pipeline() as pipe:
            pipe.set(
                _head_key(target.place, record.head),
                f"{target.name} {record.gate.state}",
                ex=_RECENT_SECONDS,
                get=True,
            )
            if settled:
                pipe.set(settled_key(target), encode(settled), ex=KEPT_SECONDS)
            else:
                pipe.delete(settled_key(target))
            if trace:
                pipe.set(_trace_key(target), encode(trace), ex=KEPT_SECONDS)
            pipe.lpush(records, encode(record))
            pipe.ltrim(records, 0, keep - 1)
            pipe.expire(records, KEPT_SECONDS)
            pipe.zadd(_REPOS, {f"{target.place.repo_id} {target.place.repo}": record.at})
            pipe.zremrangebyscore(_REPOS, 0, record.at - KEPT_SECONDS)
            pipe.hincrby(day, record.verdict)
            pipe.expire(day, KEPT_SECONDS)
            pipe.hincrby(_TOTALS, f"verdict {record.verdict}")
            pipe.hincrby(_TOTALS, f"latency {bucket}")
            pipe.hincrbyfloat(_TOTALS, "seconds", record.seconds)
            earlier, *_ = await pipe.execute()
        name, _, state = (earlier or b"").decode().partition(" ")
        return bool(earlier) and name != target.name and state != record.gate.state

    async def was_recent_head(self, place: Place, sha: str) -> bool:
        return bool(await self._redis.exists(_head_key(place, sha)))

    async def watch(self, target: ReviewTarget, sha: str) -> None:
        """Have the target reviewed again when a check on this commit finishes or is re-run."""
        key = _watch_key(target.place, sha)
        async with self._redis.pipeline() as pipe:
            pipe.hset(key, mapping={target.name: msgspec.json.encode(target)})
            pipe.expire(key, KEPT_SECONDS)
            await pipe.execute()

    async def watchers(self, place: Place, sha: str) -> list[ReviewTarget]:
        entries = await command(self._redis, "HVALS", _watch_key(place, sha))
        return [msgspec.json.decode(entry, type=ReviewTarget) for entry in entries]

    async def has_heard(self, comment_url: str, verb: str) -> bool:
        return bool(await self._redis.exists(f"pullgate:heard:{verb}:{comment_url}"))

    async def note_heard(self, comment_url: str, verb: str, dismissed_rules: Iterable[str]) -> None:
        async with self._redis.pipeline() as pipe:
            pipe.set(f"pullgate:heard:{verb}:{comment_url}", b"", ex=KEPT_SECONDS)
            for rule in dismissed_rules:
                pipe.zincrby(_DISMISSED, 1, rule[:100])
            pipe.zremrangebyrank(_DISMISSED, 0, -_MAX_COUNTED_RULES - 1)
            await pipe.execute()

    async def most_dismissed(self, count: int) -> list[tuple[str, int]]:
        ranked = await self._redis.zrevrange(_DISMISSED, 0, count - 1, withscores=True)
        return [(rule.decode(), int(times)) for rule, times in ranked]

    async def repositories(self) -> list[tuple[int, str]]:
        """Ids and names, the most recently reviewed first."""
        named: dict[int, str] = {}
        for entry in await self._redis.zrevrangebyscore(_REPOS, "+inf", time.time() - KEPT_SECONDS):
            repo_id, _, name = entry.decode().partition(" ")
            named.setdefault(int(repo_id), name)
        return list(named.items())

    async def recent(self, repo_id: int, count: int) -> list[ReviewRecord]:
        entries = await command(self._redis, "LRANGE", f"pullgate:reviews:{repo_id}", 0, count - 1)
        return [msgspec.json.decode(entry, type=ReviewRecord) for entry in entries]

    async def verdicts_by_day(self, days: int) -> dict[str, dict[str, int]]:
        """Oldest first, by ISO date."""
        dates = [datetime.now(UTC) - timedelta(days=back) for back in reversed(range(days))]
        async with self._redis.pipeline(transaction=False) as pipe:
            for date in dates:
                pipe.hgetall(_day_key(date))
            counts = await pipe.execute()
        return {
            f"{date:%Y-%m-%d}": {verdict.decode(): int(count) for verdict, count in day.items()}
            for date, day in zip(dates, counts, strict=True)
        }

    async def totals(self) -> dict[str, float]:
        """`verdict NAME`, `latency BUCKET` and `seconds`, since the store was made."""
        return {
            name.decode(): float(value)
            for name, value in (await command(self._redis, "HGETALL", _TOTALS)).items()
        }


def _trace_key(target: ReviewTarget) -> str:
    return f"pullgate:trace:{target.name}"


def _head_key(place: Place, sha: str) -> str:
    return f"pullgate:head:{place.repo_id}:{sha}"


def _watch_key(place: Place, sha: str) -> str:
    return f"pullgate:watch:{place.repo_id}:{sha}"


def _day_key(date: datetime) -> str:
    return f"pullgate:reviews:day:{date:%Y-%m-%d}"
