"""Follows values through a file's functions, classes and calls.

Each function is run once, with its parameters as unknowns, which gives its summary. A call then applies the
summary to its arguments. A callback is run where it stands, since it shares the variables around it.
"""

from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace

from pullgate.analysis.flow import conditions, form, library
from pullgate.analysis.flow.conditions import Check
from pullgate.analysis.flow.dialect import EVERY_RULE, RETURN, Arguments, Dialect, Setting, Sink
from pullgate.analysis.flow.evaluator import Evaluator
from pullgate.analysis.flow.frames import Definition, Frame
from pullgate.analysis.flow.outside import call_outside
from pullgate.analysis.flow.parameters import parameter_value
from pullgate.analysis.flow.passing import Passing
from pullgate.analysis.flow.scope import Scope
from pullgate.analysis.flow.summaries import Application, Summary
from pullgate.analysis.flow.values import (
    HOLE,
    OWN,
    UNNAMED,
    Origin,
    Taint,
    Value,
    changed,
    collection,
    is_item,
    join,
    member,
    qualified,
    unknown,
    with_step,
)
from pullgate.analysis.syntax.source import Source

CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "init")
_TESTS_ITEMS = {"every": True, "allmatch": True, "all": True, "some": False, "anymatch": False, "any": False}
"""Gives the result with which each of these methods says that its callback gave the same for every item."""
_VISITS = {*library.MAPS, *_TESTS_ITEMS, "foreach", "each", "eachwithindex", "filter", "find", "done", "also"}
_MAX_CALL_DEPTH = 10
# In a huge file, one function can call most of the others. Past this much code, only relevant ones are run.
MAX_CALLED_BYTES = 128 * 1024


