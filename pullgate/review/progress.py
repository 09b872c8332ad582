"""Looks after a review while it runs: shows `pending` if it is slow, and stops it if it is overtaken."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from pullgate.analysis.config import Config
from pullgate.errors import Later, PullgateError
from pullgate.github.client import GitHub
from pullgate.github.errors import Refused
from pullgate.github.gate import CommitGate
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.github.pull_state import read_pull
from pullgate.review.commands.active import Commands, read_commands
from pullgate.review.commands.parsing import addressed
from pullgate.review.freshness import digest_inputs
from pullgate.review.options import ReviewOptions
from pullgate.review.status import REVIEWING

PENDING_AFTER_SECONDS = 2.0
_LEAST_WAIT_SECONDS = 0.5
_FIRST_LOOK_SECONDS = 8.0
_LONGEST_LOOK_SECONDS = 15.0

Result = TypeVar("Result")
BeforePending = Callable[[Pull, Config], Awaitable[None]]
"""Notes that a commit is about to show `pending`, so that it can be ended even after a crash."""


class HeadMoved(Exception):
    """Says that the pull request changed while it was being reviewed."""


@dataclass(frozen=True)
class PullState:
    """Holds a pull request as one query found it, with the settings and commands that apply to it."""

    pull: Pull
    config: Config
    gate: CommitGate
    commands: Commands

    @property
    def inputs(self) -> str:
        """Return the digest of what the verdict depends on."""
        return digest_inputs(self.pull, self.config, self.commands)


class Progress:
    """Watches one attempt at a verdict. Without `before_pending`, it writes no status."""

    def __init__(
        self,
        github: GitHub,
        state: PullState,
        options: ReviewOptions,
        before_pending: BeforePending | None,
        *,
        earned_success: bool,
    ) -> None:
        """`earned_success` says that this pull request is known to have passed with the same inputs."""
        self._github = github
        self._state = state
        self._options = options
        self._before_pending = before_pending
        shown = state.gate.shown
        # A `success` may have been left by another pull request, or for another base or other settings.
        self._success_in_doubt = shown is not None and shown.state == "success" and not earned_success
        self.latest = state.pull
        """The pull request as it was last read."""

    async def watch(self, work: Coroutine[Any, Any, Result], started: float) -> Result:
        """Return the work's result. Raise `HeadMoved` if a push or a command overtakes it."""
        task = asyncio.create_task(work)
        try:
            left = PENDING_AFTER_SECONDS - (time.monotonic() - started)
            await asyncio.wait([task], timeout=max(left, _LEAST_WAIT_SECONDS))
            if not task.done():
                if self._state.gate.shown is None or self._success_in_doubt:
                    await self._show_pending()
                await self._watch_for_changes(task)
            return task.result()
        except HeadMoved:
            raise
        except Exception:
            # The retries may take minutes, and the pull request must not be merged meanwhile.
            if self._success_in_doubt:
                with contextlib.suppress(PullgateError):
                    await self._show_pending()
            raise
        finally:
            task.cancel()

    async def _show_pending(self) -> None:
        if self._before_pending and self._state.config.gate.blocking:
            await self._before_pending(self._state.pull, self._state.config)
            # The review can do without `pending`. A rate limit is raised, as it holds for the verdict too.
            with contextlib.suppress(Later, Refused):
                await self._state.gate.set(REVIEWING)

    async def _watch_for_changes(self, task: asyncio.Task[Any]) -> None:
        """Read the pull request again now and then, and once more when the work has ended."""
        pause, commands = _FIRST_LOOK_SECONDS, self._state.commands
        await asyncio.wait([task], timeout=pause)
        looking = True
        while looking:
            looking = not task.done()
            fresh = await read_pull(self._github, Repo.parse(self.latest.repo), self.latest.number)
            if addressed(fresh) != addressed(self.latest):
                commands = await read_commands(self._github, fresh, self._state.gate, self._state.config.gate)
            config = self._options.effective_config(self._github, fresh.config_files).config
            if digest_inputs(fresh, config, commands) != self._state.inputs:
                raise HeadMoved("The pull request changed during its review.")
            self.latest = fresh
            pause = min(pause * 1.3, _LONGEST_LOOK_SECONDS)
            await asyncio.wait([task], timeout=pause)
