"""Runs `pullgate feature`, which reads and changes the feature ledger."""

import argparse
import sys
from pathlib import Path

from msgspec.structs import asdict

from pullgate.discipline.ledger import storage
from pullgate.discipline.ledger.dashboard import PROJECTION_PROBLEMS, dashboard, read_ledger
from pullgate.discipline.ledger.draft import Draft
from pullgate.discipline.ledger.events import LOG_PATH, STATUS_LEGEND, Evidence, Refused
from pullgate.discipline.ledger.fold import Ledger
from pullgate.discipline.ledger.projection import project_feature, project_features
from pullgate_cli.render.feature_text import dashboard_text, feature_details, feature_table, health_text
from pullgate_cli.render.output import add_directory, add_format, print_json
from pullgate_cli.render.terminal import printable
from pullgate_cli.repository_root import repository_root

_CHANGES = {
    "add": "Add a feature",
    "update": "Change a feature's title, command, check, notes or status",
    "start": "Begin work on a feature, or reopen a passing one",
    "block": "Say why a feature can't go on",
    "verify": "Make the feature in progress passing, with evidence",
}
_OTHERS = {
    "show": "Show one feature with its evidence",
    "list": "List the features",
    "dashboard": "Show counts, work in progress, evidence and the ledger's health",
    "check": "Fail if the log is corrupt or feature_list.json disagrees with it",
    "import": "Take over an existing feature_list.json",
    "export": "Write feature_list.json again from the log",
    "merge": "Mend the ledger and the notes after git has merged two branches",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_directory(parser)
    add_format(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    sub = {}
    for name, summary in (_CHANGES | _OTHERS).items():
        sub[name] = action = actions.add_parser(name, help=summary, description=summary)
        # Also accepted after the action, where a default would undo what came before it.
        action.add_argument("-C", dest="directory", metavar="DIR", type=Path, default=argparse.SUPPRESS)
        action.add_argument("--format", choices=("text", "json"), default=argparse.SUPPRESS)
        if name in _CHANGES or name == "show":
            action.add_argument("id", metavar="ID")
        if name in _CHANGES:
            action.add_argument("--revision", type=int, metavar="N", help="only if it is at this revision")
    sub["add"].add_argument("title", metavar="TITLE")
    sub["add"].set_defaults(status=None, reason=None)
    sub["update"].add_argument("--title")
    sub["update"].add_argument("--status", choices=tuple(STATUS_LEGEND), help="passing needs `verify`")
    sub["update"].add_argument("--reason", metavar="TEXT", help="with --status blocked")
    for action in (sub["add"], sub["update"]):
        action.add_argument("--verify", metavar="COMMAND", help="what `verify --run` runs")
        action.add_argument("--check", metavar="NAME", help="the CI check that the gate waits for")
        action.add_argument("--notes", metavar="TEXT")
    sub["block"].add_argument("--reason", metavar="TEXT", required=True)
    proof = sub["verify"].add_mutually_exclusive_group(required=True)
    proof.add_argument("--run", action="store_true", help="run the feature's command")
    proof.add_argument("--evidence", metavar="TEXT", help="what you ran and saw")


def run(args: argparse.Namespace) -> int:
    """Carry out the action, and return 1 if it is refused or its check fails."""
    root = repository_root(args.directory)
    if args.action in ("dashboard", "check"):
        return _report_health(root, args)
    if args.action in ("list", "show"):
        files = storage.read_files(root)
        if files and LOG_PATH not in files:
            _tell(PROJECTION_PROBLEMS["not_imported"])
        return _print(read_ledger(files), args)
    try:
        draft = _change(root, args)
    except Refused as refusal:
        _tell(str(refusal))
        return 1
    for note in draft.notes:
        _tell(note)
    _print(draft.ledger, args)
    if args.action == "verify" and draft.ledger.features[args.id].status != "passing":
        _tell(f"The command failed, so {args.id} stays in progress.")
        return 1
    return 0


def _change(root: Path, args: argparse.Namespace) -> Draft:
    if args.action in storage.UPKEEP:
        return storage.UPKEEP[args.action](root)
    if args.action == "verify" and args.run:
        from pullgate.discipline.ledger.running import verify_by_running

        return verify_by_running(root, args.id, args.revision, _show_output)
    with storage.changing(root) as draft:
        draft.expect(args.id, args.revision)
        match args.action:
            case "add" | "update":
                options = ("title", "verify", "check", "notes", "status", "reason")
                draft.edit(args.action, args.id, **{name: getattr(args, name) for name in options})
            case "start":
                draft.move(args.id, "in_progress")
            case "block":
                draft.move(args.id, "blocked", args.reason)
            case "verify":
                draft.verify(args.id, Evidence(args.evidence))
    return draft


def _print(ledger: Ledger, args: argparse.Namespace) -> int:
    if "id" not in args:
        features = project_features(ledger)
        _output(args, {"features": features}, "" if args.format == "json" else feature_table(features))
        return 0
    if args.id not in ledger.features:
        _output(args, {"feature": None}, "")
        _tell(f"There is no feature {args.id!r}.")
        return 1
    feature = project_feature(ledger.features[args.id])
    _output(args, {"feature": feature}, feature_details(feature))
    return 0


def _report_health(root: Path, args: argparse.Namespace) -> int:
    files = storage.read_files(root)
    board = dashboard(files)
    if args.action == "dashboard":
        # Imported here, as the other commands that only read start no process.
        from pullgate.discipline.ledger.claims import local_claims

        claims = local_claims(root, files)
        lines = [f"{claim.id}: {claim.status} on {claim.branch}" for claim in claims]
        _output(args, asdict(board) | {"claims": claims}, dashboard_text(board, lines))
        return 0
    health = {"ok": not board.problems, "projection": board.projection, "problems": board.problems}
    _output(args, health, health_text(board))
    return 1 if board.problems else 0


def _output(args: argparse.Namespace, value: object, text: str) -> None:
    if args.format == "json":
        print_json(value)
    elif text:
        print(text)


def _show_output(chunk: bytes) -> None:
    sys.stderr.buffer.write(chunk)
    sys.stderr.buffer.flush()


def _tell(message: str) -> None:
    print(f"pullgate: {printable(message)}", file=sys.stderr)
