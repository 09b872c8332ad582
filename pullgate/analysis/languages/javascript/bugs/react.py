"""Finds React components that leak, show the wrong thing, or never update."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import callback_of, checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, field, find_in_file, parent_of_type, parts_of, text_of

_RULE = "api-misuse"


@checker.on_pattern(r"\{[\w$.?]+\.length && [(<]")
def _zero_shown(source: Source, brace: Node) -> Match | None:
    braces = parent_of_type(brace, "jsx_expression")
    if braces is None or not parent_of_type(braces, "jsx_element"):
        return None
    return at(_RULE, brace, "When the list is empty, this shows a `0`. Compare the length with 0.")


@checker.on_pattern(r"\bon[A-Z]\w+=\{set[A-Z]\w*\(")
def _set_while_rendering(source: Source, name: Node) -> Match | None:
    attribute = parent_of_type(name, "jsx_attribute")
    setter = re.search(r"\{(set\w+)\(", text_of(attribute))
    if attribute is None or setter is None or not find_in_file(source, rb"%s\] = use" % setter[1].encode()):
        return None
    return at(_RULE, attribute, "This sets the state on every render, not on the event. Wrap it in `() =>`.")


@checker.on_call_like(r"\buseEffect\(\(\) => \{")
def _no_clean_up(source: Source, call: Call) -> Match | None:
    effect = callback_of(call)
    code = text_of(field(effect, "body"))
    started = re.search(r"\b(setInterval)\(|\b(?:window|document)\.(addEventListener)\(", code)
    if effect is None or started is None:
        return None
    if re.search(r"\breturn[ (][^;]|clearInterval|removeEventListener|once|signal|\.current = ", code):
        return None
    offset = effect.end_byte - len(code[started.start() :].encode())
    message = (
        f"The effect returns no clean-up, so each run leaves another `{started[1] or started[2]}` behind."
    )
    return Match(_RULE, offset, offset + len(started[0]), message)


@checker.on_pattern(r"\bconst \[\w+, set\w+\] = useState(?:<[^\n]*>)?\([\[{]")
def _state_changed_in_place(source: Source, word: Node) -> Match | None:
    names = [text_of(part) for part in parts_of(field(word.next_named_sibling, "name"))]
    if len(names) != 2 or not all(name.isidentifier() for name in names):
        return None
    state, setter = names
    for use in variables.uses(source, setter, variables.scope_of(source, word)):
        gets_same_object = source.text.startswith(b"(%s)" % state.encode(), use.end_byte)
        before = variables.text_before(source, use) if gets_same_object else ""
        is_changed = re.search(
            rf"(?<![\w.]){state}(?:\.(?:push|splice|sort|unshift)\(|[.\[][\w\]]+ = )", before
        )
        if is_changed and not re.search(rf"(?:const|let) {state}\b", before):
            return at(
                _RULE, use, f"`{state}` is still the same object, so React doesn't render. Pass a copy."
            )
    return None
