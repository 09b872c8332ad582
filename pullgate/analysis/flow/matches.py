"""Turns what arrives at the sinks of a file into matches."""

from collections.abc import Iterable, Iterator

from pullgate.analysis.finding import Confidence, Related
from pullgate.analysis.flow.analysis import TOO_DEEP_TO_FOLLOW, TOO_MANY_CALLS, reaches_of, run_around
from pullgate.analysis.flow.places import reads_requests
from pullgate.analysis.flow.summaries import Reach
from pullgate.analysis.flow.weighing import identity, weigh
from pullgate.analysis.syntax.source import Match, PartlyReadError, Source

_RANK: dict[Confidence, int] = {"high": 0, "medium": 1, "low": 2}


def check(source: Source, starting_points: list[int]) -> Iterator[Match]:
    """Run the functions around these offsets, and yield a match for each value that may do harm at a sink.

    Raise PartlyReadError after the matches if a limit cut the work short.
    """
    try:
        engine = run_around(source, starting_points, {}, may_get_requests=reads_requests(source))
    except RecursionError:
        raise PartlyReadError(TOO_DEEP_TO_FOLLOW) from None
    for reach, confidence in surest(reaches_of(engine)):
        yield Match(
            reach.rule,
            reach.start,
            reach.end,
            reach.message,
            "info" if confidence == "low" else None,
            key=identity(reach),
            # Deleting a check or a sanitizer opens a traced flow without adding any line.
            anywhere=confidence == "high",
            confidence=confidence,
            related=trace_of(reach) if confidence != "low" else (),
        )
    if engine.is_cut_short:
        raise PartlyReadError(TOO_MANY_CALLS)


def surest(reaches: Iterable[Reach]) -> Iterator[tuple[Reach, Confidence]]:
    """Weigh the reaches. Where a sink has some that are worth a comment, leave out its others."""
    by_sink: dict[tuple[str, str, int], list[tuple[Reach, Confidence]]] = {}
    for reach in reaches:
        if confidence := weigh(reach):
            by_sink.setdefault((reach.rule, reach.place.path, reach.start), []).append((reach, confidence))
    for weighed in by_sink.values():
        weighed.sort(key=lambda pair: _RANK[pair[1]])
        yield from [pair for pair in weighed if pair[1] != "low"] or weighed[:1]


def trace_of(reach: Reach) -> tuple[Related, ...]:
    """Return the steps from the source to the sink, without those that only repeat a line."""
    first, *between = reach.taint.steps or [reach.place]
    steps = [first]
    for step in between:
        if all((step.path, step.line) != (other.path, other.line) for other in (steps[-1], reach.place)):
            steps.append(step)
    return (*steps, reach.place) if reach.taint.steps else ()
