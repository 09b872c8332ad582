"""Builds the JSON of users, Apps, installations and repositories."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from pullgate_sandbox.errors import Json
from pullgate_sandbox.model.clock import iso

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import App, Installation, User
    from pullgate_sandbox.model.repository import Repository

USER_LINKS = {
    "events": "/events{/privacy}",
    "followers": "/followers",
    "following": "/following{/other_user}",
    "gists": "/gists{/gist_id}",
    "organizations": "/orgs",
    "received_events": "/received_events",
    "repos": "/repos",
    "starred": "/starred{/owner}{/repo}",
    "subscriptions": "/subscriptions",
}
PLAIN_LINKS = "contributors deployments downloads events forks hooks languages merges stargazers subscribers"
REPOSITORY_LINKS = {name: f"/{name}" for name in (*PLAIN_LINKS.split(), "subscription", "tags", "teams")} | {
    "archive": "/{archive_format}{/ref}",
    "assignees": "/assignees{/user}",
    "blobs": "/git/blobs{/sha}",
    "branches": "/branches{/branch}",
    "collaborators": "/collaborators{/collaborator}",
    "comments": "/comments{/number}",
    "commits": "/commits{/sha}",
    "compare": "/compare/{base}...{head}",
    "contents": "/contents/{+path}",
    "git_commits": "/git/commits{/sha}",
    "git_refs": "/git/refs{/sha}",
    "git_tags": "/git/tags{/sha}",
    "issue_comment": "/issues/comments{/number}",
    "issue_events": "/issues/events{/number}",
    "issues": "/issues{/number}",
    "keys": "/keys{/key_id}",
    "labels": "/labels{/name}",
    "milestones": "/milestones{/number}",
    "notifications": "/notifications{?since,all,participating}",
    "pulls": "/pulls{/number}",
    "releases": "/releases{/id}",
    "statuses": "/statuses/{sha}",
    "trees": "/git/trees{/sha}",
}
COUNTERS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
REPOSITORY_CONSTANTS: Json = {
    **dict.fromkeys(COUNTERS.split(), 0),
    **dict.fromkeys(("homepage", "language", "license", "mirror_url")),
    **dict.fromkeys(("has_downloads", "has_projects", "has_wiki", "allow_forking"), True),
    **dict.fromkeys(("has_pages", "has_discussions", "disabled", "is_template"), False),
    "topics": [],
}


@lru_cache(4096)
def _user_links(url: str) -> Json:
    return {"url": url} | {f"{name}_url": url + path for name, path in USER_LINKS.items()}


@lru_cache(4096)
def _repository_links(url: str) -> Json:
    return {"url": url} | {f"{name}_url": url + path for name, path in REPOSITORY_LINKS.items()}


def user(account: User) -> Json:
    world = account.world
    return {
        "login": account.login,
        "id": account.id,
        "node_id": account.node_id,
        "type": account.type,
        "site_admin": False,
        "gravatar_id": "",
        "avatar_url": f"{world.web_url}/avatars/u/{account.id}",
        "html_url": f"{world.web_url}/{quote(account.login)}",
        **_user_links(f"{world.api_url}/users/{quote(account.login)}"),
    }


def profile(account: User) -> Json:
    return {
        **user(account),
        **dict.fromkeys(("name", "bio", "blog", "company", "email", "hireable", "location")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        "created_at": iso(account.created_at),
        "updated_at": iso(account.updated_at),
    }


def association(repository: Repository, account: User) -> str:
    if account is repository.owner:
        return "OWNER"
    return "NONE" if repository.roles.get(account, "none") == "none" else "COLLABORATOR"


def rights(repository: Repository, account: User) -> Json:
    level = repository.level(account)
    return {"admin": level == "admin", "push": repository.can_push(account), "pull": level != "none"}


def app(app: App) -> Json:
    return {
        "id": app.id,
        "node_id": app.node_id,
        "slug": app.slug,
        "name": app.name,
        "client_id": app.client_id,
        "owner": user(app.owner),
        "description": None,
        "external_url": app.html_url,
        "html_url": app.html_url,
        "created_at": iso(app.created_at),
        "updated_at": iso(app.updated_at),
        "permissions": dict(app.permissions),
        "events": list(app.events),
    }


def selection(installation: Installation) -> str:
    return "all" if installation.selected is None else "selected"


def installation(installation: Installation) -> Json:
    world, account = installation.world, installation.account
    return {
        "id": installation.id,
        "app_id": installation.app.id,
        "app_slug": installation.app.slug,
        "account": user(account),
        "target_id": account.id,
        "target_type": account.type,
        "repository_selection": selection(installation),
        "access_tokens_url": f"{world.api_url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{world.api_url}/installation/repositories",
        "html_url": f"{world.web_url}/settings/installations/{installation.id}",
        "permissions": dict(installation.permissions),
        "events": list(installation.app.events),
        "single_file_name": None,
        "created_at": iso(installation.created_at),
        "updated_at": iso(installation.updated_at),
        "suspended_at": iso(installation.suspended_at),
        "suspended_by": user(account) if installation.suspended_at else None,
    }


def repository_name(repository: Repository) -> Json:
    return {
        "id": repository.id,
        "node_id": repository.node_id,
        "name": repository.name,
        "full_name": repository.full_name,
        "private": repository.private,
    }


def repository(repository: Repository) -> Json:
    html_url = repository.html_url
    return {
        **repository_name(repository),
        "owner": user(repository.owner),
        "html_url": html_url,
        "description": repository.description,
        "fork": repository.parent is not None,
        **_repository_links(repository.url),
        "clone_url": f"{html_url}.git",
        "git_url": f"{html_url.replace('http', 'git', 1)}.git",
        "ssh_url": f"git@localhost:{repository.full_name}.git",
        "svn_url": html_url,
        "default_branch": repository.default_branch,
        "visibility": "private" if repository.private else "public",
        "archived": repository.archived,
        "has_issues": repository.has_issues,
        "allow_merge_commit": "merge" in repository.merge_methods,
        "allow_squash_merge": "squash" in repository.merge_methods,
        "allow_rebase_merge": "rebase" in repository.merge_methods,
        "created_at": iso(repository.created_at),
        "updated_at": iso(repository.updated_at),
        "pushed_at": iso(repository.updated_at),
        **REPOSITORY_CONSTANTS,
    }
