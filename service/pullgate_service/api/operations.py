"""Declares each route of the API besides the tools', once for both routing and OpenAPI."""

from dataclasses import dataclass
from typing import Any

from pullgate.agents.approvals.model import Approval
from pullgate.agents.audit_report.search import EntryFilter
from pullgate.agents.grants.giving import StandingTerms
from pullgate.agents.grants.model import Grant
from pullgate.agents.tools.schemas import Description
from pullgate_service.api import approval_routes as queue
from pullgate_service.api import grant_routes, tool_routes
from pullgate_service.api.audit_route import export_audit
from pullgate_service.api.exchange import Handler


@dataclass(frozen=True)
class Operation:
    """Declares one route, with the types of its query, body and result."""

    method: str
    path: str
    summary: str
    handler: Handler
    result: Any = Approval
    """None for JSON Lines."""
    query: Any = None
    body: Any = None


_ONE = "/api/approvals/{id}"
OPERATIONS = (
    Operation(
        "GET",
        "/api/tools",
        "List the tools",
        tool_routes.catalogue,
        list[Description],
        query=tool_routes.ToolQuery,
    ),
    Operation("GET", "/api/approvals", "List requests", queue.listing, list[Approval], query=queue.ListQuery),
    Operation("GET", _ONE, "Read a request, or wait for its outcome", queue.show, query=queue.WaitQuery),
    Operation("POST", f"{_ONE}/approve", "Approve a request", queue.approve, body=queue.Approving),
    Operation("POST", f"{_ONE}/deny", "Deny a request", queue.deny, body=queue.Denying),
    Operation(
        "POST", f"{_ONE}/settle", "Say what became of an unknown write", queue.settle, body=queue.Settling
    ),
    Operation(
        "GET",
        "/api/grants",
        "List grants",
        grant_routes.list_grants,
        list[Grant],
        query=grant_routes.GrantQuery,
    ),
    Operation(
        "POST", "/api/grants", "Give a standing grant", grant_routes.give_grant, Grant, body=StandingTerms
    ),
    Operation("DELETE", "/api/grants/{id}", "End a grant", grant_routes.end_grant, Grant),
    Operation("GET", "/api/audit", "Export the audit log", export_audit, None, query=EntryFilter),
)
