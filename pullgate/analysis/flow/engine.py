"""Follows values through a file's functions, classes and calls.

Each function is run once, with its parameters as unknowns, which gives its summary. A call then applies the
summary to its arguments. A callback is run where it stands, since it shares the variables around it.
"""

from collections.abc import Callable, Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.flow import conditions, form, library
from pullgate.analysis.flow.dialect import EVERY_RULE, NUMBER, PATH, RETURN, Arguments, Dialect, Setting
from pullgate.analysis.flow.evaluator import NUMBER_TYPE, Evaluator, names_in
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
    join,
    member,
    qualified,
    unknown,
    with_step,
)
from pullgate.analysis.syntax.source import Source

A_REQUEST = "<request>"
CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "init")
_MAPS = frozenset({"map", "flatmap", "collect", "select", "then", "let", "andthen"})
_VISITS = _MAPS | {"foreach", "each", "eachwithindex", "filter", "find", "some", "every", "done", "also"}
_MAX_CALL_DEPTH = 10


class Definition(Struct):
    """Holds a function of the file, with what has been learnt about its uses."""

    setting: Setting
    scope: Scope
    owner: Value | None = None
    """For a method, its class."""
    is_called: bool = False
    is_exported: bool = False
    """It is stored where other files may reach it."""


class _Frame(Struct):
    """Collects how the function that is being run ends."""

    function: form.Function | None
    results: list[Value] = []
    exits: list[Scope] = []
    inner: list[str] = []
    """The functions that it defines, which are run after it."""


