"""Lowers C# for the flow engine."""

import re
from typing import ClassVar

from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import field, parts_of, text_of

# Entity Framework binds the values of an interpolated string that is given to one of these.
_BINDS_VALUES = re.compile(r"(?:FromSql|ExecuteSql)(?:Interpolated)?(?:Async)?|SqlQuery")


class Lowering(lowering.Lowering):
    """Lowers one C# file."""

    METHODS: ClassVar[dict[str, str]] = {
        "constant": "integer_literal real_literal boolean_literal null_literal character_literal",
        "nothing": "using_directive modifier attribute_list",
        "name": "identifier this predefined_type implicit_type",
        "string": "string_literal verbatim_string_literal raw_string_literal interpolated_string_expression",
        "interpolation": "interpolation",
        "first": "expression_statement parenthesized_expression await_expression generic_name"
        " global_statement"
        " as_expression postfix_unary_expression arrow_expression_clause",
        "last": "cast_expression qualified_name array_creation_expression implicit_array_creation_expression"
        " argument bracketed_argument_list collection_element expression_element",
        "sequence": "compilation_unit declaration_list local_declaration_statement field_declaration"
        " variable_declaration using_statement",
        "block": "block",
        "member": "member_access_expression",
        "conditional_member": "conditional_access_expression",
        "index": "element_access_expression",
        "call": "invocation_expression",
        "construction": "object_creation_expression",
        "collection": "initializer_expression collection_expression",
        "binary": "binary_expression",
        "unary": "prefix_unary_expression",
        "assignment": "assignment_expression",
        "declaration": "variable_declarator property_declaration",
        "branch": "if_statement conditional_expression",
        "switch": "switch_statement",
        "for_each": "foreach_statement",
        "loop": "for_statement while_statement do_statement",
        "attempt": "try_statement",
        "returning": "return_statement",
        "raising": "throw_statement throw_expression",
        "jump": "break_statement continue_statement",
        "function": "method_declaration constructor_declaration local_function_statement lambda_expression",
        "class_definition": "class_declaration struct_declaration record_declaration",
    }

    def interpolation(self, node: Node) -> form.Node:
        """Lower the value between braces."""
        return self.lower(next((part for part in parts_of(node) if "interpolation" not in part.type), None))

    def call(self, node: Node) -> form.Node:
        """Lower a call. One that binds an interpolated string's values gets them apart from its text."""
        call = super().call(node)
        match call:
            case form.Call(
                callee=form.Member(name=name), arguments=[form.Entry(value=form.Concat() as text), *_]
            ):
                is_interpolated = text_of(field(node, "arguments")).lstrip("( \t\r\n@").startswith("$")
                if is_interpolated and _BINDS_VALUES.fullmatch(name):
                    call.arguments = [form.Entry(None, part) for part in text.parts]
        return call

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class. The parameters of its primary constructor serve as fields."""
        parameters = next((part for part in parts_of(node) if part.type == "parameter_list"), None)
        return self.with_fields(super().class_definition(node), parts_of(parameters))

    def conditional_member(self, node: Node) -> form.Node:
        """Lower `a?.b` and `a?.b()`."""
        holder, access = self.first(node), parts_of(node)[-1]
        member = self.member_of(node, holder, text_of(field(field(access, "function") or access, "name")))
        if access.type != "invocation_expression":
            return member
        return form.Call(*node.byte_range, member, self.entries(field(access, "arguments")))

    def construction(self, node: Node) -> form.Node:
        """Lower `new`. What its initializer sets counts as keyword arguments."""
        arguments = self.entries(field(node, "arguments")) + self.entries(field(node, "initializer"))
        return form.Call(*node.byte_range, self.lower(field(node, "type")), arguments)

    def entry(self, node: Node) -> form.Entry:
        """Lower an argument, or one member of an initializer."""
        if node.type == "assignment_expression":
            return self.keyed(parts_of(node)[0], parts_of(node)[-1])
        return super().entry(node)

    def declaration(self, node: Node) -> form.Node:
        """Lower a variable, a field or a property."""
        name, last = field(node, "name"), parts_of(node)[-1]
        value = None if last == name or last.type == "accessor_list" else last
        return self.declare(node, name, value, field(node, "type") or field(node.parent, "type"))

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether a method is private, as it is by default."""
        modifiers = {text_of(part) for part in parts_of(node) if part.type == "modifier"}
        return not modifiers & {"public", "internal", "protected"}
