"""Turns a pull request into a judgement. Every entry point shares this, and it writes nothing."""

import asyncio
import dataclasses

from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config, ReviewConfig
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT
from pullgate.analysis.report import Report
from pullgate.change.model import Change
from pullgate.discipline.gate import GateResult, touches_ledger
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.comparison import Comparison
from pullgate.github.gate import CommitGate
from pullgate.github.names import Repo
from pullgate.github.pull import CommitState, Pull
from pullgate.github.remote_repository import RemoteRepository
from pullgate.review.author import Author
from pullgate.review.commands.active import apply_commands, read_commands
from pullgate.review.config.base import skipped_by_paths, skipped_unread
from pullgate.review.config.change import breakage, repairs
from pullgate.review.config.ignored import unneeded_files
from pullgate.review.judgement import FAILED, Judgement
from pullgate.review.ledger_check import judge_ledger
from pullgate.review.options import Consultation, ReviewOptions


async def judge(github: GitHub, pull: Pull, options: ReviewOptions, *, heed_stop: bool = True) -> Judgement:
    """Analyze a pull request and apply its commands, for a caller that publishes nothing."""
    config = options.effective_config(github, pull.config_files).config
    gate = CommitGate(github, Repo.parse(pull.repo), pull.head, config.gate, pull.viewer)
    commands = await read_commands(github, pull, gate, config.gate)
    if not heed_stop:
        commands = replace(commands, stop=None)
    judgement = await analyze_pull(github, pull, options, stopped=commands.stop is not None)
    return apply_commands(judgement, commands, pull)


async def analyze_pull(github: GitHub, pull: Pull, options: ReviewOptions, *, stopped: bool) -> Judgement:
    """Fetch and analyze a pull request's change, unless a stop, a filter or a failure rules that out."""
    base = options.effective_config(github, pull.config_files)
    repo = Repo.parse(pull.repo)
    blank = Judgement(
        repo=pull.repo,
        number=pull.number,
        head=pull.head.sha,
        base_ref=pull.base_ref,
        config=base.config,
        config_source=base.source,
    )
    if stopped:
        return blank
    if problem := await options.lost_owner_settings(pull.config_files):
        return unenforced(github, blank, problem)
    if reason := _skipped_by_everyone(pull, base.config, options):
        return replace(blank, skipped=reason)
    if options.failure:
        return replace(blank, problem=FAILED + options.failure)
    remote = RemoteRepository(github, repo, pull.repo_id)
    async with remote.compare(pull.base_tip, pull.head.sha, unneeded_files(base.config)) as comparison:
        blank = replace(blank, merge_base=comparison.merge_base)
        change, author = comparison.change, Author(github, pull)
        if base.problem and not repairs(change, pull.config_files):
            return replace(blank, problem=base.problem)
        if options.filtered and (reason := _skipped(pull, change, base.config.review)):
            return await _enforce_despite_filters(comparison, author, options, replace(blank, skipped=reason))
        options = dataclasses.replace(options, extra=(*options.extra, *breakage(change, pull.config_files)))
        return await examine(comparison, pull.head, options, blank, author)


def unenforced(github: GitHub, blank: Judgement, problem: str) -> Judgement:
    """Return an error that blocks even where the repository has made the check advisory."""
    gate = replace(blank.config.gate, blocking=not github.settings.observe_only)
    return replace(blank, config=replace(blank.config, gate=gate), problem=problem)


def _skipped(pull: Pull, change: Change, filters: ReviewConfig) -> str:
    return skipped_unread(pull, filters) or skipped_by_paths(change, filters)


def _skipped_by_everyone(pull: Pull, config: Config, options: ReviewOptions) -> str:
    """Say why the change need not even be fetched, or return an empty string."""
    enforced_rules_apply = config.enforced.rules and not skipped_unread(pull, config.enforced.review)
    if not options.filtered or enforced_rules_apply:
        return ""
    return skipped_unread(pull, config.review)


