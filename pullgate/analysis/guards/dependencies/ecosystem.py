"""Defines what the rule needs to know of a package manager. Each file in `ecosystems/` describes one."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node


class Dependency(Struct, frozen=True):
    """Holds one entry of a manifest."""

    name: str
    version: str
    """The requirement as it is written, or an empty string."""
    is_local: bool = False
    """It comes from a folder of the same checkout, or from whoever installs this package."""


class Manifest(Struct, frozen=True):
    """Holds a package's own name and what it depends on."""

    name: str = ""
    dependencies: tuple[Dependency, ...] = ()


class Import(Struct, frozen=True):
    """Holds an import that may need a package."""

    name: str
    """The part of the import that names the package."""
    line: int
    binding: str = ""
    """If the file has a wildcard import, the pattern by which another file would give it this name."""


class Ecosystem(Struct, frozen=True, kw_only=True, eq=False):
    """Describes one package manager. `read_manifest` and `find_imports` run in the isolated process."""

    lock_names: dict[str, tuple[str, ...]]
    """The names of the lock files that go with a manifest, by its name or its suffix."""
    import_hint: re.Pattern[bytes]
    """Captures what a line may import. Only a file that adds a name which is new is parsed."""
    built_in: Collection[str] = ()
    """The modules that come with the language."""
    read_manifest: Callable[[str, str], Manifest]
    """Given a manifest's file name and text, this returns its content or raises ValueError."""
    find_imports: Callable[["Node"], Iterator[Import]]
    """Yields the imports that are not optional, and not of the language's own library."""
    provides: Callable[[str, str], bool]
    """Given a package's name and an import's, this tells whether the one may provide the other."""
    locked_name: re.Pattern[str]
    """Finds the packages in a lock file. One of its groups holds the name."""
    common_packages: Collection[str] = ()
    """Names that are so widely used that a near miss is probably a slip."""
    normalize: Callable[[str], str] = str
    """Returns the spelling by which two names of one package are equal."""
    well_known_needs: Mapping[str, str] = {}
    """What widely used packages install along with them, for a project that has no lock file to tell."""
    imports_locked_packages: bool = True
    """Whether code can import a package that only another package depends on."""
    lock_holds_requirements: bool = True
    """Whether the lock file changes with every requirement, and not just with the versions chosen."""
