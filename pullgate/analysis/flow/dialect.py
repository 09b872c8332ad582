"""Declares how a language lists its sources, sinks and sanitizers.

Each entry has `names`: resolved names, parted by spaces. `a.{b,c}` stands for `a.b` and `a.c`, and a leading
`*.` for any receiver or none. An instance goes by the name of its class, and a call's result by the name of
the function, so `Runtime.getRuntime().exec` is written `Runtime.getRuntime.exec`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Generic, Literal, Protocol, TypeVar

from msgspec import Struct

from pullgate.analysis.flow.form import Function, Signature
from pullgate.analysis.flow.values import HOLE, OWN, Origin, Value

EVAL = "eval-usage"
SHELL = "shell-injection"
SQL = "sql-injection"
HTML = "html-injection"
DESERIALIZATION = "unsafe-deserialization"
PATH = "path-traversal"
FORGERY = "request-forgery"
REDIRECT = "open-redirect"
EVERY_RULE = frozenset({EVAL, SHELL, SQL, HTML, DESERIALIZATION, PATH, FORGERY, REDIRECT})
ADDRESS_RULES = frozenset({PATH, FORGERY, REDIRECT})
OWN_ADDRESS = frozenset({FORGERY, REDIRECT})
"""The rules for which a request's own address is harmless, since it leads back to the same site."""

INPUT = "<input>"
"""The type of a parameter that a framework fills from the request."""
SEGMENT = "<segment>"
"""The same for one segment of the request's path, which can hold no slash."""
CONTENT = "<content>"
"""The same for the bytes of an uploaded file, which are no path and no address."""
NUMBER = "<number>"
"""The type of a parameter that a framework has converted, so that it can hold no text."""
REPLY = "<reply>"
"""The type of a callback's parameter that holds another server's answer."""
RETURN = "<return>"
"""The sink that a function's result goes to. Under a decorator, it also goes to `<return>.DECORATOR`."""

Use = Literal[
    "code",  # It is run or unpickled, whole.
    "script",  # It is shell code, in which only a whole variable or the script's input is suspect.
    "line",  # It is a command line, or else a harmless list of words.
    "note",  # It is most often the program's own, and worth no comment.
    "always",  # The call is wrong whatever it is given.
    "sql",  # It is a statement or a condition.
    "page",  # It is put into a page.
    "marked",  # It is marked as HTML, which for a whole value is a deliberate choice.
    "template",  # It is the source of a template.
    "response",  # It is a response's body, which is HTML by default.
    "output",  # It is a response's body, which is HTML if it has tags.
    "request",  # Only a request's text does harm there.
    "address",  # Only a request's text does harm there, and only where it chooses the host.
    "program",  # Only a request's text does harm there, and only where it chooses what is run.
    "view",  # It names a view or is a header, and is an address after `redirect:` or `Location:`.
]
NEED_A_REQUEST = ("request", "address", "program", "view", "output")
"""The uses that can do harm only in a file that reads a request."""
Linking = Literal[
    "imports",  # An import names the file, and the language's `imports` module finds it.
    "class files",  # A class is in the file that is named after it.
    "packages",  # The files of a folder share their names, and an import names the folder.
]


class Arguments(Struct):
    """Holds the values that a call is given."""

    receiver: Value | None
    positional: list[Value]
    keywords: dict[str, Value]

    def at(self, position: int, keywords: str = "") -> Value | None:
        """Return the argument that is given by one of these keywords, or else at this position."""
        for keyword in keywords.split():
            if keyword in self.keywords:
                return self.keywords[keyword]
        is_given = -len(self.positional) <= position < len(self.positional)
        return self.positional[position] if is_given else None

    def text(self, position: int) -> str:
        """Return the fixed text of the argument at this position."""
        value = self.at(position)
        return value.text if value else ""

    def option(self, name: str) -> Value | None:
        """Return a keyword argument, or the field of that name in an object of options."""
        holders = [self.keywords, *(value.fields or {} for value in self.positional if value.is_collection)]
        return next((holder[name] for holder in holders if name in holder), None)


def is_given_text(arguments: Arguments) -> bool:
    """Tell whether the first argument is a string with fixed text, as opposed to an object of any kind."""
    return bool(arguments.text(0).strip(HOLE + OWN.text))


def program_sink(names: str, argument: int = 0, when: Callable[[Arguments], bool] | None = None) -> "Sink":
    """Return the sink for calls that start a program without a shell."""
    return Sink(SHELL, "program", names, argument, when=when, message="A request chooses the program to run.")


class Source(Struct, frozen=True):
    """Names values that somebody outside the program chooses."""

    names: str
    origin: Origin = Origin.REQUEST
    harmless_for: frozenset[str] = frozenset()


class Sink(Struct, frozen=True):
    """Names calls, or members that are assigned, where a value can do harm."""

    rule: str
    use: Use
    names: str
    argument: int | Literal["all", "words", "receiver", "result"] = 0
    """With `words`, the arguments are a program's words, of which only the script of `sh -c` counts."""
    keywords: str = ""
    """The names under which the same argument may be given."""
    when: Callable[[Arguments], bool] | None = None
    message: str | None = None
    needs: str = ""
    """An RE2 pattern without which no file can meet `when`, or return a page. It only saves time."""


class Sanitizer(Struct, frozen=True):
    """Names functions whose result is harmless for some rules, and as harmful as before for the others."""

    rules: Iterable[str]
    names: str


class Carrier(Struct, frozen=True):
    """Names functions whose result holds what they are given."""

    how: Literal[
        "first", "last", "all", "path", "list", "printf", "braces", "substitution", "same", "keys", "pairs"
    ]
    """`printf` and `braces` fill in a format. `substitution` takes a pattern, its replacement and a text.

    `same` returns what it wraps or parses, members and all. `keys` and `pairs` list those of a map.
    """
    names: str
    skips: int = 0
    """How many leading arguments have no part in the result."""


