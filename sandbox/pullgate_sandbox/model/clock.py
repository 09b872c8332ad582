"""Keeps GitHub's time, which a test can move away from the machine's."""

import time
from datetime import datetime


class Clock:
    """Tells the time, `skew` seconds ahead of the machine's."""

    def __init__(self) -> None:
        self.skew = 0.0

    def now(self) -> int:
        """Return the time in whole seconds since the epoch."""
        return int(time.time() + self.skew)

    def advance(self, seconds: float) -> None:
        """Move the clock forward."""
        self.skew += seconds


def iso(moment: int | None) -> str | None:
    """Write a time as GitHub does."""
    return None if moment is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def from_iso(text: str) -> int:
    """Read a time in ISO 8601."""
    return int(datetime.fromisoformat(text).timestamp())
