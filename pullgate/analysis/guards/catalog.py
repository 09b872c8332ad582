"""Finds the guards, and runs them."""

import pkgutil
from collections.abc import Collection, Iterable, Iterator
from importlib import import_module

from msgspec.structs import replace

from pullgate.analysis import guards
from pullgate.analysis.finding import Finding
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.rule import Rule
from pullgate.analysis.syntax import job, tasks
from pullgate.change.blob_ids import blob_id

BLOCK_AN_AGENT = ("test-weakened", "check-weakened")
"""A person may have good reasons for these. An agent that was asked to get to green needs a person's word."""

_PAST_A_LIMIT = (job.TOO_LARGE, job.TOO_SLOW, job.TOO_DEEP, job.CRASHED, tasks.OUT_OF_TIME)
_FOLDERS = [f"{guards.__name__}.{each.name}" for each in pkgutil.iter_modules(guards.__path__) if each.ispkg]
_RULE_BY_FOLDER: dict[str, Rule] = {folder: import_module(folder).RULE for folder in _FOLDERS}
RULES = tuple(_RULE_BY_FOLDER.values())


def run_guards(inspection: Inspection, rule_ids: Collection[str]) -> Iterator[tuple[str, Concern]]:
    """Run the guards whose rules are named, and yield each concern with its rule's id."""
    for folder, rule in _RULE_BY_FOLDER.items():
        if rule.id not in rule_ids:
            continue
        concerns = list(import_module(f"{folder}.guard").inspect(inspection))
        if rule.id in BLOCK_AN_AGENT:
            concerns += _left_to_a_person(inspection, rule.id)
            if inspection.change.by_agent:
                concerns = [_blocking(concern) for concern in concerns]
        for concern in concerns:
            yield rule.id, concern


def _blocking(concern: Concern) -> Concern:
    """Make a concern an error, unless its guard has chosen a severity because it isn't certain."""
    return replace(concern, severity=concern.severity or "error")


def one_for_each_focus(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Keep the first of `focused-test` and `test-weakened` where both report the same `.only`."""
    seen = set()
    for finding in findings:
        leaves_tests_out = finding.rule == "test-weakened" and "left out by a focused test" in finding.message
        if leaves_tests_out or finding.rule == "focused-test":
            if (finding.path, finding.line) in seen:
                continue
            seen.add((finding.path, finding.line))
        yield finding


def _left_to_a_person(inspection: Inspection, rule_id: str) -> Iterator[Concern]:
    """Keep an agent's change from passing only because the parser gave up on a test or a check."""
    contents = {file.path: file.new or b"" for file in inspection.change.files}
    for path, reason in inspection.unexamined.get(rule_id, {}).items():
        if reason in _PAST_A_LIMIT:
            message = f"A person must see whether this file is weakened, because {reason}."
            subject = f"unexamined {blob_id(contents[path])}"
            yield Concern(path, None, message, subject, None if inspection.change.by_agent else "info")
