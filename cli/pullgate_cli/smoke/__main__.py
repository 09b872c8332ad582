"""Runs `script/smoke`: tries the assumptions and the service, and removes what it made."""

import argparse
import asyncio
import contextlib
import re
import secrets
import signal
import sys
from typing import Any, get_args

import httpx
from msgspec.structs import replace

from pullgate.agents import keys, tickets
from pullgate.agents.revocation import revoke_key
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.names import Repo
from pullgate.runtime import Runtime
from pullgate.settings import KeyAction, Settings
from pullgate_cli.git_remote import GitRemote
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.render.terminal import printable
from pullgate_cli.service_client import client_options
from pullgate_cli.smoke.assumptions.report import try_assumptions
from pullgate_cli.smoke.assumptions.scene import make_scene
from pullgate_cli.smoke.trial import Trial

_SCRATCH = re.compile(r"(?:^|[-_.])scratch(?:$|[-_.\d])", re.IGNORECASE)
_SIGNS_OF_USE = {
    "open_issues_count": "open issues or pull requests",
    "stargazers_count": "stars",
    "forks_count": "forks",
}
_KEY_SECONDS = 3600
_BY = "(smoke test)"


def main() -> int:
    """Run the smoke test, and return 1 if a step failed or a necessary assumption is false."""
    parser = argparse.ArgumentParser(
        prog="script/smoke", description="Tries Pullgate on a scratch repository."
    )
    parser.add_argument("repo", metavar="OWNER/REPO")
    parser.add_argument("--wait", type=float, default=360, help="seconds that one verdict or write may take")
    parser.add_argument(
        "--assumptions-only", action="store_true", help="try only GitHub, which needs no running service"
    )
    args = parser.parse_args()
    try:
        asyncio.run(_run(Repo.parse(args.repo), args.wait, with_trial=not args.assumptions_only))
    except PullgateError as error:
        print(f"FAILED: {printable(str(error))}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, asyncio.CancelledError):
        return 130
    print("The smoke test passed.")
    return 0


async def _run(repo: Repo, wait: float, *, with_trial: bool) -> None:
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with open_runtime() as runtime, contextlib.AsyncExitStack() as tidying:
        github = await runtime.github.for_repo(repo)
        _refuse_unless_scratch(await github.get(repo.path()))
        tag = f"pullgate-smoke-{secrets.token_hex(4)}"
        # Registered first and so run last, once no request of the keys can make anything more.
        tidying.push_async_callback(_clean_up, github, repo, tag)
        if not await try_assumptions(await make_scene(runtime.github, github, repo, tag, wait)):
            raise PullgateError(
                "GitHub does not behave as Pullgate needs it to.",
                "Don't make the check required yet, and report the lines that start with `did not hold`.",
            )
        if with_trial:
            await _run_trial(runtime, tidying, repo, tag, wait)


async def _run_trial(
    runtime: Runtime, tidying: contextlib.AsyncExitStack, repo: Repo, tag: str, wait: float
) -> None:
    as_agent = await _settings_with_key(runtime, tidying, repo, tag, "agent")
    as_admin = await _settings_with_key(runtime, tidying, repo, tag, "admin")
    agent = await tidying.enter_async_context(httpx.AsyncClient(**client_options(as_agent, str(repo))))
    admin = await tidying.enter_async_context(httpx.AsyncClient(**client_options(as_admin, str(repo))))
    await Trial(agent, admin, GitRemote(as_agent, str(repo)), tag, wait).run()


def _refuse_unless_scratch(details: Any) -> None:
    hint = "Make a repository such as pullgate-scratch, with only a README, and install the App on it."
    name = details["full_name"]
    if not _SCRATCH.search(details["name"]):
        raise PullgateError(f"{name} doesn't have the word `scratch` in its name. Nothing was done.", hint)
    if signs := [sign for field, sign in _SIGNS_OF_USE.items() if details[field]]:
        raise PullgateError(f"{name} seems to be in use: it has {', '.join(signs)}. Nothing was done.", hint)


async def _settings_with_key(
    runtime: Runtime, tidying: contextlib.AsyncExitStack, repo: Repo, tag: str, role: keys.Role
) -> Settings:
    """Make a key that is revoked afterwards, and return the settings of a client that holds it."""
    key, secret = await keys.create_key(
        runtime,
        f"{tag}-{role}",
        [str(repo)],
        by=_BY,
        role=role,
        actions=get_args(KeyAction),
        lifetime=_KEY_SECONDS,
    )
    tidying.push_async_callback(revoke_key, runtime, key.name, _BY)
    url = await tickets.noted_address(runtime.redis) or runtime.settings.url
    return replace(runtime.settings, key=secret, url=url)


async def _clean_up(github: GitHub, repo: Repo, tag: str) -> None:
    """Close and delete whatever bears the run's tag, so that what a failed step left is found too."""
    for entry in await github.get(repo.path("/issues?state=open&per_page=100")):
        if entry["title"].startswith(tag):
            await github.write("PATCH", repo.path("/issues/{n}", n=entry["number"]), {"state": "closed"})
    for entry in await github.get(repo.path("/git/matching-refs/heads/{tag}", tag=tag)):
        await github.write("DELETE", repo.path("/git{/ref*}", ref=entry["ref"].split("/")))
    print("Cleaned up: no branch, key, open issue or open pull request of this run is left.")


if __name__ == "__main__":
    sys.exit(main())
