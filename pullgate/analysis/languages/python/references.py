"""Extracts a Python file's definitions and references for the repository index."""

import re
from collections import defaultdict

from tree_sitter import Node

from pullgate.analysis.languages.python import headers
from pullgate.analysis.languages.python.unbound import is_never_bound
from pullgate.analysis.references.extraction import Scope, TreeWalker
from pullgate.analysis.references.facts import (
    AWAIT,
    CALL,
    CONSUME,
    DISCARD,
    SELF,
    Context,
    Definition,
    Flaw,
    Reference,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_DYNAMIC_MODULE = re.compile(
    rb"(?:globals|locals|vars)\(\)(?:\[[^\n]*\] *=|\.update|\.setdefault|\n|\))"
    rb"|sys\.modules\[__name__\]|\n(?:__path__|exec\(|@(?:enum\.)?global_enum)"
)
_DYNAMIC_CLASS = re.compile(r"setattr_*\((?:self|cls), *[^\s\"']|\.__dict__(?:\.update|\[| =)|vars\(self\)")
_DYNAMIC_METHODS = ("__getattr__", "__getattribute__", "__get__", "__new__")
_EXPECTED_ERRORS = re.compile(r"(?:Import|ModuleNotFound|Attribute|Type)Error")
_EXPECTS_FAILURE = re.compile(r"raises\(|assertRaises|suppress\(")
# A branch under one of these tests runs only on some machines, or only in a type checker.
_ENVIRONMENT_TEST = re.compile(r"version_info|\bPY[23]\b|find_spec|__package__")
_STATEMENTS = frozenset(
    ("block", "assignment", "with_item", "as_pattern", "as_pattern_target", "decorated_definition")
)
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "as_pattern_target")
_SPLATS = ("list_splat_pattern", "dictionary_splat_pattern", "list_splat", "parenthesized_expression")


