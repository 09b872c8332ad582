"""Reads what the body of a Python function says about its result."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax.tree import field, parts_of

_PLAIN_TYPE = re.compile(r"(?:None|bool|int|float|str|bytes|[Dd]ict|[Ll]ist|[Ss]et|[Tt]uple)(?:\[.*\])?")
_RESULT = re.compile(
    r"""
    (?: return | yield ) \b
    (?! \ * (?: None \ * )? (?: [\r\n\#] | \Z ) )           # It gives something.
    (?: \ ( [A-Za-z_] [\w.]* ) (?: \( | \r?\n | \Z ) )?    # That may be a name, or a call of one.
    """,
    re.VERBOSE,
)
_HANDLES_AWAITABLES = re.compile(r"return await|async def |asyncio\.|loop\.|Awaitable|Coroutine|Future|Task")
_STUB_ENDINGS = ("raise_statement", "pass_statement")


def has_one_named_result(body: str) -> bool:
    """Tell whether a function gives a value in one place only, and that is a variable or a call's result."""
    names = _RESULT.findall(body)
    return len(names) == 1 and names[0] not in ("", "True", "False")


def returns_nothing(function: Node, body: str) -> bool:
    """Tell whether a function does its work and gives None. A stub may stand for one that has a result."""
    if "yield" in body or _RESULT.search(body) or "return None" in body:
        return False
    last = parts_of(field(function, "body"))[-1:]
    if not last or last[0].type in _STUB_ENDINGS or "NotImplemented" in body:
        return False
    return last[0].type != "expression_statement" or last[0].children[0].type not in ("string", "ellipsis")


def handles_awaitables(annotation: str, body: str) -> bool:
    """Tell whether a function passes on what another one awaits, or makes something to be awaited."""
    return _HANDLES_AWAITABLES.search(annotation + body) is not None


def result_count(function: Node, body: str) -> int:
    """Return the length of the tuple that a function's last statement returns, or 0. `body` is its text."""
    if "," not in body.rpartition("return ")[2]:
        return 0
    last = parts_of(field(function, "body"))[-1]
    # The usual result of a function that handles errors stands at the end of its `try`.
    while last.type in ("try_statement", "with_statement") and parts_of(field(last, "body")):
        last = parts_of(field(last, "body"))[-1]
    count = _tuple_length(last)
    # A function that returns tuples of several lengths leaves the choice to its caller.
    if count and body.count("return") > 1:
        lengths = {_tuple_length(statement) for statement in _returns_in(field(function, "body"))}
        return count if lengths <= {0, count} else 0
    return count


def _returns_in(node: Node | None) -> Iterator[Node]:
    """Yield the `return` statements of a block, without those of the functions that it defines."""
    for child in parts_of(node):
        if child.type == "return_statement":
            yield child
        elif child.type.endswith(("block", "statement", "clause")):
            yield from _returns_in(child)


def _tuple_length(statement: Node) -> int:
    returned = parts_of(statement) if statement.type == "return_statement" else []
    items = parts_of(returned[0]) if returned and returned[0].type in ("expression_list", "tuple") else []
    return 0 if any(each.type == "list_splat" for each in items) else len(items)


def has_plain_result(annotation: str) -> bool:
    """Tell whether a function's return annotation names a built-in type, which can't be awaited."""
    return _PLAIN_TYPE.fullmatch(annotation) is not None
