"""Implements `pullgate mcp`, which serves the tools over standard input and output."""

import argparse
import asyncio

from pullgate.agents.tools.reference import reference
from pullgate.logs import configure_logs
from pullgate_cli.mcp_stdio import serve
from pullgate_cli.render.output import add_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add_directory(parser)
    parser.add_argument("--reference", action="store_true", help="print the tools' reference as Markdown")


def run(args: argparse.Namespace) -> int:
    """Serve until the client closes the connection, or print the tools' reference."""
    if args.reference:
        print(reference())
        return 0
    # Standard output belongs to the protocol.
    configure_logs()
    asyncio.run(serve(args.directory.absolute()))
    return 0
