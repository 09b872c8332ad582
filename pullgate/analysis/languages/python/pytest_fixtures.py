"""Reads how a Python file gives values to its tests' parameters: by fixtures, or by `parametrize`."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, call_of, field, text_of

MOCK_ATTRIBUTE = re.compile(
    r"return_value|side_effect|reset_mock|(?:mock|method)_calls|assert_(?:\w+_)?(?:call|await)\w*"
    r"|called|(?:call|await)_(?:count|args|args_list)"
)
"""This matches an attribute that shows its object to be a mock."""
_GENERATOR = re.compile(r"(?:[\w.]*\.)?(?:Async)?(?:Generator|Iterator|Iterable)\[([\w.]+)(?:,.*)?\]")
_PYTESTS_OWN = re.compile(r"@(?:pytest\w*\.|mark\.|fixture\b)")
_ALTERS_AN_OBJECT = re.compile(r"Mock|mock|patch|setattr|\.\w+ = ")


def parametrized_names(source: Source) -> set[str]:
    """Return the parameters that `parametrize` fills somewhere in a file, in place of any fixture."""
    names: set[str] = set()
    for found in re.finditer(rb"parametrize(?=\()", source.text):
        token = source.root.descendant_for_byte_range(*found.span())
        call = call_of(token) if token else None
        if call and call.arguments and "indirect=True" not in map(text_of, call.arguments):
            names.update(re.findall(r"\w+", text_of(call.arguments[0])))
    return names


def takes_known_fixtures(function: Node, decorators: set[str]) -> bool:
    """Tell whether this is a test or a fixture, whose arguments only pytest's known fixtures can give.

    A class may inherit fixtures from another, and a decorator such as `patch` passes arguments of its own.
    """
    if not text_of(field(function, "name")).startswith("test") and "fixture" not in decorators:
        return False
    around = list(ancestors(function, 4))
    if any(field(each, "superclasses") for each in around):
        return False
    applied = (part for each in around if each.type == "decorated_definition" for part in each.children)
    return all(_PYTESTS_OWN.match(text_of(each)) for each in applied if each.type == "decorator")


def has_another_name(fixture: Node) -> bool:
    """Tell whether a fixture's decorator says by which name tests ask for it."""
    decorators = fixture.parent.children[:-1] if fixture.parent else []
    return any("name=" in text_of(each) for each in decorators)


def given_type(annotation: str) -> str:
    """Return the type that a fixture gives to a test, which is `Cart` for `Iterator[Cart]` too."""
    generator = _GENERATOR.fullmatch(annotation)
    return generator[1] if generator else annotation


def may_alter_its_result(body: str) -> bool:
    """Tell whether a fixture may give a mock, or an object of which it has replaced parts."""
    return _ALTERS_AN_OBJECT.search(body) is not None
