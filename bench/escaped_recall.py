"""Scores the rules on the escaped bugs of one set, beside semgrep and ty.

A tool finds a bug if, on the commit that introduced it, it reports a line within two of one that the fix
replaced. Pullgate counts only with a comment or a block. A peer counts with any finding, old or new, so the
findings that each makes in the same files are printed too: one that reports much also hits by chance.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from bench.escaped_bugs import EscapedBug, find_clone, read_bugs
from bench.scanners import installed
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.git import LoggedCommit, open_repository

Findings = dict[EscapedBug, list[tuple[int, str]]]
"""Holds the line and the rule of each finding in a bug's file. A bug that a tool can't read has no entry."""


def main() -> None:
    """Print each tool's recall."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, help="git repositories, bare or not")
    parser.add_argument("--set", choices=("tuning", "checking"), default="tuning")
    parser.add_argument("--tool", action="append", choices=("pullgate", "semgrep", "ty"), help="default: all")
    parser.add_argument("--semgrep-rules", type=Path, help="a file of rules; without it, semgrep is left out")
    parser.add_argument("--list", action="store_true", help="print each bug that a tool finds")
    args = parser.parse_args()

    in_set = [bug for bug in read_bugs() if bug.set == args.set]
    bugs = {bug: clone for bug in in_set if (clone := find_clone(bug.repo, args.clones))}
    print(f"{len(bugs)} of the {len(in_set)} bugs of the set {args.set} are in these clones.")
    if not bugs:
        return
    tools = args.tool or ("pullgate", "semgrep", "ty")
    if "pullgate" in tools:
        score("pullgate", pullgate_findings(bugs), len(bugs), args.list)
    if "semgrep" in tools and args.semgrep_rules and (program := installed("semgrep")):
        score("semgrep", semgrep_findings(bugs, program, args.semgrep_rules), len(bugs), args.list)
    if "ty" in tools and (program := installed("ty")):
        score("ty", ty_findings(bugs, program), len(bugs), args.list)


def score(tool: str, findings: Findings, total: int, lists_each: bool) -> None:
    """Print how many bugs a tool found, and how much else it reported."""
    found = 0
    for bug, reported in findings.items():
        rules = sorted({rule for line, rule in reported if bug.is_at(bug.path, line)})
        found += bool(rules)
        if rules and lists_each:
            print(f"  {bug.repo} {bug.fixed[:10]} {bug.path}:{bug.lines[0]} {', '.join(rules)}")
    reports = sum(map(len, findings.values()))
    target = "  target: at least 20% of the checking set" if tool == "pullgate" else ""
    print(f"{tool:9} {found} of {total} ({found / total:.1%}){target}")
    print(f"{'':9} {reports} findings in the {len(findings)} files that it read")


def pullgate_findings(bugs: dict[EscapedBug, Path]) -> Findings:
    """Review each introducing commit with the default settings."""
    by_commit = defaultdict(list)
    for bug, clone in bugs.items():
        by_commit[clone, bug.introduced].append(bug)
    findings: Findings = {}
    for (clone, sha), its_bugs in by_commit.items():
        repository = open_repository(clone)
        # A merge can introduce a bug too, and is compared with its first parent.
        parents = git(clone, "log", "-1", "--format=%P", sha).decode().split()
        commit = LoggedCommit(sha, parents[0] if parents else repository.empty_tree, "")
        report = analyze(repository.change_of(commit), Config())
        comments = [finding for finding in report.findings if finding.severity != "info"]
        for bug in its_bugs:
            findings[bug] = [
                (each.line, each.rule) for each in comments if each.path == bug.path and each.line
            ]
    return findings


def semgrep_findings(bugs: dict[EscapedBug, Path], program: str, rules: Path) -> Findings:
    """Scan all the files in one run, each in a numbered folder."""
    listed = list(bugs)
    findings: Findings = {bug: [] for bug in listed}
    with tempfile.TemporaryDirectory() as folder:
        # An empty list of its own keeps semgrep from skipping tests.
        Path(folder, ".semgrepignore").touch()
        for number, bug in enumerate(listed):
            file = Path(folder, str(number), bug.path)
            file.parent.mkdir(parents=True)
            file.write_bytes(git(bugs[bug], "show", f"{bug.introduced}:{bug.path}"))
        options = ["--metrics", "off", "--disable-version-check", "--json", "--config", str(rules.resolve())]
        output = subprocess.run([program, "scan", *options], cwd=folder, capture_output=True, check=False)
    for result in json.loads(output.stdout)["results"]:
        bug = listed[int(Path(result["path"]).parts[0])]
        findings[bug].append((result["start"]["line"], result["check_id"].rpartition(".")[2]))
    return findings


def ty_findings(bugs: dict[EscapedBug, Path], program: str) -> Findings:
    """Check each Python file among the other sources of its commit, with no dependency installed."""
    findings: Findings = {}
    for bug, clone in bugs.items():
        if not bug.path.endswith(".py"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            sources = git(clone, "archive", bug.introduced, "*.py")
            subprocess.run(["tar", "-x", "-C", folder], input=sources, check=True)
            command = [program, "check", "--output-format", "concise", bug.path]
            output = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, check=False)
        if output.returncode not in (0, 1):
            raise RuntimeError(f"ty failed on {bug.path}: {output.stderr}")
        reported = re.findall(r"(?m)^\S+:(\d+):\d+: (?:error|warning)\[([\w-]+)\]", output.stdout)
        findings[bug] = [(int(line), rule) for line, rule in reported]
    return findings


def git(clone: Path, *arguments: str) -> bytes:
    """Return the output of a git command."""
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


if __name__ == "__main__":
    main()
