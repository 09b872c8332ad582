"""Renders changes as text with their secrets masked, for replies and previews."""

import asyncio
from collections.abc import Iterable, Iterator

from pullgate.agents.approvals.preview import Diff
from pullgate.agents.tools.file_encoding import REPLACEMENT
from pullgate.analysis.finding import Finding
from pullgate.analysis.secrets import mask
from pullgate.change.compare import compare_files
from pullgate.change.model import FileChange
from pullgate.change.names import quote


def hunks_text(file: FileChange) -> str:
    """Render a file's hunks, without a file header."""
    masked = mask("".join(f"{line}\n" for line in _lines(file)))
    if REPLACEMENT not in masked:
        return masked
    # Bytes that aren't UTF-8 are shown by value, so that a change from one to another can be seen. That
    # must follow the masking, since a secret that touches an escape would not be recognized.
    header = b""
    raw_lines = [raw for hunk in file.hunks for raw in (header, *hunk.lines)]
    lines = masked.split("\n")
    for index, raw in enumerate(raw_lines):
        if lines[index] == raw.decode(errors="replace"):
            lines[index] = raw.decode(errors="backslashreplace")
    return "\n".join(lines)


def unified_diff(files: Iterable[FileChange]) -> str:
    """Render files as git's unified diff."""
    parts = []
    for file in files:
        old, new = _name("a/" + file.old_path), _name("b/" + file.path)
        parts.append(f"diff --git {old} {new}\n")
        if file.unread:
            parts.append(f"Not read: {file.unread}\n")
        elif file.binary:
            parts.append(f"Binary files {old} and {new} differ\n")
        elif file.hunks:
            parts.append(f"--- {'/dev/null' if file.status == 'added' else old}\n")
            parts.append(f"+++ {'/dev/null' if file.status == 'removed' else new}\n{hunks_text(file)}")
    return "".join(parts)


def file_diff(file: FileChange, note: str, findings: Iterable[Finding]) -> Diff:
    """Build one file's part of a preview."""
    added, removed = len(file.added_lines()), len(file.removed_lines())
    return Diff(
        file.path, file.status, hunks_text(file), added, removed, file.previous_path, note, tuple(findings)
    )


async def text_diff(label: str, old: str, new: str) -> Diff:
    """Compare two texts for a preview. Line endings don't count, since GitHub's editor saves CRLF."""
    changes = await asyncio.to_thread(compare_files, {label: _as_file(old)}, {label: _as_file(new)})
    return file_diff(changes[0] if changes else FileChange(label, "modified"), "", ())


def _as_file(text: str) -> bytes:
    # With a NUL, git would take it for a binary.
    return f"{text}\n".replace("\r\n", "\n").replace("\0", "\N{SYMBOL FOR NULL}").encode() if text else b""


def _lines(file: FileChange) -> Iterator[str]:
    # A hunk can show the middle of a private key, which only the whole file gives away.
    old, new = _masked_lines(file.old), _masked_lines(file.new)
    for hunk in file.hunks:
        yield f"@@ -{hunk.old_start},{hunk.old_count} +{hunk.new_start},{hunk.new_count} @@"
        old_at, new_at = hunk.old_start, hunk.new_start
        for raw in hunk.lines:
            line = raw.decode(errors="replace")
            side, at = (old, old_at) if line[0] == "-" else (new, new_at)
            yield line[0] + side[at - 1] if side and line[0] != "\\" else line
            old_at += line[0] in " -"
            new_at += line[0] in " +"


def _masked_lines(content: bytes | None) -> list[str] | None:
    text = (content or b"").decode(errors="replace")
    hidden = mask(text)
    return hidden.split("\n") if hidden != text else None


def _name(path: str) -> str:
    return quote(path.encode()).decode() if set(path) & set('"\\\n') else path
