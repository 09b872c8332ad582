"""Runs `pullgate audit`, which scores how well a repository is set up for agents."""

import argparse

from pullgate.discipline.audit.local import survey_folder
from pullgate.discipline.audit.survey import AuditReport, CheckResult
from pullgate_cli.render.output import add_directory, add_format, print_json
from pullgate_cli.render.terminal import printable
from pullgate_cli.repository_root import repository_root


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_directory(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    """Print the audit, and return 1 if a critical check fails."""
    report = survey_folder(repository_root(args.directory)).report()
    if args.format == "json":
        print_json(report)
    else:
        print(printable(_text(report)))
    return 1 if report.failed_critical else 0


def _text(report: AuditReport) -> str:
    lines = []
    for area, score in report.scores.items():
        lines += [f"{area}: {score}/100", *(_check_text(c) for c in report.checks if c.area == area), ""]
    if report.unread:
        lines.append(f"Could not read: {', '.join(report.unread)}")
    if report.failed_critical:
        lines.append(f"Failed critical checks: {', '.join(report.failed_critical)}")
    weakest = f" The weakest area is {report.weakest}." if report.score < 100 else ""
    return "\n".join((*lines, f"Score: {report.score}/100.{weakest}"))


def _check_text(check: CheckResult) -> str:
    if not check.applicable:
        mark = "n/a"
    elif check.passed:
        mark = "ok"
    else:
        mark = "FAIL"
    text = f"  {mark:<4}  {check.id:<27}  {' '.join(check.evidence.split())}"
    return text if check.passed else f"{text}\n{'':37}Fix: {check.fix}"
