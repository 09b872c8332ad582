"""Finds mistakes with dates and times in Python."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, decorators_of
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, text_of

_RULE = "date-mistake"


@checker.on_pattern(r"%H:%m|%m:%S|%[Yy][-/.]?%M[-/.]?%d|%d[-/.]%M[-/.]%[Yy]")
def _month_for_minute(source: Source, token: Node) -> Match | None:
    if token.type not in ("string_content", "format_specifier") or "\n" in text_of(token):
        return None
    return at(_RULE, token, "`%m` is the month and `%M` the minute. This format mixes them up.")


@checker.on_call_like(r"\butcnow\(\)\.timestamp\(")
def _naive_timestamp(source: Source, call: Call) -> Match | None:
    message = "`timestamp` takes this for local time, so it is off by the zone's offset. Use `time.time()`."
    return at(_RULE, call.node, message) if call.receiver.endswith("datetime") else None


@checker.on_call_like(r"""\bnow\([\w.=]*\)\.isoformat\([^()\n]*\)(?: \+ ["']|\})Z""")
def _marked_as_utc(source: Source, call: Call) -> Match | None:
    if call.arguments:
        return at(_RULE, call.node, "This already ends in its offset, so an added `Z` makes it invalid.")
    return at(_RULE, call.node, "This is local time, but the `Z` says that it is UTC.")


@checker.on_pattern(r"\)\.seconds\b")
def _seconds_of_last_day(source: Source, bracket: Node) -> Match | None:
    difference = parent_of_type(bracket, "parenthesized_expression")
    if difference is None or " - " not in text_of(difference):
        return None
    if ".days" in text_of(variables.scope_of(source, difference)):
        return None
    return at(_RULE, difference, "`seconds` starts again from 0 each day. Use `total_seconds()`.")


@checker.on_call_like(
    r"\breplace\([^\n]*\b(?:day|hour|minute|second)=[\w.()]+\.(?:day|hour|minute|second) [+-] "
)
def _field_out_of_range(source: Source, call: Call) -> Match | None:
    is_rounded_down = re.search(r"\.(\w+) - \(?[\w.]+\.\1\b", text_of(call.node))
    if is_rounded_down or variables.is_attempted(call.node) or variables.enclosing(call.node, "if_statement"):
        return None
    return at(_RULE, call.node, "`replace` fails when the sum leaves the field's range. Add a `timedelta`.")


def _may_be_default(source: Source, offset: int) -> bool:
    line = source.above(offset, 0).rstrip()
    return (
        line.endswith((b"default", b"onupdate")) or re.search(rb"\bdef |\w: [\w.| \[\]]+\Z", line) is not None
    )


@checker.on_pattern(r"= ?(?:\w+\.)*(?:now|utcnow|today|uuid4)\([\w.]*\)[,)\n]", _may_be_default)
def _default_made_once(source: Source, token: Node) -> Match | None:
    holder = token.parent
    if holder is None or not _is_default(holder):
        return None
    value = field(holder, "value", "right")
    # A database's `func.now()` is an expression that it evaluates for each row.
    if value is None or not re.match(r"(?:\w+\.)?(?:datetime|date|timezone|uuid)\.|uuid4", text_of(value)):
        return None
    message = (
        "This default is computed once, when the module loads, and then shared. Compute it for each use."
    )
    return at("mutable-default", value, message)


def _is_default(holder: Node) -> bool:
    """Tell whether the node gives the default of a parameter, a column or a record's field."""
    if holder.type in ("default_parameter", "typed_default_parameter"):
        return True
    record = variables.enclosing(holder, "class_definition")
    if record is None:
        return False
    if holder.type == "keyword_argument":
        return text_of(field(holder, "name")) in ("default", "onupdate")
    declaration = " ".join([*decorators_of(record), text_of(field(record, "superclasses"))])
    return holder.type == "assignment" and re.search(r"dataclass|Model\b", declaration) is not None
