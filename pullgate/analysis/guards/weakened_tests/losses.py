"""Compares the assertions of a test before and after a change."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from msgspec import Struct

from pullgate.analysis.guards.weakened_tests.model import Assertion, Body, Strength

# A tolerance below this only allows for the rounding of floating point.
_ROUNDING = 1e-4
# An assertion's successor is looked for among so many new ones on each side, which bounds the work.
_REACH = 50
# These wrap or describe a value in an assertion, and are not what it is about.
_NOT_A_SUBJECT = frozenset(
    {"len", "length", "size", "isinstance", "instanceof", "typeof", "str", "int", "list", "dict", "float"}
    | {"expect", "any", "anything", "objectContaining", "stringContaining", "String", "Number", "Object"}
    | {"pytest", "approx", "abs", "rel", "t", "strings", "Contains", "is_some", "is_ok", "Exception"}
)

_PLACEHOLDER = re.compile(r"\bexpect \. (?:any|\w+Containing)|\bANY\b")
_IS_PRESENT = re.compile(
    r"""
      (?i: not \W* (?: to \W* )? (?: be \W* )? (?: none | null | nil | undefined | empty ) )
    | (?i: is_?instance | instance_?of | typeof | hasattr | callable | toBeDefined )
    | !==?\ (?: null | undefined ) \b
    | \b (?: len\ [\w .]+ | length ) \ (?: > | \.\ toBeGreaterThan ) \ 0\b | ^ assert\ \w+ $
    """,
    re.VERBOSE,
)
# JavaScript's supertest and Rust's assert_cmd chain all that they expect to the call that they examine.
_CHAIN = re.compile(r"\)\s*\.(?:expect|assert)\(")
# A regular expression without an anchor, or a predicate, accepts more than one string.
_OPEN_PATTERN = re.compile(
    r"""
      \.expect\( (?: [^()]* , )? \s* / [^/*^]
    | \.std (?: out | err ) \( \s* [\w:]* (?: contains | starts_with | ends_with | is_match ) \(
    """,
    re.VERBOSE,
)
_BOOLEANS = frozenset({"true", "false"})
_NULLS = frozenset({"none", "null", "nil", "undefined"})
_HANDLERS = frozenset({"catch", "except", "rescue"})
# Each pair holds a strict assertion and a matcher that is written for the same purpose.
_IDIOMS = (
    (r"\b(?:call_?[cC]ount|toHaveBeenCalledTimes|calls)\b.* 1\b", r"(?i)called_?once"),
    (r"\b(?:type|typeof|__class__|getClass)\b", r"(?i)instance|typeof"),
    (r"\b200\b", r"\bassertOk\b"),
)


class Loss(Struct, frozen=True):
    """Describes an assertion that stays, but demands less."""

    kind: str
    line: int
    """A line at the head."""
    old: Assertion
    new: Assertion


def weakened_assertions(old: Body, new: Body, moved: Collection[str]) -> tuple[list[Loss], list[Assertion]]:
    """Return how the assertions got weaker, and those that are gone with nothing in their place.

    `moved` holds the text of the assertions that another test or a helper takes over.
    """
    before = {each.text: each for each in reversed(old.assertions)}
    after = {each.text: each for each in reversed(new.assertions)}
    losses = list(_new_obstacles(old, new))
    lost = [each for text, each in before.items() if text not in after]
    lost = [each for each in reversed(lost) if _counts(each)]
    gained = [each for text, each in reversed(after.items()) if text not in before]
    if old.setup == new.setup:
        lost += _lost_repeats(old, new)
    if "done" in old.words - new.words:
        # With `await` in place of a callback, an error fails the test by itself.
        lost = [each for each in lost if not each.text.startswith("if ")]

    merged = [each for each in gained if _counts(each) and each.strength != Strength.WEAK]
    has_become_a_table = bool(merged) and len(new.rows) - len(old.rows) >= len(lost)
    has_lost_handler = not _HANDLERS.isdisjoint(old.words - new.words)
    has_become_raises = has_lost_handler and any(each.is_about_an_error for each in merged)

    unanswered = []
    used: set[str] = set()
    for index, assertion in enumerate(lost):
        nearby = [each for each in gained[max(index - _REACH, 0) : index + _REACH] if each.text not in used]
        successors = [each for each in nearby if _has_same_subject(assertion, each)]
        verdicts = [_loosening(assertion, each) for each in successors]
        if _checks_message_apart(assertion, successors, gained):
            continue
        if successors and all(verdicts) and not _is_split(assertion, successors):
            losses += filter(None, verdicts[:1])
        elif assertion.text in moved:
            continue
        elif not successors:
            unanswered.append(assertion)
        elif not any(each.is_repeated for each in successors):
            as_strict = [each for each, verdict in zip(successors, verdicts, strict=True) if not verdict]
            used.add(_closest(assertion, as_strict or successors).text)
    weakened_lines = {loss.line for loss in losses}
    gained = [each for each in gained if each.text not in used and each.line not in weakened_lines]

    real = [each for each in gained if _counts(each)]
    trivial = [each for each in gained if each.strength == Strength.TRIVIAL]
    if unanswered and trivial and len(real) < len(unanswered):
        return [*losses, Loss("trivial", trivial[0].line, unanswered[0], trivial[0])], []
    is_condensed = has_become_a_table or has_become_raises
    if is_condensed or any(each.is_repeated for each in real) or len(real) >= len(unanswered):
        return losses, []
    unanswered = [each for each in unanswered if not any(_is_part_of(each, whole) for whole in merged)]
    return losses, [each for each in unanswered if not _is_implied(each, new)]


def _checks_message_apart(old: Assertion, successors: list[Assertion], gained: list[Assertion]) -> bool:
    """Tell whether a test expects the same error as before, and now has an assertion for its message."""
    if not old.is_about_an_error or not old.literals:
        return False
    expects_same_error = any(old.names - {"match"} <= each.names for each in successors)
    return expects_same_error and any(old.literals <= each.literals for each in gained if is_a_demand(each))


def _closest(old: Assertion, candidates: list[Assertion]) -> Assertion:
    """Return the candidate most like an assertion, which leaves the others to those that they replace."""
    words = old.names | old.literals
    return min(candidates, key=lambda each: len(words ^ (each.names | each.literals)))


def _lost_repeats(old: Body, new: Body) -> list[Assertion]:
    """Return the assertions that a test made after each of several steps, and now makes less often."""
    # To repeat an assertion with no step between adds nothing.
    occasions = ({(each.text, each.steps_before) for each in body.assertions} for body in (old, new))
    before, after = (Counter(text for text, _ in each) for each in occasions)
    latest = {each.text: each for each in old.assertions if _counts(each)}
    return [each for text, each in latest.items() if 0 < after[text] < before[text]]


def changed_expectations(old: Body, new: Body) -> list[Loss]:
    """Return the assertions that expect another literal, if the test does all else as it did."""
    if len(old.assertions) != len(new.assertions) or old.setup != new.setup:
        return []
    changed = [
        pair for pair in zip(old.assertions, new.assertions, strict=True) if pair[0].text != pair[1].text
    ]
    for before, after in changed:
        is_same_subject = before.text.replace(before.expected, "") == after.text.replace(after.expected, "")
        if not (before.expected and after.expected and is_same_subject and before.strength == Strength.EXACT):
            return []
    # A test that pins the version has to follow each release, and no bug makes up a version.
    changed = [pair for pair in changed if not re.fullmatch(r'"v?\d+\.\d+\.\d+\S*', pair[1].expected)]
    return [Loss("expected", after.line, before, after) for before, after in changed]


def is_a_demand(assertion: Assertion) -> bool:
    """Tell whether an assertion rules out more than a missing value."""
    return _counts(assertion) and assertion.strength != Strength.WEAK


def is_a_formality(assertion: Assertion) -> bool:
    """Tell whether an assertion only says that a value is there or has a type, or can't fail at all."""
    if not _counts(assertion):
        return True
    is_weak = assertion.strength == Strength.WEAK and not assertion.is_about_an_error
    before_any_string = assertion.text.partition(' "')[0]
    return is_weak and _IS_PRESENT.search(before_any_string) is not None


def _is_part_of(old: Assertion, new: Assertion) -> bool:
    """Tell whether an assertion was joined with others, as by `and`."""
    return old.names - _NOT_A_SUBJECT <= new.names and old.literals <= new.literals


def _counts(assertion: Assertion) -> bool:
    return assertion.strength != Strength.TRIVIAL and assertion.obstacle not in ("caught", "unreachable")


def _new_obstacles(old: Body, new: Body) -> Iterator[Loss]:
    """Yield a loss for each assertion that stays, but can no longer be relied on to fail the test."""
    free_before = {each.text for each in old.assertions if not each.obstacle}
    counted_before = {each.text for each in old.assertions if _counts(each)}
    free_after = {each.text for each in new.assertions if not each.obstacle}
    obstacles_before = {each.obstacle for each in old.assertions}
    newly_free = free_after - free_before
    gained = (each for each in new.assertions if each.text in newly_free and _counts(each))
    last_gained_line = max((each.line for each in gained), default=0)
    for assertion in new.assertions:
        if not assertion.obstacle or assertion.text in free_after:
            continue
        # A loop may pass over some items, if a new assertion after it counts the others.
        if (
            assertion.obstacle == "conditional"
            and assertion.is_repeated
            and assertion.line < last_gained_line
        ):
            continue
        is_new_kind = assertion.obstacle != "conditional" and assertion.obstacle not in obstacles_before
        if assertion.text in free_before or (is_new_kind and assertion.text in counted_before):
            yield Loss(assertion.obstacle, assertion.obstacle_line, assertion, assertion)


def _has_same_subject(old: Assertion, new: Assertion) -> bool:
    if old.is_about_an_error or new.is_about_an_error:
        return old.is_about_an_error and new.is_about_an_error
    subject = new.names - _NOT_A_SUBJECT
    if not subject:
        has_a_subject = bool(new.names) or _CHAIN.search(new.written) is not None
        return has_a_subject and new.text.split()[:3] == old.text.split()[:3]
    return subject <= old.names or (bool(old.names) and old.names - _NOT_A_SUBJECT <= subject)


def _loosening(old: Assertion, new: Assertion) -> Loss | None:
    # A new `f() == f()` may test that `f` is stable, but not when it takes the place of an expected value.
    if new.strength == Strength.TRIVIAL or (new.compares_with_itself and not old.compares_with_itself):
        return Loss("trivial", new.line, old, new)
    if new.tolerance is not None and (old.tolerance is not None or old.strength == Strength.EXACT):
        if new.tolerance > (old.tolerance or _ROUNDING):
            return Loss("tolerance", new.line, old, new)
        return None
    if old.bound is not None and new.bound is not None and _without_numbers(old) == _without_numbers(new):
        if new.bound > old.bound:
            return Loss("range", new.line, old, new)
        return None
    ways = (_accepts_more_errors, _gains_an_alternative, _only_counts_now, _expects_less_of_a_reply)
    if any(is_looser(old, new) for is_looser in ways):
        return Loss("loosened", new.line, old, new)
    if old.strength is None or new.strength is None or new.strength >= old.strength:
        return None
    if _says_the_same(old, new):
        return None
    takes_either_boolean = bool(new.literals & _NULLS or (new.names - old.names) & {"bool", "Boolean"})
    if old.literals and old.literals <= _BOOLEANS and takes_either_boolean:
        return Loss("any result", new.line, old, new)
    # `x == True` and `x` say the same of a predicate, and `x == None` to `x != None` is another expectation.
    if old.literals and old.literals <= _BOOLEANS | _NULLS:
        return None
    if "true" in old.literals and old.literals - {"true"} <= new.literals:
        return None
    # A placeholder for a field or an argument that is new takes nothing from those that were pinned.
    if _PLACEHOLDER.search(new.text) and old.literals <= new.literals and old.names <= new.names:
        return None
    return Loss("any result" if new.strength == Strength.WEAK else "loosened", new.line, old, new)


def _accepts_more_errors(old: Assertion, new: Assertion) -> bool:
    more = new.names - old.names
    are_errors = bool(more) and all(re.fullmatch(r"\w+(?:Error|Exception)", name) for name in more)
    return old.is_about_an_error and old.strength == new.strength and old.names < new.names and are_errors


def _gains_an_alternative(old: Assertion, new: Assertion) -> bool:
    """Tell whether an assertion keeps every way to pass, and gains another."""
    if old.strength != Strength.PARTIAL or new.strength != Strength.PARTIAL:
        return False
    return old.names <= new.names and old.literals <= new.literals and new.alternatives > old.alternatives


def _only_counts_now(old: Assertion, new: Assertion) -> bool:
    """Tell whether the comparison of a list's items has become one of its length."""
    had_items = re.fullmatch(r"\[ .+ \]", old.expected) is not None
    return had_items and re.search(r"\b(?:len|length|size|toHaveLength)\b", new.text) is not None


def _expects_less_of_a_reply(old: Assertion, new: Assertion) -> bool:
    """Tell whether a chain such as `.expect(200, "OK")` drops a value, or puts a pattern in its place."""
    old_request, new_request = (re.split(r" \. (?:expect|assert) ", each.text)[0] for each in (old, new))
    if not _CHAIN.search(old.written) or old_request != new_request or old.literals <= new.literals:
        return False
    only_drops = new.literals < old.literals and new.names <= old.names and len(new.text) < len(old.text)
    return only_drops or len(_OPEN_PATTERN.findall(new.written)) > len(_OPEN_PATTERN.findall(old.written))


def _is_split(old: Assertion, successors: list[Assertion]) -> bool:
    """Tell whether a chain is split into several, which together expect all of its values."""
    kept = {literal for each in successors for literal in each.literals}
    return _CHAIN.search(old.written) is not None and len(successors) > 1 and old.literals <= kept


def _says_the_same(old: Assertion, new: Assertion) -> bool:
    """Tell whether a matcher that ranks lower is only the usual way to write the old assertion."""
    if "toMatchObject" in new.text:
        return not old.is_repeated and old.literals <= new.literals
    for strict, matcher in _IDIOMS:
        # The subject of both may hold the same word, as in `Format(typeof(T))`.
        is_new_matcher = set(re.findall(matcher, new.text)) - set(re.findall(matcher, old.text))
        if is_new_matcher and re.search(strict, old.text):
            return True
    return False


def _is_implied(old: Assertion, new: Body) -> bool:
    """Tell whether a weak assertion adds nothing to those that stay."""
    # A value that is missing or of another type fails the assertions on what the test takes from it.
    if is_a_formality(old) and any(is_a_demand(each) and not each.obstacle for each in new.assertions):
        return True
    subject = old.names - _NOT_A_SUBJECT
    stronger = (each for each in new.assertions if each.strength != Strength.WEAK or subject < each.names)
    return old.strength == Strength.WEAK and any(subject <= each.names for each in stronger)


def _without_numbers(assertion: Assertion) -> str:
    return re.sub(r"\b\d[\w.]*(?:-\d+)?", "", assertion.text)
