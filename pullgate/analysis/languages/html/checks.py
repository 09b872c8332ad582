"""Checks the template of a Vue component. The scripts get the checks of their own language."""

import re
from collections.abc import Iterator

from pullgate.analysis.syntax.source import Match, Source

_MARKUP = re.compile(
    rb"""
      <!-- .*? (?: --> | \Z )
    | <(?P<raw>script|style)\b .*? (?: </(?P=raw) | \Z )
    | < (?P<tag>[A-Za-z][\w.-]*+) (?P<attributes> (?: "[^"]*+" | '[^']*+' | [^<>"'] )*+ ) >
    | \{\{ (?P<expression> [^{}]*+ ) \}\}
    """,
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"""(?<!\S)(?P<name>[^\s="']++)(?:=(?:"(?P<value>[^"]*)"|'[^']*'))?""")
_MISSPELT_DIRECTIVE = re.compile(rb"v[_:]?(?:if|else-if|for|show|model|html)|v-elseif|v-elif")
# HTML's own attributes take the word "false", and these props mostly take text.
_TAKES_TEXT = re.compile(
    rb"aria-|data-|v-|[:@#]|draggable|spellcheck|contenteditable|auto|focusable|.*value|label|name"
)
_TOP_LEVEL_REF = re.compile(rb"(?m)^const (\w+) = (?:ref|computed|shallowRef)(?:<[^\n]*>)?\(")


def check(source: Source) -> Iterator[Match]:
    """Yield the mistakes in a template. Each covers its line, since only the scripts have offsets."""
    if source.host != "vue":
        return
    line, position = 1, 0
    for offset, message in _mistakes(source):
        line += source.host_text.count(b"\n", position, offset)
        position = offset
        start = source.start_of_line(line)
        yield Match("template-mistake", start, start, message, key=message)


def _mistakes(source: Source) -> Iterator[tuple[int, str]]:
    unwrapped = _unwrapped_refs(source)
    conditions: dict[int, set[bytes]] = {}
    for markup in _MARKUP.finditer(source.host_text):
        if markup["expression"]:
            yield from _needless_value(markup.start(), markup["expression"], unwrapped)
        if not markup["tag"]:
            continue
        yield from _repeated_condition(markup, conditions)
        is_component = markup["tag"][:1].isupper() or b"-" in markup["tag"]
        for attribute in _ATTRIBUTE.finditer(source.host_text, *markup.span("attributes")):
            name, value = attribute["name"], attribute["value"] or b""
            if _MISSPELT_DIRECTIVE.fullmatch(name):
                yield attribute.start(), f"`{name.decode()}` is not a directive, so Vue ignores it."
            elif is_component and value == b"false" and not _TAKES_TEXT.match(name):
                message = f'This passes the text "false", which is true. Write `:{name.decode()}="false"`.'
                yield attribute.start(), message
            elif name.startswith((b":", b"@", b"v-")):
                yield from _needless_value(attribute.start(), value, unwrapped)


def _repeated_condition(tag: re.Match[bytes], chains: dict[int, set[bytes]]) -> Iterator[tuple[int, str]]:
    """Yield a `v-else-if` that repeats a test of its chain. `chains` holds those so far, by column."""
    branch = re.search(rb'\sv-(else-)?if="([^"]*)"', tag["attributes"])
    before = tag.string[max(0, tag.start() - 200) : tag.start()].rpartition(b"\n")[2]
    if branch is None:
        return
    # The elements of one chain are siblings, so they start their lines in one column.
    if before.strip():
        chains.clear()
        return
    if not branch[1]:
        chains[len(before)] = set()
    seen, condition = chains.get(len(before), set()), branch[2].strip()
    if condition in seen:
        yield tag.start(), "An earlier branch tests the same, so this one is never shown."
    seen.add(condition)


def _unwrapped_refs(source: Source) -> set[bytes]:
    """Return the refs that the template sees without `.value`, if they hold a plain value or a list."""
    if not re.search(rb"<script[^>]* setup\b", source.host_text):
        return set()
    is_plain = re.compile(rb"""["'\[\d]|true|false""")
    return {ref[1] for ref in _TOP_LEVEL_REF.finditer(source.text) if is_plain.match(source.text, ref.end())}


def _needless_value(offset: int, expression: bytes, unwrapped: set[bytes]) -> Iterator[tuple[int, str]]:
    for name in re.findall(rb"(?<![\w.])(\w+)\.value\b", expression):
        if name in unwrapped:
            yield offset, f"A template unwraps `{name.decode()}` itself, so its `.value` is undefined."
