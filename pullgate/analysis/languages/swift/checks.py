"""Checks Swift. What the compiler refuses anyway, such as an undefined name, is left to it."""

from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.nodes import is_literal
from pullgate.analysis.syntax.tree import Call, Checker, at, parent_of_type, text_of
from pullgate.analysis.syntax.tree_errors import unpaired_brackets

checker = Checker()
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from shared.self_comparisons(source)
    if b"#if" not in source.text:
        yield from unpaired_brackets(source, "Swift")


@checker.on_call("String NSLog")
def _format(source: Source, call: Call) -> Match | None:
    written = text_of(call.node)
    has_format = call.name == "NSLog" or written.startswith("String(format:")
    if not has_format or "arguments:" in written or "locale:" in written:
        return None
    return printf_mismatch(call, call.arguments)


@checker.on_pattern(r'\[\s*(?:"[^"\n]*"|\d+)\s*:')
def _repeated_key(source: Source, bracket: Node) -> Match | None:
    dictionary = parent_of_type(bracket, "dictionary_literal")
    # `KeyValuePairs` is written like a dictionary, and may repeat a key.
    if dictionary is None or b"KeyValuePairs" in source.text:
        return None
    earlier: dict[str, Node] = {}
    for key in filter(is_literal, dictionary.children_by_field_name("key")):
        twin = earlier.setdefault(text_of(key), key)
        if twin != key:
            return Match("duplicate-key", *key.byte_range, twin=twin.start_byte)
    return None


@checker.on_pattern(r"[=!]= (?:Double|Float|CGFloat)?\.nan\b")
def _nan(source: Source, operator: Node) -> Match | None:
    comparison = parent_of_type(operator, "equality_expression")
    return at("no-effect", comparison, misuse.EQUALS_NAN) if comparison else None


@checker.on_call("DisabledTrustEvaluator")
def _any_certificate(source: Source, call: Call) -> Match | None:
    return at("tls-verification-off", call.node)


@checker.on_call("hash CC_MD5 CC_SHA1")
def _hash(source: Source, call: Call) -> Match | None:
    name = call.receiver.removeprefix("Insecure.") if call.name == "hash" else call.name.removeprefix("CC_")
    return shared.weak_algorithm(source, call.node, name) if name in ("MD5", "SHA1") else None


@checker.on_call("fit fdescribe fcontext")
def _focused(source: Source, call: Call) -> Match | None:
    start = call.node.start_byte
    is_quick_spec = not call.receiver and b"import Quick" in source.text
    return Match("focused-test", start, start + len(call.name)) if is_quick_spec else None
