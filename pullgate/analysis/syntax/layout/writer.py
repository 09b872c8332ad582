"""Walks a tree, and collects its tokens with the blanks that the standard layout puts between them."""

import re
from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING, Literal

from pullgate.analysis.syntax.layout import spacing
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
# A longer list gets a line for each item, so that no pattern has to search an endless line.
_MAX_PARTS_ON_A_LINE = 40
_MAX_DEPTH = 50
_INDENT = b"    "
# Checks read the code around an added line too.
_NEAR_BYTES = 600


class LayoutMattersError(Exception):
    """Says that joining lines would change the program, as it does around a here-document."""


@cache
def _sort_of(node_type: str) -> Literal["verbatim", "simple", "other"]:
    if _VERBATIM.search(node_type):
        return "verbatim"
    return "simple" if _SIMPLE.search(node_type) else "other"


def _is_trailing_comma(comma: "Node", holder: "Node") -> bool:
    """Tell whether a comma ends its list, and means nothing. That of `(item,)` makes a tuple."""
    following = comma.next_sibling
    while following and following.is_extra:
        following = following.next_sibling
    if following is None or following.type not in (")", "]", "}"):
        return False
    return holder.type not in _NEEDS_LAST_COMMA or [part.type for part in holder.children].count(",") > 1


class Writer:
    """Collects the tokens of a tree, each with the blanks before it and its written offset."""

    def __init__(self, text: bytes, edits: list[int] | None, shapes: Shapes) -> None:
        """`edits` are the offsets of the added lines, in order. Without them, all the text is formatted."""
        self.pieces: list[bytes] = []
        self.origins: list[int] = []
        self._text, self._shapes = text, shapes
        self._edits = edits
        self._place = spacing.placer(shapes)
        self._end = self._token_end = 0
        self._has_unwrapped = False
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
        children = node.children
        is_long = len(children) > _MAX_PARTS_ON_A_LINE and children[0].type in ("{", "[")
        left, left_is_named, inner_depth = "", False, depth
        for child in children:
            right = child.type
            if (child.is_extra or right in (",", ";", "\n")) and self._skips(child, node):
                continue
            if left:
                self._spacing, level = self._place(
                    holder, left, right, left_is_named, child.is_named, is_long
                )
                inner_depth = inner_depth if level is None else depth + level
            if right == "parenthesized_expression" and self._only_wraps(child, holder):
                self._write_unwrapped(child, inner_depth)
            elif self._starts_line() and self._may_be_copied(*child.byte_range, inner_depth):
                self._write_token(right, *child.byte_range, inner_depth)
            else:
                # Ruby passes arguments without parentheses too.
                if right == "argument_list" and not self._text.startswith(b"(", child.start_byte):
                    self._spacing = "space"
                self.write(child, right, inner_depth)
            left, left_is_named = right, child.is_named

    def _starts_line(self) -> bool:
        return self._spacing in ("break", "as written") or not self.origins

    def _may_be_copied(self, start: int, end: int, depth: int) -> bool:
        """Tell whether code that starts a line is far from every edit, and fits among formatted code."""
        if self._edits is None:
            return False
        if bisect_left(self._edits, start - _NEAR_BYTES) != bisect_left(self._edits, end + _NEAR_BYTES):
            return False
        return (
            not self._shapes.is_indented
            or not start
            or self._text.endswith(b"\n" + _INDENT * depth, 0, start)
        )

    def _skips(self, child: "Node", holder: "Node") -> bool:
        """Pass over a comment, or punctuation that is a matter of style. Return whether the child is such."""
        kind = child.type
        if kind == ",":
            is_style = _is_trailing_comma(child, holder)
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
                self._has_unwrapped = True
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
            raise LayoutMattersError
        # Comments stay among copied code, so that the parser can reuse its tree for that.
        if self._starts_line() and not self._has_unwrapped and self._may_be_copied(start, start, depth):
            self.pieces += (self._text[self._token_end : start], token)
        else:
            self.pieces += (self._blanks(written, depth), token)
        self.origins.append(start)
        self._end = self._token_end = end
        self._has_unwrapped = False

    def _blanks(self, written: bytes, depth: int) -> bytes:
        gap = self._spacing
        # Some grammars leave a few tokens out of their trees.
        if written.strip():
            return written
        if gap == "none":
            return b""
        if gap == "break" or (gap == "as written" and b"\n" in written):
            return b"\n" + _INDENT * min(depth, _MAX_DEPTH)
        return b" " if written or gap == "space" else b""
