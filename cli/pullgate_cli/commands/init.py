"""Runs `pullgate init`, which adds the files that agents work well with."""

import argparse

from pullgate.discipline.scaffold import initialise
from pullgate_cli.render.output import add_directory, add_format, print_json
from pullgate_cli.render.terminal import printable
from pullgate_cli.repository_root import repository_root


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_directory(parser)
    add_format(parser)
    parser.add_argument("--dry-run", action="store_true", help="say what would be written, and write nothing")


def run(args: argparse.Namespace) -> int:
    """Write the missing files, and list them."""
    result = initialise(repository_root(args.directory), dry_run=args.dry_run)
    if args.format == "json":
        print_json(result)
        return 0
    lines = [f"Detected: {', '.join(result.ecosystems) or 'no known ecosystem'}"]
    lines += [f"{'would create' if result.dry_run else 'created'} {path}" for path in result.created]
    lines += [f"kept {path}" for path in result.kept]
    lines += result.notes
    if not result.created:
        lines.append("Nothing to write.")
    print(printable("\n".join(lines)))
    return 0
