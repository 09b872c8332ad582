"""Reads what the header of a Python function or class says about how it can be used."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.references.facts import Arguments, Parameter, Reference, Signature
from pullgate.analysis.syntax.tree import field, parts_of, text_of

# These decorators of the standard library leave a call's arguments and result as they are.
TRANSPARENT_DECORATORS = frozenset(
    ("staticmethod", "classmethod", "abstractmethod", "override", "final", "cache", "lru_cache")
)
# These put an object in the function's place that is called in another way, if at all.
REPLACING_DECORATORS = frozenset(
    (
        "command",
        "group",
        "option",
        "argument",
        "fixture",
        "overload",
        "setter",
        "deleter",
        "register",
        "patch",
    )
)
PROPERTY_DECORATORS = frozenset(("property", "cached_property"))
PLAIN_CLASS_DECORATORS = frozenset(("dataclass", "final", "total_ordering", "runtime_checkable", "unique"))
_PLAIN_TYPE = re.compile(r"(?:None|bool|int|float|str|bytes|[Dd]ict|[Ll]ist|[Ss]et|[Tt]uple)(?:\[.*\])?")
_OPTIONAL = re.compile(r"(?:\w+\.)?Optional\[(.*)\]|(.*)\|None|None\|(.*)")


def decorator_names(definition: Node) -> set[str]:
    """Return the last name of each decorator, such as `cache` for `@functools.cache`."""
    parent = definition.parent
    if parent is None or parent.type != "decorated_definition":
        return set()
    names = set()
    for text in (text_of(child) for child in parent.named_children if child.type == "decorator"):
        name = re.split(r"[(#]", text)[0].strip("@ ").rpartition(".")[2]
        # The standard `cache` takes no arguments, so one that does is a library's.
        names.add("cache()" if name == "cache" and "cache(" in text else name)
    return names


def without_none(annotation: Node | None) -> str:
    """Return an annotation's text without quotes, and without the possibility of None."""
    text = text_of(annotation)
    if not text or text.isidentifier():
        return text
    text = re.sub(r"[\s\"']", "", text)
    optional = _OPTIONAL.fullmatch(text)
    return optional[optional.lastindex or 0] if optional else text


def parameter_name(parameter: Node) -> Node:
    """Return a parameter's identifier, or the pattern of `*args` or `**kwargs`."""
    if parameter.type == "typed_parameter":
        return parameter.named_children[0]
    return field(parameter, "name") or parameter


def signature_of(parameters: Node | None) -> Signature:
    """Read a function's list of parameters."""
    found: list[Parameter] = []
    by_position = True
    takes_any_count = takes_any_keyword = False
    for parameter in parts_of(parameters):
        name = parameter_name(parameter)
        if name.type == "positional_separator":
            found = [Parameter(each.name, each.is_required, by_keyword=False) for each in found]
        elif name.type in ("keyword_separator", "list_splat_pattern"):
            by_position = False
            takes_any_count = name.type == "list_splat_pattern"
        elif name.type == "dictionary_splat_pattern":
            takes_any_keyword = True
        else:
            found.append(Parameter(text_of(name), "default" not in parameter.type, by_position))
    return Signature(tuple(found), takes_any_count, takes_any_keyword)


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


def dotted_reference(node: Node | None) -> Reference:
    """Describe a name such as `orders.Cart`. Any other expression is unknown."""
    name, *attributes = text_of(node).split(".")
    if not all(part.isidentifier() for part in (name, *attributes)):
        return Reference("unknown")
    return Reference("name", name, tuple(attributes))


def arguments_of(arguments: Node | None, *, is_awaited: bool) -> Arguments:
    """Read a call's list of arguments."""
    if arguments is not None and arguments.type == "generator_expression":
        return Arguments(1, is_awaited=is_awaited)
    count, keywords, unpacks = 0, [], False
    for argument in parts_of(arguments):
        if argument.type == "keyword_argument":
            keywords.append(text_of(field(argument, "name")))
        elif argument.type in ("list_splat", "dictionary_splat"):
            unpacks = True
        else:
            count += 1
    return Arguments(count, tuple(keywords), unpacks, is_awaited)
