"""Checks a claim's quotes against the snapshots, and turns a claim that passes into a finding."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from pullgate.analysis.finding import Finding, Related
from pullgate.errors import PullgateError
from pullgate.llm.masking import remark
from pullgate.llm.reviewer.diffs import FileDiff, checksum
from pullgate.llm.reviewer.quotes import find_quote
from pullgate.llm.reviewer.suggestions import checked_suggestion
from pullgate.llm.workspace import Lines, Workspace, relative_path

RULE = "model-review"
MAX_CLAIMS = 20
_MAX_EVIDENCE = 6
_MAX_LOOKALIKES = 10
# Equal lines are told apart by this many lines on either side.
_NEIGHBOURS = 2
# A shorter line, such as `} else {`, is found all over a file and so marks no place.
_MIN_LANDMARK_LENGTH = 12

_Quote = Annotated[str, Meta(description="The line's code, copied exactly")]


class Evidence(Struct, frozen=True, omit_defaults=True):
    """Quotes another line that a claim rests on."""

    path: str
    line: int
    quote: _Quote
    note: str = ""
    removed: bool = False


class Claim(Struct, frozen=True, omit_defaults=True):
    """Holds a defect as a model or an agent reports it."""

    path: str
    line: int
    quote: _Quote
    message: str
    removed: bool = False
    evidence: tuple[Evidence, ...] = ()
    remedy: str = ""
    suggestion: str = ""
    severity: Literal["error", "warning"] = "warning"


class Unfounded(PullgateError):
    """Says why a claim can't become a finding."""


class Place(Struct, frozen=True):
    """Names the line at which a quote was found."""

    path: str
    line: int
    removed: bool
    text: str
    neighbourhood: int
    """A checksum of the lines around it."""
    neighbours: tuple[int, ...]
    """A checksum of each of those lines that is long enough to mark a place."""


class Landmarks(Struct, frozen=True):
    """Holds the checksums by which a finding's place is known again after a push."""

    own: int = 0
    """The neighbourhood of its line."""
    lookalikes: tuple[int, ...] = ()
    """The neighbourhoods of the other lines with the same text, to which it must not move."""
    neighbours: tuple[int, ...] = ()
    """The single lines around it, which still mark the place when its own line is rewritten."""


class Checked(Struct, frozen=True):
    """Pairs a finding with its claim, whose quotes and line numbers are now the snapshots' own."""

    claim: Claim
    finding: Finding
    landmarks: Landmarks

    def without_suggestion(self) -> "Checked":
        """Return the same finding with no suggestion."""
        claim, finding = replace(self.claim, suggestion=""), replace(self.finding, suggestion=None)
        return replace(self, claim=claim, finding=finding)

    def in_words_of(self, other: Claim) -> "Checked":
        """Return what another claim says, at this one's line and with this one's evidence."""
        words = {"message": other.message, "remedy": other.remedy, "severity": other.severity}
        reworded = replace(self, claim=replace(self.claim, **words), finding=replace(self.finding, **words))
        return reworded.without_suggestion()


