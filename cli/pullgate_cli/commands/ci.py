"""Runs `pullgate ci`, which does one task on one pull request with a token, for the Action."""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TextIO, cast

import msgspec
import uvloop

from pullgate.logs import configure_logs
from pullgate_cli.action.attempts import cause_of
from pullgate_cli.action.inputs import SETTINGS, TASKS
from pullgate_cli.action.results import RunnerSafeStream, deliver, failed
from pullgate_cli.action.tasks import run_task, tidy_up
from pullgate_cli.render.output import add_format

_OPTIONS = {
    "task": ("|".join(TASKS), "what to do (default: review)"),
    **{name: ("VALUE", f"replaces {section}.{key}") for name, (section, key) in SETTINGS.items()},
    "post-comments": ("BOOL", "false gives annotations instead"),
    "post-check": ("BOOL", "false leaves the verdict to the exit code"),
    "wait-minutes": ("N", "how long to wait for checks that the feature ledger names (default: 30)"),
    "output-dir": ("DIR", "where the reports go (default: a new temporary folder)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    # Values are checked later, where a mistake still reaches GITHUB_OUTPUT.
    parser.add_argument("pr", metavar="PR", nargs="?", default="", help="by default, from GITHUB_EVENT_PATH")
    for name, (value, about) in _OPTIONS.items():
        parser.add_argument(f"--{name}", metavar=value, default="", help=about)
    parser.add_argument(
        "--sarif",
        metavar="FILE",
        action="append",
        default=[],
        help="add another linter's results; repeatable",
    )
    add_format(parser)
    parser.add_argument("--note", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--tidy-up", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    """Run the task, and deliver a result however it ends."""
    if args.tidy_up:
        _configure_logs()
        uvloop.run(tidy_up(args.note))
        return 0
    with contextlib.redirect_stdout(sys.stderr if args.format == "json" else sys.stdout):
        try:
            _configure_logs()
            result = uvloop.run(run_task(args))
        except Exception as error:
            result = failed(cause_of(error))
        deliver(result, args.output_dir.strip())
    if args.format == "json":
        # The same JSON, but with no `##[` for a runner to obey.
        print(msgspec.json.encode(result.report).decode().replace("##[", "##\\u005b"))
    return result.exit_code


def _configure_logs() -> None:
    with contextlib.redirect_stderr(cast(TextIO, RunnerSafeStream(sys.stderr))):
        configure_logs()
