"""Reads a test's body: what it asserts, and what keeps an assertion from failing the test."""

import re
from collections.abc import Collection
from itertools import pairwise
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.guards.weakened_tests.assertions import (
    FAILURE,
    failing_condition,
    helper_call,
    read_assertion,
)
from pullgate.analysis.guards.weakened_tests.model import Assertion, Body, Obstacle, Skip, Strength
from pullgate.analysis.guards.weakened_tests.skips import skip_in_statement
from pullgate.analysis.guards.weakened_tests.stand_ins import StandIns
from pullgate.analysis.guards.weakened_tests.statements import (
    Statement,
    is_literal,
    is_name,
    without_layout,
    words_of,
)

EXIT = re.compile(
    r"(?:(?:sys|os|process|System|Environment|pytest) \. |std :: process :: )?_?[eE]xit\b(?! \( [1-9])"
)
NEVER_TRUE = re.compile(r"if (?:\( )?(?:[fF]alse|0)(?: \))?(?: :| \{ \})?$|if (?:\( )?[fF]alse (?:&&|and) ")
_ALWAYS_TRUE = re.compile(r"if (?:\( )?(?:[tT]rue|1)(?: \))?(?: :)?$")
_QUIET_RETURN = re.compile(
    r"""
    (?: return | next | continue )
    (?: \ (?: None | null | nil | undefined | [tT]rue | done\ \(\ \) | Ok\ \(\ \(\ \)\ \) ) )? (?: \ ; )? $
    """,
    re.VERBOSE,
)
_CATCHES_FAILURES = re.compile(
    r"""
      \b (?: \w*Assert\w* | \w*Expectation\w* | Exception | BaseException | Throwable | Error ) \b
    | ^ (?: except\ : | catch (?: \ \(\ \w+ (?: \ :\ \w+ )? \ \) )? ) $
    """,
    re.VERBOSE,
)
_SUPPRESSES = re.compile(
    r"""
      \b suppress\ \(\ (?: AssertionError | Exception | BaseException ) \b
    | \b (?: raises | assertRaises ) \ \(\ AssertionError \b
    | \b runCatching \b
    """,
    re.VERBOSE,
)
_NEEDS_AWAITING = re.compile(r"expect \(.* \. (?:resolves|rejects) \.")
_ASSIGNMENT = re.compile(r"(?:\w+ )*(\w+) :?= ")
_ITERATES = re.compile(r"\b(?:forEach|each|each_with_index|each_pair|ForEach|for_each|all|every)\b")


class _Context(Struct, frozen=True):
    """Describes the circumstances in which a statement runs."""

    obstacle: Obstacle | None = None
    obstacle_line: int = 0
    is_repeated: bool = False
    is_branch: bool = False

    def behind(self, obstacle: Obstacle, line: int) -> "_Context":
        """Return this context with an obstacle, unless it has a worse one."""
        if self.obstacle and obstacle == "conditional":
            return self
        return replace(self, obstacle=obstacle, obstacle_line=line)


def read_body(
    name: str, function: Statement, marks: list[Statement], helpers: set[str]
) -> tuple[Body, list[Skip]]:
    """Return what a function does, except for its tables, and the skips among its statements."""
    # A lambda or a method may have an expression in place of a block.
    statements = function.body or [Statement("plain", function.line, _after_arrow(function.tokens), [])]
    reader = BodyReader(statements, helpers - {name}, StandIns(marks, statements))
    words = words_of([*marks, function]) - {name, f'"{name}'}
    asserting_lines = {each.line for each in reader.assertions}
    everything = (each for top in (*marks, *statements) for each in top.walk())
    setup = " ".join(without_layout(each.tokens) for each in everything if each.line not in asserting_lines)
    calls, variables = _calls(statements), _variables(statements)
    return Body(tuple(reader.assertions), words, (), calls, crc32(setup.encode()), variables), reader.skips


