"""Reads which fields of a request the express-validator chains before a route's handler have checked."""

import re
from collections.abc import Iterator

from pullgate.analysis.flow.dialect import Arguments, Setting
from pullgate.analysis.flow.values import OWN, Value

_PARTS_OF_A_REQUEST = {
    "param": ("params",),
    "query": ("query",),
    "body": ("body",),
    "check": ("params", "query", "body"),
}
_START = re.compile(r"express-validator\.(param|query|body|check)")
_CHAIN = re.compile(r"<chain (\w+) (\w+)( checked)?>(?:\.(\w+))?")
_LEAVES_NO_FREE_TEXT = re.compile(
    r"(?:is|to)(?:Int|Float|Numeric|Decimal|Boolean|Date|ISO8601|UUID|MongoId|Alpha|Alphanumeric|In|Port)"
)


def result_of(name: str, arguments: Arguments) -> Value | None:
    """Return the chain that a call starts or goes on with, whose name says what it checks, or else None."""
    if start := _START.fullmatch(name):
        return Value(OWN.text, name=f"<chain {start[1]} {arguments.text(0)}>")
    if link := _CHAIN.fullmatch(name):
        place, field, was_checked, method = link.groups("")
        is_checked = was_checked or _LEAVES_NO_FREE_TEXT.fullmatch(method)
        return Value(OWN.text, name=f"<chain {place} {field}{' checked' if is_checked else ''}>")
    return None


def checked_fields(setting: Setting) -> Iterator[tuple[str, str]]:
    """Yield the part of the request and the name of each field that is checked before a handler runs."""
    for chain in map(_CHAIN.fullmatch, setting.given_after):
        if chain and chain[3]:
            yield from ((part, chain[2]) for part in _PARTS_OF_A_REQUEST[chain[1]])
