"""Presents one side of a changed file to the rules that read text."""

from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from typing import Any

from pullgate.analysis import paths
from pullgate.analysis.patterns import compiled
from pullgate.analysis.secrets.scan import find_secrets
from pullgate.analysis.secrets.secret import Secret
from pullgate.change.model import FileChange


class FileText:
    """Holds the whole file where it is known, or else the lines that the patch shows.

    Rules search `data` in one pass; lines are only split and numbered once something is found.
    """

    def __init__(self, file: FileChange, *, before: bool = False, exists: paths.Exists | None = None) -> None:
        self.file = file
        self.path = file.old_path if before else file.path
        self.kinds = paths.kinds(self.path, exists)
        """The file's roles in its repository."""
        self._before = before
        # For a patch, this holds the real number of each line of `data`.
        self._numbers: list[int] | None = None
        self._searched: dict[str, bool] = {}
        data = file.old if before else file.new
        if data is None:
            data, self._numbers = self._from_patch()
        data = data.removeprefix(BOM_UTF8)
        self.data = data.replace(b"\r\n", b"\n").removesuffix(b"\r") if b"\r" in data else data

    def _from_patch(self) -> tuple[bytes, list[int]]:
        marks = (b" ", b"-" if self._before else b"+")
        lines: list[bytes] = []
        numbers: list[int] = []
        for hunk in self.file.hunks:
            shown = [line[1:] for line in hunk.lines if line[:1] in marks]
            start = hunk.old_start if self._before else hunk.new_start
            lines += shown
            numbers += range(start, start + len(shown))
        return b"\n".join(lines), numbers

    @cached_property
    def changed(self) -> Collection[int]:
        """Return the numbers of the lines that the change adds or, on the old side, removes."""
        file = self.file
        if file.status == ("removed" if self._before else "added") and self._numbers is None:
            line_count = self.data.count(b"\n")
            if self.data and not self.data.endswith(b"\n"):
                line_count += 1
            return range(1, line_count + 1)
        return {line.number for line in (file.removed_lines() if self._before else file.added_lines())}

    @cached_property
    def secrets(self) -> list[Secret]:
        """Return all of the file's secrets in order, whether their lines changed or not."""
        return find_secrets(self.data)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, BytesIO(self.data + b"\n")))]

    def number_of(self, index: int) -> int:
        """Return the number in the file of the line at this index of `data`, which counts from 0."""
        return self._numbers[index] if self._numbers else index + 1

    def number_at(self, offset: int) -> int:
        """Return the number of the line that holds this offset of `data`."""
        return self.number_of(bisect_right(self._line_starts, offset) - 1)

    def span(self, number: int) -> tuple[int, int]:
        """Return where a line lies in `data`. The range is empty for a line that isn't known."""
        index = number - 1 if self._numbers is None else bisect_right(self._numbers, number) - 1
        if not 0 <= index < len(self._line_starts) - 1 or self.number_of(index) != number:
            return 0, 0
        return self._line_starts[index], self._line_starts[index + 1] - 1

    def line(self, number: int) -> bytes:
        """Return a line without its line break, or nothing if it isn't known."""
        start, end = self.span(number)
        return self.data[start:end]

    def contains(self, pattern: str) -> bool:
        """Return whether one of our RE2 patterns matches anywhere. The file is searched once for each."""
        if pattern not in self._searched:
            self._searched[pattern] = compiled(pattern).search(self.data) is not None
        return self._searched[pattern]

    def first_changed(self, secret: Secret) -> int | None:
        """Return the first of a secret's lines that the change touches."""
        lines = range(self.number_at(secret.start), self.number_at(secret.end - 1) + 1)
        return next((number for number in lines if number in self.changed), None)

    def changed_matches(self, regex: Any) -> Iterator[tuple[int, Any]]:
        """Yield the first match on each changed line, with the line's number."""
        position = 0
        while position < len(self.data) and (match := regex.search(self.data, position)):
            number = self.number_at(match.start())
            if number in self.changed:
                yield number, match
            position = self.data.find(b"\n", match.start()) + 1 or len(self.data)
