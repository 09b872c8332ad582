"""How long the console's heaviest pages take: `python -m bench.console`."""

import argparse
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from pullgate.agents import keys
from pullgate.agents.approvals.preview import Text
from pullgate.agents.approvals.proposal import Proposal
from pullgate.agents.approvals.submission import NewRequest, submit
from pullgate.agents.tools.call import Call
from pullgate.github.concurrency import together
from pullgate.runtime import Runtime
from pullgate_sandbox import Sandbox
from tests.support.agents import KeyHolder, in_store
from tests.support.console import Visitor
from tests.support.stack import Stack

TARGET_MS = 200
REPOSITORIES, AGENTS, DIFF_LINES = 50, 20, 5000


async def fill_inbox(runtime: Runtime, names: list[str], count: int) -> None:
    """Store pending requests of several agents, spread over the named repositories."""
    agents = [(await keys.create_key(runtime, f"bench-{n}", ["*"], by="bench"))[0] for n in range(AGENTS)]
    repositories = [await Call(runtime, agents[0]).repository(name) for name in names]

    async def ask(number: int) -> None:
        asking = NewRequest(
            key=agents[number % AGENTS],
            tool="issue_open",
            action="issue.create",
            risk=number % 70,
            repository=repositories[number % len(repositories)],
            arguments={"reason": "It was asked for."},
            repeat=str(number),
            replacing="",
        )
        texts = [Text("Body", "The total is wrong. " * 20)]
        await submit(
            runtime, asking, Proposal(title=f"Open issue {number}", target=0, permissions={}, texts=texts)
        )

    await together((ask(number) for number in range(count)), at_once=32)


def real_code() -> str:
    library = Path(sysconfig.get_path("stdlib"))
    lines = "".join((library / name).read_text() for name in ("argparse.py", "tarfile.py")).splitlines(True)
    return "".join(lines[:DIFF_LINES])


def measure(label: str, visitor: Visitor, url: str, marker: str, count: int, rounds: int) -> bool:
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        response = visitor.get(url)
        times.append((time.perf_counter() - start) * 1000)
        if response.text.count(marker) != count:
            raise SystemExit(f"{label}: the page lacks its content.")
    median = statistics.median(times[1:])
    verdict = "met" if median < TARGET_MS else "MISSED"
    print(f"{label:<44} median {median:4.0f} ms (first {times[0]:4.0f})  target {TARGET_MS}: {verdict}")
    return median < TARGET_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pending", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "github")) as github,
        Stack(github, folder, worker=False, max_pending=args.pending) as stack,
    ):
        repos = [github.create_repository(f"acme/shop-{number}") for number in range(REPOSITORIES)]
        for repo in repos:
            repo.grant("alice", "write")
        names = [repo.full_name for repo in repos]
        in_store(stack, lambda runtime: fill_inbox(runtime, names, args.pending))
        files = [{"path": "parsing.py", "content": real_code()}]
        card = KeyHolder(stack, repos[0]).result("commit_push", branch="big", message="Add it", files=files)
        operator, user = Visitor(stack).as_operator(), Visitor(stack).as_user("alice")
        inbox, row = f"Inbox of {args.pending:,}", 'class="request"'
        cases = [
            (f"{inbox}, an operator", operator, "/", row, 50),
            (f"{inbox}, a user of {REPOSITORIES} repositories", user, "/", row, 50),
            (f"{inbox}, that user's last page", user, f"/?from={args.pending - 49}", row, 50),
            (f"Card with a {DIFF_LINES:,}-line diff", user, card["url"], 'class="line added"', DIFF_LINES),
        ]
        met = [measure(*case, args.rounds) for case in cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
