"""Checks Rust. What the compiler refuses anyway is left to it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    at,
    parent_of_type,
    text_of,
)
from pullgate.analysis.syntax.tree_errors import syntax_errors

checker = Checker()
checker.on_pattern(shared.COMPARISON_STATEMENT)(shared.unused_comparison)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    # Unit tests stand at the end of the file that they test.
    before_tests, _, _ = source.text.partition(b"#[cfg(test)]\nmod test")
    for match in (*checker.run(source), *shared.self_comparisons(source)):
        is_dbg_macro = match.rule == "debug-artifact" and not match.prints
        if match.start < len(before_tests) or is_dbg_macro:
            yield match
    yield from syntax_errors(source, root, "Rust", trusted=False)


@checker.on_call("danger_accept_invalid_certs danger_accept_invalid_hostnames set_verify")
def _tls(source: Source, call: Call) -> Match | None:
    if not call.arguments or text_of(call.arguments[0]) not in ("true", "SslVerifyMode::NONE"):
        return None
    return at("tls-verification-off", call.arguments[0])


@checker.on_pattern(r"\b(?:md5::compute|(?:Md5|Sha1)::(?:new|digest))\(")
def _hash(source: Source, name: Node) -> Match | None:
    return shared.weak_algorithm(source, name, text_of(name)) if name.type == "identifier" else None


@checker.on_call("generate")
def _key_size(source: Source, call: Call) -> Match | None:
    if call.receiver != "Rsa" or not call.arguments:
        return None
    return shared.short_key(call.node, call.arguments[0])


@checker.on_call("expect context Err")
def _uninterpolated(source: Source, call: Call) -> Match | None:
    text = text_of(call.arguments[0]) if call.arguments else ""
    if not re.fullmatch(r'"[^"]*"(?:\.(?:to_string|to_owned|into)\(\))?', text):
        return None
    name = re.search(r"(?<![{$])\{([a-z_]\w*)(?::#?\?)?\}", text)
    above = source.text[max(0, call.node.start_byte - 1500) : call.node.start_byte]
    in_scope = name and re.search(rb"\b%s(?: =|:| in )" % name[1].encode(), above)
    return at("missing-interpolation", call.arguments[0]) if in_scope else None


@checker.on_word("dbg print println eprint eprintln")
def _macro(source: Source, name: Node) -> Match | None:
    if source.text[name.end_byte : name.end_byte + 2] not in (b"!(", b"![", b"!{"):
        return None
    macro = parent_of_type(name, "macro_invocation") or name
    if text_of(name) == "dbg":
        return shared.debugger(macro, deletable=False)
    if re.match(r'\w+!\(\s*"\{\w*:#?\?\}"', text_of(macro)):
        return shared.printed(macro, "dump")
    is_on_stderr = text_of(name).startswith("e") and "DEBUG" not in text_of(macro)
    is_report = is_on_stderr or "cargo:" in text_of(macro)
    return shared.printed(macro, "report" if is_report else "message")
