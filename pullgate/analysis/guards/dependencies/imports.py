"""Finds the imports that no package provides, whether a change adds the import or removes the package."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import dirname

from pullgate.analysis import paths
from pullgate.analysis.finding import Related, Severity
from pullgate.analysis.guards.dependencies.ecosystem import Import
from pullgate.analysis.guards.dependencies.ecosystems import ecosystem_of_language
from pullgate.analysis.guards.dependencies.manifests import ManifestEdit
from pullgate.analysis.guards.dependencies.projects import Projects
from pullgate.analysis.guards.inspection import Concern
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.references.imports import ImportResolver
from pullgate.analysis.sensitive_paths import sensitive_kind
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot
from pullgate.wording import listed

_READ_IMPORTS = Task("pullgate.analysis.guards.dependencies.reading:read_imports", list[Import])
_DECLARES_MODULES = re.compile(
    r"\.d\.[cm]?ts$|(?:^|/)[tj]sconfig[\w.-]*\.json$|\.config\.\w+$|import.?map|\.html$"
)


class Imports:
    """Checks one ecosystem's imports against the packages at the head of a change."""

    def __init__(self, base: Snapshot, head: Projects) -> None:
        self._base = base
        self._head = head
        self._ecosystem = head.ecosystem
        self._declared_by_folder: dict[str, list[str]] = {}

    def added(self, files: Sequence[FileChange]) -> Iterator[Concern]:
        """Yield a concern for each file that begins to import packages which nothing provides."""
        files = [file for file in files if self._declared_for(file.path)]
        found = _READ_IMPORTS.run({file.path: file.new for file in files if file.new is not None})
        seen = set()
        for file in files:
            added_lines = {line.number for line in file.added_lines()}
            missing = []
            for imported in found.get(file.path, ()):
                if imported.line not in added_lines or imported.name in seen:
                    continue
                if self._is_provided(file.path, imported.name):
                    continue
                seen.add(imported.name)
                if not self._is_bound_elsewhere(imported) and not self._comes_another_way(
                    file.path, imported.name
                ):
                    missing.append(imported)
            if missing:
                names = [each.name for each in missing]
                message = f"No manifest or lock file provides {listed(names, 5)}."
                severity: Severity = "warning" if _must_run_as_installed(file.path) else "info"
                parts = tuple((file.path, name) for name in names)
                yield Concern(file.path, missing[0].line, message, " ".join(names), severity, parts=parts)

    def orphaned(self, edit: ManifestEdit) -> Iterator[Concern]:
        """Yield a concern if the edit removes packages that code still imports."""
        folder = dirname(edit.file.path)
        sources = [
            path for path in self._sources(self._head.snapshot) if not folder or path.startswith(f"{folder}/")
        ]
        uses_by_package = {}
        for dependency in edit.removed:
            spelling = "(?i)" + "[-_]".join(map(re.escape, re.split("[-_]", dependency.name)))
            mentions = {match.path for match in self._head.snapshot.search(spelling, sources, regex=True)}
            uses = [
                Related(path, imported.line, f"This imports {imported.name}.")
                for path, imports in _READ_IMPORTS.run_on(self._head.snapshot, sorted(mentions)).items()
                for imported in imports
                if self._ecosystem.provides(dependency.name, imported.name)
                and not self._is_provided(path, imported.name)
            ]
            if uses and not self._is_aliased(dependency.name):
                uses_by_package[dependency.name] = uses
        if uses_by_package:
            places = tuple(use for uses in uses_by_package.values() for use in uses)
            names = list(uses_by_package)
            if len(names) == 1:
                message = f"{names[0]} is removed, but {places[0].path} still imports it."
            else:
                message = (
                    f"{listed(names, 3)} are removed, but code such as {places[0].path} still imports them."
                )
            yield Concern(edit.file.path, None, message, f"removed {' '.join(names)}", related=places)

    def _is_bound_elsewhere(self, imported: Import) -> bool:
        """Tell whether another file has a name that the importer may have taken with a wildcard."""
        if not imported.binding:
            return False
        head = self._head.snapshot
        return next(head.search(imported.binding, self._sources(head), regex=True), None) is not None

    def _is_aliased(self, name: str) -> bool:
        """Tell whether a compiler's or a bundler's settings map a package's name to something else."""
        head = self._head.snapshot
        settings = [path for path in head.files if _DECLARES_MODULES.search(path)]
        alias = rf"""["']{re.escape(name)}(?:/[^"']*)?["'] *:|declare module ["']{re.escape(name)}"""
        return next(head.search(alias, settings, regex=True), None) is not None

    def _is_provided(self, importer: str, name: str) -> bool:
        """Tell whether a manifest, a lock file or the repository itself has it, or none of them could say."""
        declared = self._declared_for(importer)
        if not declared or self._any_provides(declared, name) or name in self._local_names:
            return True
        if self._ecosystem.imports_locked_packages:
            manifests = self._head.manifests_above(importer) or {}
            locks = [
                lock for path, manifest in manifests.items() for lock in self._head.locks_of(path, manifest)
            ]
            if any(self._any_provides(self._head.locked_names(lock), name) for lock in locks):
                return True
            if not locks and self._any_provides(self._brought_in_by(declared), name):
                return True
        return self._any_provides(self._head.own_names, name)

    def _brought_in_by(self, declared: Iterable[str]) -> set[str]:
        """Return the packages that the declared ones are known to install, at any depth."""
        found: set[str] = set()
        waiting = [self._ecosystem.normalize(name) for name in declared]
        while waiting:
            needs = set(self._ecosystem.well_known_needs.get(waiting.pop(), "").split())
            waiting += needs - found
            found |= needs
        return found

    def _declared_for(self, importer: str) -> list[str]:
        """List the packages that the manifests above a file declare."""
        folder = dirname(importer)
        if folder not in self._declared_by_folder:
            manifests = (self._head.manifests_above(importer) or {}).values()
            self._declared_by_folder[folder] = [each.name for one in manifests for each in one.dependencies]
        return self._declared_by_folder[folder]

    def _comes_another_way(self, importer: str, name: str) -> bool:
        """Look for signs of an alias, a framework's virtual module, or an installation in CI or Docker."""
        head = self._head.snapshot
        if ImportResolver(head).resolve(importer, name):
            return True
        word = rf"(?i)(?:^|[^\w.-]){'[-_]'.join(map(re.escape, re.split('[-_]', name)))}(?:[^\w-]|$)"
        settings = [
            path
            for path in head.files
            if path != importer
            and "lock" not in paths.kinds(path)
            and (
                _DECLARES_MODULES.search(path)
                or sensitive_kind(path) not in (None, "instructions for agents")
            )
        ]
        # A mention in another program is only another import.
        settings = [path for path in settings if _DECLARES_MODULES.search(path) or not self._is_source(path)]
        if next(head.search(word, settings, regex=True), None):
            return True
        # What the base already imports gets there somehow, and is not this change's doing.
        mentions = {match.path for match in self._base.search(name, self._sources(self._base))}
        earlier = _READ_IMPORTS.run_on(self._base, sorted(mentions))
        return any(each.name == name for imports in earlier.values() for each in imports)

    def _any_provides(self, packages: Iterable[str], name: str) -> bool:
        return any(self._ecosystem.provides(package, name) for package in packages)

    def _is_source(self, path: str) -> bool:
        return ecosystem_of_language(language_of(path, b"")) is self._ecosystem

    def _sources(self, snapshot: Snapshot) -> list[str]:
        return [path for path in snapshot.files if self._is_source(path) and paths.is_handwritten(path)]

    @cached_property
    def _local_names(self) -> set[str]:
        """Return the names of all folders and files, any of which a search path may turn into a module."""
        return {part.partition(".")[0] for path in self._head.snapshot.files for part in path.split("/")}


def _must_run_as_installed(path: str) -> bool:
    """Tell the project's own code from examples and templates, whose reader installs what they need."""
    is_for_elsewhere = (
        re.search(r"(?:^|/)(?:\.\w[^/]*|templates?|skills|tests?/resources)/", path) is not None
    )
    return (paths.is_product(path) or paths.is_test(path)) and not is_for_elsewhere
