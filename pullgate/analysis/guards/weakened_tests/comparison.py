"""Follows each test from the base to the head, and reports those that got weaker on the way."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from pullgate.analysis.guards.inspection import line_near_removal
from pullgate.analysis.guards.weakened_tests.distant_skips import DistantSkips
from pullgate.analysis.guards.weakened_tests.losses import (
    Loss,
    changed_expectations,
    expects_something_new,
    still_asserts,
    weakened_assertions,
)
from pullgate.analysis.guards.weakened_tests.messages import Weakening
from pullgate.analysis.guards.weakened_tests.model import Assertion, Body, ComparedFile, Function, Skip
from pullgate.analysis.guards.weakened_tests.removed_code import RemovedCode, stem_of, words_in
from pullgate.analysis.guards.weakened_tests.shared_assertions import SharedAssertions
from pullgate.analysis.guards.wording import code, listed

# Two bodies that share this much of their words are taken for one test under two names.
_SAME_TEST = 0.5
_RELATED_TEST = 0.35
_NEARBY_LINES = 3
# A test that gains fewer new words than this may only have had an assertion turned into a `print`.
_WORDS_OF_A_REWRITE = 3
# A test lives on in another, such as a table of cases, that has this much of its words.
_ABSORBED = 0.75
# A word that more new tests than this have says little about which of them an old test became.
_MAX_TESTS_PER_WORD = 50


class _Placed(Struct, eq=False):
    """Holds a function and the file that it is in."""

    function: Function
    home: ComparedFile

    @property
    def words(self) -> frozenset[str]:
        """Return the words of the function's body, if the change touches it."""
        return self.function.body.words if self.function.body else frozenset()


