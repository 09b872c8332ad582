"""Declares a judgement: a report, with what the repository's settings and its people make of it."""

from collections import Counter

from msgspec import Struct

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding, Severity
from pullgate.analysis.report import Report, Verdict
from pullgate.analysis.secrets import mask
from pullgate.escaping import one_line, shorten
from pullgate.wording import counted

MAX_DESCRIPTION = 140
FAILED = "Review failed; comment /pullgate review to retry. "
WAITING = "Waiting for "
WAITED = "Gave up after an hour on "
NOTHING_READ = Report("error", (), ())


class Decision(Struct, frozen=True):
    """Says who gave a command, why, and in which comment."""

    by: str
    reason: str
    url: str


class Dismissal(Struct, frozen=True):
    """Pairs a finding with the command that dismissed it."""

    finding: Finding
    decision: Decision


class Judgement(Struct, frozen=True, kw_only=True):
    """Holds all that publishing needs, so that it can be stored and published later."""

    repo: str
    number: int
    """0 for a merge group."""
    head: str
    base_ref: str = ""
    merge_base: str = ""
    """Empty if the change was not read."""
    config: Config
    config_source: str = "defaults"
    report: Report = NOTHING_READ
    """Without the dismissed findings."""
    anchored: frozenset[str] = frozenset()
    """The fingerprints of the findings that sit on a line of GitHub's diff."""
    repeats: frozenset[str] = frozenset()
    """The fingerprints of the model's findings that may repeat a comment. They count, but get none."""
    resolved_by_model: frozenset[str] = frozenset()
    """The fingerprints of the model's earlier findings whose cause has gone."""
    model_memory: str | None = None
    """What a summary keeps for the model's next review, encoded. It is None if no model was asked."""
    dismissed: tuple[Dismissal, ...] = ()
    lapsed_dismissals: tuple[Dismissal, ...] = ()
    """Those that no longer count, because their finding has become more severe."""
    dismissed_at: dict[str, Severity] = {}
    """The severity that each dismissal covers, as the summary's record keeps it."""
    skipped: str = ""
    """Why the filters leave this pull request out."""
    problem: str = ""
    """Why there is no verdict, and what to do about it."""
    waiting_for: tuple[str, ...] = ()
    """Checks that the feature ledger names and that haven't finished."""
    hides_check_runs: bool = False
    """The token can't read the head's check runs, so an awaited one may have finished."""
    depends_on_checks: bool = False
    override: Decision | None = None
    overridden: tuple[str, ...] = ()
    """The obstacles that the override covers."""
    lapsed_override: Decision | None = None
    """An override of this commit that no longer counts, because something new blocks it."""
    stop: Decision | None = None

    @property
    def verdict(self) -> Verdict:
        """Return what the review came to, before any override or `gate.blocking`."""
        if self.skipped:
            return "success"
        if self.problem and self.report.verdict == "success":
            return "error"
        return self.report.verdict


def describe(text: str) -> str:
    """Make text fit a status description, which takes 140 characters and none above U+FFFF."""
    return shorten(
        "".join(char if char <= "\uffff" else "?" for char in one_line(mask(text))), MAX_DESCRIPTION
    )


def tally(findings: tuple[Finding, ...]) -> str:
    """Count findings by severity, as in "1 error, 2 warnings"."""
    counts = Counter(finding.severity for finding in findings)
    nouns = (("error", counts["error"]), ("warning", counts["warning"]), ("note", counts["info"]))
    return ", ".join(counted(count, noun) for noun, count in nouns if count)


def outcome_in_words(findings: tuple[Finding, ...], report: Report) -> str:
    """Count these findings and those that the change itself silences, or say that there are none."""
    parts = []
    if findings:
        parts.append(tally(findings))
    if report.silenced:
        parts.append(f"{tally(report.silenced)} silenced by this change")
    return "; ".join(parts) or "No problems"


def coverage(report: Report) -> str:
    """Say how many files a review read, and how many it read only in part or not at all."""
    counts = Counter(file.coverage for file in report.files)
    parts = [f"{counted(counts['full'] + counts['text'], 'file')} read"]
    labels = (
        ("by text rules only", counts["text"]),
        ("skipped", counts["skipped"]),
        ("unread", counts["unread"]),
    )
    return ", ".join(parts + [f"{count:,} {label}" for label, count in labels if count])
