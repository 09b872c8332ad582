"""Runs `pullgate demo`, which starts the real service, worker and Redis, with the sandbox for GitHub."""

import argparse
import asyncio
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import get_args

import uvloop

from pullgate.agents.keys import create_key
from pullgate.logs import configure_logs
from pullgate.runtime import Runtime
from pullgate.settings import KeyAction
from pullgate.settings_source import PREFIX, SettingsSource, variable
from pullgate_cli.demo import sample
from pullgate_cli.demo.agent import play_agent
from pullgate_cli.demo.verdicts import await_verdict, describe_verdict
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.process.serving import address_of, listen, serve
from pullgate_cli.process.supervisor import stop_on_signal
from pullgate_sandbox import Sandbox
from pullgate_service.console.links import callback_url, login_link
from pullgate_service.console.visit import DEMO_VARIABLE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--port", type=int, default=8000, help="the port to listen on")


def run(args: argparse.Namespace) -> int:
    """Play the demo, and keep serving until a signal comes."""
    configure_logs("warning")
    # Everything here is on this machine, which a proxy could not reach.
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
    with (
        tempfile.TemporaryDirectory(prefix="pullgate-demo-") as folder,
        Sandbox(Path(folder, "github")) as github,
    ):
        uvloop.run(_run(github, Path(folder, "data"), args.port))
    return 0


async def _run(github: Sandbox, data_dir: Path, port: int) -> None:
    stop = stop_on_signal()
    listener = listen("127.0.0.1", port)
    url = address_of(listener)
    github.app.hook_url = f"{url}/webhook"
    async with open_runtime(_settings(github, data_dir, url)) as runtime:
        github.app.callback_urls = [callback_url(runtime)]
        tour = asyncio.create_task(_tour(runtime, github, data_dir.with_name("checkout"), stop))
        tour.add_done_callback(lambda _: stop.set() if not tour.cancelled() and tour.exception() else None)
        await serve(runtime, listener, stop, with_worker=True)
        if not tour.cancel():
            tour.result()


def _settings(github: Sandbox, data_dir: Path, url: str) -> SettingsSource:
    """Use none of the user's own settings, so that the demo can't touch their data or their GitHub."""
    app = github.app
    settings = {
        "app_id": str(app.id),
        "private_key": app.private_key,
        "webhook_secret": app.webhook_secret or "",
        "client_id": app.client_id,
        "client_secret": app.client_secret,
        "github_api_url": github.api_url,
        "data_dir": str(data_dir),
        "url": url,
        "operators": "alice",
        "default_repo": sample.REPO,
        "log_level": "warning",
    }
    environ = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    environ[DEMO_VARIABLE] = "1"
    return SettingsSource(environ | {variable(name): value for name, value in settings.items()})


async def _tour(runtime: Runtime, github: Sandbox, checkout: Path, stop: asyncio.Event) -> None:
    print("Starting Pullgate against a local GitHub sandbox…", file=sys.stderr)
    for pull in await asyncio.to_thread(sample.open_pull_requests, github):
        await asyncio.to_thread(await_verdict, pull, stop)
        print(f"#{pull.number} {pull.title}\n  {pull.html_url}\n{describe_verdict(pull)}\n")

    repos = [sample.REPO]
    _, key = await create_key(
        runtime, "demo-agent", repos, by="demo", owner="bob", actions=get_args(KeyAction)
    )
    _, alices_key = await create_key(runtime, "alice", repos, by="demo", owner="alice", role="admin")
    await asyncio.to_thread(play_agent, github, runtime.public_url, key, alices_key, checkout, stop)
    print("\nThe agent asks to merge, which no grant covers. Decide on it in the console:")
    print(f"  {await login_link(runtime)}\n")
    print(f"To be that agent: {_command_line(runtime, key)} call")
    print(f"To be Alice:      {_command_line(runtime, alices_key)} approvals list")
    print("To dismiss a finding, open its pull request above, and reply `/pullgate dismiss REASON` to it.")
    print("Ctrl-C stops the demo and removes its data.", flush=True)


def _command_line(runtime: Runtime, key: str) -> str:
    """Return the start of a command that calls the demo's service with this key, from any folder."""
    # `script/server` runs the program from a virtual environment that is not on PATH.
    program = "pullgate" if shutil.which("pullgate") else f"{shlex.quote(sys.executable)} -P -m pullgate_cli"
    return f"{variable('url')}={runtime.public_url} {variable('key')}={key} {program}"