async def _enforce_despite_filters(
    comparison: Comparison, author: Author, options: ReviewOptions, skipped: Judgement
) -> Judgement:
    """Run the owner's enforced rules on a skipped pull request. It stays skipped if they let it pass."""
    config, pull = skipped.config, author.pull
    if not config.enforced.rules or _skipped(pull, comparison.change, config.enforced.review):
        return skipped
    without_model = replace(config, review=replace(config.review, engine="static"))
    options = dataclasses.replace(options, only=config.enforced.rules, extra=())
    blank = replace(skipped, skipped="", config=without_model)
    judgement = await examine(comparison, pull.head, options, blank, author)
    return skipped if judgement.verdict == "success" else judgement


async def examine(
    comparison: Comparison,
    head: CommitState,
    options: ReviewOptions,
    blank: Judgement,
    author: Author | None = None,
) -> Judgement:
    """Fill a blank judgement in with what the rules, the ledger's gate and any model find."""
    repo, config = Repo.parse(blank.repo), blank.config
    ledger = None
    if touches_ledger(comparison.change) and not options.only:
        comparison = await _with_author(comparison, author)
        ledger = await asyncio.to_thread(judge_ledger, comparison, head, config.gate.name)
    pull = author.pull if author else None
    consultation, problem = await _consult(options, repo, comparison.change, config, pull)
    extra = (*options.extra, *(ledger or GateResult()).findings, *consultation.findings)

    async def run_rules(change: Change, *, trusted: bool) -> Report:
        return await asyncio.to_thread(
            analyze, change, config, only=options.only, extra=extra, trusted=trusted
        )

    report = await run_rules(comparison.change, trusted=False)
    # Asking who made the change costs requests, so it is done only where the answer would change something.
    if author and not comparison.change.by_agent:
        findings = (*report.findings, *report.silenced)
        needs_trust = any(not each.honoured for each in report.suppressions)
        if any(each.rule in BLOCK_AN_AGENT for each in findings) and await author.is_agent():
            report = await run_rules(replace(comparison.change, by_agent=True), trusted=False)
        elif needs_trust and await author.may_suppress(config.gate):
            report = await run_rules(comparison.change, trusted=True)
    displayed = comparison.displayed_files()
    anchored = frozenset(
        finding.fingerprint
        for finding in report.findings
        if finding.path in displayed and finding.line and displayed[finding.path].shows(finding.line)
    )
    return replace(
        blank,
        report=consultation.noted_in(report),
        resolved_by_model=consultation.resolved,
        model_memory=consultation.memory,
        anchored=anchored,
        repeats=consultation.repeats | _on_lines_of_others(report),
        problem=problem,
        waiting_for=ledger.waiting_for if ledger else (),
        hides_check_runs=head.hides_check_runs,
        depends_on_checks=ledger is not None,
    )


def _on_lines_of_others(report: Report) -> frozenset[str]:
    """Return the fingerprints of a model's findings on the lines where a rule or a linter comments."""
    others = [each for each in report.findings if each.source != "model" and each.severity != "info"]
    taken = {(each.path, each.line) for each in others if each.line}
    by_model = [each for each in report.findings if each.source == "model"]
    return frozenset(each.fingerprint for each in by_model if (each.path, each.line) in taken)


async def _with_author(comparison: Comparison, author: Author | None) -> Comparison:
    """Mark the change as an agent's if GitHub's record says so, though its commits don't."""
    if author and not comparison.change.by_agent and await author.is_agent():
        return replace(comparison, change=replace(comparison.change, by_agent=True))
    return comparison


async def _consult(
    options: ReviewOptions, repo: Repo, change: Change, config: Config, pull: Pull | None
) -> tuple[Consultation, str]:
    """Return what a model says, or why it says nothing. The rules' findings are shown either way."""
    if config.review.engine != "model":
        return Consultation(), ""
    if options.consult is None:
        return Consultation(), "review.engine is model, but no model is set up. Set PULLGATE_MODEL_URL."
    try:
        return await options.consult(repo, change, config, pull), ""
    except PullgateError as error:
        return Consultation(), f"Model review failed; comment /pullgate review to retry. {error}"
