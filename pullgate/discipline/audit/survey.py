"""Audits a repository wherever it is: the caller lists its paths, then fetches what is wanted.

survey = Survey(paths)
while wanted := survey.wanted():
    survey.supply(wanted, fetch(wanted))
report = survey.report()
"""

from collections.abc import Iterable, Mapping
from typing import get_args

from msgspec import Struct

from pullgate.discipline.audit.checks import CHECKS, Area, Check
from pullgate.discipline.audit.facts import Facts
from pullgate.discipline.audit.tree import Tree

_MAX_ROUNDS = 6


class CheckResult(Struct, frozen=True):
    id: str
    area: Area
    passed: bool
    applicable: bool
    """A check that doesn't apply passes, and counts in no score."""
    critical: bool
    evidence: str
    fix: str


class AuditReport(Struct, frozen=True):
    score: int
    scores: dict[Area, int]
    weakest: Area
    failed_critical: list[str]
    checks: list[CheckResult]
    unread: list[str]
    """Files that the checks asked for and didn't get."""


class Survey:
    def __init__(self, paths: Iterable[str]) -> None:
        self._tree = Tree(paths)
        self._rounds = 0
        self._judge()

    def wanted(self) -> list[str]:
        """The next batch: the usual files first, then the scripts and guides that those name."""
        return sorted(self._tree.missed) if self._rounds < _MAX_ROUNDS else []

    def supply(self, wanted: Iterable[str], contents: Mapping[str, bytes]) -> None:
        """A wanted path that `contents` lacks is not asked for again."""
        self._tree.contents.update({path: contents.get(path) for path in wanted})
        self._rounds += 1
        self._judge()

    def report(self) -> AuditReport:
        scores = {area: self._score(area) for area in get_args(Area)}
        unread = self._tree.missed | {
            path for path, content in self._tree.contents.items() if content is None
        }
        return AuditReport(
            score=round(sum(scores.values()) / len(scores)),
            scores=scores,
            weakest=min(scores, key=scores.__getitem__),
            failed_critical=[result.id for result in self._results if result.critical and not result.passed],
            checks=self._results,
            unread=sorted(map(_encodable, unread)),
        )

    def _judge(self) -> None:
        self._tree.missed.clear()
        self.facts = Facts(self._tree)
        self._results = [_result(check, self.facts) for check in CHECKS]

    def _score(self, area: Area) -> int:
        counted = [
            (check.weight, result.passed)
            for check, result in zip(CHECKS, self._results, strict=True)
            if check.area == area and result.applicable
        ]
        return round(100 * sum(weight for weight, passed in counted if passed) / sum(w for w, _ in counted))


def _result(check: Check, facts: Facts) -> CheckResult:
    passed, evidence = check.judge(facts)
    return CheckResult(
        check.id,
        check.area,
        passed is not False,
        passed is not None,
        check.critical,
        _encodable(evidence),
        check.fix,
    )


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="replace").decode()
