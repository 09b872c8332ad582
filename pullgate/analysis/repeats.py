"""Keeps one cause to one comment, where a file has the same problem in several places."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from pullgate.analysis.config import GateConfig
from pullgate.analysis.finding import MAX_RELATED, Finding, Related
from pullgate.analysis.syntax.catalog import RULES
from pullgate.analysis.verdict import blocks

MAY_REPEAT = frozenset(rule.id for rule in RULES if not rule.traced)
"""These rules' findings may be joined. Each trace, like each secret, is a hole of its own."""


def one_comment_for_each_cause(findings: Sequence[Finding], gate: GateConfig) -> list[Finding]:
    """Name the later places of a problem in its first finding, and lower theirs to `info`.

    A finding that blocks keeps its own comment, so that dismissing one place never lets another through.
    """
    by_cause: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        may_repeat = finding.source == "rule" and finding.rule in MAY_REPEAT
        has_own_content = finding.related or finding.suggestion is not None
        if not may_repeat or has_own_content or blocks(finding, gate) or not (finding.path and finding.line):
            continue
        places = by_cause[finding.path, finding.rule, finding.message]
        if places or finding.severity != "info":
            places.append(finding)
    replacements = {}
    for first, *others in filter(None, by_cause.values()):
        replacements[first] = joined(first, others)
        replacements |= {each: replace(each, severity="info") for each in others}
    return [replacements.get(each, each) for each in findings]


def joined(first: Finding, others: Sequence[Finding]) -> Finding:
    """Return a finding that also stands for the others, and names their places."""
    if not others:
        return first
    places = []
    for other in others[:MAX_RELATED]:
        message = "The same problem is here." if other.message == first.message else other.message
        places.append(Related(other.path or "", other.line or 1, message))
    parts = tuple(key for each in (first, *others) for key in each.covers)
    return replace(first, related=tuple(places), parts=parts)
