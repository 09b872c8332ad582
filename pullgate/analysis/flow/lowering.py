"""Lowers a tree-sitter tree to the engine's form. A language's subclass says which method takes which node.

The grammars name their fields much alike, so each method here tries the usual names in turn.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from tree_sitter import Node

from pullgate.analysis.flow import form
from pullgate.analysis.syntax.tree import field, parts_of, text_of

_OPERATORS = {
    "&&": "and",
    "||": "or",
    "??": "or",
    "?:": "or",
    "!": "not",
    "===": "==",
    "is": "==",
}
_NEGATED = {"!=": "==", "!==": "==", "<>": "==", "is not": "==", "not in": "in", "!in": "in", "!~": "=~"}
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\n", "\\\n": ""}


class Lowering:
    """Lowers one file."""

    METHODS: ClassVar[dict[str, str]] = {}
    """Maps the name of each method to the types of the nodes that it lowers, parted by spaces."""
    PASTES: ClassVar[str] = "+"
    """The operator that joins strings."""
    RECEIVER: ClassVar[str] = "this"
    RETURNS_LAST_VALUE: ClassVar[bool] = False
    LOOP_TAKES: ClassVar[str] = form.ANY_ITEM
    """The member of a collection that a loop over it gives to its variable."""
    TEXT_PARTS: ClassVar[tuple[str, ...]] = ("content", "fragment", "escape_sequence", "text")
    """The endings of the types of a string's fixed parts."""

    def __init__(self) -> None:
        self._methods: dict[str, Callable[[Node], form.Node]] = {
            kind: getattr(self, method) for method, kinds in self.METHODS.items() for kind in kinds.split()
        }
        self._enclosing: form.Body | None = None
        """The body of the function that is being lowered."""

    def lower(self, node: Node | None) -> form.Node:
        """Lower any node. One of an unknown kind runs its parts, and has an unknown value."""
        if node is None:
            return form.Literal(0, 0, "")
        if method := self._methods.get(node.type):
            return method(node)
        return form.Block(*node.byte_range, [*self.each(parts_of(node)), form.Node(*node.byte_range)])

    def each(self, nodes: Iterable[Node | None]) -> list[form.Node]:
        """Lower several nodes, leaving out those that are missing."""
        return [self.lower(node) for node in nodes if node]

    def constant(self, node: Node) -> form.Node:
        """Lower a number or a keyword such as `true`."""
        return form.Literal(*node.byte_range, text_of(node))

    def nothing(self, node: Node) -> form.Node:
        """Lower a node that neither holds nor moves any text, such as a type's definition."""
        return form.Literal(*node.byte_range, "0")

    def name(self, node: Node) -> form.Node:
        """Lower an identifier."""
        return form.Name(*node.byte_range, text_of(node))

    def string(self, node: Node) -> form.Node:
        """Lower a string, with or without interpolations."""
        parts = self.string_parts(node)
        texts = [part.text for part in parts if isinstance(part, form.Literal)]
        if len(texts) == len(parts):
            return form.Literal(*node.byte_range, "".join(texts))
        return form.Concat(*node.byte_range, parts)

    def string_parts(self, node: Node) -> list[form.Node]:
        """Return a string's fixed texts and interpolated values."""
        parts: list[form.Node] = []
        for part in parts_of(node):
            if part.type.endswith(self.TEXT_PARTS):
                text = text_of(part)
                if part.type == "escape_sequence":
                    text = _ESCAPES.get(text, text[1:])
                parts.append(form.Literal(*part.byte_range, text))
            elif self._methods.get(part.type) == self.string:
                parts += self.string_parts(part)
            elif not part.type.endswith(("_start", "_end", "_quote", "delimiter")):
                parts.append(self.lower(part))
        return parts

    def with_names(self, node: Node, text: str, pattern: str) -> list[form.Node]:
        """Split a text at the names in it, which the pattern's one group matches."""
        pieces = enumerate(re.split(pattern, text))
        return [
            (form.Name if index % 2 else form.Literal)(*node.byte_range, piece) for index, piece in pieces
        ]

    def first(self, node: Node) -> form.Node:
        """Lower a node that has the value of its first part, such as parentheses."""
        return self.lower(next(iter(parts_of(node)), None))

    def last(self, node: Node) -> form.Node:
        """Lower a node that has the value of its last part."""
        return self.lower(next(reversed(parts_of(node)), None))

    def sequence(self, node: Node) -> form.Node:
        """Lower statements that declare their names for the block around them."""
        return form.Block(*node.byte_range, self.each(parts_of(node)))

    def block(self, node: Node) -> form.Node:
        """Lower statements that have a scope of their own."""
        return form.Block(*node.byte_range, self.each(parts_of(node)), is_scope=True)

    def member(self, node: Node) -> form.Node:
        """Lower `a.b`."""
        parts = parts_of(node)
        if len(parts) < 2:
            return form.Name(*node.byte_range, text_of(node).lstrip(":."))
        return self.member_of(node, self.lower(parts[0]), text_of(parts[-1]).lstrip(".").partition("<")[0])

    def member_of(self, node: Node, holder: form.Node, name: str) -> form.Node:
        """Return a member, and note its use for the function that is being lowered."""
        if self._enclosing and isinstance(holder, form.Name):
            self._enclosing.members.add((holder.name, name))
        return form.Member(node.start_byte, node.end_byte, holder, name)

    def index(self, node: Node) -> form.Node:
        """Lower `a[b]`."""
        holder, *keys = parts_of(node)
        return self.item_of(node, self.lower(holder), self.lower(keys[0]) if keys else None)

    def item_of(self, node: Node, holder: form.Node, key: form.Node | None) -> form.Node:
        """Return the item of a holder under a key."""
        if isinstance(key, form.Literal) and key.text:
            return form.Member(*node.byte_range, holder, key.text)
        return form.Member(*node.byte_range, holder, form.ANY_ITEM, key)

    def call(self, node: Node) -> form.Node:
        """Lower a call or a construction."""
        callee = field(node, "function", "constructor", "type") or parts_of(node)[0]
        return form.Call(*node.byte_range, self.lower(callee), self.entries(field(node, "arguments")))

    def method_call(self, node: Node) -> form.Node:
        """Lower a call that holds its receiver and its method's name itself."""
        receiver, method = field(node, "object", "receiver", "scope"), field(node, "name", "method")
        name = text_of(method) or "call"
        callee: form.Node = form.Name(*node.byte_range, name)
        if receiver:
            callee = self.member_of(node, self.lower(receiver), name)
        return form.Call(*node.byte_range, callee, self.entries(field(node, "arguments")))

    def call_named(self, node: Node, name: str, values: list[form.Node]) -> form.Node:
        """Return a call for syntax that works as one, such as backticks or `echo`."""
        callee = form.Name(*node.byte_range, name)
        return form.Call(*node.byte_range, callee, [form.Entry(None, value) for value in values])

    def entries(self, node: Node | None) -> list[form.Entry]:
        """Lower the arguments of a call or the items of a collection."""
        return [self.entry(part) for part in parts_of(node)]

    def entry(self, node: Node) -> form.Entry:
        """Lower one argument or item."""
        if "splat" in node.type or "spread" in node.type or node.type == "rest_pattern":
            return form.Entry(form.ANY_ITEM, self.last(node))
        parts = parts_of(node)
        if node.type in ("pair", "pair_pattern", "keyword_argument", "keyed_element", "field_initializer"):
            return self.keyed(parts[0], parts[-1])
        if node.type in ("argument", "value_argument", "array_element_initializer") and parts:
            return self.keyed(parts[0], parts[-1]) if len(parts) > 1 else self.entry(parts[0])
        return form.Entry(None, self.lower(node))

    def keyed(self, key: Node, value: Node) -> form.Entry:
        """Lower an entry that has a key."""
        return form.Entry(text_of(key).strip("\"':") or form.ANY_ITEM, self.lower(value))

    def collection(self, node: Node) -> form.Node:
        """Lower a list, a map, or a pattern that takes one apart."""
        return form.Collection(*node.byte_range, self.entries(node))

    def one_or_many(self, node: Node) -> form.Node:
        """Lower a list of values that is a tuple only if it has several."""
        return self.first(node) if len(parts_of(node)) == 1 else self.collection(node)

    def operator_of(self, node: Node) -> str:
        """Return the text of the tokens between a node's operands."""
        return " ".join(text_of(child) for child in node.children if not child.is_named)

    def binary(self, node: Node) -> form.Node:
        """Lower an operator with two operands."""
        operator = self.operator_of(node)
        if operator != self.PASTES:
            parts = parts_of(node)
            return self.operation(node, operator, self.each([parts[0], parts[-1]]))
        # A long sum leans left, so a loop takes it where recursion could not.
        rights, left = [], node
        while left.type == node.type and self.operator_of(left) == operator:
            left, right = parts_of(left)[0], parts_of(left)[-1]
            rights.append(right)
        return self.pasted(node, [left, *reversed(rights)])

    def pasted(self, node: Node, operands: list[Node]) -> form.Node:
        """Lower a sum, which is arithmetic if it has a number and no string."""
        kinds = [self._methods.get(operand.type) for operand in operands]
        if self.constant in kinds and self.string not in kinds:
            return form.Operation(*node.byte_range, "+", self.each(operands))
        return form.Concat(*node.byte_range, self.each(operands))

    def operation(self, node: Node, operator: str, operands: list[form.Node]) -> form.Node:
        """Return an operation, with its operator in the form's spelling."""
        if operator in _NEGATED:
            return form.Operation(
                *node.byte_range, "not", [self.operation(node, _NEGATED[operator], operands)]
            )
        return form.Operation(*node.byte_range, _OPERATORS.get(operator, operator), operands)

    def unary(self, node: Node) -> form.Node:
        """Lower an operator with one operand. A pointer stands for what it points to."""
        operator = self.operator_of(node)
        if operator in ("&", "*", "!!", "@"):
            return self.last(node)
        return self.operation(node, operator, [self.last(node)])

    def assignment(self, node: Node) -> form.Node:
        """Lower `a = b` and its compound forms."""
        parts = parts_of(node)
        target, value = self.lower(parts[0]), self.named_value(parts[-1], parts[0])
        operator = self.operator_of(node).removesuffix("=")
        if operator == self.PASTES:
            value = form.Concat(*node.byte_range, [target, value])
        elif operator not in ("", ":"):
            value = self.operation(node, operator, [target, value])
        return form.Assign(*node.byte_range, target, value, declares=operator == ":")

    def declare(self, node: Node, target: Node | None, value: Node | None, kind: Node | None) -> form.Node:
        """Return the declaration of a variable, with its value and type if it has them."""
        declared = text_of(kind).lstrip(": ")
        given = self.named_value(value, target) if value else form.Node(*node.byte_range)
        if value is None and self._enclosing:
            given = form.Literal(*node.byte_range, "")
        is_inferred = declared in ("var", "auto", "dynamic")
        return form.Assign(*node.byte_range, self.lower(target), given, True, "" if is_inferred else declared)

    def declaration(self, node: Node) -> form.Node:
        """Lower the declaration of one variable."""
        kind = field(node, "type") or field(node.parent, "type")
        return self.declare(node, field(node, "name", "pattern"), field(node, "value"), kind)

    def named_value(self, value: Node, target: Node | None) -> form.Node:
        """Lower the right side of an assignment. A function takes the name that it is given."""
        lowered = self.lower(value)
        if isinstance(lowered, form.Function) and target and not target.named_child_count:
            lowered.name = text_of(target)
        return lowered

    def branch(self, node: Node) -> form.Node:
        """Lower an `if` or a conditional expression."""
        then, otherwise = field(node, "consequence", "body"), field(node, "alternative")
        condition = self.lower(field(node, "condition"))
        choice = form.If(*node.byte_range, condition, self.lower(then), self.lower(otherwise))
        return form.Block(*node.byte_range, [*self.each([field(node, "initializer")]), choice], is_scope=True)

    def chain(self, node: Node) -> form.Node:
        """Lower an `if` that holds all its `elif` and `else` clauses side by side."""
        result = self.lower(None)
        for clause in reversed([node, *node.children_by_field_name("alternative")]):
            body = self.lower(field(clause, "consequence", "body"))
            condition = field(clause, "condition")
            result = form.If(*clause.byte_range, self.lower(condition), body, result) if condition else body
        return result

    def switch(self, node: Node) -> form.Node:
        """Lower a `switch` or a `match`. Its cases are the parts of its body, or else its own."""
        subject = field(node, "value", "condition", "subject", "expr")
        subject = subject or next((part for part in parts_of(node) if part.type == "when_subject"), None)
        holder = field(node, "body") or node
        cases, default = [], self.lower(None)
        for case in parts_of(holder):
            if case == subject:
                continue
            labels = text_of(case)[:12].replace(":", " ").split()[:2]
            if labels[:1] in (["default"], ["else"], ["_"]) or labels == ["case", "_"]:
                default = self.block(case)
            else:
                cases.append(self.block(case))
        return form.Switch(*node.byte_range, self.lower(subject), cases, default)

    def for_each(self, node: Node) -> form.Node:
        """Lower a loop over the items of a collection."""
        target, items = (
            field(node, "left", "name", "pattern", "item"),
            field(node, "right", "value", "collection"),
        )
        return self.loop_over(node, self.lower(target), self.lower(items), self.lower(field(node, "body")))

    def loop_over(self, node: Node, target: form.Node, items: form.Node, body: form.Node) -> form.Node:
        """Return a loop that gives each item to the target."""
        item = form.Member(items.start, items.end, items, self.LOOP_TAKES)
        taking = form.Assign(target.start, target.end, target, item, declares=True)
        return form.Loop(*node.byte_range, form.Block(*node.byte_range, [taking, body], is_scope=True))

    def loop(self, node: Node) -> form.Node:
        """Lower any other loop."""
        return form.Loop(*node.byte_range, self.block(node))

    def attempt(self, node: Node) -> form.Node:
        """Lower a `try` with its handlers."""
        body, handlers, endings = [], [], []
        for part in parts_of(node):
            if part.type.startswith(("catch", "except", "rescue")):
                handlers.append(self.block(part))
            elif part.type.startswith(("finally", "ensure")):
                endings.append(self.block(part))
            else:
                body.append(self.lower(part))
        result: form.Node = form.Block(*node.byte_range, body)
        # What comes last runs even after a `return`, as a handler would.
        if handlers or endings:
            result = form.Try(*node.byte_range, result, handlers)
        if endings:
            last = form.Block(*node.byte_range, [*endings, form.Jump(*node.byte_range, raises=True)])
            result = form.Block(*node.byte_range, [form.Try(*node.byte_range, result, [last]), *endings])
        return result

    def returning(self, node: Node) -> form.Node:
        """Lower `return`."""
        return form.Return(*node.byte_range, self.last(node))

    def raising(self, node: Node) -> form.Node:
        """Lower `throw` or `raise`."""
        return form.Block(*node.byte_range, [self.sequence(node), form.Jump(*node.byte_range, raises=True)])

    def jump(self, node: Node) -> form.Node:
        """Lower `break` or `continue`."""
        return form.Jump(*node.byte_range)

    def function(self, node: Node) -> form.Function:
        """Lower a function, a method or a lambda."""
        signature = partial(self._signature, node, is_inner=self._enclosing is not None)
        function = form.Function(*node.byte_range, self.name_of(node), signature, partial(self._body, node))
        if self._enclosing:
            self._enclosing.inner.append(function)
        return function

    def _signature(self, node: Node, *, is_inner: bool) -> form.Signature:
        signature = self.signature_of(node)
        signature.is_private |= is_inner
        return signature

    def _body(self, node: Node) -> form.Body:
        outer = self._enclosing
        body = self._enclosing = form.Body(form.Node(*node.byte_range), set(), [])
        try:
            body.code = self.body_of(node)
        finally:
            self._enclosing = outer
        return body

    def signature_of(self, node: Node) -> form.Signature:
        """Lower a function's parameters and modifiers."""
        parameters = [self.parameter(each) for each in self.parameters_of(node)]
        is_private = self.is_private(node, self.name_of(node))
        return form.Signature(parameters, is_private, self.RECEIVER, self.decorators_of(node))

    def name_of(self, node: Node) -> str:
        """Return the name of a function or a class."""
        return text_of(field(node, "name"))

    def parameters_of(self, node: Node) -> list[Node]:
        """Return the nodes of a function's parameters."""
        holder = field(node, "parameters", "parameter")
        is_bare = holder is not None and holder.type in ("identifier", "implicit_parameter")
        return [holder] if holder and is_bare else parts_of(holder)

    def parameter(self, node: Node) -> form.Parameter:
        """Lower one parameter."""
        target = field(node, "name", "pattern", "left") or node
        takes_rest = any(
            word in f"{node.type} {target.type}" for word in ("splat", "rest", "spread", "variadic")
        )
        if target.named_child_count and (takes_rest or target.type == "typed_parameter"):
            target = next((part for part in parts_of(target) if "type" not in part.type), target)
        annotations = tuple(decorator.name for decorator in self.decorators_of(node))
        declared = text_of(field(node, "type")).lstrip(": ")
        return form.Parameter(self.lower(target), declared, annotations, takes_rest)

    def body_of(self, node: Node) -> form.Node:
        """Lower a function's body. One that is an expression is its result."""
        body = field(node, "body")
        code = self.lower(body)
        is_block = body is not None and body.type.endswith(("block", "body", "compound_statement"))
        return code if is_block and not self.RETURNS_LAST_VALUE else form.Return(code.start, code.end, code)

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether only its own file can call a function."""
        return any("modifier" in part.type and "private" in text_of(part).split() for part in parts_of(node))

    def decorators_of(self, node: Node) -> tuple[form.Decorator, ...]:
        """Return the decorators, annotations or attributes of a function or a parameter."""
        found = []
        for part in parts_of(node):
            for each in parts_of(part) if part.type in ("modifiers", "attribute_list") else [part]:
                if (
                    each.type.endswith(("decorator", "annotation", "attribute"))
                    and each.type != "type_annotation"
                ):
                    found.append(self.decorator(each))
        return tuple(found)

    def decorator(self, node: Node) -> form.Decorator:
        """Lower one decorator."""
        name, _, arguments = text_of(node).lstrip("@").partition("(")
        quoted = arguments.replace("'", '"').split('"')
        return form.Decorator(name.strip(), quoted[1] if len(quoted) > 1 else "")

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class."""
        heritage = field(node, "superclass", "superclasses")
        holders = (
            part for part in parts_of(node) if part.type in ("class_heritage", "base_list", "base_clause")
        )
        bases = [text_of(base).removeprefix("extends ") for base in parts_of(heritage or next(holders, None))]
        body = field(node, "body") or next((part for part in parts_of(node) if "body" in part.type), None)
        return form.Class(*node.byte_range, self.name_of(node), bases, self.each(parts_of(body)))

    def with_fields(self, definition: form.Node, parameters: Iterable[Node]) -> form.Node:
        """Add to a class the fields that these parameters of its constructor declare."""
        if isinstance(definition, form.Class):
            for node in parameters:
                span, parameter = node.byte_range, self.parameter(node)
                target = form.Name(*span, parameter.name.removeprefix("$"))
                definition.members.append(form.Assign(*span, target, form.Node(*span), type=parameter.type))
        return definition
