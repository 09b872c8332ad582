"""Notices an operator's command that has opened another store than the service's.

Run as another user, or without the service's PULLGATE_DATA_DIR, a command starts a private Redis of its own.
It then seems to work, but the service knows none of the keys and links that it makes.
"""

import sys

from pullgate.agents import tickets
from pullgate.runtime import Runtime

WAY_OUT = "Run this as the service's user, with its PULLGATE_DATA_DIR or PULLGATE_REDIS_URL."


async def has_been_served(runtime: Runtime) -> bool:
    """Tell whether `pullgate serve` has ever run on this store."""
    return bool(await tickets.noted_address(runtime.redis))


async def warn_if_never_served(runtime: Runtime) -> None:
    """Warn of a private Redis that no service has used. It is no error, as one may be started later."""
    if runtime.settings.redis_url or await has_been_served(runtime):
        return
    print(f"Warning: No service has run in {runtime.settings.data_path}. {WAY_OUT}", file=sys.stderr)
