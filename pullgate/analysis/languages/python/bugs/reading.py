"""Reads calls, strings and functions from a Python tree, and holds the checker that the checks share."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.structure.variables import enclosing
from pullgate.analysis.syntax.tree import Call, Checker, field, parts_of, text_of

checker = Checker()


def keyword(call: Call, name: str) -> Node | None:
    """Return the value of a keyword argument."""
    for argument in call.arguments:
        if argument.type == "keyword_argument" and text_of(field(argument, "name")) == name:
            return field(argument, "value")
    return None


def positional(call: Call) -> list[Node]:
    """Return the arguments that have no keyword."""
    return [argument for argument in call.arguments if argument.type != "keyword_argument"]


def has_unpacking(call: Call) -> bool:
    """Tell whether the call has a `*` or `**` argument, which may supply any parameter."""
    return any(argument.type in ("list_splat", "dictionary_splat") for argument in call.arguments)


def string_text(node: Node | None) -> str | None:
    """Return what stands between a plain string's quotes, with its escapes as they are written."""
    if node is None or node.type != "string" or "f" in string_prefix(node):
        return None
    return "".join(text_of(part) for part in node.children[1:-1])


def string_prefix(string: Node) -> str:
    """Return the letters before a string's quote, in lower case."""
    return text_of(string.children[0]).lower().rstrip("\"'")


def decorators_of(definition: Node) -> list[str]:
    """Return the text of each decorator of a function or class, without its `@`."""
    parent = definition.parent
    parts = parts_of(parent) if parent and parent.type == "decorated_definition" else []
    return [text_of(part)[1:] for part in parts if part.type == "decorator"]


def parameter_names(function: Node) -> list[str]:
    """Return a function's parameters in order. Those for extra arguments keep their stars."""
    parameters = parts_of(field(function, "parameters"))
    return [re.split(r"[\s:=]", text_of(parameter))[0] for parameter in parameters]


def is_in_coroutine(node: Node) -> bool:
    """Tell whether the nearest function around the node is `async`."""
    function = enclosing(node, "function_definition")
    return function is not None and function.children[0].type == "async"
