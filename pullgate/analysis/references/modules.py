"""Finds the references in Python, JavaScript and TypeScript that the head breaks and the base doesn't."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from posixpath import basename

from msgspec.structs import replace

from pullgate.analysis.finding import Related
from pullgate.analysis.references.affected import AffectedUses
from pullgate.analysis.references.breakage import Breakage, Cause, Edits, edited_lines
from pullgate.analysis.references.by_name import matched_by_name
from pullgate.analysis.references.certainty import (
    Suspect,
    is_certain,
    is_import_statement,
    is_provided_for,
    is_worth_reporting,
    is_wrong_in_itself,
    may_be_supplied,
)
from pullgate.analysis.references.copies import Copies
from pullgate.analysis.references.cycles import new_cycles
from pullgate.analysis.references.dependents import possible_users
from pullgate.analysis.references.facts import Module, Use
from pullgate.analysis.references.index import (
    INDEXED_SUFFIXES,
    RepositoryIndex,
)
from pullgate.analysis.references.interface import Alteration, alterations, module_word
from pullgate.analysis.references.lookup import Lookup
from pullgate.analysis.references.outcomes import Outcome, Problem
from pullgate.analysis.references.search import within_budget
from pullgate.analysis.references.shifts import Shifts
from pullgate.analysis.references.suppliers import Suppliers
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

_END_OF_FILE = 1_000_000
_MANIFEST = re.compile(r"(?:requirements[\w./-]*|pyproject\.toml|setup\.py|Pipfile|package\.json)$")
_ASSETS = (".css", ".scss", ".less", ".json", ".svg", ".png", ".jpg", ".webp")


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
        self.altered: list[Alteration] = []
        """What the change removes or alters, once `run` has found that out."""
        self._words: set[str] = set()

    def run(self, files: list[FileChange]) -> list[Breakage]:
        """Return what the change to these files breaks, in them or elsewhere."""
        sources = [file for file in files if file.path.endswith(INDEXED_SUFFIXES)]
        self._contents = {file.path: file.new for file in sources if file.new is not None}
        old_contents = {file.old_path: file.old for file in sources if file.old is not None}
        changed, before = self._skim_edits(sources)
        altered = list(self._alterations(files, before, changed))
        self._contents |= self._dependents([each for each in altered if not each.is_local])
        self.altered = altered

        self._words = {each.word for each in altered}
        shifts = Shifts(altered, self._edits)
        affected = AffectedUses(self.head, self._edits, self._words, shifts)
        checked = {path: content for path, content in self._contents.items() if self._is_checked(path)}
        doubtful = affected.doubtful_files(checked, changed, before)
        modules = self.head.read({path: self._contents[path] for path in doubtful})
        old_paths = {self._edits.old_path(path) for path in doubtful}
        before = self.base.read(
            {path: content for path, content in old_contents.items() if path in old_paths}
        )

        suspects, unresolved = [], []
        shifted: list[Breakage] = []
        for each in affected.in_files(modules, before):
            problem = each.outcome.problem
            if problem:
                suspects.append(Suspect(each.path, each.use, problem, each.outcome.trail, each.is_new))
            elif each.unknown_steps and not each.is_new:
                unresolved.append(each)
            if not each.is_new:
                shifted += shifts.breakages(each.path, each.use, each.outcome)
        suspects = [each for each in suspects if not is_provided_for(each, modules[each.path], self._words)]

        breakages = list(self._judge(self._introduced(suspects, before)))
        breakages += [*matched_by_name(altered, unresolved, self._contents, self._edits), *shifted]
        old_versions = {path: self.base.parsed.get(self._edits.old_path(path) or "") for path in changed}
        breakages += new_cycles(
            self.head, {path: old_versions[path] for path in sorted(changed.keys() & checked.keys())}
        )
        for path in changed.keys() & modules.keys():
            breakages += self._new_flaws(path, modules[path], before.get(self._edits.old_path(path) or ""))
        return breakages

    def _skim_edits(self, sources: list[FileChange]) -> tuple[dict[str, Module], dict[str, Module]]:
        """Read the edited functions of the changed files, in the head and in the base."""
        # Every relative import of a file that is new or has moved may lead somewhere else.
        new = self.head.read(
            {file.path: file.new for file in sources if file.new and file.status != "modified"}
        )
        old = {}
        for file in sources:
            old_lines, new_lines = edited_lines(file)
            if file.new is not None:
                new[file.path] = self.head.skim(file.path, file.new, new_lines)
            if file.old is not None and file.new is not None:
                old[file.old_path] = self.base.skim(file.old_path, file.old, old_lines)
        return new, old

    def _alterations(
        self, files: list[FileChange], before: dict[str, Module], after: dict[str, Module]
    ) -> Iterator[Alteration]:
        for file in files:
            old_path = file.old_path
            if file.status in ("removed", "renamed") and old_path.endswith(INDEXED_SUFFIXES + _ASSETS):
                yield Alteration(module_word(old_path), old_path)
                if basename(old_path).startswith("index."):
                    # Its neighbours import it without naming their folder.
                    yield Alteration("index", old_path, is_borrowed=True)
            if old_path in before and file.path in after:
                for each in alterations(old_path, before[old_path], after[file.path], self.head.imports):
                    has_alias = _lives_on_as_a_string(each, file)
                    yield replace(each, may_have_moved=True, has_alias=True) if has_alias else each
                for specifier in set(before[old_path].stars) - set(after[file.path].stars):
                    yield from self._passed_on(old_path, specifier)

    def _passed_on(self, old_path: str, specifier: str) -> Iterator[Alteration]:
        """Yield the names that a star import brought into a module of the base."""
        if source := self.base.imports.resolve(old_path, specifier):
            (module,) = self.base.settle(self.base.module, [source])
            yield from (Alteration(name, old_path) for name in module.public)

    def _dependents(self, altered: list[Alteration]) -> dict[str, bytes]:
        """Return the untouched files that may use something which is altered."""
        if not altered:
            return {}
        found = (
            (path, content)
            for path, content in possible_users(self.head.imports.tree, altered)
            if path not in self._edits.by_new_path and self._is_checked(path)
        )
        contents, self.left_out = within_budget(found)
        return contents

    def _introduced(self, suspects: list[Suspect], before: dict[str, Module]) -> list[Suspect]:
        """Keep the problems that the base doesn't have, and note where each of those uses used to lead."""
        # Libraries look like missing modules, so a doubtful problem counts only if the use once worked.
        in_base = [(each, self._edits.old_path(each.path)) for each in suspects]
        # A new file has no past, but a module that it imports may have been in the base.
        retraced = [
            (each, old_path or each.path)
            for each, old_path in in_base
            if old_path or each.problem.kind == "module"
        ]
        untouched = {each.path for each in suspects} - self._edits.by_new_path.keys()
        self.base.read({path: self._contents[path] for path in untouched})
        outcomes = self.base.settle(lambda pair: self._follow_in_base(pair[1], pair[0].use), retraced)
        for (suspect, _), outcome in zip(retraced, outcomes, strict=True):
            if not outcome.problem and any(place.name == suspect.problem.name for place in outcome.trail):
                suspect.old_trail = outcome.trail
                suspect.was_certain = outcome.value is None or outcome.value.is_certain
        kept = [each for each in suspects if each.old_trail or is_wrong_in_itself(each)]

        old_paths = {self._edits.old_path(each.path) for each in kept if each.is_new}
        old_uses = [
            (path, use) for path, module in before.items() if path in old_paths for use in module.uses
        ]
        outcomes = self.base.settle(lambda pair: self._follow_in_base(*pair), old_uses)
        known = {
            (path, _key(each.problem))
            for (path, _), each in zip(old_uses, outcomes, strict=True)
            if each.problem
        }
        return [each for each in kept if (self._edits.old_path(each.path), _key(each.problem)) not in known]

    def _follow_in_base(self, path: str, use: Use) -> Outcome:
        return Lookup(self.base, self._words).follow(path, use.reference, use.arguments)

    def _judge(self, suspects: list[Suspect]) -> Iterator[Breakage]:
        suspects = [
            each for each in suspects if is_worth_reporting(each, self._contents[each.path], self.altered)
        ]
        suspects = [each for each in self._not_mended_by_a_copy(suspects) if not self._is_now_installed(each)]
        doubtful = [each for each in suspects if may_be_supplied(each)]
        suppliers = Suppliers(
            self.head, [each.problem for each in doubtful], {each.path for each in doubtful}
        )
        for suspect in suspects:
            problem, is_doubtful = suspect.problem, may_be_supplied(suspect)
            was_defined, is_import = bool(suspect.old_trail), is_import_statement(suspect.use)
            blocks = is_certain(suspect, self.altered) and (suppliers.is_complete or not is_doubtful)
            if is_doubtful and suppliers.may_supply(
                problem, suspect.path, was_defined=was_defined, is_import=is_import
            ):
                continue
            if is_doubtful and suppliers.may_make_up(problem, suspect.path, is_import=is_import):
                # Code that was there before hardly makes up a name which had a definition of its own.
                if not was_defined or self._edits.added_words & {problem.name.encode(), b"setattr"}:
                    continue
                blocks = False
            cause = self._cause(suspect) if suspect.old_trail else None
            if cause is not None and cause.line is None:
                cause = self._edits.with_its_folder(cause, self.head.imports.tree)
            place = next((each for each in reversed(suspect.trail) if each.line), None)
            definition = None
            if place and problem.kind in ("arguments", "await"):
                definition = Related(place.path, place.line, f"`{place.name}` is defined here.")
            line = suspect.use.line
            yield Breakage(suspect.path, line, problem.name, problem.message, blocks, cause, definition)

    def _not_mended_by_a_copy(self, suspects: list[Suspect]) -> list[Suspect]:
        """Drop the new imports that may be right in the place to which a build step copies their file."""
        missing = {
            (each.path, each.problem.name)
            for each in suspects
            if each.problem.kind == "module" and not each.old_trail
        }
        copies = Copies(self.head.snapshot, sorted(missing))
        mended = {pair for pair in missing if copies.may_mend(*pair)}
        return [each for each in suspects if (each.path, each.problem.name) not in mended]

    def _is_now_installed(self, suspect: Suspect) -> bool:
        """Tell whether the change replaces a deleted module by a dependency that is named after it."""
        problem = suspect.problem
        top = re.split("[./]", problem.name)[0]
        if problem.kind != "module" or not top[:1].isalpha():
            return False
        manifests = (file for path, file in self._edits.by_new_path.items() if _MANIFEST.search(path))
        added = b"\n".join(line.text for file in manifests for line in file.added_lines())
        is_named = top.lower().encode().replace(b"-", b"_") in added.lower().replace(b"-", b"_")
        tree = self.head.imports.tree
        return is_named and not any(f"/{top}/" in f"/{path}" for path in tree.paths)

    def _cause(self, suspect: Suspect) -> Cause | None:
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
        if suspect.is_new:
            return None
        if suspect.problem.kind == "module" and (move := self._edits.move_of(suspect.path)):
            return move
        # What a function needs or returns can also change through an edit of its body.
        named = (each for each in suspect.trail if each.name == name and each.line)
        causes = [self._edits.addition(each.path, each.line, _END_OF_FILE) for each in named]
        if owner := suspect.problem.owner:
            causes.append(self._edits.removal(self._edits.old_path(owner.path) or "", 1, _END_OF_FILE))
        return next(filter(None, causes), None)

    def _new_flaws(self, path: str, module: Module, old_module: Module | None) -> Iterator[Breakage]:
        known = Counter(flaw.message for flaw in old_module.flaws) if old_module else Counter()
        # Untouched flaws claim their old selves first, so that an added twin is the new one.
        for flaw in sorted(module.flaws, key=lambda flaw: self._edits.addition(path, flaw.line) is not None):
            known[flaw.message] -= 1
            if known[flaw.message] < 0:
                cause = Cause(path, flaw.line)
                yield Breakage(path, flaw.line, "", flaw.message, flaw.severity == "error", cause)


def _lives_on_as_a_string(altered: Alteration, file: FileChange) -> bool:
    """Tell whether the new file still provides a name through a string.

    That may be in a table for `__getattr__`, a task's name, a field's alias or a relationship's `backref`.
    """
    word = re.escape(altered.word).encode()
    if altered.owner:
        pattern = rb"""(?:alias ?= ?|backref ?[=(] ?|related_name ?= ?)["']%b["']""" % word
    else:
        pattern = rb"""(?:["']|name ?= ?["'][\w.]{1,200}\.)%b["']""" % word
    content = file.new or b""
    is_quoted = any(f"{altered.word}{quote}".encode() in content for quote in "'\"")
    return is_quoted and re.search(pattern, content) is not None


def _key(problem: Problem) -> tuple[str, str]:
    """Identify a problem within a file, in a way that survives a move of what it refers to."""
    return problem.kind, problem.message if problem.kind == "arguments" else problem.name
