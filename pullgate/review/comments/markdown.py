"""Writes the text of Pullgate's comments."""

import re
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Literal

from msgspec.structs import replace

from pullgate.analysis.finding import Finding, Related, Severity
from pullgate.analysis.report import Report, Suppression, Verdict
from pullgate.analysis.secrets import holds_mask, mask
from pullgate.escaping import code, fenced, prose, shorten, unescaped
from pullgate.review.comments import markers
from pullgate.review.comments.overview import render_overview
from pullgate.review.judgement import Decision, Judgement, coverage, outcome_in_words, tally
from pullgate.wording import counted, listed

MAX_BODY_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment, and as many bytes in a check run's summary."""
_MAX_LISTED = 20
_MAX_RELATED_TEXT = 200
_ICONS: dict[Severity, str] = {"error": "🛑", "warning": "⚠️", "info": "💬"}
_COVERAGE = {"text": "text rules only", "unread": "unread"}
_HEADLINES = {"success": "✅ Passed", "needs-changes": "🛑 Needs changes", "error": "⚠️ No verdict"}
_WAYS_OUT = (
    "With write access: if a finding is wrong, reply `/pullgate dismiss REASON` to it, or comment "
    "`/pullgate dismiss ID REASON`. To pass this commit as it is, comment `/pullgate override REASON`."
)
_ONLY_OTHERS = "Neither counts from the author, or from the owner of an agent that made the change."

Ending = Literal["fixed", "superseded", "silenced"]
"""Says why a comment no longer has a finding."""
_ENDINGS: dict[Ending, str] = {
    "fixed": "✅ **Fixed** as of {commit}.",
    "superseded": "🔁 **Superseded** as of {commit}: this rule has a newer finding.",
    "silenced": "🔇 **Silenced** as of {commit}: the change asks for this finding to be left out.",
}


def render_finding(finding: Finding, identity: str) -> str:
    """Return the inline comment for a finding that people know by the id `identity`."""
    marker = markers.finding_marker(identity, finding.content_key, "open", finding.source == "model")
    return f"{marker}\n{_finding_text(finding, identity)}"


def current_text(posted: markers.Posted, finding: Finding) -> str:
    """Return an open comment's text with the places and parts that its finding has now."""
    lists_places = finding.parts or finding.related or posted.covers.keys() != {finding.content_key}
    # A comment's severity is the record of what a person saw when dismissing it.
    if not lists_places or finding.source != "rule" or severity_in_comment(posted.text) != finding.severity:
        return posted.text
    if (
        finding.path
        and finding.line
        and (finding.path, finding.line) != (posted.thread.path, posted.thread.line)
    ):
        here = Related(finding.path, finding.line, "The problem is now here.")
        is_listed = any((each.path, each.line) == (here.path, here.line) for each in finding.related)
        related = finding.related if is_listed else (here, *finding.related)
        finding = replace(finding, related=related, suggestion=None)
    return _finding_text(finding, posted.fingerprint)


def _finding_text(finding: Finding, identity: str) -> str:
    parts = [f"{_ICONS[finding.severity]} **{finding.severity.capitalize()}:** {prose(finding.message)}"]
    if finding.related:
        parts.append(_evidence(finding))
    if finding.why:
        parts.append(prose(finding.why))
    if finding.remedy:
        parts.append(f"**Fix:** {prose(finding.remedy)}")
    if finding.suggestion is not None and can_suggest(finding.suggestion):
        parts.append(fenced(finding.suggestion, "suggestion"))
    doubt = "" if finding.confidence == "high" else f" · {finding.confidence} confidence"
    parts.append(f"<sub>{_origin(finding)}{doubt} · id {code(identity)}</sub>")
    if finding.parts:
        parts.append(markers.parts_line(finding.parts))
    return "\n\n".join(parts)


def read_finding(posted: markers.Posted) -> tuple[str, str]:
    """Return the severity and the message that `render_finding` put into a comment."""
    label, _, message = posted.text.partition("\n")[0].partition(":** ")
    return label.rpartition("*")[2].lower(), unescaped(message.strip())


def is_of_same_rule(posted: markers.Posted, finding: Finding) -> bool:
    """Tell whether a comment's footer names the rule of a finding."""
    return posted.text.rpartition("<sub>")[2].startswith(f"{_origin(finding)} ")


