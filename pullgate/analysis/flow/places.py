"""Asks a file's tree what stands at the offsets that a search of its text has found."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from pullgate.analysis.flow.cues import Role, dialect_of, has_any, request_cues, returns_pages, sink_cues
from pullgate.analysis.syntax.source import Source

_SPACE = re.compile(rb"\s")


def starting_points(source: Source) -> list[int]:
    """Return the offsets of the sinks, and of the requests that may get to them without a call."""
    # Nobody attacks a test, so nothing is worth following there.
    if source.kinds & {"test", "fixture"} or dialect_of(source.language) is None:
        return []
    language, text, role = source.language, source.text, partial(role_at, source)
    # The text alone settles this for many files, which then need no parsing.
    may_read_request = has_any(request_cues(language, text))
    may_have_sink = has_any(sink_cues(language, text, may_get_requests=may_read_request))
    if not may_have_sink and not (may_read_request and returns_pages(language, text)):
        return []
    requests = list(request_cues(language, text, role)) if may_read_request else []
    sinks = list(sink_cues(language, text, role, may_get_requests=bool(requests)))
    if requests and returns_pages(language, text, role):
        return sinks + requests
    return [*sinks, *_beside(requests, sinks, source)]


def reads_requests(source: Source) -> bool:
    """Tell whether any of the file's code may read a request."""
    return has_any(request_cues(source.language, source.text, partial(role_at, source)))


def role_at(source: Source, offset: int) -> Role:
    """Tell whether the text at an offset is a word of code, a phrase in a string, or prose."""
    node = source.root.descendant_for_byte_range(offset, offset + 1)
    if node is None or "comment" in node.type:
        return "prose"
    if not _SPACE.search(source.text, *node.byte_range):
        return "word"
    # A string that is a statement by itself is documentation.
    string = node.parent
    statement = string.parent if string and string.type == "string" else None
    return "prose" if statement and statement.type == "expression_statement" else "phrase"


def mentions_of(names: Iterable[str], source: Source) -> Iterator[int]:
    """Yield the offsets at which the code has one of these names."""
    for name in names:
        # With the name first, `re` searches for it as plain text.
        word = re.escape(name.encode())
        for found in re.finditer(rb"%b(?!\w)(?<!\w%b)" % (word, word), source.text):
            if role_at(source, found.start()) == "word":
                yield found.start()


def _beside(offsets: Iterable[int], others: Iterable[int], source: Source) -> Iterator[int]:
    """Yield the offsets that are in the same top-level statement or definition as one of the others."""
    root = source.root
    statements = {root.first_child_for_byte(offset) for offset in others}
    return (offset for offset in offsets if root.first_child_for_byte(offset) in statements)
