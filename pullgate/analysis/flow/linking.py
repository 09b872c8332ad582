"""Joins the summaries of a snapshot's files along their imports."""

from collections.abc import Mapping

import msgspec

from pullgate.analysis import paths
from pullgate.analysis.flow.outline import Focus, ImportedCall, Outline
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.references.imports import ImportResolver
from pullgate.analysis.references.index import INDEXED_SUFFIXES
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

MAX_DEPTH = 4
MAX_RUNS = 200
TOO_MANY_FILES = f"following values between files stops after {MAX_RUNS} runs"
_SURVEY = Task("pullgate.analysis.flow.survey:survey", Outline)


class Linker:
    """Runs a snapshot's files with the summaries of the functions that they import. Its methods block."""

    def __init__(self, snapshot: Snapshot, contents: Mapping[str, bytes]) -> None:
        """`contents` has the snapshot's files that are at hand already."""
        self._contents = contents
        self.failures: dict[str, str] = {}
        """Why a file was not followed, by path."""
        self._snapshot = snapshot
        self._resolver = ImportResolver(snapshot)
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
        known = self._summaries(path, outline.calls, depth) if depth < MAX_DEPTH else {}
        if known:
            outline = self._outlines[key] = self._run(path, focus, known)
        return outline

    def _summaries(self, importer: str, calls: list[ImportedCall], depth: int) -> dict[str, Summary]:
        by_file: dict[str, dict[str, str]] = {}
        for call in calls:
            path, dotted = self._locate(importer, call)
            if path and paths.is_handwritten(path):
                by_file.setdefault(path, {})[call.name] = dotted
        known: dict[str, Summary] = {}
        for path, names in by_file.items():
            found = self.outline(path, Focus(wanted=tuple(sorted(set(names.values())))), depth + 1).summaries
            known |= {name: found[dotted] for name, dotted in names.items() if dotted in found}
        return known

    def _locate(self, importer: str, call: ImportedCall) -> tuple[str | None, str]:
        """Return the file that has a function, and the function's dotted name there."""
        # In Python, a member may be a module itself.
        most = len(call.members) - 1 if importer.endswith(".py") else 0
        for count in range(max(most, 0), -1, -1):
            separator = "" if call.module.endswith(".") or not count else "."
            specifier = call.module + separator + ".".join(call.members[:count])
            if path := self._resolver.resolve(importer, specifier):
                return (path if path.endswith(INDEXED_SUFFIXES) else None), ".".join(call.members[count:])
        return None, ""

    def _run(self, path: str, focus: Focus, known: dict[str, Summary]) -> Outline:
        arguments = msgspec.to_builtins([focus, known])
        if path in self._contents:
            results = _SURVEY.run({path: self._contents[path]}, *arguments)
        else:
            results = _SURVEY.run_on(self._snapshot, [path], *arguments)
        self.failures |= results.failures
        return results.get(path) or Outline()
