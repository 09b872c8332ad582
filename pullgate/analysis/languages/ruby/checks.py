"""Checks Ruby."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.format_strings import printf_mismatch
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    ancestors,
    at,
    field,
    parent_of_type,
    parts_of,
    text_of,
)
from pullgate.analysis.syntax.tree_errors import syntax_errors

checker = Checker()
_BODIES = ("program", "body_statement", "block_body", "then", "else", "begin")
# The grammar loses its way in a heredoc that opens inside an interpolation.
_NESTED_HEREDOC = re.compile(rb"#\{[^{}]*<<[~-]?[\"']?[A-Z]")
_KEY = re.compile(rb"[{,(\n][ \t]*+:?[\"']?([\w./-]+)[\"']?(?:: | *=>)")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    yield from checker.run(source)
    yield from shared.self_comparisons(source)
    yield from shared.duplicate_keys(source, _KEY, ("hash", "argument_list"), _key_name)
    if root.has_error and b"<%" not in source.text and not _NESTED_HEREDOC.search(source.text):
        yield from syntax_errors(source, root, "Ruby", trusted=True)


def _key_name(key: Node) -> str | None:
    """Return a key's name. `a:`, `:a =>` and `"a":` are one key, and `"a" =>` is another."""
    if "symbol" in key.type:
        return ":" + text_of(key).lstrip(":")
    name = literal(key) if key.type == "string" else None
    if not name or text_of(key.next_sibling) == "=>":
        return name
    return f":{name}"


@checker.on_word("VERIFY_NONE")
def _tls(source: Source, name: Node) -> Match | None:
    constant = parent_of_type(name, "scope_resolution") or name
    setting = parent_of_type(constant, "assignment", "pair")
    return at("tls-verification-off", setting) if setting else None


@checker.on_pattern(r"\bverify(?:_ssl|_peer)?: false")
def _tls_option(source: Source, name: Node) -> Match | None:
    option = parent_of_type(name, "pair")
    is_http = re.search(rb"(?i)ssl|http|faraday|restclient", source.above(name.end_byte, 2))
    return at("tls-verification-off", option) if option and is_http else None


@checker.on_word("MD5 SHA1")
def _hash(source: Source, name: Node) -> Match | None:
    constant = parent_of_type(name, "scope_resolution")
    return shared.weak_algorithm(source, constant, text_of(name)) if constant else None


@checker.on_pattern(r"(?:Cipher|Digest|RSA)\.(?:new|generate|hexdigest)\b")
def _cipher(source: Source, name: Node) -> Match | None:
    call = next((parent for parent in ancestors(name, 2) if parent.type == "call"), None)
    arguments = parts_of(field(call, "arguments"))
    if not call or not arguments:
        return None
    if text_of(name) == "RSA":
        return shared.short_key(call, arguments[0])
    return shared.weak_algorithm(source, call, literal(arguments[0]) or "")


@checker.on_call("format sprintf")
def _format(source: Source, call: Call) -> Match | None:
    # Other methods are called `format` too, so the text must look like a format.
    if call.receiver or not call.arguments or "%" not in text_of(call.arguments[0]):
        return None
    return printf_mismatch(call, call.arguments)


@checker.on_pattern(r"'[^'\n]*#\{[@a-z_][\w.]*\}")
def _uninterpolated(source: Source, quote: Node) -> Match | None:
    string = parent_of_type(quote, "string")
    name = re.search(r"#\{(@?\w+)", text_of(string))
    if string is None or name is None or not text_of(string).startswith("'"):
        return None
    above = source.text[max(0, string.start_byte - 1500) : string.start_byte]
    in_scope = re.search(rb"[\s(|]%s(?: =|[,)|])" % name[1].encode(), above)
    return at("missing-interpolation", string) if in_scope else None


@checker.on_pattern(r"(?m)^[ \t]*[\w.@:\[\]]+ == ")
def _unused_comparison(source: Source, first_token: Node) -> Match | None:
    comparison = next((node for node in ancestors(first_token, 5) if node.type == "binary"), None)
    if comparison is None or text_of(field(comparison, "operator")) != "==":
        return None
    # In RSpec's old syntax, `value.should == 1` is an assertion.
    if ".should" in text_of(comparison):
        return None
    body = parent_of_type(comparison, "body_statement", "then")
    statements = [part for part in parts_of(body) if part.type not in ("rescue", "else", "ensure")]
    # The last statement is the body's value.
    return at("no-effect", comparison) if comparison in statements[:-1] else None


@checker.on_pattern(r"rescue(?: (?:Standard)?(?:Error|Exception))?(?: => \w+)?\s*\n\s*end\b")
def _empty_rescue(source: Source, keyword: Node) -> Match | None:
    clause = parent_of_type(keyword, "rescue")
    return shared.swallowed(clause) if clause else None


@checker.on_call("pry irb remote_pry break")
def _binding(source: Source, call: Call) -> Match | None:
    return shared.debugger(call.node) if call.receiver == "binding" else None


@checker.on_word("byebug debugger")
def _debugger(source: Source, name: Node) -> Match | None:
    is_variable = re.search(rb"%s\b *[=,)|]" % name.text, source.text)
    is_statement = parent_of_type(name, *_BODIES, "if_modifier")
    return shared.debugger(name) if is_statement and not is_variable else None


@checker.on_call("p pp puts")
def _print(source: Source, call: Call) -> Match | None:
    if call.receiver or not call.arguments or field(call.node, "block"):
        return None
    # In a view, `p` is a paragraph.
    is_dump = call.name != "puts" and not re.search(r"(?i)view|component", source.path)
    is_dump |= text_of(call.arguments[0]).endswith(".inspect")
    return shared.printed(call.node, "dump" if is_dump else "message")


@checker.on_call("fit fdescribe fcontext it describe context")
def _focused(source: Source, call: Call) -> Match | None:
    tagged = any(text_of(argument) in (":focus", "focus: true") for argument in call.arguments[1:])
    block = field(call.node, "block")
    is_focused = tagged or (call.name.startswith("f") and not call.receiver)
    return Match("focused-test", call.node.start_byte, block.start_byte) if block and is_focused else None
