"""Holds back a request that was asked for `after` another, until that one has been carried out."""

from datetime import UTC, datetime

from pullgate.agents.approvals.execution import Stale
from pullgate.agents.approvals.model import BOT, WAITING, Approval
from pullgate.agents.approvals.outcomes import explain, with_progress
from pullgate.agents.approvals.store import approvals
from pullgate.errors import Later
from pullgate.runtime import Runtime

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 10


async def is_held_back(runtime: Runtime, approval: Approval) -> bool:
    """Tell whether the request that this one follows is still open. Raise `Stale` if it ended undone."""
    # The arguments are under the digest, so the order is part of what was approved.
    earlier_id = approval.arguments.get("after")
    if not earlier_id:
        return False
    earlier = await approvals.get_request(runtime, earlier_id)
    if earlier is None or earlier.state not in (*WAITING, "done"):
        state = earlier.state if earlier else "gone"
        raise Stale(f"It builds on the request {earlier_id}, which is {state}.", "Ask again without that.")
    return earlier.state != "done"


async def end_if_orphaned(runtime: Runtime, approval: Approval) -> None:
    """Make a pending request stale if one that it follows, however far back, has ended undone."""
    earlier_id = approval.arguments.get("after")
    if not earlier_id or approval.state not in WAITING:
        return
    earlier = await approvals.get(runtime, earlier_id)
    if earlier:
        await end_if_orphaned(runtime, earlier)
    try:
        await is_held_back(runtime, approval)
    except Stale as error:
        await end_as_stale(runtime, approval, error)


async def end_as_stale(runtime: Runtime, approval: Approval, error: Stale) -> None:
    """End a request for this reason, if it is still pending."""
    outcome = with_progress(explain(error), planned={}, recorded={})
    await approvals.try_move(runtime, approval.id, "pending", "stale", BOT, outcome)


async def wait_for_turn(runtime: Runtime, approval: Approval) -> None:
    """Raise `Later` for as long as an approved request is held back, with ever longer pauses."""
    if await is_held_back(runtime, approval):
        assert approval.decided_at
        waited = (datetime.now(UTC) - approval.decided_at).total_seconds()
        pause = min(max(waited / 4, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        raise Later(pause, "the request that it follows is still open")


async def commit_pushed_by(runtime: Runtime, request_id: str) -> str:
    """Return the commit at which a request that is done left its branch."""
    request = await approvals.get_request(runtime, request_id)
    # A request that a person settled has no commit on record.
    if request is None or request.state != "done" or not request.outcome or not request.outcome.sha:
        raise Stale(f"It is not known which commit the request {request_id} pushed.")
    return request.outcome.sha
