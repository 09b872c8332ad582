"""Follows each test from the base to the head, and reports those that got weaker on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from pullgate.analysis.guards.weakened_tests.distant_skips import DistantSkips
from pullgate.analysis.guards.weakened_tests.losses import (
    Loss,
    changed_expectations,
    still_asserts,
    weakened_assertions,
)
from pullgate.analysis.guards.weakened_tests.messages import Weakening
from pullgate.analysis.guards.weakened_tests.model import Body, ComparedFile, Function, Skip
from pullgate.analysis.guards.weakened_tests.pairing import Pairing, Placed
from pullgate.analysis.guards.weakened_tests.removed_code import RemovedCode, stem_of, words_in
from pullgate.analysis.guards.weakened_tests.rework import Rework
from pullgate.analysis.guards.weakened_tests.shared_assertions import SharedAssertions
from pullgate.analysis.guards.wording import before_and_after, code, listed

# An honest rework of tests may do these. Nothing honest needs the others, such as a caught assertion.
_MAY_BE_REWORK = ("deleted", "removed", "loosened", "cases")
_SHARE_OF_STRAGGLERS = 0.2


class Comparison:
    """Compares the tests of some files with their successors."""

    def __init__(
        self,
        files: Sequence[ComparedFile],
        removed_code: RemovedCode,
        shared: SharedAssertions,
        skips: DistantSkips,
    ) -> None:
        self._pairing = Pairing(files)
        self._code = removed_code
        self._rework = Rework(self._pairing, removed_code, shared)
        self._distant_skips = skips

    def weakenings(self) -> Iterator[Weakening]:
        """Yield each way in which a test got weaker, the worst of a test first."""
        deleted: dict[ComparedFile, list[Placed]] = defaultdict(list)
        for old in self._pairing.old:
            new = self._pairing.successors.get(old)
            if new is None and old.is_running_test:
                deleted[old.home].append(old)
            elif new and not old.is_skipped:
                yield from self._newly_skipped(old.function, new)
                yield from _mocked_away(new)
                if old.function.body and new.function.body:
                    for weakening in self._weakened(old, old.function.body, new, new.function.body):
                        yield self._weighed(weakening, old)
        for home, tests in deleted.items():
            yield from self._deleted(home, tests)

    def _weighed(self, weakening: Weakening, old: Placed) -> Weakening:
        """Say how likely it is that a weakening is only a part of an honest rework."""
        kind, rework = weakening.kind, self._rework
        if kind in ("removed", "conditional") and rework.is_recast(old):
            return replace(weakening, is_outweighed=True)
        if kind == "deleted" and rework.is_retired(old):
            return replace(weakening, is_outweighed=True)
        if kind in _MAY_BE_REWORK and rework.is_renewed(old):
            return replace(weakening, is_outweighed=rework.is_amid_rework(old), is_uncertain=True)
        return weakening

    def _newly_skipped(self, old: Function, new: Placed) -> Iterator[Weakening]:
        if not new.function.is_test:
            return
        before = Counter(skip.kind for skip in old.skips)
        after = Counter(skip.kind for skip in new.function.skips)
        was_only_retried = set(before) == {"retried until it passes"}
        if after and after.total() <= before.total() and "skipped" not in after and not was_only_retried:
            return  # A condition is only written in another way.
        fresh = [skip for skip in new.function.skips if skip.kind not in before]
        if not before and not after:
            fresh = list(self._skips_defined_elsewhere(old, new.function))
        for skip in fresh[:1]:
            weakening = _weakening(skip.kind, new, skip.line, code(skip.written) if skip.written else "")
            # Rust's tests follow their code behind a feature, and a retried test still has to pass once.
            follows_code = skip.kind == "built only on a condition" and self._code.uses_more_of("cfg")
            is_retried = skip.kind == "retried until it passes"
            yield replace(weakening, is_outweighed=follows_code, is_uncertain=is_retried)

    def _skips_defined_elsewhere(self, old: Function, new: Function) -> Iterator[Skip]:
        for decorator, line in new.decorators.items():
            if decorator not in old.decorators and (kind := self._distant_skips.kind_of(decorator)):
                yield Skip(kind, line, f"@{decorator}")

    def _weakened(self, old: Placed, before: Body, new: Placed, after: Body) -> Iterator[Weakening]:
        losses, removed = weakened_assertions(before, after, self._rework.taken_over(old, new))
        # A test that follows the code to a new behaviour can't be compared assertion by assertion.
        if removed and self._rework.is_rewritten(before, after, removed):
            removed = []
        if self._code.is_edited and old.function.name != new.function.name:
            losses = [loss for loss in losses if loss.kind not in ("loosened", "any result")]
        # A helper gains a condition when it is made to serve more callers.
        if not new.function.is_test:
            losses = [loss for loss in losses if loss.kind != "conditional"]
        if not losses and new.function.is_test and self._has_only_tests_changed:
            losses = changed_expectations(before, after)
        for loss in losses:
            weakening = _weakening(loss.kind, new, loss.line, _describe(loss), [loss.new.text])
            # Correcting a wrong expectation looks just the same.
            yield replace(weakening, is_uncertain=loss.kind == "expected")

        dropped_rows = self._dropped_rows(before, new, after)
        # A test that goes on running with nothing to assert has not followed its code anywhere.
        has_lost_a_part = (removed or dropped_rows) and (still_asserts(after) or not new.function.is_test)
        if has_lost_a_part and self._code.shrinks(before.words, words_in(after.words)):
            return
        if removed and not self._rework.calls_new_helper(before, after):
            line = new.home.nearest_lines.get(removed[0].line) if old.home is new.home else None
            detail = listed([each.written for each in removed])
            yield _weakening(
                "removed", new, line or new.function.line, detail, [each.text for each in removed]
            )
        if dropped_rows:
            ran, run = (sum(not row.is_skipped for row in body.rows) for body in (before, after))
            count = f"{ran - run} of its {ran} cases"
            detail = f"it loses {count}, such as {code(dropped_rows[0])}"
            yield _weakening("cases", new, _nearest_removal(new), detail, dropped_rows)

    def _dropped_rows(self, before: Body, new: Placed, after: Body) -> list[str]:
        """Return the text of the rows that a table loses or skips, if fewer of its rows run."""
        ran, run = ([row for row in body.rows if not row.is_skipped] for body in (before, after))
        if not after.rows or len(run) >= len(ran):
            return []
        kept = {row.words for row in run}
        return [
            row.written for row in ran if row.words not in kept and not self._rework.is_absorbed(row, new)
        ]

    @cached_property
    def _has_only_tests_changed(self) -> bool:
        """Tell whether nothing changes that a test's result may depend on: no code, data or helper."""
        is_helper_changed = any(new.function.body and not new.function.is_test for new in self._pairing.new)
        return self._code.changes_only_tests and not is_helper_changed

    def _deleted(self, home: ComparedFile, tests: list[Placed]) -> Iterator[Weakening]:
        file = home.file
        still_used = words_in([(file.new or b"").decode(errors="replace")] if home.new.functions else [])
        dropped_from_file = words_in([(file.old or b"").decode(errors="replace")])
        if not home.new.functions and self._code.has_subject_of(file.old_path):
            return
        if not home.new.functions and self._code.explains(dropped_from_file, still_used):
            return
        unexplained = [old for old in tests if not self._goes_with_code(old, still_used)]
        # When nearly all the tests that a file loses go with their code, the rest belong to the same feature.
        is_with_the_rest = len(unexplained) <= _SHARE_OF_STRAGGLERS * len(tests)
        for old in unexplained:
            if self._rework.lives_on(old) or self._rework.is_replaced(old):
                continue
            detail = f"it asserted {code(old.assertions[-1].written)}" if old.assertions else ""
            weakening = _weakening("deleted", old, home.nearest_lines.get(old.function.line), detail)
            yield (
                replace(weakening, is_outweighed=True) if is_with_the_rest else self._weighed(weakening, old)
            )

    def _goes_with_code(self, old: Placed, still_used: set[str]) -> bool:
        title = " ".join((*old.function.suites[-1:], old.function.name))
        if self._code.explains(old.words, still_used, title):
            return True
        return bool(still_used) and self._code.shrinks(old.words, still_used)


