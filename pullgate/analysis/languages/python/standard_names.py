"""Knows the names of those modules of the standard library that are the same on every platform."""

from importlib import import_module

# Each module is listed with the names that Python 3.12 to 3.15 add. Only these are ever imported.
_ADDED_NAMES = {
    "base64": "z85decode z85encode",
    "collections": "abc",
    "contextlib": "",
    "copy": "replace",
    "dataclasses": "",
    "enum": "EnumDict",
    "functools": "Placeholder",
    "hashlib": "",
    "itertools": "batched",
    "json": "tool",
    "math": "fma fmax fmin integer isnormal issubnormal signbit sumprod",
    "os.path": "ALLOW_MISSING ALL_BUT_LAST isdevdrive isjunction isreserved splitroot",
    "pathlib": "UnsupportedOperation types",
    "random": "binomialvariate",
    "re": "PatternError prefixmatch",
    "shutil": "",
    "tempfile": "",
    "typing": "NoDefault NoExtraItems ReadOnly TypeAliasType TypeForm TypeIs disjoint_base "
    "evaluate_forward_ref get_protocol_members is_protocol override",
    "urllib.parse": "",
    "uuid": "MAX NIL main uuid6 uuid7 uuid8",
}


def is_missing_from(module: str, name: str) -> bool:
    """Tell whether a module, given by its dotted name, is known to lack a public name."""
    if module not in _ADDED_NAMES or name.startswith("_") or name in _ADDED_NAMES[module].split():
        return False
    return not hasattr(import_module(module), name)
