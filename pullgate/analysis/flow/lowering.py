"""Lowers a tree-sitter tree to the engine's form. A language's subclass says which method takes which node.

Statements, functions and classes are lowered here, and expressions in `expression_lowering`.
"""

import re
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from tree_sitter import Node

from pullgate.analysis.flow import form
from pullgate.analysis.flow.expression_lowering import ExpressionLowering
from pullgate.analysis.syntax.tree import field, parts_of, text_of

_RESTRICTION = re.compile(
    r"""
      @ (?: Is (?:In|Enum|UUID|Int|Number\w*|Date\w*|Alpha\w*|MongoId|IP) | Matches ) \(    # class-validator
    | @Pattern \( | \b RegularExpression \(                                                # Java and .NET
    | \b (?:binding|validate) :" [^"]* \b (?: oneof | uuid\d? | numeric | alphanum | alpha | ip ) \b    # Go
    """,
    re.VERBOSE,
)


class Lowering(ExpressionLowering):
    """Lowers one file."""

    RECEIVER: ClassVar[str] = "this"
    RETURNS_LAST_VALUE: ClassVar[bool] = False
    LOOP_TAKES: ClassVar[str] = form.ANY_ITEM
    """The member of a collection that a loop over it gives to its variable."""

    def sequence(self, node: Node) -> form.Node:
        """Lower statements that declare their names for the block around them."""
        return form.Block(*node.byte_range, self.each(parts_of(node)))

    def block(self, node: Node) -> form.Node:
        """Lower statements that have a scope of their own."""
        return form.Block(*node.byte_range, self.each(parts_of(node)), is_scope=True)

    def declare(self, node: Node, target: Node | None, value: Node | None, kind: Node | None) -> form.Node:
        """Return the declaration of a variable, with its value and type if it has them."""
        declared = text_of(kind).lstrip(": ")
        given = self.named_value(value, target) if value else form.Node(*node.byte_range)
        if value is None and self._enclosing:
            given = form.Literal(*node.byte_range, "")
        is_inferred = declared in ("var", "auto", "dynamic")
        type_name = "" if is_inferred else declared
        return form.Assign(*node.byte_range, self.lower(target), given, declares=True, type=type_name)

    def declaration(self, node: Node) -> form.Node:
        """Lower the declaration of one variable."""
        kind = field(node, "type") or field(node.parent, "type")
        return self.declare(node, field(node, "name", "pattern"), field(node, "value"), kind)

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
            is_default = labels[:1] in (["default"], ["else"], ["_"]) or labels == ["case", "_"]
            if is_default:
                default = self.block(case)
            else:
                cases.append(self.block(case))
        return form.Switch(*node.byte_range, self.lower(subject), cases, default)

    def for_each(self, node: Node) -> form.Node:
        """Lower a loop over the items of a collection."""
        target = field(node, "left", "name", "pattern", "item")
        items = field(node, "right", "value", "collection")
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
            is_list = part.type in ("modifiers", "attribute_list")
            candidates = parts_of(part) if is_list else [part]
            for each in candidates:
                is_decorator = each.type.endswith(("decorator", "annotation", "attribute"))
                if is_decorator and each.type != "type_annotation":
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
        members = [self.restricted(self.lower(member), member) for member in parts_of(body)]
        return form.Class(*node.byte_range, self.name_of(node), bases, members)

    def restricted(self, member: form.Node, declaration: Node) -> form.Node:
        """Declare a field as a number if a validator's annotation on it leaves no free text."""
        statements = member.body if isinstance(member, form.Block) else [member]
        fields = [statement for statement in statements if isinstance(statement, form.Assign)]
        if fields and _RESTRICTION.search(text_of(declaration)):
            for assignment in fields:
                assignment.type = "number"
        return member

    def with_fields(self, definition: form.Node, parameters: Iterable[Node]) -> form.Node:
        """Add to a class the fields that these parameters of its constructor declare."""
        if isinstance(definition, form.Class):
            for node in parameters:
                span, parameter = node.byte_range, self.parameter(node)
                target = form.Name(*span, parameter.name.removeprefix("$"))
                declared = form.Assign(*span, target, form.Node(*span), type=parameter.type)
                definition.members.append(self.restricted(declared, node))
        return definition
