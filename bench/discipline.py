"""Cold times of the discipline commands: `python -m bench.discipline`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pullgate.discipline.ledger import storage
from pullgate.discipline.ledger.events import Evidence

PULLGATE = str(Path(sys.executable).with_name("pullgate"))


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def build_monorepo(root: Path, files: int) -> None:
    """Packages of 500 files each, every file under a name of its own."""
    for number in range(files):
        package = root / f"packages/p{number // 500}"
        folder = package / f"src/m{number // 25}"
        if number % 25 == 0:
            folder.mkdir(parents=True)
        if number % 500 == 0:
            (package / "package.json").write_text(
                '{"scripts": {"test": "vitest"}, "dependencies": {"a": "1"}}'
            )
        (folder / f"file{number}{'.test' * (number % 10 == 0)}.ts").touch()
    (root / "package.json").write_text(
        '{"workspaces": ["packages/*"], "scripts": {"test": "turbo run test"}}'
    )
    (root / "package-lock.json").write_text("{}")
    (root / ".github/workflows").mkdir(parents=True)
    (root / ".github/workflows/ci.yml").write_text("on: push\njobs: {test: {steps: [run: npm test]}}\n")
    seconds(PULLGATE, "init", "-C", root)


def build_ledger(root: Path, events: int) -> None:
    root.mkdir()
    with storage.changing(root) as draft:
        for number in range(events // 4):
            name = f"feature-{number}"
            draft.edit("add", name, title=f"Feature number {number}", verify="make verify")
            draft.edit("update", name, check="tests", status="in_progress")
            draft.verify(name, Evidence("make verify: 212 passed", commit="0" * 40, output_sha256="0" * 64))


def report(label: str, figure: float, target: float, unit: str) -> bool:
    print(f"{label:<52}{figure:>7.1f} {unit:<3} target {target:g}: {'met' if figure <= target else 'MISSED'}")
    return figure <= target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="each figure is the median of this many")
    runs = range(parser.parse_args().runs)

    def milliseconds(*arguments: str | Path) -> float:
        return 1000 * statistics.median(seconds(PULLGATE, *arguments) for _ in runs)

    with tempfile.TemporaryDirectory() as scratch:
        tree, long, short = (Path(scratch) / name for name in ("tree", "long", "short"))
        build_ledger(long, 10_000)
        build_ledger(short, 80)
        change = milliseconds("feature", "update", "feature-0", "--title", "Renamed", "-C", long)
        met = [report("A change on a 10,000-event log", change, 300, "ms")]
        ratios = (
            seconds(PULLGATE, "feature", "list", "-C", short) / seconds(sys.executable, "-c", "pass")
            for _ in range(3 * len(runs))
        )
        met.append(report("feature list, against `python -c pass`", statistics.median(ratios), 15, "x"))

        build_monorepo(tree, 100_000)
        met.append(
            report("Audit of 100,000 files, a plain folder", milliseconds("audit", "-C", tree), 1000, "ms")
        )
        seconds("git", "init", "--quiet", tree)
        seconds("git", "-C", tree, "add", "--all")
        met.append(report("Audit of 100,000 files, in git", milliseconds("audit", "-C", tree), 1000, "ms"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
