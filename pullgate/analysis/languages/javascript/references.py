"""Extracts a JavaScript or TypeScript file's definitions and references for the repository index."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.definitions import RESULT, DefinitionWalker, function_around
from pullgate.analysis.languages.javascript.exports import bound_names
from pullgate.analysis.languages.javascript.hooks import FUNCTIONS, HOOK_NAME, why_conditional
from pullgate.analysis.references.extraction import Scope
from pullgate.analysis.references.facts import (
    CALL,
    CONSUME,
    ELEMENT,
    LITERAL,
    Arguments,
    Flaw,
    Module,
    Reference,
    parameter_step,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_EXPECTS_FAILURE = ("toThrow", "throw", "rejects")
_TESTS_ITS_CALLBACK = ("filter", "some", "every")
_PASSES_EACH_ELEMENT = (*_TESTS_ITS_CALLBACK, "map", "flatMap", "forEach", "find", "findIndex", "findLast")
_REACT = ("react", "preact/hooks", "react-native", "react-dom")
# A test runner resolves the first argument of these as it would an import.
_NAMES_A_MODULE = re.compile(r"(?:jest|vi)\.(?:mock|doMock|unmock|requireActual|importActual)|mock\.module")
_LOADS_A_MODULE = re.compile(r"\b(?:require|import)\(")
_ADDS_PROPERTIES = (
    "assign",
    "defineProperty",
    "defineProperties",
    "setPrototypeOf",
    "inherits",
    "applyMixins",
)
_TYPE_GUARD = re.compile(r"(?:is|has|assert)[A-Z]")


class Extractor(DefinitionWalker):
    """Walks one JavaScript or TypeScript file."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self._reads: list[tuple[Scope, Node]] = []
        self._hook_calls: list[Node] = []
        self._mocked: set[str] = set()

    def extract(self, focus: list[int] | None) -> Module:
        """Return the file's facts. A module that it mocks may have more than the real one has."""
        module = super().extract(focus)
        for use in module.uses if self._mocked else ():
            origin = use.reference
            if origin.root == "name" and origin.name in module.members:
                origin = module.members[origin.name].value or origin
            if use.context == "plain" and origin.root == "import" and origin.name in self._mocked:
                use.context = "guarded"
        return module

    def finish(self) -> None:
        """Find the variables that are read too early, and the hooks that are called conditionally."""
        super().finish()
        for scope, node in self._reads:
            name = self.text(node)
            holder = scope.holder_of(name)
            is_early = holder is not None and node.start_byte < self.ready_at.get((holder, name), 0)
            # A component's compiler reorders its top level, as with Svelte's `$:` and Vue's two scripts.
            is_reordered = self.source.host is not None and holder is self.module_scope
            if is_early and not is_reordered and holder and function_around(holder) is function_around(scope):
                message = f"`{name}` is read before its declaration, which throws a ReferenceError."
                self.module.flaws.append(Flaw(self.line(node), message))
        for call in self._hook_calls if not self.imported.isdisjoint(_REACT) else ():
            if reason := why_conditional(call):
                name = self.text(field(call, "function"))
                message = f"The hook `{name}` is called {reason}, but React needs it on every render."
                self.module.flaws.append(Flaw(self.line(call), message, "warning"))

    def visit_jsx_opening_element(self, node: Node) -> None:
        """Walk a tag's attributes, which for a component have to fit the type of its props."""
        name = field(node, "name")
        props, unpacks = [], False
        for child in node.named_children:
            if child.type == "jsx_attribute":
                props.append(self.text(child.children[0]))
            unpacks |= child.type == "jsx_expression"
            # The name may be an HTML element's, which is no variable.
            if child != name or child.type != "identifier":
                self.walk(child)
        if name is not None and self.source.language != "javascript" and self.text(name)[:1].isupper():
            # The framework itself takes or fills in these.
            keys = tuple(each for each in props if each.isidentifier() and each not in ("key", "ref", "css"))
            self.call(
                self.reference(name).then(parameter_step(0), LITERAL), node, Arguments(0, keys, unpacks), node
            )

    visit_jsx_self_closing_element = visit_jsx_opening_element

    def note_literal(self, expected: Reference | None, value: Node | None) -> None:
        """Record that a value, if it is an object literal, has to fit a type."""
        if (
            expected is None
            or value is None
            or value.type != "object"
            or self.source.language == "javascript"
        ):
            return
        keys = [self.string(field(part, "key", "name") or part) for part in parts_of(value)]
        named = tuple(key for key in keys if not key.startswith(("...", "[")))
        self.call(expected.then(LITERAL), value, Arguments(0, named, len(named) < len(keys)), value)

    def visit_return_statement(self, node: Node) -> None:
        """Walk a returned value, which has to fit the type that its function declares."""
        for value in parts_of(node):
            self.note_literal(Reference("name", RESULT), value)
            self.walk(value)

    def visit_assignment_expression(self, node: Node) -> None:
        """Note what an assignment exports, adds to an object, or rebinds."""
        left, right = field(node, "left"), field(node, "right")
        if left is None or self.assign_export(left, right):
            return
        owner, name = field(left, "object"), self.text(field(left, "property"))
        if owner is not None and owner.type == "this" and name and self.class_scope is not None:
            definition = self.describe(right, left)
            if definition.kind == "object" or self.text(right).startswith(f"this.{name}.bind("):
                self.class_scope.names.setdefault(name, self.value(left))
            else:
                self.class_scope.bind(name, definition)
            return
        if left.type == "member_expression":
            self.module.assigned.add(name)
            if name == "defaultProps":
                # The component then needs fewer props than its type lists.
                self.reassign(self.text(owner), even_if_declared=True)
        elif left.type == "subscript_expression":
            self.module.patched.append(self.scoped(self._without_prototype(owner)))
        elif left.type.endswith("pattern"):
            self.module.assigned.update(re.findall(r"\.([\w$]+)", self.text(left)))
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
        method = field(callee, "property")
        name = self.text(method or callee)
        if name in ("require", "import") and (specifier := self.loaded_by(node, name)):
            self.imported.add(specifier)
            self.use(Reference("import", specifier), node)
            return
        arguments = parts_of(listed)
        function = self.reference(callee)
        if not self.outline:
            self._record_call(node, function.then("constructor") if name == "super" else function, arguments)
        if name.startswith("use") and HOOK_NAME.fullmatch(self.text(callee)):
            self._hook_calls.append(node)
        if arguments:
            self._note_special_call(node, name, arguments)
        outer = self.context
        if name.startswith(_EXPECTS_FAILURE) and outer == "plain":
            self.context = "guarded"
        self.walk(field(callee, "object") if method else callee)
        if method and arguments and name in _PASSES_EACH_ELEMENT and arguments[0].type in FUNCTIONS:
            self._check_callback(name, method, arguments[0])
            element = self.value(node, self.reference(field(callee, "object")).then(ELEMENT))
            self.function(arguments.pop(0), first=element)
        elif name == "then" and arguments and arguments[0].type in FUNCTIONS:
            specifier = self.loaded_by(field(callee, "object") or node, "import")
            loaded = self.value(node, Reference("import", specifier)) if specifier else None
            self.function(arguments.pop(0), first=loaded)
        for argument in arguments:
            self.walk(argument)
        self.context = outer

    visit_new_expression = visit_call_expression

    def _record_call(self, node: Node, function: Reference, arguments: list[Node]) -> None:
        parts = node.children
        kinds = [each.type for each in arguments]
        spreads = kinds.count("spread_element")
        given = Arguments(len(kinds) - spreads, (), spreads > 0)
        if parts[-1].type == "template_string":
            given = Arguments(0, (), unpacks=True)
        outer = self.context
        if len(parts) > 2 and parts[1].type in ("optional_chain", "?.") and outer == "plain":
            self.context = "guarded"
        place = parts[0].children[-1] if parts[0].type == "member_expression" else node
        self.call(function.then(CALL), place, given, node)
        self.context = outer
        for position, argument in enumerate(arguments) if "object" in kinds and not spreads else ():
            self.note_literal(function.then(parameter_step(position)), argument)

    def _note_special_call(self, call: Node, name: str, arguments: list[Node]) -> None:
        """Note what the calls of some well-known functions say about their first arguments."""
        first = arguments[0]
        if name in _ADDS_PROPERTIES:
            self.module.patched.append(self.scoped(self._without_prototype(first)))
        elif _TYPE_GUARD.match(name):
            self._narrow(first)
        elif name == "spyOn" and len(arguments) > 1 and arguments[1].type == "string":
            self.use(self.reference(first).then(self.string(arguments[1])), arguments[1], "patch")
        elif first.type == "string" and _NAMES_A_MODULE.fullmatch(self.text(call.children[0])):
            is_made_up = re.search(r"virtual: *true", self.text(arguments[-1])) is not None
            self.use(Reference("import", self.string(first)), first, "guess" if is_made_up else "patch")
            if name in ("mock", "doMock", "module"):
                self._mocked.add(self.string(first))

    def _narrow(self, tested: Node | None) -> None:
        """Forget the declared type of a variable or property, because a test may find a narrower one."""
        if tested is not None and tested.type == "member_expression":
            self.module.replaced.add(self.text(field(tested, "property")))
        elif tested is not None and tested.type == "identifier":
            self.reassign(self.text(tested), even_if_declared=True)

    def _check_callback(self, method: str, place: Node, callback: Node) -> None:
        if callback.children[0].type != "async":
            return
        if method == "forEach" and "await " in self.text(callback):
            message = "`forEach` doesn't wait for an async callback, so the code after it runs first."
            self.module.flaws.append(Flaw(self.line(place), message, "warning"))
        elif method in _TESTS_ITS_CALLBACK:
            message = f"`{method}` takes the promise of an async callback for true, whatever it resolves to."
            self.module.flaws.append(Flaw(self.line(place), message, "warning"))

    def visit_await_expression(self, node: Node) -> None:
        """Walk what is awaited."""
        for operand in node.named_children:
            self.note_awaited(operand)
            self.walk(operand)

    def visit_member_expression(self, node: Node) -> None:
        """Record the use of a property."""
        self.use(self.reference(node), field(node, "property") or node)
        self.walk(node.children[0])

    def visit_if_statement(self, node: Node) -> None:
        """Walk a construct that tests a value, which may be a test for whether a property exists."""
        condition = field(node, "condition", "argument")
        self._test(condition)
        if "exists" in self.text(condition) and _LOADS_A_MODULE.search(self.text(node)):
            with self.within("guarded"):
                self.walk_children(node)
        else:
            self.walk_children(node)

    visit_while_statement = visit_ternary_expression = visit_unary_expression = visit_if_statement

    def visit_binary_expression(self, node: Node) -> None:
        """Walk an operation. A logical one tests its left side, and `instanceof` narrows a type."""
        operator, left = self.text(field(node, "operator")), field(node, "left")
        if operator in ("&&", "||", "??"):
            self._test(left)
        elif operator == "instanceof":
            self._narrow(left)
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
        loads_a_module = _LOADS_A_MODULE.search(self.text(body)) is not None
        with self.within("guarded" if loads_a_module and len(parts_of(body)) <= 3 else "plain"):
            self.walk_children(node)

    def visit_identifier(self, node: Node) -> None:
        """Note the read of a variable."""
        if not self.outline:
            self._reads.append((self.scope, node))
