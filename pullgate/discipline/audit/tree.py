"""A repository as a list of paths, with the contents that have been fetched so far."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

MAX_TEXT_BYTES = 512 * 1024

# Manifests and instructions in these folders are samples or someone else's, not the project's own.
_ASIDE = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[_-]party|external|\.?venv|site-packages|testdata|specs?|its?|e2e"
    r"|(?:[\w-]+-)?(?:tests?|examples?|samples?)|__tests__|_*fixtures?_*|demos?|templates?|docs?"
    r"|benchmarks?|\.github)/",
    re.IGNORECASE,
)


def is_own(path: str) -> bool:
    return not _ASIDE.search(path)


def beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def ancestors(path: str) -> list[str]:
    """The folders that hold `path` as prefixes, the nearest first: `a/b/`, `a/` and the empty one."""
    return [path[: mark.end()] for mark in re.finditer("^|/", path)][::-1]


def shallow_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path.count("/"), path))


class Tree:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = frozenset(paths)
        self.contents: dict[str, bytes | None] = {}
        """None for a file that could not be read."""
        self.missed: set[str] = set()
        """Files that were asked for before their content had been fetched."""
        self._by_name: dict[str, list[str]] = defaultdict(list)
        folders = set()
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            folders.add(folder)
        self._leaf_folders = folders
        self._names = "\n".join(name for name in self._by_name if "\n" not in name)
        self._found: dict[str, list[str]] = {}
        self._texts: dict[str, str] = {}

    @cached_property
    def folders(self) -> set[str]:
        found: set[str] = set()
        for folder in self._leaf_folders:
            while folder and folder not in found:
                found.add(folder)
                folder = folder.rpartition("/")[0]
        return found

    @cached_property
    def top(self) -> list[str]:
        """Files at most two folders deep, and all of `.github` and `.gitlab`: where set-up lives."""
        near = (path for path in self.paths if path.count("/") < 3 or path.startswith(".git"))
        return list(near)

    def near_top(self, pattern: str) -> list[str]:
        """Those of `top` whose whole path matches, in any letter case."""
        if pattern not in self._found:
            self._found[pattern] = shallow_first(filter(re.compile(pattern, re.I).fullmatch, self.top))
        return self._found[pattern]

    def named(self, pattern: str) -> list[str]:
        """Files at any depth whose name matches. One scan of all names keeps a huge tree quick."""
        key = f"^(?:{pattern})$"
        if key not in self._found:
            names = re.findall(key, self._names, re.MULTILINE)
            self._found[key] = shallow_first(path for name in names for path in self._by_name[name])
        return self._found[key]

    def ending_in(self, tail: str) -> list[str]:
        """The file at `tail`, or else those that some folder holds under that path."""
        if tail in self.paths:
            return [tail]
        same_name = self._by_name.get(posixpath.basename(tail), ())
        return shallow_first(path for path in same_name if path.endswith(f"/{tail}"))

    def has_folder_ending_in(self, tail: str) -> bool:
        return f"/{tail}\0" in self._folder_list

    @cached_property
    def _folder_list(self) -> str:
        return "\0".join(self.folders) + "\0"

    def content(self, path: str) -> bytes | None:
        if path in self.paths and path not in self.contents:
            self.missed.add(path)
        return self.contents.get(path)

    def text(self, path: str) -> str:
        if path not in self._texts and (content := self.content(path)):
            self._texts[path] = content[:MAX_TEXT_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return self._texts.get(path, "")

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(path)))
        except (ValueError, RecursionError):
            return {}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
