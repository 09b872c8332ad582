"""Lowers any grammar's tree to nested statements, each with the tokens that are its own."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import text_of

Role = Literal["plain", "if", "else", "loop", "try", "handler"]

BLOCKS = frozenset(
    {"block", "statement_block", "compound_statement", "statement_list", "statements"}
    | {"body_statement", "block_body", "do_block", "then", "do", "lambda_literal"}
)
_TYPES_BY_ROLE: dict[Role, str] = {
    "if": "if_statement if_expression guard_statement if unless if_modifier unless_modifier",
    "else": "else_clause elif_clause else_if_clause else elsif",
    "loop": """for_statement for_in_statement for_expression enhanced_for_statement foreach_statement
        for_range_loop while_statement while_expression for while""",
    "try": "try_statement try_expression try_with_resources_statement do_statement with_statement begin",
    "handler": "catch_clause except_clause catch_block rescue",
}
_ROLES = {node_type: role for role, types in _TYPES_BY_ROLE.items() for node_type in types.split()}
_STRING_TYPE = re.compile(r"(?:^|_)(?:string|string_literal|char_literal|regex|heredoc_body|text_block)$")
_STRING_QUOTES = re.compile(r"""^ [A-Za-z@$#]{0,3} ["'`]+ | ["'`]+ \#* $ | \\ (?=["'])""", re.VERBOSE)
_LAYOUT = frozenset({",", ";", "(", ")", "await", "return"})


class Statement(Struct, dict=True):
    """Holds one statement. Those nested in it, in a branch or a callback, are in `body` and not `tokens`."""

    role: Role
    line: int
    tokens: list[str]
    """A string is one token, which starts with `"` however it was quoted."""
    body: list["Statement"]
    node: Node | None = None

    @property
    def written(self) -> str:
        """Return the source text, up to the first statement that is nested in it."""
        if self.node is None:
            return " ".join(self.tokens)
        text = self.node.text or b""
        first_nested = self.body[0].node if self.body and self.role != "plain" else None
        if first_nested and first_nested.start_byte > self.node.start_byte:
            text = text[: first_nested.start_byte - self.node.start_byte]
        return text.decode(errors="replace").strip().rstrip("{:; ")

    @cached_property
    def code(self) -> str:
        """Return the tokens with spaces between them and the strings emptied, for a pattern to search."""
        return code_of(self.tokens)

    def walk(self) -> Iterator["Statement"]:
        """Yield this statement and all that are nested in it."""
        yield self
        for inner in self.body:
            yield from inner.walk()


def lower(source: Source, node: Node) -> Statement:
    """Return the statement that a node is."""
    if node.type == "expression_statement" and node.named_child_count == 1:
        node = node.named_children[0]
    statement = Statement(_ROLES.get(node.type, "plain"), source.line_at(node.start_byte), [], [], node)
    if node.type in BLOCKS or node.type == "begin":
        statement.role = "try"
        _add_block(source, node, statement)
    elif statement.role == "if":
        _add_branches(source, node, statement)
    elif node.type == "else":
        _add_block(source, node, statement)
    else:
        _add_tokens(source, node, statement, is_top=True)
    return statement


def code_of(tokens: list[str]) -> str:
    """Join tokens with spaces, and empty the strings so that no pattern matches inside one."""
    return " ".join('"' if token[0] == '"' else token for token in tokens)


def without_layout(tokens: list[str]) -> str:
    """Join the tokens that no formatter adds or drops."""
    return " ".join(token for token in tokens if token not in _LAYOUT)


def is_name(token: str) -> bool:
    """Tell whether a token is an identifier or a keyword."""
    return token[0].isalpha() or token[0] == "_"


def is_literal(token: str) -> bool:
    """Tell whether a token is a string or a number."""
    return token[0] == '"' or token[0].isdigit()


def words_of(statements: list[Statement]) -> frozenset[str]:
    """Return the names and literals in some statements, and in those nested in them."""
    tokens = (token for top in statements for statement in top.walk() for token in statement.tokens)
    return frozenset(token for token in tokens if is_name(token) or is_literal(token))


def _add_block(source: Source, block: Node, statement: Statement) -> None:
    for child in block.named_children:
        if child.type in BLOCKS:
            _add_block(source, child, statement)
        elif "comment" not in child.type:
            statement.body.append(lower(source, child))


def _add_branches(source: Source, node: Node, statement: Statement) -> None:
    """Add an `if`, whose branches need not be blocks, and whose `else` need not have a node of its own."""
    first_branch = node.child_by_field_name("consequence") or node.child_by_field_name("body")
    target, previous = statement, ""
    for child in node.children:
        if child.type == "else" and not child.child_count:
            # Swift's `guard` has only this branch.
            if node.type != "guard_statement":
                target = Statement("else", source.line_at(child.start_byte), [], [])
                statement.body.append(target)
        elif child.type in BLOCKS:
            _add_block(source, child, target)
        elif child.is_named and (child == first_branch or previous in (")", "else")):
            target.body.append(lower(source, child))
        else:
            _add_tokens(source, child, statement)
        previous = child.type


def _add_tokens(source: Source, node: Node, statement: Statement, *, is_top: bool = False) -> None:
    node_type = node.type
    if "comment" in node_type:
        return
    if node.is_named and _STRING_TYPE.search(node_type) and node_type != "concatenated_string":
        statement.tokens.append('"' + _STRING_QUOTES.sub("", text_of(node)))
    elif not node.child_count:
        if text := text_of(node).strip():
            statement.tokens.append(text)
    elif node_type in BLOCKS:
        _add_block(source, node, statement)
    elif not is_top and _ROLES.get(node_type) in ("else", "handler", "if"):
        statement.body.append(lower(source, node))
    else:
        for child in node.children:
            _add_tokens(source, child, statement)