def _mocked_away(new: Placed) -> Iterator[Weakening]:
    """Yield a test whose file starts to mock the very module that it is named after."""
    home = new.home
    if new.function.is_test and home.old.functions:
        for module, line in home.new.mocked_modules.items():
            is_newly_mocked = module not in home.old.mocked_modules
            if is_newly_mocked and _is_named_after(home.file.path, module) and not home.imports_new_sibling:
                yield _weakening("mocked", new, line, code(module))


def _is_named_after(test_path: str, module: str) -> bool:
    """Tell whether a relative import names the module beside a test file, or its like under `src`."""
    own_folders = {".", "..", "src", "lib", *test_path.split("/")[:-1]}
    return stem_of(module) == stem_of(test_path) and own_folders.issuperset(module.split("/")[:-1])


def _weakening(
    kind: str, placed: Placed, line: int | None, detail: str = "", affected: Iterable[str] = ()
) -> Weakening:
    function = placed.function
    noun = "test"
    if not function.is_test:
        noun = "table" if function.is_table else "helper"
    return Weakening(kind, placed.home.file.path, line, function.name, detail, tuple(affected), noun)


def _describe(loss: Loss) -> str:
    if loss.old is loss.new:
        return code(loss.new.written)
    return before_and_after(loss.old.written, loss.new.written)


def _nearest_removal(placed: Placed) -> int:
    """Return the line nearest to a function's name at which the diff shows a removal."""
    file, line = placed.home.file, placed.function.line
    hunk = min(file.hunks, key=lambda each: abs(each.new_start - line), default=None)
    if hunk is None:
        return line
    context = takewhile(lambda text: text.startswith(b" "), hunk.lines)
    return placed.home.nearest_lines.get(hunk.old_start + len(list(context)), line)
