"""Says what belongs between two neighbouring parts of a tree node, in the style of the usual formatters."""

import re
from functools import cache
from typing import Literal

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
      ^(?:attribute|keyword_argument|default_parameter|subscript|subscript_expression|index_expression)$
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


@cache
def between(holder: str, left: str, right: str) -> Spacing:
    """Return the spacing between two children of a node that is not a block. All are given by their types."""
    if left in ("(", "[") or right in (")", "]", ",", ";", "empty_statement") or (left, right) == ("{", "}"):
        return "none"
    if _TIGHT.search(holder):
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
