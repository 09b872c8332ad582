"""Finds code after a `return` or the like, and a `return` that discards an exception."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.nodes import is_same_code
from pullgate.analysis.syntax.structure.shapes import Shapes
from pullgate.analysis.syntax.tree import at, parent_of_type, parts_of, text_of, tokens

# Most jumps plainly end their block or case, and need no look at the tree.
_NOT_PLAINLY_LAST = r"(?![^;{}\n]*+;?\s*+(?:\}|(?:case|default|end|else|elif|except|def)\b))"
# People write these after a jump out of habit, or to make a function a generator.
_HARMLESS = ("", "break", "return", "continue", "pass", "...")
_FOLLOWED_AT_SAME_LEVEL = re.compile(
    rb"""
    ([ \t]*+) (?:return|raise|break|continue) \b [^\n]*+ \n
    (?: \1[ \t)\]}] [^\n]*+ \n | [ \t]*+ (?:\#[^\n]*+)? \n )*+     # the rest of it, comments and blank lines
    \1 \w
    """,
    re.VERBOSE,
)
_RETURN_SOON = r"(?=(?:(?!\b(?:def|function)\b|\n\n)[\s\S]){0,600}?\breturn\b)"
_FINALLY = ("finally_clause", "finally_block")


def check(source: Source, shapes: Shapes) -> Iterator[Match]:
    """Yield the first statement that each jump cuts off, and each `return` that ends a `finally`."""
    where = _has_line_at_its_level if shapes.is_indented else None
    for word in shapes.jumps:
        for keyword in tokens(source, word, followed_by=_NOT_PLAINLY_LAST, where=where):
            jump = _statement_of(keyword, shapes)
            if shapes.return_takes_next_line and text_of(jump) == "return":
                continue
            following = _next_statement(jump) if jump else None
            if jump and following and _is_cut_off(following, jump, word, shapes):
                start = following.start_byte
                message = f"This never runs, because of the `{word}` before it."
                key = "".join(text_of(following).split())[:40]
                yield Match("unreachable-code", start, start + 1, message, key=key, twin=jump.start_byte)
    for keyword in tokens(source, "finally", followed_by=_RETURN_SOON):
        clause = parent_of_type(keyword, *_FINALLY)
        for statement in parts_of(parts_of(clause)[-1]) if clause and parts_of(clause) else ():
            if statement.type in ("return_statement", "return_expression"):
                yield at("dropped-error", statement, "A `return` in `finally` discards any exception.")


def _has_line_at_its_level(keyword: re.Match[bytes]) -> bool:
    line_start = keyword.string.rfind(b"\n", 0, keyword.start()) + 1
    return _FOLLOWED_AT_SAME_LEVEL.match(keyword.string, line_start) is not None


def _statement_of(keyword: Node, shapes: Shapes) -> Node | None:
    """Return the statement that the keyword begins, if it stands directly in a block."""
    node = keyword
    # The keyword may be wrapped in an expression, and that in a statement.
    for _ in range(3):
        parent = node.parent
        if parent is None or parent.has_error:
            return None
        if parent.type in shapes.blocks:
            return node
        is_conditional = "modifier" in parent.type or "binary" in parent.type
        if parent.start_byte != keyword.start_byte or is_conditional:
            return None
        node = parent
    return None


def _next_statement(statement: Node) -> Node | None:
    following = statement.next_named_sibling
    while following and "comment" in following.type:
        following = following.next_named_sibling
    # Anything else that may stand anywhere is a directive, which may leave the jump out of the build.
    return None if following is None or following.is_extra or "preproc" in following.type else following


def _is_cut_off(statement: Node, jump: Node, jump_word: str, shapes: Shapes) -> bool:
    text = text_of(statement).rstrip("; ")
    if statement.type in shapes.reachable_after_jump or text in _HARMLESS or text.startswith("yield"):
        return False
    if is_same_code([jump], [statement]):
        return False
    # Some compilers and linters demand a `return` after a throw.
    return not (jump_word in ("throw", "raise") and text.startswith("return"))
