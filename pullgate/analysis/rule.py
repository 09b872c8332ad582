"""What a rule is: one declaration, which is also its documentation and its tests."""

from collections.abc import Mapping

from msgspec import Struct

from pullgate.analysis.finding import Confidence, Related, Severity


class Sample(Struct, frozen=True):
    """A file that a change adds, or edits when `before` is given."""

    path: str
    text: str
    before: str | None = None
    earlier: str | None = None
    """The file as an earlier commit of the same change left it."""
    beside: Mapping[str, str] = {}
    """Other files of the repository, which the change leaves alone."""


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    group: str
    """`secrets`, `security`, `bugs`, `leftovers`, `workflows`, `guards` or `hygiene`; `--only` takes it."""
    severity: Severity
    message: str
    why: str
    remedy: str
    details: tuple[str, ...] = ()
    """Paragraphs for the rule's documentation: how far it reaches, and what it can't see."""
    matches: tuple[Sample, ...]
    passes: tuple[Sample, ...]
    confidence: Confidence = "high"
    traced: bool = False
    """The related places of its findings are the steps that a value takes, in order."""


class Hit(Struct, frozen=True):
    """A rule's match in one file, before config, suppression and identity are applied."""

    rule: str
    line: int | None
    end_line: int | None = None
    message: str | None = None
    """More exact than the rule's own message."""
    severity: Severity | None = None
    """Replaces the rule's default where the context calls for it; config still wins."""
    suggestion: str | None = None
    confidence: Confidence | None = None
    """Replaces the rule's default."""
    related: tuple[Related, ...] = ()
