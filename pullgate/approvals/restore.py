"""A request that a backup shows as open may since have been denied or run, so a restore ends them all."""

import asyncio
from weakref import WeakKeyDictionary

from pullgate.approvals.model import BOT, Outcome, State
from pullgate.runtime import Runtime
from pullgate.store import approval_index, approval_witness, approvals, audit

_ENDS: tuple[tuple[State, State, Outcome], ...] = (
    (
        "pending",
        "stale",
        Outcome(
            "The store was restored from a backup.", "Look whether it was done since; if not, ask again."
        ),
    ),
    (
        "approved",
        "unknown",
        Outcome("The store was restored from a backup, and this may have run since.", "Look on GitHub."),
    ),
)
_locks: WeakKeyDictionary[Runtime, asyncio.Lock] = WeakKeyDictionary()


async def void_if_restored(runtime: Runtime) -> None:
    async with _locks.setdefault(runtime, asyncio.Lock()):
        await approval_witness.check(runtime)
        if await approval_witness.voiding(runtime):
            await _finish(runtime, BOT)


async def void_open_requests(runtime: Runtime, by: str) -> int:
    await approval_witness.begin_voiding(runtime)
    return await _finish(runtime, by)


async def _finish(runtime: Runtime, by: str) -> int:
    count = 0
    for source, state, outcome in _ENDS:
        only = approval_index.Filter(state=source)
        while requests := (await approval_index.page(runtime, only, 0, 200)).requests:
            for request in requests:
                count += await approvals.try_move(runtime, request.id, source, state, by, outcome)
    await approval_witness.end_voiding(runtime)
    if count:
        await audit.record(runtime, "store.restored", by, detail=f"{count} open requests were ended.")
    return count
