"""What a background job leaves behind, and waiting for it."""

from typing import Any

from msgspec import Struct

from pullgate.approvals.preview import Check
from pullgate.review.judgement import Judgement
from pullgate.runtime import Runtime
from pullgate.store import agent_jobs
from pullgate.store.agent_jobs import ACTIVE
from pullgate.store.approval_feed import changes
from pullgate.tools.issue_reads import Comment
from pullgate.tools.pull_view import Metadata


class Context(Struct, frozen=True):
    metadata: Metadata
    diff: str
    checks: list[Check]
    comments: list[Comment]
    truncated: bool
    """The diff or the comments go on; gh_review pages through them."""


class Found(Struct, frozen=True):
    judgement: Judgement | None = None
    context: Context | None = None
    diagnosis: dict[str, Any] | None = None
    """From fix-ci."""
    fix_request: str | None = None
    """The id of the commit_push request that holds a model's patch."""


async def wait_for_end(runtime: Runtime, job_id: str) -> None:
    async with changes(runtime, job_id) as queue:
        while (job := await agent_jobs.get(runtime, job_id)) and job.state in ACTIVE:
            await queue.get()
