"""Checks C and C++. Macros hide too much from the grammar for a parse error to mean anything."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import Call, Checker, at, field, neighbour, parent_of_type, text_of

checker = Checker()
checker.on_pattern(shared.COMPARISON_STATEMENT)(shared.unused_comparison)
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)
checker.on_call("strcmp strcasecmp")(shared.equal_arguments)
_FORMAT_POSITIONS = {"printf": 0, "fprintf": 1, "sprintf": 1, "dprintf": 1, "syslog": 1, "snprintf": 2}


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from shared.self_comparisons(source)


@checker.on_call(" ".join(_FORMAT_POSITIONS))
def _format(source: Source, call: Call) -> Match | None:
    arguments = call.arguments[_FORMAT_POSITIONS[call.name] :]
    # One macro may stand for several values.
    has_macro = any(re.match(r"[A-Z_]+\(", text_of(value)) for value in arguments)
    if call.receiver not in ("", "std") or has_macro:
        return None
    return printf_mismatch(call, arguments, takes_no_value="m")


@checker.on_call("gets")
def _gets(source: Source, call: Call) -> Match | None:
    return at("buffer-overflow", call.node) if not call.receiver and len(call.arguments) == 1 else None


@checker.on_call("scanf fscanf")
def _scan_without_width(source: Source, call: Call) -> Match | None:
    formats = [literal(argument) or "" for argument in call.arguments[:2]]
    is_unbounded = any(re.search(r"%[s\[]", text.replace("%%", "")) for text in formats)
    return at("buffer-overflow", call.node) if is_unbounded else None


@checker.on_call("memset")
def _swapped_memset(source: Source, call: Call) -> Match | None:
    if len(call.arguments) != 3 or text_of(call.arguments[2]) != "0":
        return None
    return at("api-misuse", call.node, "This sets no bytes. The value comes before the size.")


@checker.on_call("free")
def _freed_twice(source: Source, call: Call) -> Match | None:
    statement = parent_of_type(call.node, "expression_statement")
    if statement is None or not re.fullmatch(r"free\([\w.>-]+\);", text_of(statement)):
        return None
    following = neighbour(statement, 1)
    if following is None or following.text != statement.text:
        return None
    return at("api-misuse", following, "This memory was freed by the statement before.")


@checker.on_pattern(r'[=!]= ?"')
def _string_identity(source: Source, operator: Node) -> Match | None:
    comparison = parent_of_type(operator, "binary_expression")
    # In C++, and so in a header that may be C++, the other side is mostly a `std::string`.
    return at("identity-comparison", comparison) if comparison and source.path.endswith(".c") else None


@checker.on_pattern(r"[^&]& [\w.>-]+ [=!]= ")
def _mask_binds_late(source: Source, token: Node) -> Match | None:
    masked = source.root.descendant_for_byte_range(token.start_byte, token.end_byte + 2)
    if text_of(field(masked, "operator")) != "&" or masked is None:
        return None
    if text_of(field(field(masked, "left"), "operator")) in ("==", "!=", "<", ">"):
        return None
    return at("api-misuse", masked, "The comparison is done before the `&`. Put the mask in parentheses.")


@checker.on_pattern(r"CURLOPT_SSL_VERIFY(?:PEER|HOST), *(?:0L?|false|FALSE)\)")
def _tls(source: Source, name: Node) -> Match | None:
    return at("tls-verification-off", name) if name.type == "identifier" else None


@checker.on_call("MD5 SHA1 EVP_md5 EVP_sha1 EVP_rc4 EVP_des_cbc EVP_des_ecb")
def _algorithm(source: Source, call: Call) -> Match | None:
    return shared.weak_algorithm(source, call.node, call.name.removeprefix("EVP_"))
