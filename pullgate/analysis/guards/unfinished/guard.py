"""Runs the checks of `unfinished-code`: placeholder comments, bodies that became stubs, and scratch files."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from pullgate.analysis import paths
from pullgate.analysis.guards.edits import Edit, edits_of
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.unfinished import RULE
from pullgate.analysis.guards.unfinished.outline import Outline
from pullgate.analysis.guards.unfinished.placeholders import PLACEHOLDER, PLACEHOLDER_CUE
from pullgate.analysis.guards.unfinished.scratch_files import scratch_reason
from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.wording import counted

_READ_OUTLINE = Task("pullgate.analysis.guards.unfinished.reading:read_outline", Outline)
# This is an RE2 pattern for a line, without its indentation.
_STUB_LINE = (
    r"(?i:not.{0,5}implemented|unimplemented|\b(?:todo|fixme|stub|placeholder)\b|for now|hard-?coded)"
    r"|^(?:pass|\.\.\.|return|(?:return )?(?:None|null|nil.*|undefined|[Tt]rue|[Ff]alse|0|\"\"|''"
    r"|\[\]|\{\}|Ok\(\(\)\)));?\s*(?:(?:#|//).*)?$"
    r"|\{\s*(?:return\b[^;]{0,12};?\s*)?\}[;,]?$"
)
# A stub, with a heading, a comment and a docstring, is no longer than this.
_MAX_STUB_LINES = 8
_MIN_WORKING_LINES = 2
_MAX_SCRATCH_COMMENTS = 3


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield each sign that the change left work undone."""
    spared = ("vendored", "generated", "fixture", "docs", "example")
    files = [
        file for file in inspection.files if paths.kinds(file.path, inspection.exists).isdisjoint(spared)
    ]
    yield from _scratch_files(inspection, files)

    # Parsing is kept for the few files whose diff could hold a placeholder or a stub.
    suspects = {file.path: file for file in files if paths.is_source(file.path) and _is_suspect(file)}
    new = _READ_OUTLINE.run({path: file.new for path, file in suspects.items() if file.new is not None})
    old = _READ_OUTLINE.run({path: file.old for path, file in suspects.items() if path in new and file.old})
    inspection.note_unexamined(RULE.id, new.failures)
    for path, outline in new.items():
        yield from _placeholders(suspects[path], old.get(path, Outline()), outline)
        # A test's doubles are stubs on purpose, and `test-weakened` judges the tests themselves.
        if path in old and not paths.is_test(path):
            yield from _stubs(inspection, path, old[path], outline)


def _scratch_files(inspection: Inspection, files: list[FileChange]) -> Iterator[Concern]:
    reasons = {
        file.path: scratch_reason(file.path, inspection.exists) for file in files if file.status == "added"
    }
    found = [(path, reason) for path, reason in reasons.items() if reason]
    for index, (path, reason) in enumerate(found):
        yield Concern(path, None, reason, "scratch file", None if index < _MAX_SCRATCH_COMMENTS else "info")


def _is_suspect(file: FileChange) -> bool:
    if file.status == "removed":
        return False
    if file.status != "added" and any(map(_may_leave_a_stub, edits_of(file))):
        return True
    is_cued = any(compiled(PLACEHOLDER_CUE).search(b"\n".join(hunk.lines)) for hunk in file.hunks)
    return is_cued and any(re.search(PLACEHOLDER, line.text) for line in file.added_lines())


def _may_leave_a_stub(edit: Edit) -> bool:
    """Tell whether an edit gives up, or removes code and leaves a line that a stub could consist of."""
    if any(b"NotImplemented" in line for line in edit.added):
        return True
    if not edit.removed or len(edit.added) > min(len(edit.removed) + _MIN_WORKING_LINES, _MAX_STUB_LINES):
        return False
    code = [line for line in (edit.above, *edit.added, edit.below) if not line.startswith(b"//")]
    is_emptied = any(line.endswith(b"{") and following.startswith(b"}") for line, following in pairwise(code))
    # What was the last line of a function may be all that is left of it.
    left = (
        edit.added
        if edit.added and not edit.added[-1].startswith((b"#", b"//"))
        else [*edit.added, edit.below]
    )
    return is_emptied or any(compiled(_STUB_LINE).search(line) for line in left)


def _placeholders(file: FileChange, old: Outline, new: Outline) -> Iterator[Concern]:
    added = {line.number for line in file.added_lines()}
    lines = [line for line in new.placeholders if line in added]
    if lines and len(new.placeholders) > len(old.placeholders):
        message = "This comment stands in for code that is not here."
        for hunk in file.hunks:
            lost = hunk.old_count - hunk.new_count
            if hunk.new_start <= lines[0] < hunk.new_start + hunk.new_count and lost > 0:
                message += f" The file has {counted(lost, 'line')} fewer at this place."
        yield Concern(file.path, lines[0], message, "placeholder")


def _stubs(inspection: Inspection, path: str, old: Outline, new: Outline) -> Iterator[Concern]:
    counts = Counter(function.name for function in (*old.functions, *new.functions))
    before = {function.name: function for function in old.functions}
    for function in new.functions:
        earlier = before.get(function.name)
        # Overloads share a name, so they can't be paired by it.
        if not function.is_stub or earlier is None or earlier.is_stub or counts[function.name] > 2:
            continue
        # A new decorator may do the work, or declare the function abstract.
        if function.decorators - earlier.decorators:
            continue
        is_kept = any(each.code_lines == earlier.code_lines for each in new.functions)
        if len(earlier.code_lines) < _MIN_WORKING_LINES or is_kept:
            continue
        if not _was_moved(inspection, earlier.code_lines):
            message = f"The working body of `{function.name}` is replaced by a stub."
            yield Concern(path, function.line, message, f"stub {function.name}")


def _was_moved(inspection: Inspection, code_lines: list[str]) -> bool:
    """Tell whether most of these lines are added elsewhere, as when a method goes to a subclass."""
    added = {line.text.strip() for file in inspection.files for line in file.added_lines()}
    return 2 * sum(line.encode() in added for line in code_lines) > len(code_lines)
