"""Takes dismissed findings out of a judgement, unless they have become more severe since."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pullgate.analysis.finding import SEVERITY_RANK, Finding, Severity
from pullgate.analysis.repeats import joined
from pullgate.analysis.secrets.rules import SECRET_IN_HISTORY
from pullgate.analysis.verdict import verdict_of
from pullgate.github.pull import Pull
from pullgate.review.commands.parsing import Command
from pullgate.review.comments.excuse_record import BELOW_ERROR_REACTION, read_excuse_record
from pullgate.review.comments.markdown import severity_in_comment, severity_in_summary
from pullgate.review.comments.markers import Posted, posted_findings, posted_summary
from pullgate.review.comments.pairing import identities, pair
from pullgate.review.judgement import Dismissal, Judgement


def apply_dismissals(judgement: Judgement, commands: Sequence[Command], pull: Pull) -> Judgement:
    """Return the judgement without its dismissed findings, and with the verdict that the others earn."""
    given = [command for command in commands if command.verb == "dismiss" and command.is_complete]
    if not given:
        return judgement
    in_force: dict[str, Dismissal] = {}
    lapsed: dict[str, Dismissal] = {}
    severities: dict[str, Severity] = {}
    comments = pair(judgement.report.findings, posted_findings(pull))
    for command, finding, seen in _dismissed_findings(judgement, given, pull, comments):
        severities[_record_key(command)] = seen
        has_grown = SEVERITY_RANK[finding.severity] < SEVERITY_RANK[seen]
        group = lapsed if has_grown else in_force
        group[finding.fingerprint] = Dismissal(finding, command.decision)
    report = judgement.report
    if in_force:
        findings = tuple(each for each in report.findings if each.fingerprint not in in_force)
        dismissed = [each.finding for each in in_force.values() if each.finding.fingerprint in comments]
        findings = _with_unseen_places(findings, dismissed, comments)
        verdict = verdict_of(findings, report.files, judgement.config.gate)
        report = replace(report, findings=findings, verdict=verdict)
    return replace(
        judgement,
        report=report,
        dismissed=tuple(in_force.values()),
        lapsed_dismissals=tuple(each for fingerprint, each in lapsed.items() if fingerprint not in in_force),
        dismissed_at=severities,
    )


def _with_unseen_places(
    findings: Sequence[Finding], dismissed: Sequence[Finding], comments: dict[str, Posted]
) -> tuple[Finding, ...]:
    """Raise the notes that a dismissed finding stands for, but that its comment didn't name, to a new one."""
    result = list(findings)
    for finding in dismissed:
        files = {finding.path, *(place.path for place in finding.related)}
        unseen = Counter(finding.parts)
        for each in dismissed:
            if each.path in files:
                unseen -= comments[each.fingerprint].covers
        places: list[Finding] = []
        # Of identical lines, the last is taken for the new one.
        for note in reversed(result):
            if note.severity == "info" and note.path in files and unseen[note.covers[0]] > 0:
                unseen.subtract(note.covers)
                places.insert(0, note)
        if places:
            first, *others = places
            result[result.index(first)] = replace(joined(first, others), severity=finding.severity)
    return tuple(sorted(result, key=lambda each: (each.source == "model", SEVERITY_RANK[each.severity])))


def _dismissed_findings(
    judgement: Judgement, commands: Sequence[Command], pull: Pull, comments: dict[str, Posted]
) -> Iterator[tuple[Command, Finding, Severity]]:
    """Yield each command that names a finding, with that finding and the severity that its giver saw."""
    findings = judgement.report.findings
    ids = identities(findings, comments, posted_findings(pull))
    recorded = read_excuse_record(pull).dismissed_at
    for command in commands:
        finding = next((each for each in findings if ids[each.fingerprint].startswith(command.finding)), None)
        posted = comments.get(finding.fingerprint) if finding else None
        if posted and posted.is_edited:
            posted = None
        if finding is None:
            finding, posted = _secret_left_in_history(command, findings, pull)
        if finding is None:
            continue
        seen = recorded.get(_record_key(command))
        if seen is None and BELOW_ERROR_REACTION in command.comment.own_reactions:
            seen = "warning"
        # In the other modes our comments may be out of date, and people go by the status.
        if seen is None and judgement.config.review.publish == "auto":
            seen = _severity_shown(command, ids[finding.fingerprint], posted, pull)
        yield command, finding, seen or finding.severity


def _secret_left_in_history(
    command: Command, findings: Sequence[Finding], pull: Pull
) -> tuple[Finding, Posted] | tuple[None, None]:
    """Find the secret whose comment a command names, if only an earlier commit still holds it."""
    in_history = {each.content_key: each for each in findings if each.rule == SECRET_IN_HISTORY.id}
    for posted in posted_findings(pull):
        is_named = posted.fingerprint.startswith(command.finding)
        if is_named and not posted.is_edited and posted.content_key in in_history:
            return in_history[posted.content_key], posted
    return None, None


def _severity_shown(command: Command, finding_id: str, posted: Posted | None, pull: Pull) -> Severity | None:
    """Return the severity that our comments gave a finding when it was dismissed, if they tell."""
    summary = posted_summary(pull)
    # The summary is as the giver saw it until the run that answers the command has rewritten it.
    if summary and not command.comment.acknowledged:
        listed = severity_in_summary(summary.body, finding_id)
        if listed:
            return listed
    return severity_in_comment(posted.text) if posted else None


def _record_key(command: Command) -> str:
    return f"{command.comment.id}/{command.finding}"
