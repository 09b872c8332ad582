"""Runs `pullgate replay`, which shows what the review would have said of recent commits."""

import argparse
import sys
from collections.abc import Iterable

from pullgate.analysis.analyzer import analyze
from pullgate.change.git import LoggedCommit, open_repository
from pullgate.errors import PullgateError
from pullgate.review.config.ignored import unneeded_files
from pullgate_cli.local_change import load_settings, settings_at
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.render.replay_text import Tally
from pullgate_cli.review_options import add_review_options, chosen_config, count, finding_limit, report_json

_BAR_WIDTH = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("-n", type=count, default=50, help="how many non-merge commits (default: 50)")
    parser.add_argument("--head", metavar="REV", default="HEAD", help="the newest commit (default: HEAD)")
    add_review_options(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    """Review each commit, and print the reports or their summary."""
    tally = Tally()
    repository = open_repository(args.directory)
    head = repository.resolve(args.head)
    if head == repository.empty_tree:
        raise PullgateError("HEAD has no commits to replay.", "Name a branch with --head.")
    # Today's settings are the ones on trial, so they judge every commit.
    config = chosen_config(args) or load_settings(settings_at(repository, head))
    if config.review.engine == "model":
        print("review.engine is model, but replay runs the rules only and asks no model.", file=sys.stderr)
    unneeded = unneeded_files(config)
    limit = finding_limit(args, config)
    commits = repository.log(head, args.n)
    if repository.layout.shallow and len(commits) < args.n:
        print("This clone is shallow; `git fetch --unshallow` gets older commits.", file=sys.stderr)
    for commit in _with_progress(commits, printing=args.format == "json"):
        report = analyze(repository.change_of(commit, unneeded), config, only=args.only)
        if args.format == "json":
            print_json({"commit": commit.sha} | report_json(report, limit))
        else:
            tally.add(commit, report)
    if args.format == "text":
        print(tally.text(limit))
    return 0


def _with_progress(commits: list[LoggedCommit], *, printing: bool) -> Iterable[LoggedCommit]:
    is_watched = sys.stderr.isatty() and not (printing and sys.stdout.isatty())

    def show(text: str) -> None:
        if is_watched:
            print(f"\r{text:60}\r", end="", file=sys.stderr, flush=True)

    for done, commit in enumerate(commits):
        filled = "#" * (_BAR_WIDTH * done // len(commits))
        show(f"Reviewing commits [{filled:{_BAR_WIDTH}}] {done} of {len(commits)}")
        yield commit
    show("")
