"""Finds regular expressions in Python that match something other than what they seem to."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, string_prefix
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import patterns
from pullgate.analysis.syntax.tree import at, call_of, field, text_of

_CALL = r"\bre\.(?:compile|match|search|fullmatch|findall|finditer|subn?|split)\(\s*"
_SUSPECT = "|".join(
    (
        rf"""[rf]{{0,2}}["'][^\n]*(?:{patterns.CUE})""",
        r"""f?["'][^\n"']*\\b""",
        r"""(?:f|rf|fr)["'][^\n]*\{\d+(?:,\d*)?\}""",
    )
)


@checker.on_pattern(rf"{_CALL}(?:{_SUSPECT})")
def _pattern(source: Source, module: Node) -> Match | None:
    name = field(module.parent, "attribute")
    call = call_of(name) if name else None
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
