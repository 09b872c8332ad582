"""Reads what the header of a Python function or class says about how it can be used."""

import re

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
