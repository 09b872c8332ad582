"""Describes the grammar of Python to the structure checks."""

from pullgate.analysis.syntax.structure.shapes import Shapes

SHAPES = Shapes(
    blocks=("block", "module"),
    is_indented=True,
    has_equal_quotes=True,
    jumps=("return", "raise", "break", "continue"),
    else_words=("elif", "else"),
    else_clauses=("elif_clause", "else_clause"),
    and_word="and",
    or_word="or",
    null_words=("None",),
    members=("attribute", "subscript"),
)
