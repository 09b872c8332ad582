"""Recognises the honest reasons for which a test, an assertion or a case is no longer where it was."""

import re
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from pullgate.analysis.guards.weakened_tests.losses import expects_something_new, still_asserts
from pullgate.analysis.guards.weakened_tests.model import Assertion, Body, ComparedFile, Row, Strength
from pullgate.analysis.guards.weakened_tests.pairing import (
    RELATED_TEST,
    SAME_TEST,
    Pairing,
    Placed,
    are_neighbours,
    similarity,
)
from pullgate.analysis.guards.weakened_tests.removed_code import RemovedCode, words_in
from pullgate.analysis.guards.weakened_tests.shared_assertions import SharedAssertions
from pullgate.analysis.guards.weakened_tests.statements import is_literal

_MATCHER = re.compile(r"(?i:expect|assert|should|xct)|(?:to|is|has)[A-Z]|(?:to|eq|len|if|async|function)$")
_IN_EVERY_TEST = frozenset({"def", "self", "assert", "it", "test", "expect", "const", "func", "fn", "void"})
_NEARBY_LINES = 3
# A test that gains fewer new words than this may only have had an assertion turned into a `print`.
_WORDS_OF_A_REWRITE = 3
# A test lives on in another, such as a table of cases, that has this much of its words.
_ABSORBED = 0.75
# Where the code stays as it is, only tests that grow this many times as much as they shrink are a rework.
_GROWTH_OF_A_REWORK = 3


class _Balance(Struct):
    """Counts what a group of tests gains and loses."""

    renewed_tests: int = 0
    cut_tests: int = 0
    gained_demands: int = 0
    lost_demands: int = 0
    renewed_calls: set[str] = set()

    @property
    def is_renewed(self) -> bool:
        """Tell whether at least as many tests gain a demand as are cut down or deleted."""
        return self.renewed_tests >= max(self.cut_tests, 1)


