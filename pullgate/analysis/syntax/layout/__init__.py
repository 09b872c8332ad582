"""Writes a file again from its tree in one standard layout, which the checks then read.

Checks find their places by searching text, since that is far cheaper than walking a tree for each. They can
rely on this layout: no comments, one statement on each line, four spaces for each level, double quotes, and
the usual spaces around operators. So no formatter and no comment can change what they find. The
statements that are far from every added line are copied as they were written, which saves most of the work.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax.layout.writer import LayoutMattersError, Writer
from pullgate.analysis.syntax.source import Match, Source

if TYPE_CHECKING:
    from tree_sitter import Node


class Formatted(Source):
    """Holds a file in the standard layout. Its line numbers are still those of the file as it was written."""

    def __init__(self, written: Source, pieces: list[bytes], origins: list[int]) -> None:
        text = b"".join(pieces)
        super().__init__(written.path, written.language, text, kinds=written.kinds, keeps_layout=True)
        self.host, self.host_text = written.host, written.host_text
        self._written, self._pieces, self._origins = written, pieces, origins

    @cached_property
    def root(self) -> "Node":
        """Return the root of the tree. Only the part that the layout has changed is parsed again."""
        return registry.parse_edited(self.language, self._written.text, self.text)

    def line_at(self, offset: int) -> int:
        """Return the number of the line on which the code at this offset was written."""
        return self._written.line_at(self._written_offset(offset))

    def as_written(self, match: Match) -> Match:
        """Return a match with the offsets that its code has in the written file."""
        start = self._written_offset(match.start)
        end = max(start, self._written_offset(match.end - 1, is_end=True) + 1)
        twin = None if match.twin is None else self._written_offset(match.twin)
        return replace(match, start=start, end=end, twin=twin)

    def as_formatted(self, match: Match) -> Match:
        """Return a match in the written file with the offsets that its code has here."""
        start, last = (self._formatted_offset(offset) for offset in (match.start, match.end - 1))
        return replace(match, start=start, end=last + 1)

    @cached_property
    def _starts(self) -> list[int]:
        """Return each token's offset. The pieces are in turn the blanks before a token, and the token."""
        return list(accumulate(map(len, self._pieces)))[::2]

    def _written_offset(self, offset: int, is_end: bool = False) -> int:
        token = max(0, bisect_right(self._starts, offset) - 1)
        inside, length = max(0, offset - self._starts[token]), len(self._pieces[2 * token + 1])
        if inside >= length and not is_end and token + 1 < len(self._origins):
            return self._origins[token + 1]
        return self._origins[token] + min(inside, length - 1)

    def _formatted_offset(self, offset: int) -> int:
        token = max(0, bisect_left(self._origins, offset + 1) - 1)
        return self._starts[token] + min(offset - self._origins[token], len(self._pieces[2 * token + 1]) - 1)


def check_formatted(source: Source, check: Callable[[Source], Iterable[Match]]) -> Iterator[Match]:
    """Run a check on the file in the standard layout, and place its matches in the file as written."""
    standard = None if source.keeps_layout else formatted(source)
    if standard is None:
        yield from check(source)
    else:
        yield from map(standard.as_written, check(standard))


def formatted_place(source: Source, match: Match) -> tuple[Source, Match]:
    """Return the file in the standard layout, and the match as it lies there."""
    standard = formatted(source)
    return (standard, standard.as_formatted(match)) if standard else (source, match)


@lru_cache(maxsize=2)
def formatted(source: Source) -> Formatted | None:
    """Return the file in the standard layout, or None if it must be read as it is.

    That is so where blanks have a meaning, as in a shell script, and where the tree can't be trusted.
    """
    declaration = registry.module_of(source.language, "shapes")
    if declaration is None or not declaration.SHAPES.has_expressions:
        return None
    if source.keeps_layout or source.root.has_error:
        return None
    edits = None if source.added is None else sorted(map(source.start_of_line, source.added))
    writer = Writer(source.text, edits, declaration.SHAPES)
    try:
        writer.write(source.root, source.root.type, 0)
    except (RecursionError, LayoutMattersError):
        return None
    standard = Formatted(source, writer.pieces, writer.origins)
    # Few Python files need their second tree, and indentation leaves no doubt where a statement ends.
    is_intact = declaration.SHAPES.is_indented or not standard.root.has_error
    return standard if writer.origins and is_intact else None
