"""Serves the routes about the caller: their account, their repositories, searches and quota."""

from pullgate_sandbox.errors import Json, Refusal, found, invalid
from pullgate_sandbox.model import search
from pullgate_sandbox.model.accounts import Installation
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.rest import listing
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import accounts, discussion

MOST_RESULTS = 1000


def _own_repositories(call: Call) -> list[Repository]:
    user = call.token.actor
    reached = (each for each in call.world.repositories if call.token.reaches(each))
    return [each for each in reached if accounts.association(each, user) != "NONE"]


def _with_rights(call: Call, repository: Repository) -> Json:
    return accounts.repository(repository) | {"permissions": accounts.rights(repository, call.token.actor)}


def _own_installations(call: Call) -> list[Installation]:
    if not call.token.app:
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App")
    owners = {call.token.actor, *(each.owner for each in _own_repositories(call))}
    return [each for owner, each in call.token.app.installations.items() if owner in owners]


@route("GET", "/user", "person")
def get_caller(call: Call) -> Json:
    return accounts.profile(call.token.actor)


@route("GET", "/users/{username}", "anyone")
def get_user(call: Call) -> Json:
    return accounts.profile(found(call.world.users.get(call.params["username"].lower())))


@route("GET", "/user/repos", "person")
def list_own_repositories(call: Call) -> Reply:
    return call.page(_own_repositories(call), lambda each: _with_rights(call, each))


@route("GET", "/user/installations", "person")
def list_own_installations(call: Call) -> Reply:
    installations = _own_installations(call)
    return call.page(installations, accounts.installation, "installations", total_count=len(installations))


@route("GET", "/user/installations/{installation_id:int}/repositories", "person")
def list_own_installed_repositories(call: Call) -> Reply:
    installation = call.world.find(Installation, call.params["installation_id"])
    found(installation in _own_installations(call) or None)
    covered = [each for each in _own_repositories(call) if installation.covers(each)]
    return call.page(covered, lambda each: _with_rights(call, each), "repositories", total_count=len(covered))


@route("GET", "/rate_limit", "anyone")
def rate_limit(call: Call) -> Json:
    resources = {name: call.quota(name).shape() for name in ("core", "search", "graphql")}
    return {"resources": resources, "rate": resources["core"]}


@route("GET", "/search/issues", "anyone")
def search_issues(call: Call) -> Reply:
    if not call.query.get("q"):
        raise invalid("Search", "q", "q is missing", "missing")
    if (call.number("page", 1) - 1) * min(call.number("per_page", 30), 100) >= MOST_RESULTS:
        raise Refusal(422, f"Only the first {MOST_RESULTS} search results are available")
    issues = listing.ordered(
        call, search.issues(call.world, call.token, call.query["q"]), call.query.get("order", "desc")
    )
    return call.page(
        issues[:MOST_RESULTS],
        lambda issue: discussion.issue(issue) | {"score": 1.0},
        "items",
        total_count=len(issues),
        incomplete_results=False,
        search_type="lexical",
    )
