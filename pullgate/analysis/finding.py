"""The one type that carries a problem from any rule, linter or model to any output."""

from typing import Literal

from msgspec import Struct, convert
from msgspec.structs import asdict

Severity = Literal["error", "warning", "info"]
SEVERITY_RANK: dict[Severity, int] = {"error": 0, "warning": 1, "info": 2}
Confidence = Literal["high", "medium", "low"]
MAX_RELATED = 20


class Related(Struct, frozen=True):
    """Names another place that explains a finding: a step of its trace, or a use in another file."""

    path: str
    line: int
    message: str


class Finding(Struct, frozen=True, kw_only=True):
    """Every text here is plain, unescaped, and has its secrets masked."""

    rule: str
    severity: Severity
    path: str | None
    line: int | None
    message: str
    """What is wrong, in a sentence."""
    fingerprint: str = ""
    """16 hex digits of rule, base path, normalised content and occurrence."""
    content_key: str = ""
    """16 hex digits of rule and content alone, which pairs findings across a rename that git can't see."""
    why: str = ""
    remedy: str = ""
    excerpt: str = ""
    """The flagged line, cut to a readable length."""
    suggestion: str | None = None
    """What replaces the whole line where the fix is certain; empty deletes it."""
    source: str = "rule"
    """`rule`, `model`, `gate` (ledger and settings, which nothing silences), or the name of a linter."""
    confidence: Confidence = "high"
    """How sure the rule is that the problem is real. How much it would matter is the severity."""
    related: tuple[Related, ...] = ()
    """The evidence, in reading order. A trace ends with the finding's own place, or with the sink."""
    parts: tuple[str, ...] = ()
    """A key for each thing that it stands for, such as a place or a test. They can be mended one by one."""

    @property
    def covers(self) -> tuple[str, ...]:
        """Return the keys of its parts. A finding without any is its own only part."""
        return self.parts or (self.content_key,)


class SpanningFinding(Finding, frozen=True, kw_only=True):
    """A linter's result over several lines, until the analysis places it on an added one."""

    last_line: int

    def placed(self, line: int) -> Finding:
        return convert(asdict(self) | {"line": line}, Finding)
