"""Runs `pullgate doctor`, and prints what each check found."""

import argparse
import asyncio

from pullgate.github.connector import Connector
from pullgate.github.names import Repo
from pullgate.settings_source import SettingsSource
from pullgate_cli.doctor.checks import examine
from pullgate_cli.doctor.organisation import RepositoryRow, survey_owner
from pullgate_cli.doctor.result import Result
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.render.terminal import printable

_MARKS = {"ok": "ok  ", "warning": "warn", "failed": "FAIL"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "repo",
        nargs="?",
        metavar="OWNER/REPO",
        help="also check this repository; with OWNER/*, list all of an owner's",
    )
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    """Run the checks, and return 1 if any has failed."""
    if args.repo and args.repo.endswith("/*"):
        return _run_survey(args.repo.removesuffix("/*"), args.format)
    results = asyncio.run(examine(SettingsSource(), Repo.parse(args.repo) if args.repo else None))
    healthy = all(result.state != "failed" for result in results)
    if args.format == "json":
        print_json({"ok": healthy, "checks": results})
    else:
        for result in results:
            _print_result(result)
    return 0 if healthy else 1


def _print_result(result: Result) -> None:
    print(printable(f"{_MARKS[result.state]}  {result.check:15} {result.found}"))
    if result.fix:
        print(printable(f"{'':22}Fix: {result.fix}"))


def _run_survey(owner: str, output_format: str) -> int:
    """Print one row for each of the owner's repositories, and return 1 if any of them is not gated."""

    async def survey() -> list[RepositoryRow]:
        async with Connector(SettingsSource().current()) as connector:
            return await survey_owner(connector, owner)

    rows = asyncio.run(survey())
    healthy = all(row.is_healthy for row in rows)
    if output_format == "json":
        print_json({"ok": healthy, "repositories": rows})
    else:
        _print_table(rows)
    return 0 if healthy else 1


def _print_table(rows: list[RepositoryRow]) -> None:
    table = [("", "Repository", "Required check", "Settings")]
    for row in rows:
        mark = _MARKS["failed" if row.problem else row.required.state]
        table.append((mark, row.repo, row.required.found, _settings_in_words(row)))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print(printable("  ".join(map(str.ljust, cells, widths)).rstrip()))
    for doubt in dict.fromkeys(row.owner_settings for row in rows if row.owner_settings):
        print()
        _print_result(doubt)


def _settings_in_words(row: RepositoryRow) -> str:
    if row.problem:
        return f"Invalid: {row.problem}"
    overruled = [f"{name} is overruled by the owner" for name in row.overruled]
    return "; ".join([*row.differences, *overruled]) or "The defaults"