def _evidence(finding: Finding) -> str:
    """List a finding's related places, in order."""
    return "\n".join(
        f"{number}. {code(f'{shorten(place.path, _MAX_RELATED_TEXT)}:{place.line}')}: "
        f"{prose(shorten(place.message, _MAX_RELATED_TEXT))}"
        for number, place in enumerate(finding.related, 1)
    )


def related_paths(posted: markers.Posted) -> list[str]:
    """Return the paths of the related places that a comment lists."""
    return re.findall(r"(?m)^\d+\. `([^`\n]+):\d+`: ", posted.text)


def render_restated(
    posted: markers.Posted,
    state: markers.FindingState,
    head: str,
    by: Decision | None,
    ending: Ending = "fixed",
) -> str:
    """Return a posted comment with a new marker and banner, for its finding's new state."""
    banner = ""
    if by:
        banner = f"✅ **Dismissed** by {code(by.by)}: {_reason(by)}\n\n"
    elif state == "fixed":
        banner = f"{_ENDINGS[ending].format(commit=head[:7])}\n\n"
    marker = markers.finding_marker(posted.fingerprint, posted.content_key, state, posted.by_model)
    return f"{marker}\n{banner}{posted.text}"


def render_review(count: int) -> str:
    """Return the text of the review that carries new inline comments."""
    return f"{markers.REVIEW}\nPullgate has {counted(count, 'new comment')} on this change."


def render_summary(
    judgement: Judgement,
    identities: Mapping[str, str] = MappingProxyType({}),
    excuse_line: str = "",
    memory: str = "",
) -> str:
    """Return the summary comment: its marker, the hidden records, and the judgement."""
    text = render_judgement(judgement, identities, MAX_BODY_BYTES - len(memory))
    return f"{markers.SUMMARY}\n{excuse_line}{markers.memory_line(memory)}{text}"


def severity_in_comment(text: str) -> Severity | None:
    """Return the severity that an inline comment's text gives its finding."""
    return next((severity for severity, icon in _ICONS.items() if text.startswith(icon)), None)


def severity_in_summary(summary: str, finding_id: str) -> Severity | None:
    """Return the severity with which a summary lists a finding, if it lists it."""
    item = re.search(rf"^- (.*) \(id `{finding_id}`\)\r?$", summary, re.MULTILINE)
    return severity_in_comment(item[1]) if item else None


def render_judgement(
    judgement: Judgement, identities: Mapping[str, str] = MappingProxyType({}), size: int = MAX_BODY_BYTES
) -> str:
    """Return a judgement as Markdown. `identities` maps fingerprints to the ids that people know."""
    footer = f"<sub>Commit {judgement.head} · settings: {prose(judgement.config_source)}</sub>"
    if judgement.skipped:
        return f"### Pullgate: skipped\n\n{prose(judgement.skipped.capitalize())}.\n\n{footer}"
    report, verdict = judgement.report, judgement.verdict
    headline = _headline(verdict, report)
    if judgement.waiting_for and verdict == "success":
        headline = "⏳ Waiting"
    top = [f"### Pullgate: {headline}", *_standing(judgement)]
    details = list(_details(report, judgement.config.review.max_findings, identities))
    details += _section(
        "Dismissed",
        [f"{_place(d.finding)} by {code(d.decision.by)}: {_reason(d.decision)}" for d in judgement.dismissed],
    )
    details += _section(
        "No longer dismissed",
        [
            f"{_place(each.finding)} has become more severe since {code(each.decision.by)} dismissed it"
            for each in judgement.lapsed_dismissals
        ],
    )
    is_blocked_pull = verdict != "success" and not judgement.override and judgement.number
    bottom = [footer]
    if is_blocked_pull:
        needs_another_person = judgement.config.gate.excuses == "others"
        bottom.insert(0, f"{_WAYS_OUT} {_ONLY_OTHERS}" if needs_another_person else _WAYS_OUT)
    return fit_in_comment(top, details, bottom, size)


def is_about(summary: str, head: str) -> bool:
    """Tell whether a summary was written for this commit."""
    return summary.rpartition("\n")[2].startswith(f"<sub>Commit {head} ")


def render_report(report: Report, max_findings: int) -> str:
    """Return a report that belongs to no pull request. A `max_findings` of 0 shows every finding."""
    return "\n\n".join(
        [f"### Pullgate: {_headline(report.verdict, report)}", *_details(report, max_findings, {})]
    )


def _headline(verdict: Verdict, report: Report) -> str:
    if verdict == "success" and _has_problems(report):
        return "⚠️ Worth a look, but not blocking"
    return _HEADLINES[verdict]


