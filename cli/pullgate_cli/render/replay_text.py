"""Sums up a replay: the findings to look at, a table by rule, and the share of commits blocked."""

from collections import Counter

from pullgate.analysis.finding import SEVERITY_RANK, Finding, Severity
from pullgate.analysis.report import Report
from pullgate.analysis.secrets import mask
from pullgate.change.git import LoggedCommit
from pullgate.wording import counted
from pullgate_cli.render.colour import paint
from pullgate_cli.render.report_text import place


class Tally:
    """Counts the verdicts and findings of the replayed commits."""

    def __init__(self) -> None:
        self._verdicts: Counter[str] = Counter()
        self._findings: Counter[tuple[str, Severity]] = Counter()
        self._commits: Counter[tuple[str, Severity]] = Counter()
        self._comments: list[tuple[LoggedCommit, Finding]] = []

    def add(self, commit: LoggedCommit, report: Report) -> None:
        """Count one commit's report."""
        rows = [(finding.rule, finding.severity) for finding in report.findings]
        self._verdicts[report.verdict] += 1
        self._findings.update(rows)
        self._commits.update(set(rows))
        self._comments += [(commit, finding) for finding in report.findings if finding.severity != "info"]

    def text(self, limit: int) -> str:
        """Write the summary, which lists at most `limit` findings, or all of them for 0."""
        sections = (self._examples(limit), self._table(), self._totals())
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _examples(self, limit: int) -> list[str]:
        worst = sorted(self._comments, key=lambda pair: SEVERITY_RANK[pair[1].severity])[: limit or None]
        by_commit: dict[LoggedCommit, list[Finding]] = {}
        for commit, finding in worst:
            by_commit.setdefault(commit, []).append(finding)
        lines = []
        for commit, findings in by_commit.items():
            lines.append(f"{paint(commit.sha[:10], 'bold')} {paint(mask(commit.subject)[:72])}")
            lines += [f"  {paint(f'{f.severity}[{f.rule}]', f.severity)} {paint(place(f))}" for f in findings]
        if omitted := len(self._comments) - len(worst):
            lines.append(f"{counted(omitted, 'more finding')} not shown; --max-findings 0 shows all.")
        return lines

    def _table(self) -> list[str]:
        if not self._findings:
            return []
        width = max(len("Rule"), *(len(rule) for rule, _ in self._findings))
        lines = [paint(f"{'Rule':{width}}  Severity  Findings  Commits", "bold")]
        for row in sorted(self._findings, key=lambda row: (SEVERITY_RANK[row[1]], -self._findings[row], row)):
            rule, severity = row
            counts = f"{self._findings[row]:8}  {self._commits[row]:7}"
            lines.append(f"{rule:{width}}  {paint(f'{severity:8}', severity)}  {counts}")
        return lines

    def _totals(self) -> list[str]:
        total = self._verdicts.total()
        commented = len({commit for commit, _ in self._comments})
        shares = {"blocked": self._verdicts["needs-changes"], "commented on": commented}
        if self._verdicts["error"]:
            shares["not fully read"] = self._verdicts["error"]
        parts = (f"{number} {words} ({number / max(total, 1):.1%})" for words, number in shares.items())
        lines = [f"{counted(total, 'commit')}: {', '.join(parts)}."]
        if commented:
            lines.append(paint("See one in full with `pullgate review --base COMMIT^ --head COMMIT`.", "dim"))
        return lines