class ClaimChecker:
    """Checks claims against one change. Every method blocks."""

    def __init__(self, workspace: Workspace, diffs: Mapping[str, FileDiff]) -> None:
        self._workspace = workspace
        self._diffs = {diff.old_path: diff for diff in diffs.values()} | dict(diffs)

    def check(self, claim: Claim) -> Checked:
        """Return the finding for a new claim, or raise `Unfounded`."""
        if not claim.message.strip():
            raise Unfounded("It has no message.")
        place = self._locate(claim)
        if place is None:
            raise Unfounded("Its quote is not in that file.", "Copy one line exactly.")
        evidence = claim.evidence[:_MAX_EVIDENCE]
        supports = self._locate_each(evidence)
        if len(supports) < len(evidence):
            raise Unfounded("A quote in its evidence is not in that file.", "Copy one line exactly.")
        quoted = [place, *(found for _, found in supports)]
        cause = next(filter(self._is_touched, quoted), None)
        if cause is None:
            raise Unfounded(
                "It quotes nothing that the change touches.", "Quote the changed line in its `evidence`."
            )
        return self._checked(claim, place, supports, cause)

    def follow(self, claim: Claim, landmarks: Landmarks) -> Checked | None:
        """Place an earlier claim again, without any evidence that has gone. Return None if its line has."""
        places = self._places(claim, whole_line=True)
        places.sort(key=lambda each: each.neighbourhood != landmarks.own)
        place = next((each for each in places if each.neighbourhood not in landmarks.lookalikes), None)
        if place is None:
            return None
        supports = self._locate_each(claim.evidence, whole_line=True)
        quoted = [place, *(found for _, found in supports)]
        cause = next(filter(self._is_displayed, quoted), None)
        if cause is None:
            return None
        return self._checked(claim, place, supports, cause)

    def _checked(
        self, claim: Claim, place: Place, supports: list[tuple[Evidence, Place]], cause: Place
    ) -> Checked:
        """Make the finding. `place` is the claim's line, and `cause` the quoted one that the diff holds."""
        # A comment can sit only on a line that the diff shows.
        anchor = place if self._is_displayed(place) else cause
        suggestion = None
        if anchor is place and not place.removed and "\n" not in claim.quote.strip():
            suggestion = checked_suggestion(self._diffs[place.path].file, place.line, claim.suggestion)
        evidence = tuple(
            Evidence(found.path, found.line, found.text, remark(each.note), found.removed)
            for each, found in supports
        )
        claim = replace(
            claim,
            path=place.path,
            line=place.line,
            removed=place.removed,
            quote=place.text,
            message=remark(claim.message),
            remedy=remark(claim.remedy),
            evidence=evidence,
            suggestion=suggestion or "",
        )
        finding = Finding(
            rule=RULE,
            severity=claim.severity,
            path=anchor.path,
            line=self._line_in_head(anchor),
            message=claim.message,
            remedy=claim.remedy,
            suggestion=suggestion,
            source="model",
            confidence="medium",
            related=tuple(_related(claim, is_on_its_line=anchor is place and not place.removed)),
        )
        neighbourhoods = (each.neighbourhood for each in self._places(claim, whole_line=True))
        lookalikes = [each for each in neighbourhoods if each != place.neighbourhood]
        landmarks = Landmarks(place.neighbourhood, tuple(lookalikes[:_MAX_LOOKALIKES]), place.neighbours)
        return Checked(claim, finding, landmarks)

    def _locate(self, quoted: Claim | Evidence, *, whole_line: bool = False) -> Place | None:
        return next(iter(self._places(quoted, whole_line=whole_line)), None)

    def _locate_each(
        self, evidence: Sequence[Evidence], *, whole_line: bool = False
    ) -> list[tuple[Evidence, Place]]:
        """Pair each piece of evidence with its place, leaving out those that have none."""
        return [(each, found) for each in evidence if (found := self._locate(each, whole_line=whole_line))]

    def _places(self, quoted: Claim | Evidence, *, whole_line: bool) -> list[Place]:
        """Find a quote, the likeliest place first. Models miscount, so their line and side are only hints."""
        path = relative_path(quoted.path)
        diff = self._diffs.get(path)
        if diff:
            path = diff.path  # The quote may name a renamed file by its old path.
        # The head's lines and the removed ones, by the value that `removed` has for them.
        sides: dict[bool, Lines] = {False: self._workspace.lines(path) or {}}
        if diff:
            sides[True] = {row.number: row.text for row in diff.rows if row.mark == "-"}
        if whole_line:
            sides = {quoted.removed: sides.get(quoted.removed, {})}
        places = [
            _place_at(path, lines, number, removed=removed)
            for removed, lines in sides.items()
            for number in find_quote(quoted.quote, lines, whole_line=whole_line)
        ]

        def unlikeliness(place: Place) -> tuple[bool, bool, bool, int]:
            distance = abs(place.line - quoted.line)
            return distance != 0, not self._is_displayed(place), place.removed != quoted.removed, distance

        return sorted(places, key=unlikeliness)

    def _is_touched(self, place: Place) -> bool:
        diff = self._diffs.get(place.path)
        return diff is not None and diff.is_touched(diff.index_of[place.removed, place.line])

    def _is_displayed(self, place: Place) -> bool:
        diff = self._diffs.get(place.path)
        return diff is not None and (place.removed or diff.file.shows(place.line))

    def _line_in_head(self, place: Place) -> int | None:
        """Return a place's own line or, for a removed one, the line that took its place, if any did."""
        if not place.removed:
            return place.line
        diff = self._diffs[place.path]
        position = diff.rows[diff.index_of[True, place.line]].position
        return next((line for line in (position, position - 1) if diff.file.shows(line)), None)


def _place_at(path: str, lines: Lines, number: int, *, removed: bool) -> Place:
    around = [lines.get(each, "").strip() for each in range(number - _NEIGHBOURS, number + _NEIGHBOURS + 1)]
    neighbours = tuple(checksum([text]) for text in around if len(text) >= _MIN_LANDMARK_LENGTH)
    return Place(path, number, removed, lines[number], checksum(around), neighbours)


def _related(claim: Claim, *, is_on_its_line: bool) -> Iterator[Related]:
    if not is_on_its_line:
        what = "The change removes" if claim.removed else "The change breaks"
        yield Related(claim.path, claim.line, f"{what} `{remark(claim.quote)}`")
    for each in claim.evidence:
        removed = "Removed: " if each.removed else ""
        yield Related(each.path, each.line, f"{removed}{each.note} `{remark(each.quote)}`".strip())
