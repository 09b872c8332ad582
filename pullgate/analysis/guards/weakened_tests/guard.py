"""Chooses the files that `test-weakened` reads, and has them parsed."""

import re
from collections.abc import Iterator, Sequence

from pullgate.analysis import paths
from pullgate.analysis.guards.edits import Edit, edits_of
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.configuration import tests_left_out
from pullgate.analysis.guards.weakened_tests import RULE
from pullgate.analysis.guards.weakened_tests.exit_status import forced_success
from pullgate.analysis.guards.weakened_tests.model import OUTLINE, ComparedFile, Outline
from pullgate.analysis.guards.weakened_tests.run_detection import new_run_detection
from pullgate.analysis.guards.weakened_tests.snapshots import rerecorded_snapshots
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.engine import ONLY_A_PATCH
from pullgate.change.model import FileChange

_LANGUAGES = frozenset(
    {"python", "javascript", "typescript", "tsx", "go", "java", "kotlin", "csharp", "ruby", "rust", "php"}
    | {"swift", "c", "cpp"}
)
# Lines that are only added weaken a test by skipping it, leaving it early, wrapping a part of it, or
# standing in for the code under test.
_MAY_WEAKEN = (
    r"(?i)skip|ignore|disabled|enabled|xfail|expect\w*fail|\.fail|pending|omit|assume|explicit|inconclusive"
    r"|incomplete|should_panic|knownissue|nottest|__test__|\.pass\b|cfg|build |\.only|\.todo|\.fixme|requires"
    r"|\b(?:return|next|exit|_exit|if|unless|catch|rescue|except)\b|catching|/\*|=begin|\"\"\"|'''"
    r"|continue|mock|patch|setattr|stub|when\(|allow\(|\bfor _|AssertionError|retry"
    r"|(?m:^\s*(?:@|def test|\w+ = \S+$))"
)
_LITERAL = rb"""\b\d[\d_.]*|"[^"\n]*"|'[^'\n]*'"""
_MAY_BE_A_LIMIT = (
    r"(?i)[<>]|\d\.\d|approx|almost|close|near|within|delta|tol|epsilon|places|less|greater|above|below"
    r"|most|least|[_.][lg][te]\b|mock|patch|\b(?:if|or)\b|\|\||^\w+ = "
)


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each test that the change weakens."""
    yield from _compare_tests(inspection)
    yield from _moved_out_of_the_run(inspection)
    yield from new_run_detection(inspection)
    yield from forced_success(inspection)
    yield from rerecorded_snapshots(inspection)
    yield from tests_left_out(inspection)


def _moved_out_of_the_run(inspection: Inspection) -> Iterator[Concern]:
    renamed = (file for file in inspection.files_with_origins if file.previous_path)
    moved = [file for file in renamed if _had_tests(file, inspection) and _has_tests(file, inspection)]
    if moved:
        from pullgate.analysis.guards.weakened_tests.uncollected import moved_out_of_the_run

        yield from moved_out_of_the_run(inspection, moved)


def _compare_tests(inspection: Inspection) -> list[Concern]:
    files = [
        file
        for file in inspection.files_with_origins
        if _had_tests(file, inspection) or _has_tests(file, inspection)
    ]
    is_code_edited = any(
        paths.is_code(file.path) and not _has_tests(file, inspection) for file in inspection.files
    )
    suspects = [
        file
        for file in files
        if _had_tests(file, inspection) and _may_be_weakened(file, is_code_edited=is_code_edited)
    ]
    if not suspects:
        return []
    # Most changes can weaken no test, and are spared these imports.
    from pullgate.analysis.guards.weakened_tests.comparison import Comparison
    from pullgate.analysis.guards.weakened_tests.distant_skips import DistantSkips
    from pullgate.analysis.guards.weakened_tests.messages import concerns_about
    from pullgate.analysis.guards.weakened_tests.shared_assertions import SharedAssertions
    from pullgate.analysis.guards.weakened_tests.tested_code import TestedCode

    head = inspection.change.head
    context = TestedCode(inspection.change.files), SharedAssertions(head), DistantSkips(head)
    compared = _outlines(suspects, inspection)
    weakenings = Comparison(compared, *context).weakenings()
    # The other files matter only as places that something may have moved to.
    suspect_paths = {file.path for file in suspects}
    others = [file for file in files if file.path not in suspect_paths]
    if weakenings and others:
        compared += _outlines(others, inspection)
        weakenings = Comparison(compared, *context).weakenings()

    in_scope = [each for each in weakenings if inspection.is_in_scope(RULE.id, each.path)]
    return list(concerns_about(in_scope, by_agent=inspection.change.by_agent))


def _had_tests(file: FileChange, inspection: Inspection) -> bool:
    return file.status != "added" and _holds_tests(file.old_path, file.old, inspection)


def _has_tests(file: FileChange, inspection: Inspection) -> bool:
    if file.status == "removed" or not _holds_tests(file.path, file.new, inspection):
        return False
    # pytest and Go find tests by the name of their file.
    if file.previous_path and paths.suffix(file.path) in ("py", "go"):
        return paths.is_test(paths.file_name(file.path)) or not paths.is_test(
            paths.file_name(file.previous_path)
        )
    return True


def _holds_tests(path: str, content: bytes | None, inspection: Inspection) -> bool:
    language = language_of(path, content or b"")
    kinds = paths.kinds(path, inspection.exists)
    if language not in _LANGUAGES or not kinds.isdisjoint(("fixture", "vendored", "generated")):
        return False
    # Rust keeps its unit tests beside the code.
    return "test" in kinds or (language == "rust" and b"test]" in (content or b""))


def _may_be_weakened(file: FileChange, *, is_code_edited: bool) -> bool:
    """Tell from the diff alone whether a file's tests are worth parsing."""
    if file.status != "modified":
        return True
    for edit in edits_of(file):
        if is_code_edited and edit.removed and _changes_only_values(edit):
            continue
        if edit.removed or compiled(_MAY_WEAKEN).search(b"\n".join(edit.added)):
            return True
    return False


