"""Follows a step on a value from outside the repository, of which only a little is known."""

from msgspec.structs import replace

from pullgate.analysis.languages.python.standard_names import is_missing_from
from pullgate.analysis.references.facts import CALL, INSTANCE, is_attribute
from pullgate.analysis.references.index import PYTHON_SUFFIXES
from pullgate.analysis.references.outcomes import Broken, Place, Problem, Value

_PLAIN_TYPES = ("bool", "int", "float", "str", "list", "dict", "set")


def step_on_library(library: Value, step: str, trail: list[Place]) -> Value:
    """Return the library's value after a step, or raise `Broken`. `trail` holds the way to that value."""
    kind, _, rest = library.name.partition(".")
    if step == CALL and trail and kind in _PLAIN_TYPES and rest == INSTANCE:
        field = trail[-1].name
        message = f"`{field}` is of type `{kind}`, so it can't be called."
        raise Broken(Problem("arguments", field, message, is_tolerated=True))
    if is_attribute(step) and library.path.endswith(PYTHON_SUFFIXES) and is_missing_from(library.name, step):
        message = f"The standard library's `{library.name}` has no `{step}`."
        raise Broken(Problem("name", step, message, is_tolerated=True))
    return replace(library, name=f"{library.name}.{step}")
