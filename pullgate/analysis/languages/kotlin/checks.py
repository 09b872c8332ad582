"""Checks Kotlin. What the compiler refuses anyway, such as an undefined name, is left to it."""

from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import Call, Checker, at, parent_of_type, parts_of, text_of
from pullgate.analysis.syntax.tree_errors import unpaired_brackets

checker = Checker()
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)
checker.on_pattern(r"(?m)^[ \t]*[A-Z]\w*Exception\(")(misuse.never_thrown)
checker.on_call("assertThat")(misuse.unfinished_assertion)
checker.on_call("lowercase uppercase trimIndent substring removePrefix removeSuffix sorted sortedBy")(
    misuse.discarded_result
)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from shared.self_comparisons(source)
    yield from unpaired_brackets(source, "Kotlin")


@checker.on_call("format")
def _format(source: Source, call: Call) -> Match | None:
    if call.receiver == "String":
        return printf_mismatch(call, call.arguments, takes_no_value="n")
    if "locale" in text_of(call.node).lower():
        return None
    receiver = parts_of(parts_of(call.node)[0])[:1]
    return printf_mismatch(call, receiver + call.arguments, takes_no_value="n") if receiver else None


@checker.on_pattern(r'[=!]== "')
def _string_identity(source: Source, operator: Node) -> Match | None:
    comparison = parent_of_type(operator, "binary_expression")
    return at("identity-comparison", comparison) if comparison else None


@checker.on_pattern(r"[hH]ostnameVerifier\s*\(?\{\s*\w+, \w+\s*->\s*true\s*\}")
def _any_host(source: Source, name: Node) -> Match | None:
    return at("tls-verification-off", name) if name.type == "identifier" else None


@checker.on_pattern(r"checkServerTrusted\([^)]*\)\s*(?:\{\s*\}|= Unit\b)")
def _any_certificate(source: Source, name: Node) -> Match | None:
    return at("tls-verification-off", name) if parent_of_type(name, "function_declaration") else None


@checker.on_call("getInstance")
def _algorithm(source: Source, call: Call) -> Match | None:
    name = literal(call.arguments[0]) if call.arguments else None
    return shared.weak_java_algorithm(source, call, name or "")
