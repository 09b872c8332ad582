"""Implements `pullgate login-link`, which prints a one-time link to the console."""

import argparse
import asyncio
import sys

from pullgate.agents.tickets import LIFETIMES
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.wrong_store import warn_if_never_served
from pullgate_service.console.links import login_link


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument(
        "--owner", default="", metavar="LOGIN", help="who it is for; the audit log names them, not (operator)"
    )


def run(args: argparse.Namespace) -> int:
    """Print a new link."""
    print(asyncio.run(_issue(args.owner)))
    minutes = LIFETIMES["login"] // 60
    print(f"It signs in one browser as an operator, within {minutes} minutes.", file=sys.stderr)
    return 0


async def _issue(owner: str) -> str:
    async with open_runtime() as runtime:
        await warn_if_never_served(runtime)
        return await login_link(runtime, owner)
