"""Finds, by their text alone, the files that may use something which a change alters."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from posixpath import basename, dirname

from pullgate.analysis.patterns import compiled
from pullgate.analysis.references.file_tree import FileTree
from pullgate.analysis.references.index import PYTHON_SUFFIXES
from pullgate.analysis.references.interface import Alteration, module_word
from pullgate.analysis.references.reach import possible_importers
from pullgate.analysis.references.search import SEVERAL_WORDS, files_with, lines_naming

_MAX_RE_EXPORTS = 4
_PASSES_ON_ALL = r"import \*(?:[^ ]| [^a])|export \*"
_MAY_PASS_ON = rf"{_PASSES_ON_ALL}|export (?:type )?\{{|module\.exports|__all__"
# These import a package's entry file from inside the package, without naming it.
_FROM_INSIDE = (
    b"from . ",
    b"from .. ",
    b"from ... ",
    b'"."',
    b"'.'",
    b'.."',
    b"..'",
    b'./"',
    b"./'",
    b"/index",
)


class _Routes:
    """Holds some modules, and tells from a file's text whether it may import one of them."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self._clues: set[bytes] = set()
        self._packages: tuple[str, ...] = ()
        self._test_folders: tuple[str, ...] = ()

    def add(self, path: str) -> None:
        """Add a module."""
        self.paths.add(path)
        word = module_word(path)
        if _shares_fixtures(path):
            self._test_folders += (path.removesuffix(basename(path)),)
        if path.endswith(PYTHON_SUFFIXES):
            self._clues.add(word.encode())
        else:
            # The entry file in a package's `src` is imported by the package's name.
            names = [word, basename(dirname(dirname(path)))] if word in ("src", "lib") else [word]
            self._clues.update("".join(parts).encode() for parts in product("/'\"", names, "'\".?"))
            self._clues.add(f"{word}/index".encode())
        if _is_entry_file(path):
            self._packages += (path.removesuffix(basename(path)),)

    def may_be_imported_by(self, path: str, content: bytes) -> bool:
        """Tell whether a file may import one of the modules."""
        if path.startswith(self._test_folders) or any(clue in content for clue in self._clues):
            return True
        return path.startswith(self._packages) and any(clue in content for clue in _FROM_INSIDE)


def possible_users(tree: FileTree, altered: list[Alteration]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each such file, the neighbours of the altered ones first.

    A name of several words is evidence enough. One like `logger` or `get` is in every other file, so a file
    must also name its class, its module, or a module that passes it on.
    """
    patched = [each for each in altered if each.is_from_a_library]
    own = [each for each in altered if not each.is_from_a_library]
    telling = {each.word for each in own if _is_telling(each)}
    vague = [each for each in own if each.word not in telling]
    words = {each.word for each in own} | {module_word(each.old_path) for each in vague + patched}
    candidates = [path for path in _nearest_first(tree, altered) if own or "test" in path]
    contents = dict(files_with(tree.snapshot, candidates, words))

    relays = {path: content for path, content in contents.items() if vague and _may_pass_on(path, content)}
    owners: dict[str, set[bytes]] = defaultdict(set)
    routes: dict[str, _Routes] = defaultdict(_Routes)
    for each in vague:
        if each.owner:
            owners[each.word].add(each.owner.partition("@")[0].encode())
        # Data has members such as `name` everywhere, so one of a type counts only where that is named.
        if not each.is_of_a_type:
            _add_routes(routes[each.word], each.old_path, (each.owner or each.word).encode(), relays)

    for path, content in contents.items():
        present = {word for word in words if word.encode() in content}
        meant = {word for word in present & owners.keys() if any(name in content for name in owners[word])}
        meant.update(
            word for word in present & routes.keys() if routes[word].may_be_imported_by(path, content)
        )
        if lines_naming(content, meant | (present & telling)) or any(
            _may_patch(content, each) for each in patched
        ):
            yield path, content


def _nearest_first(tree: FileTree, altered: list[Alteration]) -> list[str]:
    paths = {each.old_path for each in altered}
    folders = set(map(dirname, paths))
    return sorted(possible_importers(tree, paths), key=lambda path: path.rpartition("/")[0] not in folders)


def _may_patch(content: bytes, imported: Alteration) -> bool:
    """Tell whether a file reaches a module's import through it, as `patch("shop.cart.time")` does."""
    module, name = module_word(imported.old_path), imported.word
    texts = (f"{module}.{name}", f'{module}, "{name}"', f"{module}, '{name}'")
    return any(text.encode() in content for text in texts)


def _is_telling(alteration: Alteration) -> bool:
    """Tell whether a file that holds the word is likely to mean this."""
    is_distinctive = SEVERAL_WORDS.search(alteration.word) is not None and not alteration.is_borrowed
    is_module = alteration.word == module_word(alteration.old_path) and not alteration.owner
    # JavaScript names a module only in a specifier, which is easy to tell from the same word elsewhere.
    return is_distinctive or (is_module and alteration.old_path.endswith(PYTHON_SUFFIXES))


def _is_entry_file(path: str) -> bool:
    return basename(path).startswith(("__init__.", "index."))


def _shares_fixtures(path: str) -> bool:
    """Tell whether pytest passes a file's objects to the tests below it, which import nothing for that."""
    return basename(path) == "conftest.py"


def _may_pass_on(path: str, content: bytes) -> bool:
    return (
        _is_entry_file(path) or _shares_fixtures(path) or compiled(_MAY_PASS_ON).search(content) is not None
    )


def _passes_on(path: str, content: bytes, name: bytes) -> bool:
    if compiled(_PASSES_ON_ALL).search(content):
        return True
    if path.endswith(PYTHON_SUFFIXES) or b"module.exports" in content:
        return name in content
    return any(name in listed for listed in re.findall(rb"export (?:type )?\{[^{}]*", content))


def _add_routes(routes: _Routes, path: str, name: bytes, relays: dict[str, bytes]) -> None:
    """Add a module, and the modules that pass on one of its names."""
    found = {path}
    for _ in range(_MAX_RE_EXPORTS):
        for each in found:
            routes.add(each)
        found = {
            relay
            for relay, content in relays.items()
            if relay not in routes.paths and routes.may_be_imported_by(relay, content)
            if _passes_on(relay, content, name)
        }
        if not found:
            break
