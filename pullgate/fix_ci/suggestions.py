"""Divides a patch into the suggestions that GitHub lets a person apply with one click."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby

from msgspec import Struct

from pullgate.change.model import FileChange
from pullgate.review.comments.markdown import can_suggest


class Suggestion(Struct, frozen=True):
    """Replaces the lines from `start_line` to `line` of a file."""

    path: str
    start_line: int
    line: int
    lines: tuple[str, ...]
    """The new lines. With none, the range is deleted."""
    key: str
    """A hash of the path and the old lines, so that another wording of the fix is the same suggestion."""


@dataclass
class _Replacement:
    """Replaces the old lines from `first` to `last`. An insertion before `first` has `last == first - 1`."""

    first: int
    last: int
    new_lines: list[str]


def suggestions_for(file: FileChange) -> Iterator[Suggestion]:
    """Yield one suggestion for each run of changed lines."""
    old_lines = [line.removesuffix("\r") for line in (file.old or b"").decode().split("\n")]
    replacements: list[_Replacement] = []
    for run in _changed_runs(file):
        # A suggestion must replace at least one line, so an insertion takes a neighbouring line along.
        line_above = run.first - 1
        if run.last >= run.first:
            replacements.append(run)
        elif run.first == 1:
            replacements.append(_Replacement(1, 1, [*run.new_lines, old_lines[0]]))
        elif replacements and replacements[-1].last == line_above:
            replacements[-1].new_lines += run.new_lines
        else:
            replacements.append(
                _Replacement(line_above, line_above, [old_lines[line_above - 1], *run.new_lines])
            )
    for each in replacements:
        yield Suggestion(
            file.path, each.first, each.last, tuple(each.new_lines), _key(file.path, old_lines, each)
        )


def can_be_posted(suggestion: Suggestion, displayed: FileChange | None) -> bool:
    """Tell whether GitHub takes the suggestion, given the file as the pull request's diff shows it."""
    # GitHub would read a lone empty line as a deletion.
    if displayed is None or suggestion.lines == ("",) or not can_suggest("\n".join(suggestion.lines)):
        return False
    # It takes a range only within one hunk.
    return any(
        hunk.new_start <= suggestion.start_line and suggestion.line < hunk.new_start + hunk.new_count
        for hunk in displayed.hunks
    )


def _changed_runs(file: FileChange) -> Iterator[_Replacement]:
    """Yield each run of added and removed lines in the file's hunks."""
    for hunk in file.hunks:
        next_old_line = hunk.old_start
        # A backslash starts the remark "No newline at end of file".
        rows = [row for row in hunk.lines if not row.startswith(b"\\")]
        for is_context, group in groupby(rows, key=lambda row: row.startswith(b" ")):
            run = list(group)
            added = [row[1:].decode().removesuffix("\r") for row in run if row.startswith(b"+")]
            first = next_old_line
            next_old_line += len(run) - len(added)
            if not is_context:
                yield _Replacement(first, next_old_line - 1, added)


def _key(path: str, old_lines: list[str], replacement: _Replacement) -> str:
    """Hash what a suggestion replaces. Posted comments hold this key, so its form must stay."""
    above = old_lines[: replacement.first - 1]
    replaced = old_lines[replacement.first - 1 : replacement.last]
    equal_lines_above = above.count(replaced[0])
    identity = "\0".join([path, str(equal_lines_above), *replaced])
    return blake2b(identity.encode(), digest_size=8).hexdigest()
