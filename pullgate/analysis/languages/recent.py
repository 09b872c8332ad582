"""Keeps what was made from the most recent files, since several analyses read each of them."""

from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

# A tree takes about 30 times the memory of its text.
MAX_TEXT_BYTES = 1024 * 1024
MAX_TEXTS = 256

T = TypeVar("T")


def kept_for_recent_texts(make: Callable[[str, bytes], T]) -> Callable[[str, bytes], T]:
    """Cache a function of a language and a text, for the last `MAX_TEXT_BYTES` of texts.

    The latest result is kept whatever its size. Callers share the results, and must not change them. This is
    for the parser's process, which works in one thread.
    """
    kept: OrderedDict[tuple[str, bytes], T] = OrderedDict()

    @wraps(make)
    def cached(language: str, text: bytes) -> T:
        key = (language, text)
        if key not in kept:
            # Dropped first, an old tree never counts against the memory limit along with a large new one.
            size = len(text) + sum(len(other) for _, other in kept)
            while kept and (size > MAX_TEXT_BYTES or len(kept) >= MAX_TEXTS):
                (_, dropped), _ = kept.popitem(last=False)
                size -= len(dropped)
            kept[key] = make(language, text)
        kept.move_to_end(key)
        return kept[key]

    return cached
