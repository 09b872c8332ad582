"""`pullgate serve`."""

import argparse
import os
import sys

import uvloop

from pullgate.logs import configure_logs
from pullgate.settings_source import SettingsSource
from pullgate_cli.private_redis import open_runtime
from pullgate_cli.serving import address_of, listen, serve
from pullgate_cli.startup import check_settings
from pullgate_cli.supervisor import stop_on_signal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    parser.add_argument("--port", type=int, default=8000, help="the port to listen on")
    parser.add_argument("--no-worker", action="store_true", help="leave the jobs to `pullgate worker`")


def run(args: argparse.Namespace) -> int:
    configure_logs()
    uvloop.run(_run(args))
    return 0


async def _run(args: argparse.Namespace) -> None:
    stop = stop_on_signal()
    listener = listen(args.host, args.port)
    source = SettingsSource({**os.environ, "PULLGATE_URL": address_of(listener)})
    async with open_runtime(source, outlast_outage=True) as runtime:
        check_settings(runtime)
        print(f"Pullgate is listening on {address_of(listener)}", file=sys.stderr)
        await serve(runtime, listener, stop, with_worker=not args.no_worker)