def _has_problems(report: Report) -> bool:
    """Tell whether there is more than a note to read, counting what the change itself silences."""
    return any(finding.severity != "info" for finding in (*report.findings, *report.silenced))


def _standing(judgement: Judgement) -> Iterator[str]:
    """Yield the paragraphs that say why the status is not simply the findings' verdict."""
    if judgement.stop:
        yield f"Stopped by {code(judgement.stop.by)}. Comment `/pullgate review` to resume."
    if judgement.problem:
        yield prose(judgement.problem)
    if overruled := judgement.config.enforced.overruled:
        names = listed([code(name) for name in overruled], _MAX_LISTED)
        yield f"The owner enforces {names}, so this repository's looser settings for that don't apply."
    if judgement.waiting_for:
        checks = ", ".join(map(code, judgement.waiting_for[:_MAX_LISTED]))
        yield f"The feature ledger needs {checks} to succeed."
    if judgement.lapsed_override:
        giver = code(judgement.lapsed_override.by)
        yield f"The override by {giver} does not count: it was not given for what blocks this commit now."
    if judgement.verdict != "success" and judgement.override:
        yield f"**Overridden** by {code(judgement.override.by)}: {_reason(judgement.override)}"
    elif judgement.verdict != "success" and not judgement.config.gate.blocking:
        yield "The gate is set not to block, so the check passes."


def _details(report: Report, max_findings: int, identities: Mapping[str, str]) -> Iterator[str]:
    if _has_problems(report) and (overview := render_overview(report)):
        yield overview
    if report.files or report.verdict != "error":
        yield f"{outcome_in_words(report.findings, report)}. {coverage(report)}."
    shown = report.findings[: max_findings or None]
    for finding in shown:
        identity = identities.get(finding.fingerprint, finding.fingerprint)
        remedy = f" {prose(finding.remedy)}" if finding.remedy else ""
        what = f"{prose(finding.message)}{remedy} (id {code(identity)})"
        yield f"- {_ICONS[finding.severity]} {_place(finding)}: {what}"
    rest = report.findings[len(shown) :]
    if rest:
        yield f"{len(rest):,} more not shown: {tally(rest)}. `pullgate review --max-findings 0` has all."
    yield from _section("Silenced by this change", [_silenced(each) for each in report.suppressions])
    partly_read = [file for file in report.files if file.was_cut_short]
    yield from _section(
        "Not fully read",
        [
            f"{_path(file.path)}: {_COVERAGE[file.coverage]}, {prose(file.reason or '')}"
            for file in sorted(partly_read, key=lambda file: file.coverage != "unread")
        ],
    )
    yield from map(prose, report.notes)


def _silenced(suppression: Suppression) -> str:
    line = f"{_place(suppression.finding)} by {prose(suppression.by)}"
    if suppression.honoured:
        return line
    return f"{line}. It still counts: only a person with write access may lift it"


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        more = [f"and {len(items) - _MAX_LISTED:,} more"] if len(items) > _MAX_LISTED else []
        yield "\n- ".join([f"**{title}**\n", *items[:_MAX_LISTED], *more])


def fit_in_comment(
    top: list[str], details: Iterable[str], bottom: list[str], size: int = MAX_BODY_BYTES
) -> str:
    """Join paragraphs into one comment, leaving out the details that exceed GitHub's limit."""
    room = size - sum(len(part.encode()) + 2 for part in top + bottom)
    kept = []
    for part in details:
        room -= len(part.encode()) + 2
        if room < 0:
            kept.append("The rest doesn't fit here. `pullgate review` lists it all.")
            break
        kept.append(part)
    return "\n\n".join(top + kept + bottom)


def _place(finding: Finding) -> str:
    where = f" in {_path(finding.path, finding.line)}" if finding.path else ""
    return _origin(finding) + where


def _path(path: str, line: int | None = None) -> str:
    return code(shorten(mask(path), 300) + (f":{line}" if line else ""))


def _origin(finding: Finding) -> str:
    source = {"rule": "", "gate": "", "model": " (a model's opinion)"}
    return code(shorten(finding.rule, 100)) + source.get(finding.source, f" ({prose(finding.source)})")


def _reason(decision: Decision) -> str:
    return prose(shorten(mask(decision.reason), 300))


def can_suggest(text: str) -> bool:
    """Tell whether text can be a suggestion, which is committed as it stands and so can't be escaped."""
    return len(text) < 10_000 and not (holds_mask(text) or markers.PREFIX in text or "/pullgate" in text)
