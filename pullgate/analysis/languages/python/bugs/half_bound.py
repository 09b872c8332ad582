"""Finds a local variable that is read on a path that has skipped its only assignment."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import nulls, variables
from pullgate.analysis.syntax.tree import field, parent_of_type, parts_of, text_of

_SET_IN_TRY = rb"try:(?:\s|#[^\n]*+)++(?P<name>\w++) = "
# The next line of code is indented less, and names the variable.
_SET_AT_END_OF_BLOCK = rb"""(?x)
    \n (?P<indent>\ {8,}+) (?P<name>\w++) \ = \ [^\n]*+ \n (?: \ *+ (?:\#[^\n]*+)? \n )*+
    (?!(?P=indent)) \ ++ (?!el|except|finally|def\ ) [^\n]{0,200}? \b(?P=name)\b
"""
_BROAD_CLAUSE = r"finally:|except(?: Exception(?: as \w+)?)?:"
_ONLY_LOGS = r"print\(|pass\b|[\w.]*(?i:log)\w*\.\w+\("


def check(source: Source) -> Iterator[Match]:
    """Yield each read that raises `UnboundLocalError` if a call fails, or if a condition is false."""
    for found in re.finditer(_SET_IN_TRY, source.text):
        if _is_reached_from_handler(source.text, found) and (target := _first_binding(source, found)):
            yield from _read_after_failure(source, target)
    for found in re.finditer(_SET_AT_END_OF_BLOCK, source.text):
        if _is_under_if(source.text, found) and (target := _first_binding(source, found)):
            yield from _read_after_if(source, target)


def _is_under_if(text: bytes, found: re.Match[bytes]) -> bool:
    above = text[max(0, found.start() - variables.REACH) : found.start()]
    outer_words = re.findall(rb"\n {0,%d}+(\w+)" % (len(found["indent"]) - 1), above)
    return outer_words[-1:] == [b"if"]


def _first_binding(source: Source, found: re.Match[bytes]) -> Node | None:
    """Return the name that a pattern found, if its function mentions it nowhere earlier."""
    start, name = found.start("name"), found["name"]
    header = source.text.rfind(b"def ", max(0, start - variables.REACH), start)
    if header < 0 or any(variables.mentions(source.text, name, header, start)):
        return None
    target = variables.identifier_at(source, start, name)
    function = target and variables.enclosing(target, "function_definition")
    is_first = function and next(variables.uses(source, name.decode(), function), None) == target
    return target if is_first else None


def _is_reached_from_handler(text: bytes, found: re.Match[bytes]) -> bool:
    """Tell by the text whether a broad handler names the variable, or lets the code go on to it."""
    depth = variables.indentation_at(text, found.start())
    start = end = variables.end_of_indented(text, found.end(), depth)
    while text.startswith((b"except", b"finally"), end + depth) and end < start + variables.REACH:
        end = variables.end_of_indented(text, end, depth)
    if not re.search(_BROAD_CLAUSE.encode(), text[start:end]):
        return False
    if not re.search(rb"\n\s*(?:return|raise|continue|break|\w+ =)", text[start:end]):
        end = variables.end_of_indented(text, end - 1, depth - 1)
    return any(variables.mentions(text, found["name"], start, end))


def _read_after_failure(source: Source, target: Node) -> Iterator[Match]:
    attempt = variables.enclosing(target, "try_statement")
    if attempt is None or "(" not in text_of(target.parent):
        return
    for clause in parts_of(attempt)[1:]:
        # A narrow handler may be for an error that only a later line raises.
        is_broad = re.match(_BROAD_CLAUSE, text_of(clause))
        if is_broad and (use := _first_read(source, target, clause)):
            yield _unbound(source, use, target, "fails")
            return
        steps = parts_of(parts_of(clause)[-1]) if clause.type == "except_clause" else []
        goes_on = steps and all(re.match(_ONLY_LOGS, text_of(step)) for step in steps)
        if is_broad and goes_on and (use := _read_next(source, target, attempt)):
            yield _unbound(source, use, target, "fails")
            return


def _read_after_if(source: Source, target: Node) -> Iterator[Match]:
    statement = nulls.statement_of(target)
    test = statement and statement.parent and parent_of_type(statement.parent, "if_statement")
    if (
        test is None
        or field(test, "alternative")
        or variables.enclosing(test, "for_statement", "while_statement")
    ):
        return
    if use := _read_next(source, target, test):
        yield _unbound(source, use, target, "is skipped")


def _first_read(source: Source, target: Node, clause: Node) -> Node | None:
    """Return the clause's first mention of the variable, if the clause always evaluates that."""
    use = next(variables.uses(source, text_of(target), clause), None)
    statement = use and nulls.statement_of(use)
    if use is None or statement is None or statement.parent != parts_of(clause)[-1]:
        return None
    return use if _is_value(use) and nulls.is_always_evaluated(use, statement) else None


def _read_next(source: Source, target: Node, statement: Node) -> Node | None:
    """Return the variable's next mention after a statement, if that is always evaluated."""
    mentions = variables.uses(source, text_of(target), statement.parent or statement)
    use = next((each for each in mentions if each.start_byte >= statement.end_byte), None)
    return use if use and _is_value(use) and nulls.is_read_next(source, statement, use) else None


def _is_value(name: Node) -> bool:
    holder = parent_of_type(name, "assignment", "keyword_argument")
    return field(holder, "left", "name") != name


def _unbound(source: Source, use: Node, target: Node, cause: str) -> Match:
    line = source.line_at(target.start_byte)
    message = f"If line {line} {cause}, `{text_of(use)}` has no value here. Set it beforehand."
    return Match("undefined-name", *use.byte_range, message, twin=target.start_byte)
