"""Defines what following a reference leads to: a value, or a problem, and the definitions on the way."""

from typing import Literal

from msgspec import Struct, field

from pullgate.analysis.references.facts import Definition

Kind = (
    Literal["module", "class", "instance", "object", "function", "library"]
    | Literal["promise", "tuple", "none"]  # These are what a call gives.
    | Literal["list", "mapping", "method"]  # These are a library's, and give their `owner`.
)


class Value(Struct, frozen=True):
    """Describes what a reference has led to.

    A `library` is anything from outside the repository, and its `path` is that of the file which imports it.
    """

    kind: Kind
    path: str = ""
    name: str = ""
    definition: Definition = field(default_factory=lambda: Definition("value", 0))
    folder: str | None = None
    origin: Literal["constructed", "self", "super", "annotation", "partial"] = "constructed"
    """How an instance's class is known. Unless it was constructed, it may belong to a subclass."""
    is_bound: bool = False
    owner: "Value | None" = None
    """The object of which this function is a method, or what a collection holds."""
    is_certain: bool = True


class Place(Struct, frozen=True):
    """Names a definition that a lookup passed. The line of a whole file is 0."""

    path: str
    name: str
    line: int = 0
    last_line: int = 0


class Problem(Struct, frozen=True):
    """Describes how a reference breaks."""

    kind: Literal["module", "name", "attribute", "arguments", "await"]
    name: str
    message: str
    owner: Value | None = None
    """The module, class or object that lacks the name, or whose method is misused."""
    is_certain: bool = True
    is_indirect: bool = False
    """What is broken is another file's import, which that file passes on."""
    is_tolerated: bool = False
    """The program may run on regardless, or only a type checker minds."""
    may_be_inherited: bool = False
    """The class or module lacks the name, but takes over unknown ones from a library, or makes some up."""


class Outcome(Struct):
    """Holds the result of a lookup."""

    value: Value | None = None
    problem: Problem | None = None
    trail: list[Place] = []
    steps_taken: int = 0
    """How many steps were applied to something known."""
    callee: Value | None = None
    """The function or constructor that was given the use's arguments."""


class Broken(Exception):
    """Ends a lookup that has met a problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