class Filler(Struct, frozen=True):
    """Names functions that store their result in one of their arguments."""

    names: str
    argument: int = 0


class Invoker(Struct, frozen=True):
    """Names functions that call one of their arguments with the arguments after it, now or later."""

    names: str
    argument: int | Literal["receiver"] = 0


class Named(Struct, frozen=True):
    """Names functions about which there is nothing more to say."""

    names: str


class Setting(Struct, frozen=True):
    """Tells where a function stands, from which a framework's conventions give its parameters' types."""

    function: Function
    bases: tuple[str, ...] = ()
    """The base classes of a method's class."""
    given_to: str = ""
    """For a callback, the resolved name of the function that gets it."""
    given_with: str = ""
    """The first argument of that call, such as a route or an event."""
    given_after: tuple[str, ...] = ()
    """The resolved names of the arguments before the callback, such as a route's middleware."""

    @property
    def signature(self) -> Signature:
        """Return the function's parameters and modifiers."""
        return self.function.signature


class _HasNames(Protocol):
    @property
    def names(self) -> str: ...


_Entry = TypeVar("_Entry", bound=_HasNames)


class Table(Generic[_Entry]):
    """Finds the entries for a resolved name."""

    def __init__(self, *entries: _Entry) -> None:
        self.entries = entries

    def find(self, name: str) -> list[_Entry]:
        """Return the entries that list the name, the most exact first."""
        patterns = self._by_last_part.get(name.rpartition(".")[2])
        if not patterns:
            return []
        return [entry for pattern, entry in patterns if _fits(name, pattern)]

    def first(self, name: str) -> _Entry | None:
        """Return the most exact entry that lists the name."""
        for pattern, entry in self._by_last_part.get(name.rpartition(".")[2], ()):
            if _fits(name, pattern):
                return entry
        return None

    def has_last_part(self, word: str) -> bool:
        """Tell whether any of the names ends in this word, whatever its receiver."""
        return word in self._by_last_part

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[str, _Entry]]]:
        pairs = [(pattern, entry) for entry in self.entries for pattern in expand(entry.names)]
        index: dict[str, list[tuple[str, _Entry]]] = {}
        for pattern, entry in sorted(pairs, key=lambda pair: pair[0].startswith("*")):
            index.setdefault(pattern.rpartition(".")[2], []).append((pattern, entry))
        return index


def expand(names: str) -> Iterator[str]:
    """Yield each name of a list, with its braces multiplied out."""
    for name in names.split():
        head, brace, rest = name.partition("{")
        if not brace:
            yield name
            continue
        choices, _, tail = rest.partition("}")
        for choice in choices.split(","):
            yield from expand(head + choice + tail)


def _fits(name: str, pattern: str) -> bool:
    if pattern.startswith("*."):
        return name.endswith(pattern[1:]) or name == pattern[2:]
    return name == pattern


FRAMEWORK_SOURCES = (
    Source(INPUT),
    Source(SEGMENT, harmless_for=frozenset({PATH})),
    Source(CONTENT, harmless_for=ADDRESS_RULES),
    Source(REPLY, Origin.REPLY),
)


def _no_conventions(setting: Setting, position: int) -> str:
    return ""


def _no_result(name: str, arguments: Arguments) -> None:
    return None


def _no_fields(name: str, arguments: Arguments) -> Iterable[str]:
    return ()


class Dialect(Struct, frozen=True, kw_only=True):
    """Holds all that the engine knows about one language's libraries."""

    sources: Table[Source]
    sinks: Table[Sink]
    sanitizers: Table[Sanitizer]
    carriers: Table[Carrier]
    request_cue: str
    """An RE2 pattern that every file which reads a request matches. It only saves time."""
    server_cue: str = ""
    """A pattern that such a file matches too, for a language whose clients use the words of a request."""
    open_file_cues: tuple[str, str] | None = None
    """A pattern for a file whose functions are all handlers, and one that each of those matches."""
    assigned_sinks: Table[Sink] = Table()
    safe_members: Table[Sanitizer] = Table()
    """These are read, not called."""
    fillers: Table[Filler] = Table()
    invokers: Table[Invoker] = Table()
    builders: Table[Named] = Table()
    """These set an option, and return their receiver."""
    validators: Table[Named] = Table()
    """These raise an error unless their argument is harmless."""
    exits: Table[Named] = Table()
    """These never return."""
    type_by_convention: Callable[[Setting, int], str] = _no_conventions
    """Returns the type that a framework gives the parameter at a position, if it gives one."""
    result_by_convention: Callable[[str, Arguments], Value | None] = _no_result
    """Returns the result of a call, by its resolved name, where no table can describe it."""
    fields_checked_by: Callable[[str, Arguments], Iterable[str]] = _no_fields
    """Returns the fields of its receiver and its result that a call rejects unless they are harmless."""
    fields_checked_before: Callable[[Setting], Iterable[tuple[str, str]]] | None = None
    """Returns the fields that middleware has found harmless, each after its part of the request."""
    implied_sources: dict[str, str] = {}
    """For a type whose other members are all fields of the request, the source that they are read from."""
    linking: Linking | None = None
    calls_bare_names: bool = False
    """A method's name alone calls it."""
    enforces_types: bool = False
    has_implicit_self: bool = False
    """A method reaches its object's members by their bare names."""
    reads_fields_by_calls: bool = False
    tells_keys_apart: bool = False
    """The keys of a map are followed apart from its values."""
    divides_paths: bool = False
    """The `/` operator joins paths."""
