"""The analyzer's speed beside gitleaks, kingfisher and semgrep, on source taken from real repositories."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from statistics import median

from msgspec import Struct

from bench.scanners import installed, secret_scanners
from bench.worker import megabytes
from pullgate.analysis import paths
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.compare import compare_trees
from pullgate.change.git import open_repository
from tests.support.git import GitRepo

PULLGATE = str(Path(sys.executable).with_name("pullgate"))
MEGABYTE = 1_000_000


class Cost(Struct, frozen=True):
    wall: float
    cpu: float
    """Children included."""
    megabytes: float
    """The peak of the largest process."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="where the source comes from")
    parser.add_argument("--semgrep-rules", action="append", default=[], help="a rule file; run once each")
    parser.add_argument("--rounds", type=int, default=1, help="runs on the large changes (default: 1)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # An installed program has its bytecode; a checkout may be set not to keep any.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        small = [each for each in source(args.repositories, 2 * MEGABYTE) if 9000 < len(each[1]) < 16000][:10]
        small_change(Workload(Path(folder, "small"), small), args.semgrep_rules)
        sizes = (2 * MEGABYTE, 20 * MEGABYTE)
        medium, large = (Workload(Path(folder, str(size)), source(args.repositories, size)) for size in sizes)
        large_change(medium, large, args.rounds)


class Workload:
    """One commit that adds the files; peers scan `folder`, which holds just those."""

    def __init__(self, path: Path, files: Iterator[tuple[str, bytes]] | list[tuple[str, bytes]]) -> None:
        repository = GitRepo(path)
        repository.commit()
        added = {f"src/{name}": content for name, content in files}
        repository.commit(added)
        self.path, self.folder = path, path / "src"
        self.title = f"{len(added):,} files, {sum(map(len, added.values())) / MEGABYTE:.2f} MB"
        self.review = [PULLGATE, "review", "-C", str(path), "--base", "HEAD~", "--head", "HEAD"]


def source(repositories: list[Path], size: int) -> Iterator[tuple[str, bytes]]:
    """Versions of code files from all over the repositories' histories, taking turns."""
    listings = [blobs_of(repository) for repository in repositories]
    for number, blob in enumerate(filter(None, (blob for row in zip_longest(*listings) for blob in row))):
        repository, sha, path = blob
        # A folder named like `chart.js` is no blob, and comes back empty.
        content = subprocess.run(
            ["git", "-C", repository, "cat-file", "blob", sha], capture_output=True
        ).stdout
        yield f"{number}/{path}", content
        size -= len(content)
        if size <= 0:
            return


def blobs_of(repository: Path) -> list[tuple[Path, str, str]]:
    command = ["git", "-C", str(repository), "rev-list", "--objects", "--missing=allow-any", "HEAD"]
    rows = (row.partition(" ") for row in subprocess.check_output(command, errors="replace").splitlines())
    blobs = [
        (repository, sha, path) for sha, _, path in rows if paths.is_code(path) and paths.is_handwritten(path)
    ]
    random.Random(0).shuffle(blobs)
    return blobs


def run(command: list[str]) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        # 1 and 200 are how these programs say that they found something.
        if process.returncode not in (0, 1, 200):
            errors.seek(0)
            sys.exit(f"{command[0]} failed: {errors.read().decode()[-500:]}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(commands: dict[str, list[str]], rounds: int) -> dict[str, Cost]:
    """Interleaved, so that a busy moment falls on all alike."""
    runs = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    costs = {}
    for name in commands:
        cost = costs[name] = sorted((each[name] for each in runs), key=lambda cost: cost.cpu)[rounds // 2]
        print(f"  {name:28} {cost.wall:7.3f} s wall {cost.cpu:7.3f} s CPU {cost.megabytes:5.0f} MB")
    return costs


def show(what: str, figure: float, target: str) -> None:
    print(f"  {what:52} {figure:7.2f}  target: {target}")


def small_change(workload: Workload, semgrep_rules: list[str]) -> None:
    print(workload.title)
    commands = {"pullgate review": workload.review, "python -c pass": [sys.executable, "-c", "pass"]}
    costs = measure(commands | secret_scanners(workload.folder), 7)
    cold = costs["pullgate review"]
    show("cold review / bare Python, wall", cold.wall / costs["python -c pass"].wall, "at most 15")

    repository = open_repository(workload.path)
    head = repository.snapshot(repository.resolve("HEAD"))
    files = head.read_many(path for path in head.files if path.startswith("src/"))
    times = []
    for blank_lines in range(21):
        # Results are cached by blob, so each round gets files that the process has not seen.
        change = compare_trees({}, {path: content + b"\n" * blank_lines for path, content in files.items()})
        started = time.perf_counter()
        analyze(change, Config())
        times.append(time.perf_counter() - started)
    print(f"  {'analyze, in a warm process':28} {median(times):7.3f} s wall")
    if "gitleaks" in costs:
        show("gitleaks / warm analysis, wall", costs["gitleaks"].wall / median(times), "at least 2")

    if semgrep_rules and (semgrep := installed("semgrep")):
        for rules in semgrep_rules:
            offline = ["--metrics", "off", "--disable-version-check", "--no-git-ignore"]
            command = [semgrep, "scan", *offline, "--config", rules, str(workload.folder)]
            (cost,) = measure({f"semgrep {Path(rules).name}": command}, 1).values()
            target = f"at least {10 if rules.endswith('.json') else 20}"
            show("semgrep / cold review, wall", cost.wall / cold.wall, target)


def large_change(medium: Workload, large: Workload, rounds: int) -> None:
    print(large.title)
    run(medium.review)
    commands = {
        "pullgate review": large.review,
        "a tenth of it": medium.review,
        "--only secrets": [*large.review, "--only", "secrets"],
    }
    costs = measure(commands | secret_scanners(large.folder), rounds)
    full = costs["pullgate review"]
    if "gitleaks" in costs:
        show("full review / gitleaks, CPU", full.cpu / costs["gitleaks"].cpu, "at most 0.5")
    if "kingfisher" in costs:
        show(
            "--only secrets / kingfisher, CPU",
            costs["--only secrets"].cpu / costs["kingfisher"].cpu,
            "under 1",
        )
    show("20 MB / 2 MB, CPU", full.cpu / costs["a tenth of it"].cpu, "at most 10")
    show("all processes together at their peak, MB", peak_megabytes(large.review), "under 500")


def peak_megabytes(command: list[str]) -> float:
    """Resident memory, sampled in a run of its own since that takes CPU. Shared pages count each time."""
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # A process may end while it is being read.
            with suppress(OSError):
                peak = max(peak, megabytes(process.pid, "Rss:"))
            time.sleep(0.01)
    return peak


if __name__ == "__main__":
    main()
