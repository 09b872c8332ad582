"""Builds the JSON of commits, changed files, statuses and check runs."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from pullgate_sandbox.errors import Json
from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.git.history import Signature
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.shapes import accounts

if TYPE_CHECKING:
    from pullgate_sandbox.model.checks import CheckRun, Status
    from pullgate_sandbox.model.repository import Repository

UNSIGNED = {"verified": False, "reason": "unsigned", "signature": None, "payload": None, "verified_at": None}


def object_id(repository: Repository, oid: str) -> str:
    return f"GO_{repository.id}_{oid}"


def _signature(signature: Signature) -> Json:
    return {"name": signature.name, "email": signature.email, "date": iso(signature.time)}


def _account(repository: Repository, signature: Signature) -> Json | None:
    user = repository.world.user_by_email(signature.email)
    return accounts.user(user) if user else None


def _pointer(repository: Repository, sha: str, route: str) -> Json:
    return {
        "sha": sha,
        "url": f"{repository.url}/{route}/{sha}",
        "html_url": f"{repository.html_url}/commit/{sha}",
    }


def _content(repository: Repository, sha: str) -> Json:
    commit = repository.git.commit(sha)
    return {
        "author": _signature(commit.author),
        "committer": _signature(commit.committer),
        "message": commit.message,
        "tree": {"sha": commit.tree, "url": f"{repository.url}/git/trees/{commit.tree}"},
        "url": f"{repository.url}/git/commits/{sha}",
        "verification": UNSIGNED,
    }


def git_commit(repository: Repository, sha: str) -> Json:
    return {
        **_pointer(repository, sha, "git/commits"),
        **_content(repository, sha),
        "node_id": object_id(repository, sha),
        "parents": [
            _pointer(repository, parent, "git/commits") for parent in repository.git.commit(sha).parents
        ],
    }


def commit(repository: Repository, sha: str) -> Json:
    commit = repository.git.commit(sha)
    return {
        **_pointer(repository, sha, "commits"),
        "node_id": object_id(repository, sha),
        "comments_url": f"{repository.url}/commits/{sha}/comments",
        "commit": _content(repository, sha) | {"comment_count": 0},
        "author": _account(repository, commit.author),
        "committer": _account(repository, commit.committer),
        "parents": [_pointer(repository, parent, "commits") for parent in commit.parents],
    }


def simple_commit(repository: Repository, sha: str) -> Json:
    commit = repository.git.commit(sha)
    return {
        "id": sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": iso(commit.committer.time),
        "author": {"name": commit.author.name, "email": commit.author.email},
        "committer": {"name": commit.committer.name, "email": commit.committer.email},
    }


def changed_file(repository: Repository, sha: str, file: FileDiff) -> Json:
    path = quote(file.path, safe="")
    optional = {"patch": file.patch, "previous_filename": file.previous_path}
    return {
        "sha": file.oid,
        "filename": file.path,
        "status": file.status,
        "additions": file.additions,
        "deletions": file.deletions,
        "changes": file.additions + file.deletions,
        "blob_url": f"{repository.html_url}/blob/{sha}/{path}",
        "raw_url": f"{repository.html_url}/raw/{sha}/{path}",
        "contents_url": f"{repository.url}/contents/{path}?ref={sha}",
        **{name: value for name, value in optional.items() if value is not None},
    }


def simple_status(status: Status) -> Json:
    return {
        "id": status.id,
        "node_id": status.node_id,
        "url": f"{status.repository.url}/statuses/{status.sha}",
        "avatar_url": None,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "created_at": iso(status.created_at),
        "updated_at": iso(status.updated_at),
    }


def status(status: Status) -> Json:
    return simple_status(status) | {"creator": accounts.user(status.creator)}


def pulls_at(repository: Repository, sha: str) -> list[Json]:
    """The pull requests that a check names: open, and never from a fork."""
    home = {"id": repository.id, "url": repository.url, "name": repository.name}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": f"{repository.url}/pulls/{pull.number}",
            "head": {"ref": pull.head, "sha": sha, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
        }
        for branch, tip in repository.branches.items()
        if tip == sha
        for pull in repository.open_pulls_from(branch)
        if pull.repository is repository
    ]


def check_run(run: CheckRun) -> Json:
    url = f"{run.repository.url}/check-runs/{run.id}"
    return {
        "id": run.id,
        "node_id": run.node_id,
        "name": run.name,
        "head_sha": run.suite.sha,
        "url": url,
        "html_url": run.html_url,
        "details_url": run.details_url or run.suite.app.html_url,
        "external_id": run.external_id,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": iso(run.created_at),
        "completed_at": iso(run.completed_at),
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": run.suite.id},
        "app": accounts.app(run.suite.app),
        "pull_requests": pulls_at(run.repository, run.suite.sha),
    }
