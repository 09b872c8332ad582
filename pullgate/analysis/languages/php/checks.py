"""Checks PHP."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.nodes import is_condition, is_literal, operation_of
from pullgate.analysis.syntax.tree import Call, Checker, at, parent_of_type, parts_of, text_of
from pullgate.analysis.syntax.tree_errors import unpaired_brackets

checker = Checker()
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)
checker.on_pattern(r"(?m)^[ \t]*new [\w\\]*(?:Exception|Error)\(")(misuse.never_thrown)
checker.on_pattern(shared.COMPARISON_STATEMENT)(shared.unused_comparison)
_KEY = re.compile(rb"""[\[(,\n][ \t]*+["']?([\w./-]+)["']?\s*=>""")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    for match in checker.run(source):
        is_echoed = source.above(match.start, 1).rstrip().endswith(b"<?=")
        if match.rule != "no-effect" or not is_echoed:
            yield match
    yield from shared.self_comparisons(source)
    yield from shared.duplicate_keys(source, _KEY, ("array_creation_expression",), _key_name)
    yield from unpaired_brackets(source, "PHP")


def _key_name(entry: Node) -> str | None:
    parts = parts_of(entry)
    return text_of(parts[0]).strip("'\"") if len(parts) == 2 and is_literal(parts[0]) else None


@checker.on_call("printf sprintf fprintf")
def _format(source: Source, call: Call) -> Match | None:
    first = 1 if call.name == "fprintf" else 0
    return None if call.receiver else printf_mismatch(call, call.arguments[first:])


@checker.on_call("trim ltrim rtrim strtolower strtoupper str_replace substr array_merge array_unique")
def _discarded(source: Source, call: Call) -> Match | None:
    # A fourth argument of `str_replace` receives the count.
    if call.receiver or len(call.arguments) > 3 or not misuse.is_statement(call.node):
        return None
    return misuse.result_is_dropped(call)


@checker.on_call("strpos stripos array_search")
def _position_as_truth(source: Source, call: Call) -> Match | None:
    parent = call.node.parent
    if call.receiver or parent is None:
        return None
    operation = operation_of(parent)
    is_loose = operation and operation[1] in ("==", "!=") and text_of(operation[2]).lower() == "false"
    if not is_loose and not is_condition(call.node):
        return None
    return at("api-misuse", call.node, "A match at position 0 counts as false. Compare with `!== false`.")


@checker.on_pattern(r"'[^'\n]*\{\$[a-z]\w*(?:->\w+)?\}")
def _uninterpolated(source: Source, quote: Node) -> Match | None:
    string = parent_of_type(quote, "string")
    name = re.search(r"\{(\$\w+)", text_of(string))
    if string is None or name is None or b"_replace(" in source.above(string.start_byte, 1):
        return None
    return at("missing-interpolation", string) if misuse.is_in_scope(source, name[1], string) else None


@checker.on_call("var_dump dd xdebug_break")
def _dump(source: Source, call: Call) -> Match | None:
    # After `ob_start`, the dump is captured as text.
    if call.receiver or b"ob_start" in source.above(call.node.start_byte, 3):
        return None
    return shared.printed(call.node, "dump")


@checker.on_call("only")
def _focused(source: Source, call: Call) -> Match | None:
    is_pest_test = re.match(r"(?:it|test|describe)\(", call.receiver) and not call.arguments
    end = call.node.end_byte
    return Match("focused-test", end - 1, end, key="only") if is_pest_test else None


@checker.on_pattern(
    r"(?i)(?:CURLOPT_SSL_VERIFY(?:PEER|HOST)|verify_peer['\"])\]?\s*(?:,|=>|=)\s*(?:false|0)\b"
)
def _tls(source: Source, name: Node) -> Match | None:
    is_whole_word = text_of(name).startswith("CURLOPT") or text_of(name) == "verify_peer"
    return at("tls-verification-off", name) if is_whole_word else None


@checker.on_call("md5 sha1 hash")
def _hash(source: Source, call: Call) -> Match | None:
    if call.receiver or not call.arguments:
        return None
    algorithm = literal(call.arguments[0]) if call.name == "hash" else call.name
    return shared.weak_algorithm(source, call.node, algorithm or "")


@checker.on_call("openssl_encrypt")
def _cipher(source: Source, call: Call) -> Match | None:
    algorithm = literal(call.arguments[1]) if len(call.arguments) > 1 else None
    return shared.weak_algorithm(source, call.node, algorithm or "")
