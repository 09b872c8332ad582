"""Extracts what a JavaScript or TypeScript file defines: its variables, functions, classes and objects."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.declarations import TypeWalker
from pullgate.analysis.languages.javascript.exports import bound_names
from pullgate.analysis.languages.javascript.hooks import FUNCTIONS
from pullgate.analysis.references.extraction import Scope
from pullgate.analysis.references.facts import (
    ELEMENT,
    INSTANCE,
    SELF,
    SUPER,
    Definition,
    Parameter,
    Reference,
    Signature,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

RESULT = "<result>"
"""Inside a function, this name stands for the type that it is declared to return."""
_DYNAMIC_CLASS = re.compile(r"\.(?:assign|definePropert\w+)\(\s*this\b|\bthis\[[^\n]*\]\s*=[^=]|new Proxy\(")
_ASSIGNED_TO_THIS = re.compile(r"\b(?:this|self|that)\.([\w$]+)\s*(?:\?\?|\|\|)?=[^=]")
_HANDS_ITSELF_OVER = re.compile(r"[\n;{][ \t]*+\w++\(this[,)]")
_ASSIGNMENT = re.compile(r"(?<![\w$.])([\w$.]++) (?:\?\?|\|\|)?= ([^;\n]*)")
_NEW_OBJECT = re.compile(r"new ([\w.]+)\([^()]*\)?")
_COMPONENT_TYPE = re.compile(r":\s*(?:React\.)?(?:FC|FunctionComponent|Component|ParentComponent)<")
# With one of these, a constructor's parameter is also a field of its class.
_MAKES_A_FIELD = ("accessibility_modifier", "override_modifier", "readonly")
# These give back a function that takes the same arguments as the one that they are given.
_TRANSPARENT_WRAPPERS = ("memo", "React.memo", "useCallback", "React.useCallback")


class DefinitionWalker(TypeWalker):
    """Handles the constructs that bind names. `references.Extractor` adds the expressions that use them."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self.class_scope: Scope | None = None
        self.ready_at: dict[tuple[Scope, str], int] = {}
        """Where each `let`, `const` or `class` can first be read, which is the end of its declaration."""

    def describe(self, value: Node | None, place: Node) -> Definition:
        """Walk an expression, and describe the variable at `place` that is bound to it."""
        if value is None:
            return self.value(place)
        if value.type in FUNCTIONS:
            return self.function(value)
        if value.type == "class":
            return self._class(value)
        if value.type == "object":
            return self._object(value)
        if value.type == "as_expression" and value.children[-1].type == "const":
            return self.describe(value.named_children[0], place)
        if value.type == "call_expression" and self.text(value.children[0]) in _TRANSPARENT_WRAPPERS:
            arguments = parts_of(field(value, "arguments"))
            if arguments and not field(value, "type_arguments"):
                for argument in arguments[1:]:
                    self.walk(argument)
                return self.describe(arguments[0], place)
        self.walk(value)
        if value.type == "as_expression":
            return self.typed(value.children[-1], place)
        if types := field(value, "type_arguments"):
            callee = self.text(field(value, "function", "constructor"))
            if value.type == "new_expression" and callee in ("Map", "Set"):
                held = self.instance_of("".join(f"{callee}{self.text(types)}".split()))
                return Definition("value", self.line(place), value=held)
            if callee.endswith("forwardRef") and len(parts_of(types)) == 2:
                props = self.parameter_type(parts_of(types)[1], place)
                return Definition("function", self.line(place), parameter_types=[props])
        return self.value(place, self.reference(value))

    def visit_lexical_declaration(self, node: Node) -> None:
        """Bind the variables of `const`, `let` or `var`."""
        is_var = node.type == "variable_declaration"
        scope = function_around(self.scope) if is_var else self.scope
        for declarator in parts_of(node):
            name, value = field(declarator, "name"), field(declarator, "value")
            definition = self.describe(value, declarator)
            if annotation := field(declarator, "type"):
                definition = self._annotated(annotation, declarator, definition)
                self.note_literal(self.typed(annotation, declarator).value, value)
            if name is not None and name.type == "identifier":
                scope.bind(self.text(name), definition)
                self.note_schema(self.text(name), value)
            elif name is not None:
                self._destructure(name, definition.value, scope)
                self._type_state(name, value, scope)
            for bound in () if is_var else bound_names(name):
                self.ready_at[scope, self.text(bound)] = value.end_byte if value else declarator.end_byte

    visit_variable_declaration = visit_lexical_declaration

    def note_literal(self, expected: Reference | None, value: Node | None) -> None:
        """Record that a value, if it is an object literal, has to fit a type."""
        raise NotImplementedError

    def _annotated(self, annotation: Node, place: Node, value: Definition) -> Definition:
        """Describe a variable with a type. A component's type says which props its function takes."""
        if value.kind != "function" or not _COMPONENT_TYPE.match(self.text(annotation)):
            return self.typed(annotation, place)
        props = parts_of(field(annotation.children[-1], "type_arguments"))[:1]
        value.signature, value.parameter_types = None, [self.parameter_type(each, place) for each in props]
        return value

    def _type_state(self, pattern: Node, call: Node | None, scope: Scope) -> None:
        """Give the first variable of `const [cart, setCart] = useState<Cart>()` its type."""
        types = parts_of(field(call, "type_arguments")) if pattern.type == "array_pattern" else []
        first = pattern.children[1]
        if (
            types
            and first.type == "identifier"
            and self.text(field(call, "function")).endswith(("useState", "createStore"))
        ):
            scope.names[self.text(first)] = self.typed(types[0], first)

    def _destructure(self, pattern: Node, whole: Reference | None, scope: Scope) -> None:
        for part in parts_of(pattern):
            key, target = field(part, "key") or part, field(part, "value") or part
            is_plain = key.type.endswith(("property_identifier", "identifier_pattern"))
            if whole and pattern.type == "object_pattern" and is_plain and "identifier" in target.type:
                self.use(whole.then(self.text(key)), part)
                scope.bind(self.text(target), self.value(part, whole.then(self.text(key))))
            else:
                for name in bound_names(part):
                    scope.bind(self.text(name), self.value(name))

    def visit_statement_block(self, node: Node) -> None:
        """Walk a construct that has a scope of its own, and bind the variable of a loop or a `catch`."""
        outer = self.scope
        self.scope = Scope("block", outer)
        variable = None if node.type == "statement_block" else field(node, "left", "parameter")
        if variable and variable.type == "identifier" and self.text(field(node, "operator")) == "of":
            element = self.reference(field(node, "right")).then(ELEMENT)
            self.scope.bind(self.text(variable), self.value(variable, element))
        elif variable:
            for name in bound_names(variable):
                self.scope.bind(self.text(name), self.value(name))
        self.walk_children(node)
        self.scope = outer

    visit_for_statement = visit_for_in_statement = visit_statement_block
    visit_catch_clause = visit_switch_body = visit_statement_block

    def visit_function_declaration(self, node: Node) -> None:
        """Bind a named function."""
        self.scope.bind(self.text(field(node, "name")), self.function(node))

    visit_generator_function_declaration = visit_function_declaration

    def visit_arrow_function(self, node: Node) -> None:
        """Walk a function that is not bound to a name."""
        self.function(node)

    visit_function_expression = visit_generator_function = visit_method_definition = visit_arrow_function

    def function(
        self, node: Node, this: Definition | None = None, first: Definition | None = None
    ) -> Definition:
        """Walk a function and describe it.

        `this` is given for a class's method, and `first` for a callback whose first argument is known.
        """
        listed = field(node, "parameters")
        parameters = parts_of(listed) if listed else list(filter(None, [field(node, "parameter")]))
        name, body = self.text(field(node, "name")), field(node, "body")
        tokens = {child.type for child in node.children}
        is_callback = node.parent is not None and node.parent.type == "arguments"
        with self.inside("function"):
            self.bind_type_parameters(node)
            definition = self.header(node, parameters, is_async="async" in tokens and "*" not in tokens)
            # Nothing can call a function that is an argument by a name, so less needs to be known of it.
            if not is_callback:
                text = self.text(body)
                definition.is_forwarding = "override_modifier" in tokens or (
                    bool(name) and f".{name}(" in text
                )
                definition.signature = definition.signature or self._untyped_signature(parameters, text)
                if not field(node, "return_type"):
                    definition.members = self._returned_keys(body)
                    definition.value = self._returned_instance(body, text) if "*" not in tokens else None
            with self.focused(node, is_callback=is_callback):
                if not self.outline or name == "constructor":
                    self._bind_parameters(node, name, parameters, this, first)
                    declared = definition.value if field(node, "return_type") else None
                    self.scope.bind(RESULT, Definition("value", self.line(node), value=declared))
                    self.walk(body)
        return definition

    def _bind_parameters(
        self, node: Node, name: str, parameters: list[Node], this: Definition | None, first: Definition | None
    ) -> None:
        scope = self.scope
        if node.type != "arrow_function":
            scope.bind("this", this or self.value(node))
        if node.type == "function_expression" and name:
            scope.bind(name, self.value(node))
        for parameter in parameters:
            pattern, annotation = field(parameter, "pattern") or parameter, field(parameter, "type")
            is_known = first is not None and annotation is None and parameter == parameters[0]
            definition = first if first and is_known else self._parameter(annotation, pattern)
            if pattern.type == "identifier":
                scope.bind(self.text(pattern), definition)
            elif pattern.type == "object_pattern":
                self._destructure(pattern, definition.value, scope)
            else:
                for bound in bound_names(parameter):
                    scope.bind(self.text(bound), self.value(bound))

    def _parameter(self, annotation: Node | None, pattern: Node) -> Definition:
        """Describe a parameter's variable. A type that is written in place gets a name of its own."""
        declared = self.parameter_type(annotation, pattern)
        if not declared.is_type:
            return declared
        name = f"{self.text(pattern) if pattern.type == 'identifier' else 'props'}@"
        self.scope.bind(name, declared)
        return self.value(pattern, Reference("name", name, (INSTANCE,)))

    def _untyped_signature(self, parameters: list[Node], body: str) -> Signature:
        """Read the parameters of plain JavaScript, which needs only those that it looks into untested."""
        found = []
        for parameter in parameters:
            name = self.text(field(parameter, "left") or parameter)
            if parameter.type != "rest_pattern":
                is_required = parameter.type == "identifier" and _is_looked_into(name, body)
                is_required |= parameter.type == "object_pattern"
                found.append(Parameter(name if name.isidentifier() else "{…}", is_required, by_keyword=False))
        return Signature(tuple(found), takes_any_count=True)

    def _returned_instance(self, body: Node | None, text: str) -> Reference | None:
        """Describe the result of a function that returns nothing but an object which it makes with `new`."""
        if body is None or "new " not in text:
            return None
        last = next(reversed(parts_of(body)), None)
        if last is None or last.type != "return_statement" or not parts_of(last):
            return None
        returned = self.text(parts_of(last)[0])
        if text.count("return ") != text.count(f"return {returned}"):
            return None
        values = {returned}
        if parts_of(last)[0].type != "new_expression":
            # The object may be kept in a variable first, or in a field as a singleton is.
            values = {each[2] for each in _ASSIGNMENT.finditer(text) if each[1] == returned}
        made = _NEW_OBJECT.fullmatch(values.pop()) if len(values) == 1 else None
        return self.instance_of(made[1]) if made else None

    def _returned_keys(self, body: Node | None) -> dict[str, Definition]:
        """Describe the object literal with which a function ends, as a hook or a factory does."""
        returned = body
        while returned and returned.type in (
            "statement_block",
            "return_statement",
            "parenthesized_expression",
        ):
            returned = next(reversed(parts_of(returned)), None)
        parts = parts_of(returned) if returned and returned.type == "object" else []
        if any(part.type == "spread_element" for part in parts):
            return {}
        return {self.string(field(part, "key", "name") or part): self.value(part) for part in parts}

    def visit_class_declaration(self, node: Node) -> None:
        """Bind a named class."""
        name = self.text(field(node, "name"))
        self.scope.bind(name, self._class(node))
        self.ready_at[self.scope, name] = node.start_byte

    visit_abstract_class_declaration = visit_class_declaration

    def visit_class(self, node: Node) -> None:
        """Walk a class that is not bound to a name."""
        self._class(node)

    def _class(self, node: Node) -> Definition:
        body = field(node, "body") or node
        definition = Definition("class", self.line(node), self.line(body))
        for heritage in (child for child in node.named_children if child.type == "class_heritage"):
            for clause in (part for part in parts_of(heritage) if part.type != "implements_clause"):
                base = field(clause, "value") if clause.type == "extends_clause" else clause
                definition.bases.append(self.scoped(self.reference(base)))
        text = self.text(body)
        definition.is_dynamic = _DYNAMIC_CLASS.search(text) is not None
        definition.is_handed_over = _HANDS_ITSELF_OVER.search(text) is not None
        outer, members = self.class_scope, Scope("class", None)
        self.class_scope, definition.members = members, members.names
        # Methods reach their class by its name, so that an interface which is merged into it counts.
        name = self.text(field(node, "name")) if node.type != "class" else ""
        this = self.value(node, Reference("name", name, (SELF,)) if name else None)
        with self.inside("function") as scope:
            self.bind_type_parameters(node)
            scope.bind("this", this)
            scope.bind("super", self.value(node, Reference("name", name, (SUPER,)) if name else None))
            for member in parts_of(body):
                definition.is_dynamic |= member.type == "index_signature" or self._returns_another(member)
                self._member(member, members, this)
        for found in _ASSIGNED_TO_THIS.finditer(text):
            line = (
                self.line(body) + text.count("\n", 0, found.start()) if found[1] not in members.names else 0
            )
            members.names.setdefault(found[1], Definition("value", line))
        self.class_scope = outer
        return definition

    def _returns_another(self, member: Node) -> bool:
        """Tell whether a member is a constructor that ends by returning some other object."""
        if self.text(field(member, "name")) != "constructor":
            return False
        statements = parts_of(field(member, "body"))
        return bool(statements) and re.match(r"return (?!this\b)", self.text(statements[-1])) is not None

    def _member(self, member: Node, members: Scope, this: Definition) -> None:
        name = self.string(field(member, "name", "property"))
        if member.type == "method_definition":
            definition = self.function(member, this)
            tokens = {child.type for child in member.children}
            previous = member.prev_named_sibling
            is_decorated = "decorator" in tokens or (previous is not None and previous.type == "decorator")
            if is_decorated or not tokens.isdisjoint(("get", "set")):
                definition = self.value(member)
                definition.is_property = "get" in tokens
            for parameter in parts_of(field(member, "parameters")) if name == "constructor" else ():
                if any(child.type in _MAKES_A_FIELD for child in parameter.children):
                    field_name = self.text(field(parameter, "pattern"))
                    members.bind(field_name, self.typed(field(parameter, "type"), parameter))
        else:
            definition = self.describe(field(member, "value"), member)
            if annotation := field(member, "type"):
                definition = self.typed(annotation, member)
        members.bind(name, definition)

    def _object(self, node: Node) -> Definition:
        members = Scope("class", None)
        definition = Definition("object", self.line(node), members=members.names)
        for part in parts_of(node):
            key = field(part, "key", "name")
            if part.type == "shorthand_property_identifier":
                members.bind(self.text(part), self.value(part, self.reference(part)))
            elif key is None or key.type == "computed_property_name":
                definition.is_dynamic = True
                self.walk(part)
            elif part.type == "pair":
                member = self.describe(field(part, "value"), part)
                # Nested data is filled in and swapped too freely to be checked.
                members.bind(self.string(key), self.value(part) if member.kind == "object" else member)
            else:
                is_accessor = any(child.type in ("get", "set") for child in part.children)
                method = self.function(part)
                members.bind(self.string(key), self.value(part) if is_accessor else method)
        definition.is_dynamic |= not members.names
        return definition


def function_around(scope: Scope) -> Scope:
    """Return the function or module to which a block belongs."""
    while scope.kind == "block" and scope.parent:
        scope = scope.parent
    return scope


def _is_looked_into(name: str, body: str) -> bool:
    """Tell whether a function's first mention of a parameter would throw if that were undefined."""
    position = body.find(name)
    while position >= 0:
        before, after = body[position - 1 : position], body[position + len(name) : position + len(name) + 1]
        if not (before.isalnum() or before in "._$" or after.isalnum() or after in "_$:"):
            return after in ".[("
        position = body.find(name, position + 1)
    return False
