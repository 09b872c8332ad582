"""Joins the summaries of a snapshot's files along their calls."""

from collections.abc import Mapping

import msgspec

from pullgate.analysis import paths
from pullgate.analysis.flow.homes import Homes
from pullgate.analysis.flow.outline import Focus, ImportedCall, Outline
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

MAX_DEPTH = 6
MAX_RUNS = 200
TOO_MANY_FILES = f"following values between files stops after {MAX_RUNS} runs"
_MAX_ROUNDS = 3
_SURVEY = Task("pullgate.analysis.flow.survey:survey", Outline)


class Linker:
    """Runs a snapshot's files with the summaries of the functions that they import. Its methods block."""

    def __init__(self, snapshot: Snapshot, contents: Mapping[str, bytes]) -> None:
        """`contents` has the snapshot's files that are at hand already."""
        self._contents = contents
        self.failures: dict[str, str] = {}
        """Why a file was not followed, by path."""
        self._snapshot = snapshot
        self._homes = Homes(snapshot)
        self._outlines: dict[object, Outline] = {}

    def outline(self, path: str, focus: Focus, depth: int = 0) -> Outline:
        """Run a file, and then again if the functions that it calls in other files turn out to matter."""
        key = (path, focus)
        if key in self._outlines:
            return self._outlines[key]
        if len(self._outlines) >= MAX_RUNS:
            self.failures[path] = TOO_MANY_FILES
            return Outline()
        # Stored now, this is also the answer to an import that leads back here.
        outline = self._outlines[key] = self._run(path, focus, {})
        known: dict[str, Summary] = {}
        for _ in range(_MAX_ROUNDS if depth < MAX_DEPTH else 0):
            # What one function returns may turn out to be given to another.
            more = self._summaries(path, [call for call in outline.calls if call.name not in known], depth)
            if not more:
                break
            known |= more
            outline = self._outlines[key] = self._run(path, focus, known)
        return outline

    def _summaries(self, importer: str, calls: list[ImportedCall], depth: int) -> dict[str, Summary]:
        by_file: dict[str, dict[str, str]] = {}
        for call in calls:
            home = self._homes.locate(importer, call)
            if home and paths.is_handwritten(home[0]):
                by_file.setdefault(home[0], {})[call.name] = home[1]
        known: dict[str, Summary] = {}
        for path, names in by_file.items():
            found = self.outline(path, Focus(wanted=tuple(sorted(set(names.values())))), depth + 1).summaries
            known |= {name: found[dotted] for name, dotted in names.items() if dotted in found}
        return known

    def _run(self, path: str, focus: Focus, known: dict[str, Summary]) -> Outline:
        arguments = msgspec.to_builtins([focus, known])
        if path in self._contents:
            results = _SURVEY.run({path: self._contents[path]}, *arguments)
        else:
            results = _SURVEY.run_on(self._snapshot, [path], *arguments)
        self.failures |= results.failures
        return results.get(path) or Outline()
