"""Counts what one process does with the git cache, until the figures are handed to the store."""

import threading
from collections import Counter
from typing import Literal

Event = Literal["hit", "miss", "added_bytes", "full", "idle", "damaged"]
"""A folder was opened with or without objects in it, grew, or was deleted for one of three causes."""


class CacheUsage:
    """Keeps the counts and the cache's size. The threads that use the cache may all call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Event] = Counter()
        self._bytes = 0
        self._has_news = False

    def count(self, event: Event, amount: int = 1) -> None:
        """Add to an event's count. Added bytes count towards the size until it is measured again."""
        with self._lock:
            self._counts[event] += amount
            if event == "added_bytes":
                self._bytes += amount
            self._has_news = True

    def note_size(self, size: int) -> None:
        """Note the size of the whole cache, as it was just measured."""
        with self._lock:
            self._bytes = size
            self._has_news = True

    def take_news(self) -> tuple[Counter[Event], int] | None:
        """Return the counts since the last call and the size, or None if nothing has happened."""
        with self._lock:
            if not self._has_news:
                return None
            counts, self._counts, self._has_news = self._counts, Counter(), False
            return counts, self._bytes
