"""Declares what a review leaves for the next push to the same pull request."""

from msgspec import Struct

from pullgate.analysis.report import ModelUsage
from pullgate.llm.reviewer.claims import Claim, Landmarks


class Remembered(Struct, frozen=True):
    """Holds an open finding, with the identity that it keeps for as long as its cause lasts."""

    claim: Claim
    fingerprint: str
    content_key: str
    landmarks: Landmarks = Landmarks()
    in_doubt: bool = False
    """Whether the verifier has yet to say if its cause has gone."""


class Memory(Struct, frozen=True):
    """Holds what has been read and found so far. It has no code but the masked lines that findings quote."""

    digest: str = ""
    """Stands for the diff and the settings of the last review, if that one ran to its end."""
    reviewed: dict[str, list[int]] = {}
    """The signatures of the rows that have been read, by path."""
    findings: tuple[Remembered, ...] = ()
    dormant: tuple[Remembered, ...] = ()
    """The latest findings that went with their line. They return if a revert brings the line back."""
    resolved: tuple[str, ...] = ()
    """The fingerprints of the findings whose cause has gone."""
    repeats: dict[str, str] = {}
    """For each finding that may be an earlier open one in other words, that one. Both are fingerprints."""
    dropped: int = 0
    """How many claims failed their checks or their verification."""
    usage: ModelUsage = ModelUsage()
