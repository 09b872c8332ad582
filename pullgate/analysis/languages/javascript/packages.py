"""Knows a repository's JavaScript packages, and where an import of one by its name may lead."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, dirname, join
from typing import Any

from pullgate.analysis.languages.javascript.projects import ProjectFile
from pullgate.analysis.references.file_tree import FileTree, folders_above, joined
from pullgate.analysis.syntax.tasks import Task

READ_PROJECT_FILE = Task("pullgate.analysis.languages.javascript.projects:read_project_file", ProjectFile)
PROJECT_FILE = re.compile(r"package\.json|[tj]sconfig[\w.-]*\.json")
_BUNDLERS = ("rollup", "tsdown", "tsup", "vite", "vue", "webpack")
_INDEX_ENTRY = re.compile(r"""\b(?:index|entry|input): ?\[?["']((?:\./)?src/[\w./-]+)["']""")


class Packages:
    """Answers questions about the `package.json` files of one snapshot, which are read on first use."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree

    @cached_property
    def project_files(self) -> Mapping[str, ProjectFile]:
        """Return every `package.json` and tsconfig, by its path."""
        paths = [
            path
            for path in self._tree.snapshot.files
            if path.endswith(".json") and PROJECT_FILE.fullmatch(basename(path))
            if "node_modules/" not in path
        ]
        return READ_PROJECT_FILE.run_on(self._tree.snapshot, paths)

    def manifest_in(self, folder: str) -> ProjectFile | None:
        """Return a folder's `package.json`, if it has one."""
        return self.project_files.get(join(folder, "package.json"))

    def folder_around(self, path: str) -> str:
        """Return the folder of the package to which a file belongs."""
        return next((folder for folder in folders_above(path) if self.manifest_in(folder)), "")

    def targets(self, importer: str, specifier: str) -> Iterator[list[str]]:
        """Yield the paths that a package offers for a specifier, and then their likely sources."""
        name = _package_name(specifier)
        folders = self._folders_by_name.get(name, [])
        if len(folders) != 1 or not (manifest := self.manifest_in(folders[0])):
            return
        wanted = self._wanted_release(importer, specifier)
        if wanted and manifest.version and not _fits(str(manifest.version), wanted):
            return
        subpath = "." + specifier.removeprefix(name)
        exports = manifest.exports
        if exports is None:
            targets = [subpath]
        elif isinstance(exports, dict) and any(key.startswith(".") for key in exports):
            targets = list(mapped_paths(exports, subpath))
        else:
            targets = list(mapped_paths({".": exports}, subpath))
        yield [joined(folders[0], target) for target in targets]
        # A package is mostly built from `src` into a folder that git doesn't track.
        if subpath == "." and isinstance(manifest.main, str):
            targets.append(manifest.main)
        entries = self._bundler_entries(folders[0]) if subpath == "." else []
        sources = (
            re.sub(r"^(?:\./)?(?:dist|lib|build|out)/(?:esm/|cjs/)?", "src/", each) for each in targets
        )
        yield [joined(folders[0], source) for source in (*sources, *entries)]

    def _bundler_entries(self, package: str) -> list[str]:
        """Return the source that a bundler is told to make the package's `index` from."""
        return [entry for text in self.bundler_settings(package) for entry in _INDEX_ENTRY.findall(text)]

    def bundler_settings(self, package: str) -> list[str]:
        """Return the text of each file, such as `vite.config.ts`, that configures a package's bundler."""
        prefixes = (join(package, f"{name}.config.") for name in _BUNDLERS)
        paths = [path for prefix in prefixes for path in self._tree.starting_with(prefix)]
        return list(self._tree.texts(paths).values())

    def may_be_published(self, importer: str, specifier: str) -> bool:
        """Tell whether the importer may install a release of a package whose source is here too."""
        has_source_here = _package_name(specifier) in self._folders_by_name
        if not has_source_here or not self._wanted_release(importer, specifier):
            return False
        # npm and Yarn link a package whose version fits, but only for the members of a workspace.
        return not self._is_workspace_member(self.folder_around(importer))

    def _wanted_release(self, importer: str, specifier: str) -> str | None:
        """Return the version, such as `^1.2.0`, by which the importer's project asks for a package."""
        manifest = self.manifest_in(self.folder_around(importer))
        wanted = manifest.wanted_version(_package_name(specifier)) if manifest else ""
        return wanted if re.match(r"[\^~]?\d+\.", wanted) else None

    def _is_workspace_member(self, package: str) -> bool:
        for root in folders_above(join(package, "package.json")):
            manifest = self.manifest_in(root)
            patterns = manifest.workspace_patterns if manifest else []
            if any(root == package or fnmatchcase(package, joined(root, each)) for each in patterns):
                return True
        return False

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        """Map each package's name to the folders that declare it."""
        folders: dict[str, list[str]] = {}
        for path, manifest in self.project_files.items():
            if manifest.name and basename(path) == "package.json":
                folders.setdefault(manifest.name, []).append(dirname(path))
        return folders


def best_match(patterns: Mapping[str, object], specifier: str) -> tuple[str, str]:
    """Return the pattern that fits with the longest prefix and what its `*` stands for, or empty strings."""
    if specifier in patterns:
        return specifier, ""
    for pattern in sorted(patterns, key=lambda pattern: pattern.find("*"), reverse=True):
        prefix, star, suffix = pattern.partition("*")
        if star and specifier.startswith(prefix) and specifier.endswith(suffix):
            return pattern, specifier.removeprefix(prefix).removesuffix(suffix)
    return "", ""


def mapped_paths(mapping: Mapping[str, Any], specifier: str) -> Iterator[str]:
    """Yield the paths that a package's `exports` or `imports` give for a specifier, under any condition."""
    pattern, star = best_match(mapping, specifier)
    pending = [mapping.get(pattern)]
    while pending:
        match pending.pop(0):
            case str(target) if target.startswith("./"):
                yield target.replace("*", star)
            case dict(conditions):
                pending += conditions.values()
            case list(fallbacks):
                pending += fallbacks


def _fits(version: str, wanted: str) -> bool:
    """Tell whether a version is the pinned one, or has the major number of a range."""
    if wanted[0].isdigit() and "x" not in wanted:
        return version == wanted
    return version.partition(".")[0] == wanted.lstrip("^~").partition(".")[0]


def _package_name(specifier: str) -> str:
    length = 2 if specifier.startswith("@") else 1
    return "/".join(specifier.split("/")[:length])
