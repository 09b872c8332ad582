"""Finds the flows from a request to a sink that pass through several files, and that the change opens."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.flow.dialect import EVERY_RULE
from pullgate.analysis.flow.edits import Edit, Edits
from pullgate.analysis.flow.outline import Flow, Focus, Outline
from pullgate.analysis.guards.inspection import Inspection
from pullgate.analysis.rule import Hit
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot, UnreadableFile

if TYPE_CHECKING:
    from pullgate.analysis.flow.linking import Linker

_MAX_LEVELS = 3
_SUBJECT = "data flow between files"
_NOT_FOLLOWED = "Values were not followed between all files"


class Crossings(Struct):
    """Holds what the other files tell about the flows in the changed ones."""

    hits: dict[str, list[tuple[Hit, bool]]] = {}
    """The new flows by path, each with whether an ignore comment that the change adds silences it."""
    closed: set[tuple[str, str, int]] = set()
    """The sinks that look open in their own file, but get only what another file checks or converts."""

    def refutes(self, hit: Hit) -> bool:
        """Tell whether a hit that was found in one file alone is at one of the closed sinks."""
        return any((hit.rule, sink.path, sink.line) in self.closed for sink in hit.related[-1:])


class _Entry(Struct, frozen=True):
    """Names the functions of a file to run at the head, and their counterparts at the base."""

    path: str
    focus: Focus
    old_path: str
    old_focus: Focus
    cause: str
    """The changed file because of which these functions are run."""
    drops_a_guard: bool = False

    def at_head(self, before: "Linker", after: "Linker") -> Outline:
        """Run the functions, following only what an edit of them has changed."""
        old = partial(before.alone, self.old_path, self.old_focus) if self.focus.lines else Outline
        return after.outline(self.path, self.focus, old=old)

    def opened(self, before: "Linker", after: "Linker") -> set[str]:
        """Return the names of the functions that lead somewhere new, or guard less than they did."""
        now = self.at_head(before, after)
        if self.focus.is_new:
            return set(now.leads)
        return self._weakened(before, after) | self._leading_anew(before, now)

    def _weakened(self, before: "Linker", after: "Linker") -> set[str]:
        if not self.drops_a_guard:
            return set()
        guards = after.alone(self.path, self.focus).guards
        old = before.alone(self.old_path, self.old_focus).guards if guards else {}
        return {name for name in guards.keys() & old.keys() if guards[name].is_weaker_than(old[name])}

    def _leading_anew(self, before: "Linker", now: Outline) -> set[str]:
        if not now.leads:
            return set()
        # Following the base's calls could take a lead away only through a check that the head has dropped.
        old = before.alone(self.old_path, self.old_focus)
        keeps_calls = {call.name for call in old.calls} <= {call.name for call in now.calls}
        if keeps_calls and not _with_new_leads(now, old):
            return set()
        return _with_new_leads(now, self.at_base(before))

    def at_base(self, before: "Linker") -> Outline:
        """Run the same functions as the base has them."""
        return Outline() if self.focus.is_new else before.outline(self.old_path, self.old_focus)


def find_crossing_flows(
    inspection: Inspection, files: Sequence[FileChange], rules: Collection[str]
) -> Crossings:
    """Follow the requests and sinks that the change touches to their callers and callees."""
    crossings = Crossings()
    base, head = inspection.change.base, inspection.change.head
    if base is None or head is None or EVERY_RULE.isdisjoint(rules):
        return crossings
    edits = Edits(head)
    try:
        product = (file for file in files if _is_product(file.path, inspection))
        starts = list(filter(None, map(edits.describe, product)))
    except UnreadableFile as error:
        inspection.notes.append(f"{_NOT_FOLLOWED}: {error}")
        return crossings
    if not starts:
        return crossings
    # Most changes come nowhere near a request or a sink, and never load this.
    from pullgate.analysis.flow.linking import TOO_MANY_CALLS, TOO_MANY_FILES, Linker

    # An edit can open a way in code that is in use, so it goes first if a limit cuts the work short.
    starts.sort(key=lambda edit: edit.file.status == "added")
    before = Linker(base, {file.old_path: file.old for file in files if file.old})
    after = Linker(head, {file.path: file.new for file in files if file.new})
    changed = {file.path: file for file in files}
    try:
        for entry in _entries(starts, before, after, head, inspection):
            flows = entry.at_head(before, after).flows
            # The syntax rules report what a changed file shows by itself.
            own = {flow.sink for flow in after.alone(entry.path, entry.focus).flows}
            if entry.path not in after.failures:
                crossings.closed |= own - {flow.sink for flow in flows}
            if entry.path == entry.cause:
                flows = [flow for flow in flows if flow.sink not in own]
            old_flows = entry.at_base(before).flows if flows else []
            for place, hit, is_silenced in _new_hits(flows, old_flows, changed, changed[entry.cause]):
                crossings.hits.setdefault(place, []).append((hit, is_silenced))
    except UnreadableFile as error:
        inspection.notes.append(f"{_NOT_FOLLOWED}: {error}")
    # The report already says why a changed file could not be parsed.
    failures, limits = after.failures.items(), (TOO_MANY_FILES, TOO_MANY_CALLS)
    inspection.note_unexamined(
        _SUBJECT, {path: why for path, why in failures if path not in changed or why in limits}
    )
    return crossings


def _is_product(path: str, inspection: Inspection) -> bool:
    return not paths.kinds(path, inspection.exists)


def _entries(
    starts: list[Edit], before: "Linker", after: "Linker", head: Snapshot, inspection: Inspection
) -> Iterator[_Entry]:
    """Yield the changed files, and then the files that call a function which now leads somewhere new."""
    from pullgate.analysis.flow.callers import find_callers

    changed = {file.path: file for file in inspection.files}
    level = [_first_entry(edit, before, after) for edit in starts]
    for _ in range(_MAX_LEVELS):
        yield from level
        opened: dict[str, set[str]] = {}
        causes = {entry.path: entry.cause for entry in level}
        for entry in level:
            if names := entry.opened(before, after):
                opened[entry.path] = names
        level = [
            _caller_entry(path, focus, changed.get(path), causes[callee])
            for path, focus, callee in find_callers(opened, head, inspection.files)
            if _is_product(path, inspection)
        ]
    yield from level


def _first_entry(edit: Edit, before: "Linker", after: "Linker") -> _Entry:
    """Start from the edited functions. Add their callers only if the edit changes what a call can lead to."""
    file = edit.file
    focus = replace(_focus_on(file), leading=edit.risky_calls)
    entry = _Entry(file.path, focus, file.old_path, _old_focus_on(file), file.path, edit.drops_a_guard)
    if focus.is_new or focus.leading:
        return entry
    narrow = replace(
        entry,
        focus=replace(entry.focus, spares_callers=True),
        old_focus=replace(entry.old_focus, spares_callers=True),
    )
    # The callers of a new function are edited themselves.
    has_other_callers = any(name.encode() in (file.old or b"") for name in narrow.opened(before, after))
    return entry if has_other_callers else narrow


def _caller_entry(path: str, focus: Focus, edit: FileChange | None, cause: str) -> _Entry:
    if edit is None:
        return _Entry(path, focus, path, focus, cause)
    # The call may take the place of code that had the same hole.
    old_focus = replace(_old_focus_on(edit), leading=focus.leading)
    return _Entry(path, focus, edit.old_path, old_focus, path)


def _old_focus_on(file: FileChange) -> Focus:
    return Focus(lines=tuple((hunk.old_start, hunk.old_count) for hunk in file.hunks))


def _with_new_leads(now: Outline, old: Outline) -> set[str]:
    return {name for name, ends in now.leads.items() if Counter(ends) - Counter(old.leads.get(name, ()))}


def _focus_on(file: FileChange) -> Focus:
    if file.status == "added":
        return Focus(is_new=True)
    return Focus(lines=tuple((hunk.new_start, hunk.new_count) for hunk in file.hunks))


def _new_hits(
    flows: list[Flow], old_flows: list[Flow], changed: dict[str, FileChange], cause: FileChange
) -> Iterator[tuple[str, Hit, bool]]:
    """Place each new flow on the added step nearest to its sink, or else at the edit that caused it."""
    added = {path: {line.number for line in changed[path].added_lines()} for path in changed if flows}
    known = Counter((flow.rule, flow.identity) for flow in old_flows)

    def is_touched(flow: Flow) -> bool:
        return any(step.line in added.get(step.path, ()) for step in flow.trace)

    # Untouched flows claim their old selves first, so that an added twin is the new one.
    for flow in sorted(flows, key=is_touched):
        known[flow.rule, flow.identity] -= 1
        steps = [step for step in reversed(flow.trace) if step.path in changed]
        is_silenced = flow.silenced_on is not None
        was_silenced = is_silenced and flow.silenced_on not in added.get(flow.trace[-1].path, ())
        if known[flow.rule, flow.identity] >= 0 or was_silenced:
            continue
        if step := next((step for step in steps if step.line in added[step.path]), None):
            path, line = step.path, step.line
        elif steps:
            path, line = steps[0].path, _edit_near(changed[steps[0].path], steps[0].line)
        else:
            path, line = cause.path, _edit_near(cause, 1)
        hit = Hit(flow.rule, line, message=flow.message, confidence="high", related=flow.trace)
        yield path, hit, is_silenced


def _edit_near(file: FileChange, line: int) -> int:
    """Return the line at which the hunk that is nearest to this one starts to differ."""
    if not file.hunks:
        return line
    hunk = min(file.hunks, key=lambda each: abs(each.new_start + each.new_count // 2 - line))
    context = list(takewhile(lambda text: text.startswith(b" "), hunk.lines))
    return max(hunk.new_start + min(len(context), hunk.new_count - 1), 1)
