"""Extracts what a Python file defines: its imports, variables, functions and classes."""

import re
from functools import cached_property

from tree_sitter import Node

from pullgate.analysis.languages.python import headers, pytest_fixtures, results
from pullgate.analysis.languages.python.command_line import PARSED_ARGUMENTS, parsed_arguments
from pullgate.analysis.languages.python.fields import constructor_from_fields
from pullgate.analysis.references.extraction import Scope, TreeWalker
from pullgate.analysis.references.facts import (
    CALL,
    FIELDS,
    FIXTURE,
    INFERRED,
    INSTANCE,
    LIST,
    MAPPING,
    SELF,
    SUPER,
    UNPACK,
    Arguments,
    Definition,
    Reference,
    Use,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_DYNAMIC_CLASS = re.compile(
    r"""
      setattr_* \( (?: self | cls ), \ * [^\s"']    # The name is computed.
    | \.__dict__ (?: \.update | \[ | \ \|?= )
    | vars\(self\) | (?: locals | vars ) \(\) \[
    | self\.__class__ \ = [^=]
    """,
    re.VERBOSE,
)
_HANDS_ITSELF_OVER = re.compile(r"\n[ \t]++\w++\(self[,)]")
_DYNAMIC_METHODS = ("__getattr__", "__getattribute__", "__get__", "__new__")
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "as_pattern_target")
_SPLATS = ("list_splat_pattern", "dictionary_splat_pattern", "list_splat", "parenthesized_expression")
_MAY_SET_ATTRIBUTE = re.compile(r"\.\w+ *(?:=[^=]|: *\S|[,)\]][^\n(]*=)|(?:as|for) \w+\.")


