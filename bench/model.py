"""Scores a model as a reviewer, on escaped bugs and on commits with no known bug.

It runs `pullgate review` on each commit, with the endpoint that the `PULLGATE_MODEL_*` variables name, or
with `--relay`. Each result is added to `--results` as it comes, and a second run does only what is missing.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from bench import clean_commits, escaped_bugs
from bench.escaped_bugs import EscapedBug, find_clone
from bench.mine_bugs import git
from bench.relay import Relay

SETTINGS = "review:\n  engine: model\n  max_findings: 0\n"
SMALL_CHANGE_LINES = 300
RELAY_TIMEOUT_SECONDS = 7 * 24 * 3600
TOKENS_IN_NOTE = re.compile(r"([\d,]+) tokens")


@dataclass
class Case:
    """A commit to review, with the bugs that it is known to have brought in."""

    repo: str
    commit: str
    clone: Path
    changed_lines: int
    bugs: list[EscapedBug] = field(default_factory=list)


def main() -> None:
    args = parse_arguments()
    cases = choose_cases(args)
    results = read_results(args.results)
    missing = [case for case in cases if case.commit not in results]
    print(f"{len(cases)} commits, {sum(len(case.bugs) for case in cases)} bugs, {len(missing)} to review")
    if missing and not args.score_only:
        review_all(missing, args)
    print_score(cases, read_results(args.results))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clones", nargs="+", type=Path, help="clones of the tables' repositories, bare or not"
    )
    parser.add_argument(
        "--results", type=Path, required=True, help="a file with a line of JSON for each commit"
    )
    parser.add_argument("--set", default="checking", help="which rows to use (default: checking)")
    parser.add_argument("--bug-table", type=Path, default=escaped_bugs.TABLE)
    parser.add_argument("--clean-table", type=Path, default=clean_commits.TABLE)
    parser.add_argument("--buggy", type=int, help="use only this many commits with bugs, those of lowest id")
    parser.add_argument("--clean", type=int, help="use only this many clean commits, likewise")
    parser.add_argument("--max-lines", type=int, help="leave out commits that change more lines")
    parser.add_argument("--relay", type=Path, metavar="DIR", help="answer through files: see bench.relay")
    parser.add_argument("--at-once", type=int, default=4, help="commits under review at once (default: 4)")
    parser.add_argument("--program", help="another version's `pullgate`, to compare with")
    parser.add_argument(
        "--score-only", action="store_true", help="score the results so far, and review nothing"
    )
    return parser.parse_args()


def choose_cases(args: argparse.Namespace) -> list[Case]:
    """Return the cases in the order of their ids, which mixes the two kinds."""
    bugs = [bug for bug in escaped_bugs.read_bugs(args.bug_table) if bug.set == args.set]
    clean = [row for row in clean_commits.read_clean_commits(args.clean_table) if row.set == args.set]
    repo_of = {bug.introduced: bug.repo for bug in bugs} | {row.commit: row.repo for row in clean}
    cases = []
    for commit, repo in sorted(repo_of.items()):
        clone = find_clone(repo, args.clones)
        size = changed_lines(clone, commit) if clone else None
        if size is not None and size <= (args.max_lines or size):
            cases.append(Case(repo, commit, clone, size, [bug for bug in bugs if bug.introduced == commit]))
    buggy = [case for case in cases if case.bugs][: args.buggy]
    without_bugs = [case for case in cases if not case.bugs][: args.clean]
    return sorted([*buggy, *without_bugs], key=lambda case: case.commit)


def changed_lines(clone: Path, commit: str) -> int | None:
    """Count the lines that a commit adds and removes, or return None if the clone lacks some of it."""
    try:
        rows = git(clone, "diff", "--numstat", f"{commit}^", commit).splitlines()
    except subprocess.CalledProcessError:
        return None
    return sum(int(count) for row in rows for count in row.split("\t")[:2] if count.isdigit())


def review_all(cases: list[Case], args: argparse.Namespace) -> None:
    program = [args.program] if args.program else [sys.executable, "-m", "pullgate_cli"]
    environment = dict(os.environ)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "pullgate.yml").write_text(SETTINGS)
        command = [*program, "review", "--format", "json", "--config", str(scratch / "pullgate.yml")]
        pool = ThreadPoolExecutor(args.at_once)
        stack.callback(pool.shutdown, cancel_futures=True)
        if args.relay:
            environment |= {
                "PULLGATE_DATA_DIR": str(scratch),
                "PULLGATE_MODEL_URL": stack.enter_context(Relay(args.relay.absolute())).url,
                "PULLGATE_MODEL_NAME": "relay",
                "PULLGATE_MODEL_TIMEOUT": str(RELAY_TIMEOUT_SECONDS),
            }
        reviews = [pool.submit(review, case, command, environment) for case in cases]
        for done, finished in enumerate(as_completed(reviews), 1):
            result = finished.result()
            with args.results.open("a") as results:
                print(json.dumps(result), file=results)
            print(f"{done} of {len(cases)} done. {result.get('failure', '')}", flush=True)


def review(case: Case, command: list[str], environment: dict[str, str]) -> dict:
    """Review one commit, and return its line of the results."""
    revisions = ["-C", str(case.clone), "--base", f"{case.commit}^", "--head", case.commit]
    run = subprocess.run([*command, *revisions], env=environment, capture_output=True, text=True, check=False)
    result = {"repo": case.repo, "commit": case.commit, "changed_lines": case.changed_lines}
    if not run.stdout:
        return result | {"failure": run.stderr.strip()[-500:]}
    report = json.loads(run.stdout)
    # The model is told to leave out what the rules have found, so a review is scored with both.
    comments = [finding for finding in report["findings"] if finding["severity"] != "info"]
    tokens = TOKENS_IN_NOTE.search(" ".join(report["notes"]))
    return result | {
        "bugs": [{"path": bug.path, "lines": bug.lines, "fixed": bug.fixed} for bug in case.bugs],
        "comments": comments,
        # Version 0.1 reports its tokens only in a note, and its requests not at all.
        "requests": (report.get("model_usage") or {}).get("requests"),
        "tokens": int(tokens[1].replace(",", "")) if tokens else 0,
        "notes": report["notes"],
    }


def read_results(path: Path) -> dict[str, dict]:
    """Return the reviews that succeeded, by commit."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {result["commit"]: result for result in map(json.loads, lines) if "failure" not in result}


