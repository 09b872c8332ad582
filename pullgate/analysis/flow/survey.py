"""Runs one file for the analysis across files. This is a task of the isolated process."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from pullgate.analysis.flow.analysis import name_for_callers, run_around
from pullgate.analysis.flow.cues import request_cues, sink_cues
from pullgate.analysis.flow.dialect import EVERY_RULE
from pullgate.analysis.flow.engine import Engine
from pullgate.analysis.flow.exports import exported, summary_of
from pullgate.analysis.flow.matches import trace_of
from pullgate.analysis.flow.outline import Flow, Focus, Guard, ImportedCall, Outline
from pullgate.analysis.flow.passing import A_REQUEST
from pullgate.analysis.flow.places import mentions_of, role_at
from pullgate.analysis.flow.summaries import Reach, Summary
from pullgate.analysis.flow.values import Origin
from pullgate.analysis.flow.weighing import identity, weigh
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.suppression import silencing_line

_WORD = re.compile(rb"\w+")


def survey(path: str, content: bytes, given_focus: dict[str, Any], known: dict[str, Any]) -> Outline:
    """Run the functions in a `Focus`, with the `known` summaries of the functions that the file imports."""
    source = Source(path, language_of(path, content) or "", content)
    focus = msgspec.convert(given_focus, Focus)
    cues = list(_cues(source, focus))
    if not cues and not focus.wanted:
        return Outline()
    foreign = msgspec.convert(known, dict[str, Summary])
    engine = run_around(source, cues, foreign, focus=focus)

    summaries: dict[str, Summary] = {}
    needed = set()
    for name in focus.wanted:
        function = exported(engine, name)
        if summary := summary_of(engine, function):
            summaries[name] = _portable(summary, source)
        elif not function.definition:
            # The file may only pass on another one's function.
            needed.add(function.name)
    needed |= _leading_or_given_input(engine, focus, summaries)
    for reach in engine.reaches.found:
        needed.add(reach.taint.made_by)
        engine.passing.note_result(reach.taint, f"{reach.rule} {reach.sink}")
    needed.update(taint.made_by for summary in summaries.values() for taint in summary.result.taints)
    flows = list(_flows(engine, source))
    if flows:
        needed |= engine.models
    calls = [call for name in sorted(needed) for call in _imported_calls(engine, name)]
    if focus.lines:
        calls = [replace(call, uses=tuple(engine.passing.uses_of(call.name))) for call in calls]
    guards = _guards(engine) if focus.lines else {}
    return Outline(flows, calls, summaries, _leads(engine), guards, engine.is_cut_short)


def _leading_or_given_input(engine: Engine, focus: Focus, wanted: dict[str, Summary]) -> set[str]:
    """Return the functions of other files that may lead to a sink, or that are given an input."""
    leading = {name for name in engine.outside_calls if _called_name(name) in focus.leading}
    givers = [A_REQUEST, *(summary.id for summary in wanted.values())]
    if focus.lines:
        # Another file's function may check a parameter on its way to a sink.
        givers += [summary.id for summary in engine.reaches.summaries.values() if summary.reaches]
    return leading | (engine.passing.receivers_from(givers) & engine.outside_calls)


def _called_name(resolved: str) -> str:
    return resolved.removesuffix(".new").rpartition(".")[2]


def _cues(source: Source, focus: Focus) -> Iterator[int]:
    """Yield an offset in each function that is to be run."""
    yield from mentions_of(focus.leading, source)
    for first, count in focus.lines:
        start, end = source.offset_of(max(first - 1, 0), 0), source.offset_of(first - 1 + count, 0)
        yield from (word.start() for word in _WORD.finditer(source.text, start, end))
    if focus.is_new:
        role = partial(role_at, source)
        yield from request_cues(source.language, source.text, role)
        yield from sink_cues(source.language, source.text, role, may_get_requests=True)


def _imported_calls(engine: Engine, name: str) -> Iterator[ImportedCall]:
    """Yield the places where a function that the file does not define may be."""
    holders = [known for known in engine.imports if name == known or name.startswith(f"{known}.")]
    members = tuple(name.split("."))
    if holders:
        holder = max(holders, key=len)
        imported = engine.imports[holder]
        members = (imported.name, *name.removeprefix(holder).split("."))
        yield ImportedCall(name, imported.module, tuple(filter(None, members)))
    elif members[0].isidentifier() and engine.dialect.linking == "imports":
        yield from (ImportedCall(name, module, members, is_starred=True) for module in engine.stars)
    elif members[0].isidentifier():
        yield ImportedCall(name, "", members)


def _portable(summary: Summary, source: Source) -> Summary:
    """Return a summary without the fields of its result, which may refer to each other."""
    # The name of one of this file's classes means nothing in another file.
    name = "" if summary.result.definition else summary.result.name
    result = replace(summary.result, name=name, fields=None, definition="")
    return replace(
        summary, result=result, reaches=[_with_comment(reach, source) for reach in summary.reaches]
    )


def _with_comment(reach: Reach, source: Source) -> Reach:
    if reach.place.path != source.path:
        return reach
    return replace(reach, silenced_on=silencing_line(source, Match(reach.rule, reach.start, reach.end)))


def _flows(engine: Engine, source: Source) -> Iterator[Flow]:
    for reach in engine.reaches.found:
        if reach.taint.origin is Origin.REQUEST and weigh(reach) == "high":
            comment = _with_comment(reach, source).silenced_on
            yield Flow(reach.rule, identity(reach), reach.message, trace_of(reach), comment)


def _leads(engine: Engine) -> dict[str, list[str]]:
    leads: dict[str, list[str]] = {}
    for key, summary in engine.reaches.summaries.items():
        ends = [
            f"{reach.rule} {identity(reach)} {reach.taint.position}"
            for reach in summary.reaches
            if weigh(replace(reach, taint=replace(reach.taint, origin=Origin.REQUEST)))
        ]
        inputs = (taint for taint in summary.result.taints if taint.origin is Origin.REQUEST)
        ends += [f"{taint.key} {sorted(taint.cleared)}" for taint in inputs]
        definition = engine.definitions[key]
        if ends and not definition.setting.given_to:
            leads.setdefault(name_for_callers(summary, definition), []).extend(sorted(ends))
    return leads


def _guards(engine: Engine) -> dict[str, Guard]:
    guards = {}
    for key, summary in engine.reaches.summaries.items():
        definition = engine.definitions[key]
        if summary.name and not definition.setting.given_to:
            receivers = engine.passing.receivers_from([key]) & engine.outside_calls
            delegates = frozenset(name for name in receivers if not _only_carries(engine, name))
            guards[name_for_callers(summary, definition)] = Guard(frozenset(_protections(summary)), delegates)
    return guards


def _only_carries(engine: Engine, name: str) -> bool:
    return bool(engine.dialect.carriers.find(name) or engine.dialect.sanitizers.find(name))


def _protections(summary: Summary) -> Iterator[str]:
    for taint, rules in summary.checks:
        yield from (f"checks {taint.position} {rule}" for rule in rules)
    for taint, rules, outcome in summary.tests:
        yield from (f"tests {taint.position} {rule} {outcome}" for rule in rules)
    returned = [taint for taint in summary.result.taints if taint.function == summary.id]
    for position in range(len(summary.parameters)):
        rules = EVERY_RULE.intersection(*(each.cleared for each in returned if each.position == position))
        yield from (f"clears {position} {rule}" for rule in rules)
