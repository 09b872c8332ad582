"""Finds the references in Python, JavaScript and TypeScript that the head breaks and the base doesn't."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from posixpath import basename

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.finding import Related
from pullgate.analysis.references.breakage import Breakage, Cause, Edits
from pullgate.analysis.references.copies import Copies
from pullgate.analysis.references.dependents import possible_users
from pullgate.analysis.references.facts import CALL, Module, Reference, Use, is_attribute
from pullgate.analysis.references.index import (
    INDEXED_SUFFIXES,
    JAVASCRIPT_SUFFIXES,
    RepositoryIndex,
)
from pullgate.analysis.references.interface import Alteration, alterations, module_word
from pullgate.analysis.references.lookup import Lookup, Outcome, Place, Problem, inheritance_of
from pullgate.analysis.references.removed_methods import orphaned_calls
from pullgate.analysis.references.search import SEVERAL_WORDS, within_budget
from pullgate.analysis.references.suppliers import Suppliers
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

_ASSETS = (".css", ".scss", ".less", ".json", ".svg", ".png", ".jpg", ".webp")
_EXPECTS_AN_ERROR = re.compile(rb"type: *ignore|pyright: *ignore|ty: *ignore|@ts-(?:ignore|expect-error)")


class _Suspect(Struct):
    """Holds a use that is broken in the head."""

    path: str
    use: Use
    problem: Problem
    trail: list[Place]
    is_new: bool
    old_trail: list[Place] = []
    """The definitions that it passed in the base, if it worked there."""
    was_certain: bool = False


class ModuleCheck:
    """Checks the changed files, and the files that name something which the change alters."""

    def __init__(
        self, base: Snapshot, head: Snapshot, edits: Edits, is_checked: Callable[[str], bool]
    ) -> None:
        self.base, self.head = RepositoryIndex(base), RepositoryIndex(head)
        self.left_out = 0
        """How many files were not checked, because there was too much to parse."""
        self._edits = edits
        self._is_checked = is_checked
        self._contents: dict[str, bytes] = {}

    def run(self, files: list[FileChange]) -> list[Breakage]:
        """Return what the change to these files breaks, in them or elsewhere."""
        sources = [file for file in files if file.path.endswith(INDEXED_SUFFIXES)]
        self._contents = {file.path: file.new for file in sources if file.new is not None}
        changed = self.head.read(self._contents)
        before = self.base.read({_old_path(file): file.old for file in sources if file.old is not None})
        altered = list(self._alterations(files, before, changed))
        modules = changed | self._dependents(altered)

        words = {each.word for each in altered}
        checked = {path: module for path, module in modules.items() if self._is_checked(path)}
        uses = [each for path, module in checked.items() for each in self._uses(path, module, before, words)]
        outcomes = self.head.settle(lambda each: _follow(self.head, each[0], each[1]), uses)
        suspects, unresolved = [], []
        for (path, use, is_new), outcome in zip(uses, outcomes, strict=True):
            if outcome.problem:
                if not _is_provided_for(outcome.problem, use, modules[path]):
                    suspects.append(_Suspect(path, use, outcome.problem, outcome.trail, is_new))
            elif not is_new and outcome.value is None and outcome.steps_taken < len(use.reference.steps) - 1:
                unresolved.append((path, use))

        breakages = list(self._judge(self._introduced(suspects, before)))
        breakages += orphaned_calls(altered, unresolved, self._contents, self._edits)
        for path in changed.keys() & checked.keys():
            breakages += self._new_flaws(path, changed[path], before.get(self._edits.old_path(path) or ""))
        return breakages

    def _alterations(
        self, files: list[FileChange], before: dict[str, Module], after: dict[str, Module]
    ) -> Iterator[Alteration]:
        for file in files:
            old_path = _old_path(file)
            if file.status in ("removed", "renamed") and old_path.endswith(INDEXED_SUFFIXES + _ASSETS):
                yield Alteration(module_word(old_path), old_path)
                if basename(old_path).startswith("index."):
                    # Its neighbours import it without naming their folder.
                    yield Alteration("index", old_path, is_borrowed=True)
            if old_path in before and file.path in after:
                yield from alterations(old_path, before[old_path], after[file.path], self.base.imports)
                for specifier in set(before[old_path].stars) - set(after[file.path].stars):
                    yield from self._passed_on(old_path, specifier)

    def _passed_on(self, old_path: str, specifier: str) -> Iterator[Alteration]:
        """Yield the names that a star import brought into a module of the base."""
        if source := self.base.imports.resolve(old_path, specifier):
            (module,) = self.base.settle(self.base.module, [source])
            yield from (Alteration(name, old_path) for name in module.public)

    def _dependents(self, altered: list[Alteration]) -> dict[str, Module]:
        """Parse the untouched files that may use something which is altered."""
        if not altered:
            return {}
        found = (
            (path, content)
            for path, content in possible_users(self.head.snapshot, altered)
            if path not in self._edits.by_new_path and self._is_checked(path)
        )
        contents, self.left_out = within_budget(found)
        self._contents |= contents
        return self.head.read(contents)

    def _uses(
        self, path: str, module: Module, before: dict[str, Module], words: set[str]
    ) -> Iterator[tuple[str, Use, bool]]:
        """Yield the uses that the change may have broken, and whether each is new."""
        old_path = self._edits.old_path(path)
        is_moved = old_path != path
        old_module = before.get(old_path or "") if path in self._edits.by_new_path else module
        old_uses = set(map(_identity, old_module.uses)) if old_module and old_module is not module else set()
        roots = {(use.reference.root, use.reference.name) for use in module.uses}
        altered_roots = {root for root in roots if not words.isdisjoint(_words_of(Reference(*root), module))}
        for use in module.uses:
            reference = use.reference
            is_new = old_module is not module and _identity(use) not in old_uses
            if reference.root == "unknown" and is_new:
                continue
            is_altered = (reference.root, reference.name) in altered_roots or not words.isdisjoint(
                reference.steps
            )
            if is_new or is_moved or is_altered:
                yield path, use, is_new

    def _introduced(self, suspects: list[_Suspect], before: dict[str, Module]) -> list[_Suspect]:
        """Keep the problems that the base doesn't have, and note where each of those uses used to lead."""
        # Libraries look like missing modules, so a doubtful problem counts only if the use once worked.
        in_base = [(each, self._edits.old_path(each.path)) for each in suspects]
        retraced = [(each, old_path) for each, old_path in in_base if old_path]
        untouched = {each.path for each in suspects} - self._edits.by_new_path.keys()
        self.base.read({path: self._contents[path] for path in untouched})
        outcomes = self.base.settle(lambda pair: _follow(self.base, pair[1], pair[0].use), retraced)
        for (suspect, _), outcome in zip(retraced, outcomes, strict=True):
            if not outcome.problem and any(place.name == suspect.problem.name for place in outcome.trail):
                suspect.old_trail = outcome.trail
                suspect.was_certain = outcome.value is None or outcome.value.is_certain
        kept = [each for each in suspects if each.old_trail or (each.is_new and each.problem.is_certain)]

        old_paths = {self._edits.old_path(each.path) for each in kept if each.is_new}
        old_uses = [
            (path, use) for path, module in before.items() if path in old_paths for use in module.uses
        ]
        outcomes = self.base.settle(lambda pair: _follow(self.base, *pair), old_uses)
        known = {
            (path, _key(each.problem))
            for (path, _), each in zip(old_uses, outcomes, strict=True)
            if each.problem
        }
        return [each for each in kept if (self._edits.old_path(each.path), _key(each.problem)) not in known]

    def _judge(self, suspects: list[_Suspect]) -> Iterator[Breakage]:
        suspects = [each for each in suspects if self._is_worth_reporting(each)]
        suspects = self._not_mended_by_a_copy(suspects)
        doubtful = [each for each in suspects if not _is_import_statement(each.use)]
        suppliers = Suppliers(self.head, [each.problem for each in doubtful])
        for suspect in suspects:
            problem, is_doubtful = suspect.problem, not _is_import_statement(suspect.use)
            if is_doubtful and suppliers.may_supply(
                problem, suspect.path, was_defined=bool(suspect.old_trail)
            ):
                continue
            is_certain = _is_certain(suspect) and (suppliers.is_complete or not is_doubtful)
            cause = self._cause(suspect) if suspect.old_trail else None
            place = next((each for each in reversed(suspect.trail) if each.line), None)
            definition = None
            if place and problem.kind in ("arguments", "await"):
                definition = Related(place.path, place.line, f"`{place.name}` is defined here.")
            line = suspect.use.line
            yield Breakage(suspect.path, line, problem.name, problem.message, is_certain, cause, definition)

    def _not_mended_by_a_copy(self, suspects: list[_Suspect]) -> list[_Suspect]:
        """Drop the new imports that may be right in the place to which a build step copies their file."""
        missing = {
            (each.path, each.problem.name)
            for each in suspects
            if each.problem.kind == "module" and not each.old_trail
        }
        copies = Copies(self.head.snapshot, sorted(missing))
        mended = {pair for pair in missing if copies.may_mend(*pair)}
        return [each for each in suspects if (each.path, each.problem.name) not in mended]

    def _is_worth_reporting(self, suspect: _Suspect) -> bool:
        problem, use = suspect.problem, suspect.use
        if use.context == "guarded" and (suspect.is_new or problem.kind not in ("module", "name")):
            return False
        nearby = self._contents[suspect.path].split(b"\n", use.line)[max(0, use.line - 2) : use.line]
        if _EXPECTS_AN_ERROR.search(b"\n".join(nearby)):
            return False
        if problem.kind == "attribute" and not problem.is_certain:
            # The class has a base from a library, to which a removed override falls back.
            return self._was_own_method(suspect)
        # JavaScript reads a missing property as `undefined`, which code often counts on.
        is_lenient = problem.kind == "attribute" and _is_plain_read(suspect) and not suspect.old_trail
        return not is_lenient

    def _was_own_method(self, suspect: _Suspect) -> bool:
        name = suspect.problem.name
        place = next(each for each in suspect.old_trail if each.name == name)
        (module,) = self.base.settle(self.base.module, [place.path])
        members = [each.members[name] for each in module.members.values() if name in each.members]
        is_distinctive = SEVERAL_WORDS.search(name) is not None
        return is_distinctive and all(each.kind == "function" and not each.is_forwarding for each in members)

    def _cause(self, suspect: _Suspect) -> Cause | None:
        """Find the edit that broke a use: to the definition itself, or else to one on the way there."""
        name = suspect.problem.name
        for is_the_definition in (True,) if suspect.is_new else (True, False):
            old = [each for each in suspect.old_trail if (each.name == name) == is_the_definition]
            new = [each for each in suspect.trail if (each.name == name) == is_the_definition and each.line]
            # A file that was only renamed is the cause of nothing but a missing module.
            if suspect.problem.kind not in ("module", "name") or not is_the_definition:
                old = [each for each in old if each.line]
            causes = [self._edits.removal(each.path, each.line, each.last_line) for each in old]
            causes += (self._edits.addition(each.path, each.line, each.last_line) for each in new)
            if cause := next(filter(None, causes), None):
                return cause
        owner = suspect.problem.owner
        if owner and not suspect.is_new:
            return self._edits.removal(self._edits.old_path(owner.path) or "", 1, 1_000_000)
        return None

    def _new_flaws(self, path: str, module: Module, old_module: Module | None) -> Iterator[Breakage]:
        known = Counter(flaw.message for flaw in old_module.flaws) if old_module else Counter()
        # Untouched flaws claim their old selves first, so that an added twin is the new one.
        for flaw in sorted(module.flaws, key=lambda flaw: self._edits.addition(path, flaw.line) is not None):
            known[flaw.message] -= 1
            if known[flaw.message] < 0:
                cause = Cause(path, flaw.line)
                yield Breakage(path, flaw.line, "", flaw.message, flaw.severity == "error", cause)


