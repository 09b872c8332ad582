"""Runs a language's checks on both versions of a file, and keeps what the change brought in."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol, cast

from msgspec.structs import replace

from pullgate.analysis.flow.places import starting_points
from pullgate.analysis.languages import registry
from pullgate.analysis.rule import Hit
from pullgate.analysis.syntax import structure
from pullgate.analysis.syntax.job import CRASHED, TOO_DEEP, Job, Outcome, not_installed
from pullgate.analysis.syntax.layout import check_formatted
from pullgate.analysis.syntax.source import Match, PartlyReadError, Source, UnparsedError
from pullgate.analysis.syntax.suppression import silencing_line

# How often a file hears of one rule. Each injection into code, a command or a query is its own hole.
_MAX_COMMENTS = 3
_OWN_LIMITS = {"swallowed-error": 1, "not-portable": 1, "missing-timeout": 1} | dict.fromkeys(
    (
        "eval-usage",
        "shell-injection",
        "sql-injection",
        "path-traversal",
        "request-forgery",
        "workflow-injection",
    ),
    math.inf,
)
# Deleting an argument's line, or editing a later line, causes these without touching the place of the match.
_ABOUT_SEVERAL_PARTS = ("format-mismatch", "self-comparison")


class Checks(Protocol):
    """Describes a language's `checks` module. One that starts a program also has `prepare(sources)`."""

    def check(self, source: Source) -> Iterable[Match]:
        """Return the problems in one version of a file."""


def review_files(language: str, jobs: list[Job], enabled: frozenset[str]) -> Iterator[Outcome]:
    """Yield for each file the problems that its change introduces, or why it could not be checked."""
    sources = []
    for job in jobs:
        old = Source(job.path, language, job.old, None, job.kinds, job.keeps_layout) if job.old else None
        sources.append(Source(job.path, language, job.new, old, job.kinds, job.keeps_layout, job.added))
    if prepare := getattr(registry.module_of(language, "checks"), "prepare", None):
        prepare(sources)
    for job, source in zip(jobs, sources, strict=True):
        try:
            yield _review(source, job.added, enabled)
        except UnparsedError as limit:
            yield Outcome(degraded=str(limit))
        except ImportError as error:
            yield Outcome(degraded=not_installed(error))
        except RecursionError:
            yield Outcome(degraded=TOO_DEEP)
        except MemoryError:
            yield Outcome(degraded=CRASHED)


def _review(source: Source, added: frozenset[int] | None, enabled: frozenset[str]) -> Outcome:
    found_matches, degraded = _run(source)
    matches = [match for match in found_matches if match.rule in enabled - source.skipped_rules]
    matches = [
        replace(each, anywhere=True) if each.rule in _ABOUT_SEVERAL_PARTS else each for each in matches
    ]
    if not any(match.anywhere or _first_added_line(source, match, added) for match in matches):
        return Outcome(degraded=degraded, partial=bool(degraded))
    # Most changes have no finding, and never load this.
    from pullgate.analysis.syntax.judgement import judge

    old_matches, is_comparable = _old_matches(source)
    before = Counter(map(source.old.identity, old_matches) if source.old else ())
    placed = [
        (match, _first_added_line(source, match, added)) for match in judge(source, matches, old_matches)
    ]
    hits: dict[tuple[int, str, str | None], Hit] = {}
    silenced: dict[tuple[int, str, str | None], Hit] = {}
    # Untouched problems claim their old selves first, so that an added twin is the new one.
    for match, added_line in sorted(placed, key=lambda pair: pair[1] is not None):
        identity = source.identity(match)
        before[identity] -= 1
        if before[identity] >= 0 or not (added_line or (match.anywhere and is_comparable)):
            continue
        line = added_line or source.line_at(match.start)
        comment = silencing_line(source, match)
        if comment is None or added is None or comment in added:
            found = hits if comment is None else silenced
            # One comment says all there is to say about a name, however often it is used.
            place = 0 if match.rule == "undefined-name" else line
            found.setdefault((place, match.rule, match.message), _hit(source, match, line))
    reported = tuple(_without_nagging(_in_order(hits.values())))
    return Outcome(reported, _in_order(silenced.values()), degraded, partial=bool(degraded))


def _run(source: Source) -> tuple[list[Match], str | None]:
    """Return a file's matches, and the reason if some of the checks could not run."""
    checks = cast(Checks, registry.module_of(source.language, "checks"))
    matches: list[Match] = []
    reason = None
    try:
        if places := starting_points(source):
            # Most files have no sink, and never load the engine.
            from pullgate.analysis.flow import matches as flow

            matches += flow.check(source, places)
    except PartlyReadError as gap:
        reason = str(gap)
    try:
        matches += check_formatted(source, structure.check)
        if source.host and (host_checks := registry.module_of(source.host, "checks")):
            matches += host_checks.check(source)
        for match in checks.check(source):
            matches.append(match)
    except PartlyReadError as gap:
        reason = str(gap)
    return matches, reason


def _old_matches(source: Source) -> tuple[list[Match], bool]:
    """Return the base's matches, and whether they are complete. A syntax error hides other problems."""
    if source.old is None:
        return [], False
    try:
        matches, _ = _run(source.old)
    except UnparsedError:
        return [], False
    return matches, all(match.rule != "broken-syntax" for match in matches)


def _first_added_line(source: Source, match: Match, added: frozenset[int] | None) -> int | None:
    twin = () if match.twin is None else (source.line_at(match.twin),)
    # Of the steps of a trace, the one nearest to the sink is the best place for a comment.
    steps = [step.line for step in reversed(match.related) if match.anywhere and step.path == source.path]
    return next(
        (line for line in (*source.lines_of(match), *twin, *steps) if added is None or line in added), None
    )


def _hit(source: Source, match: Match, line: int) -> Hit:
    alone = (
        match.deletable
        and not source.host
        and source.line(line).strip(b" \t;") == source.text[match.start : match.end].rstrip(b";")
    )
    return Hit(
        match.rule,
        line,
        message=match.message,
        severity=match.severity,
        suggestion="" if alone else None,
        confidence=match.confidence,
        related=match.related,
    )


def _without_nagging(hits: Iterable[Hit]) -> Iterator[Hit]:
    said: Counter[str] = Counter()
    for hit in hits:
        said[hit.rule] += hit.severity != "info"
        is_repeat = said[hit.rule] > _OWN_LIMITS.get(hit.rule, _MAX_COMMENTS)
        yield replace(hit, severity="info") if is_repeat else hit


def _in_order(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    return tuple(sorted(hits, key=lambda hit: hit.line or 0))
