"""Finds regular expressions and replacements in JavaScript that don't do what they seem to."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import checker, variable_given
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import patterns, variables
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, text_of

_RULE = "regex-mistake"


@checker.on_pattern(rf"(?:[(,:]|=) ?/[^\n/*][^\n]*(?:{patterns.CUE})")
def _literal(source: Source, token: Node) -> Match | None:
    slash = source.text.find(b"/", token.start_byte)
    inside = source.root.descendant_for_byte_range(slash + 1, slash + 2)
    if inside is None or inside.type != "regex_pattern":
        return None
    message = patterns.mistake_in(text_of(inside))
    return at(_RULE, inside, message) if message else None


@checker.on_pattern(r"\bconst \w+ = /[^\n]+/[a-z]*g[a-z]*[;\n]")
def _stateful_test(source: Source, word: Node) -> Match | None:
    """Find `test` on a global pattern that outlives the call, and so remembers where it stopped."""
    value = field(word.next_named_sibling, "value")
    name = variable_given(value) if value and value.type == "regex" else None
    if name is None or b"%s.lastIndex" % name.text in source.text:
        return None
    scope = variables.scope_of(source, name)
    for use in variables.uses(source, text_of(name), scope):
        loop = variables.enclosing(use, "for_statement", "for_in_statement")
        is_repeated = variables.scope_of(source, use) != scope or (loop and not variables.holds(loop, name))
        if is_repeated and source.text.startswith(b".test(", use.end_byte):
            message = (
                "With the `g` flag, `test` goes on from its last match and so misses others. Drop the flag."
            )
            return Match(_RULE, *use.byte_range, message, twin=name.start_byte)
    return None


@checker.on_call_like(r"\b(?:matchAll|includes|startsWith|endsWith)\(/")
def _wrong_kind_of_pattern(source: Source, call: Call) -> Match | None:
    pattern = call.arguments[0]
    if pattern.type != "regex" or "test" in source.kinds:
        return None
    if call.name != "matchAll":
        return at(_RULE, call.node, f"`{call.name}` throws on a regular expression. Use its `test`.")
    has_flag = "g" in text_of(field(pattern, "flags"))
    return None if has_flag else at(_RULE, call.node, "`matchAll` throws on a pattern without the `g` flag.")


@checker.on_pattern(r"\bwhile \(\(\w+ = /[^\n]*/\w*\.exec\(")
def _endless_search(source: Source, word: Node) -> Match | None:
    loop = parent_of_type(word, "while_statement")
    searched = re.search(r"\.exec\(([\w$.]+)\)", text_of(field(loop, "condition")))
    if (
        loop is None
        or searched is None
        or re.search(rf"{re.escape(searched[1])} = |break|return", text_of(loop))
    ):
        return None
    return at(_RULE, word, "Each turn makes a new pattern, which starts over, so the loop never ends.")


@checker.on_call_like(r"""\breplace\(["'](?:\\\\|\\n|\\r\\n|\\?["'<>&])["'],""")
def _first_only(source: Source, call: Call) -> Match | None:
    if len(call.arguments) != 2 or "test" in source.kinds:
        return None
    # An escape or a change of separators is meant for all. Otherwise the first may be the only one.
    is_for_all = re.match(r"""["'](?:\\\\|&\S+;|<br|/["'])""", text_of(call.arguments[1]))
    message = "`replace` changes only the first of these. Use `replaceAll`."
    return at("api-misuse", call.arguments[0], message, severity=None if is_for_all else "info")


@checker.on_call_like(r"""\bRegExp\(["'][*+?]""")
def _glob_as_pattern(source: Source, call: Call) -> Match | None:
    if call.arguments[0].type != "string" or "test" in source.kinds:
        return None
    return at(_RULE, call.arguments[0], "This pattern starts with a repeat of nothing, so `RegExp` throws.")


@checker.on_pattern(r"""\bnew RegExp\((?:`[^`\n]*\$\{|\w+(?:\.\w+)*, ["'])""")
def _unescaped_search(source: Source, word: Node) -> Match | None:
    """Find a person's search words in a pattern. A `(` among them makes the constructor throw."""
    created = parent_of_type(word, "new_expression")
    arguments = text_of(field(created, "arguments"))
    if created is None or source.kinds or variables.is_attempted(created):
        return None
    typed = re.search(r"(?:\$\{|^\()((?:\w+\.)*(?i:\w*(?:query|search|keyword|term)\w*))[},]", arguments)
    if typed is None or re.search(
        r"(?i)escape|\\\\\$&|regex|pattern", variables.text_before(source, created) + typed[1]
    ):
        return None
    return at(_RULE, created, f"`{typed[1]}` is read as a pattern, so a `(` or `+` in it throws. Escape it.")