class Rework:
    """Knows what a change adds to its tests, and what it does to the code under test."""

    def __init__(self, pairing: Pairing, code: RemovedCode, shared: SharedAssertions) -> None:
        self._pairing = pairing
        self._code = code
        self._shared_assertions = shared

    def taken_over(self, old: Placed, new: Placed) -> set[str]:
        """Return the text of the assertions that other functions may now make in a test's place."""
        if not _is_only_cut(old, new):
            return self._added_assertions
        # A test of other inputs may well end in the same assertion, and proves nothing about these.
        # When a test is split, no part is left without assertions.
        may_be_split = bool(new.assertions)
        heirs = (
            other
            for other in self._pairing.sharing_words_with(old)
            if not other.function.is_test or (may_be_split and _has_same_inputs(old, other))
        )
        return {each.text for heir in heirs for each in self._gains.get(heir, ())}

    def is_rewritten(self, before: Body, after: Body, removed: list[Assertion]) -> bool:
        """Tell whether a test is changed to fit the change's code, and is not merely cut down."""
        if not self._code.is_edited or not still_asserts(after):
            return False
        # Assertions that now read the same are counted once, and so seem to be lost.
        if expects_something_new(before, after) or len(after.assertions) >= len(before.assertions):
            return True
        # The test still computes what it used to assert, and now only prints it or lets it pass.
        if all(each.names | each.literals <= after.words for each in removed):
            return False
        gained = words_in(after.words) - words_in(before.words)
        if self._code.introduces(gained):
            return True
        dropped = before.words - after.words
        if dropped and any(dropped <= test.words for test in self._brand_new_tests):
            return True
        return len(gained) >= _WORDS_OF_A_REWRITE and self._code.edits_any(after.words)

    def calls_new_helper(self, before: Body, after: Body) -> bool:
        """Tell whether a test starts to call a function that asserts something."""
        if not self._asserting_helpers.isdisjoint(after.words - before.words):
            return True
        return self._shared_assertions.include_any(after.calls - before.calls)

    def is_absorbed(self, row: Row, source: Placed) -> bool:
        """Tell whether another test that the change touches gains the words of a table's row."""
        others = self._pairing.new_by_word.get(min(row.words, default=""), [])
        holders = (other for other in others if other is not source and row.words <= other.words)
        return any(not row.words <= self._former_words.get(other, frozenset()) for other in holders)

    def lives_on(self, old: Placed) -> bool:
        """Tell whether a test was split up, was merged into another, or has a duplicate in its file."""
        if (old.home, old.function.checksum) in self._running_bodies:
            return True
        if self._is_cut_out_alone(old):
            return False
        # Many tests end in the same assertion, so the rest of the test must turn up too.
        has_same_words = len(old.words & self._words_of_gainers) >= _ABSORBED * len(old.words)
        if old.assertions and old.assertion_texts <= self._added_assertions and has_same_words:
            return True
        if len(old.words & self._words_of_rewrites.get(old.home, set())) >= SAME_TEST * len(old.words):
            return True
        own_words = old.words - _IN_EVERY_TEST
        for new in self._pairing.sharing_words_with(old):
            has_gained = not old.words.isdisjoint(new.words - self._former_words.get(new, frozenset()))
            if (
                new.is_running_test
                and has_gained
                and len(own_words & new.words) >= _ABSORBED * len(own_words)
            ):
                return True
        return False

    def _is_cut_out_alone(self, old: Placed) -> bool:
        """Tell whether a test is the only one to go, and no other test examines all that it did."""
        if self._deleted_count > 1:
            return False
        exercised = self._exercised_by(old)
        needed = _examined(old) | exercised
        is_code_rewritten = not exercised.isdisjoint(self._code.edited_definitions)
        for new in self._pairing.sharing_words_with(old):
            may_succeed_it = are_neighbours(old, new) or (is_code_rewritten and exercised <= new.calls)
            if needed <= new.words or (new in self._brand_new_tests and may_succeed_it):
                return False
        return not needed <= self._words_of_rewrites.get(old.home, set())

    def is_replaced(self, old: Placed) -> bool:
        """Tell whether the code changes, and a new test stands in the old one's place or resembles it."""
        if not self._code.is_edited:
            return False
        place = old.home.nearest_lines.get(old.function.line)
        exercised = self._exercised_by(old)
        for new in self._pairing.sharing_words_with(old):
            if new in self._brand_new_tests and (not exercised or exercised & new.calls):
                is_in_place = (
                    place and new.home is old.home and abs(new.function.line - place) <= _NEARBY_LINES
                )
                is_alike = similarity(old, new) >= RELATED_TEST and (
                    are_neighbours(old, new) or new.home is not old.home
                )
                if is_in_place or is_alike:
                    return True
        return False

    def is_recast(self, old: Placed) -> bool:
        """Tell whether a test makes a firm new demand, for changed code or in a new way."""
        new = self._pairing.successors[old]
        firm = (each for each in self._gains.get(new, ()) if each.strength in (Strength.EXACT, None))
        has_new_demand = any(not each.obstacle for each in firm)
        new_words = words_in(new.words) - words_in(old.words)
        return has_new_demand and (self._code.is_edited or len(new_words) >= _WORDS_OF_A_REWRITE)

    def is_renewed(self, old: Placed) -> bool:
        """Tell whether the change renews the tests of what a test exercised, and doesn't only cut them."""
        exercised = self._exercised_by(old)
        if edited := exercised & self._code.edited_definitions:
            return all(self._balances[name].is_renewed for name in edited)
        balance = self._balances[old.home]
        if not exercised <= balance.renewed_calls:
            return False
        if self._code.edits_subject_of(old.home.file.path):
            return balance.is_renewed
        return balance.gained_demands >= _GROWTH_OF_A_REWORK * max(balance.lost_demands, 1)

    def is_retired(self, old: Placed) -> bool:
        """Tell whether the code that a test exercised loses what the test's title speaks of."""
        title = " ".join((*old.function.suites[-1:], old.function.name))
        return self._code.cuts_feature(title, old.home.file.path, self._exercised_by(old))

    def is_amid_rework(self, old: Placed) -> bool:
        """Tell a test that is part of the work at hand from one that is only cut, far from that work."""
        new = self._pairing.successors.get(old)
        if new and (new.words - old.words or new.function.name != old.function.name):
            return True
        if new and not self._code.changed_words.isdisjoint(words_in(old.words - new.words)):
            return True
        others = (each for each in self._pairing.sharing_words_with(old) if each in self._growth)
        return any(self._renewals(each) and are_neighbours(old, each) for each in others)

    def _exercised_by(self, test: Placed) -> set[str]:
        """Return what a test calls, other than its matchers and the helpers among the tests."""
        return {name for name in test.calls if not _MATCHER.match(name)} - self._helper_names

    @cached_property
    def _balances(self) -> dict[str | ComparedFile, _Balance]:
        """Add up the gains and losses of each file, and of the callers of each name."""
        balances: dict[str | ComparedFile, _Balance] = defaultdict(_Balance)
        for placed, growth in self._growth.items():
            renewals = self._renewals(placed)
            for balance in (balances[placed.home], *(balances[name] for name in placed.calls)):
                balance.renewed_tests += renewals
                balance.cut_tests += growth < 0
                balance.gained_demands += max(growth, 0)
                balance.lost_demands += max(-growth, 0)
            if renewals:
                balances[placed.home].renewed_calls |= placed.calls
        return balances

    def _renewals(self, placed: Placed) -> int:
        """Count a function that gains a firm demand, once for each case that it gains."""
        gains = self._gains.get(placed, ())
        old = self._pairing.predecessors.get(placed)
        # An assertion that replaces an older one may be the very weakening that is being weighed.
        is_longer = self._growth[placed] > 0 and any(map(_is_a_demand, gains))
        is_updated = self._growth[placed] == 0 and any(each.strength == Strength.EXACT for each in gains)
        return max(_row_count(placed) - _row_count(old), int(is_longer or is_updated))

    @cached_property
    def _helper_names(self) -> set[str]:
        return {old.function.name for old in self._pairing.old if not old.function.is_test}

    @cached_property
    def _gains(self) -> dict[Placed, list[Assertion]]:
        """Return the assertions that each running test or helper gains."""
        gains = {}
        for new in self._pairing.new:
            callers = self._pairing.new_by_word.get(new.function.name, ())
            is_called = new.function.is_test or any(each is not new for each in callers)
            if is_called and not new.is_skipped:
                old = self._pairing.predecessors.get(new)
                before = old.assertion_texts if old else set()
                gains[new] = [each for each in new.assertions if each.text not in before]
        return gains

    @cached_property
    def _added_assertions(self) -> set[str]:
        """Return the text of each working assertion that a function has at the head and had not before."""
        return {each.text for gained in self._gains.values() for each in gained}

    @cached_property
    def _deleted_count(self) -> int:
        return sum(old.is_running_test and old not in self._pairing.successors for old in self._pairing.old)

    @cached_property
    def _growth(self) -> dict[Placed, int]:
        """Count the real demands that each touched function gains or loses."""
        growth = {}
        for new in self._gains:
            old = self._pairing.predecessors.get(new)
            if new.function.body:
                growth[new] = _demands(new) - (_demands(old) if old else 0)
        for old in self._pairing.old:
            if old.is_running_test and old not in self._pairing.successors:
                growth[old] = -_demands(old)
        return growth

    @cached_property
    def _words_of_gainers(self) -> set[str]:
        return {word for new, gains in self._gains.items() if gains for word in new.words}

    @cached_property
    def _asserting_helpers(self) -> set[str]:
        return {new.function.name for new in self._pairing.new if not new.function.is_test and new.assertions}

    @cached_property
    def _brand_new_tests(self) -> set[Placed]:
        asserting = {new for new in self._pairing.new if new.is_running_test and new.assertions}
        return asserting.difference(self._former_words)

    @cached_property
    def _words_of_rewrites(self) -> dict[ComparedFile, set[str]]:
        """Return the words of the new tests and helpers of each file that gains both."""
        tests: dict[ComparedFile, set[str]] = defaultdict(set)
        helpers: dict[ComparedFile, set[str]] = defaultdict(set)
        for new in self._pairing.new:
            if new not in self._former_words and not new.is_skipped:
                (tests if new.function.is_test else helpers)[new.home] |= new.words
        return {home: tests[home] | helpers[home] for home in tests.keys() & helpers.keys()}

    @cached_property
    def _running_bodies(self) -> set[tuple[ComparedFile, int]]:
        return {(new.home, new.function.checksum) for new in self._pairing.new if new.is_running_test}

    @cached_property
    def _former_words(self) -> dict[Placed, frozenset[str]]:
        """Return the words that each function had at the base, if it had the same name there."""
        pairs = self._pairing.successors.items()
        return {new: old.words for old, new in pairs if old.function.name == new.function.name}


def _is_only_cut(old: Placed, new: Placed) -> bool:
    """Tell whether a test takes the same steps as before, and has only fewer or other assertions."""
    before, after = old.function.body, new.function.body
    return bool(before and after and before.setup == after.setup and new.function.is_test)


def _has_same_inputs(old: Placed, heir: Placed) -> bool:
    """Tell whether a test runs on the values of an older one, or on a part of them."""
    before, after = _inputs(old), _inputs(heir)
    return before <= after or after <= before


def _inputs(test: Placed) -> set[str]:
    """Return the literals of a test that are in none of its assertions."""
    expected = {literal for each in test.assertions for literal in each.literals}
    return set(filter(is_literal, test.words)) - expected


def _examined(test: Placed) -> set[str]:
    """Return the names and values in a test's assertions."""
    return {word for each in test.assertions for word in each.names | each.literals} & test.words


def _demands(placed: Placed) -> int:
    return sum(map(_is_a_demand, placed.assertions))


def _is_a_demand(assertion: Assertion) -> bool:
    return assertion.strength not in (Strength.TRIVIAL, Strength.WEAK)


def _row_count(placed: Placed | None) -> int:
    return len(placed.function.body.rows) if placed and placed.function.body else 0