class Engine(Evaluator):
    """Runs one file. Functions for which `is_relevant` is false are run only if another one calls them."""

    def __init__(
        self,
        source: Source,
        dialect: Dialect,
        is_relevant: Callable[[form.Node], bool],
        foreign: Mapping[str, Summary],
    ) -> None:
        super().__init__(source, dialect)
        self.definitions: dict[str, Definition] = {}
        self.aliases: set[str] = set()
        """The file's own names for sinks."""
        self.outside_calls: set[str] = set()
        """The resolved names of the functions that it calls but does not define."""
        self.passes: dict[str, set[str]] = {}
        """For each function, the functions that get its parameters. `A_REQUEST` lists those that get one."""
        self._path = source.path
        self._is_relevant = is_relevant
        self._foreign = foreign
        self._classes: dict[str, dict[str, Value]] = {}
        self._skipped: list[form.Function] = []
        """The callbacks and methods that could not be run later with the same effect."""
        self._frames = [_Frame(None)]

    def run(self, program: form.Node) -> None:
        """Run the file's top level, and then its relevant functions."""
        self.evaluate(program)
        self._run_inner(self._frames[0])

    def resume(self) -> bool:
        """Run the functions that have become relevant. Return False if it takes a new run to do so."""
        if any(map(self._is_relevant, self._skipped)):
            return False
        self._run_inner(_Frame(None, inner=list(self.definitions)))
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
        fields = self._classes.setdefault(identity, {})
        bases = tuple(self.type_name(base) for base in node.bases)
        # What a class doesn't define itself, it has from its base.
        value = Value(HOLE, (Taint(),), bases[0] if bases else node.name, fields, definition=identity)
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
        if self.dialect.sinks.find(value.name):
            self.aliases.add(target.name)
        if holder is None:
            return
        if holder.definition in self._classes and value.definition not in self.definitions:
            fields = self._classes[holder.definition]
            stored = changed(value, is_likely_own=True)
            earlier = fields.get(target.name, unknown(field=target.name))
            fields[target.name] = value if value.definition else join([earlier, stored])
        elif self.scope is self.module:
            for each in (value, *(value.fields or {}).values()):
                if each.definition in self.definitions:
                    self.definitions[each.definition].is_exported = True

    def leave(self, node: form.Return) -> Value:
        """Return from the function that is being run."""
        value = self.evaluate(node.value)
        frame = self._frames[-1]
        if frame.function and self.scope.is_reached:
            decorators = (each.name.rpartition(".")[2] for each in frame.function.signature.decorators)
            for name in (RETURN, *(f"{RETURN}.{decorator}" for decorator in decorators)):
                for sink in self.dialect.assigned_sinks.find(name):
                    self.reaches.at_value(sink, name, node.value, value)
            frame.results.append(value)
            frame.exits.append(self.scope.copy())
        self.scope.is_reached = False
        return OWN

    def call(self, node: form.Call) -> Value:
        """Return the result of a call, and record what its arguments arrive at."""
        receiver = None
        if isinstance(node.callee, form.Member):
            receiver = self.evaluate(node.callee.holder)
            callee = self.read_member(receiver, node.callee.name, node.callee)
            name = (
                callee.name if receiver.fields and callee.name else qualified(receiver.name, node.callee.name)
            )
            if node.callee.name == "new" and receiver.definition:
                callee = receiver
        else:
            callee = self.evaluate(node.callee)
            name = callee.name
        arguments = self._arguments(node, name, receiver)
        checks = list(conditions.of_call(name, arguments))
        self._note_passing(callee, name, arguments)
        if callee.definition in self._classes:
            self._construct(callee, arguments, node)
            result = callee
        elif summary := self.summary_for(callee, name):
            result = self._apply(summary, arguments, node)
        else:
            result = self._call_outside(node, callee, name, arguments)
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
        if definition.owner and (constructor := self._constructor(definition.owner)):
            self.summarize(constructor)

        outer, self.scope = self.scope, Scope(definition.scope)
        if definition.owner and function.signature.receiver:
            fields = dict(self._classes[definition.owner.definition])
            self.scope.variables[function.signature.receiver] = replace(definition.owner, fields=fields)
        given = []
        for position, parameter in enumerate(function.signature.parameters):
            step = self.reaches.step(parameter.target, "Any caller chooses this parameter.")
            key = (f"{identity}/{position}",)
            given.append(Taint(Origin.CALLER, key, function=identity, position=position, steps=(step,)))
        frame = self._run_body(definition.setting, [Value(HOLE, (taint,), UNNAMED) for taint in given])
        summary.result = join(frame.results)
        for taint in given:
            if rules := self.scope.checks.get(taint.key):
                summary.checks.append((taint, rules))
        self.scope = outer
        self._run_inner(frame)
        return summary

    def _define(self, setting: Setting, scope: Scope, owner: Value | None) -> Value:
        identity = f"{self._path}@{setting.function.start}"
        if identity not in self.definitions:
            self.definitions[identity] = Definition(setting, scope, owner)
            self._frames[-1].inner.append(identity)
        return Value(OWN.text, name=qualified(UNNAMED, setting.function.name), definition=identity)

    def _run_inner(self, frame: _Frame) -> None:
        for identity in frame.inner:
            if self._is_relevant(self.definitions[identity].setting.function):
                self.summarize(identity)

    def _run_body(self, setting: Setting, given: list[Value]) -> _Frame:
        """Run a function in the present scope, which ends up in the state in which the function returns."""
        function = setting.function
        for position, parameter in enumerate(function.signature.parameters):
            value = given[position] if position < len(given) else unknown()
            self.assign(parameter.target, self._typed(setting, position, value))
        frame = _Frame(function)
        self._frames.append(frame)
        self.evaluate(function.body.code)
        self._frames.pop()
        self.scope.become(self.scope, *frame.exits)
        return frame

    def _typed(self, setting: Setting, position: int, value: Value) -> Value:
        """Return a parameter's value with what its declared type, or a framework's convention, tells."""
        parameter = setting.signature.parameters[position]
        declared = self.type_name(parameter.type)
        convention = self.dialect.type_by_convention(setting, position)
        is_number = NUMBER_TYPE.fullmatch(declared) is not None
        if convention == NUMBER or (is_number and (convention or self.dialect.enforces_types)):
            return OWN
        if declared in ("number", "boolean"):
            return changed(value, is_likely_own=True)
        own_class = self.scope.look_up(parameter.type.strip("*&: "))
        name = convention or declared
        if self.dialect.sources.find(name):
            # The fields that a model declares as numbers have been converted.
            fields = own_class.fields or {} if own_class else {}
            numbers = {
                key: OWN for key, field in fields.items() if field is OWN or NUMBER_TYPE.fullmatch(field.name)
            }
            return replace(self.named(name, parameter.target), fields=numbers or None)
        if own_class and own_class.definition in self._classes:
            methods = {
                key: each for key, each in (own_class.fields or {}).items() if each.definition or each is OWN
            }
            return replace(value, name=own_class.name, fields=methods)
        return value if name == UNNAMED else replace(value, name=name)

    def _arguments(self, node: form.Call, name: str, receiver: Value | None) -> Arguments:
        arguments = Arguments(receiver, [], {})
        for entry in node.arguments:
            if isinstance(entry.value, form.Function):
                value = self._callback(Setting(entry.value, (), name, arguments.text(0)), receiver)
            else:
                value = self.evaluate(entry.value)
            if entry.key and entry.key != form.ANY_ITEM:
                arguments.keywords[entry.key] = value
            else:
                arguments.positional.append(value)
        return arguments

    def _note_passing(self, callee: Value, name: str, arguments: Arguments) -> None:
        receiver = self._constructor(callee) if callee.definition in self._classes else callee.definition
        for value in (*arguments.positional, *arguments.keywords.values()):
            for taint in value.taints:
                if giver := A_REQUEST if taint.origin is Origin.REQUEST else taint.function:
                    self.passes.setdefault(giver, set()).add(receiver or name)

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
            return join(frame.results)

        names = [name for parameter in function.signature.parameters for name in names_in(parameter.target)]
        shadowed = {name: self.scope.variables.get(name) for name in names}
        result = self.maybe(run)
        self.restore(shadowed)
        return result if method in _MAPS else OWN

    def summary_for(self, callee: Value, name: str) -> Summary | None:
        """Return the summary of a function that is called, if this file or another one defines it."""
        if callee.definition in self.definitions:
            definition = self.definitions[callee.definition]
            is_recursion = any(frame.function is definition.setting.function for frame in self._frames)
            definition.is_called |= not is_recursion
            return self.summarize(callee.definition)
        return self._foreign.get(name)

    def _constructor(self, owner: Value) -> str | None:
        fields = self._classes[owner.definition]
        own_name = owner.definition.rpartition(":")[2]
        found = (fields[name].definition for name in (*CONSTRUCTORS, own_name) if name in fields)
        return next((identity for identity in found if identity in self.definitions), None)

    def _construct(self, owner: Value, arguments: Arguments, node: form.Call) -> None:
        """Pass arguments to a constructor, and so to the sinks at which the methods use its fields."""
        constructor = self._constructor(owner)
        if constructor is None:
            return
        methods = [each.definition for each in self._classes[owner.definition].values()]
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
        step = self.reaches.step(node, f"It is returned by `{summary.name or 'the function'}`.")
        return with_step(application.result(), step)

    def _call_outside(self, node: form.Call, callee: Value, name: str, arguments: Arguments) -> Value:
        """Return the result of a call to a function that the file does not define."""
        given = [*arguments.positional, *arguments.keywords.values()]
        self.outside_calls.add(name)
        result = self._outside_result(node, callee, name, arguments)
        for sink in self.dialect.sinks.find(name):
            self.reaches.at_call(sink, name, node, arguments, result)
        if filler := self.dialect.fillers.first(name):
            for entry in node.arguments[filler.argument :][:1]:
                self.assign(entry.value, replace(result, name=self.evaluate(entry.value).name))
        if self.dialect.validators.find(name) or conditions.rejects_bad_values(name):
            for value in given:
                self.scope.note_check(value, EVERY_RULE)
        elif arguments.receiver and library.method_key(name) == "relativeto":
            self.scope.note_check(arguments.receiver, frozenset({PATH}))
        if self.dialect.exits.find(name):
            self.scope.is_reached = False
        return result

    def _outside_result(self, node: form.Call, callee: Value, name: str, arguments: Arguments) -> Value:
        receiver, first = arguments.receiver, arguments.at(0)
        if source := self.dialect.sources.first(name):
            if first and not first.taints and source.origin is not Origin.REPLY:
                return member(callee, first.text)
            return callee
        has_callback = any(isinstance(entry.value, form.Function) for entry in node.arguments)
        if has_callback and library.method_key(name) in _MAPS and arguments.positional:
            return arguments.positional[0]
        mutated = receiver and library.after_mutation(name, receiver, arguments)
        if mutated and isinstance(node.callee, form.Member) and not self.dialect.carriers.find(name):
            mutated = self.reaches.at_text(node, mutated)
            self.assign(_root_of_chain(node.callee.holder), mutated)
            return mutated
        result = library.result_of(self.dialect, name, arguments)
        return result if result is receiver else self.reaches.at_text(node, result)


def _root_of_chain(node: form.Node) -> form.Node:
    """Return the builder in `builder.append(a).append(b)`."""
    while isinstance(node, form.Call) and isinstance(node.callee, form.Member):
        if library.method_key(node.callee.name) != "append":
            break
        node = node.callee.holder
    return node
