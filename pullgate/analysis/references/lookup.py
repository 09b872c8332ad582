"""Follows a reference through imports, classes and calls, to its definition or to where it breaks."""

from collections.abc import Collection
from types import ModuleType

from msgspec.structs import replace

from pullgate.analysis.languages.registry import module_of
from pullgate.analysis.references.calls import (
    check_arguments,
    check_literal,
    check_needs_no_await,
    check_needs_no_result,
    check_unpacking,
)
from pullgate.analysis.references.constructors import check_is_concrete, generated_constructor
from pullgate.analysis.references.containers import holder_of_key, step_on_container
from pullgate.analysis.references.facts import (
    AWAIT,
    CALL,
    FIXTURE,
    INFERRED,
    INSTANCE,
    ITEM,
    LIST,
    LITERAL,
    MAPPING,
    PARTIAL,
    SELF,
    SUPER,
    UNPACK,
    Arguments,
    Definition,
    Module,
    Reference,
    is_attribute,
    key_of,
    parameter_position,
)
from pullgate.analysis.references.index import PYTHON_SUFFIXES, RepositoryIndex
from pullgate.analysis.references.library_values import step_on_library
from pullgate.analysis.references.module_finder import ModuleFinder
from pullgate.analysis.references.outcomes import Broken, Outcome, Place, Problem, Value

_MAX_DEPTH = 30
# References can branch at each class and star import, so one lookup's work is bounded too.
_MAX_STEPS = 3000
_ORIGINS = {INSTANCE: "annotation", SELF: "self", SUPER: "super"}


