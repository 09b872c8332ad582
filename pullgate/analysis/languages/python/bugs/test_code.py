"""Finds Python tests that don't check what they seem to."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import at, field, parent_of_type, parts_of, text_of


def _holds_assertion(source: Source, offset: int) -> bool:
    end = variables.end_of_indented(source.text, offset, variables.indentation_at(source.text, offset))
    return b"assert" in source.text[offset:end].partition(b"\n")[2]


@checker.on_pattern(r"\bwith (?:pytest\.raises|self\.assertRaises\w*)\([^\n]* as \w+:\n", _holds_assertion)
def _assertion_after_raise(source: Source, word: Node) -> Match | None:
    statements = parts_of(field(parent_of_type(word, "with_statement"), "body"))
    if len(statements) < 2 or "AssertionError" in text_of(word.parent).partition("\n")[0]:
        return None
    caught = re.search(r" as (\w+):", text_of(word.parent).partition("\n")[0])
    last = statements[-1]
    # An assertion may itself hold the call that raises, unless it is about the exception.
    if caught and re.match(rf"(?:assert |self\.assert).*\b{caught[1]}\b", text_of(last)):
        return at("empty-assertion", last, "The exception leaves the block before this runs. Dedent it.")
    return None


@checker.on_pattern(r"\bassert (?:len\([^\n]*\) >= 0\b|[^\n]* or [\"'][^\n\"']*[\"']\n)")
def _always_holds(source: Source, word: Node) -> Match | None:
    tested = next(iter(parts_of(parent_of_type(word, "assert_statement"))), None)
    if tested is None:
        return None
    last = field(tested, "right")
    if tested.type == "boolean_operator" and last and last.type == "string":
        return at("empty-assertion", tested, "The string after `or` is true by itself, so this always holds.")
    if tested.type == "comparison_operator" and re.fullmatch(r"len\(.*\) >= 0", text_of(tested)):
        return at("empty-assertion", tested, "A length is never negative, so this always holds.")
    return None
