"""Reviews a change on this machine: the work tree, the index, two commits or a diff."""

import argparse

from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.merges import new_to_both
from pullgate.analysis.report import Report
from pullgate.analysis.syntax import pool
from pullgate_cli.local_change import LocalChange, config_for, gate_findings, read_change


def review_local(
    args: argparse.Namespace, chosen: Config | None, linter_findings: list[Finding]
) -> tuple[Report, Config]:
    """Review the change that the command's options name. `chosen` are the settings of `--config`, if any."""
    local = read_change(args, chosen)
    if not args.only:
        # The parser's process loads the change's languages while this one loads the settings and the rules.
        pool.warm_up(filter(None, {language_of(file.path, file.new or b"") for file in local.change.files}))
    config = chosen or config_for(local)

    report = _analyze(local, config, args.only, linter_findings)
    for other_parent in local.other_parents:
        report = new_to_both(report, _analyze(other_parent, config, args.only, linter_findings), config.gate)
    return replace(report, notes=(*local.notes, *report.notes)), config


def _analyze(local: LocalChange, config: Config, only: list[str], linter_findings: list[Finding]) -> Report:
    from pullgate.analysis.analyzer import analyze

    if only:
        return analyze(local.change, config, only=only, extra=linter_findings)
    extra = [*linter_findings, *gate_findings(local, config)]
    if config.review.engine == "model":
        from pullgate.review.consult import analyze_with_model
        from pullgate.settings_source import load_settings

        return analyze_with_model(load_settings(), local.change, config, extra)
    return analyze(local.change, config, extra=extra)
