"""Runs `pullgate poll`, which reviews pull requests without webhooks."""

import argparse

import uvloop

from pullgate.errors import PullgateError
from pullgate.github.names import Repo
from pullgate.logs import configure_logs
from pullgate.runtime import Runtime
from pullgate_cli.process.polling import poll_forever, poll_once
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.process.startup import check_settings
from pullgate_cli.process.supervisor import stop_on_signal
from pullgate_cli.process.upkeep import upkeep
from pullgate_worker.sweep_jobs import serves_with_token

POLL_INTERVAL = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "repos", metavar="OWNER/REPO", nargs="*", help="by default, all that the App is installed on"
    )
    parser.add_argument("--once", action="store_true", help="sweep once, publish, and return")


def run(args: argparse.Namespace) -> int:
    """Poll until a signal comes, or once."""
    named = sorted({Repo.parse(name.lower()) for name in args.repos}, key=str)
    configure_logs()
    uvloop.run(_run(named, args.once))
    return 0


async def _run(named: list[Repo], once: bool) -> None:
    stop = stop_on_signal()
    async with open_runtime(unattended=False, outlast_outage=not once) as runtime, upkeep(runtime, stop):
        check_settings(runtime)
        repos, interval = _chosen(runtime, named), runtime.settings.poll_interval
        if once:
            await poll_once(runtime, repos, stop)
        elif interval == 0:
            raise PullgateError("PULLGATE_POLL_INTERVAL=0 turns sweeps off.", "Unset it, or pass --once.")
        else:
            await poll_forever(runtime, repos, interval or POLL_INTERVAL, stop)


def _chosen(runtime: Runtime, named: list[Repo]) -> list[Repo]:
    """Return the repositories to poll. An empty list means all that the credentials reach."""
    settings = runtime.settings
    if not runtime.github.uses_app:
        runtime.github.personal()  # Raises now if there is no token.
        if not named and not settings.allowed_owners:
            if not settings.default_repo:
                raise PullgateError(
                    "With a token, there is no telling which repositories to review.",
                    "Name them, or set PULLGATE_ALLOWED_OWNERS.",
                )
            named = [Repo.parse(settings.default_repo)]
    for repo in named:
        if not serves_with_token(settings, repo.owner):
            raise PullgateError(f"This Pullgate doesn't serve {repo.owner}.", "See PULLGATE_ALLOWED_OWNERS.")
    return named
