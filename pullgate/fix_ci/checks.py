"""Lists a commit's statuses and check runs, with their secrets masked."""

from typing import Any, NamedTuple

from pullgate.fix_ci.cleaning import MAX_MESSAGE_CHARS, MAX_NAME_CHARS, cleaned
from pullgate.fix_ci.failure import PASSING_CONCLUSIONS, Check, CheckState
from pullgate.github.client import GitHub
from pullgate.github.errors import NotFound
from pullgate.github.names import Repo

_MAX_URL_CHARS = 1000
_STATUS_STATES: dict[str, CheckState] = {"success": "success", "failure": "failure", "error": "failure"}
_UNREADABLE = (
    "Some checks can't be read, and may be failing. Reading them takes the permissions checks=read, "
    "statuses=read and contents=read; a fine-grained personal token can't have the first."
)
_QUERY = """query Checks($owner: String!, $name: String!, $sha: GitObjectID!, $after: String) {
  repository(owner: $owner, name: $name) { object(oid: $sha) { ... on Commit { statusCheckRollup {
    contexts(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes {
      ... on StatusContext { context state description targetUrl }
      ... on CheckRun { databaseId name status conclusion title summary url
        checkSuite { databaseId app { slug } workflowRun { workflow { name } } } }
    } } } } } }
}"""


class CheckListing(NamedTuple):
    """Holds the checks of a commit that the token may read."""

    checks: tuple[Check, ...]
    """The latest run of each check and each status: the failing ones first, then the unfinished."""
    warning: str
    """Empty unless there are further checks, which may be failing."""


async def list_checks(github: GitHub, repo: Repo, sha: str) -> CheckListing:
    """Read the checks that the token may see, and say if it is kept from others."""
    nodes: list[Any] = []
    warning = ""
    variables: dict[str, Any] = {"owner": repo.owner, "name": repo.name, "sha": sha, "after": None}
    while True:
        reply = await github.graphql_reply(_QUERY, variables, tolerate=("FORBIDDEN", "NOT_FOUND"))
        # A workflow's name is a nicety. Any other gap could make a failing commit look fine.
        refused = [error for error in reply.get("errors") or () if error["type"] == "FORBIDDEN"]
        if any("workflowRun" not in error.get("path", ()) for error in refused):
            warning = _UNREADABLE
        commit = (reply["data"]["repository"] or {}).get("object")
        if not commit and not warning:
            raise NotFound(f"{repo} has no commit {sha[:12]} that these credentials can see.", status=404)
        if not commit or not commit["statusCheckRollup"]:
            break
        page = commit["statusCheckRollup"]["contexts"]
        nodes += filter(None, page["nodes"] or ())
        if not page["pageInfo"]["hasNextPage"]:
            break
        variables["after"] = page["pageInfo"]["endCursor"]
    return CheckListing(tuple(sorted(_latest_checks(nodes), key=_worst_first)), warning)


def _latest_checks(nodes: list[Any]) -> list[Check]:
    """Convert GraphQL's nodes, and drop the runs that a later one has replaced."""
    latest: dict[object, Check] = {}
    for node in sorted(nodes, key=lambda node: node.get("databaseId") or 0):
        if "context" in node:
            latest[node["context"]] = _from_status(node)
        else:
            # A run replaces only one of the same suite, since `test` may pass on push and fail on the merge.
            latest[node["name"], node["checkSuite"]["databaseId"]] = _from_check_run(node)
    checks = list(latest.values())
    # A cancelled run is also replaced by a later one in another suite.
    newest = {check.title: check for check in sorted(checks, key=lambda check: check.id)}
    return [check for check in checks if check.conclusion != "cancelled" or newest[check.title] is check]


def _from_status(node: Any) -> Check:
    conclusion = node["state"].lower()
    return Check(
        name=cleaned(node["context"], MAX_NAME_CHARS),
        kind="status",
        state=_STATUS_STATES.get(conclusion, "pending"),
        conclusion=conclusion,
        summary=cleaned(node["description"] or "", MAX_NAME_CHARS),
        url=cleaned(node["targetUrl"] or "", _MAX_URL_CHARS, scrub=False),
    )


def _from_check_run(node: Any) -> Check:
    state: CheckState = "pending"
    conclusion = node["status"].lower()
    if node["status"] == "COMPLETED":
        conclusion = (node["conclusion"] or conclusion).lower()
        state = "success" if conclusion in PASSING_CONCLUSIONS else "failure"
    suite = node["checkSuite"]
    workflow = suite["workflowRun"]["workflow"]["name"] if suite["workflowRun"] else ""
    return Check(
        name=cleaned(node["name"], MAX_NAME_CHARS),
        kind="check-run",
        state=state,
        conclusion=conclusion,
        summary=cleaned("\n".join(filter(None, (node["title"], node["summary"]))), MAX_MESSAGE_CHARS),
        url=node["url"],
        workflow=cleaned(workflow, MAX_NAME_CHARS),
        app=(suite["app"] or {}).get("slug", ""),
        id=node["databaseId"],
    )


def _worst_first(check: Check) -> tuple[object, ...]:
    # One failure in a matrix cancels its siblings, which have nothing to tell.
    rank = ("failure", "pending", "success").index(check.state)
    return rank, check.conclusion == "cancelled", check.workflow, check.name
