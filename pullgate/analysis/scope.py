"""Decides which of a change's files are read, and in what form."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis import paths, renames, stand_ins
from pullgate.analysis.report import Coverage, FileReport
from pullgate.analysis.text import FileText
from pullgate.change.content import as_text, is_binary_name
from pullgate.change.model import FileChange, Hunk

IGNORED = "ignored by review.ignore"
_MOVED_IN_UNSEEN = "other rules apply at its new path, and the patch doesn't show all of it"
# Git looks for a NUL in this many bytes to call a file binary.
_BINARY_PROBE_BYTES = 8000


class Scoped(Struct, frozen=True):
    """A changed file, prepared for the rules."""

    report: FileReport
    file: FileChange | None = None
    """None when it is ignored or encrypted, so that not even its name is judged."""
    text: FileText | None = None
    """None when it has no text to read."""


def scope(
    file: FileChange,
    ignored: Callable[[str], bool],
    exists: paths.Exists | None = None,
    *,
    gains_rules: bool = False,
) -> Scoped:
    """Prepare a file for the rules. A file that is renamed to where other rules apply counts as added.

    `gains_rules` says that the repository's own settings held some rule off the file's previous path.
    """
    added, removed = _count_lines(file.hunks)

    def report(coverage: Coverage, reason: str | None = None) -> FileReport:
        return FileReport(file.path, added, removed, coverage, reason)

    if ignored(file.path):
        return Scoped(report("skipped", IGNORED))
    if file.status == "removed":
        return Scoped(report("skipped", "deleted"), file)
    if file.unread:
        return Scoped(report("unread", file.unread), file)
    if kind := stand_ins.stand_in_kind(file.path, _new_content(file)):
        return Scoped(report("skipped", kind), None if stand_ins.is_encrypted(kind) else file)

    readable = _readable(file)
    if readable and file.old and stand_ins.stand_in_kind(file.path, file.old):
        # The stand-in's broken syntax must not excuse that of the content which replaces it.
        readable = replace(readable, old=None)
    if gains_rules or _is_new_at_its_path(file, ignored, exists):
        file = replace(file, status="added", previous_path=None, old=None)
        if readable and not readable.link:
            if readable.new is not None:
                readable = _with_every_line_added(file, readable.new)
            elif is_binary_name(file.path):
                readable = None
            else:
                return Scoped(report("unread", _MOVED_IN_UNSEEN), file, FileText(readable, exists=exists))
    if readable is None:
        return Scoped(report("skipped", "binary"), file)
    return Scoped(report("full"), readable, FileText(readable, exists=exists))


def _new_content(file: FileChange) -> bytes:
    """Return the file's new content, or nothing if the patch shows only a part of it."""
    if file.new is None and file.status == "added":
        return b"\n".join(line.text for line in file.added_lines())
    return file.new or b""


def _is_new_at_its_path(
    file: FileChange, ignored: Callable[[str], bool], exists: paths.Exists | None
) -> bool:
    if not file.previous_path:
        return False
    if ignored(file.previous_path):
        return True
    return renames.is_new_at(file.previous_path, file.path, file.new or b"", exists)


def _readable(file: FileChange) -> FileChange | None:
    """Return the file as text, or None if it is binary."""
    # Git doesn't call a file binary when only its name or mode changes.
    if not file.hunks and b"\0" in (file.new or b"")[:_BINARY_PROBE_BYTES]:
        return None if is_binary_name(file.path) else as_text(replace(file, binary=True))
    return as_text(file)


def _count_lines(hunks: tuple[Hunk, ...]) -> tuple[int, int]:
    """Count the lines that the hunks add, and those that they remove."""
    added = removed = 0
    for hunk in hunks:
        unchanged = 0
        # A hunk with an empty side has no context, which spares a look at each line of a large new file.
        if hunk.old_count and hunk.new_count:
            unchanged = sum(line.startswith(b" ") for line in hunk.lines)
        added += hunk.new_count - unchanged
        removed += hunk.old_count - unchanged
    return added, removed


def _with_every_line_added(file: FileChange, content: bytes) -> FileChange:
    lines = tuple(b"+" + line for line in content.removesuffix(b"\n").split(b"\n"))
    hunks = (Hunk(0, 0, 1, len(lines), lines),) if content else ()
    return replace(file, new=content, hunks=hunks, binary=False)
