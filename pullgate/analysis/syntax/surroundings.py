"""Reads the code around a match from the tree, so that neither comments nor locals' names affect a rule."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import ancestors, field, parent_of_type, text_of

_FUNCTION = re.compile(r"function|method(?!_(?:invocation|call))|lambda|func_literal|closure|constructor")
_CHOICE = re.compile(r"^(?:if|elif|elsif|unless|conditional|ternary)(?:_\w+)?$")
_CASE = re.compile(r"(?:^|_)(?:case|when|switch_section|switch_block_statement_group|match_arm)(?:_|$)")
_CALL = re.compile(r"call|invocation|^command$")
_NAMES = ("identifier", "variable_name", "simple_identifier", "shorthand_property_identifier")
_MAX_EARLIER_STATEMENTS = 200
_MAX_NODES = 5000


def strings_for(source: Source, match: Match) -> Iterator[str]:
    """Yield the strings in the match's statement, and in the earlier statements that set its variables."""
    statement = _statement(source, match)
    yield from _strings(statement)
    used = _names(statement)
    earlier = statement.prev_named_sibling
    for _ in range(_MAX_EARLIER_STATEMENTS):
        if earlier is None:
            return
        first_name = next((text_of(node) for node in _inside(earlier) if node.type in _NAMES), None)
        if first_name in used:
            yield from _strings(earlier)
        earlier = earlier.prev_named_sibling


def strings_of_function(source: Source, match: Match) -> Iterator[str]:
    """Yield the strings of the function that holds the match."""
    return _strings(_function(source, match))


def follows_call(source: Source, match: Match, name: str) -> bool:
    """Tell whether the match's function has used a library's function of this name before it."""
    earlier = (node for node in _inside(_function(source, match)) if node.end_byte <= match.start)
    return any(node.type in _NAMES and text_of(node) == name and _is_callee(node) for node in earlier)


def is_optional(source: Source, match: Match) -> bool:
    """Tell whether a branch switches the matched setting on, as opposed to guarding the work that has it."""
    statement = _statement(source, match)
    only_sets = not any(_CALL.search(node.type) for node in _inside(statement))
    inner = _node(source, match)
    for outer in ancestors(inner):
        if _FUNCTION.search(outer.type):
            break
        if outer.is_named and _CASE.search(outer.type):
            return True
        condition = _condition(outer)
        if condition and condition != inner:
            tested = _names(condition)
            return "__name__" not in tested and (only_sets or tested.isdisjoint(_names(inner)))
        # A branch further out is about more than this statement.
        if outer.start_byte < statement.start_byte and not _is_block(outer) and "else" not in outer.type:
            break
        inner = outer
    return False


def _condition(node: Node) -> Node | None:
    if not _CHOICE.match(node.type):
        return None
    # Python's conditional expression has no fields.
    return field(node, "condition") or next(iter(node.named_children[1:]), None)


def _is_callee(name: Node) -> bool:
    return any(_CALL.search(outer.type) for outer in ancestors(name, 2))


def _node(source: Source, match: Match) -> Node:
    return source.root.descendant_for_byte_range(match.start, match.end) or source.root


def _is_block(node: Node) -> bool:
    return node.type.endswith(("block", "body", "statement_list", "statements", "compound_statement", "then"))


def _statement(source: Source, match: Match) -> Node:
    node = _node(source, match)
    while node.parent and node.parent.parent and not _is_block(node.parent):
        if node.type.endswith("statement") or node.type == "command":
            break
        node = node.parent
    return node


def _function(source: Source, match: Match) -> Node:
    functions = (outer for outer in ancestors(_node(source, match)) if _FUNCTION.search(outer.type))
    return next((outer for outer in functions if "call" not in outer.type), source.root)


def _names(node: Node) -> set[str]:
    """Return the variables that code uses, without the members that it reads from them."""
    names = (each for each in _inside(node) if each.type in _NAMES)
    return {text_of(each) for each in names if text_of(each.prev_sibling) != "."} - {"self"}


def _strings(node: Node) -> Iterator[str]:
    for each in _inside(node):
        # A string that is a statement by itself is documentation.
        is_string = each.type.endswith(("string", "string_literal")) or each.type == "word"
        if is_string and not parent_of_type(each, "expression_statement"):
            yield text_of(each)


def _inside(node: Node) -> Iterator[Node]:
    """Yield the node and its named descendants in their order, up to a limit."""
    stack = [node]
    for _ in range(_MAX_NODES):
        if not stack:
            return
        current = stack.pop()
        yield current
        stack += reversed(current.named_children)