def _old_path(file: FileChange) -> str:
    return file.previous_path or file.path


def _follow(index: RepositoryIndex, path: str, use: Use) -> Outcome:
    return Lookup(index).follow(path, use.reference, use.arguments)


def _identity(use: Use) -> tuple[object, ...]:
    return use.reference.name, use.reference.steps, use.arguments, use.context


def _key(problem: Problem) -> tuple[str, str]:
    """Identify a problem within a file, in a way that survives a move of what it refers to."""
    return problem.kind, problem.message if problem.kind == "arguments" else problem.name


def _words_of(reference: Reference, module: Module) -> list[str]:
    """List the names in a reference, and in the import that its first name stands for."""
    words = [*re.split(r"[./@]", reference.name), *reference.steps]
    definition = module.members.get(reference.name) if reference.root == "name" else None
    if definition and definition.value and definition.value.root == "import":
        words += _words_of(definition.value, module)
    return words


def _is_provided_for(problem: Problem, use: Use, module: Module) -> bool:
    """Tell whether the file tests for the attribute, or replaces something on the way to it, as tests do."""
    if _is_import_statement(use):
        return False
    return problem.name in module.probed or not module.assigned.isdisjoint(use.reference.steps)


def _is_import_statement(use: Use) -> bool:
    reference = use.reference
    return reference.root == "import" and len(reference.steps) <= 1 and reference.borrowed < 0


