"""Describes a grammar's node types to the structure checks. The defaults fit the family of C."""

from msgspec import Struct


class Shapes(Struct, frozen=True, kw_only=True):
    """Names the node types and keywords of one language."""

    blocks: tuple[str, ...]
    """The children of these nodes are statements that run one after another."""
    is_indented: bool = False
    """Indentation alone says where a block ends."""
    has_equal_quotes: bool = False
    """A string means the same between single and double quotes."""
    ends_with_semicolon: tuple[str, ...] = ()
    """These statements may be written with or without their semicolon."""
    jumps: tuple[str, ...] = ("return", "throw", "break", "continue")
    return_takes_next_line: bool = False
    """The line after a bare `return` is its value, though the grammar reads it as a statement."""
    reachable_after_jump: tuple[str, ...] = ()
    """These statements take effect wherever they stand, or are entered from elsewhere."""
    else_words: tuple[str, ...] = ("else",)
    else_clauses: tuple[str, ...] = ("else_clause",)
    """Each of these holds an `else` or an `else if` together with its body."""
    ternary: str | None = None
    has_expressions: bool = True
    and_word: str = "&&"
    or_word: str = "||"
    null_words: tuple[str, ...] = ()
    """This is empty where the compiler already refuses to read from a null."""
    null_has_methods: bool = False
    members: tuple[str, ...] = ()
    """These nodes read a field or a method from their first child."""
    switch_word: str | None = None
    """This is None where the compiler already refuses a repeated case."""
    case_field: str = "value"
    containers: tuple[str, ...] = ()
    """Below the root, only these nodes are searched for definitions."""
    definitions: tuple[str, ...] = ()
    has_overloads: bool = False
    """Two definitions of one name are then different unless their whole signatures are equal."""
