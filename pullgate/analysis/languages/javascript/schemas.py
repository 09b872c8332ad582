"""Follows a request through a zod schema, which lets free text pass in some fields and not in others."""

import re

from msgspec.structs import replace

from pullgate.analysis.flow.dialect import Arguments
from pullgate.analysis.flow.values import OWN, Value, collection, member

_SCHEMA = "<schema>"
_KEEPS_FIELDS = (".omit", ".pick", ".partial", ".required", ".strict")
_OBJECT = re.compile(r"zod(?:/v\d)?(?:\.z)?\.(?:object|strictObject)")
_FREE_TEXT = re.compile(
    r"""
    zod(?:/v\d)?(?:\.z)? \. (?:string|url)
    (?: \. (?:min|max|nonempty|url|optional|nullable|nullish|default|describe|trim|toLowerCase) )*
    """,
    re.VERBOSE,
)


def result_of(name: str, arguments: Arguments) -> Value | None:
    """Return a schema that the call defines, or what such a schema parses. Return None for other calls."""
    first, schema = arguments.at(0), arguments.receiver
    if name.startswith(("zod.", "zod/")):
        fields = first.fields if first and _OBJECT.fullmatch(name) else None
        return Value(OWN.text, name=_SCHEMA if fields else name, fields=fields)
    if schema is None or schema.name != _SCHEMA:
        return None
    if name.endswith((".extend", ".merge")) and first:
        return replace(schema, fields={**(schema.fields or {}), **(first.fields or {})})
    if name.endswith(_KEEPS_FIELDS):
        return schema
    if first is None or "parse" not in name.lower():
        return None
    texts = [key for key, each in (schema.fields or {}).items() if _FREE_TEXT.fullmatch(each.name)]
    parsed = collection({key: member(first, key) for key in texts})
    return collection({"data": parsed}) if "safe" in name else parsed
