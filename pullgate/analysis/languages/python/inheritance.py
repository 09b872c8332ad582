"""Knows the attributes that Python's classes inherit from outside the repository."""

import builtins
import sys
from functools import cache
from importlib import import_module

CONSTRUCTOR = "__init__"
# Only these modules are ever imported, whatever the reviewed code names.
_STANDARD_BASES = (
    *("abc.ABC", "typing.Generic", "typing.Protocol", "enum.Enum", "enum.IntEnum", "enum.StrEnum"),
    *("unittest.TestCase", "unittest.IsolatedAsyncioTestCase"),
)
_PYDANTIC_BASES = ("pydantic.BaseModel", "pydantic_settings.BaseSettings")
_PYDANTIC_METHODS = (
    "construct copy dict from_orm json parse_file parse_obj parse_raw schema schema_json update_forward_refs"
    " validate Config"
)
_SET_WHEN_MADE = (
    "name",
    "value",
    "_name_",
    "_value_",
    "_member_map_",
    "_value2member_map_",
    "_member_names_",
)


def is_universal(name: str, *, may_be_class: bool) -> bool:
    """Tell whether any object may have this attribute: a special one, or one whose name was mangled."""
    is_mangled = name.startswith("_") and "__" in name and not name.startswith("__")
    return is_mangled or name.endswith("__") or (may_be_class and name == "mro")


def inherits(base: str, name: str) -> bool | None:
    """Tell whether a library's class, given by its dotted name, has an attribute. None means unknown."""
    if base in _PYDANTIC_BASES:
        return name.startswith(("model_", "_", "settings_")) or name in _PYDANTIC_METHODS.split()
    names = _standard_names(base)
    return None if names is None else name in names


def makes_an_instance(base: str, name: str) -> bool:
    """Tell whether a method of a library's class returns an object of the subclass that it is called on."""
    return base in _PYDANTIC_BASES and name in ("model_validate", "model_validate_json", "model_copy")


def is_builtin_attribute(name: str) -> bool:
    """Tell whether the usual built-in types have an attribute of this name."""
    return any(hasattr(kind, name) for kind in (str, dict, list, set, int, type(sys.stdin)))


@cache
def _standard_names(base: str) -> frozenset[str] | None:
    if base in _STANDARD_BASES:
        module, _, name = base.partition(".")
        kind = getattr(import_module(module), name)
        extra = {"enum": _SET_WHEN_MADE, "unittest": ("_testMethodName", "_outcome")}.get(module, ())
        return frozenset((*dir(kind), *dir(type(kind)), *extra))
    kind = getattr(builtins, base, None)
    return frozenset(dir(kind)) if isinstance(kind, type) and kind is not type else None
