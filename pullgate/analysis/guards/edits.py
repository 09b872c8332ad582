"""Splits a file's diff into its single edits, by which a guard decides whether to parse the file at all."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from pullgate.change.model import FileChange


class Edit(Struct, frozen=True):
    """Holds a run of changed lines and the unchanged line on each side. None has its sign or indentation."""

    above: bytes
    removed: list[bytes]
    added: list[bytes]
    below: bytes


def edits_of(file: FileChange) -> Iterator[Edit]:
    """Yield each edit, without its empty lines."""
    for hunk in file.hunks:
        lines = [line for line in hunk.lines if line[1:].strip() and not line.startswith(b"\\")]
        position = 0
        for is_unchanged, group in groupby(lines, key=lambda line: line.startswith(b" ")):
            run = list(group)
            if not is_unchanged:
                removed = [line[1:].strip() for line in run if line.startswith(b"-")]
                added = [line[1:].strip() for line in run if line.startswith(b"+")]
                above = lines[position - 1] if position else b""
                below = lines[position + len(run)] if position + len(run) < len(lines) else b""
                yield Edit(above.strip(), removed, added, below.strip())
            position += len(run)
