"""Reads what a repository's settings demand of an agent's write, beyond one person's approval."""

import re
from collections.abc import Collection

from msgspec import Struct

from pullgate.agents.approvals.deciders import KNOWN_PERSON
from pullgate.agents.approvals.footprint import Footprint
from pullgate.agents.keys import Key
from pullgate.analysis.config import AgentsConfig
from pullgate.change.globs import matcher
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.concurrency import together
from pullgate.github.errors import NotFound
from pullgate.github.names import Repo
from pullgate.github.pull_state import read_branch_config
from pullgate.review.config.file import ConfigError, load_config
from pullgate.review.config.lost_owner import lost_owner_settings
from pullgate.runtime import Runtime
from pullgate.settings import Action

# A near miss counts too, such as `Agent:` or an indented `agents:`.
_MENTIONS_AGENTS = re.compile(rb"""agents?["']?\s*:|approvers|owner.may.approve""", re.IGNORECASE)


class Demands(Struct, frozen=True, kw_only=True):
    """Holds the strictest of the settings of the branches that a write concerns."""

    approvers: int = 1
    owner_may_approve: bool = True
    no_grants_because: str = ""
    protected_paths: tuple[tuple[str, ...], ...] = ()
    """Each branch's list is kept apart, so that a `!glob` in one takes nothing back from another."""

    def protects(self, path: str) -> bool:
        """Tell whether the repository's own list names the path, in any letter case."""
        return any(
            matcher(globs)(path) or matcher(tuple(glob.lower() for glob in globs))(path.lower())
            for globs in self.protected_paths
        )


async def read_demands(
    runtime: Runtime,
    github: GitHub,
    repo: Repo,
    default_branch: str,
    footprint: Footprint | None,
    actions: Collection[Action],
) -> Demands:
    """Read the settings of the default branch and of the write's base.

    The agent chooses the base, so its settings can only add to the default branch's.
    """
    branches = {default_branch}
    if footprint and footprint.base:
        branches.add(footprint.base)
    # A push changes every pull request from its branch, and not just the one that it names.
    if footprint and footprint.branch and (footprint.number is None or "commit.push" in actions):
        path = repo.path("/pulls?state=open{&head}", head=f"{repo.owner}:{footprint.branch}")
        branches.update(pull["base"]["ref"] for pull in await github.get(path))
    found = await together([_read_settings(runtime, github, repo, branch) for branch in sorted(branches)])
    configs = [config for config in found if config]

    no_grants_because = ""
    if len(configs) < len(found):
        no_grants_because = "The repository's settings could not be read, so no grant applies."
    elif not all(config.grants for config in configs):
        no_grants_because = "The repository's settings allow no grants."
    counts = [config.approvers.get(action, 1) for config in configs for action in actions]
    return Demands(
        approvers=max(counts, default=1),
        owner_may_approve=all(config.owner_may_approve for config in configs),
        no_grants_because=no_grants_because,
        protected_paths=tuple(config.protected_paths for config in configs),
    )


def objection_to(identity: str, agent: Key, demands: Demands) -> str:
    """Say why this person's approval of the agent's write can't count, or return an empty string."""
    if demands.approvers == 1 and demands.owner_may_approve:
        return ""
    if not identity.startswith(KNOWN_PERSON):
        return (
            "The repository's settings say who may approve, so it takes somebody whose login is known: "
            "signed in with GitHub, or holding a key or a link that names its owner."
        )
    if not demands.owner_may_approve and agent.belongs_to(identity.removeprefix(KNOWN_PERSON)):
        return "The repository's settings don't let the agent's owner approve its writes."
    return ""


async def _read_settings(runtime: Runtime, github: GitHub, repo: Repo, branch: str) -> AgentsConfig | None:
    """Return a branch's settings for agents, or None if it is missing or its settings are invalid."""
    try:
        files, _ = await read_branch_config(github, repo, f"refs/heads/{branch}")
    except NotFound:
        return None
    if problem := await lost_owner_settings(runtime, github.installation, repo.owner, files):
        raise PullgateError(problem)
    try:
        return load_config(files.repository, files.owner, is_owners=files.is_owners).agents
    except ConfigError:
        # Guessing what a broken file demands could let through a write that it was meant to stop.
        contents = [*files.repository.values(), *files.owner.values()]
        if any(_MENTIONS_AGENTS.search(content.replace(b"\0", b"")) for content in contents):
            raise
        return None
