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
from pullgate.analysis.syntax.tree import Call, at, in_product_code, text_of

checker.on_pattern(home_folders.CUE)(home_folders.personal_path)

_HOLDS_PROSE = r"(?i)ensure_ascii=False|allow_unicode=True|\.(?:md|html?)\b|readme|markdown"


@checker.on_call_like(r"\b(?:open\([^\n=]*\) as |read_text\(\)|write_text\([^\n=]*\)\n)", in_product_code)
def _default_encoding(source: Source, call: Call) -> Match | None:
    if keyword(call, "encoding") or has_unpacking(call):
        return None
    if not _uses_default_encoding(call):
        return None
    statement = variables.enclosing(call.node, "with_statement") if call.name == "open" else None
    code = text_of(statement or call.node)
    if re.search(r"json\.dumps?\(", code) and "ensure_ascii" not in code:
        return None
    is_system_file = re.search(
        r"""["']/(?:proc|sys|etc|dev|run)/|(?i:pid|lock|version|token|secret)""", text_of(call.node)
    )
    names_it_elsewhere = re.search(rb"""(?:open|_text)\([^\n]*encoding=["'](?i:utf)""", source.text)
    if is_system_file or not (names_it_elsewhere or re.search(_HOLDS_PROSE, code)):
        return None
    message = "This uses the machine's own encoding, so text beyond ASCII fails or is garbled on Windows. "
    return at("not-portable", call.node, message + 'Pass `encoding="utf-8"`.')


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
