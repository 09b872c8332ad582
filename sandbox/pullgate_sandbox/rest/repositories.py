"""Serves the routes for repositories, their collaborators and their branches' protection."""

from collections.abc import Iterator

from pullgate_sandbox.errors import Json, found
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.model.merging import Protection
from pullgate_sandbox.model.repository import Push
from pullgate_sandbox.rest import listing
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import accounts, commits
from pullgate_sandbox.shapes.events import NO_COMMIT

QUEUE_PARAMETERS = {
    "check_response_timeout_minutes": 60,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 5,
    "max_entries_to_merge": 5,
    "merge_method": "MERGE",
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 5,
}
REVIEW_OPTIONS = (
    "dismiss_stale_reviews_on_push",
    "require_code_owner_review",
    "require_last_push_approval",
    "required_review_thread_resolution",
)


@route("GET", "~", "metadata:read")
def get_repository(call: Call) -> Json:
    repository = call.repository
    shape = accounts.repository(repository) | {"network_count": 0, "subscribers_count": 0}
    shape["open_issues_count"] = sum(issue.state == "open" for issue in repository.issues.values())
    if repository.parent:
        shape["parent"] = accounts.repository(repository.parent)
    if call.token.is_person:
        shape["permissions"] = accounts.rights(repository, call.token.actor)
    return shape


@route("GET", "~/activity", "contents:read")
def list_pushes(call: Call) -> Reply:
    repository, branch = call.repository, call.query.get("ref", "").removeprefix("refs/heads/")

    def shape(push: Push) -> Json:
        if not push.before:
            activity = "branch_creation"
        elif repository.git.merge_base(push.before, push.after) == push.before:
            activity = "push"
        else:
            activity = "force_push"
        return {
            "id": push.id,
            "node_id": push.node_id,
            "ref": f"refs/heads/{push.branch}",
            "before": push.before or NO_COMMIT,
            "after": push.after,
            "timestamp": iso(push.created_at),
            "activity_type": activity,
            "actor": accounts.user(push.user),
        }

    pushes = [push for push in repository.pushes if branch in ("", push.branch)]
    return call.page(listing.ordered(call, pushes, "desc"), shape)


@route("GET", "~/collaborators/{username}/permission", "metadata:read")
def collaborator_permission(call: Call) -> Json:
    repository, login = call.repository, call.params["username"]
    if not call.token.reaches(repository):
        raise call.token.refusal("metadata:read")
    call.token.require_manager(repository)
    user = found(call.world.users.get(login.lower()), f"{login} is not a user")
    role = {"role_name": repository.role(user)}
    collaborator = accounts.user(user) | role | {"permissions": accounts.rights(repository, user)}
    return {"permission": repository.level(user), **role, "user": collaborator}


def _required_checks(protection: Protection | None) -> Json:
    names = list(protection.checks) if protection else []
    return {
        "enforcement_level": "everyone" if names else "off",
        "strict": bool(protection and protection.strict),
        "contexts": names,
        "checks": [{"context": name, "app_id": protection and protection.source} for name in names],
    }


@route("GET", "~/branches/{branch:path}/protection", "administration:read")
def branch_protection(call: Call) -> Json:
    protection = found(call.repository.classic_protection(call.params["branch"]), "Branch not protected")
    shape: Json = {"required_status_checks": _required_checks(protection)}
    if protection.approvals:
        shape["required_pull_request_reviews"] = {
            "dismiss_stale_reviews": False,
            "require_code_owner_reviews": False,
            "required_approving_review_count": protection.approvals,
        }
    return shape


@route("GET", "~/branches/{branch:path}", "contents:read")
def get_branch(call: Call) -> Json:
    repository, name = call.repository, call.params["branch"]
    classic, url = repository.classic_protection(name), f"{repository.url}/branches/{name}"
    return {
        "name": name,
        "commit": commits.commit(repository, found(repository.branches.get(name), "Branch not found")),
        "protected": bool(repository.protections_of(name)),
        "protection": {"enabled": classic is not None, "required_status_checks": _required_checks(classic)},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repository.html_url}/tree/{name}"},
    }


def _rules(ruleset: Protection) -> Iterator[Json]:
    if ruleset.name_pattern:
        parameters: Json = {"operator": "regex", "pattern": ruleset.name_pattern}
        yield {"type": "branch_name_pattern", "parameters": parameters}
        return
    yield {"type": "deletion"}
    yield {"type": "non_fast_forward"}
    if ruleset.checks:
        source = {"integration_id": ruleset.source} if ruleset.source else {}
        checks = [{"context": name, **source} for name in ruleset.checks]
        parameters = {
            "required_status_checks": checks,
            "strict_required_status_checks_policy": ruleset.strict,
        }
        yield {"type": "required_status_checks", "parameters": parameters}
    if ruleset.approvals:
        count = {"required_approving_review_count": ruleset.approvals}
        yield {"type": "pull_request", "parameters": dict.fromkeys(REVIEW_OPTIONS, False) | count}
    if ruleset.merge_queue:
        yield {"type": "merge_queue", "parameters": QUEUE_PARAMETERS}


@route("GET", "~/rules/branches/{branch:path}", "metadata:read")
def branch_rules(call: Call) -> Reply:
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.repository.full_name}
    rulesets = [each for each in call.repository.protections_of(call.params["branch"]) if each.ruleset]
    return call.page(
        [rule | source | {"ruleset_id": each.id} for each in rulesets for rule in _rules(each)], dict
    )
