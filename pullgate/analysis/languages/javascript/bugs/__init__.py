"""Finds bugs in JavaScript and TypeScript. Each module holds the checks of one subject."""

from collections.abc import Iterator

from pullgate.analysis.languages.javascript.bugs import (
    arrays,
    builtins,
    dates,
    nulls,
    portability,
    promises,
    react,
    regexes,
    scopes,
    servers,
    value_types,
)
from pullgate.analysis.languages.javascript.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import addresses, arguments, chains

# Importing these modules registers their checks with `checker`.
__all__ = ["arrays", "builtins", "check", "dates", "portability", "promises", "react", "regexes", "scopes"]

addresses.register(checker)
chains.register(checker)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)
    yield from arguments.check(source, b"function")
    for module in (nulls, servers, value_types):
        yield from module.check(source)
