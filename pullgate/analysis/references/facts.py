"""Defines what the index knows of a file: what it defines, and what it refers to.

A language's `references` module extracts these facts in the isolated process. They depend on that one file
alone, so they can be cached by its blob.
"""

from typing import Literal

from msgspec import Struct

from pullgate.analysis.finding import Severity

# A step of a reference is an attribute's name, or one of these operations.
CALL = "<call>"
AWAIT = "<await>"
INSTANCE = "<instance>"
"""This takes a class to an instance of it or of a subclass, as a type annotation does."""
SELF = "<self>"
"""This takes a class to the object on which one of its methods runs."""
CONSUME = "<consume>"
"""The value is tested, compared, indexed or iterated, none of which makes sense before it is awaited."""
DISCARD = "<discard>"

Span = tuple[int, int]
"""The first and last of some lines."""
Context = Literal["plain", "guarded", "typing"]
"""A `guarded` use expects that it may fail. A `typing` one is read only by a type checker."""


class Reference(Struct, array_like=True, gc=False):
    """Describes an expression such as `orders.Cart().total` as a root and the steps taken from it."""

    root: Literal["name", "import", "unknown"]
    name: str = ""
    """A name in the module's scope, or the specifier of an import."""
    steps: tuple[str, ...] = ()
    borrowed: int = -1
    """How many steps came from the value of a local variable, and are checked there. It is -1 if none did."""

    def then(self, *steps: str) -> "Reference":
        """Return a longer reference."""
        return Reference(self.root, self.name, (*self.steps, *steps))


class Parameter(Struct, frozen=True, array_like=True, gc=False):
    """Describes one parameter of a function."""

    name: str
    is_required: bool
    by_position: bool = True
    by_keyword: bool = True


class Signature(Struct, frozen=True, array_like=True, gc=False):
    """Describes the arguments that a function accepts."""

    parameters: tuple[Parameter, ...] = ()
    takes_any_count: bool = False
    takes_any_keyword: bool = False


class Arguments(Struct, frozen=True, array_like=True, gc=False):
    """Describes the arguments of a call."""

    count: int
    keywords: tuple[str, ...] = ()
    unpacks: bool = False
    """The call spreads a list or a mapping, so it may pass more than these."""


class Definition(Struct, omit_defaults=True, gc=False):
    """Describes what a name is bound to. Nothing more is known of a `value` without a reference."""

    kind: Literal["function", "class", "object", "value"]
    line: int
    last_line: int = 0
    """The end of a function's or class's header."""
    value: Reference | None = None
    """What a value equals, or what a function returns."""
    is_declared: bool = False
    """The value comes from a type annotation, so later assignments don't change it."""
    signature: Signature | None = None
    is_async: bool = False
    receiver: Literal["none", "instance", "class"] = "none"
    """What a method is given as its first argument."""
    is_forwarding: bool = False
    """The method overrides or wraps another of the same name."""
    members: dict[str, "Definition"] = {}
    bases: list[Reference] = []
    is_dynamic: bool = False
    """The class or object makes up attributes at run time."""


class Use(Struct, array_like=True, gc=False):
    """Describes a place that needs a reference to exist."""

    reference: Reference
    line: int
    arguments: Arguments | None = None
    """Set if the last step is a call."""
    context: Context = "plain"


class Flaw(Struct, frozen=True, array_like=True, gc=False):
    """Describes a problem that can be seen without any other file."""

    line: int
    message: str
    severity: Severity = "error"


class Module(Struct, omit_defaults=True, gc=False):
    """Holds the facts of one file. An outline has its definitions, but not its uses or flaws."""

    language: str = ""
    members: dict[str, Definition] = {}
    """The module's own names. Local functions and classes are here too, as `name@number`."""
    exports: dict[str, Definition] | None = None
    """What other files can import, where that differs from `members`."""
    stars: list[str] = []
    """The specifiers of the modules whose names this one takes over wholesale."""
    value: Reference | None = None
    """What `module.exports` is set to."""
    is_commonjs: bool = False
    is_dynamic: bool = False
    """The module may have names that are not listed, or did not parse."""
    uses: list[Use] = []
    flaws: list[Flaw] = []
    assigned: set[str] = set()
    """The attributes that the file sets on objects other than `self`."""
    patched: list[Reference] = []
    """The objects on which the file sets attributes whose names it computes."""
    probed: set[str] = set()
    """The attributes whose presence the file tests."""
    skipped: list[Span] = []
    """The functions that were only outlined, because they are outside the focus."""

    @property
    def public(self) -> dict[str, Definition]:
        """Return what other files can import."""
        return self.members if self.exports is None else self.exports


def is_attribute(step: str) -> bool:
    """Tell whether a step of a reference names an attribute."""
    return not step.startswith("<")
