"""Follows one variable through the text of its block, so that a file is parsed only for a likely mistake."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors

FUNCTIONS = (
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "generator_function_declaration", "method_declaration", "func_literal"),
)
# A variable is followed for this many bytes, which keeps the work linear in the size of the file.
REACH = 4000
_NAME_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")


def mentions(text: bytes, name: bytes, start: int, end: int) -> Iterator[int]:
    """Yield the offsets of the name as a whole word, unless it is a member's or stands in a comment."""
    while (found := text.find(name, start, end)) >= 0:
        start = found + len(name)
        is_member = text[found - 1] == ord(".") and not text.endswith(b"...", 0, found)
        is_word = text[found - 1] not in _NAME_BYTES and text[start] not in _NAME_BYTES
        if is_word and not is_member and not _is_commented_out(text, found):
            yield found


def _is_commented_out(text: bytes, offset: int) -> bool:
    line = text[max(0, offset - 200) : offset].rpartition(b"\n")[2]
    return line.lstrip().startswith((b"#", b"//")) or b"  # " in line or b"; // " in line


def uses(source: Source, name: str, scope: Node) -> Iterator[Node]:
    """Yield the identifiers with this name inside a node, leaving out comments and strings."""
    word = name.encode()
    for offset in mentions(source.text, word, *scope.byte_range):
        if node := identifier_at(source, offset, word):
            yield node


def identifier_at(source: Source, offset: int, name: bytes) -> Node | None:
    """Return the code that spells the name at this offset, or None inside a comment or a string."""
    span = (offset, offset + len(name))
    node = source.root.descendant_for_byte_range(*span)
    is_code = node and node.byte_range == span and not node.type.startswith(("string", "jsx_text"))
    return node if is_code else None


def indentation_at(text: bytes, offset: int) -> int:
    """Return the indentation of the offset's line."""
    floor = max(0, offset - REACH)
    start = max(floor, text.rfind(b"\n", floor, offset) + 1)
    line = text[start : offset + 1]
    return len(line) - len(line.lstrip())


def end_of_indented(text: bytes, offset: int, indentation: int) -> int:
    """Return the start of the next line of code with at most this indentation, within `REACH`."""
    limit = min(offset + REACH, len(text) - 1)
    if indentation < 0:
        return limit
    found = re.compile(rb"\n[ \t]{0,%d}+[^\s#/)\]]" % indentation).search(text, offset, limit)
    return found.start() + 1 if found else limit


def statement_at(source: Source, offset: int) -> bytes:
    """Return the offset's line and the more indented lines that follow it, without parsing."""
    end = end_of_indented(source.text, offset, indentation_at(source.text, offset))
    return source.above(offset, 0) + source.text[offset:end]


def enclosing(node: Node, *types: str) -> Node | None:
    """Return the nearest node of these types around this one, looking no further than its function."""
    for ancestor in ancestors(node):
        if ancestor.type in types:
            return ancestor
        if ancestor.type in FUNCTIONS:
            break
    return None


def scope_of(source: Source, node: Node) -> Node:
    """Return the function around the node, or else the whole file."""
    return enclosing(node, *FUNCTIONS) or source.root


def holds(outer: Node | None, inner: Node) -> bool:
    """Tell whether one node lies within another."""
    return outer is not None and outer.start_byte <= inner.start_byte < outer.end_byte


def text_before(source: Source, node: Node) -> str:
    """Return the code from the start of the enclosing function to the node, within `REACH`."""
    start = max(scope_of(source, node).start_byte, node.start_byte - REACH)
    return source.code[start : node.start_byte].decode(errors="replace")


def text_after(source: Source, node: Node) -> str:
    """Return the code from the node's end to that of the enclosing function, within `REACH`."""
    end = min(scope_of(source, node).end_byte, node.end_byte + REACH)
    return source.code[node.end_byte : end].decode(errors="replace")


def code_of(source: Source, node: Node | None) -> str:
    """Return the text of a node with its comments blanked, or an empty string for None."""
    return source.code[slice(*node.byte_range)].decode(errors="replace") if node else ""


def is_attempted(node: Node) -> bool:
    """Tell whether the code runs in the body of a `try` that has a handler."""
    attempt = enclosing(node, "try_statement")
    while attempt:
        has_handler = any(part.type in ("except_clause", "catch_clause") for part in attempt.children)
        if has_handler and holds(attempt.child_by_field_name("body"), node):
            return True
        attempt = enclosing(attempt, "try_statement")
    return False
