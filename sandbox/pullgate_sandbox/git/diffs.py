"""Splits git's own diff output by file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

RAW_ENTRY = re.compile(rb":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]*)|([A-Z]))\0([^\0]*)\0")
HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
STATUSES = {b"A": "added", b"D": "removed", b"M": "modified", b"T": "changed", None: "renamed"}
MOST_PATCH_LINES = 2000
MOST_PATCH_BYTES = 500_000


class Row(NamedTuple):
    """One line of a patch. Hunk headers have no line number on either side."""

    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True, slots=True)
class FileDiff:
    path: str
    previous_path: str | None
    status: str
    oid: str
    header: bytes
    hunks: bytes
    additions: int
    deletions: int

    @property
    def patch(self) -> str | None:
        """As the API gives it: absent for binary, large and merely renamed files."""
        too_large = self.additions + self.deletions > MOST_PATCH_LINES or len(self.hunks) > MOST_PATCH_BYTES
        if too_large or not self.hunks:
            return None
        return self.hunks.removesuffix(b"\n").decode(errors="replace")

    def _ranges(self) -> Iterator[tuple[range, range]]:
        for match in HUNK_HEADER.finditer(self.hunks):
            old, old_count, new, new_count = (int(number or 1) for number in match.groups())
            yield range(old, old + old_count), range(new, new + new_count)

    def hunk_of(self, side: str, line: int) -> int | None:
        hunks = enumerate(self._ranges())
        return next((index for index, sides in hunks if line in sides[side == "RIGHT"]), None)

    def rows(self) -> Iterator[Row]:
        old = new = 0
        for line in self.hunks.split(b"\n")[:-1]:
            if match := HUNK_HEADER.match(line):
                old, new = int(match[1]), int(match[3])
            in_old, in_new = line[:1] in b" -", line[:1] in b" +"
            yield Row(old if in_old else None, new if in_new else None, line.decode(errors="replace"))
            old += in_old
            new += in_new

    def follow(self, line: int) -> int | None:
        """Where a line of the old file is in the new one; None when it changed."""
        shift = 0
        for old, new in self._ranges():
            if line in old:
                return next(row.new for row in self.rows() if row.old == line)
            if line > old.start:
                shift += len(new) - len(old)
        return line + shift


def parse_diff(output: bytes) -> tuple[FileDiff, ...]:
    """Read `git diff-tree --raw -p -z`: raw entries, a NUL, then patches in the same order."""
    entries, position = [], 0
    while match := RAW_ENTRY.match(output, position):
        entries.append(match.groups())
        position = match.end()
    sections = iter(re.split(rb"(?m)^(?=diff --git )", output[position + 1 :])[1:])
    files = []
    for old_oid, new_oid, previous, letter, path in entries:
        # git shows a change of type as a removal and an addition.
        removal = next(sections) if letter == b"T" else b""
        header, separator, rest = next(sections).partition(b"\n@@ ")
        hunks = b"@@ " + rest if separator else b""
        files.append(
            FileDiff(
                path=path.decode(errors="replace"),
                previous_path=previous.decode(errors="replace") if previous else None,
                status=STATUSES[letter],
                oid=(old_oid if letter == b"D" else new_oid).decode(),
                header=removal + header + separator[:1],
                hunks=hunks,
                additions=hunks.count(b"\n+"),
                deletions=hunks.count(b"\n-") + removal.partition(b"\n@@ ")[2].count(b"\n-"),
            )
        )
    return tuple(files)
