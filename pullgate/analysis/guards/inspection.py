"""Defines what a guard is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.config import CONFIG_PATHS, Config, RuleConfig
from pullgate.analysis.finding import Confidence, Related, Severity
from pullgate.change.globs import matcher
from pullgate.change.model import Change, FileChange

GROUP = "guards"


class Concern(Struct, frozen=True):
    """Describes one thing that a guard found."""

    path: str
    line: int | None
    """A line of the file at the head, or None if the file is gone or no line fits."""
    message: str
    subject: str
    """Names what the concern is about, such as a test or a package, and must hold no secret.

    The fingerprint is made of this and the path alone, so it lasts however the lines around it change.
    A dismissal lasts as long, so the subject must change when more is lost than its giver saw.
    """
    severity: Severity | None = None
    confidence: Confidence | None = None
    related: tuple[Related, ...] = ()
    parts: tuple[tuple[str, str], ...] = ()
    """The path and the subject of each thing, if it is about several. They then make the fingerprint.

    The comment and any dismissal last while these are mended one by one. A further one is a new finding.
    """

    @property
    def covers(self) -> tuple[tuple[str, str], ...]:
        """Return its parts. A concern without any is its own only part."""
        return self.parts or ((self.path, self.subject),)


class Inspection:
    """Gives the guards a change, and collects what they have to say besides their concerns."""

    def __init__(
        self, change: Change, files: Sequence[FileChange], config: Config, exists: paths.Exists
    ) -> None:
        self.change = change
        self.files = files
        """The changed files that are not ignored, deleted and vendored ones included."""
        self.config = config
        self.exists = exists
        self.notes: list[str] = []
        """Sentences for the report, which say what could not be examined."""
        self.unexamined: dict[str, dict[str, str]] = {}
        """Why a rule could not examine a file, by the rule's id and then by path."""
        self.packages_added: list[str] = []

    @cached_property
    def files_with_origins(self) -> list[FileChange]:
        """Return `files`, but keep as renames those that moved to where other rules, or none, apply.

        Pullgate's own settings are among them even if ignored, since they govern every later review.
        """
        is_ignored = matcher(self.config.review.ignore)
        by_path = {file.path: file for file in self.files}
        for file in self.change.files:
            has_lost_origin = file.path not in by_path or not by_path[file.path].previous_path
            is_moved_away = file.previous_path and has_lost_origin and not is_ignored(file.previous_path)
            if is_moved_away or (file.path in CONFIG_PATHS and is_ignored(file.path)):
                by_path[file.path] = file
        return list(by_path.values())

    def is_in_scope(self, rule_id: str, path: str) -> bool:
        """Tell whether the settings let a rule report on a file.

        A concern that stands for many files must be placed in such a file, or it is lost for all of them.
        """
        globs = self.config.rules.get(rule_id, RuleConfig()).paths
        is_ignored = bool(self.config.enforced.rules) and matcher(self.config.review.ignore)(path)
        if is_ignored and rule_id not in self.config.enforced.rules:
            return False
        return not globs or matcher(globs)(path)

    def note_unexamined(self, rule_id: str, reasons: Mapping[str, str]) -> None:
        """Record that a rule could not examine some files. `reasons` says why, by path."""
        if not reasons:
            return
        self.unexamined.setdefault(rule_id, {}).update(reasons)
        path, reason = min(reasons.items())
        others = f" and {len(reasons) - 1:,} more" if len(reasons) > 1 else ""
        self.notes.append(f"`{rule_id}` did not examine {path}{others}: {reason}.")


def line_near_removal(file: FileChange, old_line: int) -> int | None:
    """Return the line of the new file that the diff shows closest to where a line of the old one was."""
    return nearest_new_lines(file).get(old_line)


def nearest_new_lines(file: FileChange) -> dict[int, int]:
    """Map each line of the old file that the diff shows to the closest one that it shows of the new file."""
    nearest = {}
    for hunk in file.hunks:
        old_number, new_number = hunk.old_start, hunk.new_start
        for line in hunk.lines if hunk.new_count else ():
            if line.startswith((b" ", b"-")):
                nearest[old_number] = min(new_number, hunk.new_start + hunk.new_count - 1)
                old_number += 1
            if line.startswith((b" ", b"+")):
                new_number += 1
    return nearest
