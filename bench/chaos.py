"""Reviews and approved writes while workers, services, Redis and GitHub fail. About two minutes a seed.

The seed fixes the work and the plan of faults. What a fault hits also depends on timing.
"""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bench.chaos_cluster import Cluster
from bench.chaos_faults import Faults
from bench.chaos_grants import GrantTrials
from bench.chaos_load import SETTINGS, Agents, Courier, People, plan_asks
from bench.chaos_oracle import Oracle
from pullgate_sandbox import Sandbox
from tests.support.stack import wait_for

RESUME_TARGET = 15
WITHOUT = {
    "deduplication": """
from pullgate.review.comments import markers
# Other modules may have imported these functions by name already, so their bodies are replaced.
markers.posted_findings.__code__ = (lambda pull: []).__code__
markers.posted_summary.__code__ = (lambda pull: None).__code__
markers.doubles.__code__ = (lambda pull: ([], [])).__code__
markers.ever_posted.__code__ = (lambda pull: {}).__code__
""",
    "claim": """
from pullgate.agents.approvals.store import approval_steps
async def always(*_): return True
approval_steps.claim = always
""",
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    events: int
    writes: int
    installations: int
    seconds: float
    first: tuple[str, ...] = ()
    """Faults that begin with the work."""
    spread: tuple[str, ...] = ()
    """Faults that follow one another, in the seed's order."""
    backlog: int = 100
    """The timeline waits while this many jobs do."""
    services: int = 2
    workers: int = 3
    poll_interval: float = 60
    retry_base: float | None = None
    writes_per_minute: int = 80
    """In Pullgate's settings and in the sandbox alike."""
    racers: int = 50
    """How many requests race for each grant's writes; 0 leaves grants out."""
    without: str = ""


LONG = Plan(
    events=2000,
    writes=500,
    installations=50,
    seconds=100,
    first=("bad_weather", "minute_long_limits", "kill_worker_mid_write", "pause_worker_mid_comment"),
    spread=(
        *["kill_worker"] * 5,
        *["kill_service", "expire_tokens", "kill_fetches", "delete_cache"] * 3,
        *["pause_worker", "kill_redis", "suspend_installation"] * 2,
        "kill_redis_past_the_lease",
        "pause_redis",
    ),
)


def run(plan, seed, directory, patience=240):
    """Returns the oracle, with the faults that it found and what it counted."""
    started = time.monotonic()
    with Sandbox(directory / "github") as github:
        repos = [github.create_repository(f"org-{n}/shop", SETTINGS) for n in range(plan.installations)]
        with (
            Cluster(
                github,
                directory,
                services=plan.services,
                workers=plan.workers,
                patch=WITHOUT.get(plan.without, ""),
                poll_interval=plan.poll_interval,
                retry_base=plan.retry_base,
                writes_per_minute=plan.writes_per_minute,
                writes_per_hour=500,
            ) as cluster,
            Courier(cluster, seed) as courier,
        ):
            # What a repository's first sweep finds is an old backlog, which is owed no comments.
            wait_for(lambda: len(cluster.store.keys("pullgate:sweep:repo:*")) == len(repos))
            asks = plan_asks(repos, plan.writes, seed)
            agents, faults = Agents(cluster), Faults(cluster, repos, asks, seed)
            grants = GrantTrials(cluster, agents, plan.racers)
            github.limits.enforce_secondary = True
            github.limits.write_windows[60] = plan.writes_per_minute
            _work(plan, seed, cluster, People(repos, seed), agents, asks, faults, grants)
            github.faults.clear()
            calm = time.monotonic()
            oracle = _settle(cluster, courier, repos, calm + patience)
            oracle.counts["seconds to settle"] = round(time.monotonic() - calm)
            audit = map(json.loads, agents.read("/api/audit?event=request").text.splitlines())
            oracle.check_writes(asks, _requests(agents), audit, faults.suspended)
            oracle.faults["lost"] += [f"{job} never ended" for job in cluster.unfinished()]
            oracle.faults["over the secondary limits"] = _comments_past_the_limit(
                github, plan.writes_per_minute
            )
            if plan.racers:
                grants.restore_a_revoked_grant()
                oracle.check_grants(grants.trials)
            _count(oracle.counts, cluster, courier, faults)
            oracle.counts["seconds"] = round(time.monotonic() - started)
            cluster.assert_clean()
    return oracle


def _comments_past_the_limit(github, per_minute):
    """List the review comments that were sent although the minute's writes were spent.

    Verdicts and approved writes are not listed, because they go ahead until GitHub refuses them.
    """
    accepted, unpaced = defaultdict(list), []
    for write in github.requests.writes:
        times = accepted[write.installation_id]
        is_spent = len(times) >= per_minute and write.started - times[-per_minute] < 60
        if is_spent and "<!-- pullgate:" in str(write.body):
            unpaced.append(f"{write.method} {write.path}")
        if 200 <= write.status < 300:
            times.append(write.started)
    return unpaced


def _work(plan, seed, cluster, people, agents, asks, faults, grants):
    """All on one timeline, which waits for the workers, so that a slow machine meets the same faults."""
    order = random.Random(seed).sample(plan.spread, len(plan.spread))
    with ThreadPoolExecutor(32) as clients, ThreadPoolExecutor(32) as troubles:
        started = [troubles.submit(getattr(faults, name)) for name in plan.first]
        if plan.racers:
            started += [
                troubles.submit(grants.race_past_the_count),
                troubles.submit(grants.revoke_mid_flight),
            ]
        strands = (
            [people.act] * plan.events,
            [lambda ask=ask: started.append(clients.submit(agents.carry_out, ask)) for ask in asks],
            [lambda name=name: started.append(troubles.submit(getattr(faults, name))) for name in order],
        )
        timeline = [((n + 0.5) / len(strand), step) for strand in strands for n, step in enumerate(strand)]
        due = time.monotonic()
        for number, (_, step) in enumerate(sorted(timeline, key=lambda each: each[0])):
            if number % 10 == 0:
                wait_for(lambda: cluster.backlog() < plan.backlog, 300)
            step()
            due = max(due + plan.seconds / len(timeline), time.monotonic() - 1)
            time.sleep(max(due - time.monotonic(), 0))
        for each in started:
            each.result()


def _settle(cluster, courier, repos, deadline):
    """Wait for an empty queue, and for the sweeps as long as something is missing."""
    while True:
        time.sleep(1)
        is_late = time.monotonic() > deadline
        if is_late or (courier.is_idle and not cluster.unfinished()):
            oracle = Oracle(cluster.github, repos).check_reviews()
            missing = oracle.faults["lost"] or oracle.faults["left pending"]
            if is_late or (not cluster.unfinished() and (oracle.faults["doubled"] or not missing)):
                return oracle
            if missing and cluster.backlog() == 0:
                # As if the time between two sweeps had passed.
                cluster.store.delete("pullgate:sweep:started")


def _requests(agents):
    found, cursor = {}, 0
    while cursor is not None:
        page = agents.read(f"/api/approvals?limit=500&cursor={cursor}").json()
        found |= {request["id"]: request for request in page["result"]}
        cursor = page.get("cursor")
    return found


def _count(counts, cluster, courier, faults):
    def without_outages(killed, resumed):
        down = sum(max(min(resumed, end) - max(killed, start), 0) for start, end in cluster.outages)
        return resumed - killed - down

    counts["pull request deliveries"] = courier.answers.total()
    counts["deliveries without a 202"] = courier.answers.total() - courier.answers[202]
    counts["requests to GitHub"] = len(cluster.github.requests)
    counts["jobs of killed workers"] = len(faults.resumptions)
    counts["longest resumption"] = round(
        max((without_outages(*each) for each in faults.resumptions), default=0), 1
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[1])
    parser.add_argument("--without", choices=WITHOUT, default="", help="take this out; the run must fail")
    parser.add_argument("--keep", type=Path, help="a folder for the logs and Redis's files")
    args = parser.parse_args()
    failed = False
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(args.keep or scratch, f"seed-{seed}")
            folder.mkdir(parents=True)
            oracle = run(replace(LONG, without=args.without), seed, folder)
        counts, longest = oracle.counts, oracle.counts.pop("longest resumption")
        print(f"seed {seed}: {LONG.events:,} events and {LONG.writes} approved writes")
        print(
            "  " + ", ".join(f"{kind} {len(found)}" for kind, found in oracle.faults.items()), "(targets 0)"
        )
        print(
            f"  a killed worker's job resumed within {longest} s of Redis's uptime (target {RESUME_TARGET})"
        )
        print("  " + ", ".join(f"{name} {count:,}" for name, count in counts.items()), flush=True)
        for kind, found in oracle.faults.items():
            for about in found[:5]:
                print(f"  {kind}: {about}")
        failed |= any(oracle.faults.values()) or longest > RESUME_TARGET
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
