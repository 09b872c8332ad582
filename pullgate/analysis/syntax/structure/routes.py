"""Finds a web route that an earlier one takes every request from, where routes are tried in order."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pullgate.analysis.syntax.source import Match, Source

# Comparing every pair stays quick up to here, and no file that people write has more.
_MAX_ROUTES = 300


class Route(NamedTuple):
    """Holds one route. `table` is the same for the routes of one router and one HTTP method."""

    table: object
    path: str
    start: int


def hidden_routes(source: Source, routes: Iterable[Route]) -> Iterator[Match]:
    """Yield each route whose path an earlier route of its table matches."""
    seen: list[Route] = []
    for route in routes:
        earlier = next((each for each in seen if _hides(each, route)), None)
        if earlier:
            message = f"The route on line {source.line_at(earlier.start)} is tried first and matches this "
            message += "path too, so this handler never runs. Put the more specific route first."
            key = route.path
            yield Match(
                "unreachable-code", route.start, route.start + 1, message, key=key, twin=earlier.start
            )
        elif len(seen) < _MAX_ROUTES:
            seen.append(route)


def _hides(earlier: Route, later: Route) -> bool:
    if earlier.table != later.table or earlier.path.count("/") != later.path.count("/"):
        return False
    segments = zip(earlier.path.split("/"), later.path.split("/"), strict=True)
    return all(first == second or _takes_any(first, second) for first, second in segments)


def _takes_any(parameter: str, segment: str) -> bool:
    return bool(re.fullmatch(r"\{\w+\}|:\w+", parameter) and re.fullmatch(r"[\w.-]+|\{\w+\}|:\w+", segment))
