"""Compares a judgement with what is already posted, and lists the writes that are still missing."""

from collections.abc import Iterator

from msgspec import Struct

from pullgate.analysis.finding import Finding
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT
from pullgate.github.pull import Comment, Pull
from pullgate.review.comments import markdown
from pullgate.review.comments.excuse_record import excuse_line
from pullgate.review.comments.markers import (
    FindingState,
    Posted,
    ever_posted,
    posted_findings,
    posted_memory,
    posted_summary,
)
from pullgate.review.comments.pairing import deleted, identities, pair
from pullgate.review.judgement import Judgement

MAX_INLINE = 50


class InlineComment(Struct, frozen=True):
    """Describes a new comment on a line of the diff."""

    path: str
    line: int
    body: str


class Restatement(Struct, frozen=True):
    """Describes the edit to a comment whose finding was fixed or dismissed, or has come back."""

    comment: str
    body: str
    thread: str
    resolve: bool | None
    """None leaves the thread as it is."""


class CommentPlan(Struct, frozen=True):
    """Lists the writes that a pull request's comments still need."""

    repo: str
    number: int
    head: str
    inline: tuple[InlineComment, ...] = ()
    restatements: tuple[Restatement, ...] = ()
    summary: str | None = None
    """The summary's new text; None when it needs no write."""
    posted_summary: Comment | None = None

    @property
    def current_summary_url(self) -> str:
        """Return the address of a posted summary that needs no change, or ""."""
        return self.posted_summary.url if self.posted_summary and not self.summary else ""

    @property
    def is_empty(self) -> bool:
        """Tell whether there is nothing to write."""
        return not (self.inline or self.restatements or self.summary)


def plan_comments(judgement: Judgement, pull: Pull) -> CommentPlan:
    """Return the writes that make the pull request's comments say what the judgement says."""
    posted = posted_findings(pull)
    present = [*judgement.report.findings, *(dismissal.finding for dismissal in judgement.dismissed)]
    pairs = pair(present, posted)
    known_as = identities(present, pairs)

    unpaired = [each for each in present if each.fingerprint not in pairs]
    commented = pairs.keys() | deleted(unpaired, known_as, posted, ever_posted(pull))
    inline = tuple(
        InlineComment(
            finding.path, finding.line, markdown.render_finding(finding, known_as[finding.fingerprint])
        )
        for finding in _deserving_a_comment(judgement)
        if finding.fingerprint not in commented and finding.path and finding.line
    )

    restatements: tuple[Restatement, ...] = ()
    # What a review of an older head no longer finds may well be there again.
    if judgement.head == pull.head.sha:
        restatements = tuple(_restatements(judgement, posted, pairs))

    existing = posted_summary(pull)
    summary = None
    if existing or _calls_for_summary(judgement):
        # A review that failed or was skipped leaves the model's memory as it was.
        memory = posted_memory(pull) if judgement.model_memory is None else judgement.model_memory
        summary = markdown.render_summary(judgement, known_as, excuse_line(judgement, pull), memory)
    if existing and existing.says(summary):
        summary = None
    return CommentPlan(pull.repo, pull.number, judgement.head, inline, restatements, summary, existing)


def _deserving_a_comment(judgement: Judgement) -> list[Finding]:
    """Choose the findings for inline comments, ignoring what is posted, so that a repeat adds no more."""
    shown = judgement.report.findings[: judgement.config.review.max_findings or None]
    placeable = judgement.anchored - judgement.repeats
    return [each for each in shown if each.severity != "info" and each.fingerprint in placeable][:MAX_INLINE]


def _calls_for_summary(judgement: Judgement) -> bool:
    report = judgement.report
    if judgement.skipped or judgement.stop:
        return False
    findings = [*report.findings, *(suppression.finding for suppression in report.suppressions)]
    return judgement.verdict != "success" or any(finding.severity != "info" for finding in findings)


def _restatements(
    judgement: Judgement, posted: list[Posted], pairs: dict[str, Posted]
) -> Iterator[Restatement]:
    """Yield an edit for each posted comment whose finding's state has changed."""
    if judgement.skipped or judgement.problem or judgement.stop:
        return
    dismissals = {each.finding.fingerprint: each.decision for each in judgement.dismissed}
    finding_of = {each.comment.id: fingerprint for fingerprint, each in pairs.items()}
    unsure = {file.path for file in judgement.report.files if file.was_cut_short}
    # A weakening that goes further gets a new identity, so that no dismissal covers it. That is no fix.
    new_weakenings = [
        each
        for each in judgement.report.findings
        if each.rule in BLOCK_AN_AGENT and each.fingerprint not in pairs
    ]
    for each in posted:
        fingerprint = finding_of.get(each.comment.id)
        # While its line stands, silence doesn't prove a fix: the model must have resolved its finding, and
        # the rules must have read the whole file.
        is_unsure = each.thread.path in unsure
        if each.by_model:
            is_unsure = each.fingerprint not in judgement.resolved_by_model
        if fingerprint is None and each.thread.line and is_unsure:
            continue
        decision = dismissals.get(fingerprint or "")
        state: FindingState = "fixed"
        if fingerprint:
            state = "dismissed" if decision else "open"
        # An edit of ours would hide that somebody else had edited the comment.
        if state == each.state or each.comment.editor not in (None, each.comment.author):
            continue
        should_be_resolved = state != "open"
        resolve = None if each.thread.resolved == should_be_resolved else should_be_resolved
        is_superseded = any(
            finding.path == each.thread.path and markdown.is_of_same_rule(each, finding)
            for finding in new_weakenings
        )
        body = markdown.render_restated(each, state, judgement.head, decision, is_superseded=is_superseded)
        yield Restatement(each.comment.node_id, body, each.thread.node_id, resolve)