class Lookup:
    """Follows one reference. It raises `NotLoaded`, so it is used within `RepositoryIndex.settle`."""

    def __init__(self, index: RepositoryIndex, altered: Collection[str] = ()) -> None:
        """`altered` are names that a change removes or alters. A keyword that is one is checked closely."""
        self._index = index
        self._altered = altered
        self._callee: Value | None = None
        self._trail: list[Place] = []
        self._active: list[int] = []
        self._modules = ModuleFinder(index, self._trail, self._active)
        self._steps_left = _MAX_STEPS
        self._last_problem: Problem | None = None

    def follow(self, path: str, reference: Reference, arguments: Arguments | None = None) -> Outcome:
        """Follow a reference that stands in the file at `path`. `arguments` belong to its last step."""
        outcome = Outcome(trail=self._trail)
        self._steps_left -= 1
        position = -1
        is_dotted = reference.root == "dotted"
        if is_dotted:
            reference = self._modules.as_import(path, reference)
        try:
            value = self._root(path, reference) if self._steps_left > 0 else None
            for position, step in enumerate(reference.steps):
                if value is None:
                    break
                outcome.steps_taken += 1
                is_last = position == len(reference.steps) - 1
                # A dotted string means the submodule, even if its package exports something of that name.
                submodule = self._modules.submodule(value, step) if is_dotted and not is_last else None
                value = submodule or self._step(value, step, arguments if is_last else None)
            outcome.value = value
        except Broken as broken:
            if position >= reference.borrowed:
                outcome.problem = broken.problem
        outcome.callee = self._callee
        return outcome

    def ancestry(self, start: Value) -> list[Value | None]:
        """List a class and its bases in the order in which they are searched. None is an unknown base."""
        if id(start.definition) in self._active or len(self._active) > _MAX_DEPTH:
            return [None]
        self._active.append(id(start.definition))
        found: list[Value | None] = [start]
        for reference in start.definition.bases:
            base = self.follow(start.path, reference).value or self._from_a_library(start.path, reference)
            if base is not None and base.kind == "module":
                # `require` gives the class to which its file sets `module.exports`.
                base = self._exported_value(base)
            if base is not None and base.kind == "class":
                found += self.ancestry(base)
            else:
                found.append(base if base is not None and base.kind == "library" else None)
        self._active.pop()
        # A base that several classes share comes after all of them.
        last_positions = {id(each.definition): at for at, each in enumerate(found) if each}
        return [
            each
            for at, each in enumerate(found)
            if each is None or each.kind == "library" or last_positions[id(each.definition)] == at
        ]

    def _from_a_library(self, path: str, reference: Reference) -> Value | None:
        """Name what an import gives if the repository lacks its module, though no manifest lists that."""
        definition = self._index.module(path).members.get(reference.name)
        imported = definition.value if definition else None
        if imported is None or imported.root != "import" or self._index.imports.resolve(path, imported.name):
            return None
        return Value("library", name=".".join((imported.name, *imported.steps, *reference.steps)))

    def _root(self, path: str, reference: Reference) -> Value | None:
        if reference.root == "unknown":
            return None
        if reference.root == "import":
            return self._modules.imported(path, reference.name)
        if reference.steps[:1] == (FIXTURE,):
            holder = self._modules.holder_of_fixture(path, reference.name)
            if holder is None:
                message = f"No fixture is named `{reference.name}`."
                raise Broken(Problem("name", reference.name, message, None, is_certain=False))
            path = holder
        module = self._index.module(path)
        if definition := module.members.get(reference.name):
            return self._enter(path, reference.name, definition)
        if module.exports is None and module.stars:
            try:
                return self._export(Value("module", path, path), reference.name)
            except Broken as broken:
                # It may be a built-in name, so this counts only if a star import used to provide it.
                raise Broken(replace(broken.problem, is_certain=False)) from None
        return None if module.is_dynamic else Value("library", name=reference.name)

    def _enter(self, path: str, name: str, definition: Definition) -> Value | None:
        """Return what a definition stands for. If that is broken, it is reported there and not here."""
        name = name.partition("@")[0]
        self._trail.append(Place(path, name, definition.line, definition.last_line))
        if definition.kind != "value":
            return Value(definition.kind, path, name, definition)
        value = self._held_by(path, definition)
        if value is not None and definition.is_wrapped:
            # An attribute that starts as None is often set from outside, perhaps to something else.
            return replace(value, origin="annotation") if value.kind == "instance" else None
        # A stored promise is meant to be awaited later, and a stored None to be replaced.
        return None if value is not None and value.kind in ("promise", "none") else value

    def _held_by(self, path: str, definition: Definition) -> Value | None:
        if definition.value is None or id(definition) in self._active or len(self._active) > _MAX_DEPTH:
            return None
        self._active.append(id(definition))
        outcome = self.follow(path, definition.value)
        self._active.pop()
        self._last_problem = outcome.problem
        return outcome.value

    def _step(self, value: Value, step: str, arguments: Arguments | None) -> Value | None:
        if value.kind == "library":
            return step_on_library(value, step, self._trail)
        result = None
        if step == INFERRED:
            is_lasting = value.kind in ("instance", "list", "mapping")
            result = replace(value, origin="annotation") if is_lasting else None
        elif step == PARTIAL:
            result = replace(value, origin="partial")
        elif step in (LIST, MAPPING):
            result = Value("list" if step == LIST else "mapping", owner=value)
        elif value.kind == "promise" and step == AWAIT:
            result = self._result_of(value)
        elif value.kind == "promise":
            check_needs_no_await(value, step)
        elif value.kind == "none":
            check_needs_no_result(value, step)
        elif value.kind == "tuple" and step == UNPACK and arguments is not None:
            check_unpacking(value, arguments.count)
        elif value.kind in ("list", "mapping", "method"):
            result = step_on_container(value, step)
        elif value.kind == "module":
            result = self._step_on_module(value, step, arguments)
        elif value.kind == "function":
            result = self._step_on_function(value, step, arguments)
        elif value.kind in ("class", "instance", "object"):
            result = self._step_on_object(value, step, arguments)
        if result is not None and not value.is_certain:
            return replace(result, is_certain=False)
        return result

    def _step_on_module(self, module: Value, step: str, arguments: Arguments | None) -> Value | None:
        if is_attribute(step):
            return self._export(module, step)
        exported = self._exported_value(module) if step in (CALL, INSTANCE) else None
        return self._step(exported, step, arguments) if exported else None

    def _step_on_function(self, function: Value, step: str, arguments: Arguments | None) -> Value | None:
        if step == CALL:
            return self._call(function, arguments)
        if step == FIXTURE and function.definition.is_fixture:
            given = self._held_by(function.path, function.definition)
            return replace(given, is_certain=False) if given and function.definition.is_dynamic else given
        position = parameter_position(step)
        return None if position is None else self._parameter_type(function, position)

    def _step_on_object(self, value: Value, step: str, arguments: Arguments | None) -> Value | None:
        if is_attribute(step):
            return self.member(value, step)
        if value.kind == "instance" and (key := key_of(step)):
            holder = holder_of_key(value, self.ancestry(value), key)
            return self._enter(holder.path, key, holder.definition.members[key]) if holder else None
        if value.kind == "class" and step == CALL:
            return self._construct(value, arguments)
        if value.kind == "class" and step in _ORIGINS:
            return replace(value, kind="instance", origin=_ORIGINS[step])
        if step == LITERAL and value.definition.is_type and arguments is not None:
            self._check_keywords(value, arguments)
            check_literal(value, self.ancestry(value), arguments)
        return None

    def _parameter_type(self, function: Value, position: int) -> Value | None:
        types = function.definition.parameter_types
        if position >= len(types):
            return None
        if types[position].is_type:
            return Value("instance", function.path, function.name, types[position], origin="annotation")
        return self._held_by(function.path, types[position])

    def _check_keywords(self, instance: Value, arguments: Arguments) -> None:
        """Look up the altered keywords as attributes, for an object that is made from its fields."""
        for keyword in arguments.keywords:
            if keyword in self._altered:
                try:
                    self.member(instance, keyword)
                except Broken as broken:
                    raise Broken(replace(broken.problem, is_tolerated=True)) from None

    def _result_of(self, function: Value) -> Value | None:
        definition = function.definition
        if definition.is_wrapped:
            return None
        if definition.returns_nothing:
            return replace(function, kind="none")
        if definition.result_count:
            return replace(function, kind="tuple")
        if definition.members:
            # The function may have other `return` statements.
            return Value("object", function.path, f"{function.name}()", definition, is_certain=False)
        return self._held_by(function.path, definition)

    def _export(self, owner: Value, name: str) -> Value | None:
        """Return what a module offers under a name."""
        module = self._index.module(owner.path) if owner.path else Module()
        is_complete, holder = self._modules.holder_of(owner.path, module, name, set())
        if holder is not None:
            return self._enter_export(holder, name)
        if submodule := self._modules.submodule(owner, name):
            return submodule
        is_certain = owner.is_certain
        if owner.folder is not None:
            is_certain &= self._index.imports.locate_submodule(owner.folder, name).is_certain
        if module.is_commonjs and name == "default":
            return owner
        if exported := self._exported_value(owner):
            return self._step(exported, name, None)
        if name.startswith("__") or module.value or self._modules.has_declarations(owner.path):
            return None
        if module.is_commonjs and inheritance_of(owner.path).is_universal(name, may_be_class=False):
            return None
        if not is_complete and name not in self._altered:
            return None
        message = f"`{owner.name}` has no `{name}`."
        if name == "default" and module.exports is not None:
            message = f"`{owner.name}` has no default export."
        raise Broken(
            Problem(
                "name", name, message, owner, is_certain and is_complete, may_be_inherited=not is_complete
            )
        )

    def _enter_export(self, path: str, name: str) -> Value | None:
        """Return what a file exports. If it passes on an import that is broken, so is its importer."""
        definition = self._index.module(path).public[name]
        self._last_problem = None
        value = self._enter(path, name, definition)
        is_passed_on = definition.value is not None and definition.value.root == "import"
        if value is None and is_passed_on and self._last_problem:
            # The import itself is reported with certainty, and this only adds a place to that finding.
            raise Broken(replace(self._last_problem, is_certain=False, is_indirect=True))
        return value

    def _exported_value(self, owner: Value) -> Value | None:
        module = self._index.module(owner.path) if owner.path else Module()
        if module.value is None or module.is_dynamic:
            return None
        return self.follow(owner.path, module.value).value

    def member(self, owner: Value, name: str) -> Value | None:
        """Return an attribute of a class, instance or object, or None if it is not known what that is."""
        inheritance = inheritance_of(owner.path)
        is_complete, is_dynamic = True, False
        for ancestor in self.ancestry(owner)[1 if owner.origin == "super" else 0 :]:
            if ancestor is None:
                is_complete = False
            elif ancestor.kind == "library":
                is_inherited = inheritance.inherits(ancestor.name, name)
                if is_inherited and inheritance.makes_an_instance(ancestor.name, name):
                    return Value("method", owner=replace(owner, kind="instance", origin="annotation"))
                if is_inherited:
                    return None
                is_complete &= is_inherited is not None
            elif definition := ancestor.definition.members.get(name):
                value = self._enter(ancestor.path, name, definition)
                if value is not None and definition.kind == "function":
                    is_bound = definition.receiver == "class"
                    is_bound |= definition.receiver == "instance" and owner.kind == "instance"
                    value = replace(value, is_bound=is_bound, owner=owner)
                # An unknown base that is searched first may have its own.
                return value if is_complete else None
            else:
                is_dynamic |= ancestor.definition.is_dynamic
        # In a static or class method, `this` or `cls` is the class.
        may_be_class = owner.kind == "class" or owner.origin in ("self", "super")
        has_index_signature = is_dynamic and owner.definition.is_type
        if has_index_signature or inheritance.is_universal(name, may_be_class=may_be_class):
            return None
        message = f"`{owner.name}` has no attribute `{name}`."
        if owner.origin == "super":
            message = f"No base of `{owner.name}` has an attribute `{name}`."
        may_be_inherited = is_dynamic or not is_complete
        is_certain = owner.is_certain and not may_be_inherited
        raise Broken(
            Problem("attribute", name, message, owner, is_certain, may_be_inherited=may_be_inherited)
        )

    def lacks(self, owner: Value, name: str) -> bool:
        """Tell whether a class is known not to have an attribute."""
        try:
            self.member(owner, name)
        except Broken as broken:
            return broken.problem.is_certain
        return False

    def _call(self, callee: Value, arguments: Arguments | None) -> Value | None:
        # `super().__init__` takes what the base's generated constructor takes.
        if callee.definition.is_generated and callee.owner is not None:
            self._construct(callee.owner, arguments if callee.is_bound else None)
            return None
        self._check_arguments(callee, callee.name, arguments)
        if callee.definition.is_async:
            # A function that is only declared to return a promise may give one that it keeps, or none.
            is_doubtful = callee.definition.is_wrapped or callee.definition.is_declared
            return replace(callee, kind="promise", is_certain=callee.is_certain and not is_doubtful)
        return self._result_of(callee)

    def _construct(self, callee: Value, arguments: Arguments | None) -> Value | None:
        ancestry = self.ancestry(callee)[1 if callee.origin == "super" else 0 :]
        if callee.definition.is_type or any(each and each.name.startswith("enum.") for each in ancestry):
            return None
        is_dynamic = any(each and each.definition.is_dynamic for each in ancestry)
        instance = replace(callee, kind="instance", is_certain=callee.is_certain and not is_dynamic)
        if arguments is None:
            return instance
        if callee.kind == "class":
            check_is_concrete(instance, ancestry, self._trail)
        constructor = self.member(instance, inheritance_of(callee.path).CONSTRUCTOR)
        if constructor is None or constructor.definition.is_generated:
            self._check_keywords(instance, arguments)

            def may_have_default(name: str) -> bool:
                is_left_out = name not in arguments.keywords and not arguments.unpacks
                return is_left_out and self._is_of_an_alias(ancestry, name)

            constructor = generated_constructor(instance, ancestry, self._trail, may_have_default)
        if constructor is not None and constructor.kind == "function":
            is_certain = constructor.is_certain and instance.is_certain
            self._check_arguments(replace(constructor, is_certain=is_certain), callee.name, arguments)
        return instance

    def _is_of_an_alias(self, ancestry: list[Value | None], field: str) -> bool:
        """Tell whether a field's annotation names an alias, such as one for `Annotated[int, Field(1)]`."""
        for ancestor in filter(None, ancestry):
            definition = ancestor.definition.members.get(field)
            if definition is not None and definition.value is not None:
                value = self._held_by(ancestor.path, definition)
                return value is None or ITEM in value.name
        return False

    def _check_arguments(self, function: Value, shown: str, arguments: Arguments | None) -> None:
        if arguments is not None:
            self._callee = function
            check_arguments(function, shown, arguments)


def inheritance_of(path: str) -> ModuleType:
    """Return the module that knows what the classes of this file's language inherit."""
    module = module_of("python" if path.endswith(PYTHON_SUFFIXES) else "javascript", "inheritance")
    assert module is not None
    return module
