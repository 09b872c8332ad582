"""Holds the checks of calls that several languages register under their own method names."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.source import NEVER_THROWN, Match, Source
from pullgate.analysis.syntax.tree import Call, ancestors, at, parent_of_type, parts_of, text_of

EMPTY_CATCH = r"\bcatch\s*(?:\([^)]{1,200}\))?\s*\{\s*\}"
EQUALS_NAN = "Nothing equals NaN, so this comparison always has the same result."
_SAYS_IT_IS_MEANT = re.compile(r"(?i)\b(?:ignor\w*|expected|unused|_+|ok|tolerated)\s*[:)]")
# A test may evaluate an expression only to see it fail.
_EXPECTS_FAILURE = re.compile(rb"(?i)raises|throws?\w*[(<]|\btry\b")


def is_statement(value: Node) -> bool:
    """Tell whether the expression is a statement, and not the result of a `case ... ->`."""
    # Some grammars put an expression straight into its block, where the last one may be the block's value.
    if parent_of_type(value, "block", "statements"):
        return parts_of(value.parent)[-1] != value
    statement = parent_of_type(value, "expression_statement")
    return statement is not None and not parent_of_type(statement, "switch_rule")


def discarded_result(source: Source, call: Call) -> Match | None:
    """Report a call of a string's method whose result is not used."""
    if not call.receiver or call.receiver in ("this", "self", "super", "base") or not is_statement(call.node):
        return None
    if _EXPECTS_FAILURE.search(source.above(call.node.start_byte, 2)):
        return None
    return result_is_dropped(call)


def result_is_dropped(call: Call) -> Match:
    """Return the match for a call that has no effect other than its result."""
    return at("no-effect", call.node, f"`{call.name}` changes nothing in place, and its result is dropped.")


def is_affix(characters: str) -> bool:
    """Tell a prefix or suffix, such as `.json`, from a set of characters to strip, such as `smhd`."""
    letters = re.findall(r"[A-Za-z]", characters)
    has_both_cases = any(letter.swapcase() in letters for letter in letters)
    if len(letters) < 2 or has_both_cases or re.search(r"(?i)\\|0123|abcd", characters):
        return False
    if len(set(letters)) < len(letters) or not characters.isalnum():
        return True
    has_syllable = re.search(r"(?i)[^aeiou][aeiou]+[^aeiou]", characters) is not None
    return has_syllable and letters != sorted(letters)


def unfinished_assertion(source: Source, call: Call) -> Match | None:
    """Report the start of a fluent assertion, such as `assertThat(value)`, that nothing follows."""
    if len(call.arguments) > 1 or not is_statement(call.node):
        return None
    return at("empty-assertion", call.node, f"`{call.name}` checks nothing until a matcher is called on it.")


def never_thrown(source: Source, token: Node) -> Match | None:
    """Report an exception that is made as a statement of its own. The token is the first of that."""
    created = token.parent
    return at("no-effect", created, NEVER_THROWN) if created and is_statement(created) else None


def empty_catch(source: Source, keyword: Node) -> Match | None:
    """Report a handler that `EMPTY_CATCH` found, unless its variable's name says that it is meant."""
    clause = parent_of_type(keyword, "catch_clause", "catch_block")
    if clause is None or _SAYS_IT_IS_MEANT.search(text_of(clause)):
        return None
    return Match("swallowed-error", *clause.byte_range, key="")


def is_in_scope(source: Source, name: str, use: Node) -> bool:
    """Tell whether the function around a string declares or sets a variable of this name before it."""
    functions = (node for node in ancestors(use) if re.match(r"(?:function|method)_de", node.type))
    function = next(functions, None)
    if function is None:
        return False
    before = source.excerpt(max(function.start_byte, use.start_byte - 20_000), use.start_byte)
    return re.search(rf"(?<![\w.]){re.escape(name)}\s*(?:[=,):;]|in\b|as\b)", before) is not None
