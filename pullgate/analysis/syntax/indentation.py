"""Finds the lines that open the blocks around a place, from indentation alone.

That works alike in every language, also where no syntax tree is at hand. Patterns here are plain strings,
which `re` compiles when a finding first needs them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from pullgate.analysis.syntax.source import Source

_REACH = 12_000
_LINE_REACH = 300
_OPENS_BLOCK = (
    rb"(?:[{(\[:,)|`]|[=-]>|\bdo)\s*(?:(?://|#).*)?$"
    rb"|^\s*(?:def|if|unless|els?if|else|when|case|begin|rescue|ensure|while|class|module)\b"
)
_CONTINUES = rb"\s*(?:[{#*]|//|/\*|[)\]}]++(?!\.|, ?(?:function|\()| ?(?:else|catch|finally)))"


class Line(Struct, frozen=True):
    """Holds a line's text and the offset at which it starts."""

    start: int
    text: bytes

    @property
    def indent(self) -> int:
        """Return the number of bytes of white space that the line starts with."""
        return len(self.text) - len(self.text.lstrip())


def line_before(source: Source, offset: int) -> Line:
    """Return the part of a line that stands before an offset, cut to a bounded length."""
    start = max(source.text.rfind(b"\n", 0, offset) + 1, offset - _LINE_REACH)
    return Line(start, source.text[start:offset])


def lines_above(source: Source, offset: int) -> Iterator[Line]:
    """Yield the offset's own line up to there, then the code of those above it."""
    own = line_before(source, offset)
    yield own
    end = own.start - 1
    while end > max(0, offset - _REACH):
        start = source.text.rfind(b"\n", 0, end) + 1
        if text := source.code[start : min(end, start + _LINE_REACH)].rstrip():
            yield Line(start, text)
        end = start - 1


def openers(source: Source, offset: int) -> Iterator[Line]:
    """Yield the offset's own line up to there, then the first line of each block around it, inner first."""
    line: Line | None = line_before(source, offset)
    while line:
        yield line
        line = _opener(source, line.start, line.indent) if line.indent else None


def _opener(source: Source, start: int, indent: int) -> Line | None:
    known = _known_openers(source)
    if (start, indent) not in known:
        found = None
        for line in islice(lines_above(source, start), 1, None):
            is_outer = line.indent < indent and re.search(_OPENS_BLOCK, line.text)
            if is_outer and not re.match(_CONTINUES, line.text):
                found = line
                break
            if (line.start, indent) in known:
                found = known[line.start, indent]
                break
        known[start, indent] = found
    return known[start, indent]


@lru_cache(maxsize=1)
def _known_openers(source: Source) -> dict[tuple[int, int], Line | None]:
    """Return the openers found so far, by line and indentation, so that a long block is walked only once."""
    return {}
