"""Keeps one cause to one comment, where a file has the same problem in several places."""

from collections.abc import Sequence

from msgspec.structs import replace

from pullgate.analysis.config import GateConfig
from pullgate.analysis.finding import MAX_RELATED, Finding, Related
from pullgate.analysis.syntax.catalog import RULES
from pullgate.analysis.verdict import blocks

# Each trace, like each secret, is a hole of its own.
_MAY_REPEAT = frozenset(rule.id for rule in RULES if not rule.traced)


def one_comment_for_each_cause(findings: Sequence[Finding], gate: GateConfig) -> list[Finding]:
    """Name the later places of a problem in its first finding, and lower theirs to `info`.

    A finding that blocks keeps its own comment, so that dismissing one place never lets another through.
    """
    result = list(findings)
    first_of: dict[tuple[str | None, str, str], int] = {}
    for index, finding in enumerate(findings):
        may_repeat = finding.source == "rule" and finding.rule in _MAY_REPEAT
        has_own_content = finding.related or finding.suggestion is not None
        if not may_repeat or has_own_content or blocks(finding, gate) or not (finding.path and finding.line):
            continue
        cause = (finding.path, finding.rule, finding.message)
        if finding.severity != "info":
            first_of.setdefault(cause, index)
        first = first_of.get(cause, index)
        if first != index:
            places = (
                *result[first].related,
                Related(finding.path, finding.line, "The same problem is here."),
            )
            result[first] = replace(result[first], related=places[:MAX_RELATED])
            result[index] = replace(finding, severity="info")
    return result
