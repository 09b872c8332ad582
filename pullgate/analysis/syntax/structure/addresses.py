"""Finds paths and URLs that are handled as plain text, in the spellings of Python and JavaScript."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, Checker, at, in_product_code, parent_of_type, text_of

# These parameters carry what a person typed, unlike a number, an id or a token.
_TEXT_IN_QUERY = (
    r"[?&](?:q|query|search|term|name|email|title|text|message|url|redirect\w*|next)=\$?\{[\w.]+\}"
)
_ENCODED_OR_CONSTANT = r"(?i:encode|quote|safe)|\{[A-Z_.]+\}"
_SHOWS_TEXT = r"\b(?:print|log|debug|info|warn|warning|error|\w*Error)\(\s*\Z"
_IS_RESOLVED = r"\b(?:resolve|realpath|realpathSync|abspath|normpath|normalize)\("


def register(checker: Checker) -> None:
    """Add the checks to a language's checker."""
    checker.on_pattern(_TEXT_IN_QUERY, in_product_code)(_unencoded_value)
    checker.on_call_like(r"""\breplace\(["']\.git["'], ?["']{2}\)""", in_product_code)(
        _ending_removed_anywhere
    )
    checker.on_call_like(r"\bstarts[wW]ith\([a-zA-Z_][\w.()]*\)", _follows_resolving)(_prefix_as_folder)


def _unencoded_value(source: Source, token: Node) -> Match | None:
    string = parent_of_type(token, "string", "template_string")
    if string is None or not any(map(_is_interpolation, string.children)):
        return None
    found = re.search(_TEXT_IN_QUERY, text_of(string))
    before = variables.text_before(source, string)
    may_be_encoded = re.search(r"(?i)encode|quote|escape", before)
    is_only_shown = re.search(_SHOWS_TEXT, before)
    if found is None or may_be_encoded or is_only_shown or re.search(_ENCODED_OR_CONSTANT, found[0]):
        return None
    message = "This value is not encoded, so a `&`, `+` or `#` in it changes the address."
    return at("api-misuse", token, message)


def _is_interpolation(part: Node) -> bool:
    return "interpolation" in part.type or "substitution" in part.type


def _ending_removed_anywhere(source: Source, call: Call) -> Match | None:
    message = "This also removes `.git` inside a name such as `shop.github.io`. Remove it only at the end."
    return at("api-misuse", call.arguments[0], message)


def _follows_resolving(source: Source, offset: int) -> bool:
    before = source.excerpt(max(0, offset - 300), offset)
    return not source.kinds and re.search(_IS_RESOLVED, before) is not None


def _prefix_as_folder(source: Source, call: Call) -> Match | None:
    """Find a guard that takes "starts with the folder's path" for "is inside the folder"."""
    before = variables.text_before(source, call.node)
    subject = re.escape(call.receiver.removeprefix("str(").removesuffix(")"))
    is_path = re.search(_IS_RESOLVED, call.receiver) or re.search(
        rf"\b{subject} = [^\n]*{_IS_RESOLVED}", before
    )
    has_separator = re.search(r"""\bsep\b|(?i:sep)\)|\+ ["']/|\}/["'`]""", before + text_of(call.node))
    if not is_path or has_separator or not before.endswith(("!", "not ")):
        return None
    message = (
        "`/data-old` starts with `/data` too, so this lets in a folder's neighbours. Compare whole segments."
    )
    return at("api-misuse", call.node, message)
