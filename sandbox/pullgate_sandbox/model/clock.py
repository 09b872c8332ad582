"""GitHub's time, which a test can move away from the machine's."""

import time
from datetime import datetime


class Clock:
    def __init__(self) -> None:
        self.skew = 0.0

    def now(self) -> int:
        return int(time.time() + self.skew)

    def advance(self, seconds: float) -> None:
        self.skew += seconds


def iso(moment: int | None) -> str | None:
    return None if moment is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def from_iso(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())