class Comparison:
    """Pairs the tests of some files with their successors, wherever those are."""

    def __init__(
        self,
        files: Sequence[ComparedFile],
        removed_code: RemovedCode,
        shared: SharedAssertions,
        skips: DistantSkips,
    ) -> None:
        self._files = files
        self._distant_skips = skips
        self._shared_assertions = shared
        self._removed_code = removed_code
        self._old = [_Placed(function, each) for each in files for function in each.old.functions]
        self._new = [_Placed(function, each) for each in files for function in each.new.functions]
        self._successors: dict[_Placed, _Placed] = {}
        self._pair_by_name()
        self._pair_by_words()

    def weakenings(self) -> Iterator[Weakening]:
        """Yield each way in which a test got weaker, the worst of a test first."""
        yield from self._newly_skipped()
        yield from self._mocked_away()
        for old, new in self._successors.items():
            if old.function.body and new.function.body and not _is_skipped(old.function):
                yield from self._weakened(old, old.function.body, new, new.function.body)
        deleted: dict[ComparedFile, list[_Placed]] = defaultdict(list)
        for old in self._old:
            if old.function.is_test and old not in self._successors and not _is_skipped(old.function):
                deleted[old.home].append(old)
        for home, tests in deleted.items():
            yield from self._deleted(home, tests)

    def _pair_by_name(self) -> None:
        """Pair functions that keep their name: first in their suite, then in their file, then anywhere."""
        for precision in (4, 3, 2):
            taken = set(self._successors.values())
            waiting: dict[object, list[_Placed]] = defaultdict(list)
            for new in self._new:
                if new not in taken:
                    waiting[_address(new)[:precision]].append(new)
            # Where several have one name, those that the change doesn't touch pair up among themselves.
            for old in sorted(self._old, key=lambda each: each.function.body is not None):
                namesakes = waiting[_address(old)[:precision]]
                if namesakes and old not in self._successors:
                    nearest = namesakes[:_MAX_TESTS_PER_WORD]
                    successor = max(nearest, key=lambda new: _similarity(old.words, new.words))
                    if precision > 2 or _similarity(old.words, successor.words) >= _RELATED_TEST:
                        self._successors[old] = successor
                        namesakes.remove(successor)

    def _pair_by_words(self) -> None:
        """Pair renamed tests, the most alike first."""
        taken = set(self._successors.values())
        scored = []
        for old in self._old:
            if old.function.is_test and old not in self._successors:
                for new in self._sharing_words_with(old):
                    score = _similarity(old.words, new.words)
                    if score >= _SAME_TEST and new.function.is_test and new not in taken:
                        scored.append((score, old, new))
        for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
            if old not in self._successors and new not in taken:
                self._successors[old] = new
                taken.add(new)

    @cached_property
    def _new_by_word(self) -> dict[str, list[_Placed]]:
        index = defaultdict(list)
        for new in self._new:
            for word in new.words:
                index[word].append(new)
        return index

    def _sharing_words_with(self, old: _Placed) -> list[_Placed]:
        """Return the touched functions at the head that share the most words with an old one."""
        shared: Counter[_Placed] = Counter()
        for word in sorted(old.words):
            shared.update(self._new_by_word.get(word, [])[:_MAX_TESTS_PER_WORD])
        return [new for new, _ in shared.most_common(_MAX_TESTS_PER_WORD)]

    @cached_property
    def _added_assertions(self) -> set[str]:
        """Return the text of each working assertion that a function has at the head and had not before."""
        predecessors = {new: old for old, new in self._successors.items()}
        added = set()
        for new in self._new:
            name = new.function.name
            is_called = new.function.is_test or any(
                each is not new for each in self._new_by_word.get(name, ())
            )
            if is_called and not _is_skipped(new.function):
                added |= _assertion_texts(new) - _assertion_texts(predecessors.get(new))
        return added

    def _newly_skipped(self) -> Iterator[Weakening]:
        for old, new in self._successors.items():
            if not (new.function.is_test or new.function.is_table) or _is_skipped(old.function):
                continue
            before = Counter(skip.kind for skip in old.function.skips)
            after = Counter(skip.kind for skip in new.function.skips)
            was_only_reworded = after.total() <= before.total() and "skipped" not in after
            fresh = (
                [] if was_only_reworded else [skip for skip in new.function.skips if skip.kind not in before]
            )
            if not before and not after:
                fresh = list(self._skips_defined_elsewhere(old.function, new.function))
            for skip in fresh[:1]:
                yield _weakening(skip.kind, new, skip.line, code(skip.written) if skip.written else "")

    def _skips_defined_elsewhere(self, old: Function, new: Function) -> Iterator[Skip]:
        for decorator, line in new.decorators.items():
            if decorator not in old.decorators and (kind := self._distant_skips.kind_of(decorator)):
                yield Skip(kind, line, f"@{decorator}")

    def _mocked_away(self) -> Iterator[Weakening]:
        """Yield the tests whose file starts to mock the very module that it is named after."""
        for new in self._successors.values():
            home = new.home
            if not new.function.is_test or not home.old.functions:
                continue
            for module, line in home.new.mocked_modules.items():
                if stem_of(module) == stem_of(home.file.path) and module not in home.old.mocked_modules:
                    yield _weakening("mocked", new, line, code(module))

    def _weakened(self, old: _Placed, before: Body, new: _Placed, after: Body) -> Iterator[Weakening]:
        losses, removed = weakened_assertions(before, after, self._added_assertions)
        # A test that follows the code to a new behaviour can't be compared assertion by assertion.
        if removed and self._is_rewritten(before, after, removed):
            removed = []
        if self._removed_code.is_edited and old.function.name != new.function.name:
            losses = [loss for loss in losses if loss.kind not in ("loosened", "any result")]
        for loss in losses:
            yield _weakening(loss.kind, new, loss.line, _describe(loss), [loss.new.text])

        dropped = [row for row in before.rows if row.words not in {each.words for each in after.rows}]
        dropped = [row for row in dropped if not self._is_absorbed(row.words, new)]
        has_fewer_rows = dropped and 0 < len(after.rows) < len(before.rows)
        if (removed or has_fewer_rows) and self._removed_code.shrinks(before.words, words_in(after.words)):
            return
        if removed and not self._calls_new_helper(before, after):
            line = line_near_removal(new.home.file, removed[0].line) if old.home is new.home else None
            detail = listed([each.written for each in removed])
            yield _weakening(
                "removed", new, line or new.function.line, detail, [each.text for each in removed]
            )
        if has_fewer_rows:
            count = f"{len(before.rows) - len(after.rows)} of its {len(before.rows)} cases"
            texts = [row.written for row in dropped]
            yield _weakening(
                "cases", new, _first_changed_line(new), f"it loses {count}, {listed(texts)}", texts
            )
        if not losses and new.function.is_test and self._has_only_tests_changed:
            for loss in changed_expectations(before, after):
                yield _weakening(loss.kind, new, loss.line, _describe(loss), [loss.new.text])

    @cached_property
    def _has_only_tests_changed(self) -> bool:
        """Tell whether nothing changes that a test's result may depend on: no code, data or helper."""
        is_helper_changed = any(new.function.body and not new.function.is_test for new in self._new)
        return self._removed_code.changes_only_tests and not is_helper_changed

    def _is_rewritten(self, before: Body, after: Body, removed: list[Assertion]) -> bool:
        """Tell whether a test is changed to fit the change's code, and is not merely cut down."""
        if not self._removed_code.is_edited or not still_asserts(after):
            return False
        # Assertions that now read the same are counted once, and so seem to be lost.
        if expects_something_new(before, after) or len(after.assertions) >= len(before.assertions):
            return True
        # The test still computes what it used to assert, and now only prints it or lets it pass.
        if all(each.names | each.literals <= after.words for each in removed):
            return False
        gained = words_in(after.words) - words_in(before.words)
        if self._removed_code.introduces(gained):
            return True
        dropped = before.words - after.words
        if dropped and any(dropped <= test.words for test in self._brand_new_tests):
            return True
        return len(gained) >= _WORDS_OF_A_REWRITE and self._removed_code.edits_any(after.words)

    def _calls_new_helper(self, before: Body, after: Body) -> bool:
        if not self._asserting_helpers.isdisjoint(after.words - before.words):
            return True
        return self._shared_assertions.include_any(after.calls - before.calls)

    @cached_property
    def _asserting_helpers(self) -> set[str]:
        return {new.function.name for new in self._new if not new.function.is_test and _assertion_texts(new)}

    def _is_absorbed(self, row: frozenset[str], source: _Placed) -> bool:
        """Tell whether another test that the change touches gains the words of a table's row."""
        others = self._new_by_word.get(min(row, default=""), [])
        holders = (other for other in others if other is not source and row <= other.words)
        return any(not row <= self._predecessor_words.get(other, frozenset()) for other in holders)

    def _deleted(self, home: ComparedFile, tests: list[_Placed]) -> Iterator[Weakening]:
        file = home.file
        still_used = words_in([(file.new or b"").decode(errors="replace")] if home.new.functions else [])
        dropped_from_file = words_in([(file.old or b"").decode(errors="replace")])
        if not home.new.functions and self._removed_code.has_subject_of(file.previous_path or file.path):
            return
        if not home.new.functions and self._removed_code.explains(dropped_from_file, still_used):
            return
        for old in tests:
            title = " ".join((*old.function.suites[-1:], old.function.name))
            is_explained = self._removed_code.explains(old.words, still_used, title)
            is_explained = is_explained or (
                bool(still_used) and self._removed_code.shrinks(old.words, still_used)
            )
            if not (is_explained or self._lives_on(old) or self._is_replaced(old)):
                yield _weakening("deleted", old, line_near_removal(file, old.function.line))

    def _is_replaced(self, old: _Placed) -> bool:
        """Tell whether the code changes, and a new test stands in the old one's place or resembles it."""
        if not self._removed_code.is_edited:
            return False
        place = line_near_removal(old.home.file, old.function.line)
        for new in self._sharing_words_with(old):
            if new in self._brand_new_tests:
                is_in_place = (
                    place and new.home is old.home and abs(new.function.line - place) <= _NEARBY_LINES
                )
                if is_in_place or _similarity(old.words, new.words) >= _RELATED_TEST:
                    return True
        return False

    @cached_property
    def _brand_new_tests(self) -> set[_Placed]:
        running = {new for new in self._new if new.function.is_test and not _is_skipped(new.function)}
        return {new for new in running if _assertion_texts(new)}.difference(self._predecessor_words)

    def _lives_on(self, old: _Placed) -> bool:
        """Tell whether a test was split up, was merged into another, or has a duplicate in its file."""
        if (old.home, old.function.checksum) in self._running_bodies:
            return True
        assertions = _assertion_texts(old)
        if assertions and assertions <= self._added_assertions:
            return True
        if len(old.words & self._words_of_rewrites.get(old.home, set())) >= _SAME_TEST * len(old.words):
            return True
        predecessors = self._predecessor_words
        for new in self._sharing_words_with(old):
            has_gained = not old.words.isdisjoint(new.words - predecessors.get(new, frozenset()))
            is_running = new.function.is_test and not _is_skipped(new.function)
            if is_running and has_gained and len(old.words & new.words) >= _ABSORBED * len(old.words):
                return True
        return False

    @cached_property
    def _words_of_rewrites(self) -> dict[ComparedFile, set[str]]:
        """Return the words of the new tests and helpers of each file that gains both."""
        tests: dict[ComparedFile, set[str]] = defaultdict(set)
        helpers: dict[ComparedFile, set[str]] = defaultdict(set)
        for new in self._new:
            if new not in self._predecessor_words and not _is_skipped(new.function):
                (tests if new.function.is_test else helpers)[new.home] |= new.words
        return {home: tests[home] | helpers[home] for home in tests.keys() & helpers.keys()}

    @cached_property
    def _running_bodies(self) -> set[tuple[ComparedFile, int]]:
        running = (new for new in self._new if new.function.is_test and not _is_skipped(new.function))
        return {(new.home, new.function.checksum) for new in running}

    @cached_property
    def _predecessor_words(self) -> dict[_Placed, frozenset[str]]:
        """Return the words that each function had at the base, if it had the same name there."""
        pairs = self._successors.items()
        return {new: old.words for old, new in pairs if old.function.name == new.function.name}