class Extractor(TreeWalker):
    """Walks one Python file."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        # Each method's first parameter stands for its class, whose attributes it can set.
        self._classes_by_receiver: dict[tuple[Scope, str], Scope] = {}
        self._class_names: dict[Scope, str] = {}
        self._bindings: dict[tuple[Scope, str], list[Node]] = defaultdict(list)
        self._bound_until: dict[tuple[Scope, str], int] = {}
        self._block_end = len(source.text)
        self._outer_names: set[tuple[Scope, str]] = set()
        self._reads: list[tuple[Scope, str, Node]] = []

    def finish(self) -> None:
        """Note what makes the module dynamic, and find the variables that are read while unbound."""
        has_hook = "__getattr__" in self.module.members
        self.module.is_dynamic = has_hook or _DYNAMIC_MODULE.search(self.source.text) is not None
        for scope, name, node in self._reads:
            if is_never_bound(node, self._bindings[scope, name]):
                message = f"`{name}` is read here, but it is assigned only on paths that don't lead here."
                self.module.flaws.append(Flaw(self.line(node), message))

    def walk_children(self, node: Node) -> None:
        """Visit a node's children. An outline needs only statements, since expressions define nothing."""
        for child in node.named_children:
            kind = child.type
            if (
                not self.outline
                or kind in _STATEMENTS
                or kind.endswith(("statement", "clause", "definition"))
            ):
                self._visitors.get(kind, self.walk_children)(child)

    def _reference(self, node: Node | None) -> Reference:
        if node is None:
            return Reference("unknown")
        match node.type:
            case "identifier":
                return Reference("name", self.text(node))
            case "attribute":
                return self._reference(field(node, "object")).then(self.text(field(node, "attribute")))
            case "call":
                return self._reference(field(node, "function")).then(CALL)
            case "await" if node.named_child_count:
                return self._reference(node.named_children[-1]).then(AWAIT)
            case "parenthesized_expression" if node.named_child_count == 1:
                return self._reference(node.named_children[0])
        return Reference("unknown")

    def _bind(self, node: Node, definition: Definition | None = None) -> None:
        name = self.text(node)
        if (self.scope, name) not in self._outer_names:
            self.scope.bind(name, definition or self.value(node))
            key = self.scope, name
            self._bindings[key].append(node)
            self._bound_until[key] = max(self._bound_until.get(key, 0), self._block_end)

    def _assign(self, target: Node | None, definition: Definition | None = None) -> None:
        if target is None:
            return
        if target.type == "identifier":
            self._bind(target, definition)
        elif target.type == "attribute":
            owner, name = field(target, "object"), self.text(field(target, "attribute"))
            self._set_attribute(owner, name, definition or self.value(target))
            self.walk(owner)
        elif target.type in _PATTERNS or target.type in _SPLATS:
            for part in parts_of(target):
                self._assign(part)
        else:
            self.walk_children(target)

    def _set_attribute(self, owner: Node | None, name: str, definition: Definition) -> None:
        receiver = self.text(owner)
        holder = self.scope.holder_of(receiver)
        class_scope = self._classes_by_receiver.get((holder, receiver)) if holder else None
        if class_scope is None:
            self.module.assigned.add(name)
        else:
            class_scope.bind(name, definition)

    def visit_assignment(self, node: Node) -> None:
        """Bind the target to the annotated type, or else to the value."""
        right, annotation = field(node, "right"), field(node, "type")
        self._annotation(annotation)
        if right is not None and (not self.outline or right.type == "assignment"):
            self.walk(right)
        definition = self.value(node)
        # A value in a class's body may be a descriptor, a method or an enum's member.
        if self.scope.kind != "class":
            definition = self.value(node, self._reference(right))
        is_from_a_call = right is not None and right.type == "call" and self.scope.kind == "function"
        if declared := self.instance_of(headers.without_none(annotation)):
            is_local = is_from_a_call and self.text(field(node, "left")).isidentifier()
            if not (is_local and definition.value):
                definition = Definition("value", self.line(node), value=declared, is_declared=True)
        self._assign(field(node, "left"), definition)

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
            reference = self._reference(part)
            holder = self.scope.holder_of(reference.name)
            definition = holder.names[reference.name] if holder else None
            if definition and definition.value and definition.value.root == "import":
                imported = definition.value.then(*reference.steps)
                with self.within("typing"):
                    self.use(imported, part)

    def visit_augmented_assignment(self, node: Node) -> None:
        """Read the target, whose value is unknown from then on."""
        self.walk_children(node)
        self.reassign(self.text(field(node, "left")))

    def visit_named_expression(self, node: Node) -> None:
        """Bind the name of `:=`, which reaches out of any comprehension."""
        self.walk(field(node, "value"))
        inner = self.scope
        while self.scope.kind == "block" and self.scope.parent:
            self.scope = self.scope.parent
        self._assign(field(node, "name"))
        self.scope = inner

    def visit_for_statement(self, node: Node) -> None:
        """Bind the loop's variables."""
        left = field(node, "left")
        # A protocol declares an async generator as a plain `async def`, since its stub has no `yield`.
        if node.children[0].type != "async":
            self._consume(field(node, "right"))
        self._assign(left)
        for child in node.named_children:
            if child != left:
                self.walk(child)

    visit_for_in_clause = visit_for_statement

    def visit_as_pattern_target(self, node: Node) -> None:
        """Bind the name after `as`."""
        self._assign(node)

    def visit_case_clause(self, node: Node) -> None:
        """Bind the names that a pattern captures."""
        pending = [child for child in node.named_children if child.type == "case_pattern"]
        while pending:
            part = pending.pop()
            if part.type == "identifier":
                self._bind(part)
            elif part.type != "dotted_name" or part.named_child_count == 1:
                names_no_variable = part.type in ("class_pattern", "keyword_pattern")
                pending += part.named_children[1:] if names_no_variable else part.named_children
        self.walk(field(node, "guard"))
        self.walk(field(node, "consequence"))

    def visit_type_alias_statement(self, node: Node) -> None:
        """Bind the name of a type alias."""
        self.scope.bind(self.text(node.named_children[0]).partition("[")[0], self.value(node))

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
            self.use(Reference("import", specifier), item)
            bound = specifier if alias else specifier.partition(".")[0]
            self._bind(alias or item.named_children[0], self.value(item, Reference("import", bound)))

    def visit_import_from_statement(self, node: Node) -> None:
        """Record and bind each name of `from a import b, c as d`."""
        specifier = self.text(field(node, "module_name")).replace(" ", "")
        self.use(Reference("import", specifier), node)
        if any(child.type == "wildcard_import" for child in node.named_children):
            self.module.stars.append(specifier)
        for item in node.children_by_field_name("name"):
            name = self.text(field(item, "name") or item)
            self.use(Reference("import", specifier, (name,)), item)
            self._bind(
                field(item, "alias") or item, self.value(item, Reference("import", specifier, (name,)))
            )

    def visit_function_definition(self, node: Node) -> None:
        """Bind a function, and walk its body in a scope of its own."""
        with self.focused(node):
            self._function(node)

    def _function(self, node: Node) -> None:
        name, body, parameters = field(node, "name"), field(node, "body"), field(node, "parameters")
        decorators = headers.decorator_names(node)
        definition = self._describe_function(node, decorators)
        if name is not None:
            self._bind(name, definition)
        self._annotation(field(node, "return_type"))
        outer = self.scope
        variables = [(headers.parameter_name(each), self._parameter(each)) for each in parts_of(parameters)]
        is_method = outer in self._class_names and "staticmethod" not in decorators
        with self.inside("function") as scope:
            if is_method and variables and variables[0][0].type == "identifier":
                receiver = variables[0][0]
                variables[0] = receiver, self._receiver(node, outer, self.text(receiver), decorators)
                self._classes_by_receiver[scope, self.text(receiver)] = outer
            for variable, value in variables:
                if not variable.type.endswith("separator"):
                    self._assign(variable, value)
            if not self.outline or is_method or "global " in self.text(body):
                self.walk(body)

    visit_lambda = visit_function_definition

    def _describe_function(self, node: Node, decorators: set[str]) -> Definition:
        name, body = self.text(field(node, "name")), self.text(field(node, "body"))
        returned = self.instance_of(headers.without_none(field(node, "return_type")))
        is_forwarding = f".{name}(" in body or "override" in decorators
        if not decorators.isdisjoint(headers.PROPERTY_DECORATORS):
            return Definition("value", self.line(node), value=returned, is_declared=True)
        definition = Definition("function", self.line(node), is_forwarding=is_forwarding)
        if decorators <= headers.TRANSPARENT_DECORATORS:
            parameters = field(node, "parameters")
            definition.last_line = self.source.line_at((parameters or node).end_byte - 1)
            definition.signature = headers.signature_of(parameters)
            if not re.search(r"\byield\b", body):
                definition.is_async, definition.value = node.children[0].type == "async", returned
            if self.scope.kind == "class" and "staticmethod" not in decorators:
                definition.receiver = "class" if "classmethod" in decorators else "instance"
        return definition

    def _parameter(self, node: Node) -> Definition:
        self.walk(None if self.outline else field(node, "value"))
        self._annotation(field(node, "type"))
        declared = self.instance_of(headers.without_none(field(node, "type")))
        return Definition("value", self.line(node), value=declared)

    def _receiver(self, method: Node, class_scope: Scope, name: str, decorators: set[str]) -> Definition:
        """Describe `self` or `cls`. A method that annotates it says that it is mixed into another class."""
        is_annotated = parts_of(field(method, "parameters"))[0].type == "typed_parameter"
        if is_annotated or method.type == "lambda" or self.text(field(method, "name")) == "__new__":
            return self.value(method)
        if "classmethod" not in decorators and name != "self":
            return self.value(method)
        # `cls` may be a subclass with another constructor. As an instance, its calls go unchecked.
        reference = Reference("name", self._class_names[class_scope], (SELF,))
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
                definition.bases.append(self.scoped(self._reference(generic)))
            elif not self.text(base).endswith(("ABCMeta", "True", "False")):
                definition.is_dynamic = True
        definition.is_dynamic |= not decorators <= headers.PLAIN_CLASS_DECORATORS
        self.walk(None if self.outline else field(node, "superclasses"))
        with self.inside("class") as scope:
            self._class_names[scope] = self.text(name)
            self.walk(body)
        members = definition.members = scope.names
        is_dynamic = _DYNAMIC_CLASS.search(self.text(body)) or re.search(r"extra\W+allow", self.text(body))
        definition.is_dynamic |= bool(is_dynamic) or any(each in members for each in _DYNAMIC_METHODS)
        if "dataclass" in decorators and "__init__" not in members:
            signature = None if definition.bases else headers.dataclass_signature(body)
            last_line = self.source.line_at(body.end_byte - 1)
            members["__init__"] = Definition(
                "function", definition.line, last_line, signature=signature, receiver="instance"
            )
        self._bind(name, definition)

    def visit_list_comprehension(self, node: Node) -> None:
        """Walk a comprehension, whose variables are its own."""
        with self.inside("block"):
            self.walk_children(node)

    visit_set_comprehension = visit_dictionary_comprehension = visit_list_comprehension
    visit_generator_expression = visit_list_comprehension

    def visit_try_statement(self, node: Node) -> None:
        """Walk a `try`, whose uses are guarded if it expects one of them to fail."""
        body = field(node, "body")
        clauses = [child for child in node.named_children if child.type == "except_clause"]
        caught = " ".join(self.text(clause).partition(":")[0] for clause in clauses)
        # A broad handler around a long block is there for other errors, and would only hide this one.
        statements = parts_of(body)
        is_about_imports = len(statements) <= 2 or all("import" in each.type for each in statements)
        is_guarded = _EXPECTED_ERRORS.search(caught) or (clauses and is_about_imports and self._imports(body))
        with self.within("guarded" if is_guarded else "plain"):
            self.walk_children(node)

    def _imports(self, block: Node | None) -> bool:
        return any("import" in statement.type for statement in parts_of(block))

    def visit_with_statement(self, node: Node) -> None:
        """Walk a `with`, whose uses are guarded if it expects an error."""
        is_guarded = _EXPECTS_FAILURE.search(self.text(node.named_children[0])) is not None
        with self.within("guarded" if is_guarded else "plain"):
            self.walk_children(node)

    def visit_if_statement(self, node: Node) -> None:
        """Walk a statement that tests a condition."""
        condition = field(node, "condition")
        self._consume(condition)
        test = self.text(condition)
        context: Context = "guarded" if _ENVIRONMENT_TEST.search(test) else "plain"
        with self.within("typing" if test.endswith("TYPE_CHECKING") else context):
            self.walk_children(node)

    visit_elif_clause = visit_while_statement = visit_if_statement

    def visit_not_operator(self, node: Node) -> None:
        """Walk an expression that needs the result of its first operand."""
        self._consume(node.named_children[0])
        self.walk_children(node)

    visit_assert_statement = visit_subscript = visit_boolean_operator = visit_not_operator

    def visit_comparison_operator(self, node: Node) -> None:
        """Walk a comparison, which needs its operands' results unless it compares identities."""
        if " is " not in self.text(node):
            self._consume(node.named_children[0])
        self.walk_children(node)

    def _consume(self, node: Node | None) -> None:
        if node is not None and node.type in ("call", "identifier"):
            self.use(self._reference(node).then(CONSUME), node)

    def visit_expression_statement(self, node: Node) -> None:
        """Walk a statement, which may throw away the result of a call."""
        if not self.outline and node.named_children[0].type == "call":
            self.use(self._reference(node.named_children[0]).then(DISCARD), node)
        self.walk_children(node)

    def visit_call(self, node: Node) -> None:
        """Record a call, and what the built-in functions say about attributes and types."""
        function, arguments = field(node, "function"), field(node, "arguments")
        place = field(function, "attribute") or node
        self.use(self._reference(node), place, headers.arguments_of(arguments))
        self._note_reflection(self.text(field(function, "attribute") or function).strip("_"), arguments)
        self.walk(field(function, "object") if function and function.type == "attribute" else function)
        self.walk(arguments)

    def _note_reflection(self, function: str, listed: Node | None) -> None:
        arguments = parts_of(listed) if function.endswith(("attr", "isinstance")) else []
        if len(arguments) < 2:
            return
        name = self.text(arguments[1]).strip("\"'")
        if function == "isinstance":
            self.reassign(self.text(arguments[0]), even_if_declared=True)
        elif function in ("hasattr", "getattr"):
            self.module.probed.add(name)
        elif function == "setattr" and arguments[1].type == "string" and name.isidentifier():
            self.module.assigned.add(name)
        elif function == "setattr":
            self.module.patched.append(self.scoped(self._reference(arguments[0])))

    def visit_attribute(self, node: Node) -> None:
        """Record the use of an attribute."""
        self.use(self._reference(node), field(node, "attribute") or node)
        self.walk(field(node, "object"))

    def visit_keyword_argument(self, node: Node) -> None:
        """Walk an argument's value. Its keyword is no variable."""
        self.walk(field(node, "value"))

    def visit_block(self, node: Node) -> None:
        """Walk a block, and note how far the bindings in it are sure to hold."""
        outer, self._block_end = self._block_end, node.end_byte
        self.walk_children(node)
        self._block_end = outer

    def visit_identifier(self, node: Node) -> None:
        """Note the read of a local variable that is bound only in blocks that have ended."""
        key = self.scope, self.text(node)
        if self.scope.kind == "function" and self._bound_until.get(key, node.end_byte) < node.start_byte:
            self._reads.append((*key, node))
