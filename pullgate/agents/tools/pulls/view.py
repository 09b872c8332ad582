"""Reads the parts of a pull request that gh_review and a review job both return."""

import asyncio
from typing import Any

from cachetools import LRUCache
from msgspec import Struct

from pullgate.agents.approvals.model import Conflict
from pullgate.agents.approvals.preview import Check, CheckState
from pullgate.agents.repository import Repository
from pullgate.agents.tools.diffs import unified_diff
from pullgate.agents.tools.issues.reads import Comment, author_of
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import FileReport, Verdict
from pullgate.fix_ci import checks as commit_checks
from pullgate.fix_ci import failure
from pullgate.github.agent_record import AGENT_STATUS
from pullgate.github.client import GitHub
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.github.remote_repository import RemoteRepository
from pullgate.review.comments.markers import without_memory
from pullgate.review.judgement import Judgement

FINDINGS_ON_A_PAGE = 50
CHECKS_ON_A_PAGE = 100
_FILES_ON_A_PAGE = 200
_diffs: LRUCache[tuple[object, ...], str] = LRUCache(64 << 20, lambda text: min(len(text) + 200, 48 << 20))


class Metadata(Struct, frozen=True):
    """Describes a pull request, without its diff and its comments."""

    number: int
    title: str
    body: str
    state: str
    draft: bool
    author: str
    url: str
    head: str
    head_sha: str
    from_fork: bool
    base: str
    labels: list[str]
    mergeable: bool | None
    commits: int
    changed_files: int
    additions: int
    deletions: int


class ReportPage(Struct, frozen=True):
    """Holds one page of a review's findings and files."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    files: tuple[FileReport, ...]
    finding_count: int
    file_count: int
    notes: tuple[str, ...]


def is_from_fork(entry: Any) -> bool:
    """Tell whether a pull request's head is in another repository, or in a deleted one."""
    return bool((entry["head"]["repo"] or {}).get("id") != entry["base"]["repo"]["id"])


async def open_pull_entry(repository: Repository, number: int) -> Any:
    """Read a pull request as the REST API describes it, and raise `Conflict` unless it is open."""
    entry = await repository.get("/pulls/{number}", number=number)
    if entry["state"] != "open":
        raise Conflict(f"#{number} is {'merged' if entry['merged'] else 'closed'} already.")
    return entry


async def read_metadata(github: GitHub, repo: Repo, number: int) -> Metadata:
    """Read a pull request's description and size."""
    entry = await github.get(repo.path("/pulls/{number}", number=number))
    return Metadata(
        number=number,
        title=entry["title"],
        body=entry["body"] or "",
        state="merged" if entry["merged"] else entry["state"],
        draft=entry.get("draft", False),
        author=author_of(entry),
        url=entry["html_url"],
        head=entry["head"]["ref"],
        head_sha=entry["head"]["sha"],
        from_fork=is_from_fork(entry),
        base=entry["base"]["ref"],
        labels=[label["name"] for label in entry["labels"]],
        mergeable=entry["mergeable"],
        commits=entry["commits"],
        changed_files=entry["changed_files"],
        additions=entry["additions"],
        deletions=entry["deletions"],
    )


async def read_diff(github: GitHub, repo: Repo, repo_id: int, base: str, head: str) -> str:
    """Two commits never change their diff, so its pages cost no further request."""
    key = (github.settings.github_api_url, repo_id, base, head)
    if (text := _diffs.get(key)) is None:
        async with RemoteRepository(github, repo, repo_id).compare(base, head) as comparison:
            text = _diffs[key] = await asyncio.to_thread(unified_diff, comparison.change.files)
    return text


async def read_comments(github: GitHub, pull: Pull) -> list[Comment]:
    """Read the conversation, the reviews and the inline comments, oldest first."""
    found = [
        Comment(each.id, each.author, each.created_at, without_memory(each.body)) for each in pull.comments
    ]
    found += [
        Comment(each.id, each.author, each.created_at, each.body, thread.path, thread.line, thread.resolved)
        for thread in pull.threads
        for each in thread.comments
    ]
    path = Repo.parse(pull.repo).path("/pulls/{number}/reviews?per_page=100", number=pull.number)
    async for each in github.pages(path):
        if each["state"] != "PENDING" and (each["body"] or each["state"] != "COMMENTED"):
            said, state = each["body"] or "", each["state"].lower()
            found.append(Comment(each["id"], author_of(each), each["submitted_at"], said, review=state))
    return sorted(found, key=lambda comment: (comment.created_at, comment.id))


def shown(check: failure.Check) -> Check:
    """Convert a check to the form that replies and previews show."""
    state: CheckState = "neutral" if check.conclusion in ("neutral", "skipped") else check.state
    return Check(check.title, state, check.summary, check.url)


async def list_checks(github: GitHub, repo: Repo, sha: str) -> commit_checks.CheckListing:
    """List a commit's checks without the status that only names an agent, which would pass for a success."""
    listing = await commit_checks.list_checks(github, repo, sha)
    return listing._replace(checks=tuple(check for check in listing.checks if check.name != AGENT_STATUS))


async def read_checks(github: GitHub, repo: Repo, sha: str) -> tuple[list[Check], str]:
    """Read a commit's checks, the failed ones first, and a warning if some of them can't be read."""
    listing = await list_checks(github, repo, sha)
    return [shown(check) for check in listing.checks], listing.warning


def report_page(judgement: Judgement, page: int) -> tuple[ReportPage, bool]:
    """Return one page of the findings and of the files, and whether either goes on."""
    report = judgement.report
    findings, files = report.findings[page * FINDINGS_ON_A_PAGE :], report.files[page * _FILES_ON_A_PAGE :]
    part = ReportPage(
        judgement.verdict,
        findings[:FINDINGS_ON_A_PAGE],
        files[:_FILES_ON_A_PAGE],
        len(report.findings),
        len(report.files),
        (*filter(None, [judgement.problem]), *report.notes),
    )
    return part, len(findings) > FINDINGS_ON_A_PAGE or len(files) > _FILES_ON_A_PAGE
