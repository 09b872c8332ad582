"""Java. What the compiler refuses anyway, such as an undefined name, is left to it."""

import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Language, Node

from pullgate.rules.syntax.checks import strings
from pullgate.rules.syntax.checks import tree_shared as shared
from pullgate.rules.syntax.checks.tree import (
    Call,
    ancestors,
    at,
    field,
    parent_of_type,
    parse,
    parts_of,
    text_of,
)
from pullgate.rules.syntax.checks.tree_errors import syntax_errors
from pullgate.rules.syntax.checks.tree_values import literal, template_of
from pullgate.rules.syntax.source import Match, Source

checker = shared.new_checker()
_GRAMMAR = Language(tree_sitter_java.language())
_CONVERSION = re.compile(r"%[-#+ 0,(]*\d*(?:\.\d+)?[a-zA-Z%]")


def check(source: Source) -> Iterator[Match]:
    root = parse(_GRAMMAR, source.text)
    yield from checker.run(source, root)
    yield from shared.self_comparisons(source, root)
    yield from syntax_errors(source, root, "Java", trusted=True)


@checker.on_call("eval parseExpression")
def _eval(source: Source, call: Call) -> Match | None:
    if not call.arguments or not re.search(rb"ScriptEngine|SpelExpressionParser", source.text):
        return None
    return shared.if_not_constant("eval-usage", source, call.node, call.arguments[0])


@checker.on_call("exec ProcessBuilder")
def _shell(source: Source, call: Call) -> Match | None:
    if call.name == "ProcessBuilder":
        return shared.shell_with_input(source, call.node, call.arguments)
    if not call.arguments or not re.search(r"(?i)runtime|^rt$", call.receiver):
        return None
    command = call.arguments[0]
    if command.type == "array_creation_expression":
        return shared.shell_with_input(source, call.node, parts_of(field(command, "value")))
    return shared.command_line(source, call.node, command)


@checker.on_call("readObject")
def _deserialize(source: Source, call: Call) -> Match | None:
    # A class's own `readObject` only continues what its caller began.
    opens_stream = re.search(rb"new (?:java\.io\.)?(?:ObjectInputStream|XMLDecoder)\(", source.text)
    guarded = re.search(rb"ObjectInputFilter|resolveClass", source.text)
    return at("unsafe-deserialization", call.node) if opens_stream and not guarded else None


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


@checker.on_call("setHostnameVerifier setDefaultHostnameVerifier hostnameVerifier")
def _any_host(source: Source, call: Call) -> Match | None:
    verifier = call.arguments[0] if call.arguments else None
    return (
        at("tls-verification-off", verifier)
        if verifier and text_of(field(verifier, "body")) == "true"
        else None
    )


@checker.on_call("getInstance")
def _crypto(source: Source, call: Call) -> Match | None:
    if not call.arguments or not call.receiver.endswith(("MessageDigest", "Cipher")):
        return None
    name = literal(call.arguments[0]) or ""
    # Without a mode, AES runs as ECB.
    return shared.weak_algorithm(source, call.node, "AES/ECB" if name == "AES" else name)


@checker.on_call("format printf")
def _format(source: Source, call: Call) -> Match | None:
    known = call.receiver in ("String", "System.out", "System.err")
    text = literal(call.arguments[0]) if known and call.arguments else None
    if text is None or re.search(r"%(?:\d+\$|<)", text):
        return None
    wanted = sum(conversion[-1] not in "n%" for conversion in _CONVERSION.findall(text))
    given = len(call.arguments) - 1
    # A single argument may be an array of all the values.
    if given == 1 and wanted > 1 and re.search(r"(?i)\[\]|array|s$", text_of(call.arguments[1])):
        return None
    return shared.format_mismatch(call, wanted, given)


@checker.on_pattern(r'[=!]= ?"|" [=!]= ')
def _string_identity(source: Source, token: Node) -> Match | None:
    comparison = parent_of_type(parent_of_type(token, "string_literal") or token, "binary_expression")
    if text_of(field(comparison, "operator")) not in ("==", "!="):
        return None
    return at("identity-comparison", comparison) if comparison else None


@checker.on_call("equals compareTo")
def _equals_itself(source: Source, call: Call) -> Match | None:
    same = [call.receiver] == list(map(text_of, call.arguments))
    return at("self-comparison", call.node) if same else None


@checker.on_pattern(r"catch ?\([^)]{1,200}\)\s*\{\s*\}")
def _empty_catch(source: Source, keyword: Node) -> Match | None:
    clause = parent_of_type(keyword, "catch_clause")
    ignored = re.search(r"(?i)\b(?:ignor\w*|expected|unused|_+|ok|tolerated)\s*\)", text_of(clause))
    return shared.swallowed(clause) if clause and not ignored else None


@checker.on_call("print println printf write dumpStack")
def _output(source: Source, call: Call) -> Match | None:
    if call.receiver in ("System.out", "System.err"):
        return shared.printed(call.node, "message" if call.receiver == "System.out" else "report")
    if call.receiver == "Thread":
        return shared.printed(call.node, "dump")
    if call.arguments and call.receiver.endswith("getWriter()"):
        template = template_of(call.arguments[0], source)
        if strings.is_assembled(template) and strings.is_injectable_html(template):
            return at("html-injection", call.node)
    return None
