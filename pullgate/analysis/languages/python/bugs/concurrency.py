"""Finds Python code that stalls an event loop, loses a task, or runs now what was meant for later."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, is_in_coroutine, keyword
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import (
    Call,
    ancestors,
    at,
    call_of,
    field,
    find_in_file,
    parent_of_type,
    text_of,
)

_RULE = "async-mistake"


@checker.on_pattern(r"(?m)^[ \t]*asyncio\.(?:sleep|wait_for|wait|to_thread)\(")
def _not_awaited(source: Source, module: Node) -> Match | None:
    call = module.parent and parent_of_type(module.parent, "call")
    if call is None or not parent_of_type(call, "expression_statement"):
        return None
    return at(_RULE, call, "Without `await`, this does nothing.")


@checker.on_pattern(r"\bawait \w[\w.]*\([^()\n]*\)(?:\[|\.(?:get|items|strip|lower|split)\()")
def _awaited_too_late(source: Source, word: Node) -> Match | None:
    """Find `await load(key)["name"]` where `load` is a coroutine of this file."""
    awaited = parent_of_type(word, "await")
    found = re.match(r"await (?:self\.)?(\w+)\(", text_of(awaited))
    if awaited is None or found is None:
        return None
    header = rb"def %s\(" % found[1].encode()
    is_async = find_in_file(source, b"async " + header) and not find_in_file(source, b"(?<!async )" + header)
    message = "`await` applies last, so this reads from the coroutine. Write `(await …)` first."
    return at(_RULE, awaited, message) if is_async else None


@checker.on_call_like(r"\b(?:Thread|Process)\([^\n]*(?:target=[\w.]+\(|args=\([\w.]+\))")
def _thread(source: Source, call: Call) -> Match | None:
    arguments, target = keyword(call, "args"), keyword(call, "target")
    if arguments and arguments.type == "parenthesized_expression" and "args" not in text_of(arguments):
        return at("api-misuse", arguments, "Without a comma this is no tuple, so its items are passed apart.")
    name = text_of(field(target, "function")).removeprefix("self.")
    definition = re.search(rb"def %s\((?:(?!\n *def )[\s\S]){0,4000}" % re.escape(name).encode(), source.code)
    # A function that returns something may be one that makes the target.
    if target and name and definition and not re.search(rb"\breturn \w|\n +def ", definition[0]):
        return at(_RULE, target, "This calls the function here and now. Pass it without the call.")
    return None


@checker.on_pattern(r"\brun_until_complete\(")
def _blocks_own_loop(source: Source, name: Node) -> Match | None:
    call = call_of(name)
    if call is None or not is_in_coroutine(name):
        return None
    if b"nest_asyncio" in source.text or variables.is_attempted(name):
        return None
    return at(_RULE, call.node, "`run_until_complete` fails inside a running event loop. Use `await`.")


def _follows_async_def(source: Source, offset: int) -> bool:
    function = source.text.rfind(b"def ", max(0, offset - variables.REACH), offset)
    if function < 0 or not source.text.endswith(b"async ", 0, function):
        return False
    depth = variables.indentation_at(source.text, function)
    return variables.end_of_indented(source.text, function, depth) > offset


@checker.on_pattern(r"\basyncio\.run\(", _follows_async_def)
def _loop_in_loop(source: Source, name: Node) -> Match | None:
    # A test may expect the error, and `nest_asyncio` lifts it.
    scopes = ("function_definition", "lambda", "try_statement", "with_statement")
    scope = next((node for node in ancestors(name) if node.type in scopes), None)
    is_async = scope and scope.type == "function_definition" and scope.children[0].type == "async"
    if name.type != "identifier" or not is_async or b"nest_asyncio" in source.text:
        return None
    return at("api-misuse", name, "`asyncio.run` fails inside a running event loop. Use `await`.")
