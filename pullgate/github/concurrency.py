"""Runs independent requests together."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

Result = TypeVar("Result")


async def together(work: Iterable[Awaitable[Result]], at_once: int = 8) -> list[Result]:
    """The results in order. The first failure is raised as it is, and stops the rest."""
    slots = asyncio.Semaphore(at_once)

    async def in_turn(step: Awaitable[Result]) -> Result:
        async with slots:
            return await step

    steps = list(work)
    if len(steps) < 2:
        return [await step for step in steps]
    tasks = [asyncio.ensure_future(in_turn(step)) for step in steps]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for step in filter(asyncio.iscoroutine, steps):
            step.close()
