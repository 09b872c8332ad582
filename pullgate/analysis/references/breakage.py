"""Gathers the references that one cause breaks into one finding, on the line of that cause."""

import re
from collections.abc import Iterable
from functools import cached_property
from posixpath import dirname

from msgspec import Struct

from pullgate.analysis.finding import Related
from pullgate.analysis.guards.inspection import Concern, line_near_removal
from pullgate.analysis.references.facts import Definition
from pullgate.analysis.references.file_tree import FileTree, folders_above
from pullgate.change.model import Change, FileChange


class Cause(Struct, frozen=True):
    """Names the line of the head that broke a reference. It has no line if a whole file went or moved."""

    path: str
    line: int | None = None


class Breakage(Struct, frozen=True):
    """Describes one reference that the head breaks and the base doesn't."""

    path: str
    line: int
    name: str
    message: str
    is_certain: bool
    cause: Cause | None = None
    """None if the reference itself is what is new."""
    definition: Related | None = None


class Edits:
    """Says which lines a change touches, and where the removed ones were."""

    def __init__(self, change: Change) -> None:
        self.by_old_path = {each.old_path: each for each in change.files if each.status != "added"}
        self.by_new_path = {each.path: each for each in change.files if each.status != "removed"}
        self._causes_by_folder: dict[str, Cause] = {}
        self._causes_by_move: dict[tuple[str, str], Cause] = {}

    def old_path(self, path: str) -> str | None:
        """Return the path that a file of the head had in the base, or None if it is new."""
        file = self.by_new_path.get(path)
        if file is None:
            return path
        return None if file.status == "added" else file.old_path

    def removal(self, old_path: str, line: int = 0, last_line: int = 0) -> Cause | None:
        """Return where the head shows that one of these lines of the base went. Line 0 is the whole file."""
        file = self.by_old_path.get(old_path)
        if file is None:
            return None
        if file.status == "removed" or (file.status == "renamed" and not line):
            return Cause(file.path)
        removed = (
            each.number for each in file.removed_lines() if line <= each.number <= max(line, last_line)
        )
        number = next(removed, None)
        return None if number is None else Cause(file.path, line_near_removal(file, number))

    def with_its_folder(self, cause: Cause, head: FileTree) -> Cause:
        """Return one cause for all the files of a folder that went or moved as a whole."""
        file = self.by_new_path.get(cause.path)
        if file is not None and file.status != "renamed":
            return cause
        old_path = file.old_path if file else cause.path
        gone = [folder for folder in folders_above(old_path) if not head.has_folder(folder)]
        if not gone:
            return cause
        if gone[-1] not in self._causes_by_folder:
            first = min(path for path in self.by_old_path if path.startswith(f"{gone[-1]}/"))
            self._causes_by_folder[gone[-1]] = Cause(self.by_old_path[first].path)
        return self._causes_by_folder[gone[-1]]

    def move_of(self, path: str) -> Cause | None:
        """Return one cause for all the files that moved between the same two folders as this one."""
        file = self.by_new_path.get(path)
        if file is None or file.status != "renamed":
            return None
        return self._causes_by_move.setdefault((dirname(file.old_path), dirname(path)), Cause(path))

    def addition(self, path: str, line: int, last_line: int = 0) -> Cause | None:
        """Return the first of these lines of the head that the change adds."""
        file = self.by_new_path.get(path)
        added = (each.number for each in file.added_lines()) if file else ()
        return next((Cause(path, number) for number in added if line <= number <= max(line, last_line)), None)

    @cached_property
    def added_words(self) -> set[bytes]:
        """Return the words on the lines that the change adds."""
        lines = (line.text for file in self.by_new_path.values() for line in file.added_lines())
        return {word for line in lines for word in re.findall(rb"[\w$]+", line)}

    def touches(self, path: str, line: int, last_line: int) -> bool:
        """Tell whether the change adds one of these lines of the head, or removes one between them."""
        file = self.by_new_path.get(path)
        if file is None:
            return False
        is_cut = not edited_lines(file)[1].isdisjoint(range(line + 1, last_line))
        return is_cut or self.addition(path, line, last_line) is not None

    def header_edit(self, old_path: str, old: Definition, new: Definition) -> Cause | None:
        """Return the first line of the head that shows an edit of a function's header."""
        path = self.by_old_path[old_path].path
        return self.removal(old_path, old.line, old.last_line) or self.addition(path, new.line, new.last_line)


def edited_lines(file: FileChange) -> tuple[set[int], set[int]]:
    """Return the lines of the old and of the new file that were edited, or that border on an edit.

    An added file has none, since it is read in full anyway.
    """
    if file.old is None:
        return set(), set()
    return file.touched_lines()


def concerns_by_cause(breakages: Iterable[Breakage]) -> list[Concern]:
    """Return one concern for each cause. New references to the same missing thing are one cause."""
    first_places: dict[str, Cause] = {}
    groups: dict[Cause, dict[tuple[str, int], Breakage]] = {}
    for each in sorted(breakages, key=lambda each: (not each.is_certain, each.path, each.line)):
        cause = each.cause or first_places.setdefault(each.message, Cause(each.path, each.line))
        groups.setdefault(cause, {}).setdefault((each.path, each.line), each)
    return [_concern(cause, list(group.values())) for cause, group in groups.items()]


def _part(breakage: Breakage) -> tuple[str, str]:
    """Return the file that lost a name, and that name. A new reference is the same in whichever file."""
    if breakage.cause is None:
        return "", breakage.message
    return breakage.cause.path, breakage.name or breakage.message


def _concern(cause: Cause, group: list[Breakage]) -> Concern:
    first = group[0]
    others = [each for each in group if Cause(each.path, each.line) != cause]
    related = [Related(each.path, each.line, each.message) for each in others]
    message = first.message
    if first.cause and others:
        count = "a use" if len(others) == 1 else f"{len(others):,} uses, the first"
        message = f"This change breaks {count} at `{others[0].path}:{others[0].line}`. {first.message}"
    elif first.definition:
        related.append(first.definition)
    # A file that went or moved is one thing to mend, whichever of its names are used.
    parts = set(map(_part, group)) if cause.line else set()
    return Concern(
        cause.path,
        cause.line,
        message,
        subject="",
        parts=tuple(sorted(parts)),
        severity="error" if first.is_certain else "warning",
        confidence="high" if first.is_certain else "medium",
        related=tuple(related),
    )
