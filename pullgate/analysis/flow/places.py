"""Asks a file's tree what stands at the offsets that a search of its text has found."""

import re
from collections.abc import Iterable, Iterator

from pullgate.analysis.flow.cues import Role
from pullgate.analysis.syntax.source import Source

_SPACE = re.compile(rb"\s")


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


def beside(offsets: Iterable[int], others: Iterable[int], source: Source) -> Iterator[int]:
    """Yield the offsets that are in the same top-level statement or definition as one of the others."""
    root = source.root
    statements = {root.first_child_for_byte(offset) for offset in others}
    return (offset for offset in offsets if root.first_child_for_byte(offset) in statements)
