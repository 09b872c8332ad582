"""Checks Java. What the compiler refuses anyway, such as an undefined name, is left to it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis import paths
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import format_mismatch, printf_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    ancestors,
    at,
    field,
    find_in_file,
    parent_of_type,
    parts_of,
    text_of,
)
from pullgate.analysis.syntax.tree_errors import syntax_errors

checker = Checker()
checker.on_call("equals equalsIgnoreCase compareTo")(shared.equal_arguments)
checker.on_pattern(misuse.EMPTY_CATCH)(misuse.empty_catch)
checker.on_call("assertThat")(misuse.unfinished_assertion)
checker.on_call("trim toLowerCase toUpperCase substring replaceFirst plusDays minusDays")(
    misuse.discarded_result
)
checker.on_pattern(r"(?m)^[ \t]*new \w*(?:Exception|Error)\(")(misuse.never_thrown)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    yield from checker.run(source)
    yield from shared.self_comparisons(source)
    is_velocity_template = root.has_error and re.search(
        rb"(?m)^(?:package \$|#(?:if|set|foreach)\b)", source.text
    )
    if not is_velocity_template:
        yield from syntax_errors(source, root, "Java", trusted=True)


@checker.on_word("checkServerTrusted")
def _trusts_all(source: Source, name: Node) -> Match | None:
    body = field(parent_of_type(name, "method_declaration"), "body")
    return at("tls-verification-off", name) if body and not parts_of(body) else None


@checker.on_word(
    "NoopHostnameVerifier ALLOW_ALL_HOSTNAME_VERIFIER TrustAllStrategy InsecureTrustManagerFactory"
)
def _lax_verifier(source: Source, name: Node) -> Match | None:
    imported = any(parent.type == "import_declaration" for parent in ancestors(name, 3))
    return None if imported else at("tls-verification-off", name)


@checker.on_call(
    "setHostnameVerifier setDefaultHostnameVerifier setSSLHostnameVerifier hostnameVerifier loadTrustMaterial"
)
def _any_host(source: Source, call: Call) -> Match | None:
    verifier = call.arguments[-1] if call.arguments else None
    accepts_all = re.search(r"\) *(?:-> *true$|(?:->)?\s*\{\s*return true;\s*\}[\s}]*$)", text_of(verifier))
    return at("tls-verification-off", verifier) if verifier and accepts_all else None


@checker.on_call("md5 md5Hex sha1 sha1Hex")
def _digest(source: Source, call: Call) -> Match | None:
    is_library = call.receiver in ("DigestUtils", "Hashing")
    return shared.weak_algorithm(source, call.node, call.name.removesuffix("Hex")) if is_library else None


@checker.on_call("initialize")
def _key_size(source: Source, call: Call) -> Match | None:
    is_rsa = call.arguments and b'KeyPairGenerator.getInstance("RSA"' in source.text
    return shared.short_key(call.node, call.arguments[0]) if is_rsa else None


@checker.on_call("getInstance")
def _crypto(source: Source, call: Call) -> Match | None:
    name = literal(call.arguments[0]) if call.arguments else None
    return shared.weak_java_algorithm(source, call, name or "")


@checker.on_call("trace debug info warn error")
def _log_format(source: Source, call: Call) -> Match | None:
    if call.receiver.lower() not in ("log", "logger") or not call.arguments:
        return None
    text = literal(call.arguments[0])
    if text is None or "\\{" in text or _may_be_array(source, call.arguments[1:]):
        return None
    wanted, given = text.count("{}"), len(call.arguments) - 1
    # One value more than the format takes may be the exception.
    return format_mismatch(call, wanted, given) if wanted > given else None


def _may_be_array(source: Source, values: list[Node]) -> bool:
    """Tell whether a single argument may be an array that holds all the values."""
    if len(values) != 1 or not re.search(r"(?i)\[\]|array|s$", text_of(values[0])):
        return False
    declared_as_one = rb"\b(?:String|int|long) %s\b(?!\[)" % re.escape(values[0].text or b"")
    return find_in_file(source, declared_as_one) is None


@checker.on_call("format printf formatted")
def _format(source: Source, call: Call) -> Match | None:
    if call.name == "formatted":
        arguments = [parts_of(call.node)[0], *call.arguments]
    elif call.receiver in ("String", "System.out", "System.err"):
        arguments = [each for each in call.arguments if not text_of(each).startswith("Locale.")]
    else:
        return None
    if _may_be_array(source, arguments[1:]) and "%" in text_of(arguments[0]):
        return None
    return printf_mismatch(call, arguments, takes_no_value="n")


@checker.on_pattern(r'[=!]= ?"|" [=!]= ')
def _string_identity(source: Source, token: Node) -> Match | None:
    comparison = parent_of_type(parent_of_type(token, "string_literal") or token, "binary_expression")
    if text_of(field(comparison, "operator")) not in ("==", "!="):
        return None
    return at("identity-comparison", comparison) if comparison else None


@checker.on_call("equals")
def _unused_comparison(source: Source, call: Call) -> Match | None:
    # A test may call `equals` only to see that it doesn't throw.
    if not misuse.is_statement(call.node) or paths.is_test(source.path):
        return None
    return at("no-effect", call.node)


@checker.on_call("print println printf write dumpStack")
def _output(source: Source, call: Call) -> Match | None:
    if call.receiver in ("System.out", "System.err"):
        return shared.printed(call.node, "message" if call.receiver == "System.out" else "report")
    return shared.printed(call.node, "dump") if call.receiver == "Thread" else None
