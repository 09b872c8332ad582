"""Finds mistakes in Python code that makes HTTP requests, serves them, or queries a database."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    decorators_of,
    has_unpacking,
    keyword,
    positional,
    string_text,
)
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.structure.routes import Route, hidden_routes
from pullgate.analysis.syntax.tree import (
    Call,
    at,
    call_of,
    field,
    find_in_file,
    parts_of,
    text_of,
)

_SERVES = r"\w+\.(?:get|post|put|patch|delete)\("
_ROUTE = rb"""\n@(\w+)\.(get|post|put|patch|delete)\(\s*["'](/[^"'\n]*)["']"""


def check(source: Source) -> Iterator[Match]:
    """Yield the FastAPI routes that an earlier one hides. Flask ranks its routes, and has no such problem."""
    if b"fastapi" not in source.text or source.kinds:
        return
    found = re.finditer(_ROUTE, source.text)
    routes = (Route((each[1], each[2]), each[3].decode(), each.start(1)) for each in found)
    for match in hidden_routes(source, routes):
        node = source.root.descendant_for_byte_range(match.start, match.end)
        if node and node.type == "identifier":
            yield match


def _may_lack_timeout(source: Source, offset: int) -> bool:
    return not source.kinds and b"timeout=" not in variables.statement_at(source, offset)


@checker.on_pattern(
    r"\b(?:requests\.(?:get|post|put|patch|delete|head|request)|request\.urlopen)\(", _may_lack_timeout
)
def _endless_request(source: Source, module: Node) -> Match | None:
    method = module.next_named_sibling or (module.parent and module.parent.next_named_sibling)
    call = call_of(method) if method else None
    if call is None or keyword(call, "timeout") or has_unpacking(call):
        return None
    if call.receiver not in ("requests", "urllib.request") or len(positional(call)) > 2:
        return None
    is_imported = find_in_file(source, rb"import [\w., ]*\b%s\b" % call.receiver.encode())
    if not is_imported or b"setdefaulttimeout" in source.text:
        return None
    # Whoever starts a program by hand sees it hang, and can stop it.
    is_run_by_hand = find_in_file(source, rb"\nif __name__ == ") is not None
    return at("missing-timeout", call.node, severity="info" if is_run_by_hand else None)


@checker.on_call_like(r"""\bexecute\(\s*["']+[^"'?]*\?""")
def _query_values(source: Source, call: Call) -> Match | None:
    if len(call.arguments) != 2 or (statement := string_text(call.arguments[0])) is None:
        return None
    values = call.arguments[1]
    if values.type == "parenthesized_expression" and statement.count("?") == 1:
        message = "Without a comma this is no tuple, so each character is taken for a value."
        return at("format-mismatch", values, message) if parts_of(values)[0].type == "identifier" else None
    if (
        values.type not in ("tuple", "list")
        or "*" in text_of(values)
        or re.search(r"\?[\d|&]|--|%s", statement)
    ):
        return None
    places, given = re.sub(r"'[^']*'", "", statement).count("?"), len(parts_of(values))
    message = f"The statement has places for {places} values, but gets {given}."
    return at("format-mismatch", call.node, message) if places != given else None


@checker.on_pattern(r"\.(?:filter|where)\([^\n]*(?: is (?:not )?None| and | or |\(not )")
def _python_in_query(source: Source, dot: Node) -> Match | None:
    """Find `is None`, `and` and `or` on columns, which Python evaluates before SQLAlchemy sees them."""
    call = variables.enclosing(dot, "call", "string")
    if b"sqlalchemy" not in source.text and b"sqlmodel" not in source.text:
        return None
    for argument in parts_of(field(call, "arguments")):
        code = text_of(argument)
        is_null_test = re.fullmatch(r"[A-Z]\w+\.\w+ is (?:not )?None", code)
        joins_tests = argument.type == "boolean_operator" and re.match(r"[A-Z]\w+\.\w+ [=!<>]", code)
        if is_null_test or joins_tests:
            message = (
                "Python evaluates this itself, so the query loses a condition. Use `is_`, `and_` or `or_`."
            )
            return at("api-misuse", argument, message)
    return None


@checker.on_call_like(
    r"\bHTTPException\(", lambda source, offset: source.text.endswith(b"return ", 0, offset)
)
def _error_as_result(source: Source, call: Call) -> Match | None:
    function = variables.enclosing(call.node, "function_definition")
    if function is None or not any(re.match(_SERVES, each) for each in decorators_of(function)):
        return None
    return at("dropped-error", call.node, "Returned, this is sent as a body with status 200. Use `raise`.")


def _imports_requests(source: Source, offset: int) -> bool:
    return bool(find_in_file(source, rb"import requests\n")) and not find_in_file(source, rb"from requests")


@checker.on_pattern(r"\bexcept (?:ConnectionError|TimeoutError)(?: as \w+)?:", _imports_requests)
def _builtin_for_own_error(source: Source, word: Node) -> Match | None:
    attempt = word.parent and word.parent.parent
    guarded = variables.code_of(source, field(attempt, "body"))
    handlers = " ".join(
        variables.code_of(source, clause)
        for clause in parts_of(attempt)[1:]
        if clause.type == "except_clause"
    )
    if not re.search(r"\brequests\.[a-z]+\(", guarded) or re.search(
        r"requests\.|RequestException|OSError", handlers
    ):
        return None
    return at(
        "api-misuse", word, "`requests` raises errors of its own, which this built-in one doesn't cover."
    )