class DefinitionWalker(TreeWalker):
    """Handles the statements that bind names. `references.Extractor` adds the expressions that use them."""

    NAMED_TYPE = re.compile(r"([\w.]+)(?:\[[^|]+\])?")
    WRAPPING_TYPES = (
        (
            re.compile(r"(?:typing\.)?(?:[Ll]ist|[Ss]et|Sequence|Iterable|Iterator|Collection)\[(.+)\]"),
            (LIST,),
        ),
        (re.compile(r"(?:typing\.)?(?:[Dd]ict|Mapping|defaultdict)\[[\w.]+,(.+)\]"), (MAPPING,)),
        (re.compile(r"(?:\w+\.)?(?:ClassVar|Final|Optional)\[(.+?)(?:\|None)?\]"), ()),
        (re.compile(r"(?:\w+\.)?Annotated\[([\w.]+)(?:\|None)?,.+\]"), ()),
    )

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        # Each method's first parameter stands for its class, whose attributes it can set.
        self._classes_by_receiver: dict[tuple[Scope, str], Scope] = {}
        self._class_names: dict[Scope, str] = {}
        self._outer_names: set[tuple[Scope, str]] = set()
        # A variable that starts as None takes its class from the assignment that follows.
        self._placeholders: set[tuple[Scope, str]] = set()
        # The functions whose result is what their one `return` or `yield` gives, by their scopes.
        self._inferred: dict[Scope, Definition] = {}
        if arguments := parsed_arguments(source):
            self.scope.bind(PARSED_ARGUMENTS, arguments)

    def evaluate(self, node: Node | None) -> Reference:
        """Walk an expression, and return the reference that it amounts to."""
        raise NotImplementedError

    def note_binding(self, name: str, node: Node) -> None:
        """Note the place at which a name of the current scope is bound."""
        raise NotImplementedError

    def bind(self, node: Node, definition: Definition | None = None, *, is_none: bool = False) -> None:
        """Bind the name at `node` in the current scope."""
        name = self.text(node)
        if (self.scope, name) not in self._outer_names:
            self._bind_in(self.scope, name, definition or self.value(node), is_none)
            self.note_binding(name, node)

    def _bind_in(self, scope: Scope, name: str, definition: Definition, is_none: bool) -> None:
        earlier = scope.names.get(name)
        if is_none and not definition.is_declared:
            if earlier is None:
                scope.names[name] = definition
                self._placeholders.add((scope, name))
            elif (
                scope.kind != "class" and not _is_import(earlier) and (scope, name) not in self._placeholders
            ):
                self.reassign(name)
        elif earlier and (scope, name) in self._placeholders:
            self._placeholders.remove((scope, name))
            if definition.kind == "value":
                definition.line, definition.is_wrapped = earlier.line, True
            if definition.value and scope.kind == "function" and not definition.is_declared:
                definition.value = self.scoped(definition.value.then(INFERRED))
            scope.names[name] = definition
        elif earlier is None or not _import_the_same(earlier, definition):
            scope.bind(name, definition)

    def assign(
        self, target: Node | None, definition: Definition | None = None, *, is_none: bool = False
    ) -> None:
        """Bind whatever the target of an assignment names."""
        if target is None:
            return
        if target.type == "identifier":
            self.bind(target, definition, is_none=is_none)
        elif target.type == "attribute":
            owner, name = field(target, "object"), self.text(field(target, "attribute"))
            receiver = self.text(owner)
            holder = self.scope.holder_of(receiver)
            class_scope = self._classes_by_receiver.get((holder, receiver)) if holder else None
            if class_scope is None:
                self.module.assigned.add(name)
                self.walk(owner)
            else:
                self._bind_in(class_scope, name, definition or self.value(target), is_none)
        elif target.type in _PATTERNS or target.type in _SPLATS:
            for part in parts_of(target):
                self.assign(part)
        else:
            self.walk_children(target)

    def visit_assignment(self, node: Node) -> None:
        """Bind the target to the annotated type, or else to the value."""
        left, right, annotation = field(node, "left"), field(node, "right"), field(node, "type")
        kind = right.type if right else ""
        reference = self.evaluate(right)
        if left and left.type in _PATTERNS and kind in ("call", "await") and "*" not in self.text(left):
            self.call(reference.then(UNPACK), node, Arguments(len(parts_of(left))), node)
        # A value in a class's body may be a descriptor, a method or an enum's member.
        is_in_class = self.scope.kind == "class"
        definition = self.value(node, None if is_in_class else reference)
        # A plain value there mostly overrides a base's setting, unlike a field such as `Column()`.
        definition.is_forwarding = (
            is_in_class and annotation is None and kind != "call" and self.text(left).islower()
        )
        if annotation is not None:
            self._annotation(annotation)
            is_local = self.scope.kind == "function" and self.text(left).isidentifier()
            declared = self.instance_of(headers.without_none(annotation))
            if declared and not (is_local and kind == "call" and definition.value):
                definition = Definition("value", self.line(node), value=declared, is_declared=True)
        self.assign(left, definition, is_none=kind == "none")

    def _annotation(self, node: Node | None) -> None:
        """Record what an annotation needs of the imported modules.

        Python never evaluates the annotation of a local variable, and postpones the others under a future
        import and from 3.14 on. So it reads no variable, and only a type checker minds if it is broken.
        """
        pending = [node] if node and not self.outline and "." in self.text(node) else []
        while pending:
            part = pending.pop()
            if part.type != "attribute":
                pending += part.named_children
                continue
            reference = headers.dotted_reference(part)
            holder = self.scope.holder_of(reference.name)
            definition = holder.names[reference.name] if holder else None
            if definition and definition.value and definition.value.root == "import":
                self.use(definition.value.then(*reference.steps), part, "typing")

    def visit_type_alias_statement(self, node: Node) -> None:
        """Bind the name of a type alias."""
        name = self.text(node.named_children[0]).partition("[")[0]
        if name.isidentifier():
            self.scope.bind(name, self.value(node))
        else:
            # The grammar takes `type(self).count = 1` for such a statement too.
            self.module.assigned.add(name.rpartition(".")[2])

    def visit_global_statement(self, node: Node) -> None:
        """Note that the function may rebind these names of an outer scope."""
        for name in map(self.text, parts_of(node)):
            if self.scope is not self.module_scope:
                self._outer_names.add((self.scope, name))
            if node.type == "global_statement":
                self.module_scope.names.setdefault(name, self.value(node))
            self.reassign(name)

    visit_nonlocal_statement = visit_global_statement

    def visit_import_statement(self, node: Node) -> None:
        """Record and bind each module of `import a.b, c as d`."""
        for item in node.children_by_field_name("name"):
            specifier, alias = self.text(field(item, "name") or item), field(item, "alias")
            self._import(node, Reference("import", specifier), item)
            bound = specifier if alias else specifier.partition(".")[0]
            self.bind(alias or item.named_children[0], self.value(item, Reference("import", bound)))

    def visit_import_from_statement(self, node: Node) -> None:
        """Record and bind each name of `from a import b, c as d`."""
        specifier = self.text(field(node, "module_name")).replace(" ", "")
        self.use(Reference("import", specifier), node)
        items = node.children_by_field_name("name")
        if not items:
            self.module.stars.append(specifier)
        for item in items:
            alias = field(item, "alias")
            reference = Reference("import", specifier, (self.text(field(item, "name") if alias else item),))
            self._import(node, reference, item)
            self.bind(alias or item, self.value(item, reference))

    def _import(self, statement: Node, reference: Reference, item: Node) -> None:
        self.use(reference, item)
        if statement.parent is not None and statement.parent.type == "module":
            self.module.imports.append(Use(reference, self.line(item)))

    def visit_function_definition(self, node: Node) -> None:
        """Bind a function, and walk its body in a scope of its own."""
        name, text = self.text(field(node, "name")), self._code_of(field(node, "body"))
        decorators = headers.decorator_names(node)
        inferred = None
        if identifier := field(node, "name"):
            definition = self._describe_function(node, name, text, decorators)
            # The stubs of an overloaded function give way to its implementation.
            self.bind(identifier, definition, is_none="overload" in decorators)
            inferred = definition if _needs_inference(node, definition, text) else None
        with self.focused(node):
            # An outline needs a body only for its result, or if it may set an attribute or a global variable.
            may_set_attribute = self.scope in self._class_names and _MAY_SET_ATTRIBUTE.search(text)
            if not self.outline or inferred or "global " in text or may_set_attribute:
                self._walk_function(node, decorators, inferred)

    visit_lambda = visit_function_definition

    def _code_of(self, body: Node | None) -> str:
        """Return a function's body without its docstring, whose words and examples say nothing for sure."""
        first = body.child(0) if body and body.child_count else None
        if body and first and self.source.text.startswith((b'"""', b"'''"), first.start_byte):
            return self.source.excerpt(first.end_byte, body.end_byte)
        return self.text(body)

    def visit_return_statement(self, node: Node) -> None:
        """Walk what a function returns or yields, and note it if no annotation says what that is."""
        function, given = self._inferred.get(self.scope), parts_of(node)
        if function is None or len(given) != 1 or given[0].type == "none":
            self.walk_children(node)
            return
        result = self.evaluate(given[0])
        if (result.name, result.steps) == ("cls", (CALL,)):
            result = Reference("name", "cls")
        function.value = self.scoped(result.then(INFERRED))

    visit_yield = visit_return_statement

    def _walk_function(self, node: Node, decorators: set[str], inferred: Definition | None) -> None:
        self._annotation(field(node, "return_type"))
        outer, parameters = self.scope, parts_of(field(node, "parameters"))
        is_called_by_pytest = pytest_fixtures.takes_known_fixtures(node, decorators)
        variables = [
            (headers.parameter_name(each), self._parameter(each, is_called_by_pytest)) for each in parameters
        ]
        is_method = outer in self._class_names and "staticmethod" not in decorators
        with self.inside("function") as scope:
            if inferred:
                self._inferred[scope] = inferred
            if is_method and variables and variables[0][0].type == "identifier":
                receiver = variables[0][0]
                self._classes_by_receiver[scope, self.text(receiver)] = outer
                if self._is_plain_receiver(node, parameters[0], decorators):
                    # `cls` may be a subclass with another constructor. As an instance, it is not checked.
                    variables[0] = receiver, self._own_class(node, outer, SELF)
                    scope.bind(SUPER, self._own_class(node, outer, SUPER))
                else:
                    variables[0] = receiver, self.value(node)
            for variable, value in variables:
                if not variable.type.endswith("separator"):
                    self.assign(variable, value)
            self.walk(field(node, "body"))

    def _describe_function(self, node: Node, name: str, body: str, decorators: set[str]) -> Definition:
        annotation = headers.without_none(field(node, "return_type"))
        returned = self._returned(annotation, body)
        if not decorators.isdisjoint(headers.PROPERTY_DECORATORS):
            return Definition("value", self.line(node), value=returned, is_declared=True, is_property=True)
        is_forwarding = f".{name}(" in body or "override" in decorators
        definition = Definition("function", self.line(node), is_forwarding=is_forwarding)
        definition.is_abstract = "abstractmethod" in decorators
        if decorators == {"fixture"} and not pytest_fixtures.has_another_name(node):
            definition.is_fixture, definition.is_dynamic = True, pytest_fixtures.may_alter_its_result(body)
            # A fixture that gives a mock is often annotated with the class which that stands for.
            if not definition.is_dynamic:
                definition.value = self.instance_of(pytest_fixtures.given_type(annotation))
        if not decorators.isdisjoint(headers.REPLACING_DECORATORS):
            return definition
        parameters = field(node, "parameters")
        definition.is_wrapped = not decorators <= headers.TRANSPARENT_DECORATORS
        definition.last_line = self.source.line_at((parameters or node).end_byte - 1)
        definition.signature = headers.signature_of(parameters)
        if "yield" not in body or not re.search(r"\byield\b", body):
            definition.is_async = self.source.text.startswith(b"async", node.start_byte)
            definition.value = returned
            # Even a decorator with a familiar name, such as `cache`, may make a function async.
            if not definition.is_async and decorators <= {"staticmethod", "classmethod"}:
                # Sync and async clients often share methods, which pass on what their subclass gives.
                definition.has_plain_result = (
                    results.has_plain_result(annotation) and "return self." not in body
                )
            definition.result_count = results.result_count(node, body)
            definition.handles_awaitables = results.handles_awaitables(annotation, body)
            if annotation in ("", "None") and not definition.is_abstract:
                definition.returns_nothing = results.returns_nothing(node, body)
        if self.scope.kind == "class" and "staticmethod" not in decorators:
            definition.receiver = "class" if "classmethod" in decorators else "instance"
        return definition

    def _returned(self, annotation: str, body: str) -> Reference | None:
        """Return what a function is declared to give."""
        if PARSED_ARGUMENTS in self.module.members and re.search(r"return \w+\.parse_args\(\w*\)\Z", body):
            return Reference("name", PARSED_ARGUMENTS)
        if annotation == "Self":
            owner = self._class_names.get(self.scope)
            return self.scoped(Reference("name", owner, (INSTANCE,)), self.scope.parent) if owner else None
        return self.instance_of(annotation) if annotation else None

    @cached_property
    def _parametrized(self) -> set[str]:
        return pytest_fixtures.parametrized_names(self.source)

    def _parameter(self, node: Node, is_called_by_pytest: bool) -> Definition:
        if node.type == "identifier":
            name = self.text(node)
            if not is_called_by_pytest or name in self._parametrized:
                return self.value(node)
            fixture = Reference("name", name, (FIXTURE,))
            self.use(fixture, node, "guess")
            return self.value(node, fixture)
        annotation = field(node, "type")
        self.walk(None if self.outline else field(node, "value"))
        self._annotation(annotation)
        return Definition("value", self.line(node), value=self.instance_of(headers.without_none(annotation)))

    def _is_plain_receiver(self, method: Node, parameter: Node, decorators: set[str]) -> bool:
        """Tell whether a parameter is `self` or `cls`. An annotated one says that its class is a mixin."""
        if parameter.type != "identifier" or method.type == "lambda":
            return False
        is_usual = "classmethod" in decorators or self.text(parameter) == "self"
        return is_usual and self.text(field(method, "name")) != "__new__"

    def _own_class(self, method: Node, class_scope: Scope, step: str) -> Definition:
        reference = Reference("name", self._class_names[class_scope], (step,))
        return Definition("value", self.line(method), value=self.scoped(reference, class_scope.parent))

    def visit_class_definition(self, node: Node) -> None:
        """Bind a class, with the attributes that its body and its methods set."""
        name, body = field(node, "name"), field(node, "body")
        if name is None or body is None:
            return
        decorators = headers.decorator_names(node)
        definition = Definition("class", self.line(node), self.source.line_at(body.start_byte) - 1)
        for base in parts_of(field(node, "superclasses")):
            if base.type != "keyword_argument":
                generic = field(base, "value") if base.type == "subscript" else base
                definition.bases.append(self.scoped(headers.dotted_reference(generic)))
            elif not self.text(base).endswith(("ABCMeta", "True", "False")):
                definition.is_dynamic = True
        definition.is_dynamic |= not decorators <= headers.PLAIN_CLASS_DECORATORS
        self.walk(None if self.outline else field(node, "superclasses"))
        with self.inside("class") as scope:
            self._class_names[scope] = self.text(name)
            self.walk(body)
        members = definition.members = scope.names
        has_hook = any(each in members for each in _DYNAMIC_METHODS)
        text = self.text(body)
        definition.is_dynamic |= has_hook or _takes_any_attribute(text)
        definition.is_handed_over = _HANDS_ITSELF_OVER.search(text) is not None
        if constructor := constructor_from_fields(self.source, node, "dataclass" in decorators):
            members.setdefault("__init__" if constructor.is_generated else FIELDS, constructor)
        self.bind(name, definition)


