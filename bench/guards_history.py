"""Measures the `guards` rules on real commits: how often they comment or stop an agent, and their cost."""

import argparse
import time
from collections import Counter
from pathlib import Path

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.catalog import RULES
from pullgate.analysis.config import Config
from pullgate.analysis.report import Report
from pullgate.change.git import open_repository
from pullgate.change.model import Change

OTHER_GROUPS = sorted({rule.group for rule in RULES.values()} - {"guards"})
HELD_BACK = tuple("01234")
"""The rules were tuned to the other commits of the tuning repositories."""


def timed_review(change: Change, only: list[str]) -> tuple[Report, float]:
    """Review a change with some groups of rules, and return the report and the seconds that it took."""
    start = time.perf_counter()
    report = analyze(change, Config(), only=only)
    return report, time.perf_counter() - start


def main() -> None:
    """Print every comment, and the totals so far after each repository."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories, bare or not")
    parser.add_argument("-n", type=int, default=150, help="commits of each (default: 150)")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the latest commits")
    parser.add_argument("--time-every", type=int, default=10, help="time one commit in so many (default: 10)")
    parser.add_argument(
        "--held-back", action="store_true", help="only the commits whose id starts with 0 to 4"
    )
    args = parser.parse_args()

    counts: Counter[str] = Counter()
    seconds = {"others": 0.0, "guards": 0.0}
    for path in args.repositories:
        repository = open_repository(path)
        commits = repository.log(repository.resolve("HEAD"), args.skip + args.n)[args.skip :]
        if args.held_back:
            commits = [commit for commit in commits if commit.sha.startswith(HELD_BACK)]
        for index, commit in enumerate(commits):
            change = repository.change_of(commit)
            is_timed = index % args.time_every == args.time_every - 1
            if is_timed:
                seconds["others"] += timed_review(change, OTHER_GROUPS)[1]
            report, elapsed = timed_review(change, ["guards"])
            if is_timed:
                # Every review prepares its files, whatever rules it runs.
                seconds["guards"] += elapsed - timed_review(change, ["large-change"])[1]
            comments = [finding for finding in report.findings if finding.severity != "info"]
            counts["commits"] += 1
            counts["commented"] += bool(comments)
            counts["comments"] += len(comments)
            counts["by an agent"] += change.by_agent
            counts["waited"] += change.by_agent and report.verdict == "needs-changes"
            for finding in comments:
                place = f"{commit.sha[:10]} {finding.path}:{finding.line}"
                print(f"  {finding.severity} {finding.rule} {place} {finding.message}")
        print(f"{path}: so far {dict(counts)}, seconds {seconds}", flush=True)

    print(f"with a comment          {counts['commented'] / counts['commits']:6.1%}  target: at most 5%")
    print(f"agents' commits waiting {counts['waited'] / max(counts['by an agent'], 1):6.1%}")
    if seconds["others"]:
        print(f"added to the analysis   {seconds['guards'] / seconds['others']:6.1%}  target: under 15%")


if __name__ == "__main__":
    main()
