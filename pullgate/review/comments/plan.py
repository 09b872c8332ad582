"""Compares a judgement with what is already posted, and lists the writes that are still missing."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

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
from pullgate.review.comments.pairing import deleted, identities, overlaps, pair
from pullgate.review.judgement import Judgement

MAX_INLINE = 50


class InlineComment(Struct, frozen=True):
    """Describes a new comment on a line of the diff."""

    path: str
    line: int
    body: str


class Restatement(Struct, frozen=True):
    """Describes the edit to a comment whose finding was fixed or dismissed, has changed or has come back."""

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
    present = _present(judgement)
    pairs = pair(present, posted)
    known_as = identities(present, pairs, posted)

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


def _present(judgement: Judgement) -> list[Finding]:
    return [*judgement.report.findings, *(dismissal.finding for dismissal in judgement.dismissed)]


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
    """Yield an edit for each posted comment whose finding has changed its state or its places."""
    if judgement.skipped or judgement.problem or judgement.stop:
        return
    dismissals = {each.finding.fingerprint: each.decision for each in judgement.dismissed}
    finding_of = {
        pairs[each.fingerprint].comment.id: each for each in _present(judgement) if each.fingerprint in pairs
    }
    half_read = {file.path for file in judgement.report.files if file.was_cut_short}
    half_read |= {each.path for each in _present(judgement) if each.rule == "broken-syntax" and each.path}
    for each in posted:
        finding = finding_of.get(each.comment.id)
        if finding is None and _may_still_stand(each, judgement, half_read):
            continue
        # An edit of ours would hide that somebody else had edited the comment.
        if each.is_edited:
            continue
        decision = dismissals.get(finding.fingerprint) if finding else None
        state: FindingState = "fixed"
        if finding:
            state = "dismissed" if decision else "open"
        # A dismissed comment stays as its giver saw it.
        text = markdown.current_text(each, finding) if finding and not decision else each.text
        if state == each.state and text.splitlines() == each.text.splitlines():
            continue
        should_be_resolved = state != "open"
        leaves_thread = state == each.state or each.thread.resolved == should_be_resolved
        ending = "fixed" if finding else _ending(each, judgement, pairs)
        body = markdown.render_restated(replace(each, text=text), state, judgement.head, decision, ending)
        yield Restatement(
            each.comment.node_id, body, each.thread.node_id, None if leaves_thread else should_be_resolved
        )


def _may_still_stand(posted: Posted, judgement: Judgement, half_read: set[str]) -> bool:
    """Tell whether silence about a comment's finding proves no fix, because its line is still there.

    The model must have resolved its own finding, and the rules must have read each file that it is about.
    """
    if not posted.thread.line:
        return False
    if posted.by_model:
        return posted.fingerprint not in judgement.resolved_by_model
    return not half_read.isdisjoint((posted.thread.path, *markdown.related_paths(posted)))


def _ending(posted: Posted, judgement: Judgement, pairs: dict[str, Posted]) -> markdown.Ending:
    """Say why a comment has lost its finding. A problem that only grew or changed its line is not fixed."""
    if posted.by_model:
        return "fixed"
    _, message = markdown.read_finding(posted)
    for finding in judgement.report.findings:
        has_own_comment = finding.fingerprint in pairs and pairs[finding.fingerprint].state != "fixed"
        if has_own_comment or not markdown.is_of_same_rule(posted, finding):
            continue
        is_near = posted.thread.path in {finding.path, *(place.path for place in finding.related)}
        is_alike = finding.rule in BLOCK_AN_AGENT or (
            finding.message == message and finding.severity != "info"
        )
        if (is_near and is_alike) or (finding.parts and overlaps(finding, posted)):
            return "superseded"
    is_silenced = any(overlaps(each, posted) for each in judgement.report.silenced)
    return "silenced" if is_silenced else "fixed"
