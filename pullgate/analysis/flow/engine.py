"""Follows values through calls, which completes the engine.

The engine is built in layers. `ControlFlow` runs branches and loops, `Evaluator` expressions, `Declarations`
the definitions of functions and classes, and `Functions` their bodies. `Engine` adds the calls.
"""

from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace

from pullgate.analysis.flow import conditions, form, library
from pullgate.analysis.flow.callbacks import callback_in, run_callback
from pullgate.analysis.flow.conditions import Check
from pullgate.analysis.flow.dialect import Arguments, Dialect, Setting
from pullgate.analysis.flow.functions import Functions
from pullgate.analysis.flow.library import words_of
from pullgate.analysis.flow.outside import call_outside
from pullgate.analysis.flow.passing import Passing
from pullgate.analysis.flow.summaries import Application, Summary
from pullgate.analysis.flow.values import Value, is_item, qualified, unknown, with_step
from pullgate.analysis.syntax.source import Source


class Engine(Functions):
    """Runs one file. A call applies its function's summary to the arguments."""

    def __init__(
        self,
        source: Source,
        dialect: Dialect,
        is_relevant: Callable[[form.Node], bool],
        foreign: Mapping[str, Summary],
    ) -> None:
        super().__init__(source, dialect, is_relevant, foreign)
        self.outside_calls: set[str] = set()
        """The resolved names of the functions that it calls but does not define."""
        self.passing = Passing()

    def read_name(self, node: form.Name) -> Value:
        """Return the value of a name, which in some languages calls the method that it names."""
        value = super().read_name(node)
        if self.dialect.calls_bare_names and value.definition in self.definitions:
            return self.call(form.Call(node.start, node.end, node, []))
        return value

    def call(self, node: form.Call) -> Value:
        """Return the result of a call, and record what its arguments arrive at."""
        receiver, callee, name = self._callee(node.callee)
        arguments = self._arguments(node, name, receiver)
        if invoked := library.invoked(self.dialect, name, arguments):
            callee, arguments = invoked
            name = callee.name
        if name in self.foreign and self.foreign[name].alias:
            name = self.foreign[name].alias
        checks = list(conditions.of_call(name, arguments))
        if callee.definition in self.classes:
            result = self._construct(node, callee, name, arguments)
        else:
            result = self._call_function(node, callee, name, arguments)
        self.note_checks(checks)
        return result

    def _callee(self, node: form.Node) -> tuple[Value | None, Value, str]:
        """Return a call's receiver if it has one, the value that is called, and its resolved name."""
        if not isinstance(node, form.Member):
            callee = super().read_name(node) if isinstance(node, form.Name) else self.evaluate(node)
            return None, callee, callee.name
        receiver = self.evaluate(node.holder)
        callee = self.read_member(receiver, node.name, node)
        # A list's own method, such as `filter`, is none of its items.
        is_stored = node.name in (receiver.fields or ()) or is_item(node.name)
        name = callee.name if is_stored and callee.name else qualified(receiver.name, node.name)
        is_construction = node.name == "new" and receiver.definition
        return receiver, receiver if is_construction else callee, name

    def _arguments(self, node: form.Call, name: str, receiver: Value | None) -> Arguments:
        """Evaluate a call's arguments. What those of an assertion test holds from then on."""
        arguments = Arguments(receiver, [], {})
        earlier_checks = len(self._checks)
        for entry in node.arguments:
            if callback := callback_in(entry.value, arguments):
                earlier = tuple(each.name for each in words_of(arguments.positional))
                value = run_callback(self, Setting(callback, (), name, arguments.text(0), earlier), arguments)
            else:
                value = self.evaluate(entry.value)
            if entry.key and entry.key != form.ANY_ITEM:
                arguments.keywords[entry.key] = value
            else:
                arguments.positional.append(value)
        if conditions.is_assertion(name):
            for check in self._checks[earlier_checks:]:
                if check.outcome is not False:
                    self.scope.note_check(check.value, check.rules)
        return arguments

    def _call_function(self, node: form.Call, callee: Value, name: str, arguments: Arguments) -> Value:
        self.passing.note_call(callee.definition or name, name, arguments)
        summary = self.summary_for(callee, name)
        if summary is None:
            self.outside_calls.add(name)
            return call_outside(self, node, callee, name, arguments)
        result = self._apply(summary, arguments, node)
        if callee.definition:
            return result
        # What another file's function gives back goes by that function's name.
        return unknown(name) if summary.is_constructor else replace(result, name=result.name or name)

    def _construct(self, node: form.Call, owner: Value, name: str, arguments: Arguments) -> Value:
        """Pass arguments to a constructor, and so to the sinks at which the methods use its fields."""
        constructor = self.constructor_of(owner)
        self.passing.note_call(constructor or name, name, arguments)
        if constructor is None:
            return owner
        for identity in self.methods_of(owner):
            method = self.definitions[identity].setting.function
            if self.is_relevant(method):
                self.summarize(identity)
            else:
                self.skipped.append(method)
        if summary := self.summarize(constructor):
            self._apply(summary, arguments, node)
        return owner

    def _apply(self, summary: Summary, arguments: Arguments, node: form.Call) -> Value:
        """Do to a call's arguments what the summary says, and return the result."""
        function = summary.name or "the function"
        step = self.reaches.step(node, f"It is passed to `{function}`.")
        application = Application(summary, arguments, step, partial(self.read_member, node=node))
        for reach in list(application.reaches()):
            self.reaches.add(reach)
        for parameter, rules in summary.checks:
            self.scope.note_check(application.given(parameter), rules)
        self.note_checks(
            [Check(application.given(each), rules, outcome) for each, rules, outcome in summary.tests]
        )
        if summary.never_returns:
            self.scope.is_reached = False
        step = self.reaches.step(node, f"It is returned by `{function}`.")
        return with_step(application.result(), step)
