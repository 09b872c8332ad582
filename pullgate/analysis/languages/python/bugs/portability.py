"""Finds Python code that works on its author's machine, and fails on another."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    has_unpacking,
    keyword,
    positional,
    string_text,
)
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import home_folders, variables
from pullgate.analysis.syntax.tree import Call, at, find_in_file, text_of

checker.on_pattern(home_folders.CUE)(home_folders.personal_path)

_BINARY_OR_ASCII = rb"""["'][rwa]b["']|["']/(?:proc|sys|etc|dev|run)/|(?i:pid|lock|version|token|secret)"""
_NAMES_AN_ENCODING = rb"""encoding=["'](?i:utf)"""
_HOLDS_PROSE = rb"(?i)ensure_ascii=False|allow_unicode=True|\.(?:md|html?)\b|readme|markdown"


def _may_hold_any_text(source: Source, offset: int) -> bool:
    """Tell by the statement's text whether the file may hold more than ASCII."""
    if source.kinds:
        return False
    statement = variables.statement_at(source, offset)
    is_escaped = b"json.dump" in statement and b"ensure_ascii" not in statement
    if is_escaped or re.search(_BINARY_OR_ASCII, statement.partition(b"\n")[0]):
        return False
    return bool(re.search(_HOLDS_PROSE, statement) or find_in_file(source, _NAMES_AN_ENCODING))


@checker.on_call_like(r"\b(?:open\([^\n=]*\) as |read_text\(\)|write_text\([^\n=]*\)\n)", _may_hold_any_text)
def _default_encoding(source: Source, call: Call) -> Match | None:
    if keyword(call, "encoding") or has_unpacking(call) or not _uses_default_encoding(call):
        return None
    message = "This uses the machine's own encoding, so text beyond ASCII fails or is garbled on Windows. "
    message += 'Pass `encoding="utf-8"`.'
    holds_prose = re.search(_HOLDS_PROSE, variables.statement_at(source, call.node.start_byte))
    return at("not-portable", call.node, message, severity=None if holds_prose else "info")


def _uses_default_encoding(call: Call) -> bool:
    arguments = positional(call)
    if call.name != "open":
        return len(arguments) == (call.name == "write_text")
    if call.receiver or len(arguments) > 2:
        return False
    mode = keyword(call, "mode") or (arguments[1] if len(arguments) == 2 else None)
    return mode is None or "b" not in (string_text(mode) or "b")


@checker.on_pattern(r"%-[dmHIMj]")
def _unpadded_field(source: Source, token: Node) -> Match | None:
    call = variables.enclosing(token, "call")
    if call is None or ".strftime(" not in text_of(call) or variables.is_attempted(call) or source.kinds:
        return None
    if variables.enclosing(call, "if_statement", "conditional_expression"):
        return None
    return at("not-portable", token, "`strftime` fails on a `%-` field on Windows. Use the date's attribute.")
