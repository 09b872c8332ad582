"""Finds, by text alone, the few comparisons that are worth a closer look."""

import re
from collections.abc import Iterator

_COMPARISON = re.compile(rb"([=!]=+ ?|<=? |>=? )([A-Za-z_@$][\w.\[\]@$]*)")


def with_equal_sides(text: bytes) -> Iterator[tuple[int, int, int]]:
    """The offsets of the start, the operator and the end wherever an operand's text stands on both sides."""
    for found in _COMPARISON.finditer(text):
        left_end = found.start() - found[1].endswith(b" ")
        if text.endswith(found[2], 0, left_end):
            yield left_end - len(found[2]), found.start(), found.end()
