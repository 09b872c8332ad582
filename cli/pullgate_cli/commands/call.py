"""Implements `pullgate call`, which runs any tool from a shell and prints its result as JSON.

The service says which arguments a tool takes. Importing the tools here would take most of a second.
"""

import argparse
import sys
from typing import Any

import msgspec

from pullgate_cli.asking import service_for
from pullgate_cli.render import approval_text
from pullgate_cli.render.output import add_directory, print_json
from pullgate_cli.service_client import Service
from pullgate_cli.tool_options import add_tool_options, arguments_from

LOCAL_TOOLS = frozenset(
    {
        "agent_discipline_audit",
        "agent_discipline_init",
        "feature_dashboard",
        "get_feature",
        "update_feature",
        "verify_feature",
    }
)
"""These need neither a service nor a key."""
ALSO_REMOTE_TOOLS = frozenset({"agent_discipline_audit", "feature_dashboard", "get_feature"})
"""The service runs these instead, when `--repo` or `--ref` is given."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options. A tool's own are declared once it is known."""
    add_directory(parser)
    parser.add_argument("tool", metavar="TOOL", nargs="?", help="without one, the key's tools are listed")
    parser.add_argument("words", metavar="--ARGUMENT VALUE", nargs=argparse.REMAINDER, help="see TOOL --help")


def run(args: argparse.Namespace) -> int:
    """Call the tool, and return 1 if it is about a request that ended without being carried out."""
    if not args.tool:
        for described in service_for(args).result("GET", "/api/tools"):
            print(f"{described['name']}: {described['description']}")
        return 0
    name = args.tool.replace("-", "_")
    names_a_repository = any(word.partition("=")[0] in ("--repo", "--ref") for word in args.words)
    if name in LOCAL_TOOLS and not (name in ALSO_REMOTE_TOOLS and names_a_repository):
        return _call_here(name, args)
    return _call_service(service_for(args), name, args.words)


def _call_here(name: str, args: argparse.Namespace) -> int:
    from pullgate.agents.tools.catalogue import LOCAL
    from pullgate.agents.tools.declaration import Workspace
    from pullgate.agents.tools.dispatch import read_arguments, run_local
    from pullgate.agents.tools.schemas import describe

    tool = LOCAL[name]
    described = describe(tool)
    options = _parser_for(name, described.description, described.input_schema).parse_args(args.words)
    arguments = read_arguments(tool, msgspec.json.encode(arguments_from(options, described.input_schema)))
    print_json(run_local(tool, Workspace(args.directory, ()), arguments))
    return 0


def _call_service(service: Service, name: str, words: list[str]) -> int:
    described = service.result("GET", "/api/tools", name=name)[0]
    schema, is_write = described["input_schema"], described["action"] != "read"
    parser = _parser_for(name, described["description"], schema)
    if is_write:
        parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="wait for the outcome")
    options = parser.parse_args(words)

    result = service.result("POST", f"/api/tools/{name}", arguments_from(options, schema), compact=True)
    if is_write and options.wait:
        if result["state"] == "pending":
            print(f"Waiting for a person: {result['url']}", file=sys.stderr)
        service.outcome(result, options.wait)
        # The second reply has the outcome, and only the first has the warnings and the findings.
        result |= service.result("POST", "/api/tools/approval_status", {"id": result["id"]}, compact=True)
    print_json(result)
    is_request = is_write or name == "approval_status"
    return int(is_request and result["state"] in approval_text.FAILED)


def _parser_for(name: str, description: str, schema: dict[str, Any]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"pullgate call {name}", description=description)
    add_tool_options(parser, schema)
    # Other commands take this, and the result is JSON in any case.
    parser.add_argument("--format", choices=("json",), help=argparse.SUPPRESS)
    return parser
