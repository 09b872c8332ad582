"""Finds the names that a Vue or Svelte component's script doesn't define, though the component uses them."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches

from msgspec import Struct

from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.file_tree import FileTree, folders_above
from pullgate.analysis.references.search import files_with
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot


class Component(Struct):
    """Holds the names of one component, each with the first line that has it."""

    defined: dict[str, int] = {}
    imported: dict[str, int] = {}
    mentioned: set[str] = set()
    """Every name that the script may define or the template may bind, however that is written."""
    used: dict[str, int] = {}
    """What the template reads, and what the script reads from `this`."""
    assigned: set[str] = set()
    """What the script sets on `this`."""


_MAX_COMPARED_NAMES = 30
# Each reads the repository's scripts.
_MAX_SEARCHES = 10
_SCRIPT_SUFFIXES = (".js", ".mjs", ".jsx", ".ts", ".tsx", ".vue")
_BUILT_IN = r"console|require|arguments|parse(?:Int|Float)|is(?:NaN|Finite)|(?:en|de)codeURI(?:Component)?"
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


def never_defined(
    files: list[FileChange], head: Snapshot, is_checked: Callable[[str], bool]
) -> Iterator[Breakage]:
    """Yield the names that a Vue component starts to use, and that nothing in the repository can provide."""
    changed = {file.path: file for file in files if file.path.endswith(".vue") and is_checked(file.path)}
    contents = {path: file.new for path, file in changed.items() if file.new}
    searches_left = _MAX_SEARCHES
    for path, new in _READ_COMPONENT.run(contents).items():
        # Names with a capital or a `$` are those of components, classes and plugins.
        unknown = [name for name in new.used if name[0].islower() and not _defines(new, name)]
        # A mixin or a base may come from a library.
        if not unknown or not new.mentioned.isdisjoint(("mixins", "extends")):
            continue
        old = _READ_COMPONENT.run({path: changed[path].old or b""}).get(path, new)
        for name in unknown:
            if name in old.used or re.fullmatch(_BUILT_IN, name) or not searches_left:
                continue
            searches_left -= 1
            if not _may_be_provided(name, path, head):
                yield Breakage(path, new.used[name], name, f"The component doesn't define `{name}`.", False)


def _defines(component: Component, name: str) -> bool:
    # Vue gives the prop `is-open` to the template as `isOpen`.
    hyphenated = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
    return name in component.assigned or not component.mentioned.isdisjoint((name, hyphenated))


def _may_be_provided(name: str, component: str, head: Snapshot) -> bool:
    """Tell whether a script has the name, as a mixin would, or another component uses it undefined too."""
    others = (path for path in head.files if path.endswith(_SCRIPT_SUFFIXES) and path != component)
    for path, content in files_with(head, others, [name]):
        other = _READ_COMPONENT.run({path: content}).get(path) if path.endswith(".vue") else None
        if other is None or (name in other.used and not _defines(other, name)):
            return True
    return False


def _is_added_elsewhere(name: str, component: FileChange, files: list[FileChange]) -> bool:
    """Tell whether the change may have moved the name to a mixin, a type or a global registration."""
    word = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode()))
    scripts = (file for file in files if file is not component and file.path.endswith((".js", ".ts")))
    return any(word.search(line.text) for file in scripts for line in file.added_lines())


def _imports_by_itself(tree: FileTree, component: FileChange) -> bool:
    """Tell whether the project's framework imports components and functions without being asked."""
    manifests = [f"{folder}/package.json".lstrip("/") for folder in folders_above(component.path)]
    return any(re.search('"(?:nuxt|unplugin-)', text) for text in tree.texts(manifests).values())
