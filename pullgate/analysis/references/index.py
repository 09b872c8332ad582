"""Holds the facts of a snapshot's files, each of which is parsed only when something refers to it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pullgate.analysis.references.facts import Module
from pullgate.analysis.references.imports import ImportResolver
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

READ_MODULE = Task("pullgate.analysis.references.extraction:read_module", Module)
PYTHON_SUFFIXES = (".py", ".pyw")
JAVASCRIPT_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")
INDEXED_SUFFIXES = PYTHON_SUFFIXES + JAVASCRIPT_SUFFIXES
MAX_OUTLINES = 1500

Item = TypeVar("Item")
Result = TypeVar("Result")


class NotLoaded(Exception):
    """Interrupts a lookup that needs a file which is not parsed yet. `RepositoryIndex.settle` handles it."""

    def __init__(self, path: str) -> None:
        self.path = path


class RepositoryIndex:
    """Gives the facts of the Python, JavaScript and TypeScript files of one snapshot. Its methods block."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.imports = ImportResolver(snapshot)
        self.failures: dict[str, str] = {}
        """Why a file could not be parsed, by path. Such a file counts as one that may define anything."""
        self.parsed: dict[str, Module] = {}
        """What has been read so far, by path."""
        self._complete: set[str] = set()
        self._outline_count = 0

    def module(self, path: str) -> Module:
        """Return at least the outline of a file. Call this only from a function that `settle` runs."""
        if not path.endswith(INDEXED_SUFFIXES):
            return Module(is_dynamic=True)
        if path not in self.parsed:
            raise NotLoaded(path)
        return self.parsed[path]

    def read(self, contents: dict[str, bytes]) -> dict[str, Module]:
        """Return all the facts of files whose content is at hand, their uses included."""
        unread = {path: content for path, content in contents.items() if path not in self._complete}
        results = READ_MODULE.run(unread, False)
        self.failures |= results.failures
        self.parsed |= {path: results.get(path) or Module(is_dynamic=True) for path in unread}
        self._complete.update(unread)
        return {path: self.parsed[path] for path in contents}

    def skim(self, path: str, content: bytes, lines: Iterable[int]) -> Module:
        """Return a file's outline, and the uses at its top level and in the functions around these lines.

        What the other functions assign and test is unknown, so only a full `read` can prove a use broken.
        """
        if path not in self._complete:
            results = READ_MODULE.run({path: content}, False, sorted(lines))
            self.failures |= results.failures
            self.parsed[path] = results.get(path) or Module(is_dynamic=True)
            if not self.parsed[path].skipped:
                self._complete.add(path)
        return self.parsed[path]

    def settle(self, look_up: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return `look_up` of each item, in order, parsing the files that it turns out to need.

        Reading a file may take a round trip to the git host, so the lookups go as far as they can, and then
        all the files that any of them lacks are read at once.
        """
        pending = dict(enumerate(items))
        results: dict[int, Result] = {}
        while pending:
            wanted = set()
            for number, item in list(pending.items()):
                try:
                    results[number] = look_up(item)
                    del pending[number]
                except NotLoaded as missing:
                    wanted.add(missing.path)
            self._read_outlines(sorted(wanted))
        return [results[number] for number in range(len(results))]

    def _read_outlines(self, paths: list[str]) -> None:
        room = max(0, MAX_OUTLINES - self._outline_count)
        self._outline_count += len(paths)
        results = READ_MODULE.run_on(self.snapshot, paths[:room], True)
        self.failures |= results.failures
        self.failures |= dict.fromkeys(paths[room:], f"the change leads to over {MAX_OUTLINES:,} other files")
        self.parsed |= {path: results.get(path) or Module(is_dynamic=True) for path in paths}


def suffixes_like(path: str) -> tuple[str, ...]:
    """Return the suffixes of the files that can import this one."""
    return PYTHON_SUFFIXES if path.endswith(PYTHON_SUFFIXES) else JAVASCRIPT_SUFFIXES
