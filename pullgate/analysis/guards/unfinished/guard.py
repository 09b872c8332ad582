"""Runs the checks of `unfinished-code`: placeholder comments, bodies that became stubs, and scratch files."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from pullgate.analysis import paths
from pullgate.analysis.guards.causes import one_for_each_cause
from pullgate.analysis.guards.edits import Edit, edits_of
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.unfinished import RULE
from pullgate.analysis.guards.unfinished.outline import Outline
from pullgate.analysis.guards.unfinished.placeholders import ADMISSION, PLACEHOLDER, PLACEHOLDER_CUE
from pullgate.analysis.guards.unfinished.scratch_files import scratch_reason
from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.wording import counted

_READ_OUTLINE = Task("pullgate.analysis.guards.unfinished.reading:read_outline", Outline)
# These are RE2 patterns. The second is for a line without its indentation.
_EMPTY_VALUE = (
    r"None|null|undefined|[Tt]rue|[Ff]alse|0(?:\.0)?|\"\"|''|.*\bnil|\[\]|\{\}|\(\)|vec!\[\]"
    r"|[\w.:]*(?:new|default|empty\w*|of|resolve)\(\)|Task\.\w+"
)
_STUB_LINE = (
    rf"(?i:{ADMISSION}|unimplemented|UnsupportedOperation)"
    rf"|^(?:pass|\.\.\.|return|(?:return )?(?:[\w.]+\()?(?:{_EMPTY_VALUE})\)?(?: as .*)?);?"
    r"\s*(?:(?:#|//).*)?$"
    r"|\{\s*(?:return\b[^;]{0,12};?\s*)?\}[;,]?$"
)
_OPENS_A_FUNCTION = re.compile(
    rb"(?!\W*(?:if|else|elif|case|default|catch|except|for|while|try)\b).*\(.*[:{]$"
)
# A stub, with a heading, a comment and a docstring, is no longer than this.
_MAX_STUB_LINES = 8
_MIN_WORKING_LINES = 2
_SPARED = ("vendored", "generated", "fixture", "docs", "example")
_MARKUP_AND_DATA = ("css", "scss", "less", "html", "vue", "svelte", "sql", "yml", "yaml", "toml", "xml")


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield each sign that the change left work undone."""
    files = [
        file for file in inspection.files if paths.kinds(file.path, inspection.exists).isdisjoint(_SPARED)
    ]
    yield from one_for_each_cause(_scratch_files(inspection), inspection, RULE.id)

    for file in files:
        if paths.suffix(file.path) in _MARKUP_AND_DATA:
            yield from _placeholder_in_place_of_lines(file)

    # Parsing is kept for the few files whose diff could hold a placeholder or a stub.
    programs = (
        file
        for file in files
        if paths.is_source(file.path) and paths.suffix(file.path) not in _MARKUP_AND_DATA
    )
    suspects = {file.path: file for file in programs if _is_suspect(file)}
    new = _READ_OUTLINE.run({path: file.new for path, file in suspects.items() if file.new is not None})
    old = _READ_OUTLINE.run({path: file.old for path, file in suspects.items() if path in new and file.old})
    inspection.note_unexamined(RULE.id, new.failures)
    for path, outline in new.items():
        yield from _placeholders(suspects[path], old.get(path, Outline()), outline)
        # A test's doubles are stubs on purpose, and `test-weakened` judges the tests themselves.
        if path in old and not paths.is_test(path):
            yield from _stubs(inspection, path, old[path], outline)


def _scratch_files(inspection: Inspection) -> Iterator[Concern]:
    for file in inspection.files:
        reason = scratch_reason(file.path, inspection.exists) if file.status == "added" else None
        if reason and ("/" not in file.path or paths.kinds(file.path, inspection.exists).isdisjoint(_SPARED)):
            yield Concern(file.path, None, reason, "scratch file")


def _is_suspect(file: FileChange) -> bool:
    if file.status == "removed":
        return False
    if file.status != "added" and any(map(_may_leave_a_stub, edits_of(file))):
        return True
    # Each match runs to the end of its line, so the slower pattern reads only those comments.
    cue = compiled(f"{PLACEHOLDER_CUE}.*")
    comments = (comment for hunk in file.hunks for comment in cue.findall(b"\n".join(hunk.lines)))
    return any(re.search(PLACEHOLDER, comment) for comment in comments)


def _may_leave_a_stub(edit: Edit) -> bool:
    """Tell whether an edit gives up, or removes code and leaves a line that a stub could consist of."""
    if any(b"NotImplemented" in line for line in edit.added):
        return True
    if not edit.removed:
        # A `return` at the top leaves the rest of the body in place, and dead.
        returns = [line for line in edit.added[:3] if line.startswith(b"return")]
        is_short = len(edit.added) <= 3 and _OPENS_A_FUNCTION.match(edit.above)
        return bool(is_short) and any(compiled(_STUB_LINE).search(line) for line in returns)
    if len(edit.added) > min(len(edit.removed) + _MIN_WORKING_LINES, _MAX_STUB_LINES):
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


def _placeholder_in_place_of_lines(file: FileChange) -> Iterator[Concern]:
    """Judge a file that isn't parsed, where only the loss of lines tells a placeholder from an example."""
    for edit in edits_of(file):
        if len(edit.added) == 1 and len(edit.removed) > 1 and re.match(PLACEHOLDER, edit.added[0]):
            line = next(each.number for each in file.added_lines() if each.text.strip() == edit.added[0])
            message = (
                f"This comment stands in for {counted(len(edit.removed), 'line')} that the change removes."
            )
            yield Concern(file.path, line, message, "placeholder")
            return


def _stubs(inspection: Inspection, path: str, old: Outline, new: Outline) -> Iterator[Concern]:
    counts = Counter(function.name for function in (*old.functions, *new.functions))
    before = {function.name: function for function in old.functions}
    for function in new.functions:
        earlier = before.get(function.name)
        # Overloads share a name, so they can't be paired by it.
        if earlier is None or earlier.is_stub or counts[function.name] > 2:
            continue
        is_admitted = function.makes_its_result_up and function.admissions - earlier.admissions
        if not function.is_stub and not is_admitted:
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