class BodyReader:
    """Collects the `assertions` and `skips` of one function. `helpers` names the functions that assert."""

    def __init__(
        self, statements: list[Statement], helpers: Collection[str] = (), stand_ins: StandIns | None = None
    ) -> None:
        self.assertions: list[Assertion] = []
        self.skips: list[Skip] = []
        self._step_count = 0
        self._helpers = helpers
        self._stand_ins = stand_ins
        self._read_block(statements, _Context())

    def _read_block(self, statements: list[Statement], context: _Context) -> None:
        outside = context
        for handler in statements:
            if handler.role == "handler" and _swallows_failures(handler):
                context = context.behind("caught", handler.line)
        for statement in statements:
            if statement.role == "handler":
                self._read_block(statement.body, replace(outside, is_branch=True))
                continue
            self._read_statement(statement, context)
            if _leaves(statement):
                context = context.behind("unreachable", statement.line)
            elif statement.role == "if" and _leaves_quietly(statement) and not self._is_settled(statement):
                is_certain = _ALWAYS_TRUE.match(statement.code)
                context = context.behind("unreachable" if is_certain else "conditional", statement.line)

    def _read_statement(self, statement: Statement, context: _Context) -> None:
        code = statement.code
        if kind := skip_in_statement(code):
            is_conditional = kind == "skipped" and context.is_branch
            kind = "skipped on a condition" if is_conditional else kind
            self.skips.append(Skip(kind, statement.line, statement.written))
        elif statement.role == "if":
            self._read_if(statement, context)
            return
        elif assertion := self._assertion_in(statement):
            self._add(assertion, statement, self._context_of(assertion, statement, context))
        else:
            self._step_count += 1
        if _SUPPRESSES.search(code):
            context = context.behind("caught", statement.line)
        if statement.role == "loop" and re.search(r" (?:in|of) \[ \]", code):
            context = context.behind("unreachable", statement.line)
        if statement.role == "loop" or (statement.body and _ITERATES.search(code)):
            context = replace(context, is_repeated=True)
        self._read_block(statement.body, context)

    def _context_of(self, assertion: Assertion, statement: Statement, context: _Context) -> _Context:
        """Add the obstacles that lie in an assertion's own statement, or in the value that it examines."""
        if statement.node and _NEEDS_AWAITING.match(statement.code):
            return context.behind("not awaited", statement.line)
        if statement.node and statement.node.type == "rescue_modifier":
            return context.behind("caught", statement.line)
        if self._stand_ins and (line := self._stand_ins.line_that_supplies(assertion, statement)):
            return context.behind("supplied", line)
        return context

    def _read_if(self, statement: Statement, context: _Context) -> None:
        inner = replace(context, is_branch=True)
        failures = [each for each in statement.body if FAILURE.search(each.code)]
        if failures:
            self._add(failing_condition(statement.tokens, statement.line), statement, context)
        elif NEVER_TRUE.match(statement.code):
            inner = inner.behind("unreachable", statement.line)
        elif not self._is_settled(statement):
            has_asserting_else = any(each.role == "else" and _can_fail(each) for each in statement.body)
            if not has_asserting_else:
                inner = inner.behind("conditional", statement.line)
        self._read_block([each for each in statement.body if each not in failures], inner)

    def _assertion_in(self, statement: Statement) -> Assertion | None:
        tokens = statement.tokens
        if "rescue" in tokens[1:]:
            tokens = tokens[: tokens.index("rescue", 1)]
        called = (token for token, following in pairwise(tokens) if following == "(")
        if any(name in self._helpers for name in called):
            return helper_call(tokens, statement.line)
        is_python_assert = statement.node is not None and statement.node.type == "assert_statement"
        assertion = read_assertion(tokens, statement.line, is_python_assert=is_python_assert)
        if assertion is None and re.match(
            r"(?:\w+ \. )?(?:[fF]ail|Errorf?|Fatalf?|XCTFail) \(", statement.code
        ):
            return Assertion(statement.line, "fail", frozenset(), frozenset())
        return assertion

    def _is_settled(self, condition: Statement) -> bool:
        """Tell whether the last assertions were about the condition, which then only narrows a type."""
        names = {token for token in condition.tokens if is_name(token)}
        recent = (each for each in self.assertions[-3:] if each.strength != Strength.TRIVIAL)
        related = [each for each in recent if len(each.names & names) >= min(2, len(each.names)) > 0]
        # What was asserted of one key or value settles nothing about another.
        strings = {token for token in condition.tokens if token[0] == '"'}
        return bool(related) and strings <= {literal for each in related for literal in _own_literals(each)}

    def _add(self, assertion: Assertion, statement: Statement, context: _Context) -> None:
        self.assertions.append(
            replace(
                assertion,
                written=statement.written,
                steps_before=self._step_count,
                obstacle=context.obstacle,
                obstacle_line=context.obstacle_line,
                is_repeated=assertion.is_repeated or context.is_repeated,
            )
        )


def _own_literals(assertion: Assertion) -> set[str]:
    """Return an assertion's literals, less those that are only a part of a larger expected value."""
    expected = assertion.expected
    return {literal for literal in assertion.literals if literal == expected or literal not in expected}


def _leaves(statement: Statement) -> bool:
    """Tell whether the statement ends the test as a pass."""
    code = statement.code
    return statement.role == "plain" and bool(_QUIET_RETURN.match(code) or EXIT.match(code))


def _leaves_quietly(branch: Statement) -> bool:
    is_skip = any(skip_in_statement(each.code) for each in branch.body)
    return any(map(_leaves, branch.body)) and not is_skip and not _can_fail(branch)


def _can_fail(statement: Statement) -> bool:
    return any(FAILURE.search(each.code) or read_assertion(each.tokens, 0) for each in statement.walk())


def _swallows_failures(handler: Statement) -> bool:
    # A loop that retries keeps the last error, to raise it in the end.
    assignments = (re.fullmatch(r"\w+ = (\w+)(?: ;)?", each.code) for each in handler.body)
    if any(match and match[1] in handler.tokens for match in assignments):
        return False
    if "AssertionError" in handler.tokens:
        # Other assertions in such a handler only offer a second way to pass.
        return not any(FAILURE.search(each.code) for each in handler.walk())
    return bool(_CATCHES_FAILURES.search(handler.code)) and not _can_fail(handler)


def _after_arrow(tokens: list[str]) -> list[str]:
    return tokens[tokens.index("=>") + 1 :] if "=>" in tokens else []


def _variables(statements: list[Statement]) -> frozenset[str]:
    """Return the plain names that statements assign to, which leaves out fields and keyword arguments."""
    assignments = (_ASSIGNMENT.match(each.code) for top in statements for each in top.walk())
    return frozenset(match[1] for match in assignments if match)


def _calls(statements: list[Statement]) -> frozenset[str]:
    """Return the names that are called, which in Ruby may take their arguments without brackets."""
    names = set()
    for statement in (each for top in statements for each in top.walk()):
        for index, (token, following) in enumerate(pairwise(statement.tokens)):
            is_bare_call = index == 0 and (is_name(following) or is_literal(following))
            if is_name(token) and (following == "(" or is_bare_call):
                names.add(token)
    return frozenset(names)
