"""Finds the names that a Vue or Svelte component uses, but that its script has lost or spells otherwise."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches

from msgspec import Struct

from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.file_tree import FileTree, folders_above
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange


class Component(Struct):
    """Holds the names of one component, each with the first line that has it."""

    defined: dict[str, int] = {}
    imported: dict[str, int] = {}
    mentioned: set[str] = set()
    """Every name that the script may define or the template may bind, however that is written."""
    used: dict[str, int] = {}
    """What the template reads, and what the script reads from `this`."""


_MAX_COMPARED_NAMES = 30
_READ_COMPONENT = Task("pullgate.analysis.languages.html.components:read_component", Component)


def broken_in_components(
    files: list[FileChange], head: FileTree, edits: Edits, is_checked: Callable[[str], bool]
) -> Iterator[Breakage]:
    """Yield such uses. A mixin or a plugin may provide any name, so they are never certain."""
    for file in files:
        if not (file.path.endswith((".vue", ".svelte")) and file.new and is_checked(file.path)):
            continue
        old = _READ_COMPONENT.run({file.path: file.old}).get(file.path) if file.old else Component()
        new = _READ_COMPONENT.run({file.path: file.new}).get(file.path)
        if old is None or new is None:
            continue
        yield from _misspelt(file.path, old, new)
        for name, line in (old.defined | old.imported).items():
            if name in new.mentioned or name not in new.used or name not in old.used:
                continue
            if _is_added_elsewhere(name, file, files) or (
                name in old.imported and _imports_by_itself(head, file)
            ):
                continue
            cause = edits.removal(file.old_path, line)
            yield Breakage(file.path, new.used[name], name, f"`{name}` is no longer defined.", False, cause)


def _misspelt(path: str, old: Component, new: Component) -> Iterator[Breakage]:
    """Yield the new names that nothing defines, and that differ by a letter or so from a defined one."""
    # A name with a capital is a tag's, and components are often registered for all pages.
    unknown = [
        name for name in new.used if name[0].islower() and name not in old.used and name not in new.mentioned
    ]
    for name in unknown[:_MAX_COMPARED_NAMES]:
        for meant in get_close_matches(name, new.defined, n=1, cutoff=0.9):
            message = f"`{name}` is not defined. Did you mean `{meant}`?"
            yield Breakage(path, new.used[name], name, message, False)


def _is_added_elsewhere(name: str, component: FileChange, files: list[FileChange]) -> bool:
    """Tell whether the change may have moved the name to a mixin, a type or a global registration."""
    word = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode()))
    scripts = (file for file in files if file is not component and file.path.endswith((".js", ".ts")))
    return any(word.search(line.text) for file in scripts for line in file.added_lines())


def _imports_by_itself(tree: FileTree, component: FileChange) -> bool:
    """Tell whether the project's framework imports components and functions without being asked."""
    manifests = [f"{folder}/package.json".lstrip("/") for folder in folders_above(component.path)]
    return any(re.search('"(?:nuxt|unplugin-)', text) for text in tree.texts(manifests).values())
