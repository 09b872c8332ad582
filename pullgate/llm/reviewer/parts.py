"""Splits a change into parts that fit one request each, keeping together what belongs together."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from pullgate.analysis import paths
from pullgate.escaping import shorten
from pullgate.llm.masking import shown_path
from pullgate.llm.reviewer.diffs import FileDiff
from pullgate.llm.workspace import IDENTIFIER

# A fresh, added row may take half of a section instead, since it counts as unread unless it is shown whole.
_MAX_ROW_LENGTH = 2000


class Section:
    """Holds the rows of one file that go into one request. Only a very large diff has several sections."""

    def __init__(self, diff: FileDiff, indices: list[int], width: int) -> None:
        self.diff = diff
        self.indices = indices
        self._width = width

    @cached_property
    def fresh(self) -> list[int]:
        """Return the indices of its fresh rows."""
        return [index for index in self.indices if index in self.diff.fresh]

    @property
    def fully_shown(self) -> list[int]:
        """Return the indices of its fresh rows, without the added ones that are too long to show whole."""
        rows = self.diff.rows
        return [i for i in self.fresh if rows[i].mark == "-" or len(rows[i].text) <= self._width]

    @cached_property
    def listing(self) -> str:
        """Return the text that the model reads."""
        listed = [heading(self.diff)]
        previous = None
        for index in self.indices:
            row = self.diff.rows[index]
            if previous and row.position > previous.position + 1:
                listed.append("~")
            listed.append(_row_text(self.diff, index, self._width))
            previous = row
        return "\n".join(listed)

    @cached_property
    def words(self) -> set[str]:
        """Return the identifiers in it."""
        return set(IDENTIFIER.findall(self.listing))


Part = list[Section]


def heading(diff: FileDiff) -> str:
    """Name a file, and say what happened to it."""
    status: str = diff.file.status
    if diff.file.previous_path:
        status = f"renamed from {shown_path(diff.old_path)}"
    return f"File: {shown_path(diff.path)} ({status})"


def choose_sections(diffs: Iterable[FileDiff], budget: int, room: int) -> list[Section]:
    """Return the sections that fit `budget` characters in all. None is larger than `room`."""
    chosen = []
    for diff in sorted(diffs, key=_priority):
        for section in _sections(diff, min(room, budget)):
            if len(section.listing) > budget:
                break
            budget -= len(section.listing)
            chosen.append(section)
    return chosen


def group_sections(sections: list[Section], room: int) -> list[Part]:
    """Pack sections into parts. Each part starts with one section, and fills up with its closest ones."""
    parts = []
    while sections:
        first, *others = sections
        part, free, sections = [first], room - len(first.listing), []
        for section in sorted(others, key=lambda other: _closeness(first, other), reverse=True):
            if len(section.listing) <= free:
                part.append(section)
                free -= len(section.listing)
            else:
                sections.append(section)
        sections.sort(key=lambda section: (_priority(section.diff), section.indices[0]))
        parts.append(part)
    return parts


def _priority(diff: FileDiff) -> tuple[bool, bool, bool, int, str]:
    """Put product code first, and small changes before large ones, so that one giant can't take it all."""
    is_deleted = diff.file.status == "removed"
    return (
        not paths.is_product(diff.path),
        not paths.is_code(diff.path),
        is_deleted,
        len(diff.fresh),
        diff.path,
    )


def _closeness(one: Section, other: Section) -> tuple[bool, int]:
    """Rank a pair by whether either file names the other, as an import does, and then by shared folders."""
    one_path, other_path = PurePosixPath(one.diff.path), PurePosixPath(other.diff.path)
    names_other = one_path.stem in other.words or other_path.stem in one.words
    return names_other, len(set(one_path.parents) & set(other_path.parents))


def _sections(diff: FileDiff, room: int) -> Iterator[Section]:
    """Cut a file's rows into sections of at most `room` characters, and yield those with fresh rows."""
    room -= len(heading(diff))
    width = room // 2
    if width <= 0:
        return
    pieces: list[list[int]] = [[]]
    size = 0
    for index in diff.rows_to_show():
        needed = len(_row_text(diff, index, width)) + len("\n~\n")
        if size + needed > room:
            pieces.append([])
            size = 0
        pieces[-1].append(index)
        size += needed
    sections = (Section(diff, piece, width) for piece in pieces)
    yield from (section for section in sections if section.fresh)


def _row_text(diff: FileDiff, index: int, width: int) -> str:
    """Write a row with its mark and number, cut to `width`. The mark of a reviewed row is in brackets."""
    row = diff.rows[index]
    was_reviewed = row.mark != " " and index not in diff.fresh
    is_shown_whole = row.mark == "+" and not was_reviewed and len(row.text) <= width
    if not is_shown_whole:
        width = min(width, _MAX_ROW_LENGTH)
    mark = f"({row.mark})" if was_reviewed else row.mark
    return f"{mark}{row.number}|{shorten(row.text, width)}"
