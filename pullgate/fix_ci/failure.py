"""Describes a check, and what is known of its failure."""

from typing import Literal

from msgspec import Struct

CheckState = Literal["failure", "pending", "success"]
PASSING_CONCLUSIONS = ("success", "neutral", "skipped")


class Check(Struct, frozen=True, kw_only=True):
    """Describes one commit status or check run."""

    name: str
    kind: Literal["status", "check-run"]
    state: CheckState
    conclusion: str
    """GitHub's own word, such as `timed_out` or `queued`."""
    summary: str = ""
    url: str = ""
    workflow: str = ""
    app: str = ""
    id: int = 0

    @property
    def title(self) -> str:
        """Return the name as GitHub shows it, after that of any workflow."""
        return f"{self.workflow} / {self.name}" if self.workflow else self.name


class Annotation(Struct, frozen=True, kw_only=True):
    """Holds a check run's remark. One that belongs to no file has an empty path and the line 0."""

    path: str
    line: int
    level: str
    message: str


class Failure(Struct, frozen=True):
    """Holds what a failing check says about its cause."""

    check: Check
    step: str = ""
    """The name of the step that failed, in an Actions job."""
    annotations: tuple[Annotation, ...] = ()
    log: str = ""
    """An excerpt of that step's log."""
    gaps: tuple[str, ...] = ()
    """Sentences that say what could not be read, and why."""
