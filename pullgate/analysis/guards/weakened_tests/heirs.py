"""Tells whether the head of a change still verifies what a test did, or puts something in its place."""

import re
from collections import Counter
from collections.abc import Collection
from enum import IntEnum
from functools import cached_property

from pullgate.analysis.guards.weakened_tests.losses import is_a_demand
from pullgate.analysis.guards.weakened_tests.model import Assertion, ComparedFile, Row, Strength
from pullgate.analysis.guards.weakened_tests.pairing import Pairing, Placed, are_neighbours
from pullgate.analysis.guards.weakened_tests.statements import is_literal
from pullgate.analysis.guards.weakened_tests.words import topics_in

_MATCHER = re.compile(r"(?i:expect|assert|should|xct)|(?:to|is|has)[A-Z]|(?:to|eq|len|if|async|function)$")
# A test lives on in others, such as a table of cases, that have this much of it.
_ABSORBED = 0.75
# A test that gains fewer new words than this may only have had an assertion turned into a `print`.
_WORDS_OF_A_REWRITE = 3
_TESTS_OF_A_REWORK = 3
# A word in the names of more tests than this tells none of them apart.
_TESTS_OF_A_TOPIC = 2
_SPACES_OF_A_SENTENCE = 3


class Renewal(IntEnum):
    """Ranks what a change puts in the place of something that a test loses."""

    NONE = 0
    ELSEWHERE = 1
    """This or another test of the same code gains a demand, which may be about something else."""
    IN_PLACE = 2
    """The test is rewritten or replaced, on its own or with the rest of its file."""


