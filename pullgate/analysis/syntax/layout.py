"""Writes a file again from its tree in one standard layout, which the checks then read.

Checks find their places by searching text, since that is far cheaper than walking a tree for each. They can
rely on this layout: no comments, one statement on each line, four spaces for each level, double quotes, and
the usual spaces around operators. So no formatter and no comment can change what they find.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax import spacing
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.shapes import Shapes

if TYPE_CHECKING:
    from tree_sitter import Node

_VERBATIM = re.compile(r"^(?!concatenated).*string|regex|heredoc|char|preproc|text|token_tree")
_SINGLE_QUOTED = re.compile(rb"""(\w*)'((?:[^'"\\\n]|\\[^'"\n])*)'""")
_SIMPLE = re.compile(
    r"call|attribute$|member|binary|operator|subscript|argument|^(?:type|(?:expression|return)_statement)$"
)
# Most short expressions and statements have the standard layout, and are copied whole.
_ALREADY_STANDARD = re.compile(
    rb"""
    (?: (?: return | [\w$.]++ \ \+?= ) \ (?!\() )? (?: await\ )?
    (?:
          [\w$.]++ | f?"[^"\\\n]*+" | [)\]]
        | (?: [(\[] | ,\ ) (?![\ )\]]) (?: \w++=(?=[\w"]) )?
        | \ (?: [=!]==? | [<>]=? | [-+*] | && | \|\| | and | or | in | is\ not | is ) \ (?!\ )
    )++ ;?
    """,
    re.VERBOSE,
)
_MAX_COPIED_BYTES = 200
# Formatters put parentheses around the value of these, in order to break its line.
_MAY_WRAP_VALUE = ("return_statement", "assignment", "augmented_assignment", "variable_declarator")
_MAY_WRAP_TEST = ("if_statement", "elif_clause", "while_statement", "assert_statement")
_NEEDS_PARENTHESES = ("named_expression", "yield", "sequence_expression", "assignment_expression")
_NEEDS_LAST_COMMA = ("tuple", "tuple_pattern", "tuple_expression", "subscript")
_RUBY_BODIES = ("body_statement", "then")
_CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause")
# A longer list gets a line for each item, so that no pattern has to search an endless line.
_MAX_PARTS_ON_A_LINE = 40
_MAX_DEPTH = 50


class Formatted(Source):
    """Holds a file in the standard layout. Its line numbers are still those of the file as it was written."""

    def __init__(self, written: Source, pieces: list[bytes], origins: list[int]) -> None:
        text = b"".join(pieces)
        super().__init__(written.path, written.language, text, kinds=written.kinds, keeps_layout=True)
        self.host, self.host_text = written.host, written.host_text
        self.code = self.text
        self._written, self._pieces, self._origins = written, pieces, origins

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
    writer = _Writer(source.text, declaration.SHAPES)
    try:
        writer.write(source.root, source.root.type, 0)
    except (RecursionError, _LayoutMattersError):
        return None
    standard = Formatted(source, writer.pieces, writer.origins)
    # Few Python files need their second tree, and indentation leaves no doubt where a statement ends.
    is_intact = declaration.SHAPES.is_indented or not standard.root.has_error
    return standard if writer.origins and is_intact else None


class _LayoutMattersError(Exception):
    """Says that joining lines would change the program, as it does around a here-document."""


@cache
def _sort_of(node_type: str) -> Literal["verbatim", "simple", "other"]:
    if _VERBATIM.search(node_type):
        return "verbatim"
    return "simple" if _SIMPLE.search(node_type) else "other"


