"""`pullgate review` prints the App's report on local changes, a diff or a pull request."""

import argparse
import gc
import sys
from pathlib import Path

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import Report
from pullgate.analysis.syntax import pool
from pullgate.errors import PullgateError
from pullgate_cli.exit_codes import EXIT_CODES
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.render.report_text import report_text, verdict_line
from pullgate_cli.render.terminal import printable
from pullgate_cli.review_options import add_review_options, chosen_config, finding_limit, limited, report_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.epilog = "With no options: the work tree, untracked files too, against its merge base."
    source = parser.add_mutually_exclusive_group()
    source.add_argument("pr", metavar="PR", nargs="?", help="a pull request: 12, owner/repo#12 or its URL")
    source.add_argument("--staged", action="store_true", help="what the next commit would hold")
    source.add_argument("--diff", metavar="FILE", help="a unified diff; - is standard input")
    source.add_argument("--head", metavar="REV", help="a commit, instead of the work tree")
    parser.add_argument(
        "--base", metavar="REV", help="the branch to merge into (default: the default branch)"
    )
    parser.add_argument(
        "--sarif",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="add another linter's results; repeatable",
    )
    add_review_options(parser)
    add_format(parser, "sarif", "markdown", "github")


def run(args: argparse.Namespace) -> int:
    """Review the change, print the report, and return the exit code for its verdict."""
    if args.base and (args.pr or args.diff):
        raise PullgateError("--base can't go with a pull request or --diff.", "Each has a base of its own.")
    # A review makes many objects and few cycles.
    gc.set_threshold(20_000)
    # Most of a small review is start-up, so the parser's process loads while this one imports the rest.
    if not args.only:
        pool.warm_up()
    if args.pr:
        from pullgate_cli.remote import review_pull_request

        report, config = review_pull_request(
            args.pr, args.directory, config=chosen_config(args), only=args.only, extra=_linter_findings(args)
        )
    else:
        from pullgate_cli.local_review import review_local

        report, config = review_local(args, chosen_config(args), _linter_findings(args))
    _print(report, config, args)
    return EXIT_CODES[report.verdict]


def _linter_findings(args: argparse.Namespace) -> list[Finding]:
    if not args.sarif:
        return []
    from pullgate.review.formats.sarif import read_sarif_files
    from pullgate_cli.local_change import checkout_root

    return read_sarif_files(args.sarif, checkout_root(args.directory), args.directory)


def _print(report: Report, config: Config, args: argparse.Namespace) -> None:
    limit = finding_limit(args, config)
    if args.format == "json":
        print_json(report_json(report, limit))
    elif args.format == "sarif":
        from pullgate.review.formats.sarif_output import sarif_log

        # Code scanning takes a missing result for a fixed one, so the settings' limit doesn't apply.
        print_json(sarif_log(limited(report, args.max_findings or 0)))
    elif args.format == "markdown":
        from pullgate.review.comments.markdown import render_report

        print(printable(render_report(report, limit)))
    elif args.format == "github":
        from pullgate.review.formats.annotations import workflow_commands

        print(printable(workflow_commands(limited(report, limit).findings)), end="")
        for note in report.notes:
            print(printable(f"Note: {note}"), file=sys.stderr)
        print(verdict_line(report), file=sys.stderr)
    else:
        print(report_text(report, limit))
