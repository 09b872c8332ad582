"""Gives a write tool what it needs to carry out an approved request, including its only ways to write."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from pullgate.agents import keys
from pullgate.agents.approvals.demands import objection_to, read_demands
from pullgate.agents.approvals.model import Approval, Frozen
from pullgate.agents.approvals.policy import NotAllowed, check_actions, check_scope
from pullgate.agents.approvals.step_writers import AtMostOnceGuard, RetryingWriter
from pullgate.agents.approvals.store import approval_steps
from pullgate.agents.approvals.store.approval_steps import Effect
from pullgate.agents.grants import validity
from pullgate.agents.grants.uncovered import reasons_to_wait
from pullgate.agents.keys import Key
from pullgate.agents.repository import Repository
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.errors import OutcomeUnknown, RateLimited, Refused, Unavailable
from pullgate.github.writer import GuardedWriter
from pullgate.runtime import Runtime

_SEARCH_ATTEMPTS = 3
_RECHECK_SECONDS = 1
_SHORTEST_VALIDITY_SECONDS = 3600
_ASK_AGAIN = "Read it again and, if the write is still right, ask again."

Send = Callable[[GitHub], Awaitable[Effect]]
"""Makes a step's write with the given client, and returns what it made."""
Find = Callable[[], Awaitable[Effect | None]]
"""Looks on GitHub for what a step made, and returns None if it isn't there."""


class Stale(PullgateError):
    """The target has changed since the request was made, so the approval no longer applies."""

    code = "stale"

    def __init__(self, message: str, hint: str = _ASK_AGAIN) -> None:
        super().__init__(message, hint)


class InDoubt(PullgateError):
    """A write was sent, its reply was lost, and its effect can't be found."""

    code = "outcome_unknown"


class Execution:
    """Runs the steps of one request, and remembers in Redis how far they have got."""

    def __init__(
        self,
        runtime: Runtime,
        approval: Approval,
        frozen: Frozen,
        repository: Repository,
        writer: GuardedWriter,
        steps: dict[str, Effect | None],
        check: Callable[["Execution"], Awaitable[object]],
    ) -> None:
        self.runtime = runtime
        self.approval = approval
        self.repository = repository
        self.repo = repository.repo
        self.steps = steps
        self.footprint = frozen.footprint
        self._frozen = frozen
        self._writer = writer
        self._check = check
        self._has_checked_demands = False
        self._checked_at = time.monotonic()

    async def login(self) -> str:
        """Return the login under which Pullgate writes, as the REST API spells it."""
        found = await self.repository.github.graphql("query Viewer { viewer { login } }", {})
        return str(found["viewer"]["login"])

    def has_sent(self, step: str) -> bool:
        """Tell whether a step's write has left. From then on, its own effect changes the target."""
        return step in self.steps

    async def once(self, step: str, send: Send, find: Find) -> Effect:
        """Make one write at most once. `send` makes that one request; `find` looks for its effect."""
        effect = self.steps.get(step)
        if effect is not None:
            return effect
        if self.has_sent(step):
            effect = await self._search(find, "Pullgate did not get GitHub's answer to this write.")
        else:
            try:
                effect = await self._send(step, send)
            except OutcomeUnknown as error:
                self.steps[step] = None
                effect = await self._search(find, error.summary)
        await approval_steps.finish(self.runtime, self.approval.id, step, effect)
        self.steps[step] = effect
        return effect

    async def repeatable(self, step: str, send: Send) -> Effect:
        """Make writes that are harmless to repeat, such as storing git objects, retrying each one."""
        name = approval_steps.REPEATABLE + step
        effect = self.steps.get(name)
        if effect is not None:
            return effect
        await self.authorize()
        effect = await send(RetryingWriter(self.runtime.http, self._writer, self._writer.guard))
        return await approval_steps.keep_first(self.runtime, self.approval.id, name, effect)

    async def check_target(self) -> None:
        """Raise `Stale` if the target has changed since the request was made."""
        self._checked_at = time.monotonic()
        await self._check(self)

    async def authorize(self) -> None:
        """Check that the approval is recent, and that the key, the settings and any grant allow the write."""
        approval, settings = self.approval, self.runtime.settings
        lifetime = timedelta(seconds=max(settings.approval_ttl, _SHORTEST_VALIDITY_SECONDS))
        if approval.decided_at is None or datetime.now(UTC) > approval.decided_at + lifetime:
            raise Stale("The approval is too old to act on.")
        if not approval.key_id:
            # Pullgate's own held reviews have no key.
            return
        key = await keys.live_key(self.runtime, approval.requested_by, approval.key_id)
        if key is None:
            raise NotAllowed("The key that asked has been revoked or has expired.")
        check_scope(key, str(self.repo))
        check_actions(settings, key, self._frozen.actions)
        if not self._has_checked_demands:
            await self._check_demands(key)
            self._has_checked_demands = True
        if approval.grant:
            await validity.confirm(self.runtime, approval.grant, self.repository.github, self.repo)

    async def _check_demands(self, key: Key) -> None:
        """Raise `Stale` if the repository's settings have come to demand more than this approval gave."""
        approval, frozen, repository = self.approval, self._frozen, self.repository
        demands = await read_demands(
            self.runtime,
            repository.github,
            self.repo,
            repository.default_branch,
            frozen.footprint,
            frozen.actions,
        )
        approvers = {approval.decider_id or "", *(each.identity for each in approval.endorsements)}
        counted = [identity for identity in approvers if not objection_to(identity, key, demands)]
        is_uncovered = approval.grant is not None and reasons_to_wait(approval, frozen, demands)
        if len(counted) < demands.approvers or is_uncovered:
            raise Stale("The repository's settings now demand more of this write.", "Ask again.")

    async def _send(self, step: str, send: Send) -> Effect:
        guard = AtMostOnceGuard(self.runtime, self.approval, step, self._writer.guard, self._check_again)
        try:
            return await send(GuardedWriter(self.runtime.http, self._writer, guard))
        except (Refused, RateLimited, Unavailable):
            # GitHub certainly changed nothing, so a later attempt may send the step.
            await guard.release()
            raise

    async def _check_again(self) -> None:
        await self.authorize()
        # A rate limit, pacing or an upload may have held this write up since the target was checked.
        if time.monotonic() - self._checked_at >= _RECHECK_SECONDS:
            await self.check_target()

    async def _search(self, find: Find, cause: str) -> Effect:
        """Look for the effect of an unconfirmed write. It can take a moment to appear."""
        for attempt in range(1, _SEARCH_ATTEMPTS + 1):
            effect = await find()
            if effect is not None:
                return effect
            if attempt < _SEARCH_ATTEMPTS:
                await asyncio.sleep(self.runtime.settings.backoff(attempt + 1))
        raise InDoubt(f"{cause} Pullgate then looked for the result and did not find it.")
