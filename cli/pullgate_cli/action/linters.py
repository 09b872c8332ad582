"""Keeps what linters found in force through a run that was given none of their results."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.analysis.config import GateConfig
from pullgate.analysis.finding import Finding, Severity
from pullgate.analysis.verdict import blocks
from pullgate.github.client import GitHub
from pullgate.github.gate import CommitGate
from pullgate.github.names import Repo
from pullgate.github.pull import Gate, Pull
from pullgate.review.comments.markers import posted_findings
from pullgate.review.comments.plan import MAX_INLINE
from pullgate.review.judgement import describe, tally
from pullgate.review.obstacles import LINTER_RESULTS_MISSING, is_from_linter
from pullgate.review.outcome import Published

_SEVERITIES: dict[str, Severity] = {"Error": "error", "Warning": "warning"}
# This reads back the comment that `review/comments/markdown.py` writes for a linter's finding.
_LINTER_COMMENT = re.compile(
    r"""
    \S+ [ ] \*\* (?P<severity> Error | Warning ) :\*\* [ ] (?P<message> [^\r\n]* )
    (?s: .* ) \n
    <sub> (?P<ticks> `+ ) [ ]? (?P<rule> .+? ) [ ]? (?P=ticks)
    [ ] \( (?P<linter> .+ ) \) [ ] · [ ] id [ ] `\w+` </sub> \s*
    """,
    re.VERBOSE,
)
_UNCOMMENTED = Finding(
    rule=LINTER_RESULTS_MISSING,
    severity="error",
    path=None,
    line=None,
    message="A linter failed this commit, and this run was not given its results.",
    remedy="Run the job that passes `sarif` again.",
    source="gate",
)


def earlier_findings(github: GitHub, pull: Pull, config: GateConfig) -> list[Finding]:
    """Return the linters' findings whose commented line is unchanged, and one for any without a comment."""
    findings = list(_findings_in_comments(pull))
    status = _linters_status(github, pull, config).shown
    if status and status.state == "failure":
        findings.append(_UNCOMMENTED)
    return findings


async def record_uncommented(github: GitHub, published: Published, *, commented: bool) -> None:
    """Set a status of its own if a linter fails the commit and no comment would tell a later run so."""
    judgement = published.judgement
    if judgement.skipped or judgement.report.verdict == "error":
        return
    config, findings = judgement.config, judgement.report.findings
    was_held_back = published.refusal or published.postponed or config.review.publish != "auto"
    inline = []
    if commented and not was_held_back:
        shown = findings[: config.review.max_findings or None][:MAX_INLINE]
        inline = [each for each in shown if each.fingerprint in judgement.anchored]
    failing = tuple(
        each for each in findings if is_from_linter(each) and blocks(each, config.gate) and each not in inline
    )
    status = _linters_status(github, published.pull, config.gate)
    if failing and config.gate.blocking:
        await status.set(Gate(state="failure", description=describe(f"{tally(failing)} without a comment.")))
    elif status.shown:
        await status.set(Gate(state="success", description="No failure without a comment."))


def _linters_status(github: GitHub, pull: Pull, config: GateConfig) -> CommitGate:
    named = replace(config, name=f"{config.name}/linters")
    return CommitGate(github, Repo.parse(pull.repo), pull.head, named, pull.viewer)


def _findings_in_comments(pull: Pull) -> Iterator[Finding]:
    for posted in posted_findings(pull):
        # A thread loses its line when that line changes.
        if posted.state == "fixed" or not posted.thread.line or posted.by_model:
            continue
        match = _LINTER_COMMENT.fullmatch(posted.text)
        if match:
            yield Finding(
                rule=match["rule"],
                severity=_SEVERITIES[match["severity"]],
                path=posted.thread.path,
                line=posted.thread.line,
                message=_as_plain_text(match["message"]),
                source=_as_plain_text(match["linter"]),
            )


def _as_plain_text(markdown: str) -> str:
    from markdown_it import MarkdownIt  # Few runs have a linter's comment to read.

    tokens = MarkdownIt("commonmark").parseInline(markdown)[0].children or ()
    return "".join(f"`{each.content}`" if each.type == "code_inline" else each.content for each in tokens)
