"""Runs the `pullgate` command. Only the chosen command's module is imported, to keep start-up short."""

import argparse
import gc
import importlib
import io
import os
import sys

from pullgate import __version__
from pullgate.errors import PullgateError
from pullgate_cli.render.terminal import printable

COMMANDS = {
    "serve": "Run the web service, a worker and, unless one is configured, a private Redis",
    "worker": "Run a worker alone",
    "demo": "Try the real service against a local GitHub sandbox",
    "review": "Review local changes, a diff or a pull request; writes nothing",
    "replay": "Review recent commits and count findings per rule",
    "rules": "List or explain rules",
    "ci": "Review one pull request with a token, as the Action does",
    "poll": "Run the bot without a public URL",
    "keys": "Create, list and revoke keys",
    "login-link": "Print a one-time operator's sign-in link for the console",
    "config": "Show the settings in effect and where each came from",
    "doctor": "Check the installation and name the fix for each failure",
    "backup": "Save the store and the settings to a file",
    "restore": "Put a backup back",
    "approvals": "List, show, approve and deny agents' writes",
    "grants": "Give, list and end grants, under which ordinary writes need no approval",
    "pr": "Ask to open a pull request",
    "issue": "Ask to open an issue",
    "jobs": "Start, stop and post background reviews",
    "push": "Ask to push the local branch's commits",
    "connect": "Set a checkout up, or clone one, so that git fetches and pushes through the service",
    "call": "Run any of the agents' tools",
    "mcp": "Serve the tools over MCP on stdio",
    "audit": "Score how well a repository is set up for agents",
    "init": "Add the files that agents work well with",
    "feature": "Keep the feature ledger",
}


def main() -> int:
    """Run the chosen command, and turn an expected error into a message and exit code 2."""
    # Children must not import from the current directory, which may be the code under review.
    os.environ["PYTHONSAFEPATH"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # What is imported stays until the process ends. Searching it for garbage, during the imports and again
    # at the exit, would take a fifth of a short command's time.
    gc.disable()
    args = _parse(sys.argv[1:])
    gc.freeze()
    gc.enable()
    try:
        exit_code: int = args.run_command(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (PullgateError, OSError) as error:
        print(f"pullgate: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()
    return exit_code


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="pullgate", description="Reviews pull requests and holds agents' writes for approval."
    )
    parser.add_argument("--version", action="version", version=f"pullgate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    name = argv[0] if argv else ""
    if name in COMMANDS:
        command = commands.add_parser(name, description=COMMANDS[name])
        module = importlib.import_module(f"pullgate_cli.commands.{name.replace('-', '_')}")
        module.add_arguments(command)
        command.set_defaults(run_command=module.run)
    else:
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
    return parser.parse_args(argv)
