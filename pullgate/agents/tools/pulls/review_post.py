"""Declares review_post. A person approves a plan of comments, and the part still missing is sent."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from pullgate.agents.approvals.execution import Execution, Stale
from pullgate.agents.approvals.footprint import footprint_on
from pullgate.agents.approvals.model import Conflict, Outcome
from pullgate.agents.approvals.outcomes import Step
from pullgate.agents.approvals.preview import Fact, Text
from pullgate.agents.approvals.proposal import Editable, Proposal
from pullgate.agents.approvals.store.approval_steps import REPEATABLE, Effect
from pullgate.agents.repository import Repository
from pullgate.agents.tools.call import BadArguments, Call
from pullgate.agents.tools.declaration import Body, Id, PullRef, Tool, Write, WriteArguments
from pullgate.agents.tools.diffs import text_diff
from pullgate.agents.tools.issues.posting import post_comment
from pullgate.agents.tools.jobs.job_tools import found_by, own_job
from pullgate.agents.tools.paging import Sha
from pullgate.agents.tools.pulls.reads import pull_at
from pullgate.github.client import GitHub
from pullgate.github.pull import Pull
from pullgate.github.pull_state import read_pull
from pullgate.llm.reviewer.claims import MAX_CLAIMS, Claim
from pullgate.review.agent_review import judge_findings
from pullgate.review.comments.markdown import render_review, render_summary
from pullgate.review.comments.markers import posted_findings, posted_summary, without_memory
from pullgate.review.comments.plan import CommentPlan, plan_comments
from pullgate.review.comments.posting import publish_comments
from pullgate.review.comments.publishing_lock import publishing_lock
from pullgate.review.judgement import Judgement
from pullgate.wording import counted

Mode = Literal["summary", "inline"]
_Planned = tuple[Repository, Pull, Judgement, CommentPlan]


class AgentFinding(Claim, frozen=True, forbid_unknown_fields=True):
    """Holds a defect that an agent has found by itself."""


class PostArguments(WriteArguments, frozen=True):
    """Names the review job to post and how much of it, or gives an agent's own findings."""

    job_id: Annotated[Id | None, Meta(description="A finished review job; or else `pr` and `findings`")] = (
        None
    )
    mode: Annotated[Mode, Meta(description="`inline` adds a comment on each finding's line")] = "summary"
    pr: PullRef | None = None
    findings: Annotated[
        tuple[AgentFinding, ...],
        Meta(max_length=MAX_CLAIMS, description="Your own, as review_brief describes"),
    ] = ()
    head_sha: Annotated[Sha | None, Meta(description="The commit that your findings are about")] = None
    body: Annotated[Body, Meta(description="Your own words, posted as a comment of their own")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        names_job = self.job_id and not (self.pr or self.findings)
        gives_findings = self.pr and self.findings and not self.job_id
        if not (names_job or gives_findings):
            raise ValueError("Give either `job_id`, or `pr` with `findings`")


class ReviewToPost(Struct, frozen=True):
    """Freezes the review and the comments that were shown for it."""

    judgement: Judgement
    plan: CommentPlan


async def propose(judgement: Judgement, pull: Pull, plan: CommentPlan) -> Proposal[ReviewToPost]:
    """Build the preview of a review's comments, for an agent's request or for a held review."""
    if judgement.head != pull.head.sha and plan.posted_summary:
        plan = replace(plan, summary=None)
    resolves = any(each.resolve is not None for each in plan.restatements)
    summary = without_memory(plan.summary or "")
    proposal = Proposal(
        title=f"Post a review on #{pull.number}: {pull.title}",
        target=ReviewToPost(judgement, replace(plan, posted_summary=None)),
        permissions={"pull_requests": "write"} | ({"contents": "write"} if resolves else {}),
        facts=[
            Fact("Pull request", f"#{pull.number} {pull.title}", pull.url),
            Fact("Reviewed commit", judgement.head),
            Fact("Verdict", judgement.verdict),
        ],
        texts=[
            Text("Summary", summary),
            Text("Review", render_review(len(plan.inline)) if plan.inline else ""),
            *(Text(f"{each.path}:{each.line}", each.body) for each in plan.inline),
            *(Text("An earlier comment becomes", each.body) for each in plan.restatements),
        ],
    )
    if plan.summary and plan.posted_summary:
        proposal.diffs.append(await text_diff("Summary", without_memory(plan.posted_summary.body), summary))
    if not pull.is_open:
        proposal.warnings.append("The pull request is closed.")
    if plan.is_empty:
        proposal.facts.append(Fact("Findings", "all are posted already, and none is posted again"))
    if judgement.head != pull.head.sha:
        proposal.warnings.append("The pull request has newer commits than the one that was reviewed.")
    return proposal


async def _repo_of(call: Call, arguments: PostArguments) -> str:
    if not arguments.job_id:
        return str(call.locate(arguments.repo, arguments.pr)[0])
    repo = (await own_job(call, arguments.job_id)).place.repo
    if arguments.repo and arguments.repo.lower() != repo.lower():
        call.locate(arguments.repo)
        raise BadArguments(f"That job is about {repo}.", "Leave `repo` out.")
    return repo


async def _plan_for_findings(call: Call, arguments: PostArguments, pr: int | str) -> _Planned:
    """Plan an inline comment for each new finding. The summary is the rules' own, and stays as it is."""
    repository, number = await call.pull(arguments.repo, pr)
    pull = await pull_at(repository, number)
    if arguments.head_sha not in (None, pull.head.sha):
        raise Conflict(f"#{number} has a new commit.", "Check your findings against review_brief again.")
    judgement = await judge_findings(repository.github, pull, arguments.findings)
    plan = plan_comments(judgement, pull)
    # The judgement lacks the rules' findings, so it may reopen a comment but must not call one fixed.
    fixed = {each.comment.node_id for each in posted_findings(pull) if each.state == "fixed"}
    reopened = tuple(each for each in plan.restatements if each.comment in fixed)
    return repository, pull, judgement, replace(plan, restatements=reopened, summary=None)


async def _plan_for_job(call: Call, arguments: PostArguments) -> _Planned:
    job = await own_job(call, arguments.job_id or "")
    if (judgement := (await found_by(call, job)).judgement) is None:
        raise Conflict(f"The job is {job.state} and has no review.", "Wait for it with job_output.")
    repository = await call.repository(job.place.repo)
    if repository.id != job.place.repo_id:
        raise Stale(f"{job.place.repo} is now another repository.")
    pull = await pull_at(repository, job.number)
    plan = plan_comments(judgement, pull)
    if arguments.mode == "summary":
        plan = replace(plan, inline=(), restatements=())
    if not (plan.posted_summary or plan.summary):
        plan = replace(plan, summary=render_summary(judgement))
    return repository, pull, judgement, plan


async def _prepare(call: Call, arguments: PostArguments) -> Proposal[ReviewToPost]:
    if arguments.pr:
        repository, pull, judgement, plan = await _plan_for_findings(call, arguments, arguments.pr)
    else:
        repository, pull, judgement, plan = await _plan_for_job(call, arguments)
    proposal = await propose(judgement, pull, plan)
    proposal.texts.insert(0, Text("The agent's comment", arguments.body))
    proposal.footprint = footprint_on(await repository.get("/pulls/{number}", number=pull.number))
    if arguments.body.strip():
        proposal.editable = Editable("The agent's comment", ("arguments", "body"))
    return proposal


def _unposted(review: ReviewToPost, pull: Pull) -> CommentPlan:
    """Return the approved comments that are not on GitHub yet, using the review's own deduplication."""
    approved, wanted = review.plan, plan_comments(review.judgement, pull)
    shown = wanted.posted_summary
    # The summary of a newer head must not be replaced by an older one's.
    is_outdated = approved.head != pull.head.sha
    keeps_summary = shown and (is_outdated or shown.body.replace("\r\n", "\n") == approved.summary)
    return replace(
        wanted,
        inline=tuple(each for each in approved.inline if each in wanted.inline),
        restatements=tuple(each for each in approved.restatements if each in wanted.restatements),
        summary=None if keeps_summary else approved.summary,
    )


async def _post(execution: Execution, arguments: PostArguments, review: ReviewToPost) -> Outcome:
    number = review.plan.number
    async with publishing_lock(execution.runtime, execution.approval.repo_id, number):
        pull = await read_pull(execution.repository.github, execution.repo, number)
        # A job's summary names its commit, so an agent may post it late. Nothing else outlasts a push.
        is_agents_job = execution.approval.key_id and arguments.job_id
        if not is_agents_job and not execution.steps and pull.head.sha != review.plan.head:
            raise Stale(f"#{number} has a new commit, which needs a review of its own.")
        plan = _unposted(review, pull)
        await _publish(execution, review, plan, "inline comments", _inline_part)
        await _publish(execution, review, plan, "summary", _summary_part)
        if plan.restatements:
            await execution.repeatable(
                "edits", lambda github: _send(github, replace(plan, inline=(), summary=None))
            )
        if not plan.is_empty:
            pull = await read_pull(execution.repository.github, execution.repo, number)
    comment = None
    if arguments.body.strip():
        comment = await post_comment(execution, number, arguments.body)

    message = "All of it was posted already."
    if execution.steps or not plan.is_empty:
        message = "Posted the review."
    message = " ".join([message, *_omissions(arguments, review, pull)])
    if comment:
        return Outcome(message, url=comment["url"], number=number)
    summary = posted_summary(pull) if arguments.job_id else None
    return Outcome(message, url=summary.url if summary else pull.url, number=number)


def _omissions(arguments: PostArguments, review: ReviewToPost, pull: Pull) -> Iterator[str]:
    """Yield a sentence about each kind of finding that has got no comment."""
    if unplaced := len(_unposted(review, pull).inline):
        yield f"GitHub doesn't show {counted(unplaced, 'inline comment')}."
        if arguments.job_id:
            yield "The summary lists every finding."
    repeats = len(arguments.findings) - len(review.plan.inline) - len(review.plan.restatements)
    if repeats > 0:
        yield f"Left out {counted(repeats, 'finding')} about code that already has a comment."


def _inline_part(plan: CommentPlan) -> CommentPlan:
    return replace(plan, restatements=(), summary=None)


def _summary_part(plan: CommentPlan) -> CommentPlan:
    return replace(plan, restatements=(), inline=())


async def _send(github: GitHub, plan: CommentPlan) -> Effect:
    await publish_comments(github, plan)
    return {}


async def _publish(
    execution: Execution,
    review: ReviewToPost,
    plan: CommentPlan,
    step: str,
    part: Callable[[CommentPlan], CommentPlan],
) -> None:
    """Post one part of the plan at most once, unless GitHub has it already."""

    async def find() -> Effect | None:
        pull = await read_pull(execution.repository.github, execution.repo, plan.number)
        return {} if part(_unposted(review, pull)).is_empty else None

    if execution.has_sent(step) or not part(plan).is_empty:
        await execution.once(step, lambda github: _send(github, part(plan)), find)


def _steps(arguments: PostArguments, review: ReviewToPost) -> dict[str, Step]:
    plan, posted = review.plan, f"posted on #{review.plan.number}"
    planned = {}
    if plan.inline:
        planned["inline comments"] = Step("the review with the inline comments", posted)
    if plan.summary:
        planned["summary"] = Step("the summary", posted)
    if plan.restatements:
        planned[f"{REPEATABLE}edits"] = Step("the update of earlier comments", "completed")
    if arguments.body.strip():
        planned["comment"] = Step("the agent's comment", posted)
    return planned


REVIEW_POST = Tool(
    name="review_post",
    description="Ask to post a finished review job, or your own findings. No finding is posted twice.",
    arguments=PostArguments,
    write=Write(
        action="review.post",
        risk=10,
        target=ReviewToPost,
        prepare=_prepare,
        execute=_post,
        steps=_steps,
        repo_of=_repo_of,
    ),
)
