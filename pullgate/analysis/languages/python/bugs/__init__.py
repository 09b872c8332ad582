"""Finds the Python bugs that ruff has no check for. Each module holds the checks of one subject."""

from collections.abc import Iterator

from pullgate.analysis.languages.python.bugs import (
    classes,
    command_lines,
    concurrency,
    dates,
    half_bound,
    handlers,
    nulls,
    parameters,
    portability,
    processes,
    regexes,
    standard_library,
    statements,
    test_code,
    value_types,
    web,
)
from pullgate.analysis.languages.python.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import addresses, arguments, chains

# Importing these modules registers their checks with `checker`.
__all__ = [
    "check",
    "command_lines",
    "concurrency",
    "dates",
    "portability",
    "processes",
    "regexes",
    "test_code",
]

addresses.register(checker)
chains.register(checker)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from arguments.check(source, b"def")
    for module in (
        classes,
        half_bound,
        handlers,
        nulls,
        parameters,
        standard_library,
        statements,
        value_types,
        web,
    ):
        yield from module.check(source)