def _changes_only_values(edit: Edit) -> bool:
    """Tell whether an edit swaps some literals for others, on lines that set no limit or tolerance."""
    before, after = (b"\n".join(lines) for lines in (edit.removed, edit.added))
    is_same_code = re.sub(_LITERAL, b"0", before) == re.sub(_LITERAL, b"0", after)
    # The same text, differently indented, may have moved into or out of a block.
    return is_same_code and before != after and not compiled(_MAY_BE_A_LIMIT).search(after)


def _outlines(files: Sequence[FileChange], inspection: Inspection) -> list[ComparedFile]:
    """Parse both versions of each file. One that can't be read in full is left out, with a note."""
    unexamined: dict[str, str] = {}
    old_contents, new_contents = {}, {}
    old_lines, new_lines = {}, {}
    for file in files:
        had_tests, has_tests = _had_tests(file, inspection), _has_tests(file, inspection)
        if (had_tests and file.old is None) or (has_tests and file.new is None):
            unexamined[file.path] = file.unread or ONLY_A_PATCH
            continue
        if had_tests:
            old_contents[file.old_path] = file.old or b""
        if has_tests:
            new_contents[file.path] = file.new or b""
        if had_tests and has_tests:
            old_touched, new_touched = file.touched_lines()
            old_lines[file.old_path], new_lines[file.path] = sorted(old_touched), sorted(new_touched)
    old, new = OUTLINE.run(old_contents, old_lines), OUTLINE.run(new_contents, new_lines)

    compared = []
    for file in files:
        before = old.get(file.old_path, Outline()) if file.status != "added" else Outline()
        after = new.get(file.path, Outline())
        if failure := old.failures.get(file.old_path) or new.failures.get(file.path):
            unexamined[file.path] = failure
        elif after.has_syntax_error and not before.has_syntax_error and file.status != "added":
            unexamined[file.path] = "its new version doesn't parse"
        elif file.path not in unexamined:
            compared.append(ComparedFile(file, before, after))
    inspection.note_unexamined(RULE.id, unexamined)
    return compared
