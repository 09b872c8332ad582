"""Runs the lowered form's expressions and assignments over abstract values."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from pullgate.analysis.flow import conditions, form
from pullgate.analysis.flow.conditions import Check
from pullgate.analysis.flow.control_flow import ControlFlow
from pullgate.analysis.flow.dialect import Arguments, Dialect
from pullgate.analysis.flow.library import formatted, words_of
from pullgate.analysis.flow.sinks import Reaches
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.flow.values import (
    HOLE,
    OWN,
    UNNAMED,
    Origin,
    Taint,
    Value,
    changed,
    cleared,
    collection,
    concat,
    join,
    member,
    qualified,
    shown,
    unknown,
    with_member,
    with_step,
)
from pullgate.analysis.syntax.source import Source

NUMBER_TYPE = re.compile(
    r"""
      u?(?:int|long|short)\d* | float\d* | double | decimal | number | bool(?:ean)? | size_t
    | [iuf](?:8|16|32|64|size) | integer | bigdecimal | (?:uuid\.)?uuid\d? | guid | (?:local)?date(?:time)?
    | enum\.\w+ | typing\w*\.Literal
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TYPE_WRAPPERS = re.compile(r"^(?:(?:typing\.)?(?:Optional|Annotated)\[)+")
_CONSTANT_NAME = re.compile(r"_*[A-Z][A-Z\d_]+|__\w+")
_LENGTH_MEMBERS = frozenset({"length", "Length", "Count"})
_ORIGIN_IN_WORDS = {
    Origin.REQUEST: "the request",
    Origin.USER: "the user",
    Origin.REPLY: "another server",
}


