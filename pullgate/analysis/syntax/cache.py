"""Keeps what was worked out from blobs, for the later reviews of the same process.

A result is tied to the ids of its blobs, so it can't go stale, and it never leaves this process's memory.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable

MAX_CACHE_BYTES = 64 * 1024 * 1024
# What Python needs for a cache entry's key and bookkeeping.
_ENTRY_OVERHEAD_BYTES = 500


class Cache:
    """Keeps encoded results, and drops the least recently used ones beyond `MAX_CACHE_BYTES`."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, bytes] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> bytes | None:
        """Return a result if it is kept, and count it as just used."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, encoded: bytes) -> None:
        """Keep a result, in place of any earlier one with this key."""
        with self._lock:
            if key in self._entries:
                self._drop(key)
            self._entries[key] = encoded
            self._size += len(encoded) + _ENTRY_OVERHEAD_BYTES
            while self._size > MAX_CACHE_BYTES:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self._size -= len(self._entries.pop(key)) + _ENTRY_OVERHEAD_BYTES


CACHE = Cache()
