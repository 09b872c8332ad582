"""Lowers the expressions of a tree-sitter tree to the engine's form.

The grammars name their fields much alike, so each method here tries the usual names in turn.
"""

import re
from collections.abc import Callable, Iterable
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


class ExpressionLowering:
    """Picks the method for each node, and lowers expressions. `Lowering` adds statements and definitions."""

    METHODS: ClassVar[dict[str, str]] = {}
    """Maps the name of each method to the types of the nodes that it lowers, parted by spaces."""
    PASTES: ClassVar[str] = "+"
    """The operator that joins strings."""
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
        parts: list[form.Node] = []
        for index, piece in enumerate(re.split(pattern, text)):
            # `re.split` puts what the group matched at the odd positions.
            kind = form.Name if index % 2 else form.Literal
            parts.append(kind(*node.byte_range, piece))
        return parts

    def first(self, node: Node) -> form.Node:
        """Lower a node that has the value of its first part, such as parentheses."""
        return self.lower(next(iter(parts_of(node)), None))

    def last(self, node: Node) -> form.Node:
        """Lower a node that has the value of its last part."""
        return self.lower(next(reversed(parts_of(node)), None))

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

    def named_value(self, value: Node, target: Node | None) -> form.Node:
        """Lower the right side of an assignment. A function takes the name that it is given."""
        lowered = self.lower(value)
        if isinstance(lowered, form.Function) and target and not target.named_child_count:
            lowered.name = text_of(target)
        return lowered
