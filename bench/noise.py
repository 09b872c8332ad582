"""How often the analyzer speaks up on the recent commits of real repositories."""

import argparse
from collections import Counter
from pathlib import Path

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.git import open_repository


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories, bare or not")
    parser.add_argument("-n", type=int, default=300, help="commits of each (default: 300)")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the latest commits")
    parser.add_argument("--only", action="append", default=[], help="a rule or group")
    parser.add_argument("--list", action="store_true", help="print every finding, to be read")
    args = parser.parse_args()

    total: Counter[str] = Counter()
    rules: Counter[tuple[str, str]] = Counter()
    for path in args.repositories:
        commits: Counter[str] = Counter()
        repository = open_repository(path)
        for commit in repository.log(repository.resolve("HEAD"), args.skip + args.n)[args.skip :]:
            report = analyze(repository.change_of(commit), Config(), only=args.only)
            commits["all"] += 1
            commits[report.verdict] += 1
            commits["commented"] += any(finding.severity != "info" for finding in report.findings)
            rules.update((finding.rule, finding.severity) for finding in report.findings)
            for finding in report.findings if args.list else ():
                place = f"{commit.sha[:10]} {finding.path}:{finding.line}"
                print(f"  {finding.severity} {finding.rule} {place} {finding.message} {finding.excerpt!r}")
        print(f"{path}: {commits['all']} commits, {commits['needs-changes']} blocked, ", end="")
        print(f"{commits['commented']} with a comment, {commits['error']} not fully read")
        total += commits

    for (rule, severity), count in rules.most_common():
        print(f"{count:6} {severity:8} {rule}")
    print(f"blocked         {total['needs-changes'] / total['all']:6.2%}  target: at most 0.5%")
    print(f"with a comment  {total['commented'] / total['all']:6.2%}  target: at most 10%")


if __name__ == "__main__":
    main()
