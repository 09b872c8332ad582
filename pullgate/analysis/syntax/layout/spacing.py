"""Says what belongs between two neighbouring parts of a tree node, in the style of the usual formatters."""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal

from pullgate.analysis.syntax.structure.shapes import Shapes

Spacing = Literal["none", "space", "break", "same line", "as written"]
"""`same line` keeps a space if there was any blank, and `as written` also keeps a line break."""

# The node types of all grammars are told apart by the words in their names.
_SPACED = re.compile(
    r"""
      binary | boolean_operator | comparison | equality | ternary | conditional_expression
    | disjunction | conjunction
    | assignment | declarator$ | short_var_declaration | typed_default_parameter | arrow_function
    | concatenated_string | for_in_clause | ^(?:not_operator|await|await_expression|as_pattern)$
    """,
    re.VERBOSE,
)
_TIGHT = re.compile(
    r"""
      ^(?:keyword_argument|default_parameter|subscript|subscript_expression|index_expression)$
    | ^(?:member|member_access|selector|field|navigation|call|update)_expression$
    | ^(?:call|method_invocation|invocation_expression|field_access|jsx_attribute|jsx_expression|decorator)$
    | ^(?:setter|map_type|slice_type|pointer_type|prefix_expression)$
    | ^(?:meta_property|dotted_name|variable_name|member_call_expression|function_call_expression)$
    """,
    re.VERBOSE,
)
# Line breaks separate the parts of these, though they are not blocks of statements.
_HOLDS_LINES = re.compile(
    r"""
      body | block | declaration_list | spec_list | _case$ | ^switch | ^when
    | ^(?:type|expression)_switch | ^select_
    | ^(?:source_file|translation_unit|compilation_unit|program|const_declaration|type_declaration)$
    | ^(?:decorated_definition|object_type|interface_type|jsx_element|lambda_literal|computed_property)$
    | ^(?:class|module|singleton_class|method|singleton_method|if|unless|elsif|else|case|rescue|ensure|do)$
    """,
    re.VERBOSE,
)
_KEYWORDS = (
    "if",
    "elif",
    "else",
    "for",
    "while",
    "switch",
    "catch",
    "return",
    "assert",
    "async",
    "func",
    "case",
)
_BODY = re.compile(r"(?:block|body|statement|declaration_list|_clause)$")
_LISTS = (
    "arguments",
    "argument_list",
    "parameters",
    "formal_parameters",
    "parameter_list",
    "type_annotation",
)
_RUBY_BODIES = ("body_statement", "then")
_PYTHON_CLAUSES = ("block", "elif_clause", "else_clause", "except_clause", "finally_clause")


@cache
def placer(shapes: Shapes) -> Callable[[str, str, str, bool, bool, bool], tuple[Spacing, int | None]]:
    """Return a language's function that places a child, given its holder and its left neighbour.

    That gives the spacing before the child, and its indentation within the holder if that changes here.
    """

    @cache
    def place(
        holder: str, left: str, right: str, left_is_named: bool, right_is_named: bool, is_long_list: bool
    ) -> tuple[Spacing, int | None]:
        if holder in shapes.blocks:
            starts_statement = right_is_named and (left_is_named or left in ("{", ":", ";"))
            starts_line = starts_statement or (right == "}" and left != "{")
        elif is_long_list:
            starts_line = left in ("{", "[", ",") or right in ("]", "}")
        else:
            starts_line = shapes.is_indented and right in _PYTHON_CLAUSES
        gap = "break" if starts_line else _between(holder, left, right)
        opens_body = left in ("{", ":") and gap in ("break", "as written") and right != "}"
        if opens_body or right in _RUBY_BODIES or holder == left == "else":
            return gap, 1
        closes_body = (
            right in ("}", "end") or left in _RUBY_BODIES or (shapes.is_indented and left == "block")
        )
        return gap, 0 if closes_body else None

    return place


def _between(holder: str, left: str, right: str) -> Spacing:
    """Return the spacing between two children of a node that is not a block. All are given by their types."""
    if left in ("(", "[") or right in (")", "]", ",", ";", "empty_statement") or (left, right) == ("{", "}"):
        return "none"
    if _TIGHT.search(holder) or (holder == "attribute" and "." in (left, right)):
        return "same line" if {"new", "await", "block", "do_block"} & {left, right} else "none"
    if holder == "unary_expression" and left in ("!", "-", "<-"):
        return "none"
    is_anonymous = left in (*_KEYWORDS, "function", "parameter_list") and holder != "func_literal"
    if right in _LISTS and not is_anonymous:
        return "none"
    if right == ":" and not holder.startswith(("ternary", "conditional")):
        return "none"
    if _SPACED.search(holder) or "=" in (left, right):
        return "space"
    is_after_keyword = left in _KEYWORDS and holder != "else" and right != "end"
    if is_after_keyword or right in ("{", "switch_body"):
        return "space"
    if _HOLDS_LINES.search(holder):
        is_inside_braces = (left == "{" or right == "}") and holder != "object_type"
        return "break" if is_inside_braces else "as written"
    if left == "{" or right == "}":
        return "space" if holder.startswith(("object", "named_imports")) else "none"
    if left in (",", ":", ";", "->") or right in ("else", "->") or _BODY.search(right):
        return "space"
    return "same line"
