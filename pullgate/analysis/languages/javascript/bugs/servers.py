"""Finds handlers of Express and its relatives that never run, or that answer twice."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import nulls
from pullgate.analysis.syntax.structure.routes import Route, hidden_routes
from pullgate.analysis.syntax.tree import at, field, parent_of_type, parts_of, text_of

_ROUTE = rb"""\.(get|post|put|patch|delete)\(["'](/[^"'\n]*)["'],"""


def check(source: Source) -> Iterator[Match]:
    """Yield the routes that an earlier one hides. Fastify ranks its routes, and has no such problem."""
    if not source.kinds and (b"express" in source.text or b"hono" in source.text):
        yield from hidden_routes(source, _routes(source))


def _routes(source: Source) -> Iterator[Route]:
    for found in re.finditer(_ROUTE, source.text):
        dot = source.root.descendant_for_byte_range(found.start(), found.start() + 1)
        member = dot and parent_of_type(dot, "member_expression")
        statement = member and nulls.statement_of(member)
        handler = parts_of(field(member and member.parent, "arguments"))[-1:]
        # A handler that takes `next` may hand the request on.
        if (
            statement
            and statement.parent
            and handler
            and re.match(r"(?:async )?\((?![^)]*next)", text_of(handler[0]))
        ):
            table = (statement.parent.id, text_of(field(member, "object")), found[1])
            yield Route(table, found[2].decode(), found.start(1))


@checker.on_pattern(
    r"(?m)^[ \t]*(?:res|response)\.(?:status\([45]\d\d\)|sendStatus\([45]\d\d\))[^;]*?\);?\s*\}\n"
)
def _refusal_without_return(source: Source, name: Node) -> Match | None:
    answer = nulls.statement_of(name)
    block = answer and answer.parent
    test = block and parent_of_type(block, "if_statement")
    if answer is None or test is None or field(test, "alternative") or parts_of(block)[-1] != answer:
        return None
    if not re.search(r"\.(?:json|send|end|sendStatus)\(", text_of(answer)):
        return None
    later = [each for each in parts_of(test.parent) if each.start_byte > test.start_byte]
    if not any(
        re.search(rf"\b{text_of(name)}\.(?:json|send|status)|\bnext\(\)", text_of(each)) for each in later
    ):
        return None
    return at(
        "dropped-error", answer, "The handler goes on after this refusal, and answers again. Add `return`."
    )
