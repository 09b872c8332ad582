"""Finds the imports that lose their way through an edit of `tsconfig.json` or `package.json` alone."""

import re
from collections.abc import Callable, Iterator
from posixpath import basename, dirname, join
from typing import Any

from pullgate.analysis.languages.javascript.packages import PROJECT_FILE, READ_PROJECT_FILE
from pullgate.analysis.languages.javascript.projects import ProjectFile
from pullgate.analysis.references.breakage import Breakage, Cause, Edits
from pullgate.analysis.references.file_tree import joined
from pullgate.analysis.references.imports import ImportResolver
from pullgate.analysis.references.index import JAVASCRIPT_SUFFIXES
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.model import FileChange

_IMPORT = r"""(?m)^(?![ \t]*(?://|\*)).*?\b(?:from|import|require)[ (]*["']([^"'.\n][^"'\n]*)["']"""


class AliasCheck:
    """Resolves again the imports that begin with an alias or a package's name whose settings changed."""

    def __init__(
        self, base: ImportResolver, head: ImportResolver, edits: Edits, is_checked: Callable[[str], bool]
    ) -> None:
        self._base = base
        self._head = head
        self._edits = edits
        self._is_checked = is_checked

    def run(self, files: list[FileChange]) -> list[Breakage]:
        """Return the imports that led to a file which is still there, and now lead nowhere."""
        causes = {
            prefix: self._cause(file, prefix) for file in files for prefix in self._altered_prefixes(file)
        }
        if not causes:
            return []
        tree = self._head.tree
        candidates = [
            path for path in tree.paths if path.endswith(JAVASCRIPT_SUFFIXES) and self._is_checked(path)
        ]
        found: list[Breakage] = []
        for entry, content in tree.snapshot.read_each(candidates, skip_over=MAX_SOURCE_BYTES):
            if self._edits.old_path(entry.path) == entry.path and any(
                each.encode() in content for each in causes
            ):
                found += self._broken_in(entry.path, content.decode(errors="replace"), causes)
        return found

    def _broken_in(self, path: str, text: str, causes: dict[str, Cause]) -> Iterator[Breakage]:
        line, position = 1, 0
        for found in re.finditer(_IMPORT, text):
            line += text.count("\n", position, found.start())
            position, specifier = found.start(), found[1]
            prefix = next((each for each in causes if specifier.startswith(each)), None)
            if prefix is None:
                continue
            old, new = self._base.locate(path, specifier), self._head.locate(path, specifier)
            is_lost = new.path is None or (new.is_by_custom and not old.is_by_custom)
            if old.path and is_lost and self._head.tree.has_file(old.path):
                # A bundler may still know the alias, so this is no more than a warning.
                message = f"`{specifier}` no longer leads to `{old.path}`."
                yield Breakage(path, line, prefix, message, False, causes[prefix])

    def _altered_prefixes(self, file: FileChange) -> set[str]:
        """Return how the specifiers begin whose settings the change to this file removes or alters."""
        if file.old is None or not PROJECT_FILE.fullmatch(basename(file.path)) or not file.removed_lines():
            return set()
        old = READ_PROJECT_FILE.run({file.path: file.old}).get(file.path)
        new = READ_PROJECT_FILE.run({file.path: file.new or b"{}"}).get(file.path)
        # The settings may have moved into a file of a library, which can't be read.
        if old is None or new is None or (new.extends and new.extends != old.extends):
            return set()
        before, after = old.compiler_options, new.compiler_options
        is_rebased = before.base_url != after.base_url
        patterns = _altered_keys(before.paths, None if is_rebased else after.paths)
        patterns |= _altered_keys(old.imports, new.imports) | _altered_exports(old, new)
        if is_rebased and before.base_url is not None:
            entries = self._head.tree.snapshot.list_folder(joined(dirname(file.path), before.base_url))
            patterns.update(basename(each.path).partition(".")[0] for each in entries)
        if old.extends and not new.extends:
            patterns.update(("@", "~", "#"))
        return {pattern.partition("*")[0] for pattern in patterns} - {""}

    def _cause(self, file: FileChange, prefix: str) -> Cause:
        lines = file.removed_lines()
        named = [each for each in lines if prefix.encode() in each.text] or lines
        return self._edits.removal(file.old_path, named[0].number) or Cause(file.path)


def _altered_keys(old: Any, new: Any) -> set[str]:
    before, after = (side if isinstance(side, dict) else {} for side in (old, new))
    return {key for key, value in before.items() if after.get(key) != value}


def _altered_exports(old: ProjectFile, new: ProjectFile) -> set[str]:
    if not old.name or old.name != new.name:
        return {old.name}
    return {join(old.name, key.lstrip("./")).rstrip("/") for key in _altered_keys(old.exports, new.exports)}
