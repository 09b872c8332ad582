"""Answers the questions about a snapshot's files and folders that resolving an import raises."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from pullgate.change.globs import GlobError, matcher
from pullgate.change.snapshot import Snapshot

MAX_SETTINGS_BYTES = 256 * 1024
_BUILD_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "CMakeLists.txt", "meson.build"),
    *("package.json", "Makefile", "justfile", "Dockerfile"),
)


class Location(Struct, frozen=True):
    """Says where an import leads. With no field set, it leads outside the repository or can't be followed."""

    path: str | None = None
    """The file that is imported."""
    folder: str | None = None
    """The folder of a Python package, which holds its submodules."""
    is_missing: bool = False
    """The repository has no such file, and nothing suggests that a build makes it."""
    is_certain: bool = True
    """False if the answer rests on a guess, such as a folder that may or may not be on the search path."""
    other_case: str | None = None
    """A file whose path differs from the missing one only in letter case."""
    is_by_custom: bool = False
    """The file was found through a customary alias, such as `@/`, that no settings were seen to declare."""


class FileTree:
    """Wraps a snapshot's listing. Nothing is listed or read until it is needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._texts: dict[str, str] = {}

    def has_file(self, path: str) -> bool:
        """Tell whether there is a file, link or submodule at this path."""
        return path in self.snapshot.files

    @cached_property
    def paths(self) -> list[str]:
        """Return every path in sorted order, in which a folder's files follow each other."""
        return sorted(self.snapshot.files)

    def has_folder(self, folder: str) -> bool:
        """Tell whether there is a folder at this path. The root is the empty path."""
        return not folder or next(self.starting_with(f"{folder}/"), None) is not None

    def starting_with(self, prefix: str) -> Iterator[str]:
        """Yield the paths that begin with this text."""
        position = bisect_left(self.paths, prefix)
        while position < len(self.paths) and self.paths[position].startswith(prefix):
            yield self.paths[position]
            position += 1

    def names_beside(self, stem: str) -> list[str]:
        """List the names of the files whose path is `stem` followed by a dot and any suffixes."""
        files = (path for path in self.starting_with(f"{stem}.") if "/" not in path[len(stem) :])
        return [posixpath.basename(path) for path in files]

    def texts(self, paths: list[str]) -> dict[str, str]:
        """Return the text of those of these settings files that exist."""
        paths = [path for path in paths if self.has_file(path)]
        unread = [path for path in paths if path not in self._texts]
        contents = self.snapshot.read_many(unread, skip_over=MAX_SETTINGS_BYTES) if unread else {}
        for path in unread:
            self._texts[path] = contents.get(path, b"").decode("utf-8-sig", "replace")
        return {path: self._texts[path] for path in paths}

    def absent(self, candidates: list[str], *, is_certain: bool = True) -> Location:
        """Describe an import that matches none of the `candidates`, the paths at which it was sought."""
        for candidate in candidates:
            if other_case := self._by_lower_case.get(candidate.lower()):
                return Location(is_missing=True, is_certain=is_certain, other_case=other_case)
        if any(self._is_beyond_a_link(path) or self._is_ignored(path) for path in candidates):
            return Location()
        return Location(is_missing=True, is_certain=is_certain and not self._may_be_built(candidates[0]))

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self.snapshot.files}

    def _is_beyond_a_link(self, path: str) -> bool:
        """Tell whether the path leads out of the repository, or through a submodule or a symlink."""
        return path.startswith("../") or any(self.has_file(folder) for folder in folders_above(path))

    def _is_ignored(self, path: str) -> bool:
        """Tell whether git would not track the file, as with one that a build or a developer makes."""
        ignore_files = self.texts([posixpath.join(folder, ".gitignore") for folder in folders_above(path)])
        for ignore_file, text in ignore_files.items():
            with suppress(GlobError):
                if matcher(tuple(text.splitlines()))(path[len(ignore_file) - len(".gitignore") :]):
                    return True
        return False

    def _may_be_built(self, path: str) -> bool:
        """Tell whether a build file names the path's last two parts, as it would name its own output."""
        parts = posixpath.splitext(path)[0].split("/")[-2:]
        mention = r"(?<!\w)" + "[./]".join(map(re.escape, parts)) + r"(?![\w:])"
        build_files = [posixpath.join(each, name) for each in folders_above(path) for name in _BUILD_FILES]
        return any(
            parts[-1] in text and re.search(mention, text) for text in self.texts(build_files).values()
        )


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, from the nearest to the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def joined(folder: str, relative: str) -> str:
    """Follow a relative path from a folder. The root is the empty path."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path
