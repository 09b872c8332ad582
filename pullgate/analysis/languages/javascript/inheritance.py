"""Knows the properties that JavaScript's objects inherit from outside the repository."""

CONSTRUCTOR = "constructor"
_OF_OBJECTS = frozenset(
    (
        *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toString", "valueOf"),
        *("toLocaleString", "__proto__", "then"),
    )
)
_OF_CLASSES = ("prototype", "name", "length", "call", "apply", "bind")
_OF_ERRORS = ("name", "message", "stack", "cause", "captureStackTrace")
_OF_BUILTIN_TYPES = frozenset(
    (
        *("addEventListener", "removeEventListener", "removeListener", "removeAllListeners", "forEach"),
        *("getItem", "setItem", "removeItem", "toJSON", "indexOf", "findIndex", "startsWith", "endsWith"),
        *("getAttribute", "setAttribute", "appendChild", "removeChild", "postMessage", "getTime"),
    )
)


def is_universal(name: str, *, may_be_class: bool) -> bool:
    """Tell whether any object or class may have this property."""
    return name in _OF_OBJECTS or (may_be_class and name in _OF_CLASSES)


def inherits(base: str, name: str) -> bool | None:
    """Tell whether a library's class has a property. None means unknown."""
    return name in _OF_ERRORS if base == "Error" else None


def makes_an_instance(base: str, name: str) -> bool:
    """Tell whether a method of a library's class returns an object of its subclass. None is known to."""
    return False


def is_builtin_attribute(name: str) -> bool:
    """Tell whether the usual built-in types have a property of this name."""
    return name in _OF_BUILTIN_TYPES or is_universal(name, may_be_class=True)
