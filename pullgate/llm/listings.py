"""Writes code for a model to read. Each row starts with its number, so no code can pass for a heading."""

from collections.abc import Iterable

from pullgate.escaping import shorten
from pullgate.llm.masking import shown_path
from pullgate.llm.workspace import FoundLine, Lines

_MAX_ROW_LENGTH = 500
_MAX_FOUND_LENGTH = 200


def file_listing(path: str, lines: Lines, first: int, last: int) -> str:
    """List a range of a file's lines under a heading."""
    length = next(reversed(lines), 0)
    first, last = max(first, 1), min(last, length)
    known = (number for number in range(first, last + 1) if number in lines)
    rows = (f"{number}|{shorten(lines[number], _MAX_ROW_LENGTH)}" for number in known)
    return "\n".join([f"File: {shown_path(path)}, lines {first}-{last} of {length}", *rows])


def found_listing(found: Iterable[FoundLine]) -> str:
    """List single lines from any files."""
    return "\n".join(
        f"{shown_path(each.path)}:{each.line}|{shorten(each.text.strip(), _MAX_FOUND_LENGTH)}"
        for each in found
    )


def quoted_text(text: str) -> str:
    """Put a bar before each line of somebody else's prose."""
    return "\n".join(f"|{line}" for line in text.splitlines())


def whole_rows(text: str, limit: int) -> str:
    """Cut text to a length at the end of a row, and say so."""
    if len(text) <= limit:
        return text
    notice = "\n[The rest is left out.]"
    kept = text[: max(limit - len(notice), 0)]
    return (kept.rpartition("\n")[0] or kept) + notice
