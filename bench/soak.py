"""Whether memory levels off under steady reviews and approved writes. Linux only; takes minutes."""

import argparse
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from bench.chaos_cluster import Cluster
from bench.chaos_load import SETTINGS, Agents, People, plan_asks
from bench.worker import megabytes
from pullgate_sandbox import Sandbox

GROWTH_TARGET = 0.03
WITHOUT_EXPIRY = {
    "one value": (
        "pullgate:format",
        "pullgate:approvals:serial",
        "pullgate:approvals:voiding",
        "pullgate:tickets:address",
        "pullgate:app-owner",
    ),
    "a fixed set of counters": (
        "pullgate:reviews:totals",
        "pullgate:approvals:entered",
        "pullgate:metrics:answers",
        "pullgate:metrics:cache-events",
    ),
    "an entry for each unfinished job": (
        "arq:job:*",
        "pullgate:queue:line:*",
        *(f"pullgate:queue:{name}" for name in ("ready", "later", "running", "rota")),
        *(f"pullgate:queue:{name}" for name in ("owners", "again", "since", "lanes", "parked", "clock")),
    ),
    "an entry for each key that an operator made": (
        "pullgate:keys:by-hash",
        "pullgate:keys:hashes",
        "pullgate:keys:used",
    ),
    "an entry for each open request, which is capped and expires": (
        "pullgate:approvals:list:pending:*",
        "pullgate:approvals:list:approved:*",
        "pullgate:approvals:deadlines",
        "pullgate:approvals:counts",
    ),
    "trimmed by count or age at each write": (
        "pullgate:queue:aside",
        "pullgate:queue:aside-order",
        "pullgate:queue:workers",
        "pullgate:reviews:repos",
        "pullgate:reviews:dismissed",
        "pullgate:approvals:repos",
        "pullgate:approvals:decisions",
        "pullgate:approvals:unannounced",
    ),
}
"""What bounds each key that doesn't expire."""


def lasting_keys(store):
    return [key for key in store.scan_iter(count=1000) if store.ttl(key) == -1]


def unbounded_keys(store):
    def is_bounded(key):
        if key.startswith("pullgate:approval:"):
            return store.hget(key, "state") in ("pending", "approved") or store.ttl(key) != -1
        return any(fnmatchcase(key, glob) for globs in WITHOUT_EXPIRY.values() for glob in globs)

    return [key for key in lasting_keys(store) if not is_bounded(key)]


def measure(cluster):
    def kilobytes(keys):
        return sum(cluster.store.memory_usage(key, samples=0) or 0 for key in keys) / 1000

    lasting = lasting_keys(cluster.store)
    return {
        "service MB": megabytes(cluster.services[0].popen.pid, "Rss:"),
        "worker MB": megabytes(cluster.workers[0].popen.pid, "Rss:"),
        "Redis kB, lasting": kilobytes(lasting),
        "Redis kB, expiring": kilobytes({*cluster.store.keys()} - {*lasting}),
    }


def soak(cluster, repos, rounds, events, writes):
    people, agents, github = People(repos, 0), Agents(cluster), cluster.github
    asks = [ask for ask in plan_asks(repos, rounds * writes, 0) if ask.decision]
    for number in range(rounds):
        for _ in range(events):
            people.act()
        for ask in asks[number::rounds]:
            agents.carry_out(ask)
        cluster.settle(horizon=0, timeout=300)
        github.requests.clear()
        yield measure(cluster)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--events", type=int, default=50, help="in each round")
    parser.add_argument("--writes", type=int, default=220, help="in each round")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder, "github")) as github:
        repos = [github.create_repository(f"org-{n}/shop", SETTINGS) for n in range(8)]
        with Cluster(github, folder, services=1, workers=1, poll_interval=60, key_rate=10**6) as cluster:
            samples = list(soak(cluster, repos, args.rounds, args.events, args.writes))
            unbounded = unbounded_keys(cluster.store)
    print(f"{args.rounds} rounds of {args.events} events and {args.writes} approved writes")
    growth = {}
    for name in samples[0]:
        series = [sample[name] for sample in samples]
        growth[name] = series[-1] / series[(len(series) - 1) // 2] - 1
        print(f"{name}: {' '.join(f'{value:.0f}' for value in series)}; second half {growth[name]:+.1%}")
    print(f"target: a process grows by {GROWTH_TARGET:.0%} at most in the second half")
    print(f"keys with neither a bound nor an expiry: {unbounded or 'none'}")
    return int(bool(unbounded) or max(growth["service MB"], growth["worker MB"]) > GROWTH_TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