class _Writer:
    """Collects the tokens of a tree, each with the blanks before it and its written offset."""

    def __init__(self, text: bytes, shapes: Shapes) -> None:
        self.pieces: list[bytes] = []
        self.origins: list[int] = []
        self._text, self._shapes = text, shapes
        self._end = 0
        self._skipped = b""
        self._spacing: spacing.Spacing = "none"

    def write(self, node: "Node", kind: str, depth: int) -> None:
        """Write a node of this type, whose lines are indented by `depth` levels."""
        start, end = node.byte_range
        sort = _sort_of(kind) if node.child_count else "verbatim"
        is_short = sort == "simple" and end - start < _MAX_COPIED_BYTES
        if sort == "verbatim" or (is_short and _ALREADY_STANDARD.fullmatch(self._text, start, end)):
            self._write_token(kind, start, end, depth)
        else:
            self._write_children(node, kind, depth)
        if kind in self._shapes.ends_with_semicolon and not self.pieces[-1].endswith(b";"):
            self.pieces += (b"", b";")
            self.origins.append(self._end - 1)

    def _write_children(self, node: "Node", holder: str, depth: int) -> None:
        children, shapes = node.children, self._shapes
        is_block = holder in shapes.blocks
        is_long = len(children) > _MAX_PARTS_ON_A_LINE and children[0].type in ("{", "[")
        left, left_is_named, inner_depth = "", False, depth
        for child in children:
            right = child.type
            if (child.is_extra or right in ",;\n") and self._skips(child, node):
                continue
            if left:
                gap = spacing.between(holder, left, right)
                if holder == "call" and right == "argument_list" and child.children[0].type != "(":
                    gap = "space"
                elif is_block or is_long or shapes.is_indented:
                    gap = self._line_break(holder, left, child, left_is_named, is_long) or gap
                opens = left in ("{", ":") and gap in ("break", "as written") and right != "}"
                if opens or right in _RUBY_BODIES or (holder == "else" and left == "else"):
                    inner_depth = depth + 1
                elif (
                    right in ("}", "end") or left in _RUBY_BODIES or (shapes.is_indented and left == "block")
                ):
                    inner_depth = depth
                self._spacing = gap
            if right == "parenthesized_expression" and self._only_wraps(child, holder):
                self._write_unwrapped(child, inner_depth)
            else:
                self.write(child, right, inner_depth)
            left, left_is_named = right, child.is_named

    def _line_break(
        self, holder: str, left: str, right: "Node", left_is_named: bool, is_long: bool
    ) -> spacing.Spacing | None:
        """Return `break` between two statements, and between the items of a long list."""
        if holder in self._shapes.blocks:
            starts_line = (right.is_named and (left_is_named or left in "{:;")) or (
                right.type == "}" and left != "{"
            )
            return "break" if starts_line else None
        if is_long:
            return "break" if left in "{[," or right.type in "]}" else None
        return "break" if right.type == "block" or right.type in _CLAUSES else None

    def _skips(self, child: "Node", holder: "Node") -> bool:
        """Pass over a comment, or punctuation that is a matter of style. Return whether the child is such."""
        kind = child.type
        if kind == ",":
            following = child.next_sibling
            while following and following.is_extra:
                following = following.next_sibling
            is_needed = (
                holder.type in _NEEDS_LAST_COMMA and [each.type for each in holder.children].count(",") == 1
            )
            is_style = following is not None and following.type in ")]}" and not is_needed
        else:
            is_separator = kind == "\n" or (kind == ";" and self._shapes.is_indented)
            is_style = is_separator or "comment" in kind or kind == "line_continuation"
        if is_style:
            self._pass_over(child, b"\n" if kind == "\n" else b"")
        return is_style

    def _pass_over(self, node: "Node", blank: bytes = b"") -> None:
        self._skipped += self._text[self._end : node.start_byte] + blank
        self._end = node.end_byte

    def _only_wraps(self, parentheses: "Node", holder: str) -> bool:
        may_wrap = holder in _MAY_WRAP_VALUE or (self._shapes.is_indented and holder in _MAY_WRAP_TEST)
        return may_wrap and not any(part.type in _NEEDS_PARENTHESES for part in parentheses.children)

    def _write_unwrapped(self, parentheses: "Node", depth: int) -> None:
        for child in parentheses.children:
            if child.is_extra or not child.is_named:
                self._pass_over(child)
            else:
                self.write(child, child.type, depth)

    def _write_token(self, kind: str, start: int, end: int, depth: int) -> None:
        if start == end:
            return
        token, written = self._text[start:end], self._text[self._end : start]
        if self._skipped:
            written, self._skipped = self._skipped + written, b""
        if kind == "string" and self._shapes.has_equal_quotes and (single := _SINGLE_QUOTED.fullmatch(token)):
            token = b'%s"%s"' % single.groups()
        elif kind == "heredoc_beginning" or kind.startswith("preproc"):
            raise _LayoutMattersError
        self.pieces += (self._blanks(written, depth), token)
        self.origins.append(start)
        self._end = end

    def _blanks(self, written: bytes, depth: int) -> bytes:
        gap = self._spacing
        # Some grammars leave a few tokens out of their trees.
        if written.strip():
            return written
        if gap == "none":
            return b""
        if gap == "break" or (gap == "as written" and b"\n" in written):
            return b"\n" + b"    " * min(depth, _MAX_DEPTH)
        return b" " if written or gap == "space" else b""
