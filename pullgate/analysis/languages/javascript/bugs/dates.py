"""Finds mistakes with dates and times in JavaScript."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, find_in_file, parent_of_type, text_of

_RULE = "date-mistake"


@checker.on_call_like(r"""\b(?:format|toFormat)\([^\n]*(?:(?:YYYY|yyyy)[-/]mm[-/]|(?:HH|hh):MM)""")
def _month_for_minute(source: Source, call: Call) -> Match | None:
    # The package `dateformat` has them the other way round.
    if b"dateformat" in source.text or not find_in_file(source, rb"dayjs|moment|date-fns|luxon"):
        return None
    return at(_RULE, call.node, "`MM` is the month and `mm` the minute. This format mixes them up.")


@checker.on_call_like(r"\bget(?:UTC)?(?:Month|Day)\(\)(?:\}|\)\.padStart|\.toString\(\)\.padStart| \+ [\"'])")
def _wrong_field(source: Source, call: Call) -> Match | None:
    # Only beside the year, and between separators, is the number shown as part of a date.
    line = source.line_around(call.node.start_byte)
    around = source.above(call.node.start_byte, 2) + line
    if b"FullYear()" not in around or re.search(rb"(?i)key|\bid\b", line):
        return None
    if call.name.endswith("Day"):
        return at(_RULE, call.node, f"`{call.name}` is the day of the week. Use `getDate`.")
    is_corrected = re.search(rb"1 \+ [\w$.]*\Z", source.above(call.node.start_byte, 0))
    return None if is_corrected else at(_RULE, call.node, f"`{call.name}` counts from 0. Add 1 to show it.")


@checker.on_pattern(r"[=!]==? new Date\(")
def _compared_by_identity(source: Source, operator: Node) -> Match | None:
    test = parent_of_type(operator, "binary_expression")
    if test is None or test.children[-1].type != "new_expression":
        return None
    return at(_RULE, test, "A new `Date` is never identical to another value. Compare `getTime()`.")


@checker.on_pattern(r"\.exp [<>]=? Date\.now\(\)|Date\.now\(\) [<>]=? [\w$.]+\.exp\b")
def _seconds_against_milliseconds(source: Source, token: Node) -> Match | None:
    test = variables.enclosing(token, "binary_expression", "string")
    if test is None or "1000" in text_of(test) or not find_in_file(source, rb"(?i)jwt"):
        return None
    return at(_RULE, test, "A token's `exp` is in seconds, and `Date.now()` in milliseconds.")
