"""Declares the options that `review` and `replay` share, and applies their limit on findings."""

import argparse
from pathlib import Path

import msgspec

from pullgate.analysis.config import Config
from pullgate.analysis.report import Report
from pullgate.review.config.file import parse_config
from pullgate_cli.render.output import add_directory


def count(text: str) -> int:
    """Parse an option that is a whole number, zero or more. argparse shows this name in its error."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def add_review_options(parser: argparse.ArgumentParser) -> None:
    """Declare the shared options."""
    add_directory(parser)
    parser.add_argument(
        "--only",
        metavar="RULE_OR_GROUP",
        action="extend",
        type=lambda text: text.split(","),
        default=[],
        help="run only this rule or group, such as `secrets`; repeatable",
    )
    parser.add_argument(
        "--max-findings",
        metavar="N",
        type=count,
        help="show at most N; 0 is all (default: from the settings)",
    )
    parser.add_argument(
        "--config", metavar="FILE", type=Path, help="settings to use instead of the repository's"
    )


def chosen_config(args: argparse.Namespace) -> Config | None:
    """Return the settings that `--config` names, or None without that option."""
    if not args.config:
        return None
    from pullgate.review.config.yaml_document import MAX_BYTES

    with args.config.open("rb") as file:
        return parse_config(str(args.config), file.read(MAX_BYTES + 1))


def finding_limit(args: argparse.Namespace, config: Config) -> int:
    """Return how many findings to show, where 0 is all."""
    return config.review.max_findings if args.max_findings is None else int(args.max_findings)


def limited(report: Report, limit: int) -> Report:
    """Return the report with only its first `limit` findings, or all of them for 0."""
    return msgspec.structs.replace(report, findings=report.findings[: limit or None])


def report_json(report: Report, limit: int) -> dict[str, object]:
    """Return the report as `--format json` prints it."""
    shown = limited(report, limit)
    return msgspec.structs.asdict(shown) | {"findings_omitted": len(report.findings) - len(shown.findings)}
