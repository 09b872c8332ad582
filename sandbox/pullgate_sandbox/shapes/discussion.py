"""Builds the JSON of issues, pull requests, reviews and comments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from pullgate_sandbox.errors import Json
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.shapes import accounts

if TYPE_CHECKING:
    from pullgate_sandbox.model.issues import Comment, Issue, Label, Reaction
    from pullgate_sandbox.model.pulls import PullRequest
    from pullgate_sandbox.model.repository import Repository
    from pullgate_sandbox.model.reviews import Review, ReviewComment

REACTION_NAMES = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")


def _links(**urls: str) -> Json:
    return {name: {"href": url} for name, url in urls.items()}


def _authored(thing: Issue | Comment) -> Json:
    return {
        "id": thing.id,
        "node_id": thing.node_id,
        "user": accounts.user(thing.user),
        "body": thing.body,
        "author_association": accounts.association(thing.repository, thing.user),
        "created_at": iso(thing.created_at),
        "updated_at": iso(thing.updated_at),
    }


def _reaction_counts(url: str, reactions: Sequence[Reaction]) -> Json:
    counts = {name: sum(each.content == name for each in reactions) for name in REACTION_NAMES}
    return {"url": f"{url}/reactions", "total_count": len(reactions), **counts}


def reaction(reaction: Reaction) -> Json:
    return {
        "id": reaction.id,
        "node_id": reaction.node_id,
        "user": accounts.user(reaction.user),
        "content": reaction.content,
        "created_at": iso(reaction.created_at),
    }


def label(label: Label) -> Json:
    return {
        "id": label.id,
        "node_id": label.node_id,
        "url": f"{label.repository.url}/labels/{quote(label.name, safe='')}",
        "name": label.name,
        "color": label.color,
        "default": False,
        "description": "",
        "archived_at": None,
        "archived_by": None,
    }


def labels(issue: Issue) -> list[Json]:
    return [label(issue.repository.label(name)) for name in issue.labels]


def _filed(issue: Issue) -> Json:
    assignees = [accounts.user(user) for user in issue.assignees]
    return {
        **_authored(issue),
        "number": issue.number,
        "title": issue.title,
        "state": issue.state,
        "html_url": issue.html_url,
        "comments_url": f"{issue.repository.url}/issues/{issue.number}/comments",
        "labels": labels(issue),
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "locked": False,
        "active_lock_reason": None,
        "closed_at": iso(issue.closed_at),
    }


def _pull_urls(pull: PullRequest) -> Json:
    return {
        "url": f"{pull.repository.url}/pulls/{pull.number}",
        "html_url": pull.html_url,
        "diff_url": f"{pull.html_url}.diff",
        "patch_url": f"{pull.html_url}.patch",
        "merged_at": iso(pull.closed_at) if pull.merged else None,
    }


def issue(issue: Issue) -> Json:
    url = f"{issue.repository.url}/issues/{issue.number}"
    shape = {
        **_filed(issue),
        "url": url,
        "repository_url": issue.repository.url,
        "labels_url": url + "/labels{/name}",
        "events_url": f"{url}/events",
        "comments": len(issue.comments),
        "state_reason": issue.state_reason,
        "reactions": _reaction_counts(url, ()),
    }
    if issue.event == "pull_request":
        pull = cast("PullRequest", issue)
        shape |= {"draft": pull.draft, "pull_request": _pull_urls(pull), "state_reason": None}
    return shape


def _end(repository: Repository, branch: str, sha: str) -> Json:
    return {
        "label": f"{repository.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": accounts.user(repository.owner),
        "repo": None if repository.deleted else accounts.repository(repository),
    }


def _auto_merge(pull: PullRequest) -> Json | None:
    if pull.auto_merge_by is None:
        return None
    enabled_by = accounts.user(pull.auto_merge_by)
    return {"enabled_by": enabled_by, "merge_method": "merge", "commit_title": "", "commit_message": ""}


def pull_summary(pull: PullRequest, head_sha: str | None = None) -> Json:
    """A pull request as lists show it."""
    head_sha, home = head_sha or pull.shown_sha, pull.repository.url
    url = f"{home}/pulls/{pull.number}"
    related = {
        "issue": f"{home}/issues/{pull.number}",
        "comments": f"{home}/issues/{pull.number}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": home + "/pulls/comments{/number}",
        "statuses": f"{home}/statuses/{head_sha}",
    }
    return {
        **_filed(pull),
        **_pull_urls(pull),
        **{f"{name}_url": link for name, link in related.items()},
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_commit_sha,
        "requested_reviewers": [accounts.user(user) for user in pull.requested_reviewers],
        "requested_teams": [],
        "auto_merge": _auto_merge(pull),
        "head": _end(pull.head_repository, pull.head, head_sha),
        "base": _end(pull.repository, pull.base, pull.base_sha),
        "_links": _links(self=url, html=pull.html_url, **related),
    }


def pull(pull: PullRequest, head_sha: str | None = None) -> Json:
    """A whole pull request, before GitHub has worked out whether it can be merged."""
    files = pull.diff(head_sha)
    return {
        **pull_summary(pull, head_sha),
        "merged": pull.merged,
        "merged_by": accounts.user(pull.merged_by) if pull.merged_by else None,
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
        "commits": len(pull.commits),
        "changed_files": len(files),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
    }


def issue_comment(comment: Comment) -> Json:
    url = f"{comment.repository.url}/issues/comments/{comment.id}"
    app = next((app for app in comment.world.apps if f"{app.slug}[bot]" == comment.user.login), None)
    return {
        **_authored(comment),
        "url": url,
        "html_url": f"{comment.issue.html_url}#issuecomment-{comment.id}",
        "issue_url": f"{comment.repository.url}/issues/{comment.issue.number}",
        "performed_via_github_app": accounts.app(app) if app else None,
        "reactions": _reaction_counts(url, comment.reactions),
    }


def review(review: Review) -> Json:
    pull_url = f"{review.repository.url}/pulls/{review.pull.number}"
    return {
        "id": review.id,
        "node_id": review.node_id,
        "user": accounts.user(review.user),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit_id,
        "html_url": review.html_url,
        "pull_request_url": pull_url,
        "author_association": accounts.association(review.repository, review.user),
        "_links": _links(html=review.html_url, pull_request=pull_url),
        **({} if review.state == "PENDING" else {"submitted_at": iso(review.created_at)}),
    }


def review_comment(comment: ReviewComment) -> Json:
    thread, home = comment.thread, comment.repository.url
    url, pull_url = f"{home}/pulls/comments/{comment.id}", f"{home}/pulls/{thread.pull.number}"
    (position, hunk), line = thread.excerpt(), thread.line
    return {
        **_authored(comment),
        "url": url,
        "html_url": comment.html_url,
        "pull_request_url": pull_url,
        "pull_request_review_id": comment.review.id,
        "path": thread.path,
        "diff_hunk": hunk,
        "commit_id": thread.pull.shown_sha if line else thread.commit_id,
        "original_commit_id": thread.commit_id,
        "subject_type": "line" if thread.original_line else "file",
        "side": thread.side,
        "line": line,
        "original_line": thread.original_line or 1,
        "start_side": thread.side if thread.original_start_line else None,
        "start_line": thread.start_line,
        "original_start_line": thread.original_start_line,
        "position": position,
        "original_position": position,
        "reactions": _reaction_counts(url, comment.reactions),
        "_links": _links(self=url, html=comment.html_url, pull_request=pull_url),
        **({"in_reply_to_id": comment.reply_to.id} if comment.reply_to else {}),
    }
