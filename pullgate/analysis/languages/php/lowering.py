"""Lowers PHP for the flow engine."""

from typing import ClassVar

from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import field, parts_of, text_of


class Lowering(lowering.Lowering):
    """Lowers one PHP file. A class or a function goes by its name without the namespace."""

    PASTES = "."
    RECEIVER = "$this"
    METHODS: ClassVar[dict[str, str]] = {
        "constant": "integer float boolean null",
        "nothing": "namespace_use_declaration text text_interpolation php_tag update_expression",
        "name": "name variable_name",
        "own_class": "relative_scope",
        "string": "string encapsed_string heredoc heredoc_body nowdoc nowdoc_body",
        "first": "parenthesized_expression",
        "last": "qualified_name by_ref error_suppression_expression",
        "statement": "expression_statement",
        "sequence": "program compound_statement colon_block namespace_definition property_declaration",
        "member": "member_access_expression nullsafe_member_access_expression"
        " class_constant_access_expression",
        "index": "subscript_expression",
        "call": "function_call_expression",
        "construction": "object_creation_expression",
        "method_call": "member_call_expression nullsafe_member_call_expression scoped_call_expression",
        "construct": "echo_statement print_intrinsic include_expression include_once_expression"
        " require_expression require_once_expression exit_statement",
        "backticks": "shell_command_expression",
        "cast": "cast_expression",
        "collection": "array_creation_expression list_literal",
        "pasted_list": "sequence_expression",
        "binary": "binary_expression",
        "unary": "unary_op_expression",
        "assignment": "assignment_expression augmented_assignment_expression",
        "chain": "if_statement",
        "branch": "conditional_expression",
        "switch": "switch_statement match_expression",
        "for_each": "foreach_statement",
        "loop": "for_statement while_statement do_statement",
        "attempt": "try_statement",
        "returning": "return_statement",
        "raising": "throw_expression",
        "jump": "break_statement continue_statement",
        "function": "function_definition method_declaration anonymous_function arrow_function",
        "class_definition": "class_declaration trait_declaration",
    }

    def own_class(self, node: Node) -> form.Node:
        """Lower `self` and `static`."""
        return form.Name(*node.byte_range, self.RECEIVER)

    def statement(self, node: Node) -> form.Node:
        """Lower an expression, which is printed if it follows `<?=`."""
        is_printed = text_of(node.prev_sibling).endswith("<?=")
        return self.call_named(node, "echo", [self.first(node)]) if is_printed else self.first(node)

    def call(self, node: Node) -> form.Node:
        """Lower a call. Given a key, Laravel's `request` reads that input."""
        call = super().call(node)
        match call:
            case form.Call(callee=form.Name(name="request") as request, arguments=[_, *_]):
                call.callee = form.Member(request.start, request.end, request, "input")
        return call

    def construction(self, node: Node) -> form.Node:
        """Lower `new`."""
        parts = parts_of(node)
        arguments = self.entries(parts[-1]) if parts[-1].type == "arguments" else []
        return form.Call(*node.byte_range, self.lower(parts[0]), arguments)

    def construct(self, node: Node) -> form.Node:
        """Lower a keyword that works as a function."""
        return self.call_named(node, node.type.partition("_")[0], self.each(parts_of(node)))

    def backticks(self, node: Node) -> form.Node:
        """Lower a command in backticks."""
        return self.call_named(node, "`", [self.string(node)])

    def cast(self, node: Node) -> form.Node:
        """Lower a cast, which leaves no text unless it is to a string or an array."""
        return self.last(node) if text_of(field(node, "type")) in ("string", "array") else self.nothing(node)

    def pasted_list(self, node: Node) -> form.Node:
        """Lower the values of an `echo`."""
        return form.Concat(*node.byte_range, self.each(parts_of(node)))

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class. A constructor's parameter with a modifier is also a field."""
        methods = (each for each in parts_of(field(node, "body")) if self.name_of(each) == "__construct")
        parameters = parts_of(field(next(methods, None), "parameters"))
        promoted = (each for each in parameters if each.type == "property_promotion_parameter")
        return self.with_fields(super().class_definition(node), promoted)

    def for_each(self, node: Node) -> form.Node:
        """Lower `foreach`."""
        items, target, *body = parts_of(node)
        variable = self.last(target) if target.type == "pair" else self.lower(target)
        return self.loop_over(
            node, variable, self.lower(items), form.Block(*node.byte_range, self.each(body))
        )
