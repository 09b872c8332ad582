"""Retries a step and explains its failure, for a run that has no queue to do so."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from pullgate.analysis.secrets import mask
from pullgate.errors import PullgateError
from pullgate.github.errors import OutcomeUnknown, Unavailable
from pullgate.settings import Settings

log = structlog.get_logger()

Value = TypeVar("Value")


async def with_retries(settings: Settings, step: Callable[[], Awaitable[Value]]) -> Value:
    """Run `step`, and run it again while GitHub is unavailable.

    `step` must look at what is posted before it writes, since a failed write may have had its effect.
    """
    failures = 0
    while True:
        try:
            async with asyncio.timeout(settings.job_timeout):
                return await step()
        except TimeoutError:
            raise PullgateError(f"It took longer than {settings.job_timeout:g} s.") from None
        except (Unavailable, OutcomeUnknown) as error:
            failures += 1
            if failures > settings.max_retries:
                raise
            # A write whose reply was lost gets longer to show on GitHub, or it could be sent again.
            extra_doublings = 2 if isinstance(error, OutcomeUnknown) else 0
            await asyncio.sleep(settings.backoff(failures + extra_doublings))


def cause_of(error: Exception) -> str:
    """Return a sentence about the error that is safe to publish. An unexpected one is only logged."""
    if isinstance(error, PullgateError | OSError):
        return mask(str(error))
    log.error("bug", exc_info=error)
    return f"Pullgate hit a bug ({type(error).__name__}); the job's log has the details."
