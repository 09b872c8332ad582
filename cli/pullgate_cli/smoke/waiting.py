"""Waits for something that GitHub or the service shows only after a while."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5


async def poll(look: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Call `look` until its result is true or the time is up, and return its last result."""
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while True:
        found = await look()
        if found or time.monotonic() > deadline:
            return found
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)
