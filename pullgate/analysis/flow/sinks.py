"""Records which taints arrive at which sinks in one file."""

import re

from msgspec.structs import replace

from pullgate.analysis.finding import Related
from pullgate.analysis.flow import form
from pullgate.analysis.flow.dialect import RETURN, SQL, Arguments, Sink
from pullgate.analysis.flow.library import words_of
from pullgate.analysis.flow.summaries import Reach, Summary
from pullgate.analysis.flow.values import Taint, Value, cleared, concat, shown
from pullgate.analysis.flow.weighing import is_statement
from pullgate.analysis.syntax.source import Source

_SHELL_WITH_SCRIPT = re.compile(
    r"""
    (?:/\w+)*/? (?: (?:ba|z|da)?sh | (?:cmd|powershell)(?:\.exe)? | pwsh )
    \ (?: -[a-z]*c | /[cC] | -Command )
    """,
    re.VERBOSE,
)
_STATEMENT = Sink(SQL, "sql", "")


class Reaches:
    """Collects the reaches of a file. That of a parameter goes into its function's summary instead."""

    def __init__(self, source: Source) -> None:
        self.found: list[Reach] = []
        self.summaries: dict[str, Summary] = {}
        self._source = source
        self._seen: set[object] = set()

    def step(self, node: form.Node, message: str) -> Related:
        """Return a step of a trace at this node."""
        return Related(self._source.path, self._source.line_at(node.start), message)

    def add(self, reach: Reach) -> None:
        """Keep a reach, unless its taint is harmless there or has arrived there before."""
        taint = reach.taint
        if reach.rule in taint.cleared:
            return
        entry = taint.steps[0] if taint.steps else None
        key = (reach.rule, reach.place, reach.start, taint.key, taint.field, taint.before[-12:], entry)
        if key in self._seen:
            return
        self._seen.add(key)
        summary = self.summaries.get(taint.function)
        if summary is None:
            self.found.append(reach)
        else:
            summary.reaches.append(reach)

    def at_call(self, sink: Sink, name: str, call: form.Call, arguments: Arguments, result: Value) -> None:
        """Record what a call of a sink is given."""
        if sink.when and not sink.when(arguments):
            return
        if sink.use == "always":
            self.at_value(sink, name, call, Value(taints=(Taint(),)))
            return
        value = _harmful_argument(sink, arguments, result)
        if value is None:
            return
        # A finding about a piece of SQL belongs on the string, wherever the chain of calls starts.
        is_sql_text = sink.rule == SQL and sink.argument == 0 and call.arguments
        self.at_value(sink, name, call.arguments[0].value if is_sql_text else call, value)

    def at_value(self, sink: Sink, name: str, node: form.Node, value: Value) -> None:
        """Record that a value goes to a sink. A list or a record is taken as data, not as text."""
        if sink.argument == "words" and value.is_collection:
            # The program is set apart from the words that are assigned.
            value = _harmful_argument(sink, Arguments(None, [Value("sh"), value], {}), value) or value
        if value.is_collection or not value.taints:
            return
        if not name:
            message = "It is pasted into an SQL statement."
        elif name.startswith(RETURN):
            message = "It is returned as the response."
        else:
            message = f"It reaches `{shown(name)}`."
        place = self.step(node, message)
        label = name.rpartition(".")[2]
        for taint in value.taints:
            self.add(Reach(sink.rule, sink.use, label, place, node.start, node.end, taint, sink.message))

    def at_text(self, node: form.Node, value: Value) -> Value:
        """Record a string that is SQL, whatever runs it. Return it cleared, so that it is reported once."""
        if not value.taints or value.is_collection or not is_statement(value.text):
            return value
        self.at_value(_STATEMENT, "", node, value)
        return replace(value, taints=cleared(value, frozenset({SQL})).taints)


def _harmful_argument(sink: Sink, arguments: Arguments, result: Value) -> Value | None:
    match sink.argument:
        case "receiver":
            return arguments.receiver
        case "result":
            return result
        case "all":
            named = filter(None, map(arguments.option, sink.keywords.split()))
            given = named if sink.keywords else arguments.positional
            texts = [value for value in given if "0" in (value.fields or "0")]
            return concat(words_of(texts), " ")
        case "words":
            receiver = arguments.receiver
            earlier = [receiver] if receiver and receiver.is_collection else []
            words = words_of([*earlier, *arguments.positional, *arguments.keywords.values()])
            for program, flag, script in zip(words, words[1:], words[2:], strict=False):
                is_new = not earlier or script not in words_of(earlier)
                if is_new and _SHELL_WITH_SCRIPT.fullmatch(f"{program.text} {flag.text}"):
                    return script
            return None
        case position:
            value = arguments.at(position, sink.keywords)
            options = (arguments.option(keyword) for keyword in sink.keywords.split())
            return next(filter(None, options), value)