def _is_import(definition: Definition) -> bool:
    return definition.value is not None and definition.value.root == "import"


def _import_the_same(first: Definition, second: Definition) -> bool:
    """Tell whether these are two ways to one thing, as `from .a import b` and `from a import b` are."""
    if first.value is None or second.value is None or not (_is_import(first) and _is_import(second)):
        return False
    shorter, longer = sorted((f".{each.name.lstrip('.')}" for each in (first.value, second.value)), key=len)
    return longer.endswith(shorter) and first.value.steps == second.value.steps != ()


def _needs_inference(node: Node, function: Definition, body: str) -> bool:
    """Tell whether only its code says what a function gives, and whether that can be followed."""
    if function.value is not None or function.is_wrapped:
        return False
    if not function.is_fixture:
        is_called_plainly = function.signature is not None or function.is_property
        if not is_called_plainly or field(node, "return_type") or "yield" in body:
            return False
    return results.has_one_named_result(body)


def _takes_any_attribute(body: str) -> bool:
    """Tell whether a class sets attributes by computed names, or is a model that allows extra fields."""
    # The plain searches are far quicker than the patterns, and rule out most classes.
    if "extra" in body and re.search(r"extra\W+allow", body):
        return True
    may_set_any = any(word in body for word in ("setattr", "__dict__", "vars(", "locals(", "__class__ ="))
    return may_set_any and _DYNAMIC_CLASS.search(body) is not None
