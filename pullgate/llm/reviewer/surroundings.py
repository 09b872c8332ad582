"""Chooses the definitions and callers that a part of a change touches, to spare the model look-ups."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from pullgate.analysis import paths
from pullgate.analysis.references.search import Occurrence
from pullgate.llm import symbols
from pullgate.llm.listings import file_listing
from pullgate.llm.reviewer.parts import Part, Section
from pullgate.llm.workspace import Workspace

_MAX_NAMES = 60
_MIN_NAME_LENGTH = 4
# A name with more definitions than this, such as `close`, says too little about which one is meant.
_MAX_DEFINITIONS = 2
_MAX_DEFINITION_LINES = 40
_MAX_CALLERS = 4
_CALLER_CONTEXT_LINES = 4

_Places = set[tuple[str, int]]


class _Excerpt(NamedTuple):
    title: str
    path: str
    first_line: int
    last_line: int


def surroundings_of(workspace: Workspace, part: Part, room: int) -> str:
    """Return listings of the code that the changed lines use, and of the code that uses them."""
    names = [_names(section) for section in part]
    used = _worth_looking_up(name for used_here, _ in names for name in used_here)
    changed = _worth_looking_up(name for _, changed_here in names for name in changed_here)
    found = symbols.look_up(workspace, {*used, *changed})
    shown = {
        (section.diff.path, section.diff.rows[index].position)
        for section in part
        for index in section.indices
    }
    definitions = [each for name in used for each in _definitions(found[name])]
    callers = [each for name in changed for each in _callers(found[name], shown)]
    # The two kinds take turns, so that neither uses up the room.
    excerpts = [each for pair in zip_longest(definitions, callers) for each in pair if each]
    files = workspace.read(each.path for each in excerpts)
    listings = []
    for title, path, first, last in excerpts:
        places = {(path, number) for number in range(first, last + 1)}
        is_mostly_new = len(places - shown) > len(places) / 2
        listing = f"{title}\n{file_listing(path, files.get(path, {}), first, last)}"
        if path in files and is_mostly_new and len(listing) <= room:
            listings.append(listing)
            shown |= places
            room -= len(listing)
    return "\n\n".join(listings)


def _names(section: Section) -> tuple[list[str], list[str]]:
    """Return the names that the fresh rows use, and the names whose definitions they change."""
    diff = section.diff
    rows = [diff.rows[index] for index in section.fresh]
    added = {row.number for row in rows if row.mark == "+"}
    removed = {row.number for row in rows if row.mark == "-"}
    after = symbols.names_in(diff.path, diff.file.new)
    before = symbols.names_in(diff.old_path, diff.file.old) if removed else []
    local = {each.name for each in after if each.role == "binding"}
    uses = [each for each in after if each.role == "use" and each.line in added]
    used = [each.name for each in uses if each.qualifier is not None or each.name not in local]
    if paths.is_test(diff.path):
        return used, []
    return used, [*_defined_around(before, removed), *_defined_around(after, added)]


def _defined_around(occurrences: list[Occurrence], lines: set[int]) -> Iterator[str]:
    """Yield the name of the innermost definition around each of these lines."""
    innermost: dict[int, str] = {}
    # Occurrences come in the file's order, so an inner definition overwrites the one around it.
    for each in occurrences:
        if each.role == "definition":
            innermost |= dict.fromkeys(lines.intersection(range(each.line, each.last_line + 1)), each.name)
    yield from (innermost[line] for line in sorted(innermost))


def _worth_looking_up(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if len(name) >= _MIN_NAME_LENGTH][:_MAX_NAMES]


def _definitions(symbol: symbols.Symbol) -> Iterator[_Excerpt]:
    in_product = [each for each in symbol.definitions if paths.is_product(each.path)]
    if len(in_product) <= _MAX_DEFINITIONS:
        for each in in_product:
            last = min(each.last_line, each.line + _MAX_DEFINITION_LINES)
            yield _Excerpt("A definition that the change uses", each.path, each.line, last)


def _callers(symbol: symbols.Symbol, shown: _Places) -> Iterator[_Excerpt]:
    if len(symbol.definitions) > _MAX_DEFINITIONS:
        return
    unseen = [use for use in symbol.uses if (use.path, use.line) not in shown]
    for use in unseen[:_MAX_CALLERS]:
        title = f"One of the {len(symbol.uses):,} uses of something that the change alters"
        yield _Excerpt(title, use.path, use.line - _CALLER_CONTEXT_LINES, use.line + _CALLER_CONTEXT_LINES)
