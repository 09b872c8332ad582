"""Finds regular expressions in Python that match something other than what they seem to."""

import re
import warnings

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, string_prefix, string_text
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import patterns, variables
from pullgate.analysis.syntax.tree import at, call_on, text_of

_CALL = r"\bre\.(?:compile|match|search|fullmatch|findall|finditer|subn?|split)\(\s*"
_SUSPECT = "|".join(
    (
        rf"""[rf]{{0,2}}["'][^\n]*(?:{patterns.CUE})""",
        r"""f?["'][^\n"']*\\b""",
        r"""(?:f|rf|fr)["'][^\n]*\{\d+(?:,\d*)?\}""",
    )
)
_LITERAL = re.compile(_CALL + r"""r?(["'])(?P<pattern>(?:(?!\1)[^\n\\]|\\.)++)\1\s*[,)]""")
_FOREIGN_SYNTAX = re.compile(
    r"""
      ^[*+?]              # a glob
    | \(\?<\w | \\p\{     # a named group or a property, as other languages spell them
    | \\[wds]-[^\]]       # a class as one end of a range
    | \(\?<[=!][^)]*[*+|] # a look-behind whose width may vary
    """,
    re.VERBOSE,
)


@checker.on_pattern(rf"{_CALL}(?:{_SUSPECT})")
def _pattern(source: Source, module: Node) -> Match | None:
    call = call_on(module)
    if call is None or not call.arguments or call.arguments[0].type != "string":
        return None
    message = _mistake(call.arguments[0])
    return at("regex-mistake", call.arguments[0], message) if message else None


def _mistake(string: Node) -> str | None:
    parts = string.children[1:-1]
    if any(
        part.type == "interpolation" and re.fullmatch(r"\{\d+(?:,\d*)?\}", text_of(part)) for part in parts
    ):
        return "The f-string fills in this count, so it repeats nothing. Double its braces."
    written = "".join(text_of(part) for part in parts if part.type == "string_content")
    if "r" in string_prefix(string):
        return patterns.mistake_in(written)
    if re.search(r"(?<!\\)\\b", written):
        return "In a plain string, `\\b` is a backspace and not a word's edge. Use a raw string."
    return patterns.mistake_in(written.replace("\\\\", "\\"))


def _may_be_invalid(source: Source, offset: int) -> bool:
    """Compiling every pattern would be slow, so this picks those that show a usual slip."""
    literal = _LITERAL.match(source.excerpt(offset, offset + 400))
    if literal is None or "test" in source.kinds:
        return False
    return patterns.is_unbalanced(literal["pattern"]) or bool(_FOREIGN_SYNTAX.search(literal["pattern"]))


@checker.on_pattern(_CALL, _may_be_invalid)
def _invalid_pattern(source: Source, module: Node) -> Match | None:
    call = call_on(module)
    pattern = string_text(call.arguments[0]) if call and call.arguments else None
    if call is None or pattern is None or call.receiver != "re" or b" as re\n" in source.text:
        return None
    has_escapes = "\\" in pattern and "r" not in string_prefix(call.arguments[0])
    may_have_comments = "#" in pattern
    if has_escapes or may_have_comments or variables.is_attempted(call.node):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError) as error:
        return at("regex-mistake", call.arguments[0], f"Python refuses this pattern: {error}.")
    return None
