"""Resolves an import to the file that it names, in any language whose folder has an `imports` module."""

from posixpath import join
from typing import Protocol

from pullgate.analysis.languages.registry import language_of, module_of
from pullgate.analysis.references.file_tree import FileTree, Location
from pullgate.change.snapshot import Snapshot

# The scripts inside these files import as JavaScript does.
_HOSTS_OF_JAVASCRIPT = (".vue", ".svelte")


class LanguageResolver(Protocol):
    """Describes the class `Resolver` of a language's `imports` module, which is made from a `FileTree`."""

    def locate(self, importer: str, specifier: str) -> Location:
        """Say where an import in the file `importer` leads."""


class ImportResolver:
    """Follows imports within one snapshot. Its methods block."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.tree = FileTree(snapshot)
        self._resolvers: dict[str, LanguageResolver] = {}
        self._locations: dict[tuple[str, str], Location] = {}

    def resolve(self, importer: str, specifier: str) -> str | None:
        """Return the path of the imported file, or None if it is not in the repository.

        `specifier` is written as in the source: `shop.cart` or `..cart` in Python, `./cart` in JavaScript.
        """
        return self.locate(importer, specifier).path

    def locate(self, importer: str, specifier: str) -> Location:
        """Say where an import leads, or how sure it is that it leads nowhere."""
        if (importer, specifier) not in self._locations:
            resolver = self._resolver_for(importer)
            location = resolver.locate(importer, specifier) if resolver and specifier else Location()
            self._locations[importer, specifier] = location
        return self._locations[importer, specifier]

    def locate_submodule(self, folder: str, name: str) -> Location:
        """Say where a name leads as a submodule of the Python package in `folder`."""
        return self.locate(join(folder, "__init__.py"), f".{name}")

    def _resolver_for(self, importer: str) -> LanguageResolver | None:
        language = "javascript" if importer.endswith(_HOSTS_OF_JAVASCRIPT) else language_of(importer, b"")
        module = module_of(language, "imports") if language else None
        if module is None:
            return None
        if module.__name__ not in self._resolvers:
            self._resolvers[module.__name__] = module.Resolver(self.tree)
        return self._resolvers[module.__name__]
