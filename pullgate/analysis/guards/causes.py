"""Joins the concerns that one cause raises in several files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pullgate.analysis.finding import Related
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.wording import listed


def one_for_each_cause(
    concerns: Iterable[Concern], inspection: Inspection, rule_id: str
) -> Iterator[Concern]:
    """Yield one concern for each subject and severity, with the other files as its related places."""
    by_cause: dict[tuple[str, str | None], list[Concern]] = defaultdict(list)
    for concern in concerns:
        if inspection.is_in_scope(rule_id, concern.path):
            by_cause[concern.subject, concern.severity].append(concern)
    for first, *rest in by_cause.values():
        yield from (each for each in rest if each.path == first.path)
        others = [each for each in rest if each.path != first.path]
        if not others:
            yield first
            continue
        paths = list(dict.fromkeys(each.path for each in others))
        places = (Related(each.path, each.line or 1, each.message) for each in others)
        yield replace(
            first,
            message=f"{first.message} The same goes for {listed(paths)}.",
            parts=tuple(part for each in (first, *others) for part in each.covers),
            related=(*first.related, *places),
        )
