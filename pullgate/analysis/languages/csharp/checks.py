"""Checks C#. What the compiler refuses anyway, such as an undefined name, is left to it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import crypto, misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import format_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import Call, Checker, at, call_of, field, parent_of_type, text_of
from pullgate.analysis.syntax.tree_errors import unpaired_brackets

checker = Checker()
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)
checker.on_pattern(r"(?m)^[ \t]*new \w*Exception\(")(misuse.never_thrown)
checker.on_call("Equals ReferenceEquals CompareTo")(shared.equal_arguments)
checker.on_call("Should")(misuse.unfinished_assertion)
checker.on_call("TrimStart TrimEnd ToLower ToUpper Substring PadLeft PadRight AddDays AddHours AddMinutes")(
    misuse.discarded_result
)
_WEAK_ALGORITHMS = ("MD5", "SHA1", "DES", "RC2")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from shared.self_comparisons(source)
    # The branches of a conditional directive need not pair their own brackets.
    if b"#if" not in source.text:
        yield from unpaired_brackets(source, "C#")


@checker.on_call("Format AppendFormat WriteLine")
def _format(source: Source, call: Call) -> Match | None:
    is_known = call.name == "AppendFormat" or call.receiver in ("string", "String", "Console")
    text = literal(call.arguments[0]) if is_known and len(call.arguments) > 1 else None
    indexes = re.findall(r"\{(\d{1,3})[,:}]", (text or "").replace("{{", ""))
    if not indexes:
        return None
    wanted, given = max(map(int, indexes)) + 1, len(call.arguments) - 1
    may_be_array = given == 1 and re.search(r"(?i)\[\]|array|s$", text_of(call.arguments[1]))
    return None if may_be_array and wanted > 1 else format_mismatch(call, wanted, given)


@checker.on_pattern(r'(?:Exception|WriteLine)\(\s*"[^"\n]*\{[a-z_][\w.]*\}[^"\n]*"\s*\)')
def _uninterpolated(source: Source, callee: Node) -> Match | None:
    call = call_of(callee)
    name = re.search(r"(?<!\{)\{([a-z_]\w*)", text_of(call.arguments[0])) if call else None
    if call is None or name is None or not misuse.is_in_scope(source, name[1], callee):
        return None
    return at("missing-interpolation", call.arguments[0])


@checker.on_pattern(r"[=!]= (?:[dD]ouble|float|Single)\.NaN\b")
def _nan(source: Source, operator: Node) -> Match | None:
    comparison = parent_of_type(operator, "binary_expression")
    return at("no-effect", comparison, misuse.EQUALS_NAN) if comparison else None


@checker.on_word("ServerCertificateValidationCallback ServerCertificateCustomValidationCallback")
def _any_certificate(source: Source, name: Node) -> Match | None:
    setting = parent_of_type(
        parent_of_type(name, "member_access_expression") or name, "assignment_expression"
    )
    callback = text_of(field(setting, "right"))
    accepts_all = re.search(r"=>\s*true$|^[^{]*\{\s*return true;\s*\}$|DangerousAcceptAny", callback)
    return at("tls-verification-off", setting) if setting and accepts_all else None


@checker.on_call("Create HashData")
def _algorithm(source: Source, call: Call) -> Match | None:
    is_weak = call.receiver in _WEAK_ALGORITHMS
    return shared.weak_algorithm(source, call.node, call.receiver) if is_weak else None


@checker.on_pattern(r"\bMode\s*=\s*CipherMode\.ECB\b")
def _cipher_mode(source: Source, name: Node) -> Match | None:
    return at("weak-crypto", name, crypto.WEAK_CIPHER) if name.type == "identifier" else None


@checker.on_call("Break Launch")
def _debugger(source: Source, call: Call) -> Match | None:
    # Behind a condition, attaching a debugger is a feature.
    is_offered = re.search(rb"\bif\b", source.above(call.node.start_byte, 2))
    if not call.receiver.endswith("Debugger") or is_offered:
        return None
    return shared.debugger(call.node, deletable=False)
