"""Describes a file's tests in a form that is the same for every language and runner."""

import re
from enum import IntEnum
from functools import cached_property
from typing import Literal

from msgspec import Struct

from pullgate.analysis.guards.inspection import nearest_new_lines
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange

SkipKind = Literal[
    "skipped",
    "skipped on a condition",
    "expected to fail",
    "retried until it passes",
    "built only on a condition",
    "left out by a focused test",
    "left out by a marker that the settings deselect",
    "hidden by a later test of the same name",
]
Obstacle = Literal["caught", "unreachable", "conditional", "not awaited", "supplied"]
"""What keeps an assertion from judging the code. It is `supplied` if the test makes up the value itself."""


class Strength(IntEnum):
    """Ranks assertions by how few results they accept."""

    TRIVIAL = 0
    """It can't fail."""
    WEAK = 1
    """It accepts nearly anything, as "not null" does."""
    PARTIAL = 2
    """It accepts a range, a substring or one of several values."""
    EXACT = 3


class Assertion(Struct, frozen=True):
    """Describes one statement that can fail a test."""

    line: int
    text: str
    """Its tokens, without what a formatter may change."""
    names: frozenset[str]
    """The variables, fields and functions in its operands."""
    literals: frozenset[str]
    strength: Strength | None = None
    """None where it can't be ranked, as with a predicate."""
    tolerance: float | None = None
    bound: float | None = None
    """The limit of an inequality, signed so that a larger one accepts more."""
    alternatives: int = 0
    """How many further ways to pass it offers, with `or` or in a list of accepted values."""
    expected: str = ""
    """The literal value that it compares its subject with, if there is one."""
    examined_call: str = ""
    """The function whose result it examines, if it calls that itself."""
    written: str = ""
    """Its source text, for a message."""
    compares_with_itself: bool = False
    """Both of its sides are the same expression."""
    is_about_an_error: bool = False
    is_repeated: bool = False
    """It stands in a loop, calls a helper or compares a whole object, so it may do the work of several."""
    steps_before: int = 0
    """How many statements that assert nothing come before it in its function."""
    obstacle: Obstacle | None = None
    obstacle_line: int = 0


class Skip(Struct, frozen=True):
    """Describes a mark or a call that keeps a test from counting."""

    kind: SkipKind
    line: int
    written: str = ""
    """Its source text, for a message."""
    is_in_body: bool = False


class Row(Struct, frozen=True):
    """Describes one case in a table."""

    words: frozenset[str]
    written: str
    tokens: str
    """Its tokens without commas. They tell apart rows of the same words, such as `[1]` and `(-1,)`."""
    is_skipped: bool = False


class Body(Struct, frozen=True):
    """Holds what a test or a helper does."""

    assertions: tuple[Assertion, ...]
    words: frozenset[str]
    """Its names and literals, by which it is recognised after a move or a rename."""
    rows: tuple[Row, ...]
    """The rows of the tables of cases that drive it."""
    calls: frozenset[str]
    """The names of the functions that it calls."""
    setup: int = 0
    """A checksum of the statements that assert nothing, and of its marks."""
    variables: frozenset[str] = frozenset()
    """The names that it assigns to."""


class Function(Struct, frozen=True):
    """Describes a test, a helper in a file of tests, or a table of cases that stands outside its tests."""

    name: str
    suites: tuple[str, ...]
    line: int
    is_test: bool
    skips: tuple[Skip, ...]
    """These include the skips of its suites and its file."""
    body: Body | None
    """None if the change doesn't touch the function."""
    checksum: int
    """This is equal for two functions with the same body, whatever their names and spacing."""
    decorators: dict[str, int] = {}
    """The line of each decorator, by its dotted name, which another file may define as a skip."""
    is_table: bool = False


class Outline(Struct, frozen=True):
    """Lists the functions of one version of a file."""

    functions: tuple[Function, ...] = ()
    has_syntax_error: bool = False
    mocked_modules: dict[str, int] = {}
    """The line on which the file replaces a whole module by a mock, by the module's path."""


OUTLINE = Task("pullgate.analysis.guards.weakened_tests.outline:read_outline", Outline)


class ComparedFile(Struct, eq=False, dict=True):
    """Holds both versions of a file of tests."""

    file: FileChange
    old: Outline
    new: Outline

    @cached_property
    def nearest_lines(self) -> dict[int, int]:
        """Return the line at the head that is closest to each changed line of the base."""
        return nearest_new_lines(self.file)

    @cached_property
    def added_comments(self) -> set[str]:
        """Return the text of each added line that is a comment, less what may end a statement."""
        lines = (line.text.decode(errors="replace").strip() for line in self.file.added_lines())
        return {line.lstrip("#/ ").rstrip("{:; ") for line in lines if line.startswith(("#", "//"))}

    @cached_property
    def imports_new_sibling(self) -> bool:
        """Tell whether the file starts to import a module beside it, to which its subject may have moved."""
        before, after = (
            set(re.findall(rb"""from ["'](\./[^"']+)""", each or b""))
            for each in (self.file.old, self.file.new)
        )
        return bool(after - before)
