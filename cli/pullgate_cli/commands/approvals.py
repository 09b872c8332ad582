"""Implements `pullgate approvals`, which works the queue from a terminal with an admin key."""

import argparse
import sys
from typing import Any

from pullgate.errors import PullgateError
from pullgate_cli.asking import report
from pullgate_cli.durations import seconds_in
from pullgate_cli.render import approval_text
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.service_client import Service, approval_path, envelope_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the verbs and their options."""
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    listing = verbs.add_parser("list", help="list requests, the riskiest first")
    listing.add_argument("--state", default="pending", help="a state, or all; by default pending")
    listing.add_argument("--agent", metavar="KEY")
    listing.add_argument("--action")
    show = verbs.add_parser("show", help="show exactly what a request would do")
    approve = verbs.add_parser("approve", help="let a request run; on a terminal it is shown first")
    approve.add_argument("--digest", help="approve only if the request has this digest")
    approve.add_argument("-y", "--yes", action="store_true", help="don't ask on a terminal")
    approve.add_argument("--wait", type=float, default=30, metavar="SECONDS", help="for the outcome; 30")
    approve.add_argument(
        "--grant",
        type=seconds_in,
        metavar="DURATION",
        help="also allow more like it on its branch; such as 4h",
    )
    approve.add_argument("--writes", type=int, metavar="COUNT", help="how many more the grant allows; 20")
    approve.add_argument("--text", help="send this in place of its comment or description")
    deny = verbs.add_parser("deny", help="refuse a request")
    deny.add_argument("--reason", default="", help="the agent is told")
    settle = verbs.add_parser("settle", help="say what became of a write whose outcome is unknown")
    settle.add_argument("--happened", action=argparse.BooleanOptionalAction, required=True)
    settle.add_argument("--note", default="")
    log = verbs.add_parser("log", help="export the audit log as JSON Lines")
    log.add_argument("--event", help="such as request.approved, or its family: request")
    log.add_argument("--actor")
    log.add_argument("--agent", metavar="KEY", help="every entry of the requests that this key made")
    verbs.add_parser("void", help="end every open request, after a restore; runs where `serve` runs")
    for each in (listing, log):
        each.add_argument("--repo", metavar="OWNER/NAME")
    for each in (show, approve, deny, settle):
        each.add_argument("id", metavar="ID")
    for each in (listing, show, approve, deny, settle):
        add_format(each)


def run(args: argparse.Namespace) -> int:
    """Run the chosen verb, and return the exit code."""
    if args.verb == "void":
        return _void()
    service = Service()
    match args.verb:
        case "approve":
            return _approve(service, args)
        case "deny":
            report(service.result("POST", approval_path(args.id, "deny"), {"reason": args.reason}), args)
        case "settle":
            finding = {"happened": args.happened, "note": args.note}
            report(service.result("POST", approval_path(args.id, "settle"), finding), args)
        case "list":
            found = _list(service, args)
            _print(found, "\n".join(map(approval_text.row, found)), args)
        case "show":
            approval = service.result("GET", approval_path(args.id))
            _print(approval, approval_text.card(approval), args)
        case "log":
            response = service.send(
                "GET", "/api/audit", event=args.event, actor=args.actor, agent=args.agent, repo=args.repo
            )
            sys.stdout.buffer.write(response.content)
    return 0


def _print(value: Any, text: str, args: argparse.Namespace) -> None:
    if args.format == "json":
        print_json(value)
    elif text:
        print(text)
    else:
        print("There are no such requests.", file=sys.stderr)


def _list(service: Service, args: argparse.Namespace) -> list[Any]:
    state = None if args.state == "all" else args.state
    query = {"state": state, "repo": args.repo, "agent": args.agent, "action": args.action, "limit": 500}
    found: list[Any] = []
    cursor = 0
    while cursor is not None:
        reply = envelope_of(service.send("GET", "/api/approvals", cursor=cursor, **query))
        found += reply["result"]
        cursor = reply["cursor"]
    return found


def _approve(service: Service, args: argparse.Namespace) -> int:
    if args.writes is not None and args.grant is None:
        raise PullgateError("--writes limits a grant.", "Add --grant, with how long it lasts.")
    digest = args.digest
    if not digest:
        approval = service.result("GET", approval_path(args.id))
        digest = approval["digest"]
        must_ask = sys.stdin.isatty() and not args.yes and approval["state"] == "pending"
        if must_ask and not _show_and_ask(approval):
            return 1
    decision = {"digest": digest, "text": args.text}
    if args.grant is not None:
        decision["grant"] = {"seconds": args.grant}
    if args.writes is not None:
        decision["grant"]["writes"] = args.writes
    approval = service.result("POST", approval_path(args.id, "approve"), decision)
    if args.grant is not None and args.format != "json":
        for grant in service.result("GET", "/api/grants", agent=approval["requested_by"]):
            if grant["id"] == approval["grant_given"]:
                print(approval_text.grant_lines(grant))
    if approval["state"] == "pending":
        # It takes another person's approval too.
        return report(approval, args)
    return report(service.outcome(approval, args.wait), args)


def _show_and_ask(approval: Any) -> bool:
    print(f"{approval_text.card(approval)}\nApprove? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _void() -> int:
    # Only this verb opens Redis. The others start faster without these imports.
    import asyncio

    from pullgate.agents.approvals.restore import void_open_requests
    from pullgate_cli.commands.keys import operator_name
    from pullgate_cli.process.private_redis import open_runtime
    from pullgate_cli.wrong_store import warn_if_never_served

    async def void() -> int:
        async with open_runtime() as runtime:
            await warn_if_never_served(runtime)
            return await void_open_requests(runtime, operator_name())

    print(f"Open requests ended: {asyncio.run(void())}")
    return 0
