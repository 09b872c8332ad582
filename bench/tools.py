"""What Pullgate adds to an agent's calls, with real processes against the sandbox.

python -m bench.tools [--rounds 300] [--pending 10000]
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from bench.console import fill_inbox
from pullgate_sandbox import Sandbox
from tests.support.agents import KeyHolder, in_store
from tests.support.stack import Stack


def timed(work):
    start = time.perf_counter()
    response = work()
    elapsed = time.perf_counter() - start
    response.raise_for_status()
    return elapsed * 1000


def interleaved(first, second, rounds):
    """The median of each in ms, after a few rounds of warming up."""
    times = [(timed(first), timed(second)) for _ in range(rounds + 10)][10:]
    return [statistics.median(side) for side in zip(*times, strict=True)]


def read_overhead(github, repo, agent, rounds):
    number = repo.open_issue("Prices are wrong", "They are. " * 100).number
    headers = {"authorization": f"Bearer {github.installation_token(repo.installation)}"}
    with httpx.Client(headers=headers, trust_env=False) as direct:
        straight, through = interleaved(
            lambda: direct.get(f"{github.api_url}/repos/{repo.full_name}/issues/{number}"),
            lambda: agent.call("gh_issue", action="get", number=number),
            rounds,
        )
    print(
        f"read: {straight:.1f} ms direct, {through:.1f} ms as a tool; "
        f"adds {through - straight:.1f} ms (target: under 5)"
    )


def time_to_outcome(github, repo, agent, person, rounds):
    number, added = repo.open_issue("Busy", "").number, []
    with ThreadPoolExecutor(1) as thread:
        for round_ in range(rounds):
            request = agent.result("issue_comment", number=number, body=str(round_))
            waiting = thread.submit(lambda each: (agent.read(each, wait=30), time.perf_counter()), request)
            time.sleep(0.1)
            github.requests.clear()
            start = time.perf_counter()
            person.decide(request)
            ended, end = waiting.result()
            assert ended["state"] == "done", ended
            added.append((end - start - sum(each.ended - each.started for each in github.requests)) * 1000)
    median, worst = statistics.median(added), max(added)
    print(
        f"approval to outcome, less GitHub's time: median {median:.0f} ms, "
        f"the worker's first {added[0]:.0f} ms, worst {worst:.0f} ms (target: under 100)"
    )


def listing(github, directory, many, rounds):
    names = [github.create_repository(f"acme/shop-{number}").full_name for number in range(50)]
    options = {"worker": False, "max_pending": many, "key_rate": 10**6}
    with (
        Stack(github, directory / "few", **options) as small,
        Stack(github, directory / "many", **options) as large,
    ):
        for stack, count in ((small, 100), (large, many)):
            in_store(stack, lambda runtime, count=count: fill_inbox(runtime, names, count))
        people = [KeyHolder(stack, role="admin") for stack in (small, large)]
        few, lots = interleaved(
            *(
                lambda person=person: person.send("GET", "/api/approvals", state="pending")
                for person in people
            ),
            rounds,
        )
    print(
        f"listing 100: {few:.1f} ms of 100 pending, {lots:.1f} ms of {many:,}; "
        f"ratio {lots / few:.2f} (target: about 1)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--pending", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Sandbox(Path(name, "github")) as github:
        github.webhooks.dropping = True
        repo = github.create_repository("acme/shop")
        with Stack(github, Path(name, "stack"), key_rate=10**6) as stack:
            agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
            read_overhead(github, repo, agent, args.rounds)
            time_to_outcome(github, repo, agent, person, max(args.rounds // 10, 1))
        listing(github, Path(name), args.pending, max(args.rounds // 3, 1))


if __name__ == "__main__":
    main()
