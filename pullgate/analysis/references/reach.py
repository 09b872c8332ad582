"""Lists the files that can import a given one, leaving out a large repository's unrelated projects."""

import re
from collections.abc import Collection
from posixpath import basename

from pullgate.analysis.references.file_tree import FileTree, folders_above
from pullgate.analysis.references.index import PYTHON_SUFFIXES, suffixes_like

MIN_FILES_TO_LEAVE_OUT = 300
"""A program can reach into a project that it doesn't declare, so fewer files are searched anyway."""
_PYTHON_SETTINGS = re.compile(r"pyproject\.toml|setup\.py|setup\.cfg|requirements[\w.-]*\.txt|pytest\.ini")
_JAVASCRIPT_SETTINGS = re.compile(r"package\.json|[tj]sconfig[\w.-]*\.json")
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json")
_PROJECT_NAME = re.compile(r"""\bname"?\s*[=:]\s*["']([\w@./-]+)["']""")


def possible_importers(tree: FileTree, imported: Collection[str]) -> list[str]:
    """List the files that may import one of these, directly or through others."""
    found = []
    for suffixes in sorted({suffixes_like(path) for path in imported}):
        candidates = [path for path in tree.paths if path.endswith(suffixes)]
        if len(candidates) > MIN_FILES_TO_LEAVE_OUT:
            own = [path for path in imported if path.endswith(suffixes)]
            candidates = _Projects(tree, suffixes == PYTHON_SUFFIXES).related(candidates, own)
        found += candidates
    return found


class _Projects:
    """Knows the folders that have a manifest of one language, and what their settings say."""

    def __init__(self, tree: FileTree, is_python: bool) -> None:
        self._tree = tree
        self._is_python = is_python
        pattern = _PYTHON_SETTINGS if is_python else _JAVASCRIPT_SETTINGS
        likely = (
            path
            for path in tree.paths
            if path.endswith((".toml", ".json", ".txt", ".cfg", ".ini", "setup.py"))
        )
        self._settings = [path for path in likely if pattern.fullmatch(basename(path))]
        self._folders = {path.rpartition("/")[0] for path in self._settings if basename(path) in _MANIFESTS}

    def related(self, candidates: list[str], imported: list[str]) -> list[str]:
        """Drop the candidates in projects that depend on none of those which hold the imported files."""
        homes = {self._project_of(path) for path in imported}
        if self._folders <= homes:
            return candidates
        texts = self._texts_by_project()
        if not all(self._is_used_by_name(path, texts) for path in imported):
            return candidates
        # A project around another one holds the tests and scripts for all of them.
        reached = homes | {folder for path in imported for folder in folders_above(path)}
        newest = homes
        while newest:
            names = {name for project in newest for name in _names_of(project, texts[project])}
            newest = {
                project
                for project in self._folders - reached
                if any(name in _normalized(texts[project]) for name in names)
            }
            reached |= newest
        folders = {path.rpartition("/")[0] for path in candidates}
        related = {folder for folder in folders if self._project_of(f"{folder}/") in reached}
        kept = [path for path in candidates if path.rpartition("/")[0] in related]
        return kept if len(candidates) - len(kept) >= MIN_FILES_TO_LEAVE_OUT else candidates

    def _project_of(self, path: str) -> str:
        while path:
            path = path.rpartition("/")[0]
            if path in self._folders:
                break
        return path

    def _texts_by_project(self) -> dict[str, str]:
        texts = dict.fromkeys(["", *self._folders], "")
        for path, text in self._tree.texts(self._settings).items():
            texts[self._project_of(path)] += text
        return texts

    def _is_used_by_name(self, path: str, texts: dict[str, str]) -> bool:
        """Tell whether the file is part of a package, which other projects would declare in order to use."""
        project = self._project_of(path)
        name = _PROJECT_NAME.search(texts[project])
        if name is None:
            return False
        if not self._is_python:
            return bool(project) and re.search(r'"(?:main|exports)"', texts[project]) is not None
        # The root is often on every project's search path, so other folders there need no declaration.
        top = path.removeprefix("src/").partition("/")[0]
        return bool(project) or _normalized(top) in (_normalized(name[1]), "tests")


def _names_of(project: str, settings: str) -> set[str]:
    """Return the words by which another project's settings would refer to this one."""
    name = _PROJECT_NAME.search(settings)
    return {_normalized(each) for each in (basename(project), name[1] if name else "") if each}


def _normalized(text: str) -> str:
    return text.lower().replace("-", "_")
