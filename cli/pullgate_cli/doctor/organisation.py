"""Surveys all of an owner's repositories: where the check is required, and where the settings differ."""

from typing import Any

import msgspec
from msgspec import Struct

from pullgate.analysis.config import Config
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.concurrency import together
from pullgate.github.connector import Connector
from pullgate.github.names import Repo
from pullgate.github.pull import ConfigFiles
from pullgate.github.pull_state import read_branch_config
from pullgate.review.config.base import base_config
from pullgate_cli.doctor.repository import check_owner_settings, check_required
from pullgate_cli.doctor.result import Result


class RepositoryRow(Struct, frozen=True):
    """Says how one repository stands."""

    repo: str
    required: Result
    differences: tuple[str, ...] = ()
    """The settings that apply here and are not the owner's defaults, as `name: value`."""
    overruled: tuple[str, ...] = ()
    """The settings that the repository loosens in vain, because its owner enforces them."""
    problem: str = ""
    """What is wrong with its settings file."""
    owner_settings: Result | None = None
    """Why the owner's settings may not apply here."""

    @property
    def is_healthy(self) -> bool:
        """Tell whether the repository's pull requests are gated, as far as its plan allows."""
        return self.required.state != "failed" and not self.problem


async def survey_owner(connector: Connector, owner: str) -> list[RepositoryRow]:
    """Check each of the owner's repositories that Pullgate reaches, except archived ones."""
    github, listed = await _repositories(connector, owner)
    active = [
        each for each in listed if each["owner"]["login"].lower() == owner.lower() and not each["archived"]
    ]
    if not active:
        raise PullgateError(f"Pullgate reaches no repository of {owner}.", "Install the App there.")
    rows = await together(_row(connector, github, each) for each in active)
    return sorted(rows, key=lambda row: row.repo.lower())


async def _repositories(connector: Connector, owner: str) -> tuple[GitHub, list[Any]]:
    if connector.uses_app and await connector.serves(owner):
        async for installation in connector.as_app().pages("/app/installations?per_page=100"):
            if (installation["account"] or {}).get("login", "").lower() == owner.lower():
                github = connector.for_installation(installation["id"])
                pages = github.pages("/installation/repositories?per_page=100", "repositories")
                return github, [each async for each in pages]
    if connector.uses_app:
        raise PullgateError(
            f"The App does not serve {owner}.", "Install it, and see PULLGATE_ALLOWED_OWNERS."
        )
    github = connector.personal()
    return github, [each async for each in github.pages("/user/repos?per_page=100")]


async def _row(connector: Connector, github: GitHub, details: Any) -> RepositoryRow:
    repo, branch = Repo.parse(details["full_name"]), details["default_branch"]
    try:
        files, _ = await read_branch_config(github, repo, f"refs/heads/{branch}")
        base = base_config(files, connector.settings)
        required = await check_required(connector, github, repo, branch, base.config.gate.name)
        doubt = await check_owner_settings(github, repo.owner, files)
    except PullgateError as error:
        return RepositoryRow(str(repo), Result("required check", "failed", error.message, error.hint))
    if base.problem:
        return RepositoryRow(str(repo), required, problem=base.problem, owner_settings=doubt)
    defaults = _flatten(base_config(ConfigFiles({}, files.owner), connector.settings).config)
    differences = tuple(
        f"{name}: {value}" for name, value in _flatten(base.config).items() if value != defaults.get(name)
    )
    return RepositoryRow(
        str(repo), required, differences, base.config.enforced.overruled, owner_settings=doubt
    )


def _flatten(config: Config) -> dict[str, str]:
    """Return each setting's value as JSON, by its dotted name."""
    sections = msgspec.to_builtins(config)
    del sections["enforced"], sections["owners_file"]
    sections |= {f"rules.{rule_id}": tuning for rule_id, tuning in sections.pop("rules").items()}
    return {
        f"{section}.{key}": msgspec.json.encode(value).decode()
        for section, values in sections.items()
        for key, value in values.items()
        if not (section.startswith("rules.") and value in (None, ()))
    }
