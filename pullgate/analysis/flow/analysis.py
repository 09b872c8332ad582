"""Runs the flow engine over one file, as far as it has anything to do with a sink."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from pullgate.analysis.flow import form
from pullgate.analysis.flow.cues import dialect_of
from pullgate.analysis.flow.declarations import CONSTRUCTORS
from pullgate.analysis.flow.dialect import NEED_A_REQUEST, RETURN, Use
from pullgate.analysis.flow.engine import Engine
from pullgate.analysis.flow.frames import Definition
from pullgate.analysis.flow.functions import MAX_CALLED_BYTES
from pullgate.analysis.flow.outline import Focus
from pullgate.analysis.flow.places import mentions_of
from pullgate.analysis.flow.summaries import Reach, Summary
from pullgate.analysis.flow.values import Origin
from pullgate.analysis.languages import registry
from pullgate.analysis.languages.recent import kept_for_recent_texts
from pullgate.analysis.syntax.source import PartlyReadError, Source

# Past these limits only the flow rules are lost. Running out of time would cost the file all its rules.
MAX_FOLLOWED_BYTES = 512 * 1024
TOO_LARGE_TO_FOLLOW = f"it is over {MAX_FOLLOWED_BYTES >> 10} KB, the limit for following values"
TOO_DEEP_TO_FOLLOW = "it is nested too deeply to follow its values"
TOO_MANY_CALLS = f"values were followed through only {MAX_CALLED_BYTES >> 10} KB of its functions"
_MAX_ROUNDS = 6
_WHOLE_FILE = Focus(is_new=True)


def run_around(
    source: Source,
    cues: list[int],
    foreign: Mapping[str, Summary],
    *,
    focus: Focus = _WHOLE_FILE,
    may_get_requests: bool = True,
) -> Engine:
    """Run the functions around these offsets, and then the callers of those that lead to a sink.

    `foreign` has the summaries of other files' functions, by the names under which this file calls them.
    The functions that use what the `focus` is on under another name are run too.
    Unless the file `may_get_requests`, a sink at which only a request does harm is no reason to run more.
    """
    dialect = dialect_of(source.language)
    if dialect is None:
        raise LookupError(f"{source.language} has no flow analysis")
    if len(source.text) > MAX_FOLLOWED_BYTES:
        raise PartlyReadError(TOO_LARGE_TO_FOLLOW)
    names: set[str] = set()
    program = _lowered(source.language, source.text)

    def is_relevant(node: form.Node) -> bool:
        index = bisect_left(cues, node.start)
        return index < len(cues) and cues[index] < node.end

    def matters(use: Use) -> bool:
        return may_get_requests or use not in NEED_A_REQUEST

    def run() -> Engine:
        engine = Engine(source, dialect, is_relevant, foreign)
        engine.run(program)
        return engine

    cues = sorted(cues)
    engine = run()
    for _ in range(_MAX_ROUNDS):
        leading = set(_aliases(engine, focus, matters))
        if not focus.spares_callers:
            leading.update(_functions_that_lead_to_sinks(engine, matters))
        more = leading - names - {""}
        if not more:
            break
        names |= more
        cues = sorted([*cues, *mentions_of(more, source)])
        if not engine.resume():
            engine = run()
    return engine


@kept_for_recent_texts
def _lowered(language: str, text: bytes) -> form.Node:
    lowering = registry.module_of(language, "lowering")
    if lowering is None:
        raise LookupError(f"{language} has no lowering")
    program: form.Node = lowering.Lowering().lower(registry.parse(language, text))
    return program


def reaches_of(engine: Engine) -> Iterator[Reach]:
    """Yield what arrives at a sink, including the parameters that callers in other files may fill."""
    yield from engine.reaches.found
    for identity, summary in engine.reaches.summaries.items():
        definition = engine.definitions[identity]
        function = definition.setting.function
        is_callback = bool(definition.setting.given_to)
        # The file's own calls speak for all calls of a private function, and for most of a method's.
        if definition.is_called and function.signature.is_private and not definition.is_exported:
            continue
        is_likely_own = is_callback or (definition.is_called and definition.owner is not None)
        for reach in summary.reaches:
            yield (
                replace(reach, taint=replace(reach.taint, origin=Origin.UNKNOWN)) if is_likely_own else reach
            )


def _functions_that_lead_to_sinks(engine: Engine, matters: Callable[[Use], bool]) -> Iterator[str]:
    """Yield the names of the relevant functions whose callers may bring harm to a sink."""
    for identity, summary in engine.reaches.summaries.items():
        definition = engine.definitions[identity]
        passes_on = any(reach.sink != RETURN and matters(reach.use) for reach in summary.reaches)
        if passes_on and engine.is_relevant(definition.setting.function):
            yield name_for_callers(summary, definition)


def _aliases(engine: Engine, focus: Focus, matters: Callable[[Use], bool]) -> Iterator[str]:
    """Yield the file's own names for the imports that may lead to a sink, and in a new file for the sinks."""
    for name, value in engine.module.variables.items():
        if any(part in focus.leading for part in value.name.replace("/", ".").split(".")):
            yield name
    if focus.is_new:
        yield from (name for name, sink in engine.aliases if matters(sink.use))


def name_for_callers(summary: Summary, definition: Definition) -> str:
    """Return the name under which a function is called, which for a constructor is its class's."""
    if definition.owner and summary.name in CONSTRUCTORS:
        return definition.owner.definition.rpartition(":")[2]
    return summary.name
