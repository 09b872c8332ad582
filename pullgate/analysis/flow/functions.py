"""Runs each function once, with its parameters as unknowns, and keeps the outcome as its summary."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from pullgate.analysis.flow import form
from pullgate.analysis.flow.declarations import Declarations
from pullgate.analysis.flow.dialect import EVERY_RULE, RETURN, Dialect, Setting
from pullgate.analysis.flow.frames import Definition, Frame
from pullgate.analysis.flow.parameters import parameter_value
from pullgate.analysis.flow.scope import Scope
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.flow.values import HOLE, OWN, UNNAMED, Origin, Taint, Value, join, unknown
from pullgate.analysis.syntax.source import Source

_MAX_CALL_DEPTH = 10
# In a huge file, one function can call most of the others. Past this much code, only relevant ones are run.
MAX_CALLED_BYTES = 128 * 1024


class Functions(Declarations):
    """Runs the functions for which `is_relevant` is true, and any others that those call."""

    def __init__(
        self,
        source: Source,
        dialect: Dialect,
        is_relevant: Callable[[form.Node], bool],
        foreign: Mapping[str, Summary],
    ) -> None:
        super().__init__(source, dialect, foreign)
        self.is_relevant = is_relevant
        self.skipped: list[form.Function] = []
        """The functions that were passed over, and could not be run later with the same effect."""
        self.is_cut_short = False
        """A call was not followed, because the file has too much code."""
        self._bytes_run = 0

    def run(self, program: form.Node) -> None:
        """Run the file's top level, and then its relevant functions."""
        self.evaluate(program)
        self._run_relevant(self.frames[0].inner)

    def resume(self) -> bool:
        """Run the functions that have become relevant. Return False if it takes a new run to do so."""
        if any(map(self.is_relevant, self.skipped)):
            return False
        self._run_relevant(list(self.definitions))
        return True

    def _run_relevant(self, identities: list[str]) -> None:
        for identity in identities:
            if self.is_relevant(self.definitions[identity].setting.function):
                self.summarize(identity)

    def summary_for(self, callee: Value, name: str) -> Summary | None:
        """Return the summary of a function that is called, if this file or another one defines it."""
        definition = self.definitions.get(callee.definition)
        if definition is None:
            # A wrapper that has a sink's name stays a sink, even if its own code leads out of sight.
            return None if self.dialect.sinks.find(name) else self.foreign.get(name)
        function = definition.setting.function
        is_recursion = any(frame.function is function for frame in self.frames)
        definition.is_called |= not is_recursion
        is_needed = callee.definition in self.reaches.summaries or self.is_relevant(function)
        if self._bytes_run > MAX_CALLED_BYTES and not is_needed:
            self.is_cut_short = True
            self.skipped.append(function)
            return None
        return self.summarize(callee.definition)

    def summarize(self, identity: str) -> Summary | None:
        """Return the summary of one of the file's functions, unless the chain of calls is too long."""
        summary = self.reaches.summaries.get(identity)
        if summary or len(self.frames) > _MAX_CALL_DEPTH:
            return summary
        definition = self.definitions[identity]
        function = definition.setting.function
        parameters = function.signature.parameters
        names = [parameter.name for parameter in parameters]
        takes_rest = bool(parameters) and parameters[-1].takes_rest
        # Stored now, this is also the answer to a recursive call.
        summary = Summary(identity, function.name, names, takes_rest, unknown())
        self.reaches.summaries[identity] = summary
        self._bytes_run += function.end - function.start
        # The constructor tells what the fields hold.
        if definition.owner and (constructor := self.constructor_of(definition.owner)):
            self.summarize(constructor)

        outer, self.scope = self.scope, self._scope_inside(definition)
        given = [self._unknown_argument(identity, *each) for each in enumerate(parameters)]
        frame = self.run_body(definition.setting, [Value(HOLE, (taint,), UNNAMED) for taint in given])
        summary.result = join(frame.results)
        # A method that only raises is most often abstract.
        summary.never_returns = not self.scope.is_reached and definition.owner is None
        self._record_checks(summary, given, frame)
        self.scope = outer
        self._run_relevant(frame.inner)
        return summary

    def _scope_inside(self, definition: Definition) -> Scope:
        """Return the scope in which a function starts. A method has its own copy of its object's fields."""
        scope = Scope(definition.scope)
        receiver = definition.setting.signature.receiver
        if definition.owner and receiver:
            fields = dict(self.fields_of(definition.owner.definition))
            scope.variables[receiver] = replace(definition.owner, fields=fields)
        return scope

    def _unknown_argument(self, identity: str, position: int, parameter: form.Parameter) -> Taint:
        step = self.reaches.step(parameter.target, "Any caller chooses this parameter.")
        key = (f"{identity}/{position}",)
        return Taint(Origin.CALLER, key, function=identity, position=position, steps=(step,))

    def _record_checks(self, summary: Summary, parameters: list[Taint], frame: Frame) -> None:
        """Note which parameters are harmless once the function returns, or once it returns true or false."""
        tested = {outcome: frame.checks_when(outcome) for outcome in frame.outcomes}
        for parameter in parameters:
            if rules := self.scope.checks.get(parameter.key):
                summary.checks.append((parameter, rules))
            for outcome, checks in tested.items():
                if rules := checks.get(parameter.key):
                    summary.tests.append((parameter, rules, outcome))

    def run_body(self, setting: Setting, given: list[Value]) -> Frame:
        """Run a function in the present scope, which ends up in the state in which the function returns."""
        function = setting.function
        for position, parameter in enumerate(function.signature.parameters):
            value = given[position] if position < len(given) else unknown()
            self.assign(parameter.target, parameter_value(self, setting, position, value))
        frame = Frame(function)
        self.frames.append(frame)
        self.evaluate(function.body.code)
        self.frames.pop()
        self.scope.become(self.scope, *frame.exits)
        return frame

    def leave(self, node: form.Return) -> Value:
        """Return from the function that is being run."""
        frame = self.frames[-1]
        value, if_true, if_false = self.outcomes(node.value)
        if frame.function and self.scope.is_reached:
            self._send_as_response(frame.function, node.value, value)
            frame.results.append(value)
            frame.exits.append(self.scope.copy())
            for outcome, scope in ((True, if_true), (False, if_false)):
                if scope:
                    frame.outcomes.setdefault(outcome, []).append(scope.checks)
        self.scope.is_reached = False
        return OWN

    def _send_as_response(self, function: form.Function, node: form.Node, result: Value) -> None:
        """Pass a result to the sinks that stand for a handler's response."""
        decorators = (each.name.rpartition(".")[2] for each in function.signature.decorators)
        for name in (RETURN, *(f"{RETURN}.{decorator}" for decorator in decorators)):
            for sink in self.dialect.assigned_sinks.find(name):
                self.reaches.at_value(sink, name, node, _without_status(result))

    def validated_fields(self, model: Value) -> list[str]:
        """Return the fields of one of the file's classes that a validating method checks."""
        names = []
        for method in list((model.fields or {}).values()):
            definition = self.definitions.get(method.definition)
            for decorator in definition.setting.signature.decorators if definition else ():
                is_validator = decorator.name.endswith("validator")
                summary = self.summarize(method.definition) if is_validator else None
                if summary and any(rules == EVERY_RULE for _, rules in summary.checks):
                    names.append(decorator.text)
        return names


def _without_status(result: Value) -> Value:
    """Return the page in a result such as `page, 404`, and any other result as it is."""
    fields = result.fields or {}
    has_status = "0" in fields and "1" in fields and len(fields["1"].text) == 3 and fields["1"].text.isdigit()
    return fields["0"] if has_status else result