def print_score(cases: list[Case], results: dict[str, dict]) -> None:
    reviewed = [(case, results[case.commit]) for case in cases if case.commit in results]
    bugs = [(bug, result["comments"]) for case, result in reviewed for bug in case.bugs]
    on_the_line = sum(any(bug.is_at(each["path"], each["line"]) for each in said) for bug, said in bugs)
    by_rules = sum(
        any(bug.is_at(each["path"], each["line"]) for each in said if each["source"] != "model")
        for bug, said in bugs
    )
    in_evidence = sum(any(bug.is_at(*place) for each in said for place in places(each)) for bug, said in bugs)
    clean = [result["comments"] for case, result in reviewed if not case.bugs]
    requests = [
        result["requests"]
        for case, result in reviewed
        if case.changed_lines < SMALL_CHANGE_LINES and result["requests"] is not None
    ]
    print(f"commits reviewed              {len(reviewed)} of {len(cases)}")
    print(f"bugs with a comment on them   {on_the_line} of {len(bugs)}")
    print(f"  from the rules              {by_rules}")
    print(f"  or quoted as its evidence   {in_evidence} of {len(bugs)}")
    print(f"clean commits with a comment  {sum(map(bool, clean))} of {len(clean)}")
    print(f"comments                      {sum(len(result['comments']) for _, result in reviewed)}")
    print(f"tokens                        {sum(result['tokens'] for _, result in reviewed):,}")
    if requests:
        print(
            f"median requests               {statistics.median(requests):g}, under {SMALL_CHANGE_LINES} lines"
        )
    print("A comment in the right place may still be about something else: read the results to judge that.")


def places(comment: dict) -> list[tuple[str, int]]:
    return [(place["path"], place["line"]) for place in (comment, *comment.get("related", ()))]


if __name__ == "__main__":
    main()
