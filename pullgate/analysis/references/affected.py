"""Selects the uses that a change may have broken, and reads no more of each file than that takes."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pullgate.analysis.references.breakage import Edits, edited_lines
from pullgate.analysis.references.facts import CALL, Module, Reference, Use, key_of
from pullgate.analysis.references.index import RepositoryIndex
from pullgate.analysis.references.lookup import Lookup
from pullgate.analysis.references.outcomes import Outcome
from pullgate.analysis.references.search import SEVERAL_WORDS, lines_naming
from pullgate.analysis.references.shifts import Shifts

_RESULT_OF_A_FUNCTION = re.compile(rf"\b[a-z_]\w*\.{CALL}\.(.+)")


class Followed(Struct):
    """Holds a use in the head, and where it leads."""

    path: str
    use: Use
    is_new: bool
    """The base's version of the file has no such use."""
    outcome: Outcome

    @property
    def unknown_steps(self) -> set[str]:
        """Return the steps that were taken on an object whose class is not known."""
        outcome, steps = self.outcome, self.use.reference.steps
        if outcome.value is None:
            return set() if outcome.problem else set(steps[outcome.steps_taken :])
        # A library's function, such as a query, may well give one of the repository's own objects.
        result = _RESULT_OF_A_FUNCTION.search(outcome.value.name) if outcome.value.kind == "library" else None
        return set(result[1].split(".")).intersection(steps) if result else set()


class AffectedUses:
    """Follows the uses that are new, that have moved, or that name one of the altered `words`."""

    def __init__(self, head: RepositoryIndex, edits: Edits, words: set[str], shifts: Shifts) -> None:
        self._head = head
        self._shifts = shifts
        self._edits = edits
        self._words = words

    def in_files(self, modules: dict[str, Module], before: dict[str, Module]) -> list[Followed]:
        """Follow the affected uses of some modules. `before` has their old versions, by their old paths."""
        uses = [each for path, module in modules.items() for each in self._select(path, module, before)]
        return self._follow(uses)

    def doubtful_files(
        self, contents: dict[str, bytes], changed: dict[str, Module], before: dict[str, Module]
    ) -> list[str]:
        """List the files in which something may be broken, and which so have to be read in full.

        Most changes break nothing, which the functions around the edits and the altered names can show.
        `changed` and `before` hold the edited functions of the changed files.
        """
        edited = {path: module for path, module in changed.items() if path in contents}
        uses = [each for path, module in edited.items() for each in self._select(path, module, before)]
        modules = {path: self._skim(path, content, changed.get(path)) for path, content in contents.items()}
        for path, module in modules.items():
            if module is not changed.get(path):
                uses += ((path, use, False) for use in module.uses if self._names_altered(use, module))
        found = {path for path, module in edited.items() if module.flaws}
        found.update(each.path for each in self._follow(uses) if self._is_doubtful(each, modules[each.path]))
        return sorted(found)

    def _is_doubtful(self, followed: Followed, module: Module) -> bool:
        problem = followed.outcome.problem
        if problem is not None:
            # An uncertain problem counts only if the change has caused it. Every library looks like one.
            has_moved = self._edits.old_path(followed.path) not in (followed.path, None)
            return problem.is_certain or has_moved or self._names_altered(followed.use, module)
        if any(self._shifts.breakages(followed.path, followed.use, followed.outcome)):
            return True
        return any(map(SEVERAL_WORDS.search, self._words & followed.unknown_steps))

    def _skim(self, path: str, content: bytes, skimmed: Module | None) -> Module:
        """Read the functions of a file that name something altered, also under an alias."""
        file = self._edits.by_new_path.get(path)
        lines = edited_lines(file)[1] if file else lines_naming(content, self._words)
        module = skimmed or self._head.skim(path, content, lines)
        if not module.skipped or not self._words:
            return module
        aliases = {name for name in module.members if self._is_altered(Reference("name", name), module)}
        if any(module.members[name].bases for name in aliases):
            aliases.add("super")
        wanted = lines_naming(content, self._words | aliases)
        if all(wanted.isdisjoint(range(first, last + 1)) for first, last in module.skipped):
            return module
        return self._head.skim(path, content, lines | wanted)

    def _select(
        self, path: str, module: Module, before: dict[str, Module]
    ) -> Iterator[tuple[str, Use, bool]]:
        """Yield the affected uses of a module, and whether each is new."""
        old_path = self._edits.old_path(path)
        is_changed = path in self._edits.by_new_path
        old_module = before.get(old_path or "")
        old_uses = set(map(_identity, old_module.uses)) if old_module and is_changed else set()
        for use in module.uses:
            is_new = is_changed and (not old_uses or _identity(use) not in old_uses)
            is_unproven = (
                (is_new or old_path != path) and use.reference.root != "unknown" and use.context != "guess"
            )
            if is_unproven or self._names_altered(use, module):
                yield path, use, is_new

    def _follow(self, uses: list[tuple[str, Use, bool]]) -> list[Followed]:
        # Most uses repeat another of their file.
        keys = [(path, use.reference.root, use.reference.borrowed, _identity(use)) for path, use, _ in uses]
        distinct = dict(zip(keys, uses, strict=True))

        def follow(item: tuple[str, Use, bool]) -> Outcome:
            path, use, _ = item
            return Lookup(self._head, self._words).follow(path, use.reference, use.arguments)

        outcomes = dict(zip(distinct, self._head.settle(follow, distinct.values()), strict=True))
        return [Followed(*item, outcomes[key]) for key, item in zip(keys, uses, strict=True)]

    def _names_altered(self, use: Use, module: Module) -> bool:
        keywords = use.arguments.keywords if use.arguments else ()
        return not self._words.isdisjoint(keywords) or self._is_altered(use.reference, module)

    def _is_altered(self, reference: Reference, module: Module, *, is_base: bool = False) -> bool:
        """Tell whether an altered word is in a reference, or in what its first name imports or extends."""
        if not self._words:
            return False
        names = (key_of(step) or step for step in reference.steps)
        if not self._words.isdisjoint((*re.split(r"[./@]", reference.name), *names)):
            return True
        definition = module.members.get(reference.name) if reference.root == "name" else None
        if definition is None:
            return False
        if definition.value and definition.value.root == "import":
            return self._is_altered(definition.value, module)
        return not is_base and any(self._is_altered(base, module, is_base=True) for base in definition.bases)


def _identity(use: Use) -> tuple[object, ...]:
    return use.reference.name, use.reference.steps, use.arguments, use.context
