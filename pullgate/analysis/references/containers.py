"""Follows a step on a list or a dictionary whose values are of a known class."""

from pullgate.analysis.references.constructors import library_bases
from pullgate.analysis.references.facts import CALL, ELEMENT, ITEM, key_of
from pullgate.analysis.references.outcomes import Broken, Problem, Value

_TYPED_DICTS = ("typing.TypedDict", "typing_extensions.TypedDict")
# These are the methods of both Python's and JavaScript's collections.
_GIVES_ONE_VALUE = {"list": ("pop", "shift", "at", "find", "findLast"), "mapping": ("get", "pop")}
_GIVES_A_LIST = {
    "list": ("copy", "filter", "slice", "sort", "reverse", "toSorted", "toReversed"),
    "mapping": ("values",),
}


def step_on_container(container: Value, step: str) -> Value | None:
    """Return where a step leads from a list, a mapping, or a method of one."""
    kind, held = container.kind, container.owner
    if kind == "method":
        return held if step == CALL else None
    # A loop over a mapping gives its keys.
    if step == ITEM or key_of(step) or (step == ELEMENT and kind == "list"):
        return held
    if step in _GIVES_ONE_VALUE[kind]:
        return Value("method", owner=held)
    if step in _GIVES_A_LIST[kind]:
        return Value("method", owner=Value("list", owner=held))
    return None


def holder_of_key(instance: Value, ancestry: list[Value | None], key: str) -> Value | None:
    """Return the `TypedDict` that declares a key, or raise `Broken`. Other objects' items are unknown."""
    libraries = library_bases(ancestry)
    if not all(ancestry) or libraries.isdisjoint(_TYPED_DICTS):
        return None
    for ancestor in filter(None, ancestry):
        if key in ancestor.definition.members:
            return ancestor
    is_certain = (
        instance.is_certain and libraries.issubset(_TYPED_DICTS) and not instance.definition.is_dynamic
    )
    message = f"`{instance.name}` has no key `{key}`."
    raise Broken(Problem("attribute", key, message, instance, is_certain, is_tolerated=True))
