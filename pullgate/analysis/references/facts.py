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
SUPER = "<super>"
"""This takes a class to the object that `super` stands for in its methods."""
LIST = "<list>"
"""This takes a value to a collection of such values, and `ELEMENT` takes it back."""
ELEMENT = "<element>"
MAPPING = "<mapping>"
"""This takes a value to a dictionary of such values. `ITEM` takes that back, and a list too."""
ITEM = "<item>"
PARTIAL = "<partial>"
"""This makes every member of a type optional."""
LITERAL = "<literal>"
"""An object literal, or a component's props, is given for this type. Its keys are the use's keywords."""
UNPACK = "<unpack>"
"""The value is assigned to several variables. Their number is the count of the use's arguments."""
INFERRED = "<inferred>"
"""A function without an annotation returns this value, which is trusted as far as an annotation would be."""
FIXTURE = "<fixture>"
"""This takes the name of a test's parameter to the value that pytest passes for it."""
FIELDS = "<fields>"
"""This member of a class is the constructor that a library would make from its annotated fields."""

Span = tuple[int, int]
"""The first and last of some lines."""
Context = Literal["plain", "guarded", "typing", "patch", "guess"]
"""A `guarded` use expects that it may fail, and a `typing` one is read only by a type checker. A `patch`
names what a test replaces. A `guess` is a string that only looks like a reference."""


class Reference(Struct, array_like=True, gc=False):
    """Describes an expression such as `orders.Cart().total` as a root and the steps taken from it."""

    root: Literal["name", "import", "dotted", "unknown"]
    """A `dotted` one is Python's `a.b.c` in a string, which doesn't say where the module's name ends."""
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
    ignores_unknown_keywords: bool = False
    """A keyword that is no parameter is dropped without an error, as by a pydantic model."""


class Arguments(Struct, frozen=True, array_like=True, gc=False):
    """Describes the arguments of a call."""

    count: int
    keywords: tuple[str, ...] = ()
    unpacks: bool = False
    """The call spreads a list or a mapping, so it may pass more than these."""
    is_awaited: bool = False
    """Python awaits the call's result. JavaScript can await any value, so it never sets this."""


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
    """The member overrides or wraps another of the same name, or looks as if it did."""
    members: dict[str, "Definition"] = {}
    """For a function, these are the keys of the object literal that it returns."""
    bases: list[Reference] = []
    is_dynamic: bool = False
    """The class or object makes up attributes at run time."""
    is_handed_over: bool = False
    """The class gives its object to a function for no result, which may be to add attributes."""
    is_wrapped: bool = False
    """Something that is not understood, such as a decorator, may change what this accepts or gives."""
    is_generated: bool = False
    """A decorator writes this constructor, from the fields of the class and of its bases."""
    is_type: bool = False
    """The class is an interface or object type, which exists only for the compiler."""
    is_optional: bool = False
    """An object of the type may leave this member out."""
    is_abstract: bool = False
    is_property: bool = False
    is_fixture: bool = False
    """pytest calls the function. It is also `is_dynamic` if it may alter the object that it gives."""
    returns_nothing: bool = False
    handles_awaitables: bool = False
    """The function's code suggests that it could return an awaitable without being async."""
    has_plain_result: bool = False
    """The function is declared to return something that can't be awaited."""
    result_count: int = 0
    """The length of the tuple with which a function ends, if it ends with one."""
    parameter_types: list["Definition"] = []


class Use(Struct, array_like=True, gc=False):
    """Describes a place that needs a reference to exist."""

    reference: Reference
    line: int
    arguments: Arguments | None = None
    """Set if the last step is a call."""
    context: Context = "plain"
    last_line: int = 0
    """Where a call's arguments end."""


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
    replaced: set[str] = set()
    """The existing attributes for which the file puts in a stand-in, as tests do."""
    probed: set[str] = set()
    """The attributes whose presence the file tests."""
    imports: list[Use] = []
    """The imports that always run while a Python module is loaded. An outline has them too."""
    skipped: list[Span] = []
    """The functions that were only outlined, because they are outside the focus."""

    @property
    def public(self) -> dict[str, Definition]:
        """Return what other files can import."""
        return self.members if self.exports is None else self.exports


def dotted_name(text: str) -> Reference:
    """Return the reference for Python's `shop.cart.Cart`, or an entry point's `shop.cart:main`."""
    name, *steps = text.replace(":", ".").split(".")
    return Reference("dotted", name, tuple(steps))


def parameter_step(position: int) -> str:
    """Return the step that takes a function to the type of one of its parameters."""
    return f"<parameter {position}>"


def parameter_position(step: str) -> int | None:
    """Return the position for which `parameter_step` made a step, or None for any other step."""
    return int(step.removeprefix("<parameter ")[:-1]) if step.startswith("<parameter ") else None


def key_step(key: str) -> str:
    """Return the step that takes a dictionary to its item for a constant key."""
    return f"<key {key}>"


def key_of(step: str) -> str | None:
    """Return the key for which `key_step` made a step, or None for any other step."""
    return step.removeprefix("<key ")[:-1] if step.startswith("<key ") else None


def is_attribute(step: str) -> bool:
    """Tell whether a step of a reference names an attribute."""
    return not step.startswith("<")
