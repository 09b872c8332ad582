"""A repository as a list of paths, with the contents that have been fetched so far."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from yaml.nodes import Node

from pullgate.discipline.audit.outline import outline

MAX_TEXT_BYTES = 512 * 1024

Parsed = TypeVar("Parsed")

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
        self.paths = dict.fromkeys(paths).keys()
        self.contents: dict[str, bytes | None] = {}
        """None for a file that could not be read."""
        self.missed: set[str] = set()
        """Files that were asked for before their content had been fetched."""
        self.folders: set[str] = set()
        # Most names occur once, and a list for each would keep the garbage collector busy.
        self._first: dict[str, str] = {}
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            if self._first.setdefault(name, path) is not path:
                self._namesakes[name].append(path)
            while folder and folder not in self.folders:
                self.folders.add(folder)
                folder = folder.rpartition("/")[0]
        self._names = "\n".join(["", *(name for name in self._first if "\n" not in name), ""])
        self._found: dict[str, list[str]] = {}
        self._parsed: dict[tuple[object, ...], Any] = {}

    @cached_property
    def top(self) -> list[str]:
        """Files at most two folders deep, and all of `.github` and `.gitlab`: where set-up lives."""
        return [path for path in self.paths if path.count("/") < 3 or path.startswith(".git")]

    def near_top(self, pattern: str) -> list[str]:
        """Those of `top` whose whole path matches, in any letter case."""
        if pattern not in self._found:
            self._found[pattern] = shallow_first(filter(re.compile(pattern, re.I).fullmatch, self.top))
        return self._found[pattern]

    def named(self, pattern: str) -> list[str]:
        """Files at any depth whose name matches. One scan of all names keeps a huge tree quick."""
        key = f"\n({pattern})(?=\n)"
        if key not in self._found:
            names = re.findall(key, self._names)
            self._found[key] = shallow_first(path for name in names for path in self._called(name))
        return self._found[key]

    def ending_in(self, tail: str) -> list[str]:
        """The file at `tail`, or else those that some folder holds under that path."""
        if tail in self.paths:
            return [tail]
        same_name = self._called(posixpath.basename(tail))
        return shallow_first(path for path in same_name if path.endswith(f"/{tail}"))

    def _called(self, name: str) -> list[str]:
        return [self._first[name], *self._namesakes.get(name, ())] if name in self._first else []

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
        return self.parsed(_decoded, self.content(path) or b"")

    def json(self, path: str) -> dict[str, Any]:
        return self.parsed(_json_object, self.text(path))

    def yaml(self, path: str) -> Node | None:
        return self.parsed(outline, self.text(path))

    def parsed(self, parse: Callable[..., Parsed], *texts: str | bytes) -> Parsed:
        """The checks run again after each batch of files, but nothing is parsed twice."""
        if (key := (parse, *texts)) not in self._parsed:
            self._parsed[key] = parse(*texts)
        result: Parsed = self._parsed[key]
        return result


def _decoded(content: bytes) -> str:
    return content[:MAX_TEXT_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _json_object(text: str) -> dict[str, Any]:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
