"""Checks JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages import registry
from pullgate.analysis.languages.javascript import bindings, bugs, test_code
from pullgate.analysis.languages.javascript.names import undefined_names
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax import tree_shared as shared
from pullgate.analysis.syntax.layout import check_formatted
from pullgate.analysis.syntax.literals import literal
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    at,
    call_of,
    field,
    parent_of_type,
    text_of,
)
from pullgate.analysis.syntax.tree_errors import syntax_errors

checker = Checker()
checker.on_pattern(shared.COMPARISON_STATEMENT)(shared.unused_comparison)
checker.on_pattern(r"(?m)^[ \t]*new \w*Error\(")(misuse.never_thrown)
_TYPES = ("undefined", "object", "boolean", "number", "bigint", "string", "symbol", "function", "unknown")
_KEY = re.compile(rb"[{,\n][ \t]*+[\"']?+([\w$./@-][\w$./@ -]*+)(?:[\"']?:|(?=,\n)|\([\w, ]*+\) \{)")
_TEMPLATED = re.compile(rb"@flow|@noflow|<%|\{%|\A---\n")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    yield from checker.run(source)
    yield from check_formatted(source, bugs.check)
    yield from test_code.check(source)
    yield from shared.self_comparisons(source)
    yield from shared.duplicate_keys(source, _KEY, ("object",), _key_name)
    if root.has_error:
        yield from _broken_syntax(source, root)
    else:
        yield from undefined_names(source, root)
        yield from check_formatted(source, bindings.check)


def _broken_syntax(source: Source, root: Node) -> Iterator[Match]:
    # The grammars refuse a bare `&` in JSX, and `|` is valid wherever `&` is.
    text = source.text.replace(b"&", b"|")
    if source.language != "typescript" and text != source.text:
        root = registry.parse(source.language, text)
    if source.language != "javascript":
        yield from syntax_errors(source, root, "TypeScript", trusted=False)
    # Flow's annotations in a .js file read as TypeScript's.
    elif root.has_error and not _TEMPLATED.search(text) and registry.parse("tsx", text).has_error:
        yield from syntax_errors(source, root, "JavaScript", trusted=True)


def _key_name(key: Node) -> str | None:
    is_accessor = key.prev_sibling is not None and key.prev_sibling.type in ("get", "set")
    if is_accessor:
        return None
    is_plain = key.type.endswith("property_identifier") or key.type == "number"
    return text_of(key) if is_plain else literal(key)


def _value_given_to(name: Node) -> Node | None:
    """Return the value in `name: value`, `x.name = value` or `x.name += value`."""
    if pair := parent_of_type(name, "pair"):
        return field(pair, "value") if field(pair, "key") == name else None
    member = parent_of_type(name, "member_expression")
    assignment = member and parent_of_type(member, "assignment_expression", "augmented_assignment_expression")
    return field(assignment, "right") if assignment and field(assignment, "left") == member else None


@checker.on_word("rejectUnauthorized strictSSL NODE_TLS_REJECT_UNAUTHORIZED")
def _tls(source: Source, name: Node) -> Match | None:
    value = _value_given_to(name)
    is_off = value and text_of(value).strip("'\"") in ("false", "0")
    return Match("tls-verification-off", name.start_byte, value.end_byte) if value and is_off else None


@checker.on_pattern(r"\[[\"']NODE_TLS_REJECT_UNAUTHORIZED[\"']\] ?= ?[\"']?0")
def _tls_variable(source: Source, bracket: Node) -> Match | None:
    variable = parent_of_type(bracket, "subscript_expression")
    return at("tls-verification-off", variable) if variable else None


@checker.on_pattern(
    r"[\"']rejectUnauthorized[\"']: ?false|checkServerIdentity: \(\) => (?:undefined|null|\{\})"
)
def _tls_option(source: Source, token: Node) -> Match | None:
    option = parent_of_type(parent_of_type(token, "string") or token, "pair")
    return at("tls-verification-off", option) if option else None


@checker.on_call("md5 MD5 sha1 SHA1")
def _hash_package(source: Source, call: Call) -> Match | None:
    return shared.weak_algorithm(source, call.node, call.name)


@checker.on_word("modulusLength")
def _key_size(source: Source, name: Node) -> Match | None:
    return shared.short_key(name, _value_given_to(name))


@checker.on_call("createHash createCipher createCipheriv")
def _crypto(source: Source, call: Call) -> Match | None:
    name = literal(call.arguments[0]) if call.arguments else None
    return shared.weak_algorithm(source, call.node, name or "")


@checker.on_pattern(r"== ?(?:NaN\b|\[\]|\{\})|\bNaN [=!]=")
def _never_equal(source: Source, token: Node) -> Match | None:
    comparison = parent_of_type(token, "binary_expression")
    if comparison and (text_of(token) == "NaN" or text_of(field(comparison, "right")) in ("NaN", "[]", "{}")):
        return at("no-effect", comparison, "Nothing is identical to this value, so the result never varies.")
    return None


@checker.on_pattern(r"typeof [\w.$]+ [=!]==? [\"']")
def _impossible_type(source: Source, keyword: Node) -> Match | None:
    test = parent_of_type(keyword, "unary_expression")
    comparison = test and parent_of_type(test, "binary_expression")
    name = literal(field(comparison, "right"))
    if comparison is None or name is None or name in _TYPES:
        return None
    return at("no-effect", comparison, "`typeof` never gives this name.")


@checker.on_pattern(r"[\"'][^\"'`\n]*\$\{[a-zA-Z_][\w.()\[\]]*\}")
def _uninterpolated(source: Source, quote: Node) -> Match | None:
    string = parent_of_type(quote, "string")
    name = re.search(r"(?<!\\)\$\{([a-z_]\w*)[\w.()\[\]]*\}", text_of(string))
    if string is None or name is None:
        return None
    fills_templates_itself = re.search(rb"\.(?:replace|replaceAll|includes|split)\([\"']\$\{", source.text)
    if fills_templates_itself:
        return None
    # Alone between JSX tags, it shows the reader the syntax.
    braces = parent_of_type(string, "jsx_expression")
    if braces and parent_of_type(braces, "jsx_element") and literal(string) == name[0]:
        return None
    above = source.text[max(0, string.start_byte - 1500) : string.start_byte]
    in_scope = name[1] == "this" or re.search(
        rb"(?:\b(?:const|let|var) |[(,] ?)%s\b ?[=,):]" % name[1].encode(), above
    )
    return at("missing-interpolation", string) if in_scope else None


@checker.on_pattern(r"catch ?(?:\(\w+(?:: \w+)?\))?\s*\{\s*\}")
def _empty_catch(source: Source, keyword: Node) -> Match | None:
    clause = parent_of_type(keyword, "catch_clause")
    error = text_of(field(clause, "parameter"))
    if clause is None or error.startswith(("_", "ignore")):
        return None
    # Leaving the error unnamed half says that it is of no interest.
    return shared.swallowed(clause, None if error else "info")


@checker.on_pattern(r"catch\((?:\(?[a-z]\w*\)? =>|function ?\([a-z]\w*\)) \{\s*\}\)")
def _empty_rejection_handler(source: Source, name: Node) -> Match | None:
    call = call_of(name)
    return shared.swallowed(name) if call and "ignore" not in text_of(call.arguments[0]) else None


@checker.on_word("debugger")
def _debugger(source: Source, keyword: Node) -> Match | None:
    statement = parent_of_type(keyword, "debugger_statement")
    if statement is None:
        return None
    # As the whole body of an `if`, deleting it would put the next statement there.
    return shared.debugger(statement, parent_of_type(statement, "statement_block", "program") is not None)


@checker.on_call("log debug dir trace info table")
def _console(source: Source, call: Call) -> Match | None:
    if call.receiver != "console":
        return None
    return shared.printed(call.node, "report" if call.name in ("info", "table", "debug") else "message")
