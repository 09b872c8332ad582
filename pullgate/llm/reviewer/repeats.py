"""Tells by its place whether a new claim may be an earlier finding in other words.

A model is asked not to repeat itself, but may. Its wording proves nothing, so only the code is compared.
"""

from difflib import SequenceMatcher

from pullgate.llm.reviewer.claims import Checked, Claim
from pullgate.llm.reviewer.diffs import TOUCHED_LINES
from pullgate.llm.reviewer.memory import Remembered
from pullgate.llm.workspace import Workspace

_MIN_LIKENESS = 0.7
_MAX_COMPARED_LENGTH = 500


def is_about_same_code(one: Checked, other: Checked, workspace: Workspace) -> bool:
    """Tell whether either claim quotes the other's line, or both sit close together in one block of lines."""
    if _quotes_line_of(one.claim, other.claim) or _quotes_line_of(other.claim, one.claim):
        return True
    path = one.finding.path
    if path is None or path != other.finding.path or not (one.finding.line and other.finding.line):
        return False
    first, last = sorted((one.finding.line, other.finding.line))
    if last - first > TOUCHED_LINES:
        return False
    lines = workspace.lines(path) or {}
    return all(lines.get(number, "").strip() for number in range(first + 1, last))


def find_successor(gone: Remembered, claims: list[Checked]) -> Checked | None:
    """Return the claim whose line has most likely replaced that of a finding, if there is any."""

    def likeness(checked: Checked) -> float:
        old, new = (claim.quote.strip()[:_MAX_COMPARED_LENGTH] for claim in (gone.claim, checked.claim))
        return SequenceMatcher(None, old, new).ratio()

    candidates = [each for each in claims if _is_in_place_of(gone, each) or likeness(each) >= _MIN_LIKENESS]
    return max(candidates, key=likeness, default=None)


def _is_in_place_of(gone: Remembered, checked: Checked) -> bool:
    if gone.claim.path != checked.claim.path:
        return False
    shares_a_neighbour = not set(gone.landmarks.neighbours).isdisjoint(checked.landmarks.neighbours)
    return shares_a_neighbour or abs(gone.claim.line - checked.claim.line) <= TOUCHED_LINES


def _quotes_line_of(claim: Claim, other: Claim) -> bool:
    place = other.path, other.line, other.removed
    return any((each.path, each.line, each.removed) == place for each in claim.evidence)
