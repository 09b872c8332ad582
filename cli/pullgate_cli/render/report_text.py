"""Writes a report for a person at a terminal."""

from collections import Counter
from collections.abc import Iterator

from pullgate.analysis.finding import SEVERITY_RANK, Finding
from pullgate.analysis.report import Report
from pullgate.wording import counted
from pullgate_cli.render.colour import paint

_VERDICTS = {
    "success": ("Passes", "success"),
    "needs-changes": ("Needs changes", "error"),
    "error": ("Incomplete", "error"),
}
_COVERAGE = {"full": "read in full", "text": "by text rules only", "skipped": "skipped", "unread": "not read"}
_MAX_UNREAD_NAMED = 10


def report_text(report: Report, limit: int) -> str:
    """Write out the first `limit` findings (all, if it is 0), then the remarks and the verdict."""
    shown = report.findings[: limit or None]
    lines = [line for finding in shown for line in _frame(finding)]
    lines += _remarks(report, len(report.findings) - len(shown))
    return "\n".join([*lines, verdict_line(report)])


def verdict_line(report: Report) -> str:
    """Sum a report up in one line: its verdict, its findings, and how its files were read."""
    if not report.files and not report.findings:
        return "Nothing to review: no file has changed."
    found = _count_by_severity(report.findings)
    if report.silenced:
        found.append(f"{counted(len(report.silenced), 'finding')} silenced by this change")
    coverage = Counter[str](file.coverage for file in report.files)
    read = ", ".join(f"{coverage[kind]} {words}" for kind, words in _COVERAGE.items() if coverage[kind])
    files = f"{counted(len(report.files), 'file')} ({read})" if report.files else "the commits"
    return f"{paint(*_VERDICTS[report.verdict])}: {', '.join(found) or 'no findings'} in {files}."


def _count_by_severity(findings: tuple[Finding, ...]) -> list[str]:
    counts = Counter(finding.severity for finding in findings)
    return [
        f"{counts[name]} info" if name == "info" else counted(counts[name], name)
        for name in SEVERITY_RANK
        if counts[name]
    ]


def place(finding: Finding) -> str:
    """Return `path:line`, or as much of it as the finding has."""
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def _frame(finding: Finding) -> Iterator[str]:
    """Show the flagged line alone. It is masked, while its neighbours may be the rest of a key."""
    number = str(finding.line or "")
    margin = " " * len(number)
    rule = finding.rule if finding.source == "rule" else f"{finding.source}: {finding.rule}"
    yield f"{paint(f'{finding.severity}[{rule}]', finding.severity)}: {paint(finding.message, 'bold')}"
    if finding.path:
        yield f" {margin}{paint('-->', 'dim')} {paint(place(finding))}"
    if finding.excerpt and finding.line:
        code = paint(finding.excerpt.strip().expandtabs(4))
        yield paint(f" {margin} |", "dim")
        yield f"{paint(f' {number} |', 'dim')} {code}"
        yield f"{paint(f' {margin} |', 'dim')} {paint('^' * len(code), finding.severity)}"
    suggestion = "Delete the line." if finding.suggestion == "" else (finding.suggestion or "").strip()
    remarks = [("see", f"{each.path}:{each.line}: {each.message}") for each in finding.related]
    remarks += [("why", finding.why), ("fix", finding.remedy), ("try", suggestion)]
    if finding.confidence != "high":
        remarks.append(("confidence", finding.confidence))
    for label, text in remarks:
        if text:
            yield f"{paint(f' {margin} = {label}:', 'dim')} {paint(text)}"
    yield ""


def _remarks(report: Report, omitted: int) -> Iterator[str]:
    if omitted:
        yield f"{counted(omitted, 'more finding')} not shown; --max-findings 0 shows all."
    for suppression in report.suppressions:
        outcome = "Suppressed" if suppression.honoured else "Not suppressed"
        finding = suppression.finding
        yield paint(f"{outcome} by {suppression.by}: {finding.rule} at {place(finding)}", "dim")
    unread = [file for file in report.files if file.coverage == "unread"]
    for file in unread[:_MAX_UNREAD_NAMED]:
        yield f"{paint('Not read', 'error')}: {paint(f'{file.path} ({file.reason})')}"
    for note in report.notes:
        yield paint(f"Note: {note}", "dim")
