"""What an agent's background job does. It reads with a client that can't write."""

import asyncio

import msgspec
from msgspec import Struct

from pullgate.approvals.preview import Check
from pullgate.github.contents import HeadMoved
from pullgate.github.errors import Unavailable
from pullgate.github.judging import Brief, judge
from pullgate.github.names import Repo
from pullgate.github.pull_state import read_pull
from pullgate.review.judgement import Judgement
from pullgate.runtime import Runtime
from pullgate.store import agent_jobs
from pullgate.store.agent_jobs import ACTIVE, AgentJob
from pullgate.store.approval_feed import changes
from pullgate.tools import pull_view
from pullgate.tools.issue_reads import Comment
from pullgate.tools.paging import items_page, masked, text_page
from pullgate.tools.pull_view import Metadata
from pullgate.tools.reader import Reader

_KEPT_CHECKS = 100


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


async def run_job(runtime: Runtime, job_id: str) -> None:
    """Ends early when the job is killed."""
    job = await agent_jobs.get(runtime, job_id)
    if job is None or not await agent_jobs.move(runtime, job, "running"):
        return
    work = asyncio.create_task(_work(runtime, job))
    ended = asyncio.create_task(wait_for_end(runtime, job_id))
    try:
        await asyncio.wait([work, ended], return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            await agent_jobs.move(runtime, job, "done", work.result())
        else:
            ended.result()
    finally:
        work.cancel()
        ended.cancel()


async def fail_job(runtime: Runtime, job_id: str, cause: str) -> None:
    if job := await agent_jobs.get(runtime, job_id):
        await agent_jobs.move(runtime, job, "failed", problem=cause)


async def wait_for_end(runtime: Runtime, job_id: str) -> None:
    async with changes(runtime, job_id) as queue:
        while (job := await agent_jobs.get(runtime, job_id)) and job.state in ACTIVE:
            await queue.get()


async def _work(runtime: Runtime, job: AgentJob) -> Found:
    repo, settings = Repo.parse(job.place.repo), runtime.settings
    github = Reader(runtime.http, await runtime.github.for_repo(repo, job.place.installation))
    pull = await read_pull(github, repo, job.number)
    try:
        judgement = await judge(github, pull, Brief(filtered=False), heed_stop=False)
    except HeadMoved as error:
        raise Unavailable(error.message) from None
    metadata = await pull_view.read_metadata(github, repo, job.number)
    diff = await pull_view.read_diff(github, repo, pull.repo_id, pull.base_tip, pull.head.sha)
    comments = await pull_view.read_comments(github, pull)
    diff, more_diff = text_page(diff, 0, settings.max_diff_chars)
    comments, more = items_page(
        comments, 0, settings.max_comments, settings.max_file_chars, lambda each: len(each.body)
    )
    context = Context(
        metadata, diff, pull_view.checks_of(pull)[:_KEPT_CHECKS], comments, bool(more_diff or more)
    )
    return msgspec.convert(masked(msgspec.to_builtins(Found(judgement, context))), Found)
