"""Finds array methods and loops that don't do what they seem to."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import callback_of, checker
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.structure.nodes import unwrapped
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, parts_of, text_of

_RULE = "api-misuse"


@checker.on_call_like(r"\b(?:sort|toSorted)\(\)")
def _numbers_as_text(source: Source, call: Call) -> Match | None:
    name = re.escape(call.receiver.strip("[.]"))
    holds_numbers = re.search(r"\.map\((?:Number|parseFloat)\)\s*$", call.receiver) or re.search(
        rf"(?<![\w.]){name}: number\[\]", variables.text_before(source, call.node)
    )
    # A test may sort both sides of a comparison alike, only to disregard their order.
    if not holds_numbers or "test" in source.kinds:
        return None
    return at(
        _RULE, call.node, "This sorts the numbers as text, so 10 comes before 9. Pass `(a, b) => a - b`."
    )


@checker.on_call_like(r"\b(?:sort|toSorted)\(\(\w+, ?\w+\) => \(?[\w$.()\[\]]+ [<>]=? [^\n?]*\n")
def _boolean_comparison(source: Source, call: Call) -> Match | None:
    body = field(callback_of(call), "body")
    if body is None or text_of(field(unwrapped(body), "operator")) not in ("<", ">", "<=", ">="):
        return None
    return at(_RULE, body, "A comparison gives no negative number, so this doesn't sort. Subtract instead.")


@checker.on_call_like(r"\bfill\((?:\[\]|\{[^\n]*\}|(?:new )?Array\([^\n]*)\)")
def _shared_item(source: Source, call: Call) -> Match | None:
    is_copied_next = parent_of_type(call.node, "member_expression")
    if "Array(" not in call.receiver or "test" in source.kinds or is_copied_next:
        return None
    # An object that has its fields already is mostly a placeholder, which nothing changes.
    is_placeholder = call.arguments[0].type == "object" and parts_of(call.arguments[0])
    message = "Every item is the same object, so changing one changes all. Use `Array.from`."
    return at(_RULE, call.node, message, severity="info" if is_placeholder else None)


@checker.on_pattern(r"\bfor \((?:let|var) \w+ = 0; \w+ <= [\w$.]+\.length;")
def _one_past_the_end(source: Source, word: Node) -> Match | None:
    loop = parent_of_type(word, "for_statement")
    header = re.search(r"(\w+) <= ([\w$.]+)\.length;", text_of(loop))
    body = text_of(field(loop, "body"))
    if header is None or f"{header[2]}[{header[1]}]" not in body or f"{header[2]}.length" in body:
        return None
    return at(_RULE, word, "With `<=`, the last turn reads past the end of the array. Use `<`.")


@checker.on_call_like(r"\bsplice\(\w+, 1\)")
def _removal_in_loop(source: Source, call: Call) -> Match | None:
    function = variables.enclosing(call.node, *variables.FUNCTIONS)
    outer = function and function.parent and parent_of_type(function.parent, "call_expression")
    loop = variables.enclosing(call.node, "for_statement")
    index, items = re.escape(text_of(call.arguments[0])), re.escape(call.receiver)
    counts_up = re.match(rf"for \([^;]*; {index} < {items}\.length; {index}\+\+\)", text_of(loop))
    is_corrected = re.search(rf"{index}--|--{index}|{index} -= |\bbreak\b|\breturn\b", text_of(loop))
    if text_of(field(outer, "function")) != f"{call.receiver}.forEach" and not (
        counts_up and not is_corrected
    ):
        return None
    return at(_RULE, call.node, "The loop then skips the item after the removed one. Use `filter`.")


@checker.on_call_like(r"\bmap\((?:\([\w, ]*\)|\w+) => \{\s*(?:<|\w+: |[\w$.]+;?\s*\})")
def _nothing_returned(source: Source, call: Call) -> Match | None:
    body = field(callback_of(call), "body")
    if body is None or misuse.is_statement(call.node) or len(parts_of(body)) != 1:
        return None
    if re.search(r"\b(?:return|throw)\b", text_of(body)):
        return None
    return at(_RULE, body, "The braces make this a block that returns nothing. Use parentheses, or `return`.")


@checker.on_pattern(r"\.split\([^()\n]*\)\[-1\]")
def _negative_index(source: Source, dot: Node) -> Match | None:
    if dot.type != ".":
        return None
    return at(_RULE, dot, "An array has no index -1, so this is undefined. Use `at(-1)`.")
