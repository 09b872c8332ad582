"""Checks Go. What the compiler refuses anyway, such as an undefined name, is left to it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages import registry
from pullgate.analysis.languages.go import bugs, errors
from pullgate.analysis.syntax import crypto
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.layout import check_formatted
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    at,
    call_on,
    field,
    parent_of_type,
)
from pullgate.analysis.syntax.tree_errors import syntax_errors

checker = Checker()
checker.on_call("Equal EqualFold DeepEqual")(shared.equal_arguments)
# Go 1.26's `new(value)` is unknown to the grammar, but reads as a call under any other name.
_NEW_VALUE = re.compile(rb"\bnew\((?!(?:[*\[]|(?:map|chan|func)\b)[^(){\n]*\)|(?:struct|interface)\b)")
_OTHER_LOG = rb'(?m)^(?:import)?\s+(?:log "(?!.*logrus)|"[^"]+/log(?:/v\d+)?")'
_FORMATS_LIKE_FMT = re.compile(r"fmt|errors|t|b|(?:.*\.)?(?:[kg]?log|logrus|\w*[lL]ogger)")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    if root.has_error and _NEW_VALUE.search(source.text):
        root = registry.parse("go", _NEW_VALUE.sub(b"New(", source.text))
    yield from checker.run(source)
    yield from bugs.check(source)
    yield from check_formatted(source, errors.check)
    yield from shared.self_comparisons(source)
    yield from syntax_errors(source, root, "Go", trusted=True)


@checker.on_pattern(r"MinVersion\s*[:=]\s*tls\.Version(?:SSL30|TLS1[01])")
def _protocol(source: Source, name: Node) -> Match | None:
    return at("weak-crypto", name, crypto.OLD_PROTOCOL) if "identifier" in name.type else None


@checker.on_pattern(r"InsecureSkipVerify\s*[:=]\s*true\b")
def _tls(source: Source, name: Node) -> Match | None:
    if "identifier" not in name.type or re.search(rb"VerifyPeerCertificate|VerifyConnection", source.text):
        return None
    return at("tls-verification-off", name)


@checker.on_call("InsecureIgnoreHostKey")
def _host_key(source: Source, call: Call) -> Match | None:
    return at("tls-verification-off", call.node, crypto.ANY_HOST_KEY)


@checker.on_word("md5 sha1 des rc4 rsa")
def _crypto(source: Source, package: Node) -> Match | None:
    call = call_on(package)
    if not call or not call.name.startswith(("New", "Sum", "GenerateKey")) or b"hmac.New" in source.text:
        return None
    if call.receiver == "rsa":
        return shared.short_key(call.node, call.arguments[-1] if call.arguments else None)
    return shared.weak_algorithm(source, call.node, call.receiver)


@checker.on_call("Printf Sprintf Fprintf Errorf Fatalf Panicf Logf Skipf Debugf Infof Warnf Warningf Wrapf")
def _format(source: Source, call: Call) -> Match | None:
    if not _FORMATS_LIKE_FMT.fullmatch(call.receiver):
        return None
    format_position = 1 if call.name in ("Fprintf", "Wrapf") else 0
    return printf_mismatch(call, call.arguments[format_position:])


@checker.on_pattern(
    r'\b(?:(?:fmt|log)\.(?:S?[pP]rint|Fatal|Panic)(?:ln)?|errors\.New)\("[^"\n]*%[+#]?[sdvqw]\b'
)
def _unformatted(source: Source, package: Node) -> Match | None:
    call = call_on(package)
    if not call or (len(call.arguments) < 2 and call.name != "New"):
        return None
    # Other packages of that name do take a format.
    if call.receiver == "log" and re.search(_OTHER_LOG, source.text):
        return None
    return at("format-mismatch", call.node, f"`{call.name}` does not fill in a format.")


@checker.on_call("Print Println Printf print println Dump")
def _print(source: Source, call: Call) -> Match | None:
    if call.receiver == "spew":
        return shared.printed(call.node, "dump")
    is_built_in = not call.receiver and call.name.islower() and b"func print" not in source.text
    if is_built_in:
        return shared.printed(call.node)
    # An example's output is what its test compares.
    if call.receiver != "fmt" or b"// Output:" in source.host_text:
        return None
    text = literal(call.arguments[0]) if call.arguments else None
    shows_whole_value = re.fullmatch(r"%[+#]v(?:\\n)?", text or "")
    return shared.printed(call.node, "dump" if shows_whole_value else "message")


@checker.on_call("Breakpoint")
def _breakpoint(source: Source, call: Call) -> Match | None:
    return shared.debugger(call.node, deletable=False) if call.receiver == "runtime" else None


@checker.on_pattern(r"err != nil \{\s*\}")
def _empty_branch(source: Source, name: Node) -> Match | None:
    condition = parent_of_type(name, "binary_expression")
    branch = condition and parent_of_type(condition, "if_statement")
    return shared.swallowed(branch) if branch and not field(branch, "alternative") else None


@checker.on_call("FIt FDescribe FContext FWhen FEntry FDescribeTable")
def _focused(source: Source, call: Call) -> Match | None:
    start = call.node.start_byte
    return Match("focused-test", start, start + len(call.name)) if source.path.endswith("_test.go") else None
