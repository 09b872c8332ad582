"""Defines the small form that every language is lowered to, and that the flow engine runs on.

Every node is an expression, so that languages in which a branch or a block has a value need nothing more.
"""

from collections.abc import Callable
from functools import cached_property

from msgspec import Struct

ANY_ITEM = "*"
"""Stands for a key that is not known, as in `table[key]` or in a loop."""
KEYS = "<keys>"
"""Names the member that stands for any of a map's keys."""
KEY_OR_ITEM = "<each>"
"""Names what a loop in Python takes: any key of a map, or any item of a list."""
DEFAULT_EXPORT = "<exports>"
"""The name under which a module's default export is bound."""


class Node(Struct):
    """Holds the byte offsets of a piece of source. By itself, it is a value of unknown origin."""

    start: int
    end: int


class Literal(Node):
    """Holds a string's content, or the spelling of a number or another constant."""

    text: str


class Name(Node):
    """Reads a variable, or something that the file does not declare."""

    name: str


class Member(Node):
    """Reads a field, an attribute or an item."""

    holder: Node
    name: str
    key: Node | None = None
    """For an item whose key is not fixed, the expression between the brackets."""


class Concat(Node):
    """Pastes values together into a string."""

    parts: list[Node]


class Entry(Struct):
    """Holds a call's argument or a collection's item, with its keyword or key if it has one."""

    key: str | None
    value: Node


class Collection(Node):
    """Builds a list, a map or a record. As the target of an assignment, it takes one apart."""

    entries: list[Entry]


class Call(Node):
    """Calls a function, a method or a constructor."""

    callee: Node
    arguments: list[Entry]


class Operation(Node):
    """Applies an operator. The logical ones are spelled `not`, `and`, `or`, `==` and `in` everywhere."""

    operator: str
    operands: list[Node]


class Assign(Node):
    """Gives a value to a name, a member or a pattern."""

    target: Node
    value: Node
    declares: bool = False
    """The name is new, and lasts until the end of its block."""
    type: str = ""


class Import(Node):
    """Evaluates to a module, or to one of its names."""

    module: str
    name: str = ""


class Block(Node):
    """Runs nodes in order, and has the value of the last one."""

    body: list[Node]
    is_scope: bool = False


class If(Node):
    """Runs one of two branches."""

    condition: Node
    then: Node
    otherwise: Node


class Switch(Node):
    """Runs one of several cases, or else the default."""

    subject: Node
    cases: list[Node]
    default: Node


class Loop(Node):
    """Runs its body any number of times."""

    body: Node


class Try(Node):
    """Runs its body, which one of the handlers may take over from."""

    body: Node
    handlers: list[Node]


class Return(Node):
    """Leaves the function with a value."""

    value: Node


class Jump(Node):
    """Leaves the loop or the case, or with `raises`, the function."""

    raises: bool = False


class Parameter(Struct):
    """Declares one parameter of a function."""

    target: Node
    type: str = ""
    annotations: tuple[str, ...] = ()
    """The names of its decorators or attributes, and of a function that gives its default."""
    takes_rest: bool = False

    @property
    def name(self) -> str:
        """Return the parameter's name, which is empty for a pattern."""
        return self.target.name if isinstance(self.target, Name) else ""


class Body(Struct):
    """Holds a function's code."""

    code: Node
    members: set[tuple[str, str]]
    """Each name and member that it uses together, outside its inner functions."""
    inner: "list[Function]"


class Decorator(Struct):
    """Names a decorator, an annotation or an attribute, with its first string, such as a route."""

    name: str
    text: str = ""


class Signature(Struct):
    """Holds what a function declares about itself, apart from its name."""

    parameters: list[Parameter]
    is_private: bool = False
    """Only its own file can call it."""
    receiver: str = ""
    """What a method calls its object."""
    decorators: tuple[Decorator, ...] = ()


class Function(Node, dict=True):
    """Defines a function. Most have nothing to do with any sink, so its parts are lowered only on demand."""

    name: str
    lower_signature: Callable[[], Signature]
    lower_body: Callable[[], Body]

    @cached_property
    def signature(self) -> Signature:
        """Return the function's parameters and modifiers."""
        return self.lower_signature()

    @cached_property
    def body(self) -> Body:
        """Return the function's code."""
        return self.lower_body()

    def members_used(self, name: str) -> set[str]:
        """Return the members that it reads from a name, which tell the type of an undeclared parameter."""
        used = {member for holder, member in self.body.members if holder == name}
        for inner in self.body.inner:
            if all(parameter.name != name for parameter in inner.signature.parameters):
                used |= inner.members_used(name)
        return used


class Class(Node):
    """Defines a class, or adds methods to one."""

    name: str
    bases: list[str]
    members: list[Node]


def declared_names(node: Node) -> list[str]:
    """Return the names that a statement declares for its block."""
    if isinstance(node, Assign) and node.declares:
        return names_in(node.target)
    if isinstance(node, Block) and not node.is_scope:
        return [name for statement in node.body for name in declared_names(statement)]
    return []


def names_in(pattern: Node) -> list[str]:
    """Return the names that a pattern binds."""
    if isinstance(pattern, Collection):
        return [name for entry in pattern.entries for name in names_in(entry.value)]
    return [pattern.name] if isinstance(pattern, Name) else []
