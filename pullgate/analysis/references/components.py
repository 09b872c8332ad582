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
    takes_names: bool = False
    """The script takes over names that it doesn't list, as from a mixin or an imported type of props."""


_MAX_COMPARED_NAMES = 30
# Each reads the repository's scripts.
_MAX_SEARCHES = 10
_SCRIPT_SUFFIXES = (".js", ".mjs", ".jsx", ".ts", ".tsx", ".vue")
_BUILT_IN = r"console|require|arguments|parse(?:Int|Float)|is(?:NaN|Finite)|(?:en|de)codeURI(?:Component)?"
_READ_COMPONENT = Task("pullgate.analysis.languages.html.components:read_component", Component)


class ComponentCheck:
    """Finds such names. A mixin or a plugin may provide any name, so they are never certain."""

    def __init__(
        self, head: Snapshot, tree: FileTree, edits: Edits, is_checked: Callable[[str], bool]
    ) -> None:
        self._head = head
        self._tree = tree
        self._edits = edits
        self._is_checked = is_checked
        self._searches_left = _MAX_SEARCHES

    def run(self, files: list[FileChange]) -> Iterator[Breakage]:
        """Yield the uses of names that a changed component stops defining, or has never defined."""
        for file in files:
            if not (file.path.endswith((".vue", ".svelte")) and file.new and self._is_checked(file.path)):
                continue
            old = _READ_COMPONENT.run({file.path: file.old}).get(file.path) if file.old else Component()
            new = _READ_COMPONENT.run({file.path: file.new}).get(file.path)
            if old is not None and new is not None:
                yield from self._never_defined(file, old, new)
                yield from self._no_longer_defined(file, old, new, files)

    def _never_defined(self, file: FileChange, old: Component, new: Component) -> Iterator[Breakage]:
        # Names with a capital or a `$` are those of components, classes and plugins.
        started = (name for name in new.used if name[0].islower() and name not in old.used)
        unknown = [name for name in started if not _defines(new, name) and not re.fullmatch(_BUILT_IN, name)]
        if not unknown:
            return
        path, is_vue = file.path, file.path.endswith(".vue")
        may_use_a_library = bool(new.mentioned & {"mixins", "extends"}) or _imports_by_itself(
            self._tree, file
        )
        # Svelte's templates are only roughly read.
        needs_a_likeness = may_use_a_library or not is_vue
        for name in unknown[:_MAX_COMPARED_NAMES]:
            meant = get_close_matches(name, new.defined, n=1, cutoff=0.9)
            if (needs_a_likeness and not meant) or (is_vue and self._may_be_provided(name, path)):
                continue
            message = f"The component doesn't define `{name}`."
            if meant:
                message = f"`{name}` is not defined. Did you mean `{meant[0]}`?"
            yield Breakage(path, new.used[name], name, message, False)

    def _no_longer_defined(
        self, file: FileChange, old: Component, new: Component, files: list[FileChange]
    ) -> Iterator[Breakage]:
        for name, line in (old.defined | old.imported).items():
            if name in new.mentioned or name not in new.used or name not in old.used:
                continue
            if name in old.imported:
                has_another_source = _imports_by_itself(self._tree, file)
            else:
                has_another_source = new.takes_names and self._may_be_provided(name, file.path)
            if not has_another_source and not _is_added_elsewhere(name, file, files):
                cause = self._edits.removal(file.old_path, line)
                yield Breakage(
                    file.path, new.used[name], name, f"`{name}` is no longer defined.", False, cause
                )

    def _may_be_provided(self, name: str, component: str) -> bool:
        """Tell whether a script has the name, as a mixin would, or another component lacks it too."""
        if not self._searches_left:
            return True
        self._searches_left -= 1
        others = (path for path in self._head.files if path.endswith(_SCRIPT_SUFFIXES) and path != component)
        for path, content in files_with(self._head, others, [name]):
            other = _READ_COMPONENT.run({path: content}).get(path) if path.endswith(".vue") else None
            if other is None or (name in other.used and not _defines(other, name)):
                return True
        return False


def _defines(component: Component, name: str) -> bool:
    # Vue gives the prop `is-open` to the template as `isOpen`.
    hyphenated = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
    return name in component.assigned or not component.mentioned.isdisjoint((name, hyphenated))


def _is_added_elsewhere(name: str, component: FileChange, files: list[FileChange]) -> bool:
    """Tell whether the change may have moved the name to a mixin, a type or a global registration."""
    word = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode()))
    scripts = (file for file in files if file is not component and file.path.endswith((".js", ".ts")))
    return any(word.search(line.text) for file in scripts for line in file.added_lines())


def _imports_by_itself(tree: FileTree, component: FileChange) -> bool:
    """Tell whether the project's framework imports components and functions without being asked."""
    manifests = [f"{folder}/package.json".lstrip("/") for folder in folders_above(component.path)]
    return any(re.search('"(?:nuxt|unplugin-)', text) for text in tree.texts(manifests).values())
