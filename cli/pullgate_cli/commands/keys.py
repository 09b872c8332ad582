"""Implements `pullgate keys`. It runs where `serve` runs, with its settings, and needs no key."""

import argparse
import asyncio
import getpass
import sys
from datetime import datetime
from typing import get_args

from pullgate.agents import keys, revocation
from pullgate.errors import PullgateError
from pullgate.runtime import Runtime
from pullgate.settings import Action, KeyAction
from pullgate.wording import counted
from pullgate_cli.durations import seconds_in
from pullgate_cli.process.private_redis import open_runtime
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.wrong_store import warn_if_never_served


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the verbs and their options."""
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    create = verbs.add_parser("create", help="print a new key, which is never shown again")
    create.add_argument("name", metavar="NAME")
    create.add_argument(
        "--repo", default=[], nargs="+", action="extend", metavar="GLOB", help="owner/name, owner/* or *"
    )
    create.add_argument(
        "--role",
        choices=get_args(keys.Role),
        default="agent",
        help="an admin key decides; a metrics key reads /metrics",
    )
    create.add_argument(
        "--allow",
        nargs="*",
        action="extend",
        choices=("all", "none", *get_args(KeyAction)),
        metavar="ACTION",
        help=(
            f"what it may ask for, by default all: {', '.join(get_args(Action))}. "
            "`none` makes it read-only. `all` leaves out git.fetch, which lets it clone, "
            "and so read secrets unmasked"
        ),
    )
    create.add_argument(
        "--branch",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATTERN",
        help="the only branches that it may push to, or whose pull requests it may change; such as 'agent/*'",
    )
    create.add_argument(
        "--owner", metavar="LOGIN", help="the person who holds it, or that the agent works for"
    )
    create.add_argument("--expires", type=seconds_in, metavar="DURATION", help="such as 12h or 90d")
    add_format(verbs.add_parser("list", help="list keys"))
    revoke = verbs.add_parser("revoke", help="end a key and its pending requests")
    which = revoke.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", metavar="NAME")
    which.add_argument("--owner", metavar="LOGIN", help="every key, session and link of this person")
    which.add_argument("--links", action="store_true", help="every one-time link, and the sessions from them")


def run(args: argparse.Namespace) -> int:
    """Run the chosen verb."""
    asyncio.run(_run(args))
    return 0


def operator_name() -> str:
    """Name whoever runs this command, for the audit log. A container's user may have no name."""
    try:
        return f"operator:{getpass.getuser()}"
    except (KeyError, OSError):
        return "operator"


async def _run(args: argparse.Namespace) -> None:
    async with open_runtime() as runtime:
        await warn_if_never_served(runtime)
        if args.verb == "create":
            await _create(runtime, args)
        elif args.verb == "list":
            await _list(runtime, args.format)
        elif args.owner is not None:
            await _revoke_person(runtime, args.owner)
        elif args.links:
            await _revoke_links(runtime)
        else:
            _tell((await revocation.revoke_key(runtime, args.name, operator_name())).summary)


async def _create(runtime: Runtime, args: argparse.Namespace) -> None:
    key, secret = await keys.create_key(
        runtime,
        args.name,
        args.repo,
        by=operator_name(),
        role=args.role,
        actions=_actions_named(args.allow),
        branches=args.branch,
        owner=args.owner,
        lifetime=args.expires,
    )
    print(secret)
    if key.owner_is_presumed:
        _tell(f"Without --owner, this admin key counts as belonging to {key.owner}, after its name.")


def _actions_named(names: list[str] | None) -> list[KeyAction] | None:
    if names is None or set(names) == {"all"}:
        return None
    if "none" in names and set(names) != {"none"}:
        raise PullgateError("`--allow none` can't be combined with an action.", "Leave `none` out.")
    named = {*names, *get_args(Action)} if "all" in names else set(names)
    return [action for action in get_args(KeyAction) if action in named]


async def _revoke_person(runtime: Runtime, login: str) -> None:
    ended = await revocation.revoke_person(runtime, login, operator_name())
    if ended.ended_anything:
        _tell(f"{ended.summary} Remove {login}'s access on GitHub too, or they can sign in again.")
    if keys.parse_login(login).lower() in runtime.settings.operators:
        _tell(f"{login} can sign in as an operator until you take them out of PULLGATE_OPERATORS.")
    _tell_of_keys(
        f"These keys have no stated owner and still work. Revoke any that {login} may hold:",
        ended.ownerless_keys,
    )
    _tell_of_keys(
        f"{login} made these keys for others and saw their secrets. They still work:",
        ended.keys_made_for_others,
    )
    if ended.anonymous_sessions:
        open_sessions = counted(ended.anonymous_sessions, "session")
        _tell(
            f"Links that named nobody have opened {open_sessions}. `pullgate keys revoke --links` ends them."
        )
    if not ended.ended_anything:
        raise PullgateError(
            f"No key, session or link belongs to {login}, so nothing was ended.",
            "`pullgate keys list` shows the owners.",
        )


async def _revoke_links(runtime: Runtime) -> None:
    ended = await revocation.revoke_links(runtime, operator_name())
    if not ended.ended_anything:
        raise PullgateError("Nobody is signed in by a one-time link, and no link is unused.")
    _tell(ended.summary)


async def _list(runtime: Runtime, output: str) -> None:
    found = await keys.list_keys(runtime)
    if output == "json":
        print_json({"keys": found})
        return
    heading = (
        "NAME",
        "ROLE",
        "OWNER",
        "REPOSITORIES",
        "ACTIONS",
        "EXPIRES",
        "LAST USED",
        "MADE BY",
        "BRANCHES",
    )
    rows = [heading, *map(_row, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _row(key: keys.Key) -> tuple[str, ...]:
    owner = f"{key.owner}?" if key.owner_is_presumed else key.owner
    actions = "all" if key.actions is None else ",".join(key.actions)
    return (
        key.name,
        key.role,
        owner or "-",
        ",".join(key.repos),
        actions or "none",
        _time_or_never(key.expires_at),
        _time_or_never(key.last_used_at),
        key.created_by or "-",
        ",".join(key.branches) or "all",
    )


def _time_or_never(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}Z" if moment else "never"


def _tell_of_keys(heading: str, remaining: list[keys.Key]) -> None:
    if remaining:
        _tell(heading)
    for key in remaining:
        _tell(f"  {key.name} ({key.role} for {', '.join(key.repos)})")


def _tell(message: str) -> None:
    # Standard output is kept for the secret and the list, which scripts read.
    print(message, file=sys.stderr)
