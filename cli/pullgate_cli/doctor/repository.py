"""Checks one repository: its settings, and that its required check can only come from the App."""

from collections.abc import AsyncIterator
from typing import Any

from pullgate.github.client import GitHub
from pullgate.github.connector import Connector
from pullgate.github.errors import Forbidden, GitHubError, NotFound
from pullgate.github.names import Repo
from pullgate.github.pull import ConfigFiles
from pullgate.github.pull_state import read_branch_config
from pullgate.github.remote_repository import RemoteRepository
from pullgate.review.config.base import base_config
from pullgate_cli.doctor.result import Result

_RequiredCheck = tuple[str, int | None]
"""A check's name, and the App that it must come from, if any."""


async def check_repository(connector: Connector, repo: Repo) -> AsyncIterator[Result]:
    """Check the default branch's settings file, that it can be fetched, and that it requires our verdict."""
    github = await connector.for_repo(repo)
    details = await github.get(repo.path())
    branch = details["default_branch"]
    files, _ = await read_branch_config(github, repo, f"refs/heads/{branch}")
    base = base_config(files, connector.settings)
    if base.problem:
        yield Result(
            "config", "failed", base.problem, "Open a pull request that repairs it; that one can pass."
        )
    else:
        yield Result("config", "ok", f"Valid, from: {base.source}.")
    if doubt := await check_owner_settings(github, repo.owner, files):
        yield doubt
    yield await _check_fetch(RemoteRepository(github, repo, details["id"]), branch)
    yield await check_required(connector, github, repo, branch, base.config.gate.name)


async def check_owner_settings(github: GitHub, owner: str, files: ConfigFiles) -> Result | None:
    """Return a warning if reviews may be made without the owner's settings."""
    if files.owner_repository == "unknown":
        found = (
            f"{owner}/.github is missing, or private and out of reach; GitHub doesn't say which. "
            "Nothing in it applies, not even `enforce`."
        )
        return Result("owner's config", "warning", found, "If it exists, give Pullgate access to it.")
    # With an App, the reviews are made with the very credentials that have just read it.
    if (
        files.owner
        and not github.installation
        and (await github.get(Repo(owner, ".github").path()))["private"]
    ):
        found = f"{owner}/.github is private, so the Action's own token can't read it, nor what it enforces."
        fix = "If you use the Action, make that repository public, or pass a `token` that can read it."
        return Result("owner's config", "warning", found, fix)
    return None


async def check_required(connector: Connector, github: GitHub, repo: Repo, branch: str, name: str) -> Result:
    """Check that the branch requires the check of this name, and that only the App can set it."""
    required = _required_by_protection(await _read_branch(github, repo, branch))
    try:
        required += await _required_by_rulesets(github, repo, branch)
    except NotFound:
        pass  # An older Enterprise Server has no rulesets.
    except Forbidden as refusal:
        # GitHub's words are "Upgrade to GitHub Pro or make this repository public to enable this feature."
        if "upgrade to github" in refusal.message.lower():
            found = "GitHub Free can't require a check in a private repository, so verdicts are only advice."
            return Result("required check", "warning", found, "Upgrade, or make the repository public.")
    sources = [app for context, app in required if context.lower() == name.lower()]
    ours = (await connector.app())["id"] if github.installation else None
    place = f"In the rules for {branch},"
    if not sources:
        found = f"{branch} doesn't require {name}, so a failing verdict blocks nothing."
        return Result("required check", "failed", found, f"{place} require it, with the App as its source.")
    if ours and ours not in sources:
        found = f"{name} is required, but not from this App, so others can set it."
        return Result("required check", "failed", found, f"{place} choose the App as the check's source.")
    return Result("required check", "ok", f"{branch} requires {name}{' from this App' if ours else ''}.")


async def _check_fetch(remote: RemoteRepository, branch: str) -> Result:
    """Check that the git host answers and the cache opens, with a fetch that brings nothing."""
    tip = (await _read_branch(remote.github, remote.repo, branch))["commit"]["sha"]
    host = remote.github.settings.web_url
    try:
        await remote.merge_bases(tip, {0: tip})
    except GitHubError as error:
        return Result("git", "failed", error.message, error.hint or f"Let this machine reach {host}.")
    return Result("git", "ok", f"Code can be fetched from {host}.")


async def _read_branch(github: GitHub, repo: Repo, branch: str) -> Any:
    return await github.get(repo.path("/branches{/branch*}", branch=branch.split("/")))


def _required_by_protection(described: dict[str, Any]) -> list[_RequiredCheck]:
    protection = described.get("protection") or {}
    checks = (protection.get("required_status_checks") or {}).get("checks", ())
    return [(check["context"], check["app_id"]) for check in checks]


async def _required_by_rulesets(github: GitHub, repo: Repo, branch: str) -> list[_RequiredCheck]:
    required = []
    path = repo.path("/rules/branches{/branch*}?per_page=100", branch=branch.split("/"))
    async for rule in github.pages(path):
        if rule["type"] == "required_status_checks":
            checks = rule["parameters"]["required_status_checks"]
            required += [(check["context"], check.get("integration_id")) for check in checks]
    return required
