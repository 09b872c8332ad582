"""Finds files of tests that move to a folder in which their runner doesn't look."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from posixpath import dirname, normpath

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.configuration import FACTS
from pullgate.analysis.guards.weakened_checks.files import tool_of
from pullgate.analysis.guards.weakened_checks.model import TEST_RUNNERS
from pullgate.analysis.guards.weakened_checks.path_filters import SUFFIXES_BY_TOOL, covers, selector
from pullgate.analysis.guards.weakened_tests.model import OUTLINE
from pullgate.analysis.guards.wording import code, listed
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

# A runner passes over these paths whatever its settings say. The patterns are by suffix.
_NEVER_COLLECTED = {
    "py": r"(?:^|/)\.",
    "go": r"(?:^|/)[._]",
    # Maven and Gradle compile only their source sets.
    "java": r"^(?!(?:.*/)?src/)",
    "kt": r"^(?!(?:.*/)?src/)",
}


def moved_out_of_the_run(inspection: Inspection, files: Sequence[FileChange]) -> Iterator[Concern]:
    """Yield a concern for each folder that takes some of these files of tests out of the test run."""
    base, head = inspection.change.base, inspection.change.head
    moved = [file for file in files if dirname(file.old_path) != dirname(file.path)]
    if base is None or head is None or not moved:
        return
    before, after = _TestRuns(base), _TestRuns(head)
    dropped = [file for file in moved if not after.read(file.path) and before.read(file.old_path)]
    # A helper may live anywhere.
    outlines = OUTLINE.run({file.path: file.new or b"" for file in dropped}, {})
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path, outline in outlines.items():
        if any(function.is_test for function in outline.functions):
            by_folder[dirname(path)].append(path)
    for folder, lost in by_folder.items():
        names = sorted(map(paths.file_name, lost))
        message = f"The tests in {listed(names)} move to {code(f'{folder}/')}, where the runner doesn't look."
        yield Concern(min(lost), None, message, " ".join(["uncollected", *names]))


class _TestRuns:
    """Knows which files the test runs of one commit read, by its commands and its runners' settings."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._settings: dict[str, list[str]] = defaultdict(list)
        for path in filter(tool_of, snapshot.files):
            # Workflows and scripts run at the top of the repository.
            runs_at_top = tool_of(path) in ("workflow", "pipeline", "shell")
            self._settings["" if runs_at_top else dirname(path)].append(path)

    def read(self, path: str) -> bool:
        """Tell whether a run reads a file, by the nearest folder that says anything of its runner."""
        suffix = paths.suffix(path)
        if suffix in _NEVER_COLLECTED and re.search(_NEVER_COLLECTED[suffix], path):
            return False
        runners = [tool for tool in sorted(TEST_RUNNERS) if suffix in SUFFIXES_BY_TOOL.get(tool, ())]
        for parent in PurePosixPath(path).parents if runners else ():
            folder = "/".join(parent.parts)
            answers = [self._is_read_by(runner, folder, path) for runner in runners]
            if any(answer is not None for answer in answers):
                return any(answers)
        return True

    def _is_read_by(self, runner: str, folder: str, path: str) -> bool | None:
        """Tell whether a runner reads a file, or return None if a folder says nothing of that runner."""
        settings, below = self._settings[folder], path.removeprefix(f"{folder}/")
        facts = FACTS.run_on(self._snapshot, settings).values()
        runs = [run for file in facts for run in file.runs if run.tool == runner]
        filters = [each for file in facts for each in file.filters if each.tool == runner]
        if not runs and not filters:
            return None
        # Mocha stays out of subfolders, unless its command or its settings say otherwise.
        is_flat = runner == "mocha" and not any(self._snapshot.search("recursive", settings))
        arguments = {argument for run in runs for argument in (*run.targets, *run.command.split()[1:])}
        if any(_is_in_target(below, argument, is_flat=is_flat) for argument in arguments):
            return True
        has_run_by_settings = not runs or any(not run.targets for run in runs)
        return has_run_by_settings and selector(filters)(below)


def _is_in_target(path: str, target: str, *, is_flat: bool) -> bool:
    if "$" in target:
        return True  # A variable may name anything.
    if is_flat and "*" not in target:
        return normpath(target) in (path, dirname(path))
    return covers(target)(path)
