"""Records the functions and classes that a file declares, without running them."""

from collections.abc import Mapping

from pullgate.analysis.flow import form
from pullgate.analysis.flow.dialect import Dialect, Setting, Sink
from pullgate.analysis.flow.evaluator import Evaluator
from pullgate.analysis.flow.frames import Definition, Frame
from pullgate.analysis.flow.scope import Scope
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.flow.values import HOLE, OWN, UNNAMED, Taint, Value, changed, join, qualified, unknown
from pullgate.analysis.syntax.source import Source

CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "init")


class Declarations(Evaluator):
    """Turns declarations into values. Each has an identity, which is made from its path and its place."""

    def __init__(self, source: Source, dialect: Dialect, foreign: Mapping[str, Summary]) -> None:
        super().__init__(source, dialect, foreign)
        self.definitions: dict[str, Definition] = {}
        """The file's functions by their identities."""
        self.classes: dict[str, Value] = {}
        """The file's classes by their identities, wherever they are nested."""
        self.aliases: list[tuple[str, Sink]] = []
        """The file's own names for sinks."""
        self.frames = [Frame(None)]
        """The functions that are being run, from the file's top level inwards."""
        self._path = source.path

    def define_function(self, node: form.Function) -> Value:
        """Return a function as a value, and bind its name."""
        value = self.define(Setting(node), self.scope)
        if node.name:
            self.scope.variables[node.name] = value
        return value

    def define(self, setting: Setting, scope: Scope, owner: Value | None = None) -> Value:
        """Record a function with the scope that it sees, and return it as a value."""
        identity = f"{self._path}@{setting.function.start}"
        if identity not in self.definitions:
            self.definitions[identity] = Definition(setting, scope, owner)
            self.frames[-1].inner.append(identity)
        return Value(OWN.text, name=qualified(UNNAMED, setting.function.name), definition=identity)

    def define_class(self, node: form.Class) -> Value:
        """Return a class as a value, and bind its name. All its instances share one set of fields."""
        identity = f"{self._path}:{node.name or node.start}"
        fields = self.fields_of(identity) if identity in self.classes else {}
        bases = tuple(self.type_name(base) for base in node.bases)
        # What a class doesn't define itself, it has from its base, so it goes by the name of that.
        enums = [base for base in bases if base.startswith("enum.")]
        name = next(iter([*enums, *bases]), node.name)
        value = Value(HOLE, (Taint(),), name, fields, definition=identity)
        self.classes[identity] = value
        if node.name:
            self.scope.variables[node.name] = value
        outer, inside = self.scope, Scope(self.scope)
        inside.variables = fields
        seen_by_methods = inside if self.dialect.has_implicit_self else outer
        for member in node.members:
            if isinstance(member, form.Function):
                fields.setdefault(member.name, self.define(Setting(member, bases), seen_by_methods, value))
            else:
                self.scope = Scope(inside)
                self.evaluate(member)
                fields.update(self.scope.variables)
                self.scope = outer
        return value

    def note_binding(self, target: form.Name | form.Member, holder: Value | None, value: Value) -> None:
        """Take note of an alias of a sink, an exported function, or a field that other methods may read."""
        # The result of a call goes by its function's name too, but is no alias of it.
        if not any(taint.made_by for taint in value.taints):
            self.aliases += ((target.name, sink) for sink in self.dialect.sinks.find(value.name))
        if holder is None:
            return
        if holder.definition in self.classes and value.definition not in self.definitions:
            self._share_field(holder, target.name, value)
        elif self.scope is self.module:
            for stored in (value, *(value.fields or {}).values()):
                if stored.definition in self.definitions:
                    self.definitions[stored.definition].is_exported = True

    def _share_field(self, instance: Value, name: str, value: Value) -> None:
        """Let the class's other methods see what one of them stores in a field."""
        fields = self.fields_of(instance.definition)
        if value.definition:
            fields[name] = value
        else:
            earlier = fields.get(name, unknown(field=name))
            fields[name] = join([earlier, changed(value, is_likely_own=True)])

    def fields_of(self, identity: str) -> dict[str, Value]:
        """Return the fields that all instances of a class share."""
        fields = self.classes[identity].fields
        return {} if fields is None else fields

    def methods_of(self, owner: Value) -> list[str]:
        """Return the identities of a class's methods."""
        members = self.fields_of(owner.definition).values()
        return [member.definition for member in members if member.definition in self.definitions]

    def constructor_of(self, owner: Value) -> str | None:
        """Return the identity of a class's constructor, if it has one of its own."""
        fields = self.fields_of(owner.definition)
        class_name = owner.definition.rpartition(":")[2]
        for name in (*CONSTRUCTORS, class_name):
            if name in fields and fields[name].definition in self.definitions:
                return fields[name].definition
        return None
