"""Takes an approved request to its outcome, with the same result however often it is started."""

import asyncio
import contextlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
import structlog

from pullgate.agents.approvals import authorship
from pullgate.agents.approvals.edits import as_sent
from pullgate.agents.approvals.execution import Execution, InDoubt, Stale
from pullgate.agents.approvals.handler import WriteHandler, WriteTools
from pullgate.agents.approvals.model import BOT, Approval, Frozen, Outcome, State, digest_of
from pullgate.agents.approvals.ordering import end_as_stale, is_held_back, wait_for_turn
from pullgate.agents.approvals.outcomes import Step, explain, with_progress
from pullgate.agents.approvals.restore import void_if_restored
from pullgate.agents.approvals.store import approval_steps, approvals
from pullgate.agents.repository import Repository
from pullgate.errors import Later, PullgateError
from pullgate.github.client import GitHub
from pullgate.github.errors import OutcomeUnknown, RateLimited, Unauthorized, Unavailable
from pullgate.github.names import Repo
from pullgate.github.reader import Reader
from pullgate.github.writer import GuardedWriter
from pullgate.runtime import Runtime

log = structlog.get_logger()

OUTAGE_SECONDS = 15 * 60
"""For how long after its approval a request outlasts errors on GitHub's side."""
_PENDING_CHECK_SECONDS = 3

OpenWriter = Callable[[GitHub], GuardedWriter]
"""Puts a client under the guard of the job that runs the request."""


class _StoredWrite(NamedTuple):
    """Holds a stored request in its tool's own types."""

    frozen: Frozen
    handler: WriteHandler[Any, Any]
    arguments: Any
    target: Any


class _NoWrites:
    """Guards the client of a request that nobody has approved yet."""

    async def admit_write(self, installation: int, *, urgent: bool) -> None:
        """Stop every write."""
        raise RuntimeError("A pending request must not write.")


async def execute(runtime: Runtime, approval_id: str, tools: WriteTools, open_writer: OpenWriter) -> None:
    """Carry out a request if it is approved, and record its outcome.

    It raises `Later`, `RateLimited` or `Unauthorized` if another attempt may succeed. The caller then
    runs it again, or calls `abandon`.
    """
    await void_if_restored(runtime)
    approval = await approvals.get(runtime, approval_id)
    if approval is None or approval.state != "approved":
        return
    try:
        await wait_for_turn(runtime, approval)
        write = await _load(runtime, approval, tools)
        execution = await _start(runtime, approval, write, open_writer)
        outcome = await write.handler.execute(execution, write.arguments, write.target)
    except RateLimited:
        raise
    except PullgateError as error:
        log.warning("an approved write did not finish", request=approval_id, cause=str(error))
        await _postpone_or_end(runtime, approval, tools, error)
        return
    if write.frozen.footprint:
        await authorship.record(runtime, approval, write.frozen.footprint, outcome)
    if not await approvals.try_move(runtime, approval_id, "approved", "done", BOT, outcome):
        # This worker was paused mid-write, and the one that took over found nothing. Now it is known.
        await approvals.try_move(runtime, approval_id, "unknown", "done", BOT, outcome)


async def abandon(
    runtime: Runtime, approval_id: str, tools: WriteTools, cause: Outcome, state: State = "failed"
) -> None:
    """End an approved request that can't be finished, and say which of its writes are on GitHub."""
    approval = await approvals.get(runtime, approval_id)
    if approval is None:
        return
    recorded = await approval_steps.read(runtime, approval_id)
    if None in recorded.values():
        state = "unknown"
    try:
        write = await _load(runtime, approval, tools)
        planned = write.handler.steps(write.arguments, write.target)
    except PullgateError:
        # The stored request was altered, so only the names of its steps can be trusted.
        planned = {name: Step(f"the step '{name}'", "carried out") for name in recorded}
    outcome = with_progress(cause, planned, recorded)
    await approvals.try_move(runtime, approval_id, "approved", state, BOT, outcome)


