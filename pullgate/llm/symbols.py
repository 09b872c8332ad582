"""Asks the analyzer's index where names are defined and used, in the files that a model may see."""

from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.references.search import READ_OCCURRENCES, Occurrence, files_with, within_budget
from pullgate.llm.workspace import IDENTIFIER, Workspace


class Symbol(Struct):
    """Lists a name's definitions and uses in the head snapshot, those in product code first."""

    definitions: list[Occurrence] = []
    uses: list[Occurrence] = []


def look_up(workspace: Workspace, names: Collection[str]) -> dict[str, Symbol]:
    """Find several names in one pass over the repository. A name that is nowhere has an empty symbol."""
    symbols: dict[str, Symbol] = defaultdict(Symbol)
    head = workspace.change.head
    if head is None or not names:
        return symbols
    sources = [path for path in workspace.paths() if paths.is_source(path) and paths.is_handwritten(path)]
    sources.sort(key=lambda path: not paths.is_product(path))
    files, _ = within_budget(files_with(head, workspace.available(sources), names))
    occurrences = READ_OCCURRENCES.run(files, sorted(names))
    for path in files:
        for occurrence in occurrences.get(path, ()):
            if occurrence.role == "definition":
                symbols[occurrence.name].definitions.append(occurrence)
            elif occurrence.role == "use":
                symbols[occurrence.name].uses.append(occurrence)
    return symbols


def names_in(path: str, content: bytes | None) -> list[Occurrence]:
    """Return every name in one file's code. A file that is not known whole or can't be parsed has none."""
    if content is None or not paths.is_source(path):
        return []
    words = set(IDENTIFIER.findall(content.decode(errors="replace")))
    return READ_OCCURRENCES.run({path: content}, sorted(words)).get(path, [])
