"""Holds the checks that read the same in every language that tree-sitter parses."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from tree_sitter import Node

from pullgate.analysis.finding import Severity
from pullgate.analysis.syntax import crypto
from pullgate.analysis.syntax.comparisons import with_equal_sides
from pullgate.analysis.syntax.layout import check_formatted
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    ancestors,
    at,
    field,
    parent_of_type,
    parts_of,
    text_of,
)

COMPARISON_STATEMENT = r"""(?m)^[ \t]*[\w$][\w.$\[\]'"]* ?[=!]="""
_OPERATORS = ("==", "===", "!=", "!==", "<", ">", "<=", ">=")
_SHORT_KEYS = ("512", "768", "1024")


def equal_arguments(source: Source, call: Call) -> Match | None:
    """Report a call such as `a.equals(a)` or `equal(a, a)`."""
    sides = [call.receiver, *map(text_of, call.arguments)][-2:]
    return at("self-comparison", call.node) if sides[:1] == sides[1:] else None


def self_comparisons(source: Source) -> Iterator[Match]:
    """Yield each comparison whose two sides are the same."""
    return check_formatted(source, _self_comparisons)


def _self_comparisons(source: Source) -> Iterator[Match]:
    for _, start, _ in with_equal_sides(source.text):
        operator = source.root.descendant_for_byte_range(start, start + 1)
        if operator is None or operator.type not in _OPERATORS:
            continue
        comparison = parent_of_type(operator, "binary_expression", "binary", "equality_expression")
        left = text_of(field(comparison, "left", "lhs"))
        # `x != x` is the test for NaN.
        tests_nan = operator.type[0] == "!" and left.isidentifier()
        if comparison and left == text_of(field(comparison, "right", "rhs")) and not tests_nan:
            yield at("self-comparison", comparison)


def weak_algorithm(source: Source, node: Node, name: str) -> Match | None:
    """Report a broken cipher, or a weak hash where it matters."""
    if crypto.is_weak_cipher(name):
        return at("weak-crypto", node, crypto.WEAK_CIPHER)
    severity = crypto.hash_severity(source, node.start_byte) if crypto.is_weak_hash(name) else None
    return severity and at("weak-crypto", node, crypto.WEAK_HASH, severity)


def weak_java_algorithm(source: Source, call: Call, name: str) -> Match | None:
    """Weigh the algorithm that a `getInstance` of the Java platform asks for."""
    if not call.receiver.endswith(("MessageDigest", "Cipher", "SSLContext")):
        return None
    if name in ("SSLv3", "TLSv1", "TLSv1.1"):
        return at("weak-crypto", call.node, crypto.OLD_PROTOCOL)
    # Without a mode, AES runs as ECB.
    return weak_algorithm(source, call.node, "AES/ECB" if name == "AES" else name)


def short_key(node: Node, bits: Node | None) -> Match | None:
    """Report an RSA key of too few bits."""
    is_short = text_of(bits) in _SHORT_KEYS
    return at("weak-crypto", node, "An RSA key needs at least 2048 bits.") if is_short else None


def unused_comparison(source: Source, first_token: Node) -> Match | None:
    """Report a comparison that is a statement of its own, where `COMPARISON_STATEMENT` matched."""
    statement = next((node for node in ancestors(first_token, 6) if node.type.endswith("statement")), None)
    if statement is None or statement.type != "expression_statement":
        return None
    comparison = parts_of(statement)[0]
    return at("no-effect", comparison) if text_of(field(comparison, "operator")) in _OPERATORS else None


def duplicate_keys(
    source: Source,
    key_pattern: re.Pattern[bytes],
    holders: tuple[str, ...],
    name_of: Callable[[Node], str | None],
) -> Iterator[Match]:
    """Yield each key that an object repeats.

    `key_pattern` matches from the bracket, comma or line end before a key, and captures the key's text. Only
    an object in which it finds one text twice is read. `name_of` gives a key's name, or None if it has none.
    """
    return check_formatted(
        source, lambda formatted: _duplicate_keys(formatted, key_pattern, holders, name_of)
    )


def _duplicate_keys(
    source: Source,
    key_pattern: re.Pattern[bytes],
    holders: tuple[str, ...],
    name_of: Callable[[Node], str | None],
) -> Iterator[Match]:
    latest: dict[bytes, int] = {}
    visited = set()
    for found in key_pattern.finditer(source.text):
        previous = latest.get(found[1])
        latest[found[1]] = found.end(1)
        if previous is None:
            continue
        holder = source.root.descendant_for_byte_range(found.start(), found.end(1))
        if holder and holder.type in holders and holder.start_byte <= previous and holder.id not in visited:
            visited.add(holder.id)
            yield from _repeated_keys(holder, name_of)


def _repeated_keys(holder: Node, name_of: Callable[[Node], str | None]) -> Iterator[Match]:
    offsets: dict[str, int] = {}
    for entry in holder.named_children:
        key = field(entry, "key", "name") or entry
        name = name_of(key)
        if not name:
            continue
        if name in offsets:
            yield Match("duplicate-key", *key.byte_range, key=name, twin=offsets[name])
        offsets[name] = key.start_byte


def swallowed(handler: Node, severity: Severity | None = None) -> Match:
    """Return the match for an empty handler. All such handlers of a file are alike."""
    return Match("swallowed-error", handler.start_byte, handler.end_byte, severity=severity, key="")


def debugger(node: Node, deletable: bool = True) -> Match:
    """Return the match for a breakpoint."""
    return Match("debug-artifact", node.start_byte, node.end_byte, deletable=deletable)


def printed(node: Node, kind: Literal["message", "dump", "report"] = "message") -> Match:
    """Return the match for a print, which `prints.py` weighs by its file."""
    return Match("debug-artifact", node.start_byte, node.end_byte, prints=kind)
