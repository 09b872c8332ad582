"""Turns the weakenings of single tests into comments, with one comment for each cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.finding import MAX_RELATED, Related
from pullgate.analysis.guards.inspection import Concern
from pullgate.analysis.guards.wording import code, listed
from pullgate.analysis.secrets import mask

# What happened to one test, and to several. The kinds that are not here are skips.
_PHRASES = {
    "deleted": (
        "is gone, and no other test takes its place",
        "are gone, and no other tests take their place",
    ),
    "caught": (
        "now catches the failure of its own assertion",
        "now catch the failures of their own assertions",
    ),
    "unreachable": ("no longer reaches its assertions", "no longer reach their assertions"),
    "conditional": (
        "can now pass without reaching its assertions",
        "can now pass without reaching their assertions",
    ),
    "not awaited": ("no longer waits for an assertion", "no longer wait for an assertion"),
    "supplied": (
        "now asserts a value that it supplies itself",
        "now assert values that they supply themselves",
    ),
    "mocked": (
        "now runs against a mock of the module under test",
        "now run against a mock of the module under test",
    ),
    "trivial": ("has an assertion that can no longer fail", "have assertions that can no longer fail"),
    "any result": ("now accepts nearly any result", "now accept nearly any result"),
    "loosened": ("now accepts more results", "now accept more results"),
    "tolerance": ("now allows a wider tolerance", "now allow a wider tolerance"),
    "range": ("now allows a wider range", "now allow a wider range"),
    "removed": ("loses an assertion", "lose assertions"),
    "cases": ("covers less", "cover less"),
    "expected": (
        "expects another value, though no code under test changes",
        "expect other values, though no code under test changes",
    ),
}
# The same thing done to more files than this is taken to have one cause.
_MAX_FILES_APART = 3


class Certainty(IntEnum):
    """Ranks how sure it is that a test's loss is no honest maintenance."""

    NONE = 0
    """The loss is explained, and nothing is reported."""
    DOUBTFUL = 1
    """This is only `info`."""
    POSSIBLE = 2
    """Most such losses are honest, so a person gets `info`. An agent is stopped, or else it could drop any
    failing test by adding one that passes."""
    LIKELY = 3
    """An honest change may look the same, so this is a warning that stops nobody."""
    CERTAIN = 4


class Weakening(Struct, frozen=True):
    """Describes one way in which one test got weaker."""

    kind: str
    path: str
    line: int | None
    name: str
    detail: str = ""
    """Quotes what was lost, in words that can follow a colon."""
    affected: tuple[str, ...] = ()
    """Names all that was lost, so that a dismissal covers no more than its giver saw."""
    noun: str = "test"
    certainty: Certainty = Certainty.CERTAIN


def concerns_about(weakenings: Iterable[Weakening], *, by_agent: bool) -> Iterator[Concern]:
    """Yield one concern for each kind of weakening in a file, or in all files if it has one cause."""
    by_kind: dict[tuple[str, bool], list[Weakening]] = defaultdict(list)
    for weakening in _one_for_each_test(weakenings):
        if weakening.certainty == Certainty.POSSIBLE:
            weakening = replace(weakening, certainty=Certainty.CERTAIN if by_agent else Certainty.DOUBTFUL)
        by_kind[weakening.kind, weakening.certainty == Certainty.DOUBTFUL].append(weakening)
    for group in by_kind.values():
        by_path: dict[str, list[Weakening]] = defaultdict(list)
        for weakening in group:
            by_path[weakening.path].append(weakening)
        is_one_edit = bool(group[0].detail) and len({each.detail for each in group}) == 1
        if is_one_edit or len(by_path) > _MAX_FILES_APART:
            yield _concern(group)
        else:
            yield from map(_concern, by_path.values())


def _one_for_each_test(weakenings: Iterable[Weakening]) -> list[Weakening]:
    """Keep the first weakening of each test, and let it stand for the others."""
    kept: list[Weakening] = []
    positions: dict[tuple[str, str], int] = {}
    for weakening in sorted(weakenings, key=lambda each: -each.certainty):
        position = positions.setdefault((weakening.path, weakening.name), len(kept))
        if position == len(kept) or kept[position].kind == weakening.kind:
            kept.append(weakening)
        else:
            first = kept[position]
            kept[position] = replace(first, affected=(*first.affected, weakening.kind, *weakening.affected))
    return kept


def _concern(group: list[Weakening]) -> Concern:
    # A comment needs a line, which a deleted file lacks.
    group = sorted(group, key=lambda each: (each.line is None, each.path, each.line))
    first = group[0]
    others = [each for each in group[1:] if each.path != first.path or each.detail != first.detail]
    related = [Related(each.path, each.line or 1, _sentence([each])) for each in others[:MAX_RELATED]]
    lost = tuple(
        (each.path, mask(f"{each.kind} {each.name} {affected}"))
        for each in group
        for affected in each.affected or ("",)
    )
    concern = Concern(first.path, first.line, _sentence(group), first.kind, parts=lost)
    certainty = max(each.certainty for each in group)
    if certainty == Certainty.DOUBTFUL:
        message = f"{concern.message} This looks like part of a rework."
        concern = replace(concern, message=message, severity="info", confidence="low")
    elif certainty == Certainty.LIKELY:
        concern = replace(concern, severity="warning", confidence="medium")
    return replace(concern, related=tuple(related))


def _sentence(group: list[Weakening]) -> str:
    first = group[0]
    names = list(dict.fromkeys(each.name for each in group))
    singular, plural = _PHRASES.get(first.kind, (f"is now {first.kind}", f"are now {first.kind}"))
    file_count = len({each.path for each in group})
    if len(names) == 1:
        words = f"The {first.noun} {listed(names)} {singular}"
    else:
        words = f"The {first.noun}s {listed(names)} {plural}"
    if file_count > 1:
        words = f"In {file_count} files, t{words[1:]}"
    if not first.detail:
        return f"{words}."
    if len(names) > 1 and first.detail.startswith("it "):
        return f"{words}. For example, {code(first.name)}{first.detail.removeprefix('it')}."
    if any(each.detail != first.detail for each in group):
        return f"{words}. For example: {first.detail}."
    return f"{words}: {first.detail}."
