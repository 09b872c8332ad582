"""Extracts a JavaScript or TypeScript file's definitions and references for the repository index."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.exports import ModuleWalker, bound_names
from pullgate.analysis.languages.javascript.hooks import FUNCTIONS, HOOK_NAME, why_conditional
from pullgate.analysis.references.extraction import Scope
from pullgate.analysis.references.facts import (
    CONSUME,
    SELF,
    Arguments,
    Definition,
    Flaw,
    Parameter,
    Reference,
    Signature,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_DYNAMIC_CLASS = re.compile(r"\.(?:assign|definePropert\w+)\(\s*this\b|\bthis\[[^\n]*\]\s*=[^=]|new Proxy\(")
_ASSIGNED_TO_THIS = re.compile(r"\b(?:this|self|that)\.([\w$]+)\s*(?:\?\?|\|\|)?=[^=]")
_NULLISH = re.compile(r"^:|\s|\|\s*(?:null|undefined)\b")
_PROMISE = re.compile(r"Promise<(.*)>")
_EXPECTS_FAILURE = re.compile(r"toThrow|\.throws?\b|\.rejects\b")
_TESTS_ITS_CALLBACK = ("filter", "some", "every")
_REACT = ("react", "preact/hooks", "react-native", "react-dom")


class Extractor(ModuleWalker):
    """Walks one JavaScript or TypeScript file."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self._class_scope: Scope | None = None
        # A `let`, `const` or `class` can't be read until the end of its declaration.
        self._ready_at: dict[tuple[Scope, str], int] = {}
        self._reads: list[tuple[Scope, Node]] = []
        self._hook_calls: list[Node] = []

    def finish(self) -> None:
        """Find the variables that are read too early, and the hooks that are called conditionally."""
        super().finish()
        for scope, node in self._reads:
            name = self.text(node)
            holder = scope.holder_of(name)
            is_early = holder is not None and node.start_byte < self._ready_at.get((holder, name), 0)
            if is_early and holder and _function_of(holder) is _function_of(scope):
                message = f"`{name}` is read before its declaration, which throws a ReferenceError."
                self.module.flaws.append(Flaw(self.line(node), message))
        for call in self._hook_calls if not self.imported.isdisjoint(_REACT) else ():
            if reason := why_conditional(call):
                name = self.text(field(call, "function"))
                message = f"The hook `{name}` is called {reason}, but React needs it on every render."
                self.module.flaws.append(Flaw(self.line(call), message, "warning"))

    def describe(self, value: Node | None, place: Node) -> Definition:
        """Walk an expression, and describe the variable at `place` that is bound to it."""
        if value is None:
            return self.value(place)
        if value.type in FUNCTIONS:
            return self._function(value)
        if value.type == "class":
            return self._class(value)
        if value.type == "object":
            return self._object(value)
        if value.type == "as_expression" and value.children[-1].type == "const":
            return self.describe(value.named_children[0], place)
        self.walk(value)
        return self.value(place, self.reference(value))

    def _typed(self, annotation: Node | None, place: Node) -> Definition:
        declared = self.instance_of(_NULLISH.sub("", self.text(annotation)))
        return Definition("value", self.line(place), value=declared, is_declared=declared is not None)

    def visit_lexical_declaration(self, node: Node) -> None:
        """Bind the variables of `const`, `let` or `var`."""
        is_var = node.type == "variable_declaration"
        scope = _function_of(self.scope) if is_var else self.scope
        for declarator in parts_of(node):
            name, value = field(declarator, "name"), field(declarator, "value")
            definition = self.describe(value, declarator)
            if annotation := field(declarator, "type"):
                definition = self._typed(annotation, declarator)
            if name is not None and name.type == "identifier":
                scope.bind(self.text(name), definition)
            elif name is not None:
                self._destructure(name, self.reference(value), scope)
            for bound in () if is_var else bound_names(name):
                self._ready_at[scope, self.text(bound)] = value.end_byte if value else declarator.end_byte

    visit_variable_declaration = visit_lexical_declaration

    def _destructure(self, pattern: Node, whole: Reference, scope: Scope) -> None:
        for part in parts_of(pattern):
            key, target = field(part, "key") or part, field(part, "value") or part
            is_plain = key.type.endswith(("property_identifier", "identifier_pattern"))
            if pattern.type == "object_pattern" and is_plain and "identifier" in target.type:
                self.use(whole.then(self.text(key)), part)
                scope.bind(self.text(target), self.value(part, whole.then(self.text(key))))
            else:
                for name in bound_names(part):
                    scope.bind(self.text(name), self.value(name))

    def visit_statement_block(self, node: Node) -> None:
        """Walk a construct that has a scope of its own, and bind the variable of a loop or a `catch`."""
        with self.inside("block") as scope:
            for name in bound_names(field(node, "left", "parameter")):
                scope.bind(self.text(name), self.value(name))
            self.walk_children(node)

    visit_for_statement = visit_for_in_statement = visit_statement_block
    visit_catch_clause = visit_switch_body = visit_statement_block

    def visit_function_declaration(self, node: Node) -> None:
        """Bind a named function."""
        self.scope.bind(self.text(field(node, "name")), self._function(node))

    visit_generator_function_declaration = visit_function_declaration

    def visit_arrow_function(self, node: Node) -> None:
        """Walk a function that is not bound to a name."""
        self._function(node)

    visit_function_expression = visit_generator_function = visit_method_definition = visit_arrow_function

    def _function(self, node: Node, this: Definition | None = None) -> Definition:
        """Walk a function and describe it. `this` is given for a class's method."""
        listed = field(node, "parameters")
        parameters = parts_of(listed) if listed else list(filter(None, [field(node, "parameter")]))
        tokens = {child.type for child in node.children}
        name, body = self.text(field(node, "name")), field(node, "body")
        returned = _NULLISH.sub("", self.text(field(node, "return_type")))
        is_async = "async" in tokens and "*" not in tokens
        if is_async and (promised := _PROMISE.fullmatch(returned)):
            returned = promised[1]
        definition = Definition(
            "function",
            self.line(node),
            self.source.line_at((listed or node).end_byte - 1),
            value=self.instance_of(returned),
            signature=None if self.source.language == "javascript" else self._signature(parameters),
            is_async=is_async,
            is_forwarding="override_modifier" in tokens or (bool(name) and f".{name}(" in self.text(body)),
        )
        with self.focused(node):
            if not self.outline or name == "constructor":
                self._walk_function(node, name, parameters, this)
        return definition

    def _walk_function(self, node: Node, name: str, parameters: list[Node], this: Definition | None) -> None:
        with self.inside("function") as scope:
            if node.type != "arrow_function":
                scope.bind("this", this or self.value(node))
            if node.type == "function_expression" and name:
                scope.bind(name, self.value(node))
            for parameter in parameters:
                is_plain = (field(parameter, "pattern") or parameter).type == "identifier"
                annotation = field(parameter, "type") if is_plain else None
                for bound in bound_names(parameter):
                    scope.bind(self.text(bound), self._typed(annotation, bound))
            self.walk(field(node, "body"))

    def _signature(self, parameters: list[Node]) -> Signature:
        """Read a TypeScript function's parameters. In JavaScript, any of them may be left out."""
        found: list[Parameter] = []
        for parameter in parameters:
            name = self.text(field(parameter, "pattern") or parameter)
            if name.startswith("..."):
                return Signature(tuple(found), takes_any_count=True)
            may_be_void = re.search(r"(?:^:|\|)\s*void\b", self.text(field(parameter, "type"))) is not None
            is_optional = parameter.type == "optional_parameter" or field(parameter, "value") is not None
            if name != "this":
                shown = name if name.isidentifier() else "{…}"
                found.append(Parameter(shown, not (is_optional or may_be_void), by_keyword=False))
        return Signature(tuple(found))

    def visit_class_declaration(self, node: Node) -> None:
        """Bind a named class."""
        name = self.text(field(node, "name"))
        self.scope.bind(name, self._class(node))
        self._ready_at[self.scope, name] = node.start_byte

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
        outer, members = self._class_scope, Scope("class", None)
        self._class_scope, definition.members = members, members.names
        # Methods reach their class by its name, so that an interface which is merged into it counts.
        name = self.text(field(node, "name")) if node.type != "class" else ""
        this = self.value(node, Reference("name", name, (SELF,)) if name else None)
        with self.inside("function") as scope:
            scope.bind("this", this)
            for member in parts_of(body):
                self._member(member, members, this)
        for found in _ASSIGNED_TO_THIS.finditer(text):
            line = (
                self.line(body) + text.count("\n", 0, found.start()) if found[1] not in members.names else 0
            )
            members.names.setdefault(found[1], Definition("value", line))
        self._class_scope = outer
        return definition

    def _member(self, member: Node, members: Scope, this: Definition) -> None:
        name = self.string(field(member, "name", "property"))
        if member.type == "method_definition":
            definition = self._function(member, this)
            tokens = {child.type for child in member.children}
            previous = member.prev_named_sibling
            is_decorated = "decorator" in tokens or (previous is not None and previous.type == "decorator")
            if is_decorated or not tokens.isdisjoint(("get", "set")):
                definition = self.value(member)
            for parameter in parts_of(field(member, "parameters")) if name == "constructor" else ():
                if re.match(r"(?:@.*)?(?:public|private|protected|readonly)\b", self.text(parameter)):
                    field_name = self.text(field(parameter, "pattern"))
                    members.bind(field_name, self._typed(field(parameter, "type"), parameter))
        else:
            definition = self.describe(field(member, "value"), member)
            if annotation := field(member, "type"):
                definition = self._typed(annotation, member)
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
                method = self._function(part)
                members.bind(self.string(key), self.value(part) if is_accessor else method)
        definition.is_dynamic |= not members.names
        return definition

    def visit_enum_declaration(self, node: Node) -> None:
        """Bind an enum with its members."""
        members = {
            self.string(field(each, "name") or each): self.value(each)
            for each in parts_of(field(node, "body"))
        }
        self.scope.bind(
            self.text(field(node, "name")), Definition("object", self.line(node), members=members)
        )

    def visit_interface_declaration(self, node: Node) -> None:
        """Bind a name that TypeScript declares without code, and of which nothing more is recorded."""
        self.scope.bind(self.text(field(node, "name")), self.value(node))

    visit_type_alias_declaration = visit_function_signature = visit_interface_declaration
    visit_internal_module = visit_module = visit_interface_declaration

    def visit_ambient_declaration(self, node: Node) -> None:
        """Note the members that `declare module` adds to another file's classes."""
        self.module.assigned.update(re.findall(r"([\w$]+)\??[:(<]", self.text(node)))
        for part in parts_of(node):
            declarators = parts_of(part) if part.type.endswith(("l_declaration", "e_declaration")) else []
            for each in (part, *declarators):
                self.scope.bind(self.text(field(each, "name")), self.value(each))

    def visit_type_annotation(self, node: Node) -> None:
        """Skip a type, in which a name is not read at run time."""

    visit_type_arguments = visit_type_query = visit_type_parameters = visit_type_annotation
    visit_function_type = visit_object_type = visit_tuple_type = visit_type_annotation
    visit_constructor_type = visit_nested_type_identifier = visit_jsx_closing_element = visit_type_annotation

    def visit_jsx_opening_element(self, node: Node) -> None:
        """Walk a tag's attributes. Its name may be an HTML element's, which is no variable."""
        name = field(node, "name")
        for child in node.named_children:
            if child != name or child.type != "identifier":
                self.walk(child)

    visit_jsx_self_closing_element = visit_jsx_opening_element

    def visit_assignment_expression(self, node: Node) -> None:
        """Note what an assignment exports, adds to an object, or rebinds."""
        left, right = field(node, "left"), field(node, "right")
        if left is None or self.assign_export(left, right):
            return
        owner, name = field(left, "object"), self.text(field(left, "property"))
        if owner is not None and owner.type == "this" and name and self._class_scope is not None:
            definition = self.describe(right, left)
            if definition.kind == "object" or self.text(right).startswith(f"this.{name}.bind("):
                self._class_scope.names.setdefault(name, self.value(left))
            else:
                self._class_scope.bind(name, definition)
            return
        if left.type == "member_expression":
            self.module.assigned.add(name)
        elif left.type == "subscript_expression":
            self.module.patched.append(self.scoped(self._without_prototype(owner)))
        for bound in bound_names(left):
            self.reassign(self.text(bound))
        self.walk(owner)
        self.walk(right)

    visit_augmented_assignment_expression = visit_assignment_expression

    def _without_prototype(self, node: Node | None) -> Reference:
        is_prototype = self.text(field(node, "property")) == "prototype"
        return self.reference(field(node, "object") if is_prototype else node)

    def visit_call_expression(self, node: Node) -> None:
        """Record a call."""
        callee, listed = field(node, "function", "constructor"), field(node, "arguments")
        if specifier := self.loaded_by(node, "require") or self.loaded_by(node, "import"):
            self.imported.add(specifier)
            self.use(Reference("import", specifier), node)
            return
        arguments = parts_of(listed)
        method = field(callee, "property")
        is_optional = any(child.type in ("optional_chain", "?.") for child in node.children)
        unpacks = any(each.type == "spread_element" for each in arguments)
        is_tagged_template = listed is not None and listed.type != "arguments"
        count = 0 if is_tagged_template else sum(each.type != "spread_element" for each in arguments)
        with self.within("guarded" if is_optional else "plain"):
            self.use(
                self.reference(node), method or node, Arguments(count, (), unpacks or is_tagged_template)
            )
        name = self.text(method or callee)
        if name in ("assign", "defineProperty", "defineProperties") and arguments:
            self.module.patched.append(self.scoped(self._without_prototype(arguments[0])))
        if HOOK_NAME.fullmatch(name) and HOOK_NAME.fullmatch(self.text(callee)):
            self._hook_calls.append(node)
        if method is not None and arguments:
            self._check_callback(name, method, arguments[0])
        with self.within("guarded" if _EXPECTS_FAILURE.search(f".{name}") else "plain"):
            self.walk(field(callee, "object") if method else callee)
            self.walk(listed)

    visit_new_expression = visit_call_expression

    def _check_callback(self, method: str, place: Node, callback: Node) -> None:
        if callback.type not in FUNCTIONS or callback.children[0].type != "async":
            return
        if method == "forEach" and "await " in self.text(callback):
            message = "`forEach` doesn't wait for an async callback, so the code after it runs first."
            self.module.flaws.append(Flaw(self.line(place), message, "warning"))
        elif method in _TESTS_ITS_CALLBACK:
            message = f"`{method}` takes the promise of an async callback for true, whatever it resolves to."
            self.module.flaws.append(Flaw(self.line(place), message, "warning"))

    def visit_member_expression(self, node: Node) -> None:
        """Record the use of a property."""
        self.use(self.reference(node), field(node, "property") or node)
        self.walk(field(node, "object"))

    def visit_if_statement(self, node: Node) -> None:
        """Walk a construct that tests a value, which may be a test for whether a property exists."""
        self._test(field(node, "condition", "argument"))
        self.walk_children(node)

    visit_while_statement = visit_ternary_expression = visit_unary_expression = visit_if_statement

    def visit_binary_expression(self, node: Node) -> None:
        """Walk an operation. A logical one tests its left side, and `instanceof` narrows a type."""
        operator, left = self.text(field(node, "operator")), field(node, "left")
        if operator in ("&&", "||", "??"):
            self._test(left)
        elif operator == "instanceof":
            self.reassign(self.text(left), even_if_declared=True)
        elif operator == "in":
            self.module.probed.add(self.string(left))
        self.walk_children(node)

    def _test(self, node: Node | None) -> None:
        parent = node.parent if node else None
        if parent is not None and parent.type == "unary_expression" and parent.children[0].type == "void":
            return
        while node is not None and node.type == "parenthesized_expression":
            node = node.named_children[0]
        if node is not None and node.type == "member_expression":
            self.module.probed.add(self.text(field(node, "property")))
        elif node is not None and node.type in ("call_expression", "identifier"):
            self.use(self.reference(node).then(CONSUME), node)

    def visit_try_statement(self, node: Node) -> None:
        """Walk a `try`. A short one that loads a module expects that the module may be missing."""
        body = field(node, "body")
        loads_a_module = re.search(r"\b(?:require|import)\(", self.text(body)) is not None
        with self.within("guarded" if loads_a_module and len(parts_of(body)) <= 3 else "plain"):
            self.walk_children(node)

    def visit_identifier(self, node: Node) -> None:
        """Note the read of a variable."""
        if not self.outline:
            self._reads.append((self.scope, node))


def _function_of(scope: Scope) -> Scope:
    """Return the function or module to which a block belongs."""
    while scope.kind == "block" and scope.parent:
        scope = scope.parent
    return scope