def _is_plain_read(suspect: _Suspect) -> bool:
    """Tell whether JavaScript only reads the missing property, without calling it or looking into it."""
    steps = suspect.use.reference.steps
    return suspect.path.endswith(JAVASCRIPT_SUFFIXES) and steps[-2:] != (suspect.problem.name, CALL)


def _is_certain(suspect: _Suspect) -> bool:
    """Tell whether the use is sure to fail, so that the finding may block the change."""
    problem, owner = suspect.problem, suspect.problem.owner
    if suspect.use.context != "plain" or problem.is_indirect:
        return False
    if problem.kind == "module":
        return problem.is_certain or suspect.was_certain
    if not problem.is_certain:
        return False
    if problem.kind == "arguments":
        # Only TypeScript's compiler minds a wrong count, and it may not check this file.
        if suspect.path.endswith(JAVASCRIPT_SUFFIXES) and not suspect.path.endswith((".ts", ".tsx")):
            return False
    elif problem.kind == "attribute" and _is_plain_read(suspect):
        return False
    if owner is None or owner.kind == "module" or suspect.old_trail:
        return True
    # In a test, an object's collaborator may be a mock that `patch` put there.
    if paths.is_test(suspect.path) and sum(map(is_attribute, suspect.use.reference.steps)) > 1:
        return False
    # An annotation may be wrong, and a class without a constructor may be a mixin for others to complete.
    has_constructor = inheritance_of(owner.path).CONSTRUCTOR in owner.definition.members
    may_be_mixin = owner.origin == "self" and not has_constructor and problem.kind == "attribute"
    return owner.origin != "annotation" and owner.kind != "object" and not may_be_mixin
