"""Times a cold review with every rule on, beside `ty check` and semgrep, in 1,000 and in 10,000 files.

The change is the first repository's latest commit that modifies exactly ten Python files. The Python files
of the other repositories pad it, in as many copies as are needed: as projects of their own, and once more
as a single project, all of which must be searched for callers.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from bench.analyzer import PULLGATE, measure, run, show
from bench.scanners import installed
from pullgate.change.git import open_repository
from pullgate.change.model import Change
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import inline_file

Files = dict[str, bytes]
SIDES = {"base": "main~", "head": "main"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repositories", nargs="+", type=Path, help="at least two git repositories")
    parser.add_argument("--semgrep-rules", action="append", default=[], help="a rule file; repeatable")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (default: 3)")
    args = parser.parse_args()

    change = ten_file_change(args.repositories[0])
    assert change.base and change.head
    base = python_files(change.base)
    edits = {file.path: file.new for file in change.files if file.path in base and file.new is not None}
    padding = []
    for path in args.repositories[1:]:
        repository = open_repository(path)
        padding.append(python_files(repository.snapshot(repository.resolve("HEAD"))))

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # An installed program has its bytecode; a checkout may be set not to keep any.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        commands = {}
        workloads = {
            "1,000": padded(base, padding, 1000),
            "10,000": padded(base, padding, 10_000),
            "10,000 as one": padded(base, list(map(without_manifests, padding)), 10_000),
        }
        for name, files in workloads.items():
            path = folder / name
            write_history(path, [files, edits])
            sides = ["--base", SIDES["base"], "--head", SIDES["head"]]
            commands[f"pullgate, {name}"] = [PULLGATE, "review", "-C", str(path), *sides]
        run(commands["pullgate, 1,000"])
        trees = [export(folder / "1,000", revision, folder / name) for name, revision in SIDES.items()]
        semgreps = semgrep_commands(args.semgrep_rules, [trees[1] / path for path in edits])
        costs = measure(commands | ty_commands(trees, list(edits)) | semgreps, args.rounds)

    cold = costs["pullgate, 1,000"]
    for scope in ("all", "10 files") if "ty, base, all" in costs else ():
        both = sum(costs[f"ty, {side}, {scope}"].cpu for side in SIDES)
        show(f"ty on {scope} of base and head / cold review, CPU", both / cold.cpu, "at least 2 for all")
    for name in semgreps:
        show(f"{name} / cold review, CPU", costs[name].cpu / cold.cpu, "at least 15")
    for name in ("10,000", "10,000 as one"):
        show(f"{name} / 1,000 files, CPU", costs[f"pullgate, {name}"].cpu / cold.cpu, "far below 10")


def ten_file_change(path: Path) -> Change:
    """Return the latest commit that modifies ten Python files, and adds or removes none."""
    command = ["git", "-C", path, "log", "--no-merges", "--no-renames", "-2000", "--name-status"]
    log = subprocess.check_output([*command, "--format=%x00%H", "--", "*.py"], text=True)
    for sha, *rows in (entry.split("\n") for entry in log.split("\0")[1:]):
        if [row[0] for row in rows if row] == ["M"] * 10:
            repository = open_repository(path)
            change = repository.between(repository.resolve(f"{sha}~"), sha)
            print(f"{sha[:10]}: {sum(len(file.new or b'') for file in change.files):,} bytes")
            return change
    sys.exit(f"No recent commit of {path} modifies exactly ten Python files.")


def python_files(snapshot: Snapshot) -> Files:
    """Return a commit's Python files, and those that mark its projects."""
    return snapshot.read_many(path for path in snapshot.files if path.endswith((".py", "pyproject.toml")))


def without_manifests(files: Files) -> Files:
    """Return the files, less those that would make a folder a project of its own."""
    return {path: files[path] for path in files if not path.endswith(("pyproject.toml", "setup.py"))}


def padded(files: Files, padding: list[Files], size: int) -> Files:
    """Add copies of other projects until there are `size` files."""
    copies = (
        (f"project{copy}_{number}/{path}", content)
        for copy in count()
        for number, project in enumerate(padding)
        for path, content in project.items()
    )
    # Git would store equal copies as one blob, which is quicker to read than different files are.
    extra = islice(copies, max(0, size - len(files)))
    return files | {path: content + f"\n# {path}\n".encode() for path, content in extra}


def write_history(path: Path, commits: list[Files]) -> None:
    """Make a bare repository whose branch `main` has a commit for each set of files."""
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", path], check=True)
    stream = []
    for files in commits:
        stream.append(b"commit refs/heads/main\ncommitter bench <> 0 +0000\ndata 0\n")
        stream += (inline_file(name.encode(), content) for name, content in files.items())
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input=b"".join(stream), check=True)


def export(repository: Path, revision: str, folder: Path) -> Path:
    """Write a commit's files into a folder, for the peers to read."""
    archive = folder.with_suffix(".tar")
    subprocess.run(["git", "-C", repository, "archive", "--output", archive, revision], check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def ty_commands(trees: list[Path], changed: list[str]) -> dict[str, list[str]]:
    """Return the commands that check each side, in whole and in the changed files alone."""
    ty = installed("ty")
    commands = {}
    for tree in trees if ty else ():
        (tree / "empty.toml").touch()
        check = [ty, "check", "--project", str(tree), "--config-file", str(tree / "empty.toml")]
        check += ["--output-format", "concise", "--python", sys.base_prefix]
        commands[f"ty, {tree.name}, all"] = check
        commands[f"ty, {tree.name}, 10 files"] = [*check, *(str(tree / path) for path in changed)]
    return commands


def semgrep_commands(rule_files: list[str], files: list[Path]) -> dict[str, list[str]]:
    """Return the command that scans the files with each set of rules."""
    semgrep = installed("semgrep") if rule_files else None
    if semgrep is None:
        return {}
    scan = [semgrep, "scan", "--metrics", "off", "--disable-version-check", "--no-git-ignore"]
    return {
        f"semgrep {Path(rules).name}": [*scan, "--config", rules, *map(str, files)] for rules in rule_files
    }


if __name__ == "__main__":
    main()