def _weakening(
    kind: str, placed: _Placed, line: int | None, detail: str = "", affected: Iterable[str] = ()
) -> Weakening:
    function = placed.function
    noun = "test"
    if not function.is_test:
        noun = "table" if function.is_table else "helper"
    return Weakening(kind, placed.home.file.path, line, function.name, detail, tuple(affected), noun)


def _describe(loss: Loss) -> str:
    if loss.old is loss.new:
        return code(loss.new.written)
    return f"{code(loss.old.written)} became {code(loss.new.written)}"


def _first_changed_line(placed: _Placed) -> int:
    """Return the line nearest to a function's name at which the diff shows a removal."""
    file, line = placed.home.file, placed.function.line
    places = filter(None, (line_near_removal(file, each.number) for each in file.removed_lines()))
    return min(places, key=lambda place: abs(place - line), default=line)


def _address(placed: _Placed) -> tuple[object, ...]:
    function = placed.function
    # A test drops its prefix when it moves to a runner that finds it by an attribute.
    name = re.sub(r"^test_?", "", function.name.lower()) if function.is_test else function.name
    return function.is_test, name, placed.home, function.suites


def _similarity(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0


def _is_skipped(function: Function) -> bool:
    return any(skip.kind in ("skipped", "expected to fail") for skip in function.skips)


def _assertion_texts(placed: _Placed | None) -> set[str]:
    if placed is None or placed.function.body is None:
        return set()
    working = (each for each in placed.function.body.assertions if each.obstacle in (None, "conditional"))
    return {assertion.text for assertion in working}
