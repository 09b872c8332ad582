"""Lowers Kotlin for the flow engine. Its grammar names few fields, so parts are found by their types."""

from itertools import groupby
from typing import ClassVar

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import parts_of, text_of


class Lowering(lowering.Lowering):
    """Lowers one Kotlin file."""

    METHODS: ClassVar[dict[str, str]] = {
        "constant": "number_literal float_literal character_literal",
        "nothing": "import package_header modifiers",
        "name": "identifier this_expression",
        "string": "string_literal multiline_string_literal",
        "first": "parenthesized_expression as_expression interpolation variable_declaration",
        "last": "annotated_lambda when_subject",
        "sequence": "source_file",
        "block": "block",
        "member": "navigation_expression",
        "index": "index_expression",
        "call": "call_expression",
        "collection": "multi_variable_declaration",
        "binary": "binary_expression in_expression",
        "unary": "unary_expression",
        "assignment": "assignment",
        "declaration": "property_declaration",
        "branch": "if_expression",
        "switch": "when_expression",
        "for_each": "for_statement",
        "loop": "while_statement do_while_statement",
        "attempt": "try_expression",
        "returning": "return_expression",
        "raising": "throw_expression",
        "function": "function_declaration lambda_literal",
        "class_definition": "class_declaration object_declaration",
    }

    def string_parts(self, node: Node) -> list[form.Node]:
        """Return a string's parts. The grammar leaves `$name` in the text."""
        parts: list[form.Node] = []
        for is_text, run in groupby(parts_of(node), key=lambda part: part.type != "interpolation"):
            if is_text:
                parts += self.with_names(node, "".join(map(text_of, run)), r"(?<!\\)\$([A-Za-z_]\w*)")
            else:
                parts += self.each(run)
        return parts

    def call(self, node: Node) -> form.Node:
        """Lower a call. A lambda after it is its last argument."""
        callee, *rest = parts_of(node)
        arguments = self.entries(_part(node, "value_arguments"))
        arguments += [form.Entry(None, self.lower(part)) for part in rest if part.type == "annotated_lambda"]
        lowered = self.lower(callee)
        if isinstance(lowered, form.Call) and not _part(node, "value_arguments"):
            return replace(lowered, end=node.end_byte, arguments=[*lowered.arguments, *arguments])
        return form.Call(*node.byte_range, lowered, arguments)

    def declaration(self, node: Node) -> form.Node:
        """Lower `val` or `var`."""
        variable = _part(node, "variable_declaration", "multi_variable_declaration")
        value = parts_of(node)[-1]
        kind = _part(variable, "user_type", "nullable_type")
        return self.declare(node, variable, None if value == variable else value, kind)

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class. The parameters of its primary constructor serve as fields."""
        declared = _part(_part(node, "primary_constructor"), "class_parameters")
        return self.with_fields(super().class_definition(node), parts_of(declared))

    def branch(self, node: Node) -> form.Node:
        """Lower an `if`."""
        condition, then, otherwise = [*map(self.lower, [*parts_of(node), None, None][:3])]
        return form.If(*node.byte_range, condition, then, otherwise)

    def for_each(self, node: Node) -> form.Node:
        """Lower a `for` loop."""
        target, items, body = [*map(self.lower, [None, None, *parts_of(node)][-3:])]
        return self.loop_over(node, target, items, body)

    def parameters_of(self, node: Node) -> list[Node]:
        """Return the parameters of a function or a lambda."""
        declared = parts_of(_part(node, "function_value_parameters", "lambda_parameters"))
        return [part for part in declared if part.type in ("parameter", "variable_declaration")]

    def parameter(self, node: Node) -> form.Parameter:
        """Lower a parameter, whose annotations stand before it."""
        before = node.prev_named_sibling
        modifiers = parts_of(before) if before and before.type == "parameter_modifiers" else []
        annotations = tuple(self.decorator(each).name for each in modifiers)
        declared = text_of(_part(node, "user_type", "nullable_type"))
        return form.Parameter(self.lower(_part(node, "identifier")), declared, annotations)

    def signature_of(self, node: Node) -> form.Signature:
        """Lower a function's signature. A lambda that declares no parameter has `it`."""
        signature = super().signature_of(node)
        if node.type == "lambda_literal" and not signature.parameters:
            return replace(signature, parameters=[form.Parameter(form.Name(*node.byte_range, "it"))])
        return signature

    def body_of(self, node: Node) -> form.Node:
        """Lower the body of a function or a lambda, whose last value is its result."""
        body = node if node.type == "lambda_literal" else _part(node, "function_body")
        return form.Return(*node.byte_range, self.block(body) if body else form.Node(*node.byte_range))


def _part(node: Node | None, *kinds: str) -> Node | None:
    return next((part for part in parts_of(node) if part.type in kinds), None)
