"""Joins the summaries of a snapshot's files along their calls."""

from collections import Counter
from collections.abc import Callable, Mapping

import msgspec

from pullgate.analysis import paths
from pullgate.analysis.flow.callees import CalleeResolver
from pullgate.analysis.flow.outline import Focus, ImportedCall, Outline
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

MAX_DEPTH = 6
MAX_RUNS = 400
MAX_BYTES = 2 * 1024 * 1024
TOO_MANY_FILES = (
    f"following values between files stops after {MAX_RUNS} runs, or {MAX_BYTES >> 20} MB of changed files"
)
TOO_MANY_CALLS = "a call leads through too many of its functions"
_MAX_ROUNDS = 3
_SURVEY = Task("pullgate.analysis.flow.survey:survey", Outline)


class Linker:
    """Runs a snapshot's files with the summaries of the functions that they import. Its methods block."""

    def __init__(self, snapshot: Snapshot, contents: Mapping[str, bytes]) -> None:
        """Take a snapshot, and in `contents` those of its files that have been read already."""
        self.failures: dict[str, str] = {}
        """Why a file was not followed, by path."""
        self._snapshot = snapshot
        self._contents = contents
        self._callees = CalleeResolver(snapshot)
        self._outlines: dict[object, Outline] = {}
        self._alone: dict[object, Outline] = {}
        self._sizes: dict[str, int] = {}

    def alone(self, path: str, focus: Focus) -> Outline:
        """Run a file without following its calls."""
        key = (path, focus)
        if key not in self._alone:
            self._sizes[path] = len(self._contents.get(path, b""))
            if len(self._alone) >= MAX_RUNS or sum(self._sizes.values()) > MAX_BYTES:
                self.failures[path] = TOO_MANY_FILES
                return Outline()
            self._alone[key] = self._run(path, focus, {})
        return self._alone[key]

    def outline(
        self, path: str, focus: Focus, depth: int = 0, old: Callable[[], Outline] = Outline
    ) -> Outline:
        """Run a file, and then again if the functions that it calls in other files turn out to matter.

        A function that is used just as in the `old` version opens nothing, so it waits until there is a flow.
        """
        key = (path, focus)
        if key in self._outlines:
            return self._outlines[key]
        # Stored now, this is also the answer to an import that leads back here.
        outline = self._outlines[key] = self.alone(path, focus)
        known: dict[str, Summary] = {}
        for _ in range(_MAX_ROUNDS if depth < MAX_DEPTH else 0):
            # What one function returns may turn out to be given to another.
            calls = [call for call in outline.calls if call.name not in known]
            if not outline.flows:
                calls = _used_anew(calls, old)
            more = self._summaries(path, calls, depth)
            known |= more
            # A function that is known only by its name may check less than that name says.
            may_clear = more and (outline.flows or outline.leads or focus.leading)
            # A wanted function may leave its checking to one in a further file.
            may_check = focus.wanted and any(each.checks or each.tests for each in more.values())
            carries_input = any(summary.carries_input for summary in more.values())
            if not (may_clear or may_check or carries_input):
                break
            outline = self._outlines[key] = self._run(path, focus, known)
        return outline

    def _summaries(self, importer: str, calls: list[ImportedCall], depth: int) -> dict[str, Summary]:
        by_file: dict[str, dict[str, str]] = {}
        for call in calls:
            callee = self._callees.resolve(importer, call)
            if callee and paths.is_handwritten(callee.path):
                by_file.setdefault(callee.path, {})[call.name] = callee.name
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
        outline = results.get(path) or Outline()
        if outline.is_cut_short:
            self.failures[path] = TOO_MANY_CALLS
        return outline


def _used_anew(calls: list[ImportedCall], old: Callable[[], Outline]) -> list[ImportedCall]:
    old_uses = {call.name: Counter(call.uses) for call in old().calls} if calls else {}
    return [call for call in calls if call.name not in old_uses or Counter(call.uses) - old_uses[call.name]]
