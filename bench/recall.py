"""What the analyzer catches: mistakes that real projects committed, and generated tokens."""

import argparse
import csv
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from bench.scanners import secret_scanners
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.compare import compare_files
from pullgate.change.git import open_repository
from pullgate.change.model import Change
from tests.support.tokens import SHAPES, token

# A mistake counts as found only by the rule that is meant for its kind.
RULE_OF_KIND = {
    "debug-print": "debug-artifact",
    "dbg-macro": "debug-artifact",
    "missing-f-prefix": "missing-interpolation",
    "broken-config": "broken-syntax",
}
CONTEXTS = {
    "py": 'client = connect("""{}""")\n',
    "js": "const apiKey = `{}`;\n",
    "yml": 'service:\n  value: "{}"\n',
    "sh": "deploy --with '{}'\n",
    "txt": "{}\n",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, help="those that the list of mistakes names")
    parser.add_argument("--each", type=int, default=10, help="tokens of each format (default: 10)")
    args = parser.parse_args()
    if args.repositories and (data := os.environ.get("PULLGATE_TEST_DATA")):
        real_mistakes(Path(data, "real-mistakes.tsv"), args.repositories)
    else:
        print("Real mistakes are left out: they need PULLGATE_TEST_DATA and the repositories.")
    generated_tokens(args.each)


def real_mistakes(listing: Path, repositories: list[Path]) -> None:
    cases = list(csv.DictReader(listing.read_text().splitlines(), delimiter="\t"))
    caught = 0
    for case in cases:
        path = next((path for path in repositories if case["repo"].split("/")[1] in str(path)), None)
        if path is None:
            print(f"not run  {case['repo']} is not among the repositories")
            continue
        repository = open_repository(path)
        (commit,) = repository.log(repository.resolve(case["introduced"]), 1)
        report = analyze(repository.change_of(commit), Config())
        wanted = (RULE_OF_KIND.get(case["kind"], case["kind"]), case["path"])
        found = any(
            (finding.rule, finding.path) == wanted and abs((finding.line or 0) - int(case["line"])) <= 1
            for finding in report.findings
        )
        caught += found
        print("found " if found else "MISSED", f"{case['kind']:17} {case['repo']} {case['path']}")
    print(f"real mistakes: {caught} of {len(cases)}  target: at least 14 of 17\n")


def generated_tokens(each: int) -> None:
    """One token a file, so that a scanner gets credit for any finding in it."""
    files, labels = {}, {}
    for number, (label, seed) in enumerate((label, seed) for label in SHAPES for seed in range(each)):
        suffix, context = list(CONTEXTS.items())[seed % len(CONTEXTS)]
        path = f"app/file{number}.{suffix}"
        files[path], labels[path] = context.format(token(label, seed)).encode(), label

    report = analyze(Change(compare_files({}, files)), Config(), only=["hardcoded-secret"])
    caught = {"pullgate": {finding.path for finding in report.findings}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app").mkdir()
        for path, content in files.items():
            Path(folder, path).write_bytes(content)
        for name, command in secret_scanners(Path(folder)).items():
            # Without this, kingfisher reports a value that recurs only once.
            command += ["--no-dedup"] * (name == "kingfisher")
            output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
            caught[name] = set(re.findall(r"app/file\d+\.\w+", output))

    print(f"{len(files):,} tokens of {len(SHAPES)} formats, which are the formats that Pullgate knows:")
    for name, paths in caught.items():
        target = "  target: at least 95%" * (name == "pullgate")
        print(f"{name:11} {len(paths) / len(files):7.2%}{target}")
    for label, count in Counter(labels[path] for path in files if path not in caught["pullgate"]).items():
        print(f"missed {count} of {each}: {label}")


if __name__ == "__main__":
    main()
