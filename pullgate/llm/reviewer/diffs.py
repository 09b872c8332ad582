"""Turns each changed file into masked rows, and marks those that no earlier review has read.

Such a row is called *fresh*. On a first review, every added or removed row is.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from pullgate.change.model import FileChange
from pullgate.llm.workspace import Lines, Workspace

CONTEXT_LINES = 20
# Unchanged lines this near to a changed one count as touched. GitHub's diff shows as many.
TOUCHED_LINES = 3


class Row(Struct, frozen=True):
    """Holds a line of a diff."""

    mark: Literal["+", "-", " "]
    number: int
    """Its number in the new file or, for a removed line, in the old one."""
    position: int
    """Its number in the new file or, for a removed line, that of the line that now follows it."""
    text: str


class FileDiff:
    """Holds every known line of a changed file, with the removed lines among them."""

    def __init__(self, file: FileChange, workspace: Workspace) -> None:
        self.file = file
        self.path = file.path
        self.old_path = file.old_path
        new, old = workspace.lines(self.path) or {}, workspace.lines(self.old_path, "base") or {}
        self.rows = list(_rows(file, new, old))
        self.changed = [index for index, row in enumerate(self.rows) if row.mark != " "]
        """The indices of the added and removed rows."""
        self.fresh = set(self.changed)
        """The indices of the changed rows that are still to be reviewed."""

    @cached_property
    def signatures(self) -> dict[int, int]:
        """Return a checksum for each changed row, by its index.

        It holds no line number, so that a rebase leaves it alone. It does hold any unchanged neighbour, so
        that the same line in another place gets another.
        """
        signatures = {}
        for index in self.changed:
            row = self.rows[index]
            around = self.rows[max(index - 1, 0) : index + 2]
            texts = [each.mark + each.text for each in around if each is row or each.mark == " "]
            signatures[index] = checksum(texts)
        return signatures

    def set_aside(self, reviewed: Sequence[int]) -> None:
        """Leave only those rows fresh that differ from the `signatures` that earlier reviews have read."""
        signatures = list(self.signatures.values())
        self.fresh = set()
        for operation, _, _, start, end in SequenceMatcher(None, reviewed, signatures).get_opcodes():
            if operation == "delete":
                # A push took back some of the change. The rows on either side of the gap stand for that.
                start, end = max(start - 1, 0), end + 1
            if operation != "equal":
                self.fresh.update(self.changed[start:end])

    @cached_property
    def index_of(self) -> dict[tuple[bool, int], int]:
        """Return each row's index, by whether it is removed and by its number."""
        return {(row.mark == "-", row.number): index for index, row in enumerate(self.rows)}

    def is_touched(self, index: int) -> bool:
        """Tell whether a row is fresh, or is an unchanged row right beside a fresh one."""
        if self.rows[index].mark != " ":
            return index in self.fresh
        return not self.fresh.isdisjoint(range(index - TOUCHED_LINES, index + TOUCHED_LINES + 1))

    def rows_to_show(self) -> list[int]:
        """Return the indices of the fresh rows and of those around them, in order."""
        shown: list[int] = []
        for index in sorted(self.fresh):
            first = max(index - CONTEXT_LINES, shown[-1] + 1 if shown else 0)
            shown += range(first, min(index + CONTEXT_LINES + 1, len(self.rows)))
        return shown


def checksum(lines: Iterable[str]) -> int:
    """Return a number that stands for some lines. With a CRC, an author could forge "reviewed" lines."""
    return int.from_bytes(blake2b("\n".join(lines).encode(), digest_size=8).digest(), "big")


def file_diffs(workspace: Workspace) -> dict[str, FileDiff]:
    """Return the diff of each file that a model may see, by its path."""
    return {
        path: FileDiff(file, workspace)
        for path, file in workspace.changed_files.items()
        if not workspace.holds_credentials(path)
    }


def _rows(file: FileChange, new: Lines, old: Lines) -> Iterator[Row]:
    added = {line.number for line in file.added_lines()}
    rows = [Row("+" if number in added else " ", number, number, text) for number, text in new.items()]
    for hunk in file.hunks:
        old_number = hunk.old_start
        # A hunk with no new lines names the line before it.
        position = hunk.new_start if hunk.new_count else hunk.new_start + 1
        for line in hunk.lines:
            if line.startswith(b"-"):
                rows.append(Row("-", old_number, position, old.get(old_number, "")))
            old_number += line.startswith((b" ", b"-"))
            position += line.startswith((b" ", b"+"))
    yield from sorted(rows, key=lambda row: (row.position, row.mark != "-", row.number))