class Heirs:
    """Knows what a change adds to its tests."""

    def __init__(self, pairing: Pairing, *, is_code_edited: bool) -> None:
        self._pairing = pairing
        self._is_code_edited = is_code_edited

    def moved_assertions(self, old: Placed, new: Placed) -> set[str]:
        """Return the text of the assertions that other functions may now make in a test's place."""
        heirs = self._pairing.sharing_words_with(old)
        if new.function.is_test and _has_same_steps(old, new):
            # A test of other inputs may well end in the same assertion, and proves nothing about these.
            # When a test is split, no part is left without assertions.
            heirs = [
                heir
                for heir in heirs
                if not heir.function.is_test or (new.assertions and _has_same_inputs(old, heir))
            ]
        return {each.text for heir in heirs for each in self._gains.get(heir, ())}

    def has_moved(self, row: Row, source: Placed) -> bool:
        """Tell whether another test that the change touches gains the words of a table's row."""
        others = self._pairing.new_by_word.get(min(row.words, default=""), [])
        holders = (other for other in others if other is not source and row.words <= other.words)
        return any(row.words & self._gained_words(other) for other in holders)

    def lives_on(self, old: Placed) -> bool:
        """Tell whether a deleted test was split up, was merged into another, or has a duplicate."""
        if not self._running_tests.isdisjoint(_identities(old)):
            return True
        sharers = (new for new in self._pairing.sharing_words_with(old) if new in self._gains)
        heirs = [new for new in sharers if old.words & self._gained_words(new)]
        # The tests of one file have much in common, so it is their inputs and results that must turn up.
        needed = _examined(old) | _inputs(old) | self._exercised_by(old)
        if old.function.body:
            needed -= old.function.body.variables  # The heir is free to name these as it likes.
        found = {word for new in heirs for word in new.words}
        # Tests are merged several at a time, so one that goes alone must turn up in full.
        is_alone = len(self._deleted) == 1
        return bool(needed) and len(needed & found) >= (1 if is_alone else _ABSORBED) * len(needed)

    def renewal_of(self, old: Placed, weakened: Collection[Assertion] = ()) -> Renewal:
        """Return what takes the place of a deleted test, or of a part of one that stays.

        An assertion that stays but is `weakened` is made up for only by a rewrite of its own test.
        """
        new = self._pairing.successors.get(old)
        if new and self._is_rewritten(old, new, weakened):
            return Renewal.IN_PLACE
        if weakened:
            return Renewal.NONE
        if old.home in self._reworked_files:
            return Renewal.IN_PLACE
        exercised = self._exercised_by(old)
        growing = [
            other
            for other in self._pairing.sharing_words_with(old)
            if self._is_renewed(other) and (not exercised or exercised & other.calls)
        ]
        if any(self._may_replace(other, old) for other in growing if other is not new):
            return Renewal.IN_PLACE
        return Renewal.ELSEWHERE if growing else Renewal.NONE

    def _may_replace(self, other: Placed, old: Placed) -> bool:
        """Tell whether a test that gains something is about the same thing as one that loses something."""
        rest = self._pairing.successors.get(old)
        dropped = old.words - rest.words if rest else frozenset()
        takes_it_up = bool(dropped) and dropped <= self._gained_words(other)
        stands_in_its_place = other not in self._pairing.predecessors and are_neighbours(old, other)
        if self._is_code_edited and (takes_it_up or stands_in_its_place):
            return True
        topics = topics_in(old.function.name) & topics_in(other.function.name)
        return any(self._topic_counts[old.home, topic] <= _TESTS_OF_A_TOPIC for topic in topics)

    @cached_property
    def _topic_counts(self) -> Counter[tuple[ComparedFile, str]]:
        """Count the old tests of each file whose names speak of each topic."""
        return Counter(
            (old.home, topic) for old in self._pairing.old for topic in topics_in(old.function.name)
        )

    def _is_rewritten(self, old: Placed, new: Placed, weakened: Collection[Assertion]) -> bool:
        """Tell whether a test shows two signs of a rewrite: new code, a new name, new steps or demands."""
        if not new.assertions:
            return False
        # A test that still computes all that it did has at most turned an assertion into a warning.
        has_other_steps = not old.calls <= new.calls or not _examined(old) <= new.words
        gained = new.words - old.words
        step_words = [word for word in gained if all(word not in each.text for each in new.assertions)]
        signs = [
            self._is_code_edited,
            old.function.name != new.function.name,
            has_other_steps and len(step_words) >= _WORDS_OF_A_REWRITE,
        ]
        demands = [each for each in self._new_demands(new) if each not in weakened]
        if weakened:
            # Beside one looser assertion, another that is inexact is most likely loosened too.
            demands = [each for each in demands if each.strength == Strength.EXACT]
        return sum(signs) + len(demands) >= 2

    def _is_renewed(self, new: Placed) -> bool:
        """Tell whether a function gains a case or a demand."""
        old = self._pairing.predecessors.get(new)
        gains_a_case = new in self._gains and _row_count(new) > (_row_count(old) if old else 0)
        return gains_a_case or bool(self._new_demands(new))

    def _new_demands(self, new: Placed) -> list[Assertion]:
        return [each for each in self._gains.get(new, ()) if is_a_demand(each)]

    @cached_property
    def _reworked_files(self) -> set[ComparedFile]:
        """Return the files in which several tests are written anew, and at least half as many as go."""
        written = Counter(new.home for new in self._gains if self._is_renewed(new))
        in_new_files = sum(count for home, count in written.items() if not home.old.functions)
        lost = Counter(old.home for old in self._deleted)
        reworked = set()
        for home in {old.home for old in self._pairing.old}:
            renewed = written[home] + (in_new_files if lost[home] else 0)
            # New code brings new tests of its own, which make up for no old one.
            extent = lost[home] if self._is_code_edited else renewed
            if extent >= _TESTS_OF_A_REWORK and 2 * renewed >= lost[home]:
                reworked.add(home)
        return reworked

    def _exercised_by(self, test: Placed) -> set[str]:
        """Return what a test calls, other than its matchers and the helpers among the tests."""
        return {name for name in test.calls if not _MATCHER.match(name)} - self._helper_names

    def _gained_words(self, new: Placed) -> frozenset[str]:
        old = self._pairing.predecessors.get(new)
        is_same_function = old is not None and old.function.name == new.function.name
        return new.words - old.words if old and is_same_function else new.words

    @cached_property
    def _helper_names(self) -> set[str]:
        return {old.function.name for old in self._pairing.old if not old.function.is_test}

    @cached_property
    def _deleted(self) -> list[Placed]:
        return [
            old for old in self._pairing.old if old.is_running_test and old not in self._pairing.successors
        ]

    @cached_property
    def _gains(self) -> dict[Placed, list[Assertion]]:
        """Return the assertions that each running test, or helper that is called, gains."""
        gains = {}
        for new in self._pairing.new:
            callers = self._pairing.new_by_word.get(new.function.name, ())
            is_called = (
                new.function.is_test or new.function.is_table or any(each is not new for each in callers)
            )
            if is_called and new.function.body and not new.is_skipped:
                old = self._pairing.predecessors.get(new)
                before = {each.text for each in old.assertions} if old else set()
                gains[new] = [each for each in new.assertions if each.text not in before]
        return gains

    @cached_property
    def _running_tests(self) -> set[object]:
        return {identity for new in self._pairing.new if new.is_running_test for identity in _identities(new)}


def _identities(test: Placed) -> list[object]:
    """Return a test's body and its full name, either of which makes another of its file a duplicate."""
    return [(test.home, test.function.checksum), (test.home, test.function.suites, test.function.name)]


def _has_same_steps(old: Placed, new: Placed) -> bool:
    before, after = old.function.body, new.function.body
    return bool(before and after and before.setup == after.setup)


def _has_same_inputs(old: Placed, heir: Placed) -> bool:
    """Tell whether a test runs on the values of an older one, or on a part of them."""
    before, after = _inputs(old), _inputs(heir)
    return before <= after or after <= before


def _inputs(test: Placed) -> set[str]:
    """Return the literals of a test that are in none of its assertions."""
    return {word for word in test.words if is_literal(word) and not _is_prose(word)} - _examined(test)


def _examined(test: Placed) -> set[str]:
    """Return the names and values in a test's assertions."""
    words = {word for each in test.assertions for word in each.names | each.literals}
    return {word for word in words & test.words if not _is_prose(word)}


def _is_prose(word: str) -> bool:
    """Tell whether a string is a sentence, as docstrings and the messages of assertions are."""
    return word.count(" ") >= _SPACES_OF_A_SENTENCE


def _row_count(placed: Placed) -> int:
    return len(placed.function.body.rows) if placed.function.body else 0
