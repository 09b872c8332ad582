"""Finds the successor of each test at the head of a change, wherever it went and whatever its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.guards.weakened_tests.model import Assertion, ComparedFile, Function
from pullgate.analysis.guards.weakened_tests.words import parts_in

# Two bodies that share this much of their words are taken for one test under two names.
SAME_TEST = 0.5
RELATED_TEST = 0.35
# The tests of one file have much in common, so one with another name in another place needs this much.
_TWIN_TEST = 0.8
_NEARBY_LINES = 30
# A word that more new tests than this have says little about which of them an old test became.
_MAX_TESTS_PER_WORD = 50
_NEVER_COUNTS = ("skipped", "expected to fail", "hidden by a later test of the same name")


class Placed(Struct, eq=False):
    """Holds a function and the file that it is in."""

    function: Function
    home: ComparedFile

    @property
    def words(self) -> frozenset[str]:
        """Return the words of the function's body, if the change touches it."""
        return self.function.body.words if self.function.body else frozenset()

    @property
    def calls(self) -> frozenset[str]:
        """Return the names that the function calls, if the change touches it."""
        return self.function.body.calls if self.function.body else frozenset()

    @property
    def assertions(self) -> list[Assertion]:
        """Return the assertions that can fail the function, if the change touches it."""
        found = self.function.body.assertions if self.function.body else ()
        return [each for each in found if each.obstacle in (None, "conditional")]

    @property
    def is_skipped(self) -> bool:
        """Tell whether the function's result never counts."""
        return any(skip.kind in _NEVER_COUNTS for skip in self.function.skips)

    @property
    def is_running_test(self) -> bool:
        """Tell whether the function is a test whose result counts."""
        return self.function.is_test and not self.is_skipped


class Pairing:
    """Holds the functions of some files before and after a change, and the `successors` of the former."""

    def __init__(self, files: Sequence[ComparedFile]) -> None:
        self.old = [Placed(function, each) for each in files for function in each.old.functions]
        self.new = [Placed(function, each) for each in files for function in each.new.functions]
        self.successors: dict[Placed, Placed] = {}
        self._pair_by_name()
        self._forget_neighbours()
        self._pair_by_words()
        self.predecessors = {new: old for old, new in self.successors.items()}

    @cached_property
    def new_by_word(self) -> dict[str, list[Placed]]:
        """Return the touched functions at the head that hold each word."""
        index = defaultdict(list)
        for new in self.new:
            for word in new.words:
                index[word].append(new)
        return index

    def sharing_words_with(self, old: Placed) -> list[Placed]:
        """Return the touched functions at the head that share the most words with an old one."""
        shared: Counter[Placed] = Counter()
        for word in sorted(old.words):
            shared.update(self.new_by_word.get(word, [])[:_MAX_TESTS_PER_WORD])
        return [new for new, _ in shared.most_common(_MAX_TESTS_PER_WORD)]

    def _pair_by_name(self) -> None:
        """Pair functions that keep their name: first in their suite, then in their file, then anywhere."""
        for precision in (4, 3, 2):
            taken = set(self.successors.values())
            waiting: dict[object, list[Placed]] = defaultdict(list)
            for new in self.new:
                if new not in taken:
                    waiting[_address(new)[:precision]].append(new)
            # Where several have one name, those that the change doesn't touch pair up among themselves.
            for old in sorted(self.old, key=lambda each: each.function.body is not None):
                namesakes = waiting[_address(old)[:precision]]
                if namesakes and old not in self.successors:
                    nearest = namesakes[:_MAX_TESTS_PER_WORD]
                    successor = max(nearest, key=lambda new: similarity(old, new))
                    if precision > 2 or similarity(old, successor) >= RELATED_TEST:
                        self.successors[old] = successor
                        namesakes.remove(successor)

    def _forget_neighbours(self) -> None:
        """Treat a function as untouched if it was read only because one version borders on a change."""
        for old, new in self.successors.items():
            if old.function.body is None and old.function.checksum == new.function.checksum:
                skips = tuple(skip for skip in new.function.skips if not skip.is_in_body)
                new.function = replace(new.function, body=None, skips=skips)

    def _pair_by_words(self) -> None:
        """Pair renamed tests, the most alike first."""
        taken = set(self.successors.values())
        scored = []
        for old in self.old:
            if old.function.is_test and old not in self.successors:
                for new in self.sharing_words_with(old):
                    score = similarity(old, new)
                    if score >= _needed_for_a_rename(old, new) and new.function.is_test and new not in taken:
                        scored.append((score, old, new))
        for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
            if old not in self.successors and new not in taken:
                self.successors[old] = new
                taken.add(new)


def similarity(first: Placed, second: Placed) -> float:
    """Return the share of their words that two functions have in common."""
    either = first.words | second.words
    return len(first.words & second.words) / len(either) if either else 1.0


def are_neighbours(old: Placed, new: Placed) -> bool:
    """Tell whether a new test stands near the place of an old one, or is named much like it."""
    place = old.home.nearest_lines.get(old.function.line)
    if place and old.home is new.home and abs(new.function.line - place) <= _NEARBY_LINES:
        return True
    return _have_like_names(old, new, SAME_TEST)


def _needed_for_a_rename(old: Placed, new: Placed) -> float:
    """Return how alike two tests of different names must be to count as one."""
    if old.home is not new.home:
        return SAME_TEST
    place = old.home.nearest_lines.get(old.function.line)
    if place == new.function.line and _have_like_names(old, new, RELATED_TEST):
        return RELATED_TEST
    return SAME_TEST if are_neighbours(old, new) else _TWIN_TEST


def _have_like_names(old: Placed, new: Placed, share: float) -> bool:
    first, second = (parts_in([each.function.name]) - {"test", "should"} for each in (old, new))
    return len(first & second) >= share * len(first | second) > 0


def _address(placed: Placed) -> tuple[object, ...]:
    function = placed.function
    # A test drops its prefix when it moves to a runner that finds it by an attribute.
    name = (
        re.sub(r"^test_?(?:that_?)?|[_ ]", "", function.name.lower()) if function.is_test else function.name
    )
    return function.is_test, name, placed.home, function.suites
