"""Lowers Java for the flow engine."""

from typing import ClassVar

from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import field, parts_of, text_of


class Lowering(lowering.Lowering):
    """Lowers one Java file. A class goes by its simple name, so imports need no lowering."""

    METHODS: ClassVar[dict[str, str]] = {
        "constant": "decimal_integer_literal hex_integer_literal decimal_floating_point_literal true false"
        " null_literal character_literal",
        "nothing": "import_declaration package_declaration modifiers update_expression",
        "name": "identifier this",
        "type_name": "type_identifier scoped_type_identifier generic_type",
        "string": "string_literal",
        "first": "expression_statement parenthesized_expression",
        "last": "cast_expression array_creation_expression",
        "sequence": "program local_variable_declaration field_declaration constant_declaration"
        " resource_specification",
        "block": "block constructor_body",
        "member": "field_access",
        "index": "array_access",
        "call": "object_creation_expression",
        "method_call": "method_invocation",
        "collection": "array_initializer",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "assignment": "assignment_expression",
        "declaration": "variable_declarator resource",
        "branch": "if_statement ternary_expression",
        "switch": "switch_expression",
        "for_each": "enhanced_for_statement",
        "loop": "for_statement while_statement do_statement",
        "attempt": "try_statement try_with_resources_statement",
        "returning": "return_statement",
        "raising": "throw_statement",
        "jump": "break_statement continue_statement",
        "function": "method_declaration constructor_declaration lambda_expression",
        "class_definition": "class_declaration record_declaration interface_declaration enum_declaration",
    }

    def type_name(self, node: Node) -> form.Node:
        """Lower a type to its simple name."""
        return form.Name(*node.byte_range, text_of(node).partition("<")[0].rpartition(".")[2])

    def call(self, node: Node) -> form.Node:
        """Lower a construction, with the methods of its anonymous class."""
        bodies = [part for part in parts_of(node) if part.type == "class_body"]
        classes = [form.Class(*body.byte_range, "", [], self.each(parts_of(body))) for body in bodies]
        return form.Block(*node.byte_range, [*classes, super().call(node)])

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class. A record's components are its fields."""
        return self.with_fields(super().class_definition(node), parts_of(field(node, "parameters")))

    def body_of(self, node: Node) -> form.Node:
        """Lower a method's body. An abstract method returns something unknown."""
        if field(node, "body") is None:
            return form.Return(*node.byte_range, form.Node(*node.byte_range))
        return super().body_of(node)