class Engine(Evaluator):
    """Runs one file. Functions for which `is_relevant` is false are run only if another one calls them."""

    def __init__(
        self,
        source: Source,
        dialect: Dialect,
        is_relevant: Callable[[form.Node], bool],
        foreign: Mapping[str, Summary],
    ) -> None:
        super().__init__(source, dialect, foreign)
        self.definitions: dict[str, Definition] = {}
        self.classes: dict[str, Value] = {}
        """The file's classes by their identities, wherever they are nested."""
        self.aliases: list[tuple[str, Sink]] = []
        """The file's own names for sinks."""
        self.outside_calls: set[str] = set()
        """The resolved names of the functions that it calls but does not define."""
        self.passing = Passing()
        self._path = source.path
        self._is_relevant = is_relevant
        self._skipped: list[form.Function] = []
        """The functions that were passed over, and could not be run later with the same effect."""
        self._left_out: set[str] = set()
        """The functions that were called, but not run because of the limit."""
        self._bytes_run = 0
        self._frames = [Frame(None)]

    @property
    def is_cut_short(self) -> bool:
        """Tell whether a call was not followed because the file has too much code."""
        return bool(self._left_out)

    def run(self, program: form.Node) -> None:
        """Run the file's top level, and then its relevant functions."""
        self.evaluate(program)
        self._run_inner(self._frames[0])

    def resume(self) -> bool:
        """Run the functions that have become relevant. Return False if it takes a new run to do so."""
        if any(map(self._is_relevant, self._skipped)):
            return False
        self._run_inner(Frame(None, inner=list(self.definitions)))
        return True

    def define_function(self, node: form.Function) -> Value:
        """Return a function as a value, and bind its name."""
        value = self._define(Setting(node), self.scope, None)
        if node.name:
            self.scope.variables[node.name] = value
        return value

    def define_class(self, node: form.Class) -> Value:
        """Return a class as a value, and bind its name. All its instances share one set of fields."""
        identity = f"{self._path}:{node.name or node.start}"
        fields = self._fields(identity) if identity in self.classes else {}
        bases = tuple(self.type_name(base) for base in node.bases)
        # What a class doesn't define itself, it has from its base.
        value = Value(HOLE, (Taint(),), bases[0] if bases else node.name, fields, definition=identity)
        self.classes[identity] = value
        if node.name:
            self.scope.variables[node.name] = value
        outer, inside = self.scope, Scope(self.scope)
        inside.variables = fields
        for each in node.members:
            if isinstance(each, form.Function):
                scope = inside if self.dialect.has_implicit_self else outer
                fields.setdefault(each.name, self._define(Setting(each, bases), scope, value))
            else:
                self.scope = Scope(inside)
                self.evaluate(each)
                fields.update(self.scope.variables)
                self.scope = outer
        return value

    def note_binding(self, target: form.Name | form.Member, holder: Value | None, value: Value) -> None:
        """Take note of an alias of a sink, an exported function, or a field that other methods may read."""
        # The result of a call goes by its function's name too.
        if not any(taint.made_by for taint in value.taints):
            self.aliases += ((target.name, sink) for sink in self.dialect.sinks.find(value.name))
        if holder is None:
            return
        if holder.definition in self.classes and value.definition not in self.definitions:
            fields = self._fields(holder.definition)
            stored = changed(value, is_likely_own=True)
            earlier = fields.get(target.name, unknown(field=target.name))
            fields[target.name] = value if value.definition else join([earlier, stored])
        elif self.scope is self.module:
            for each in (value, *(value.fields or {}).values()):
                if each.definition in self.definitions:
                    self.definitions[each.definition].is_exported = True

    def leave(self, node: form.Return) -> Value:
        """Return from the function that is being run."""
        frame = self._frames[-1]
        value, if_true, if_false = self.outcomes(node.value)
        if frame.function and self.scope.is_reached:
            decorators = (each.name.rpartition(".")[2] for each in frame.function.signature.decorators)
            for name in (RETURN, *(f"{RETURN}.{decorator}" for decorator in decorators)):
                for sink in self.dialect.assigned_sinks.find(name):
                    self.reaches.at_value(sink, name, node.value, value)
            frame.results.append(value)
            frame.exits.append(self.scope.copy())
            for outcome, scope in ((True, if_true), (False, if_false)):
                if scope:
                    frame.outcomes.setdefault(outcome, []).append(scope.checks)
        self.scope.is_reached = False
        return OWN

    def read_name(self, node: form.Name) -> Value:
        """Return the value of a name, which in some languages calls the method that it names."""
        value = super().read_name(node)
        if self.dialect.calls_bare_names and value.definition in self.definitions:
            return self.call(form.Call(node.start, node.end, node, []))
        return value

    def call(self, node: form.Call) -> Value:
        """Return the result of a call, and record what its arguments arrive at."""
        receiver = None
        if isinstance(node.callee, form.Member):
            receiver = self.evaluate(node.callee.holder)
            callee = self.read_member(receiver, node.callee.name, node.callee)
            # A list's own method, such as `filter`, is none of its items.
            is_stored = node.callee.name in (receiver.fields or ()) or is_item(node.callee.name)
            name = callee.name if is_stored and callee.name else qualified(receiver.name, node.callee.name)
            if node.callee.name == "new" and receiver.definition:
                callee = receiver
        else:
            given = node.callee
            callee = super().read_name(given) if isinstance(given, form.Name) else self.evaluate(given)
            name = callee.name
        earlier = len(self._checks)
        arguments = self._arguments(node, name, receiver)
        if conditions.is_assertion(name):
            for check in self._checks[earlier:]:
                if check.outcome is not False:
                    self.scope.note_check(check.value, check.rules)
        if invoked := library.invoked(self.dialect, name, arguments):
            callee, arguments = invoked
            name = callee.name
        if name in self.foreign and self.foreign[name].alias:
            name = self.foreign[name].alias
        checks = list(conditions.of_call(name, arguments))
        is_class = callee.definition in self.classes
        own = self.constructor_of(callee) if is_class else callee.definition
        self.passing.note_call(own or name, name, arguments)
        if is_class:
            self._construct(callee, arguments, node)
            result = callee
        elif summary := self.summary_for(callee, name):
            result = self._apply(summary, arguments, node)
            if not callee.definition:
                result = (
                    unknown(name) if summary.is_constructor else replace(result, name=result.name or name)
                )
        else:
            self.outside_calls.add(name)
            result = call_outside(self, node, callee, name, arguments)
        self.note_checks(checks)
        return result

    def summarize(self, identity: str) -> Summary | None:
        """Return the summary of one of the file's functions, unless the chain of calls is too long."""
        summary = self.reaches.summaries.get(identity)
        if summary or len(self._frames) > _MAX_CALL_DEPTH:
            return summary
        definition = self.definitions[identity]
        function = definition.setting.function
        names = [parameter.name for parameter in function.signature.parameters]
        takes_rest = any(parameter.takes_rest for parameter in function.signature.parameters[-1:])
        summary = Summary(identity, function.name, names, takes_rest, unknown())
        self.reaches.summaries[identity] = summary
        self._bytes_run += function.end - function.start
        if definition.owner and (constructor := self.constructor_of(definition.owner)):
            self.summarize(constructor)

        outer, self.scope = self.scope, Scope(definition.scope)
        if definition.owner and function.signature.receiver:
            fields = dict(self._fields(definition.owner.definition))
            self.scope.variables[function.signature.receiver] = replace(definition.owner, fields=fields)
        given = []
        for position, parameter in enumerate(function.signature.parameters):
            step = self.reaches.step(parameter.target, "Any caller chooses this parameter.")
            key = (f"{identity}/{position}",)
            given.append(Taint(Origin.CALLER, key, function=identity, position=position, steps=(step,)))
        frame = self._run_body(definition.setting, [Value(HOLE, (taint,), UNNAMED) for taint in given])
        summary.result = join(frame.results)
        # A method that only raises is most often abstract.
        summary.never_returns = not self.scope.is_reached and definition.owner is None
        tested = {outcome: frame.checks_when(outcome) for outcome in frame.outcomes}
        for taint in given:
            if rules := self.scope.checks.get(taint.key):
                summary.checks.append((taint, rules))
            for outcome, checks in tested.items():
                if rules := checks.get(taint.key):
                    summary.tests.append((taint, rules, outcome))
        self.scope = outer
        self._run_inner(frame)
        return summary

    def _fields(self, identity: str) -> dict[str, Value]:
        """Return the fields that all instances of a class share."""
        fields = self.classes[identity].fields
        return {} if fields is None else fields

    def _define(self, setting: Setting, scope: Scope, owner: Value | None) -> Value:
        identity = f"{self._path}@{setting.function.start}"
        if identity not in self.definitions:
            self.definitions[identity] = Definition(setting, scope, owner)
            self._frames[-1].inner.append(identity)
        return Value(OWN.text, name=qualified(UNNAMED, setting.function.name), definition=identity)

    def _run_inner(self, frame: Frame) -> None:
        for identity in frame.inner:
            if self._is_relevant(self.definitions[identity].setting.function):
                self.summarize(identity)

    def _run_body(self, setting: Setting, given: list[Value]) -> Frame:
        """Run a function in the present scope, which ends up in the state in which the function returns."""
        function = setting.function
        for position, parameter in enumerate(function.signature.parameters):
            value = given[position] if position < len(given) else unknown()
            self.assign(parameter.target, parameter_value(self, setting, position, value))
        frame = Frame(function)
        self._frames.append(frame)
        self.evaluate(function.body.code)
        self._frames.pop()
        self.scope.become(self.scope, *frame.exits)
        return frame

    def _arguments(self, node: form.Call, name: str, receiver: Value | None) -> Arguments:
        arguments = Arguments(receiver, [], {})
        for entry in node.arguments:
            # A route's handler is often wrapped in a function that catches its errors.
            callback = _wrapped_function(entry.value) if arguments.text(0).startswith("/") else None
            if isinstance(entry.value, form.Function):
                callback = entry.value
            if callback:
                value = self._callback(Setting(callback, (), name, arguments.text(0)), receiver)
            else:
                value = self.evaluate(entry.value)
            if entry.key and entry.key != form.ANY_ITEM:
                arguments.keywords[entry.key] = value
            else:
                arguments.positional.append(value)
        return arguments

    def _callback(self, setting: Setting, receiver: Value | None) -> Value:
        """Run a function that is given to a call. Return its result if that is what the call collects."""
        method = library.method_key(setting.given_to)
        function = setting.function
        visits = receiver is not None and method in _VISITS
        if not visits and not self._is_relevant(function):
            self._skipped.append(function)
            return OWN
        given = []
        if receiver and visits:
            given = [receiver if method in ("then", "done", "let") else member(receiver, form.ANY_ITEM)]
        elif self.scope is self.module:
            # It runs later, when the whole file is defined.
            self._define(setting, self.scope, None)
            return OWN

        def run() -> Value:
            frame = self._run_body(setting, given)
            self._frames[-1].inner += frame.inner
            if method == "filter" and given:
                return collection({form.ANY_ITEM: frame.kept(given[0])})
            if method in _TESTS_ITEMS:
                checks = conditions.of_outcomes({}, frame.checks_when(True), frame.checks_when(False))
                self.note_checks([check for check in checks if check.outcome is _TESTS_ITEMS[method]])
            return join(frame.results)

        parameters = function.signature.parameters
        names = [name for parameter in parameters for name in form.names_in(parameter.target)]
        shadowed = {name: self.scope.variables.get(name) for name in names}
        result = self.maybe(run)
        self.restore(shadowed)
        return result if method in library.COLLECTS else OWN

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

    def summary_for(self, callee: Value, name: str) -> Summary | None:
        """Return the summary of a function that is called, if this file or another one defines it."""
        if callee.definition in self.definitions:
            definition = self.definitions[callee.definition]
            is_recursion = any(frame.function is definition.setting.function for frame in self._frames)
            definition.is_called |= not is_recursion
            function = definition.setting.function
            is_needed = callee.definition in self.reaches.summaries or self._is_relevant(function)
            if self._bytes_run > MAX_CALLED_BYTES and not is_needed:
                self._left_out.add(callee.definition)
                self._skipped.append(function)
                return None
            return self.summarize(callee.definition)
        # A wrapper that has a sink's name stays a sink, even if its own code leads out of sight.
        return None if self.dialect.sinks.find(name) else self.foreign.get(name)

    def constructor_of(self, owner: Value) -> str | None:
        """Return the identity of a class's constructor, if it has one of its own."""
        fields = self._fields(owner.definition)
        own_name = owner.definition.rpartition(":")[2]
        found = (fields[name].definition for name in (*CONSTRUCTORS, own_name) if name in fields)
        return next((identity for identity in found if identity in self.definitions), None)

    def _construct(self, owner: Value, arguments: Arguments, node: form.Call) -> None:
        """Pass arguments to a constructor, and so to the sinks at which the methods use its fields."""
        constructor = self.constructor_of(owner)
        if constructor is None:
            return
        methods = [each.definition for each in self._fields(owner.definition).values()]
        for identity in filter(self.definitions.__contains__, methods):
            method = self.definitions[identity].setting.function
            if self._is_relevant(method):
                self.summarize(identity)
            else:
                self._skipped.append(method)
        if summary := self.summarize(constructor):
            self._apply(summary, arguments, node)

    def _apply(self, summary: Summary, arguments: Arguments, node: form.Call) -> Value:
        step = self.reaches.step(node, f"It is passed to `{summary.name or 'the function'}`.")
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
        step = self.reaches.step(node, f"It is returned by `{summary.name or 'the function'}`.")
        return with_step(application.result(), step)


def _wrapped_function(node: form.Node) -> form.Function | None:
    """Return the function in a call such as `catching(function)`, which stands for that function."""
    values = [entry.value for entry in node.arguments] if isinstance(node, form.Call) else []
    return values[0] if len(values) == 1 and isinstance(values[0], form.Function) else None
