"""Builds the fields of each webhook's payload."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pullgate_sandbox.errors import Json
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.shapes import accounts, commits, discussion

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import Installation, User
    from pullgate_sandbox.model.checks import CheckRun, CheckSuite, Status
    from pullgate_sandbox.model.issues import Comment, Issue, Label
    from pullgate_sandbox.model.merging import MergeGroup
    from pullgate_sandbox.model.pulls import PullRequest
    from pullgate_sandbox.model.repository import Repository
    from pullgate_sandbox.model.reviews import Review, ReviewComment

NO_COMMIT = "0" * 40
MOST_PUSHED_COMMITS = 2048


def envelope(repository: Repository, sender: User, installation: Installation | None) -> Json:
    shape = {"repository": accounts.repository(repository), "sender": accounts.user(sender)}
    if installation:
        shape["installation"] = {"id": installation.id, "node_id": installation.node_id}
    if (owner := repository.owner).type == "Organization":
        url = f"{repository.world.api_url}/orgs/{owner.login}"
        links = ("repos", "events", "hooks", "issues", "members", "public_members")
        account = accounts.user(owner)
        shape["organization"] = {
            **{name: account[name] for name in ("login", "id", "node_id", "avatar_url")},
            **{f"{name}_url": f"{url}/{name}" for name in links},
            "url": url,
            "description": None,
        }
    return shape


def issue(issue: Issue) -> Json:
    return {"issue": discussion.issue(issue)}


def label(label: Label) -> Json:
    return {"label": discussion.label(label)}


def pull_request(pull: PullRequest) -> Json:
    return {"number": pull.number, "pull_request": discussion.pull(pull, pull.head_sha)}


def issue_comment(comment: Comment) -> Json:
    return {**issue(comment.issue), "comment": discussion.issue_comment(comment)}


def review_comment(comment: ReviewComment) -> Json:
    pull = discussion.pull_summary(comment.thread.pull)
    return {"comment": discussion.review_comment(comment), "pull_request": pull}


def review(review: Review) -> Json:
    shape = discussion.review(review) | {"state": review.state.lower()}
    return {"action": "submitted", "review": shape, "pull_request": discussion.pull_summary(review.pull)}


def merge_group(group: MergeGroup) -> Json:
    return {
        "merge_group": {
            "head_sha": group.head_sha,
            "head_ref": f"refs/heads/{group.branch}",
            "base_sha": group.base_sha,
            "base_ref": f"refs/heads/{group.pull.base}",
            "head_commit": commits.simple_commit(group.repository, group.head_sha),
        }
    }


def _suite(suite: CheckSuite) -> Json:
    pulls = commits.pulls_at(suite.repository, suite.sha)
    runs = [run for run in suite.repository.checks.latest_runs(suite.sha) if run.suite is suite]
    states = {run.state for run in runs}
    conclusion = "failure" if "failure" in states else "success"
    return {
        "id": suite.id,
        "node_id": suite.node_id,
        "url": f"{suite.repository.url}/check-suites/{suite.id}",
        "head_sha": suite.sha,
        "head_branch": pulls[0]["head"]["ref"] if pulls else None,
        "status": "in_progress" if "pending" in states else "completed",
        "conclusion": None if "pending" in states else conclusion,
        "before": None,
        "after": suite.sha,
        "pull_requests": pulls,
        "app": accounts.app(suite.app),
        "latest_check_runs_count": len(runs),
        "created_at": iso(suite.created_at),
        "updated_at": iso(suite.updated_at),
    }


def suite_rerun(suite: CheckSuite) -> Json:
    shape = _suite(suite)
    # This payload's published list of an App's events is older than merge queues.
    shape["app"]["events"] = [event for event in suite.app.events if event != "merge_group"]
    shape["check_runs_url"] = f"{shape['url']}/check-runs"
    shape["head_commit"] = commits.simple_commit(suite.repository, suite.sha)
    return {"action": "rerequested", "check_suite": shape}


def check_run(run: CheckRun) -> Json:
    return {"check_run": commits.check_run(run) | {"check_suite": _suite(run.suite)}}


def status(status: Status) -> Json:
    repository = status.repository
    shape = {
        name: value for name, value in commits.simple_status(status).items() if name not in ("url", "node_id")
    }
    commit = commits.commit(repository, status.sha)
    branches = [
        {
            "name": name,
            "commit": {"sha": sha, "url": commit["url"]},
            "protected": bool(repository.protections_of(name)),
        }
        for name, sha in repository.branches.items()
        if sha == status.sha
    ]
    return shape | {"sha": status.sha, "name": repository.full_name, "commit": commit, "branches": branches}


def push(repository: Repository, branch: str, before: str | None, after: str | None, user: str) -> Json:
    def pushed(sha: str) -> Json:
        return commits.simple_commit(repository, sha) | {
            "distinct": True,
            "url": f"{repository.html_url}/commit/{sha}",
        }

    start = before or repository.resolve("HEAD")
    added = repository.git.between(start, after) if start and after else ()
    return {
        "ref": f"refs/heads/{branch}",
        "before": before or NO_COMMIT,
        "after": after or NO_COMMIT,
        "created": before is None,
        "deleted": after is None,
        "forced": bool(before and after and repository.git.merge_base(before, after) != before),
        "base_ref": None,
        "compare": f"{repository.html_url}/compare/{before or NO_COMMIT}...{after or NO_COMMIT}",
        "commits": [pushed(sha) for sha in added[:MOST_PUSHED_COMMITS]],
        "head_commit": pushed(after) if after else None,
        "pusher": {"name": user},
    }


def installation(installation: Installation, action: str) -> Json:
    sender = accounts.user(installation.account)
    return {"action": action, "installation": accounts.installation(installation), "sender": sender}


def selection(changed: Installation, action: str, repository: Repository) -> Json:
    return {
        **installation(changed, action),
        "repository_selection": accounts.selection(changed),
        "requester": None,
        "repositories_added": [],
        "repositories_removed": [],
        f"repositories_{action}": [accounts.repository_name(repository)],
    }
