"""Finds misuse of the shell's `[` and `[[`, which mostly fails without a word or always succeeds."""

import re
from collections.abc import Iterator

from pullgate.analysis.syntax.source import Match, Source

_STRING_OR_EXPANSION = (
    rb"""(?: "(?:[^"\\\n]|\\.)*+" | '[^'\n]*+' | \$\([^()\n]*+\) | \$\{[^{}\n]*+\} | \\. )"""
)
_WORD = re.compile(rb"""(?: %s | [^\s"'\\;] )++""" % _STRING_OR_EXPANSION, re.VERBOSE)
# The grammar misreads many faulty tests, so they are found in the text, and only placed by the tree.
_TEST = re.compile(
    rb"""
    (?: ^ | \b(?:if|elif|while|until) | && | \|\| | ; | ! ) [ \t]*+
    (?P<opening> \[\[?+ ) (?P<inside> (?: %s | [^\]\["'\\\n;`] )++ ) \]\]?+
    (?= [ \t]*+ (?: $ | ; | && | \|\| ) )
    """
    % _STRING_OR_EXPANSION,
    re.VERBOSE | re.MULTILINE,
)
_NUMERIC_OPERATORS = (b"-eq", b"-ne", b"-lt", b"-le", b"-gt", b"-ge")
_STRING_OPERATORS = (b"=", b"==", b"!=")
_DIFFERS_FROM_EITHER = rb'(\S+) != ("?[\w.-]+"?) \|\| \1 != (?!\2$)"?[\w.-]+"?'
_NOT_CODE = ("comment", "string", "raw_string", "string_content", "heredoc_body", "heredoc_content", "array")


def is_zsh(source: Source) -> bool:
    """Tell by its name or its first line whether a script is for zsh."""
    return "zsh" in source.path or b"zsh" in source.text[:100]


def check(source: Source) -> Iterator[Match]:
    """Yield each test that doesn't test what it seems to."""
    # zsh neither splits unquoted values nor reads these operators as the other shells do.
    if is_zsh(source):
        return
    for found in _TEST.finditer(source.text):
        start = found.start("opening")
        message = _mistake(found["inside"], is_double=len(found["opening"]) == 2)
        node = source.root.descendant_for_byte_range(start, start + 1) if message else None
        if node and node.type not in _NOT_CODE and not (node.parent and node.parent.type in _NOT_CODE):
            yield Match("shell-test-misuse", start, found.end(), message)


def _mistake(inside: bytes, is_double: bool) -> str | None:
    words = _WORD.findall(inside)
    has_operator = any(
        word in (*_NUMERIC_OPERATORS, *_STRING_OPERATORS, b"-z", b"-n", b"-f") for word in words
    )
    if not inside[:1].isspace() or not inside[-1:].isspace():
        return "The brackets of a test need a space on the inside." if has_operator else None
    if words in ([b"false"], [b"0"]):
        return "A test of a single word is true whatever the word says."
    if len(words) == 2 and words[0] in (b"-z", b"-n") and re.fullmatch(rb'"?\w+"?', words[1]):
        return "This tests a constant. Is a `$` missing?"
    if len(words) > 2 and re.fullmatch(rb"grep|command|which|test", words[0]):
        return "Brackets don't run a command. Write the command without them."
    return _mistake_in_double(words) if is_double else _mistake_in_single(words)


def _mistake_in_single(words: list[bytes]) -> str | None:
    if b"&&" in words or b"||" in words:
        return "`[` can't hold `&&` or `||`. Write two tests, or use `[[`."
    if len(words) == 2 and words[0] == b"-n" and re.fullmatch(rb"\$\{?[A-Za-z_\d]\w*\}?", words[1]):
        return "Without quotes, `-n` is also true when the value is empty."
    if len(words) != 3:
        return None
    left, operator, right = words
    if operator in (b"<", b">"):
        return "In `[`, this operator redirects to a file. Use `-lt` or `-gt`."
    if operator == b"=~":
        return "`[` doesn't know `=~`. Use `[[`."
    if operator in _NUMERIC_OPERATORS and re.fullmatch(rb"""["']?[A-Za-z][\w-]*["']?""", right):
        return "This operator compares numbers, and fails on a word. Use `=` or `!=`."
    if operator in _STRING_OPERATORS and re.fullmatch(rb"\*[\w.-]+\*?|[\w.-]+\*", right):
        return "`[` doesn't match patterns. Use `[[` or `case`."
    return _without_variable(left, operator, right)


def _mistake_in_double(words: list[bytes]) -> str | None:
    if re.fullmatch(_DIFFERS_FROM_EITHER, b" ".join(words)):
        return "No value equals both constants, so this is always true. Use `&&`."
    if len(words) != 3:
        return None
    left, operator, right = words
    if operator in (b"<", b">") and re.fullmatch(rb"[1-9]\d*", right) and left != b"$#":
        return "In `[[`, this operator compares text, so 10 is less than 9. Use `-lt` or `-gt`."
    if operator == b"=~" and re.fullmatch(rb"""(["'])(?:\^[^"']*|[^"']*\.[*+][^"']*)\1""", right):
        return "In quotes, the right side of `=~` is plain text and not a pattern."
    return _without_variable(left, operator, right)


def _without_variable(left: bytes, operator: bytes, right: bytes) -> str | None:
    is_name = re.fullmatch(rb'"?[A-Z][A-Z_\d]+"?', left)
    if operator in _STRING_OPERATORS and is_name and b"$" not in right:
        return "Both sides are constant. Is a `$` missing?"
    return None
