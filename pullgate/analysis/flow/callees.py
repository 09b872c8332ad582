"""Finds the file that defines a function which another file calls, in the way that its language does."""

import re
from collections.abc import Callable, Iterable
from posixpath import basename, commonprefix, dirname
from typing import NamedTuple

from pullgate.analysis import paths
from pullgate.analysis.flow.cues import dialect_of
from pullgate.analysis.flow.dialect import Linking
from pullgate.analysis.flow.outline import ImportedCall
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.references.imports import ImportResolver
from pullgate.analysis.references.index import INDEXED_SUFFIXES, suffixes_like
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.snapshot import Snapshot

_PASSES_ON_ALL = re.compile(rb"(?:export|import) \*")


class Callee(NamedTuple):
    """Holds the path of a file, and the dotted name that a function has there."""

    path: str
    name: str


def linking_of(path: str) -> Linking | None:
    """Return how a file finds the code of others, or None if its calls can't be followed."""
    language = language_of(path, b"")
    dialect = dialect_of(language) if language else None
    return dialect.linking if dialect else None


def caller_suffixes(path: str) -> tuple[str, ...]:
    """Return the suffixes of the files that can call into this one."""
    return suffixes_like(path) if linking_of(path) == "imports" else (f".{paths.suffix(path)}",)


def plain_name(name: str) -> str:
    """Return a class's or a file's name in the spelling that both share, as `user_list` and `UserList` do."""
    return basename(name).partition(".")[0].replace("_", "").lower()


class CalleeResolver:
    """Looks for definitions in one snapshot. Its methods block."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._imports = ImportResolver(snapshot)
        self._packages: dict[str, dict[str, bytes]] = {}
        self._indexes: dict[object, dict[str, list[str]]] = {}

    def resolve(self, importer: str, call: ImportedCall) -> Callee | None:
        """Return where the function is defined, or None if that is not in the repository or not certain."""
        match linking_of(importer):
            case "imports":
                return self._by_import(importer, call)
            case "class files":
                return self._by_class(importer, call)
            case "packages":
                return self._by_package(importer, call)
        return None

    def _by_import(self, importer: str, call: ImportedCall) -> Callee | None:
        # In Python, a member may be a module itself, so the longest module name is tried first.
        most_submodules = max(len(call.members) - 1, 0) if importer.endswith(".py") else 0
        for count in range(most_submodules, -1, -1):
            separator = "" if call.module.endswith(".") or not count else "."
            specifier = call.module + separator + ".".join(call.members[:count])
            path = self._imports.resolve(importer, specifier)
            if path is None:
                continue
            members = call.members[count:]
            if not path.endswith(INDEXED_SUFFIXES) or (call.is_starred and not self._may_have(path, members)):
                return None
            return Callee(path, ".".join(members))
        return None

    def _may_have(self, path: str, members: tuple[str, ...]) -> bool:
        content = self._snapshot.read_many([path], skip_over=MAX_SOURCE_BYTES).get(path, b"")
        return members[0].encode() in content or _PASSES_ON_ALL.search(content) is not None

    def _by_class(self, importer: str, call: ImportedCall) -> Callee | None:
        """Find the file that is named after the class, or after the one implementation of its interface."""
        last_class = max((index for index, name in enumerate(call.members) if name[:1].isupper()), default=0)
        # Where methods start with a capital, the class comes first.
        for index in dict.fromkeys((last_class, 0)):
            name, *members = call.members[index:]
            implementations = [f"{name}Impl", name[1:]] if re.match("I[A-Z]", name) else [f"{name}Impl"]
            for own_name in (*implementations, name):
                files = self._files_by(plain_name, paths.suffix(importer)).get(plain_name(own_name), ())
                if own_name[:1].isupper() and (path := _nearest(importer, files)):
                    return Callee(path, ".".join([own_name, *members]))
        return None

    def _by_package(self, importer: str, call: ImportedCall) -> Callee | None:
        """Search the files of the importer's own folder, or of the folder that it imports."""
        suffix = paths.suffix(importer)
        folder: str | None = dirname(importer)
        if call.module:
            files = self._files_by(_folder_name, suffix).get(call.module, ())
            folder = _nearest(importer, {dirname(path) for path in files} - {folder})
        if folder is None or not call.members:
            return None
        name, *members = map(re.escape, call.members)
        patterns = [rf"^func {name}\b", rf"^(?:type|var) {name}\b"]
        if members:
            patterns.insert(0, rf"^func \(\w* ?\*?{name}\) {members[0]}\b")
        for pattern in patterns:
            for path, content in self._package(folder, suffix).items():
                if path != importer and re.search(pattern.encode(), content, re.MULTILINE):
                    return Callee(path, ".".join(call.members))
        return None

    def _package(self, folder: str, suffix: str) -> dict[str, bytes]:
        if folder not in self._packages:
            inside = (entry.path for entry in self._snapshot.list_folder(folder))
            product = [path for path in inside if paths.suffix(path) == suffix and not paths.is_test(path)]
            self._packages[folder] = self._snapshot.read_many(product, skip_over=MAX_SOURCE_BYTES)
        return self._packages[folder]

    def _files_by(self, key: Callable[[str], str], suffix: str) -> dict[str, list[str]]:
        """Index the files that have a suffix."""
        if (key, suffix) not in self._indexes:
            index = self._indexes[key, suffix] = {}
            for path in self._snapshot.files:
                if path.endswith(f".{suffix}"):
                    index.setdefault(key(path), []).append(path)
        return self._indexes[key, suffix]


def _folder_name(path: str) -> str:
    return basename(dirname(path))


def _nearest(importer: str, candidates: Iterable[str]) -> str | None:
    """Return the product's one path that shares the most folders with the importer, or None if two do."""
    by_depth: dict[int, list[str]] = {}
    for path in candidates:
        if path != importer and paths.is_product(path):
            by_depth.setdefault(commonprefix([path, importer]).count("/"), []).append(path)
    nearest = by_depth[max(by_depth)] if by_depth else []
    return nearest[0] if len(nearest) == 1 else None