class Evaluator(ControlFlow):
    """Evaluates everything but calls and definitions, which the further layers of `Engine` add."""

    def __init__(self, source: Source, dialect: Dialect, foreign: Mapping[str, Summary]) -> None:
        super().__init__()
        self.dialect = dialect
        self.foreign = foreign
        """The summaries of other files' functions and classes, by the names that this file uses."""
        self.models: set[str] = set()
        """The resolved names of other files' classes into which a request is parsed."""
        self.reaches = Reaches(source)
        self.module = self.scope
        self.imports: dict[str, form.Import] = {}
        """What the file imports, by resolved name."""
        self.stars: list[str] = []
        """The modules whose names it takes over, all at once."""
        self._stored_checks: dict[str, tuple[Value, list[Check]]] = {}
        """For a variable that holds the result of a test, that result and what the test checks."""
        self._handlers: dict[type[form.Node], Callable[[Any], Value]] = {
            form.Node: lambda node: unknown(),
            form.Literal: lambda node: Value(node.text),
            form.Name: self.read_name,
            form.Member: self._member,
            form.Concat: self._concat,
            form.Collection: self._collection,
            form.Operation: self._operation,
            form.Assign: self._assign,
            form.Import: self.imported,
            form.Block: self._block,
            form.If: self._if,
            form.Switch: self._switch,
            form.Loop: self._loop,
            form.Try: self._try,
            form.Jump: self._jump,
            form.Return: self.leave,
            form.Call: self.call,
            form.Function: self.define_function,
            form.Class: self.define_class,
        }

    @abstractmethod
    def call(self, node: form.Call) -> Value:
        """Return the result of a call."""

    @abstractmethod
    def leave(self, node: form.Return) -> Value:
        """Return from the function that is being run."""

    @abstractmethod
    def define_class(self, node: form.Class) -> Value:
        """Return a class as a value, and bind its name."""

    @abstractmethod
    def note_binding(self, target: form.Name | form.Member, holder: Value | None, value: Value) -> None:
        """Take note that a name, or a member of the holder, is given a value."""

    @abstractmethod
    def validated_fields(self, model: Value) -> list[str]:
        """Return the fields of one of the file's classes that a validating method checks."""

    def evaluate(self, node: form.Node) -> Value:
        """Return what is known about a node's value, and apply its effects to the scope."""
        return self.scope.with_checks(self._handlers[type(node)](node))

    def imported(self, node: form.Import) -> Value:
        """Return a module, or one of its names."""
        if node.name == form.ANY_ITEM:
            self.stars.append(node.module)
            return OWN
        name = f"{node.module.removesuffix('.')}.{node.name}" if node.name else node.module
        self.imports[name] = node
        return self.named(name, node)

    def named(self, name: str, node: form.Node) -> Value:
        """Return the value that has this resolved name: an input if it is a source."""
        source = self.dialect.sources.first(name)
        if source is None:
            is_constant = _CONSTANT_NAME.fullmatch(name.rpartition(".")[2])
            return Value(OWN.text, name=name) if is_constant else unknown(name)
        is_parameter = name.endswith(">")
        what = "This parameter" if is_parameter else f"`{shown(name)}`"
        step = self.reaches.step(node, f"{what} comes from {_ORIGIN_IN_WORDS[source.origin]}.")
        # Each parameter is an input of its own, so that checking one doesn't clear the others.
        key = (name, str(node.start)) if is_parameter else (name,)
        return Value(HOLE, (Taint(source.origin, key, cleared=source.harmless_for, steps=(step,)),), name)

    def read_member(self, holder: Value, name: str, node: form.Node) -> Value:
        """Return a member of a value."""
        if holder.fields is not None and name in holder.fields:
            return holder.fields[name]
        resolved = qualified(holder.name, name)
        if resolved != holder.name and self.dialect.sources.find(resolved):
            return self.named(resolved, node)
        if sanitizer := self.dialect.safe_members.first(resolved):
            return cleared(member(holder, name), frozenset(sanitizer.rules))
        if implied := self.dialect.implied_sources.get(holder.name):
            return member(self.named(implied, node), name)
        is_input = any(taint.origin >= Origin.REPLY for taint in holder.taints)
        is_whole_input = is_input and self.dialect.sources.find(holder.name)
        is_length = name in _LENGTH_MEMBERS and not is_whole_input
        if is_length or (not is_input and _CONSTANT_NAME.fullmatch(name)):
            return Value(OWN.text, name=resolved)
        return member(holder, name)

    def type_name(self, declared: str) -> str:
        """Return the resolved name of a declared type, without its pointers and type arguments."""
        plain = _TYPE_WRAPPERS.sub("", declared).replace("::", ".")
        words: list[str] = re.findall(r"[A-Za-z_][\w.]*", re.split(r"[<\[|?(,]", plain)[0])
        if not words:
            return UNNAMED
        head, dot, rest = words[-1].partition(".")
        known = self.scope.look_up(head)
        return known.name + dot + rest if known and known.name else words[-1]

    def assign(self, target: form.Node, value: Value) -> None:
        """Give a value to a name, a member or a pattern."""
        if isinstance(target, form.Name):
            self.note_binding(target, None, value)
            self.scope.variables[target.name] = value
        elif isinstance(target, form.Collection):
            for position, entry in enumerate(target.entries):
                self.assign(entry.value, self.read_member(value, entry.key or str(position), entry.value))
        elif isinstance(target, form.Member):
            holder = self.evaluate(target.holder)
            self.note_binding(target, holder, value)
            if isinstance(target.holder, form.Name | form.Member):
                if target.key and holder.is_collection and self.dialect.tells_keys_apart:
                    holder = with_member(holder, form.KEYS, self.evaluate(target.key))
                self.assign(target.holder, with_member(holder, target.name, value))

    def read_name(self, node: form.Name) -> Value:
        """Return the value of a name."""
        if value := self.scope.look_up(node.name):
            result, checks = self._stored_checks.get(node.name, (None, []))
            if result is value:
                self.note_checks(checks)
            return value
        value = self.named(node.name, node)
        if self.scope is self.module and value.taints == (Taint(),):
            # Whatever runs or includes the file provides it, much as a caller would.
            step = self.reaches.step(node, f"`{node.name}` is set outside this file.")
            return replace(value, taints=(Taint(Origin.CALLER, (node.name,), steps=(step,)),))
        return value

    def _member(self, node: form.Member) -> Value:
        return self.read_member(self.evaluate(node.holder), node.name, node)

    def _concat(self, node: form.Concat) -> Value:
        parts = [self.evaluate(part) for part in node.parts]
        # A list is a collection that is empty or has an item at position 0. A sum of lists is a list.
        if parts and parts[0].is_collection and (not parts[0].fields or "0" in parts[0].fields):
            return collection({str(index): word for index, word in enumerate(words_of(parts))})
        return self.reaches.at_text(node, concat(parts))

    def _collection(self, node: form.Collection) -> Value:
        fields: dict[str, Value] = {}
        for position, entry in enumerate(node.entries):
            value = self.evaluate(entry.value)
            key = entry.key or str(position)
            if key == form.ANY_ITEM and key in fields:
                value = join([fields[key], value])
            fields[key] = value
            for sink in self.dialect.assigned_sinks.find(f"<key>.{key}") if entry.key else ():
                self.reaches.at_value(sink, key, entry.value, value)
        return collection(fields)

    def _operation(self, node: form.Operation) -> Value:
        if node.operator in ("not", "and", "or"):
            value, if_true, if_false = self._test(node)
            self.note_checks(conditions.of_outcomes(self.scope.checks, if_true.checks, if_false.checks))
            return value
        earlier = len(self._checks)
        operands = [self.evaluate(operand) for operand in node.operands]
        # Once a test's result is compared with something, either outcome may be the good one.
        self._checks[earlier:] = [replace(check, outcome=None) for check in self._checks[earlier:]]
        if len(operands) != 2:
            return OWN
        left, right = operands
        self.note_checks(list(conditions.of_operator(node.operator, left, right)))
        if node.operator == "%" and "%" in left.text:
            is_tuple = right.is_collection and "0" in (right.fields or ())
            arguments = Arguments(None, words_of([right]) if is_tuple else [right], {})
            return self.reaches.at_text(node, formatted(left, arguments, "printf"))
        if node.operator == "/" and self.dialect.divides_paths:
            # It may as well be a division of numbers.
            return replace(changed(concat(operands, "/"), is_likely_own=True), name=left.name)
        return left if node.operator == "*" and not left.taints else OWN

    def _assign(self, node: form.Assign) -> Value:
        earlier = len(self._checks)
        value = self.evaluate(node.value)
        checks = self._checks[earlier:]
        if node.type and not value.definition:
            declared = self.type_name(node.type)
            holds_no_text = NUMBER_TYPE.fullmatch(declared)
            if self.dialect.enforces_types and holds_no_text:
                value = OWN
            elif self.dialect.enforces_types or holds_no_text or value.name.startswith(UNNAMED):
                value = replace(value, name=declared)
        target = node.target
        if isinstance(target, form.Member):
            name = qualified(self.evaluate(target.holder).name, target.name)
            if sink := self.dialect.assigned_sinks.first(name):
                self.reaches.at_value(sink, name, node, value)
        if isinstance(target, form.Name | form.Member) and any(taint.steps for taint in value.taints):
            value = with_step(value, self.reaches.step(node, f"It is stored in `{target.name}`."))
        if checks and isinstance(target, form.Name) and not value.is_collection:
            # A copy has an identity of its own, which tells whether the variable still holds this result.
            value = replace(value)
            self._stored_checks[target.name] = (value, checks)
        self.assign(target, value)
        return value
