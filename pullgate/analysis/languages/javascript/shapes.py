"""Describes the grammar of JavaScript and TypeScript to the structure checks."""

from pullgate.analysis.syntax.structure.shapes import Shapes

SHAPES = Shapes(
    blocks=("statement_block", "program", "switch_case", "switch_default"),
    has_equal_quotes=True,
    ends_with_semicolon=(
        *("expression_statement", "lexical_declaration", "variable_declaration", "return_statement"),
        *("throw_statement", "break_statement", "continue_statement"),
    ),
    reachable_after_jump=(
        "function_declaration",
        "generator_function_declaration",
        "function_signature",
        "variable_declaration",
        "type_alias_declaration",
        "interface_declaration",
    ),
    ternary="ternary_expression",
    null_words=("null", "undefined"),
    members=("member_expression", "subscript_expression"),
    switch_word="switch",
    containers=("class_declaration", "abstract_class_declaration", "class_body"),
    definitions=("function_declaration", "generator_function_declaration", "method_definition"),
)
