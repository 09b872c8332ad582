"""Finds a new Python import that closes a cycle in which no module can be loaded first."""

from collections.abc import Iterator, Mapping

from pullgate.analysis.finding import Related
from pullgate.analysis.references.breakage import Breakage
from pullgate.analysis.references.facts import Module, Use
from pullgate.analysis.references.index import RepositoryIndex

_MAX_LENGTH = 6


def new_cycles(index: RepositoryIndex, changed: Mapping[str, Module | None]) -> Iterator[Breakage]:
    """Yield the new imports that fail so, in files that are given with their old versions.

    Each module of such a cycle asks the next for a name which that one defines only after its own import.
    Only the modules that are parsed already are followed.
    """
    reported: set[str] = set()
    for path, old in changed.items():
        known = [use.reference for use in old.imports] if old else []
        for first in index.parsed[path].imports:
            closing = None if first.reference in known else _way_back(index, path, first)
            if closing is None or not reported.isdisjoint((path, closing[0])):
                continue
            other, use = closing
            reported.update((path, other))
            name = use.reference.steps[0]
            message = f"This import is circular: `{other}` imports `{name}` from here before it is defined."
            related = Related(other, use.line, "The cycle closes here.")
            yield Breakage(path, first.line, name, message, True, definition=related)


def _way_back(index: RepositoryIndex, start: str, first: Use) -> tuple[str, Use] | None:
    """Return the file and the import that lead back to `start`, while its import `first` is under way."""
    level = [(start, first)]
    seen = set()
    for _ in range(_MAX_LENGTH):
        following = []
        for path, use in level:
            target, defined_at = _definition_of(index, path, use)
            if target == start and path != start and defined_at > first.line:
                return path, use
            if target and target != start and (target, defined_at) not in seen:
                seen.add((target, defined_at))
                following += [
                    (target, each) for each in index.parsed[target].imports if each.line < defined_at
                ]
        level = following
    return None


def _definition_of(index: RepositoryIndex, importer: str, use: Use) -> tuple[str | None, int]:
    """Return the file and line that bind what `from a import b` asks for, if nothing else can provide it."""
    reference = use.reference
    location = index.imports.locate(importer, reference.name) if reference.steps else None
    module = index.parsed.get(location.path or "") if location and location.is_certain else None
    if location is None or module is None or module.is_dynamic or module.stars:
        return None, 0
    name = reference.steps[0]
    folder = location.folder
    is_submodule = folder is not None and not index.imports.locate_submodule(folder, name).is_missing
    if is_submodule or name not in module.members:
        return None, 0
    return location.path, module.members[name].line
