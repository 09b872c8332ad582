"""Reviews a pull request from the terminal, without writing to GitHub."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import Report
from pullgate.errors import PullgateError
from pullgate.github.connector import Connector
from pullgate.github.names import Repo, parse_pull
from pullgate.github.pull_state import read_pull
from pullgate.review.config.base import BaseConfig
from pullgate.review.consult import consultant
from pullgate.review.judgement import Judgement
from pullgate.review.judging import judge
from pullgate.review.options import Consultation, ReviewOptions
from pullgate.settings import Settings
from pullgate.settings_source import load_settings
from pullgate_cli.local_branch import origin_of


def review_pull_request(
    pr: str, directory: Path, *, config: Config | None, only: Collection[str], extra: Sequence[Finding]
) -> tuple[Report, Config]:
    """Review a pull request, and return the report with the settings that applied."""
    settings = load_settings()
    repo, number = locate(pr, directory, settings)
    adjust = (lambda _: BaseConfig(config, "--config")) if config else None
    judgement = asyncio.run(
        _judge(settings, repo, number, ReviewOptions(adjust=adjust, only=only, extra=extra, filtered=False))
    )
    if judgement.problem:
        raise PullgateError(judgement.problem)
    return judgement.report, judgement.config


def locate(pr: str, directory: Path, settings: Settings) -> tuple[Repo, int]:
    """Parse a pull request's name. A bare number belongs to the checkout's origin, or the default."""
    repo, number = parse_pull(pr, settings.web_url)
    if repo:
        return repo, number
    name = origin_of(directory) or settings.default_repo
    if not name:
        raise PullgateError(
            f"There is no telling which repository #{number} is in.",
            f"Write owner/repo#{number}, or run this in a clone.",
        )
    return Repo.parse(name), number


async def _judge(settings: Settings, repo: Repo, number: int, options: ReviewOptions) -> Judgement:
    async with Connector(settings) as connector:
        github = await connector.for_repo(repo)
        consult = _no_opinion if options.only else consultant(settings, connector.http, any_repository=True)
        options = replace(options, consult=consult)
        return await judge(github, await read_pull(github, repo, number), options, heed_stop=False)


async def _no_opinion(*_: object) -> Consultation:
    """Ask no model, since `--only` names rules and the model is none of them."""
    return Consultation()
