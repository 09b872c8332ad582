"""Every tool."""

from typing import Any

from pullgate.tools import (
    ci_run,
    commit_push,
    discipline_local,
    discipline_remote,
    issue_reads,
    issue_writes,
    job_tools,
    pull_create,
    pull_merge,
    pull_reads,
    pull_update,
    repository_reads,
    request_tools,
    review_post,
    searches,
)
from pullgate.tools.declaration import Tool

TOOLS: tuple[Tool[Any], ...] = (
    pull_reads.GH_REVIEW,
    issue_reads.GH_ISSUE,
    searches.GH_SEARCH,
    repository_reads.GH_REPO,
    repository_reads.GH_FILE,
    searches.GH_REPO_SEARCH,
    pull_reads.GH_CHECKS,
    job_tools.REVIEW_START,
    job_tools.JOB_LIST,
    job_tools.JOB_OUTPUT,
    job_tools.JOB_KILL,
    request_tools.APPROVAL_STATUS,
    request_tools.APPROVAL_CANCEL,
    pull_create.PR_CREATE,
    pull_update.PR_UPDATE,
    pull_merge.PR_MERGE,
    review_post.REVIEW_POST,
    issue_writes.ISSUE_OPEN,
    issue_writes.ISSUE_COMMENT,
    issue_writes.ISSUE_CLOSE,
    commit_push.COMMIT_PUSH,
    ci_run.CI_RUN,
    *discipline_remote.TOOLS,
    *discipline_local.TOOLS,
)
REMOTE = {tool.name: tool for tool in TOOLS if not tool.local}
"""What the service offers."""
LOCAL = {tool.name: tool for tool in TOOLS if tool.local}
"""What runs inside `pullgate mcp`."""
