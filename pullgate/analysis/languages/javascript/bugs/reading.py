"""Reads calls and callbacks from a JavaScript tree, and holds the checker that the checks share."""

import re
from functools import lru_cache

from tree_sitter import Node

from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.structure.nodes import is_condition, with_parentheses
from pullgate.analysis.syntax.tree import Call, Checker, field, find_in_file, parent_of_type, text_of

checker = Checker()
CALLBACKS = ("arrow_function", "function_expression")


def callback_of(call: Call) -> Node | None:
    """Return the call's first argument, if it is a function that is written in place."""
    return call.arguments[0] if call.arguments and call.arguments[0].type in CALLBACKS else None


def is_tested(value: Node) -> bool:
    """Tell whether only the truth of the value is used."""
    parent = with_parentheses(value).parent
    return is_condition(value) or (parent is not None and text_of(field(parent, "operator")) == "!")


def variable_given(value: Node) -> Node | None:
    """Return the name that a declaration gives to this value."""
    name = field(parent_of_type(value, "variable_declarator"), "name")
    return name if name and name.type == "identifier" else None


def is_async_function(source: Source, name: str) -> bool:
    """Tell whether the file defines a function or method of this name once, and as `async`."""
    word = re.escape(name).encode()
    is_async = find_in_file(source, rb"async (?:function )?%s[(<]|(?:const|let) %s = async\b" % (word, word))
    definitions = rb"(?m)(?:function|const|let|async) %s\b|^\s*(?:\w+ )*%s\(.*\{$" % (word, word)
    return is_async is not None and _count_in_file(source, definitions) == 1


@lru_cache(maxsize=1)
def _count_in_file(source: Source, pattern: bytes) -> int:
    return len(re.findall(pattern, source.text))
