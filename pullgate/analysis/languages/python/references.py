"""Extracts a Python file's definitions and references for the repository index."""

import re
from collections import defaultdict

from tree_sitter import Node

from pullgate.analysis.languages.python import headers
from pullgate.analysis.languages.python.command_line import PARSED_ARGUMENTS
from pullgate.analysis.languages.python.pytest_fixtures import MOCK_ATTRIBUTE
from pullgate.analysis.languages.python.reflection import REFLECTION, ReflectionWalker, dotted_string
from pullgate.analysis.languages.python.unbound import is_never_bound
from pullgate.analysis.patterns import compiled
from pullgate.analysis.references.extraction import Scope
from pullgate.analysis.references.facts import (
    AWAIT,
    CALL,
    CONSUME,
    DISCARD,
    ELEMENT,
    INFERRED,
    INSTANCE,
    ITEM,
    SUPER,
    Context,
    Flaw,
    Reference,
    key_step,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parent_of_type, parts_of

_DYNAMIC_MODULE = (
    r"(?:globals|locals|vars)\(\)(?:\[[^\n]*\] *=|\.update|\.setdefault|\n|\))"
    r"|sys\.modules\[__name__\]|\n(?:__path__|exec\(|@(?:enum\.)?global_enum)"
)
_EXPECTED_ERRORS = re.compile(r"(?:Import|ModuleNotFound|Attribute|Type|Validation)Error")
_READS_AN_ATTRIBUTE = re.compile(r"""(?:return |\w+ = )?[\w.]+(?:\[["']\w+["']\])*""")
_EXPECTS_FAILURE = re.compile(r"raises\(|assertRaises|suppress\(")
# A branch under one of these tests runs only on some machines.
_FILE_TEST = re.compile(r"\.(?:exists|is_?file)\(")
_ENVIRONMENT_TEST = re.compile(r"version_info|\bPY[23]\b|find_spec|__package__")
_STATEMENTS = frozenset(("block", "assignment", "with_item", "as_pattern", "as_pattern_target", "yield"))
_NAME_IN_QUOTES = re.compile(r"""["'](\w+)["']""")
_FIRST_ARGUMENT = re.compile(r"""\(["'](\w+)["'][,)]""")
# A library completes the class or object that it is given under these keywords.
_COMPLETED_BY_A_LIBRARY = ("cls", "model_class", "namespace")
# After these, a dotted string is a label that may well outlive the module which it is named after.
_TAKES_A_LABEL = (b"name=", b"logger=", b"Logger(", b"logger(", b"Logs(")


class Extractor(ReflectionWalker):
    """Walks one Python file."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self._bindings: dict[tuple[Scope, str], list[Node]] = defaultdict(list)
        self._bound_until: dict[tuple[Scope, str], int] = {}
        self._block_end = len(source.text)
        self._reads: list[tuple[Scope, str, Node]] = []

    def finish(self) -> None:
        """Note what makes the module dynamic, and find the variables that are read while unbound."""
        has_hook = "__getattr__" in self.module.members
        self.module.is_dynamic = has_hook or compiled(_DYNAMIC_MODULE).search(self.source.text) is not None
        for scope, name, node in self._reads:
            if is_never_bound(node, self._bindings[scope, name]):
                message = f"`{name}` is read here, but it is assigned only on paths that don't lead here."
                self.module.flaws.append(Flaw(self.line(node), message))

    def walk_children(self, node: Node) -> None:
        """Visit a node's children. An outline needs only statements, since expressions define nothing."""
        if not self.outline:
            super().walk_children(node)
            return
        for child in node.named_children:
            kind = child.type
            if kind in _STATEMENTS or kind.endswith(("statement", "clause", "definition")):
                self.walk(child)

    def note_binding(self, name: str, node: Node) -> None:
        """Note where a local variable is bound, and how far that binding is sure to hold."""
        if self.scope.kind == "function" and not self.outline:
            key = self.scope, name
            self._bindings[key].append(node)
            self._bound_until[key] = max(self._bound_until.get(key, 0), self._block_end)

    def evaluate(self, node: Node | None) -> Reference:
        """Walk an expression, and return the reference that it amounts to."""
        reference = self._chain(node)
        if node is not None and node.type == "attribute":
            self.use(reference, node.children[-1])
        return reference

    visit_attribute = visit_call = visit_identifier = visit_subscript = evaluate

    def visit_await(self, node: Node) -> None:
        """Walk an `await` whose result is not followed any further."""
        if node.named_child_count:
            self.evaluate(node)

    def _chain(self, node: Node | None) -> Reference:
        """Evaluate an expression, but leave it to the caller to record the attributes at its end."""
        if node is None:
            return Reference("unknown")
        match node.type:
            case "identifier":
                return self._read(node)
            case "attribute":
                parts = node.children
                owner, name = self._chain(parts[0]), self.text(parts[-1])
                if MOCK_ATTRIBUTE.fullmatch(name):
                    self.note_mock(owner.name)
                return owner.then(name)
            case "call":
                return self._call(node)
            case "subscript" if not self.outline:
                return self._subscript(node)
            case "await" if node.named_child_count:
                operand = node.named_children[-1]
                if operand.type == "call":
                    return self._call(operand, is_awaited=True).then(AWAIT)
                self.note_awaited(operand)
                return self.evaluate(operand).then(AWAIT)
            case "boolean_operator" if node.children[-2].type == "or" and node.children[-1].type == "call":
                # In `store or Store()`, whatever is done with the result has to work for the default.
                self._consume(node.children[0])
                return self.evaluate(node.children[-1]).then(INFERRED)
            case "parenthesized_expression" if node.named_child_count == 1:
                return self.evaluate(node.named_children[0])
        if not self.outline or node.type == "assignment":
            self.walk(node)
        return Reference("unknown")

    def _subscript(self, node: Node) -> Reference:
        whole, *keys = node.named_children
        items = self._consume(whole)
        for key in keys:
            self.walk(key)
        if constant := _NAME_IN_QUOTES.fullmatch(self.text(keys[0])):
            self.use(items.then(key_step(constant[1])), node)
            return items.then(key_step(constant[1]))
        is_one_item = (
            len(keys) == 1 and not self.text(keys[0]).startswith("slice(") and keys[0].type != "slice"
        )
        return items.then(ITEM) if is_one_item else Reference("unknown")

    def _read(self, node: Node) -> Reference:
        """Describe a variable, and note its read if it is bound only in blocks that have ended."""
        name = self.text(node)
        if self.scope.kind == "class" and name in self.scope.names and self.scope.names[name].is_declared:
            # In the class's own body, this is the property or the field, and not the value that it gives.
            return Reference("unknown")
        bound_until = self._bound_until.get((self.scope, name))
        if bound_until is not None and bound_until < node.start_byte:
            self._reads.append((self.scope, name, node))
        return Reference("name", name)

    def _call(self, node: Node, *, is_awaited: bool = False) -> Reference:
        parts = node.children
        function, arguments = parts[0], parts[-1]
        callee = self._chain(function)
        name = callee.steps[-1] if callee.steps else callee.name
        if name == "super" and not callee.steps and not arguments.named_child_count:
            return Reference("name", SUPER)
        reference = callee.then(CALL)
        if not self.outline:
            place = function.children[-1] if function.type == "attribute" else node
            self.call(reference, place, headers.arguments_of(arguments, is_awaited=is_awaited), node)
            if name in REFLECTION:
                self.note_reflection(callee, name, arguments)
            elif name == "get" and (key := _FIRST_ARGUMENT.match(self.text(arguments))):
                self.use(
                    Reference(callee.root, callee.name, (*callee.steps[:-1], key_step(key[1]))), node, "guess"
                )
            elif callee.steps[-2:] == ("__dict__", "update"):
                self.module.patched.append(
                    self.scoped(Reference(callee.root, callee.name, callee.steps[:-2]))
                )
            self.walk(arguments)
        if callee.steps[-1:] == ("parse_args",) and PARSED_ARGUMENTS in self.module.members:
            return Reference("name", PARSED_ARGUMENTS)
        if name == "cast" and self._is_from_typing(callee) and len(parts_of(arguments)) == 2:
            return headers.dotted_reference(parts_of(arguments)[0]).then(INSTANCE)
        return reference

    def _is_from_typing(self, reference: Reference) -> bool:
        imported = self.module.members.get(reference.name)
        return imported is not None and imported.value is not None and imported.value.name == "typing"

    def visit_string(self, node: Node) -> None:
        """Walk the fields of an f-string, or note a string that may name a module's member."""
        if node.child_count != 3 or node.children[1].type == "interpolation":
            self.walk_children(node)
            return
        text = self.text(node) if node.end_byte - node.start_byte < 200 else ""
        # With fewer parts, it is more likely to be the name of a file or a route.
        if text.count(".") > 1 or ":" in text:
            dotted = dotted_string(text)
            if dotted and not self.source.text.endswith(_TAKES_A_LABEL, 0, node.start_byte):
                self.use(dotted, node, "guess")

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
        self.assign(field(node, "name"))
        self.scope = inner

    def visit_for_statement(self, node: Node) -> None:
        """Bind the loop's variables."""
        left, right = field(node, "left"), field(node, "right")
        # A protocol declares an async generator as a plain `async def`, since its stub has no `yield`.
        items = self.evaluate(right) if node.children[0].type == "async" else self._consume(right)
        self.assign(left, self.value(node, items.then(ELEMENT)))
        for child in node.named_children:
            if child not in (left, right):
                self.walk(child)

    visit_for_in_clause = visit_for_statement

    def visit_with_item(self, node: Node) -> None:
        """Bind the name after `as` to what entering the context manager gives."""
        value = field(node, "value")
        target = parts_of(field(value, "alias")) if value and value.type == "as_pattern" else []
        if value is None or len(target) != 1:
            self.walk_children(node)
            return
        statement = node.parent.parent if node.parent else None
        is_async = statement is not None and statement.children[0].type == "async"
        entering = ("__aenter__", CALL, AWAIT) if is_async else ("__enter__", CALL)
        self.assign(target[0], self.value(node, self.evaluate(value.named_children[0]).then(*entering)))

    def visit_as_pattern_target(self, node: Node) -> None:
        """Bind the name after `as`, which in an `except` is an instance of the class before it."""
        pattern = parent_of_type(node, "as_pattern")
        clause = parent_of_type(pattern, "except_clause") if pattern else None
        # `except*` gives a group of such exceptions.
        if pattern and clause and "*" not in self.source.excerpt(clause.start_byte, pattern.start_byte):
            caught = headers.dotted_reference(pattern.named_children[0])
            self.assign(next(iter(node.named_children), None), self.value(node, caught.then(INSTANCE)))
        else:
            self.assign(node)

    def visit_case_clause(self, node: Node) -> None:
        """Bind the names that a pattern captures."""
        pending = [child for child in node.named_children if child.type == "case_pattern"]
        while pending:
            part = pending.pop()
            if part.type == "identifier":
                self.bind(part)
            elif part.type != "dotted_name" or part.named_child_count == 1:
                names_no_variable = part.type in ("class_pattern", "keyword_pattern")
                pending += part.named_children[1:] if names_no_variable else part.named_children
        self.walk(field(node, "guard"))
        self.walk(field(node, "consequence"))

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
        is_about_imports &= self._imports(body)
        is_one_read = len(statements) == 1 and _READS_AN_ATTRIBUTE.fullmatch(self.text(body)) is not None
        is_guarded = _EXPECTED_ERRORS.search(caught) or (clauses and (is_about_imports or is_one_read))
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
        test = self.text(condition)
        context: Context = "plain"
        if test.endswith("TYPE_CHECKING"):
            context = "typing"
        elif _ENVIRONMENT_TEST.search(test) or (
            _FILE_TEST.search(test) and self._imports(field(node, "consequence"))
        ):
            context = "guarded"
        with self.within(context):
            self._consume(condition)
            for child in node.named_children:
                if child != condition:
                    self.walk(child)

    visit_elif_clause = visit_while_statement = visit_if_statement

    def visit_not_operator(self, node: Node) -> None:
        """Walk an expression that needs the result of its first operand."""
        if not self.outline:
            first, *others = node.named_children
            self._consume(first)
            for other in others:
                self.walk(other)

    visit_assert_statement = visit_boolean_operator = visit_not_operator

    def visit_comparison_operator(self, node: Node) -> None:
        """Walk a comparison, which needs its operands' results unless it compares identities."""
        if " is " in self.text(node):
            self.walk_children(node)
        elif not self.outline:
            for operand in node.named_children:
                self._consume(operand)

    def _consume(self, node: Node | None) -> Reference:
        reference = self.evaluate(node)
        if node is not None and node.type in ("call", "identifier"):
            self.use(reference.then(CONSUME), node)
        return reference

    def visit_expression_statement(self, node: Node) -> None:
        """Walk a statement, which may throw away the result of a call."""
        expression = node.children[0]
        if expression.type == "call" and node.child_count == 1:
            if not self.outline:
                self.use(self._call(expression).then(DISCARD), node)
        elif expression.type != "string":
            self.walk_children(node)

    def visit_keyword_argument(self, node: Node) -> None:
        """Walk an argument's value. Its keyword is no variable."""
        self.walk(field(node, "value"))
        if self.text(field(node, "name")) in _COMPLETED_BY_A_LIBRARY:
            self.module.patched.append(self.scoped(headers.dotted_reference(field(node, "value"))))

    def visit_block(self, node: Node) -> None:
        """Walk a block, and note how far the bindings in it are sure to hold."""
        outer, self._block_end = self._block_end, node.end_byte
        self.walk_children(node)
        self._block_end = outer
