"""Declares and runs a model's four tools. They only read, and only through a `Workspace`."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, ClassVar

import msgspec
import re2
from msgspec import Meta, Struct

from pullgate.analysis import paths
from pullgate.analysis.references.search import Occurrence
from pullgate.change.content import is_binary_name
from pullgate.llm import symbols
from pullgate.llm.listings import file_listing, found_listing, whole_rows
from pullgate.llm.masking import shown_path
from pullgate.llm.messages import ToolCall, ToolDeclaration, ToolResult
from pullgate.llm.schemas import schema_of
from pullgate.llm.workspace import IDENTIFIER, FoundLine, Side, Workspace, relative_path
from pullgate.wording import counted

MAX_CALLS_PER_TURN = 16
MAX_RESULT_CHARACTERS = 20_000
_MAX_READ_LINES = 400
_MAX_FOUND_LINES = 50
_MAX_LISTED_NAMES = 200
_MAX_DEFINITIONS = 5
_MAX_DEFINITION_LINES = 120
_MAX_CALLERS_WITH_CONTEXT = 12
_CALLER_CONTEXT_LINES = 4
_MIN_USEFUL_CHARACTERS = 200

_Side = Annotated[Side, Meta(description="`head` (the default) is after the change, `base` before it")]
_Name = Annotated[str, Meta(description="An identifier, such as `parse_date`")]


class _Tool(Struct, frozen=True):
    """Holds the arguments of one call. Each subclass is a tool."""

    description: ClassVar[str]

    def run(self, workspace: Workspace) -> str:
        """Return what the model gets to see."""
        raise NotImplementedError


class _Read(_Tool, frozen=True):
    description = f"Read up to {_MAX_READ_LINES} lines of a file, or list a folder (`.` is the root)."

    path: str
    start_line: int = 1
    end_line: int = 0
    side: _Side = "head"

    def run(self, workspace: Workspace) -> str:
        path = relative_path(self.path)
        lines = workspace.lines(path, self.side)
        if lines is None:
            return self._list_folder(workspace, path)
        if self.start_line > len(lines):
            return f"The file has {counted(len(lines), 'line')}."
        last = self.start_line + _MAX_READ_LINES - 1
        if self.end_line > 0:
            last = min(last, self.end_line)
        return file_listing(path, lines, self.start_line, last)

    def _list_folder(self, workspace: Workspace, folder: str) -> str:
        prefix = f"{folder}/" if folder else ""
        inside = (path.removeprefix(prefix) for path in workspace.paths(self.side) if path.startswith(prefix))
        names = sorted({"".join(path.partition("/")[:2]) for path in inside})
        if names:
            rows = [f"|{shown_path(name)}" for name in names[:_MAX_LISTED_NAMES]]
            return "\n".join([f"The folder holds {counted(len(names), 'name')}:", *rows])
        if workspace.is_hidden(folder):
            return "This path is withheld from you. A file may well exist there."
        if folder in workspace.paths(self.side):
            return "This file exists, but it is binary, larger than 1 MB or missing from this clone."
        return f"There is no file at this path in the {self.side}."


class _Search(_Tool, frozen=True):
    description = "Find the lines of the repository that hold some text. Case matters."

    pattern: str
    regex: Annotated[bool, Meta(description="Whether the pattern is an RE2 regular expression")] = False
    path: Annotated[str, Meta(description="Search only this file or folder")] = ""
    side: _Side = "head"

    def run(self, workspace: Workspace) -> str:
        place = relative_path(self.path)
        within = [path for path in workspace.paths(self.side) if not is_binary_name(path)]
        if place:
            within = [path for path in within if path == place or path.startswith(f"{place}/")]
        within.sort(key=lambda path: (not paths.is_product(path), not paths.is_source(path)))
        available = workspace.available(within, self.side)
        matches = workspace.search(self.pattern, available, self.side, regex=self.regex)
        try:
            found = list(islice(matches, _MAX_FOUND_LINES + 1))
        except re2.error:
            return "That is no RE2 expression. RE2 has neither lookaround nor backreferences."
        if len(found) > _MAX_FOUND_LINES:
            return f"{found_listing(found[:-1])}\nThere are more. Narrow the pattern or the path."
        result = found_listing(found) or f"Nothing matches in {counted(len(available), 'file')}."
        if missing := len(within) - len(available):
            result += f"\nThis clone lacks the content of {counted(missing, 'other file')}."
        return result


class _Definition(_Tool, frozen=True):
    description = "Show the code that defines a function, class, type or constant, after the change."

    name: _Name

    def run(self, workspace: Workspace) -> str:
        definitions = _look_up(workspace, self.name).definitions
        if not definitions:
            return (
                "No definition was found. It may be a library's, or in a language that only `search` reads."
            )
        ranges = [
            (each, each.line, min(each.last_line, each.line + _MAX_DEFINITION_LINES)) for each in definitions
        ]
        return _occurrence_listing(workspace, ranges, _MAX_DEFINITIONS)


class _Callers(_Tool, frozen=True):
    description = "Show the code that calls or otherwise uses a name, after the change."

    name: _Name

    def run(self, workspace: Workspace) -> str:
        uses = _look_up(workspace, self.name).uses
        if not uses:
            return "No use was found in code. `search` also reads strings, templates and other languages."
        ranges = [(use, use.line - _CALLER_CONTEXT_LINES, use.line + _CALLER_CONTEXT_LINES) for use in uses]
        listing = _occurrence_listing(workspace, ranges, _MAX_CALLERS_WITH_CONTEXT)
        return f"The name has {counted(len(uses), 'use')}.\n\n{listing}"


_TOOLS: dict[str, type[_Tool]] = {
    "read": _Read,
    "search": _Search,
    "definition": _Definition,
    "callers": _Callers,
}


class Toolbox:
    """Runs the tools for one conversation, whose results together get `room` characters."""

    def __init__(self, workspace: Workspace, room: int) -> None:
        self._workspace = workspace
        self._room = room
        self.declarations: tuple[ToolDeclaration, ...] = ()
        if workspace.has_repository:
            self.declarations = tuple(
                ToolDeclaration(name, tool.description, schema_of(tool, strict=False))
                for name, tool in _TOOLS.items()
            )

    @property
    def is_exhausted(self) -> bool:
        """Tell whether there is no room for another useful result."""
        return self._room < _MIN_USEFUL_CHARACTERS

    def run_all(self, calls: Sequence[ToolCall]) -> tuple[ToolResult, ...]:
        """Return a result for each of one turn's calls. A mistaken call gets an explanation. This blocks."""
        results = []
        for index, call in enumerate(calls):
            text = "This call was not run, as there is no room for its result."
            if index < MAX_CALLS_PER_TURN and not self.is_exhausted:
                text = whole_rows(self._run(call), min(self._room, MAX_RESULT_CHARACTERS))
                self._room -= len(text)
            results.append(ToolResult(call.id, text))
        return tuple(results)

    def _run(self, call: ToolCall) -> str:
        if call.name not in _TOOLS:
            return f"There is no such tool. The tools are {', '.join(_TOOLS)}."
        try:
            arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
            # Many models write null for an argument that they mean to leave out.
            given = {name: value for name, value in arguments.items() if value is not None}
            return msgspec.convert(given, _TOOLS[call.name], strict=False).run(self._workspace)
        except msgspec.DecodeError as error:
            return f"The arguments are wrong: {error}"


def _occurrence_listing(workspace: Workspace, ranges: list[tuple[Occurrence, int, int]], in_full: int) -> str:
    """List the first occurrences with the given lines around them, and the next ones as single lines."""
    ranges = ranges[:_MAX_FOUND_LINES]
    files = workspace.read(each.path for each, _, _ in ranges)
    ranges = [(each, first, last) for each, first, last in ranges if each.line in files.get(each.path, ())]
    listings = [
        file_listing(each.path, files[each.path], first, last) for each, first, last in ranges[:in_full]
    ]
    others = (FoundLine(each.path, each.line, files[each.path][each.line]) for each, _, _ in ranges[in_full:])
    return "\n\n".join([*listings, found_listing(others)]).rstrip()


def _look_up(workspace: Workspace, qualified_name: str) -> symbols.Symbol:
    """Look up the last identifier in a name such as `Cart.total()`."""
    identifiers = IDENTIFIER.findall(qualified_name)
    if not identifiers:
        return symbols.Symbol()
    return symbols.look_up(workspace, identifiers[-1:])[identifiers[-1]]
