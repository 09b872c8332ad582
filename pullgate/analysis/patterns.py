"""Compiles and runs RE2 patterns over bytes. They take linear time whatever a file holds."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import re2


def byte_options() -> Any:
    """Return options under which each byte is a character, so that no encoding hides a match."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return options


@cache
def compiled(pattern: str) -> Any:
    """Compile one of our own patterns when it is first needed."""
    return re2.compile(pattern.encode(), byte_options())


def compiled_set(patterns: Iterable[str]) -> Any:
    """Compile patterns together. The result's `Match` gives the indexes of those that occur, or None."""
    together = re2.Set.SearchSet(byte_options())
    for pattern in patterns:
        together.Add(pattern.encode())
    together.Compile()
    return together


def matches(pattern: str, data: bytes) -> Iterator[Any]:
    """Yield each match. The search resumes after the last group, so two can share the byte between them."""
    regex = compiled(pattern)
    position = 0
    while match := regex.search(data, position):
        yield match
        position = match.end(match.lastindex or 0)
