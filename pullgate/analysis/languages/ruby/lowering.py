"""Lowers Ruby for the flow engine."""

from typing import ClassVar

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import ancestors, field, parts_of, text_of


class Lowering(lowering.Lowering):
    """Lowers one Ruby file."""

    RECEIVER = "self"
    RETURNS_LAST_VALUE = True
    METHODS: ClassVar[dict[str, str]] = {
        "constant": "integer float true false nil regex character",
        "nothing": "block_argument",
        "symbol": "simple_symbol hash_key_symbol",
        "name": "identifier constant self global_variable",
        "instance_variable": "instance_variable",
        "string": "string chained_string bare_string bare_symbol delimited_symbol",
        "heredoc": "heredoc_beginning",
        "subshell": "subshell",
        "last": "parenthesized_statements interpolation",
        "sequence": "program then else block_body do",
        "member": "scope_resolution",
        "index": "element_reference",
        "method_call": "call",
        "collection": "array hash string_array symbol_array left_assignment_list right_assignment_list",
        "one_or_many": "argument_list",
        "binary": "binary",
        "unary": "unary",
        "assignment": "assignment operator_assignment",
        "branch": "if elsif if_modifier conditional",
        "unless": "unless unless_modifier",
        "switch": "case",
        "loop": "while until while_modifier until_modifier for",
        "attempt": "begin body_statement",
        "returning": "return",
        "jump": "break next",
        "function": "method singleton_method block do_block lambda",
        "class_definition": "class module",
    }

    def symbol(self, node: Node) -> form.Node:
        """Lower a symbol to its name."""
        return form.Literal(*node.byte_range, text_of(node).lstrip(":"))

    def instance_variable(self, node: Node) -> form.Node:
        """Lower `@name` to a member of the object."""
        return form.Member(*node.byte_range, form.Name(*node.byte_range, "self"), text_of(node))

    def heredoc(self, node: Node) -> form.Node:
        """Lower the start of a here-document to its body, which follows the statement."""
        for holder in [node, *ancestors(node, 10)]:
            sibling = holder.next_sibling
            while (
                sibling and sibling.type != "heredoc_body" and sibling.start_point.row <= node.end_point.row
            ):
                sibling = sibling.next_sibling
            if sibling and sibling.type == "heredoc_body":
                # The body starts with the line break after its opening.
                return replace(self.string(sibling), start=sibling.start_byte + 1)
        return form.Node(*node.byte_range)

    def subshell(self, node: Node) -> form.Node:
        """Lower backticks."""
        return self.call_named(node, "`", [self.string(node)])

    def method_call(self, node: Node) -> form.Node:
        """Lower a call, with its block as the last argument."""
        call = super().method_call(node)
        if isinstance(call, form.Call) and (block := field(node, "block")):
            call.arguments.append(form.Entry(None, self.lower(block)))
        match call:
            # A job's class passes the arguments on to `perform`.
            case form.Call(
                callee=form.Member(name="perform_later" | "perform_now" | "perform_async") as callee
            ):
                callee.name = "perform"
            # A model's scope is a method that is written as a lambda.
            case form.Call(callee=form.Name(name="scope"), arguments=[name, body]):
                if isinstance(name.value, form.Literal) and isinstance(body.value, form.Function):
                    return replace(body.value, name=name.value.text)
        return call

    def binary(self, node: Node) -> form.Node:
        """Lower an operator. `<<` adds to a string or a list."""
        if self.operator_of(node) != "<<":
            return super().binary(node)
        callee = form.Member(*node.byte_range, self.first(node), "append")
        return form.Call(*node.byte_range, callee, [form.Entry(None, self.last(node))])

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class, with the methods that `attr_reader` defines. Filters come first, as they run."""
        definition = super().class_definition(node)
        if not isinstance(definition, form.Class):
            return definition
        filters = {name.text for name in _given_to(definition, "before_action")}
        definition.members += map(_reader, _given_to(definition, "attr_reader", "attr_accessor"))
        definition.members.sort(
            key=lambda each: not (isinstance(each, form.Function) and each.name in filters)
        )
        return definition

    def unless(self, node: Node) -> form.Node:
        """Lower `unless`."""
        condition = self.lower(field(node, "condition"))
        body, otherwise = (
            self.lower(field(node, "consequence", "body")),
            self.lower(field(node, "alternative")),
        )
        return form.If(*node.byte_range, condition, otherwise, body)

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether a method stands below `private`."""
        earlier = (part for part in parts_of(node.parent) if part.start_byte < node.start_byte)
        return any(part.type == "identifier" and text_of(part) == "private" for part in earlier)


def _given_to(definition: form.Class, *macros: str) -> list[form.Literal]:
    """Return the symbols that a class's body gives to these macros."""
    return [
        entry.value
        for call in definition.members
        if isinstance(call, form.Call) and isinstance(call.callee, form.Name) and call.callee.name in macros
        for entry in call.arguments
        if isinstance(entry.value, form.Literal)
    ]


def _reader(symbol: form.Literal) -> form.Function:
    span = symbol.start, symbol.end
    code = form.Return(*span, form.Member(*span, form.Name(*span, "self"), f"@{symbol.text}"))
    signature, body = form.Signature([], receiver="self"), form.Body(code, set(), [])
    return form.Function(*span, symbol.text, lambda: signature, lambda: body)
