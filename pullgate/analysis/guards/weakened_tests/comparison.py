"""Follows each test from the base to the head, and reports those that got weaker on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from pullgate.analysis.guards.weakened_tests.distant_skips import DistantSkips
from pullgate.analysis.guards.weakened_tests.heirs import Heirs, Renewal
from pullgate.analysis.guards.weakened_tests.losses import (
    Loss,
    changed_expectations,
    is_a_formality,
    weakened_assertions,
)
from pullgate.analysis.guards.weakened_tests.messages import Certainty, Weakening
from pullgate.analysis.guards.weakened_tests.model import Assertion, Body, ComparedFile, Function, Skip
from pullgate.analysis.guards.weakened_tests.pairing import Pairing, Placed
from pullgate.analysis.guards.weakened_tests.shared_assertions import SharedAssertions
from pullgate.analysis.guards.weakened_tests.tested_code import Fate, Subject, TestedCode
from pullgate.analysis.guards.weakened_tests.words import stem_of, words_in
from pullgate.analysis.guards.wording import before_and_after, code, listed

# A careless edit only takes away, from a test whose code stays. Maintenance follows the code, or puts
# something in the place of what it takes. Each row is by `Renewal`: none, elsewhere, in place.
_CERTAINTY = {
    Fate.UNTOUCHED: (Certainty.CERTAIN, Certainty.POSSIBLE, Certainty.DOUBTFUL),
    Fate.EDITED: (Certainty.CERTAIN, Certainty.POSSIBLE, Certainty.NONE),
    Fate.REWRITTEN: (Certainty.LIKELY, Certainty.DOUBTFUL, Certainty.NONE),
    Fate.CUT: (Certainty.DOUBTFUL, Certainty.DOUBTFUL, Certainty.NONE),
    Fate.FOLLOWED: (Certainty.NONE, Certainty.NONE, Certainty.NONE),
}
# An honest rework may do these to an assertion that stays. Nothing honest needs a caught or a trivial one.
_MAY_BE_REWORK = ("loosened", "any result", "tolerance", "range", "conditional")
_SHARE_OF_A_FEATURE = 0.5


class Comparison:
    """Compares the tests of some files with their successors."""

    def __init__(
        self, files: Sequence[ComparedFile], code: TestedCode, shared: SharedAssertions, skips: DistantSkips
    ) -> None:
        self._pairing = Pairing(files)
        self._heirs = Heirs(self._pairing, is_code_edited=code.is_edited)
        self._code = code
        self._shared_assertions = shared
        self._distant_skips = skips

    def weakenings(self) -> list[Weakening]:
        """Return each way in which a test got weaker, the worst of a test first."""
        found: list[Weakening] = []
        deleted: dict[ComparedFile, list[Placed]] = defaultdict(list)
        for old in self._pairing.old:
            new = self._pairing.successors.get(old)
            if new is None and old.is_running_test:
                deleted[old.home].append(old)
            elif new and not old.is_skipped:
                found += self._newly_skipped(old.function, new)
                found += _mocked_away(new)
                if old.function.body and new.function.body:
                    found += self._weakened(old, old.function.body, new, new.function.body)
        for home, tests in deleted.items():
            found += self._deleted(home, tests)
        return [each for each in found if each.certainty != Certainty.NONE]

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
            if skip.kind == "built only on a condition" and self._code.uses_more_of("cfg"):
                # Rust's tests follow their code behind a feature.
                weakening = replace(weakening, certainty=Certainty.DOUBTFUL)
            elif skip.kind == "retried until it passes":
                weakening = replace(weakening, certainty=Certainty.LIKELY)
            yield weakening

    def _skips_defined_elsewhere(self, old: Function, new: Function) -> Iterator[Skip]:
        for decorator, line in new.decorators.items():
            if decorator not in old.decorators and (kind := self._distant_skips.kind_of(decorator)):
                yield Skip(kind, line, f"@{decorator}")

    def _weakened(self, old: Placed, before: Body, new: Placed, after: Body) -> Iterator[Weakening]:
        losses, removed = weakened_assertions(before, after, self._heirs.moved_assertions(old, new))
        # A helper gains a condition when it is made to serve more callers.
        if not new.function.is_test:
            losses = [loss for loss in losses if loss.kind != "conditional"]
        if not losses and new.function.is_test and self._has_only_tests_changed:
            losses = changed_expectations(before, after)
        weakened = {loss.new for loss in losses}
        for loss in losses:
            weakening = _weakening(loss.kind, new, loss.line, _describe(loss), [loss.new.text])
            yield replace(weakening, certainty=self._certainty_of_loss(loss, old, weakened))

        if removed and not self._shared_assertions.include_any(after.calls - before.calls):
            line = new.home.nearest_lines.get(removed[0].line) if old.home is new.home else None
            detail = listed([each.written for each in removed])
            texts = [each.text for each in removed]
            weakening = _weakening("removed", new, line or new.function.line, detail, texts)
            if _are_commented_out(removed, new.home):
                yield weakening
            else:
                yield replace(weakening, certainty=self._certainty_of_cut(old, new))
        if dropped_rows := self._dropped_rows(before, new, after):
            ran, run = (sum(not row.is_skipped for row in body.rows) for body in (before, after))
            detail = f"it loses {ran - run} of its {ran} cases, such as {code(dropped_rows[0])}"
            weakening = _weakening("cases", new, _nearest_removal(new), detail, dropped_rows)
            yield replace(weakening, certainty=self._certainty_of_cut(old, new))

    def _certainty_of_loss(self, loss: Loss, old: Placed, weakened: set[Assertion]) -> Certainty:
        """Weigh an assertion that stays but demands less."""
        if loss.kind == "expected":
            return Certainty.LIKELY  # Correcting a wrong expectation looks just the same.
        if loss.kind not in _MAY_BE_REWORK:
            return Certainty.CERTAIN
        # What the assertion is about still exists, so no removal of code explains this.
        fate = min(self._fate(old, set(words_in(old.words))), Fate.REWRITTEN)
        return _CERTAINTY[fate][self._heirs.renewal_of(old, weakened)]

    def _certainty_of_cut(self, old: Placed, new: Placed) -> Certainty:
        """Weigh the loss of some of a test's assertions or cases."""
        if any("fixture" in decorator for decorator in new.function.decorators):
            return Certainty.DOUBTFUL  # It only checks the set-up.
        fate = self._fate(old, set(words_in(new.words)))
        if new.function.is_test and old.assertions and not new.assertions:
            # A test that goes on running with nothing to assert has not followed its code anywhere.
            return _CERTAINTY[min(fate, Fate.REWRITTEN)][Renewal.NONE]
        return _CERTAINTY[fate][self._heirs.renewal_of(old)]

    def _fate(self, old: Placed, still_used: set[str]) -> Fate:
        """Return what happens to a test's code. The words that are `still_used` name nothing removed."""
        new = self._pairing.successors.get(old)
        title = "" if new else " ".join((*old.function.suites[-1:], old.function.name))
        before = set(words_in(old.words))
        gained = set(words_in(new.words)) - before if new else set()
        return self._code.fate_of(
            Subject(old.home.file.old_path, title, old.calls, before - still_used, gained)
        )

    def _dropped_rows(self, before: Body, new: Placed, after: Body) -> list[str]:
        """Return the text of the rows that a table loses or skips, if fewer of its rows run."""
        ran, run = ([row for row in body.rows if not row.is_skipped] for body in (before, after))
        if not after.rows or len(run) >= len(ran):
            return []
        # A row may be written in another way, as long as its words are left with as many different rows.
        before_rows, after_rows = ({row.tokens: row.words for row in rows} for rows in (ran, run))
        fewer = Counter(before_rows.values()) - Counter(after_rows.values())
        dropped = (row for row in ran if row.words in fewer and row.tokens not in after_rows)
        return [row.written for row in dropped if not self._heirs.has_moved(row, new)]

    @cached_property
    def _has_only_tests_changed(self) -> bool:
        """Tell whether nothing changes that a test's result may depend on: no code, data or helper."""
        is_helper_changed = any(new.function.body and not new.function.is_test for new in self._pairing.new)
        return self._code.changes_only_tests and not is_helper_changed

    def _deleted(self, home: ComparedFile, tests: list[Placed]) -> Iterator[Weakening]:
        before, after = ((text or b"").decode(errors="replace") for text in (home.file.old, home.file.new))
        if not home.new.functions and self._code.deletes_subject_of(home.file.old_path, before):
            return
        still_used = set(words_in([after])) if home.new.functions else self._code.remaining_words
        fates = {old: self._fate(old, still_used) for old in tests}
        # When most tests that a file loses go with their code, the rest belong to the same feature.
        explained = sum(fate >= Fate.CUT for fate in fates.values())
        least = Fate.CUT if explained > _SHARE_OF_A_FEATURE * len(tests) else Fate.UNTOUCHED
        for old, fate in fates.items():
            certainty = _CERTAINTY[max(fate, least)][self._heirs.renewal_of(old)]
            if _are_commented_out(old.assertions, home):
                certainty = Certainty.CERTAIN
            if certainty == Certainty.NONE or self._heirs.lives_on(old):
                continue
            if _verified_little(old):
                certainty = min(certainty, Certainty.DOUBTFUL)
            detail = f"it asserted {code(old.assertions[-1].written)}" if old.assertions else ""
            weakening = _weakening("deleted", old, home.nearest_lines.get(old.function.line), detail)
            yield replace(weakening, certainty=certainty)


def _are_commented_out(assertions: Sequence[Assertion], home: ComparedFile) -> bool:
    """Tell whether assertions stay in their file as comments, which nobody does with what is obsolete."""
    first_lines = (each.written.partition("\n")[0].rstrip("{:; \r") for each in assertions)
    return bool(assertions) and all(line in home.added_comments for line in first_lines)


def _verified_little(test: Placed) -> bool:
    """Tell whether a test has assertions, and none says what a value is."""
    assertions = test.function.body.assertions if test.function.body else ()
    return bool(assertions) and all(map(is_a_formality, assertions))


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
