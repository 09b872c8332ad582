"""Finds the module that an import names, and the file in which one of a module's names is defined."""

from posixpath import basename, join, splitext

from msgspec.structs import replace

from pullgate.analysis.references.facts import Module, Reference
from pullgate.analysis.references.file_tree import Location, folders_above
from pullgate.analysis.references.index import RepositoryIndex
from pullgate.analysis.references.outcomes import Broken, Place, Problem, Value


class ModuleFinder:
    """Takes the steps of one `Lookup` that lead from file to file."""

    def __init__(self, index: RepositoryIndex, trail: list[Place], active: list[int]) -> None:
        """Share the lookup's `trail`, and the ids of the definitions that it is in the middle of."""
        self._index = index
        self._trail = trail
        self._active = active

    def imported(self, importer: str, specifier: str) -> Value:
        """Return the module or library that a specifier names, or raise `Broken` if there is none."""
        location = self._index.imports.locate(importer, specifier)
        if location.is_missing:
            message = f"The module `{specifier}` doesn't exist."
            if location.other_case:
                message = f"`{specifier}` differs in letter case from `{location.other_case}`."
            raise Broken(Problem("module", specifier, message, is_certain=location.is_certain))
        if self._wraps_a_library(location, specifier):
            return Value("library", name=specifier)
        return self._module_at(location, specifier, importer)

    def as_import(self, path: str, dotted: Reference) -> Reference:
        """Split a dotted name into a module and steps. A plain folder's name alone could be a library's."""
        imports = self._index.imports
        if dotted.steps and not imports.locate(path, dotted.name).is_certain:
            longer = f"{dotted.name}.{dotted.steps[0]}"
            location = imports.locate(path, longer)
            if location.is_certain and (location.path or location.folder):
                self._trail.append(Place(location.path or "", dotted.steps[0]))
                return Reference("import", longer, dotted.steps[1:])
        return Reference("import", dotted.name, dotted.steps)

    def submodule(self, package: Value, name: str) -> Value | None:
        """Return a Python package's submodule, if it has one of this name."""
        if package.folder is None:
            return None
        location = self._index.imports.locate_submodule(package.folder, name)
        if location.is_missing:
            return None
        return replace(self._module_at(location, name), is_certain=package.is_certain)

    def holder_of(self, path: str, module: Module, name: str, seen: set[str]) -> tuple[bool, str | None]:
        """Find the file that defines a module's name, and say whether all of its names are known."""
        definition = module.public.get(name)
        # In `from . import cart`, a package's own name for a submodule leads back to itself.
        if definition is not None and id(definition) not in self._active:
            return True, path
        seen.add(path)
        is_complete = not module.is_dynamic
        is_passed_on = name != "default" or module.exports is None
        for specifier in reversed(module.stars) if is_passed_on else ():
            source = self._index.imports.resolve(path, specifier)
            if source is None:
                is_complete = False
            elif source not in seen:
                is_source_complete, holder = self.holder_of(source, self._index.module(source), name, seen)
                if holder is not None:
                    return True, holder
                is_complete &= is_source_complete
        return is_complete, None

    def holder_of_fixture(self, test: str, name: str) -> str | None:
        """Return the test's own file or the nearest `conftest.py`, whichever first has a fixture's name."""
        shared = (join(folder, "conftest.py") for folder in folders_above(test))
        for path in (test, *filter(self._index.imports.tree.has_file, shared)):
            module = self._index.module(path)
            may_have_any = module.stars or module.is_dynamic or "pytest_plugins" in module.members
            if name in module.members or may_have_any:
                return path
        return None

    def has_declarations(self, path: str) -> bool:
        """Tell whether a file beside the module declares its types, which may include more names."""
        stem = splitext(path)[0]
        return any(self._index.imports.tree.has_file(stem + suffix) for suffix in (".d.ts", ".d.mts", ".pyi"))

    def _wraps_a_library(self, location: Location, specifier: str) -> bool:
        """Tell whether the module imports its own name, as a `jwt.py` that is not on the search path does."""
        if location.path is None or basename(location.path) != f"{specifier}.py":
            return False
        return any(use.reference.name == specifier for use in self._index.module(location.path).imports)

    def _module_at(self, location: Location, name: str, importer: str = "") -> Value:
        if location.path is None and location.folder is None:
            return Value("library", importer, name)
        self._trail.append(Place(location.path or "", name))
        shown = location.path or f"{location.folder}/"
        return Value(
            "module", location.path or "", shown, folder=location.folder, is_certain=location.is_certain
        )
