"""Lowers Go for the flow engine."""

import re
from typing import ClassVar

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import field, parts_of, text_of

_ERROR = re.compile(r"errors\.New\(|fmt\.Errorf\(|(?:\w+\.)?Err[A-Z]\w*$")


class Lowering(lowering.Lowering):
    """Lowers one Go file."""

    METHODS: ClassVar[dict[str, str]] = {
        "constant": "int_literal float_literal true false nil iota rune_literal",
        "nothing": "type_alias package_clause inc_statement dec_statement",
        "name": "identifier",
        "string": "interpreted_string_literal raw_string_literal",
        "first": "expression_statement parenthesized_expression literal_element slice_expression"
        " type_assertion_expression variadic_argument",
        "last": "type_conversion_expression",
        "sequence": "source_file type_declaration statement_list var_declaration var_spec_list"
        " const_declaration import_declaration import_spec_list",
        "block": "block",
        "member": "selector_expression",
        "index": "index_expression",
        "call": "call_expression",
        "collection": "literal_value",
        "composite": "composite_literal",
        "one_or_many": "expression_list",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "assignment": "assignment_statement short_var_declaration",
        "variables": "var_spec const_spec",
        "branch": "if_statement",
        "switch": "expression_switch_statement type_switch_statement select_statement",
        "any_loop": "for_statement",
        "returning": "return_statement",
        "jump": "break_statement continue_statement",
        "function": "function_declaration func_literal",
        "method": "method_declaration",
        "structure": "type_spec",
        "imports": "import_spec",
    }

    def composite(self, node: Node) -> form.Node:
        """Lower a literal of a struct, a slice or a map."""
        kind = text_of(field(node, "type"))
        value = self.lower(field(node, "body"))
        if kind in ("strings.Builder", "bytes.Buffer"):
            value = form.Literal(*node.byte_range, "")
        return form.Assign(*node.byte_range, form.Node(*node.byte_range), value, type=kind)

    def variables(self, node: Node) -> form.Node:
        """Lower one line of a `var` or `const` declaration."""
        values: list[Node | None] = [*parts_of(field(node, "value"))]
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        values += [None] * len(names)
        kind = field(node, "type")
        declared = [self.declare(node, name, value, kind) for name, value in zip(names, values, strict=False)]
        return form.Block(*node.byte_range, declared)

    def any_loop(self, node: Node) -> form.Node:
        """Lower a `for` loop. With `range`, its second variable gets the items."""
        clause = parts_of(node)[0]
        targets = parts_of(field(clause, "left")) if clause.type == "range_clause" else []
        if not targets:
            return self.loop(node)
        items, body = self.lower(field(clause, "right")), self.lower(field(node, "body"))
        return self.loop_over(node, self.lower(targets[-1]), items, body)

    def returning(self, node: Node) -> form.Node:
        """Lower `return`. Returning a new error works as raising one, since callers give up on it."""
        values = parts_of(next(iter(parts_of(node)), None))
        return self.raising(node) if values and _ERROR.match(text_of(values[-1])) else super().returning(node)

    def imports(self, node: Node) -> form.Node:
        """Lower an import. A package goes by the last part of its path."""
        package = re.sub(r"/v\d+$", "", text_of(field(node, "path")).strip('"`')).rpartition("/")[2]
        local = form.Name(*node.byte_range, text_of(field(node, "name")) or package)
        return form.Assign(*node.byte_range, local, form.Import(*node.byte_range, package))

    def structure(self, node: Node) -> form.Node:
        """Lower a struct to a class, whose fields have their types."""
        kind = field(node, "type")
        if kind is None or kind.type != "struct_type":
            return self.nothing(node)
        fields: list[form.Node] = []
        for declaration in parts_of(parts_of(kind)[0]):
            span, declared = declaration.byte_range, text_of(field(declaration, "type"))
            for name in declaration.children_by_field_name("name"):
                member = form.Assign(*span, self.name(name), form.Node(*span), type=declared)
                fields.append(self.restricted(member, declaration))
        return form.Class(*node.byte_range, self.name_of(node), [], fields)

    def method(self, node: Node) -> form.Node:
        """Lower a method, which adds itself to its receiver's type."""
        owner = text_of(field(_receiver_of(node), "type")).lstrip("*")
        return form.Class(*node.byte_range, owner, [], [self.function(node)])

    def signature_of(self, node: Node) -> form.Signature:
        """Lower a function's signature. A method names its own receiver."""
        return replace(super().signature_of(node), receiver=text_of(field(_receiver_of(node), "name")))

    def parameters_of(self, node: Node) -> list[Node]:
        """Return the name of each parameter, since several may share a declaration."""
        return [
            name
            for declaration in super().parameters_of(node)
            for name in declaration.children_by_field_name("name") or [declaration]
            if name.is_named
        ]

    def parameter(self, node: Node) -> form.Parameter:
        """Lower a parameter, given its name."""
        declaration = node.parent if node.type == "identifier" and node.parent else node
        takes_rest = declaration.type.startswith("variadic")
        return form.Parameter(self.lower(node), text_of(field(declaration, "type")), takes_rest=takes_rest)

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether a function is not exported."""
        return name[:1].islower()


def _receiver_of(method: Node) -> Node | None:
    return next(iter(parts_of(field(method, "receiver"))), None)
