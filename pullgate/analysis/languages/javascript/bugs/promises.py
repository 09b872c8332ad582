"""Finds promises that are taken for their value, and rejections that no handler can see."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import callback_of, checker, is_async_function
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import nulls, variables
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, parts_of, text_of

_RULE = "async-mistake"
_WAITING_MATCHERS = r"""
      toBe (?:Visible|Hidden|Enabled|Disabled|Checked|Focused|Attached|Editable)
    | toHave (?:Text|Value|Count|URL|Title|Attribute|Class|CSS|Screenshot)
    | toContainText
"""


@checker.on_call_like(r"\b(?:filter|some|every|find|findIndex|sort)\(async\b")
def _async_predicate(source: Source, call: Call) -> Match | None:
    # Streams and some libraries do wait for the callback, and then their own result is awaited.
    if not call.receiver or parent_of_type(call.node, "await_expression"):
        return None
    return at(_RULE, call.arguments[0], f"`{call.name}` doesn't wait, and a promise is always true.")


@checker.on_pattern(r"\bawait [\w$.]+\.map\(async\b")
def _awaited_array(source: Source, word: Node) -> Match | None:
    awaited = parent_of_type(word, "await_expression")
    callee = field(parts_of(awaited)[0], "function") if awaited else None
    if awaited is None or text_of(field(callee, "property")) != "map":
        return None
    return at(_RULE, word, "Awaiting an array doesn't wait for the promises in it. Use `Promise.all`.")


@checker.on_pattern(r"(?m)^[ \t]*expect\([^;]*?\)\s*\.(?:rejects|resolves)\.")
def _unawaited_assertion(source: Source, name: Node) -> Match | None:
    statement = nulls.statement_of(name)
    if statement is None or statement.start_byte != name.start_byte or name.type != "identifier":
        return None
    # Bun's matchers wait by themselves.
    if b"bun:test" in source.text or not re.match(r"[^{]*\)\s*\.re(?:jects|solves)\.", text_of(statement)):
        return None
    return at("empty-assertion", name, "Without `await`, the test ends before this assertion is checked.")


@checker.on_pattern(
    r"\bnew Promise(?:<[^\n]*>)?\((?:async )?\(\w+, reject\)|\bnew Promise(?:<[^\n]*>)?\(async\b"
)
def _lost_rejection(source: Source, word: Node) -> Match | None:
    """Find work inside a promise's executor whose failure never reaches `reject`."""
    executor = next(iter(parts_of(field(parent_of_type(word, "new_expression"), "arguments"))), None)
    if executor is None or "test" in source.kinds:
        return None
    message = "If this fails, the promise around it never settles. Catch the error and pass it to `reject`."
    for wait in variables.uses(source, "await", executor):
        is_own = variables.scope_of(source, wait) == executor
        cannot_fail = re.search(r"\.catch\(|^await (?:sleep|delay)\(", text_of(wait.parent))
        if is_own and not variables.is_attempted(wait) and not cannot_fail:
            return at(_RULE, wait, message)
    for start in re.finditer(rb"\.then\(", executor.text or b""):
        name = variables.identifier_at(source, executor.start_byte + start.start() + 1, b"then")
        call = name and variables.enclosing(name, "call_expression")
        has_handler = len(parts_of(field(call, "arguments"))) > 1 or ".catch(" in text_of(call)
        if call and misuse.is_statement(call) and not has_handler and "resolve" in text_of(call):
            return Match(_RULE, call.end_byte - 1, call.end_byte, message, key="then")
    return None


@checker.on_pattern(r"\btry \{\s*(?:return )?(?:this\.)?\w+\(")
def _escapes_the_handler(source: Source, word: Node) -> Match | None:
    """Find a `try` around nothing but an async call that is not awaited."""
    attempt = parent_of_type(word, "try_statement")
    statements = parts_of(field(attempt, "body"))
    if len(statements) != 1 or not field(attempt, "handler"):
        return None
    call = next(iter(parts_of(statements[0])), None)
    name = text_of(field(call, "function")).removeprefix("this.")
    if call is None or not name.isidentifier() or not (name == "fetch" or is_async_function(source, name)):
        return None
    return at(_RULE, call, "Without `await`, a failure of this call passes by the `catch` below.")


@checker.on_call_like(r"\b(?:all|allSettled|race)\([\w$.]+\([^()\n]*\), ")
def _promises_not_in_array(source: Source, call: Call) -> Match | None:
    if call.receiver != "Promise" or len(call.arguments) < 2:
        return None
    return at(_RULE, call.node, f"`Promise.{call.name}` takes one array. Put these in brackets.")


@checker.on_call_like(r"\buse(?:Layout)?Effect\(async\b")
def _async_effect(source: Source, call: Call) -> Match | None:
    message = "React takes the promise for the effect's clean-up. Call an async function from inside it."
    return at(_RULE, call.arguments[0], message) if callback_of(call) else None


def _uses_playwright(source: Source, offset: int) -> bool:
    return b"@playwright/test" in source.text[:2000]


@checker.on_pattern(
    rf"(?m)^[ \t]*expect\([^\n]*\)\.(?:not\.)?(?:{''.join(_WAITING_MATCHERS.split())})\(", _uses_playwright
)
def _unawaited_page_assertion(source: Source, name: Node) -> Match | None:
    statement = nulls.statement_of(name)
    if statement is None or statement.start_byte != name.start_byte:
        return None
    matcher = text_of(field(field(statement.named_children[0], "function"), "property"))
    if not re.fullmatch(_WAITING_MATCHERS, matcher, re.VERBOSE):
        return None
    return at(
        "empty-assertion", name, f"`{matcher}` waits for the page, so without `await` it checks nothing."
    )
