"""Implements `pullgate backup`. It runs where `serve` runs, with its settings, and needs no key."""

import argparse
import asyncio
from pathlib import Path

from pullgate.agents.keys import list_keys
from pullgate.errors import PullgateError
from pullgate.runtime import Runtime
from pullgate.wording import counted
from pullgate_cli.backup_file import write_backup
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.wrong_store import WAY_OUT, has_been_served, warn_if_never_served


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("file", type=Path, metavar="FILE", help="a file that doesn't exist yet")


def run(args: argparse.Namespace) -> int:
    """Write the backup. The service may keep running."""
    asyncio.run(_back_up(args.file))
    return 0


async def _back_up(path: Path) -> None:
    async with open_runtime() as runtime:
        await _refuse_unused_store(runtime)
        await warn_if_never_served(runtime)
        backup = await write_backup(runtime, path)
    print(f"Saved {counted(len(backup.keys), 'record')} to {path}. Guard it like the App's private key.")


async def _refuse_unused_store(runtime: Runtime) -> None:
    """Refuse to save nothing, or a cron job under the wrong user would report success every night."""
    if runtime.source.path.exists() or await has_been_served(runtime) or await list_keys(runtime):
        return
    place = "this Redis" if runtime.settings.redis_url else runtime.settings.data_path
    raise PullgateError(f"There is nothing to back up: no service has run with {place}.", WAY_OUT)
