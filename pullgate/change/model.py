"""Describes a change, wherever it was read from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from pullgate.change.snapshot import Snapshot

MAX_FILES = 3000
MAX_FILE_BYTES = 100 * 1024 * 1024
MAX_TOTAL_BYTES = 400 * 1024 * 1024
MAX_HISTORY_COMMITS = 10_000
TOO_MANY_FILES = f"the change has more than {MAX_FILES:,} files"
TOO_LARGE = f"larger than {MAX_FILE_BYTES >> 20} MB"
TOO_LARGE_IN_TOTAL = f"the changed files hold more than {MAX_TOTAL_BYTES >> 20} MB"

FileStatus = Literal["added", "modified", "removed", "renamed"]
PathFilter = Callable[[str], bool]


class Line(Struct, frozen=True, gc=False):
    """Holds a line of a file, counted from 1, without its `\\n`."""

    number: int
    text: bytes


class Hunk(Struct, frozen=True):
    """Holds one `@@` section. `lines` keep their leading ` `, `+`, `-` or `\\` and lose their `\\n`."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int
    lines: tuple[bytes, ...]


class FileChange(Struct, frozen=True):
    """Describes what happened to one file."""

    path: str
    """The new path, or the old one of a removed file."""
    status: FileStatus
    hunks: tuple[Hunk, ...] = ()
    previous_path: str | None = None
    """Set only for a rename."""
    new: bytes | None = None
    """The whole file after the change; None when it is removed, or only a patch is known."""
    old: bytes | None = None
    """The whole file before the change; None when it is added, or only a patch is known."""
    binary: bool = False
    """Git calls it binary, so it has no hunks. `new` may still be text, such as UTF-16."""
    unread: str | None = None
    """Why the content could not be read. Such a file can't pass."""
    link: bool = False
    """A symlink or a submodule: its hunks show a target, and there is no content to fetch."""

    @property
    def old_path(self) -> str:
        """Return the path that the file had before the change, which differs only for a rename."""
        return self.previous_path or self.path

    def touched_lines(self) -> tuple[set[int], set[int]]:
        """Return the old and the new lines that are changed, or that border on a change to the other side."""
        old: set[int] = set()
        new: set[int] = set()
        for hunk in self.hunks:
            old_number, new_number = hunk.old_start, hunk.new_start
            for line in hunk.lines:
                if line.startswith((b"+", b"-")):
                    old.update((old_number - 1, old_number))
                    new.update((new_number - 1, new_number))
                old_number += line.startswith((b" ", b"-"))
                new_number += line.startswith((b" ", b"+"))
        return old, new

    def known_content(self) -> bytes | None:
        """Return the new content. Without it, the patch of an added file still holds all of it."""
        if self.new is None and self.status == "added":
            return b"".join(line.text + b"\n" for line in self.added_lines())
        return self.new

    def added_lines(self) -> list[Line]:
        """Return the lines that the change adds, numbered as in the new file."""
        return [line for hunk in self.hunks for line in _numbered(hunk.lines, hunk.new_start, b"+")]

    def removed_lines(self) -> list[Line]:
        """Return the lines that the change removes, numbered as in the old file."""
        return [line for hunk in self.hunks for line in _numbered(hunk.lines, hunk.old_start, b"-")]

    def shows(self, line: int) -> bool:
        """Tell whether the diff displays this line of the new file, so that a comment can sit on it."""
        return any(hunk.new_start <= line < hunk.new_start + hunk.new_count for hunk in self.hunks)


class Commit(Struct, frozen=True):
    """Holds what merging one of a change's commits would publish, beyond the final diff."""

    sha: str
    files: tuple[FileChange, ...]
    """Its own patch, less the files that it leaves in their final state. For a merge, its resolutions."""
    message: bytes = b""


class Change(Struct, frozen=True):
    """Holds all that a review reads."""

    files: tuple[FileChange, ...]
    history: tuple[Commit, ...] = ()
    """The change's commits, parents first, up to `MAX_HISTORY_COMMITS`."""
    history_unread: int = 0
    """How many more commits there were."""
    attributes: dict[str, bytes] = {}
    """The base branch's `.gitattributes` files that govern a changed file, by path."""
    base: "Snapshot | None" = None
    """The whole repository before the change, at the merge base; None when only a diff is known."""
    head: "Snapshot | None" = None
    """The whole repository after the change, with any uncommitted work; None when only a diff is known."""
    by_agent: bool = False
    """Whether a bot or a coding agent is known to have made any of it."""
    base_tip: "Snapshot | None" = None
    """The base branch as it is now, which may be ahead of `base`."""


def no_path(path: str) -> bool:
    """Match no path. This is the filter of a caller that ignores nothing."""
    return False


def _numbered(lines: tuple[bytes, ...], number: int, sign: bytes) -> list[Line]:
    found = []
    for line in lines:
        mark = line[:1]
        if mark == sign:
            found.append(Line(number, line[1:]))
            number += 1
        elif mark == b" ":
            number += 1
    return found
