"""Tells when a test supplies the very value that it asserts, with a mock or a constant."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from math import inf

from tree_sitter import Node

from pullgate.analysis.guards.weakened_tests.assertions import outermost_call
from pullgate.analysis.guards.weakened_tests.model import Assertion
from pullgate.analysis.guards.weakened_tests.statements import Statement, is_name
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import text_of

# This reads a statement's tokens with their strings, and each group is the name of a mocked function.
_MOCK = r"""(?x)
      \b (?: patch | setattr ) \ \(\ "[\w.]*\. (\w+) \ [,)]                    # patch("cart.total")
    | \b (?: patch\ \.\ object | setattr | stub ) \ \(\ [\w .]+\ ,\ " (\w+)    # setattr(cart, "total", …)
    | \b spyOn\ \(\ [\w .]+\ ,\ " (\w+) \ \)\ \.\                              # Jest, Vitest and Jasmine
      (?: mock (?: Return | Resolved | Impl ) | and\ \.\ return )
    | (\w+) \ =\ (?: (?: \w+\ \.\ )* (?: \w*Mock | fn ) \ \( | lambda\b )      # cart.total = Mock()
    | \b (?: when | whenever | given ) \ \(\ [\w .]*? (\w+) \ \(               # Mockito
    | \b to\ receive\ \(\ :\ ? (\w+)                                           # RSpec
"""
_MAY_MOCK = re.compile(r"patch|setattr|stub|spyOn|Mock|\bfn\b|lambda|when|given|receive")
_CALLS_THROUGH = re.compile(r"wraps|call_original|CallRealMethod|callThrough")
_ASSIGNMENT = re.compile(r"(?:(?:const|let|var|val) )?(\w+) :?= ")
_KEYWORDS = frozenset({"True", "False", "None", "true", "false", "null", "nil", "undefined"})
_MODULE_MOCK = re.compile(r"""(?:vi|jest|mock)\.(?:mock|doMock|module)\(\s*["'](\.[^"']+)""")
_KEEPS_THE_REAL_ONE = re.compile(r"\.\.\.|Actual|Original|spy: *true")


def _mocked_module(call: Node) -> str | None:
    """Return the path of the module that a call replaces as a whole."""
    text = text_of(call)
    match = _MODULE_MOCK.match(text)
    return match[1] if match and not _KEEPS_THE_REAL_ONE.search(text) else None


def mocked_modules(source: Source) -> dict[str, int]:
    """Return the line on which a file replaces each module by a mock, by the module's path."""
    if b"mock" not in source.text:
        return {}
    statements = (node for node in source.root.named_children if node.type == "expression_statement")
    return {path: source.line_at(node.start_byte) for node in statements if (path := _mocked_module(node))}


class StandIns:
    """Knows which functions one test replaces by mocks, and where its variables come from."""

    def __init__(self, marks: list[Statement], body: list[Statement]) -> None:
        self._top_level = {id(each) for each in body}
        self._statements = [each for top in (*marks, *body) for each in top.walk()]
        self._mock_lines: dict[str, int] = {}
        for statement in self._statements:
            text = " ".join(statement.tokens)
            if not _MAY_MOCK.search(text) or _CALLS_THROUGH.search(text):
                continue
            for match in re.finditer(_MOCK, text):
                self._mock_lines.setdefault(match[match.lastindex or 0], statement.line)

    def line_that_supplies(self, assertion: Assertion, statement: Statement) -> int | None:
        """Return the line of the mock or the constant that an assertion examines, if it examines no more."""
        # Ruby calls a method without brackets.
        ruby_call = re.match(r"expect \( .*\. (\w+) \) \. to (?:eq|be)\b", statement.code)
        if called := ruby_call[1] if ruby_call else assertion.examined_call:
            return self._line_of_mock(called, before=assertion.line)
        variables = assertion.names - {after for before, after in pairwise(statement.tokens) if before == "."}
        if len(variables) != 1 or not assertion.expected:
            return None
        (variable,) = variables
        source = self._last_assignment(variable, before=assertion.line)
        if source is None:
            return None
        value = source.tokens[source.tokens.index(variable) + 2 :]
        if all(not is_name(token) or token in _KEYWORDS for token in value):
            return source.line
        return self._line_of_mock(outermost_call(value), before=source.line)

    def _line_of_mock(self, function: str, *, before: int) -> int | None:
        line = self._mock_lines.get(function, before)
        return line if line < before else None

    def _last_assignment(self, variable: str, *, before: int) -> Statement | None:
        """Return the assignment that gives a variable its value, unless something else may change that."""
        uses, first_nested_line = self._uses.get(variable, ([], 0))
        count = bisect_left(uses, before, key=lambda each: each.line)
        if not count or first_nested_line < before:
            return None
        assignment = _ASSIGNMENT.match(uses[count - 1].code)
        return uses[count - 1] if assignment and assignment[1] == variable else None

    @cached_property
    def _uses(self) -> dict[str, tuple[list[Statement], float]]:
        """Return the statements that hold each token, and the first line on which a nested one does."""
        uses: dict[str, list[Statement]] = defaultdict(list)
        nested_lines: dict[str, int] = {}
        for statement in self._statements:
            for token in set(statement.tokens):
                uses[token].append(statement)
                if statement.body or id(statement) not in self._top_level:
                    nested_lines.setdefault(token, statement.line)
        return {token: (each, nested_lines.get(token, inf)) for token, each in uses.items()}
