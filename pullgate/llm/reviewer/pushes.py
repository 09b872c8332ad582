"""Compares a change with the memory of its last review, to find what the pushes since then have affected."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.llm import symbols
from pullgate.llm.reviewer.diffs import FileDiff
from pullgate.llm.reviewer.memory import Memory, Remembered
from pullgate.llm.workspace import IDENTIFIER, Workspace

# Files with these stems are imported by the name of their folder.
_PACKAGE_STEMS = ("__init__", "index", "mod")
_HYPHENATED = re.compile(r"[\w-]+")


def catch_up(workspace: Workspace, diffs: Mapping[str, FileDiff], memory: Memory) -> Memory:
    """Leave only the new and the affected rows fresh, and return the memory with the files' present names.

    This blocks.
    """
    vanished = [path for path in memory.reviewed if path not in diffs and not workspace.is_hidden(path)]
    renames = _renames(vanished, diffs, memory)
    for path, signatures in memory.reviewed.items():
        present_path = renames.get(path, path)
        if present_path in diffs and _role(path) == _role(present_path):
            diffs[present_path].set_aside(signatures)

    # A file that was moved, or whose change was taken back, has no row that would draw the model's eye.
    names = {_imported_as(path) for path in vanished}
    names.update(name for path in vanished for name in _defined_in(workspace, path))
    former_names = {new: {_imported_as(old)} for old, new in renames.items()}
    for path, diff in diffs.items():
        if affecting := names - former_names.get(path, set()):
            diff.fresh.update(index for index in diff.changed if affecting.intersection(_words(diff, index)))

    return replace(
        memory,
        findings=tuple(_with_paths(each, renames) for each in memory.findings),
        dormant=tuple(_with_paths(each, renames) for each in memory.dormant),
    )


def _renames(vanished: list[str], diffs: Mapping[str, FileDiff], memory: Memory) -> dict[str, str]:
    """Return the new path of each vanished file, if a file that is new to the change has most of its rows."""
    if not vanished:
        return {}
    newcomers = [diff for path, diff in diffs.items() if path not in memory.reviewed]
    holders = {signature: diff.path for diff in newcomers for signature in diff.signatures.values()}
    renames = {}
    for path in vanished:
        signatures = memory.reviewed[path]
        shared = Counter(holders[each] for each in signatures if each in holders)
        for holder, count in shared.most_common(1):
            if 2 * count >= len(signatures):
                renames[path] = holder
    return renames


def _role(path: str) -> tuple[str, frozenset[paths.Kind]]:
    """Return what a path says of its file. What passed as a note or a test may not pass as product code."""
    return paths.suffix(path), paths.kinds(path)


def _imported_as(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _PACKAGE_STEMS else file.stem


def _defined_in(workspace: Workspace, path: str) -> Iterator[str]:
    lines = workspace.lines(path)
    if lines:
        occurrences = symbols.names_in(path, "\n".join(lines.values()).encode())
        yield from (each.name for each in occurrences if each.role == "definition")


def _words(diff: FileDiff, index: int) -> list[str]:
    """Return a row's identifiers, and also its words with hyphens, as many files are named so."""
    text = diff.rows[index].text
    return [*IDENTIFIER.findall(text), *_HYPHENATED.findall(text)]


def _with_paths(finding: Remembered, renames: Mapping[str, str]) -> Remembered:
    claim = finding.claim
    evidence = tuple(replace(each, path=renames.get(each.path, each.path)) for each in claim.evidence)
    return replace(finding, claim=replace(claim, path=renames.get(claim.path, claim.path), evidence=evidence))