async def check_pending(runtime: Runtime, approval: Approval, tools: WriteTools) -> Approval:
    """End a pending request as stale if its target has changed, and return the request as it is now.

    It raises a `PullgateError` if GitHub doesn't say.
    """
    if approval.state != "pending":
        return approval

    def open_writer(github: GitHub) -> GuardedWriter:
        return GuardedWriter(runtime.http, github, _NoWrites())

    try:
        if await is_held_back(runtime, approval):
            # Its target is the one that the earlier request has yet to make.
            return approval
        execution = await _start(runtime, approval, await _load(runtime, approval, tools), open_writer)
        await execution.check_target()
    except Stale as error:
        await end_as_stale(runtime, approval, error)
    return await approvals.get(runtime, approval.id) or approval


async def unless_stale(runtime: Runtime, approval: Approval, tools: WriteTools) -> Approval:
    """Run `check_pending` briefly. If it fails the request stays, since `execute` checks it again."""
    with contextlib.suppress(PullgateError, TimeoutError):
        async with asyncio.timeout(_PENDING_CHECK_SECONDS):
            return await check_pending(runtime, approval, tools)
    return await approvals.get(runtime, approval.id) or approval


async def _postpone_or_end(
    runtime: Runtime, approval: Approval, tools: WriteTools, error: PullgateError
) -> None:
    """Raise if the error may pass; otherwise end the request in the state that the error calls for."""
    cause = explain(error)
    if isinstance(error, Unauthorized):
        # A new token can be turned down once and then work. If the job gives up, this is its outcome.
        raise Unauthorized(cause.message, cause.hint, status=error.status) from None
    if isinstance(error, Unavailable | OutcomeUnknown):
        assert approval.decided_at
        waited = (datetime.now(UTC) - approval.decided_at).total_seconds()
        if waited < OUTAGE_SECONDS:
            # Starting over is safe, because a step that was sent is only ever looked for.
            settings = runtime.settings
            raise Later(min(max(waited / 4, settings.retry_base), settings.retry_max_wait), cause.message)
        cause = Outcome(cause.message, "Ask again once GitHub works.")

    state: State = "failed"
    if isinstance(error, InDoubt):
        state = "unknown"
    elif isinstance(error, Stale):
        state = "stale"
    await abandon(runtime, approval.id, tools, cause, state)


async def _load(runtime: Runtime, approval: Approval, tools: WriteTools) -> _StoredWrite:
    """Decode a request, after checking that it is exactly the one that was shown."""
    frozen = await approvals.get_frozen(runtime, approval.id)
    if digest_of(approval, frozen) != approval.digest:
        raise PullgateError(
            "The stored request is not the one that was approved.", "Check who can reach Redis."
        )
    tool = tools[approval.tool]
    assert tool.write
    arguments, target = as_sent(approval, frozen)
    return _StoredWrite(
        frozen,
        tool.write,
        msgspec.convert(arguments, tool.arguments),
        msgspec.convert(target, tool.write.target),
    )


async def _start(
    runtime: Runtime, approval: Approval, write: _StoredWrite, open_writer: OpenWriter
) -> Execution:
    """Open the repository, and a writer with only the permissions that the request needs."""
    repository = await _open_repository(runtime, approval)
    github = await runtime.github.for_repo(repository.repo, approval.installation, write.frozen.permissions)
    steps = await approval_steps.read(runtime, approval.id)

    async def check(execution: Execution) -> None:
        if write.handler.check:
            await write.handler.check(execution, write.arguments, write.target)

    return Execution(runtime, approval, write.frozen, repository, open_writer(github), steps, check)


async def _open_repository(runtime: Runtime, approval: Approval) -> Repository:
    """Read the request's repository, and raise `Stale` unless it is the same one, with the same readers."""
    repo = Repo.parse(approval.repo)
    github = await runtime.github.for_repo(repo, approval.installation)
    details = await Reader(runtime.http, github, follows_moves=True).get(repo.path())
    repository = Repository(Reader(runtime.http, github), details)
    if repository.id != approval.repo_id:
        raise Stale(f"{approval.repo} is now another repository.")
    if repository.visibility != approval.visibility:
        raise Stale(f"{approval.repo} is no longer {approval.visibility}.")
    return repository
