"""Answers `GET /metrics`. Every figure comes from Redis, so each service gives the same answer."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import get_args

from prometheus_client import Metric, exposition
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString
from redis.exceptions import RedisError
from starlette.requests import Request
from starlette.responses import Response

from pullgate import counters
from pullgate.agents.approvals.model import State
from pullgate.agents.approvals.store import approval_index
from pullgate.agents.grants import store as grant_store
from pullgate.agents.keys import Key
from pullgate.analysis.report import Verdict
from pullgate.llm.store import ModelStore
from pullgate.review.store.verdict_counts import LATENCY_BUCKETS, VerdictCounts
from pullgate.runtime import Runtime
from pullgate_service.api.exchange import require_admin

_SHARE_SECONDS = 1
_WEBHOOK_STATUSES = (202, 400, 401, 413, 503)


class Metrics:
    """Shares this process's count of webhooks with the others, and reports the figures of all."""

    def __init__(self, runtime: Runtime, answers: Counter[int]) -> None:
        self._runtime = runtime
        self._answers = answers
        self._shared: Counter[int] = Counter()
        self._lock = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def sharing(self) -> AsyncIterator[None]:
        """Hand this process's count of webhooks to Redis, every second and at the end."""
        stop = asyncio.Event()

        async def keep_sharing() -> None:
            while not stop.is_set():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _SHARE_SECONDS)
                await self._share()

        task = asyncio.create_task(keep_sharing())
        try:
            yield
        finally:
            stop.set()
            await task

    async def _share(self) -> None:
        async with self._lock:
            new = self._answers - self._shared
            if new:
                # What is counted while Redis is down or full waits here.
                with contextlib.suppress(RedisError):
                    await counters.add_answers(self._runtime.redis, new)
                    self._shared += new

    async def answer(self, runtime: Runtime, key: Key, _: Request) -> Response:
        """Give a metrics key or an admin key all metrics, in Prometheus's text format."""
        if key.role != "metrics":
            require_admin(key)
        await self._share()
        text = exposition.generate_latest(_Collected([family async for family in _families(runtime)]))
        return Response(text, media_type=exposition.CONTENT_TYPE_PLAIN_0_0_4)


class _Collected(list[Metric]):
    """Offers ready-made metrics through the interface that prometheus_client formats."""

    def collect(self) -> Iterable[Metric]:
        """Return the metrics."""
        return self


def _labelled(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"pullgate_{name}", about, labels=[label])
    for text, value in values.items():
        family.add_metric([text], value)
    return family


async def _families(runtime: Runtime) -> AsyncIterator[Metric]:
    answers = await counters.answers(runtime.redis)
    by_status = {str(status): answers[status] for status in sorted({*_WEBHOOK_STATUSES, *answers})}
    yield _labelled("webhooks_total", "Webhooks, by the status that they got.", "status", by_status)

    queue = await runtime.queue.state()
    jobs = {
        "ready": queue.ready,
        "later": queue.later,
        "running": queue.running,
        "abandoned": queue.abandoned,
        "set_aside": queue.set_aside,
    }
    yield _labelled("jobs", "Jobs in the queue.", "state", jobs)
    yield GaugeMetricFamily(
        "pullgate_oldest_job_seconds",
        "How long the oldest unfinished job has been due.",
        queue.oldest_seconds,
    )
    yield GaugeMetricFamily(
        "pullgate_parked_jobs", "Jobs held back by a rate limit, an outage or a failure.", queue.parked
    )
    yield GaugeMetricFamily("pullgate_workers", "Workers heard from lately.", len(queue.workers))

    totals = await VerdictCounts(runtime.redis).totals()
    verdicts: dict[str, float] = dict.fromkeys((*get_args(Verdict), "skipped", "overridden"), 0)
    verdicts |= {name.split()[1]: count for name, count in totals.items() if name.startswith("verdict ")}
    yield _labelled("verdicts_total", "Verdicts posted, each once.", "verdict", verdicts)
    within = itertools.accumulate(totals.get(f"latency {bound}", 0) for bound in LATENCY_BUCKETS)
    yield HistogramMetricFamily(
        "pullgate_verdict_seconds",
        "From the event to the verdict.",
        list(zip(map(floatToGoString, LATENCY_BUCKETS), within, strict=True)),
        totals.get("seconds", 0),
    )

    left = GaugeMetricFamily(
        "pullgate_github_quota_remaining",
        "What is left of GitHub's quota, as last seen.",
        labels=["installation", "resource"],
    )
    for installation, quota in await counters.quotas(runtime.redis):
        left.add_metric([str(installation), quota.resource], quota.remaining)
    yield left

    for family in await _cache_families(runtime):
        yield family

    usage = await ModelStore(runtime.redis).total_usage()
    yield CounterMetricFamily(
        "pullgate_model_requests_total", "Requests that the model answered.", usage.requests
    )
    tokens = {
        "input": usage.input_tokens - usage.cached_tokens,
        "cached": usage.cached_tokens,
        "output": usage.output_tokens,
    }
    yield _labelled("model_tokens_total", "Tokens, as the model's endpoint reported them.", "kind", tokens)

    waiting, entered = await approval_index.tally(runtime)
    yield _labelled("approvals", "Requests that wait for a person or a worker.", "state", waiting)
    changes = {state: entered.get(state, 0) for state in get_args(State)}
    yield _labelled("approval_changes_total", "Requests that have entered each state.", "state", changes)

    live = sum(grant.state == "live" for grant in await grant_store.in_force(runtime))
    given, granted_writes = await grant_store.totals(runtime)
    yield GaugeMetricFamily("pullgate_live_grants", "Grants that can approve a write now.", live)
    yield CounterMetricFamily("pullgate_grants_total", "Grants that people have given.", given)
    yield CounterMetricFamily(
        "pullgate_granted_writes_total", "Requests that grants have approved.", granted_writes
    )


async def _cache_families(runtime: Runtime) -> list[Metric]:
    events = await counters.cache_events(runtime.redis)
    sizes = await counters.cache_sizes(runtime.redis)
    reads = {result: events[result] for result in ("hit", "miss")}
    evictions = {cause: events[cause] for cause in ("full", "idle", "damaged")}
    return [
        _labelled("cache_bytes", "The size of each machine's git cache.", "machine", sizes),
        _labelled("cache_reads_total", "Reads of a repository, by whether it was cached.", "result", reads),
        _labelled("cache_evictions_total", "Repositories deleted from the cache.", "cause", evictions),
        CounterMetricFamily(
            "pullgate_cache_added_bytes_total", "What fetches have added to the cache.", events["added_bytes"]
        ),
    ]
