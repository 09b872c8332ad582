"""Filters and orders the lists of issues, pull requests and comments."""

from collections.abc import Iterable
from typing import TypeVar

from pullgate_sandbox.errors import invalid
from pullgate_sandbox.model.clock import from_iso
from pullgate_sandbox.model.issues import Issue
from pullgate_sandbox.model.node import Node
from pullgate_sandbox.server.routing import Call

N = TypeVar("N", bound=Node)
Filed = TypeVar("Filed", bound=Issue)


def in_state(call: Call, issues: Iterable[Filed]) -> list[Filed]:
    wanted = call.query.get("state", "open")
    return [issue for issue in issues if wanted in (issue.state, "all")]


def since(call: Call, nodes: Iterable[N]) -> list[N]:
    try:
        start = from_iso(call.query["since"]) if "since" in call.query else 0
    except ValueError:
        raise invalid(
            "Issue", "since", "The since parameter needs to be in ISO 8601 format", "invalid"
        ) from None
    return [node for node in nodes if node.updated_at >= start]


def ordered(call: Call, nodes: Iterable[N], default_direction: str) -> list[N]:
    by_update = call.query.get("sort") == "updated"
    descending = call.query.get("direction", default_direction) == "desc"
    return sorted(nodes, key=lambda node: (node.updated_at if by_update else 0, node.id), reverse=descending)
