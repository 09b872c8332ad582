"""Lowers JavaScript and TypeScript for the flow engine."""

import re
from typing import ClassVar

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.languages.javascript.sinks import PROCEDURE_INPUT, SERVER_ACTION
from pullgate.analysis.syntax.tree import ancestors, field, parent_of_type, parts_of, text_of

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_CONVERTING_PIPE = re.compile(r"\bParse(?!File|Array)\w+Pipe")


class Lowering(lowering.Lowering):
    """Lowers one JavaScript or TypeScript file."""

    METHODS: ClassVar[dict[str, str]] = {
        "constant": "number true false null undefined regex",
        "nothing": "interface_declaration type_alias_declaration enum_declaration type_annotation jsx_text"
        " update_expression ambient_declaration jsx_closing_element",
        "name": "identifier this shorthand_property_identifier shorthand_property_identifier_pattern",
        "string": "string template_string",
        "first": "expression_statement await_expression template_substitution as_expression"
        " non_null_expression"
        " satisfies_expression else_clause assignment_pattern object_assignment_pattern jsx_expression",
        "last": "parenthesized_expression type_assertion",
        "program": "program",
        "sequence": "lexical_declaration variable_declaration sequence_expression",
        "block": "statement_block",
        "member": "member_expression",
        "index": "subscript_expression",
        "call": "call_expression new_expression",
        "collection": "array object array_pattern object_pattern",
        "binary": "binary_expression",
        "unary": "unary_expression",
        "assignment": "assignment_expression augmented_assignment_expression",
        "declarator": "variable_declarator",
        "class_field": "field_definition public_field_definition",
        "branch": "if_statement ternary_expression",
        "switch": "switch_statement",
        "for_each": "for_in_statement",
        "loop": "for_statement while_statement do_statement",
        "attempt": "try_statement",
        "returning": "return_statement",
        "raising": "throw_statement",
        "jump": "break_statement continue_statement",
        "function": "function_declaration function_expression arrow_function method_definition"
        " generator_function generator_function_declaration",
        "class_definition": "class_declaration abstract_class_declaration class",
        "imports": "import_statement",
        "export": "export_statement",
    }

    _exports_actions = False

    def program(self, node: Node) -> form.Node:
        """Lower a whole file."""
        self._exports_actions = _has_server_directive(node)
        return self.sequence(node)

    def call(self, node: Node) -> form.Node:
        """Lower a call. `require` is an import, and a template's tag gets each value apart from the text."""
        callee, arguments = field(node, "function"), field(node, "arguments")
        if arguments and arguments.type == "template_string":
            values = [form.Entry(None, part) for part in self.string_parts(arguments)]
            return form.Call(
                *node.byte_range, self.lower(callee), [form.Entry(None, self.nothing(node)), *values]
            )
        given = parts_of(arguments)
        is_import = callee is not None and callee.type != "member_expression" and given
        if is_import and given[0].type == "string" and text_of(callee) in ("require", "import"):
            return form.Import(*node.byte_range, _module(given[0]))
        call = super().call(node)
        return _with_parsed_input(_as_plain_route(call)) if isinstance(call, form.Call) else call

    def named_value(self, value: Node, target: Node | None) -> form.Node:
        """Lower the right side of an assignment. In `GET = wrap(function)`, the function handles GET."""
        lowered = super().named_value(value, target)
        if isinstance(lowered, form.Call) and text_of(target) in _METHODS:
            for entry in lowered.arguments:
                if isinstance(entry.value, form.Function):
                    entry.value.name = text_of(target)
        return lowered

    def binary(self, node: Node) -> form.Node:
        """Lower an operator with two operands. `typeof a === "number"` tests what `isFinite(a)` does."""
        lowered = super().binary(node)
        is_negated = isinstance(lowered, form.Operation) and lowered.operator == "not"
        match lowered.operands[0] if isinstance(lowered, form.Operation) and is_negated else lowered:
            case form.Operation(
                operator="==",
                operands=[form.Operation(operator="typeof", operands=tested), form.Literal(text="number")],
            ):
                test = self.call_named(node, "isFinite", tested)
                return self.operation(node, "not", [test]) if is_negated else test
        return lowered

    def for_each(self, node: Node) -> form.Node:
        """Lower `for ... of`, which takes items, and `for ... in`, which takes keys."""
        items = self.lower(field(node, "right"))
        if text_of(field(node, "operator")) == "in":
            keys = form.Member(items.start, items.end, items, form.KEYS)
            items = form.Collection(items.start, items.end, [form.Entry(None, keys)])
        return self.loop_over(node, self.lower(field(node, "left")), items, self.lower(field(node, "body")))

    def entry(self, node: Node) -> form.Entry:
        """Lower an argument or a property, which may be shorthand or a method."""
        if node.type.startswith("shorthand") or node.type == "object_assignment_pattern":
            return form.Entry(text_of(field(node, "left") or node), self.lower(node))
        if node.type == "method_definition":
            return form.Entry(self.name_of(node), replace(self.function(node), name=""))
        return super().entry(node)

    def declarator(self, node: Node) -> form.Node:
        """Lower one variable. One that `var` declares outlasts its block."""
        declared = self.declaration(node)
        if isinstance(declared, form.Assign) and node.parent and node.parent.type == "variable_declaration":
            return replace(declared, declares=False)
        return declared

    def class_field(self, node: Node) -> form.Node:
        """Lower a field of a class. One that holds a function is a method."""
        name = text_of(field(node, "name", "property"))
        given = field(node, "value")
        value = self.lower(given) if given else form.Node(*node.byte_range)
        if isinstance(value, form.Function):
            return replace(value, name=name)
        target = form.Name(*node.byte_range, name)
        return form.Assign(*node.byte_range, target, value, type=text_of(field(node, "type")).lstrip(": "))

    def class_definition(self, node: Node) -> form.Node:
        """Lower a class. In TypeScript, a constructor's parameter with a modifier is also a field."""
        constructors = (each for each in parts_of(field(node, "body")) if self.name_of(each) == "constructor")
        with_modifier = (
            parameter
            for parameter in parts_of(field(next(constructors, None), "parameters"))
            if any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)
        )
        return self.with_fields(super().class_definition(node), with_modifier)

    def imports(self, node: Node) -> form.Node:
        """Lower an import. A default export goes by the name of its module."""
        module = _module(field(node, "source"))
        bindings: list[form.Node] = []
        for part in parts_of(next(iter(parts_of(node)), None)):
            if part.type == "named_imports":
                bindings += [self._binding(each, module) for each in parts_of(part)]
            elif part.type in ("identifier", "namespace_import"):
                local = self.last(part) if part.named_child_count else self.name(part)
                bindings.append(form.Assign(*part.byte_range, local, form.Import(*part.byte_range, module)))
        return form.Block(*node.byte_range, bindings)

    def export(self, node: Node) -> form.Node:
        """Lower an export to its declaration, or to the names that it binds."""
        declaration = field(node, "declaration", "value")
        if declaration is None:
            module = _module(field(node, "source"))
            if any(child.type == "*" for child in node.children):
                return form.Import(*node.byte_range, module, form.ANY_ITEM)
            if namespace := next((part for part in parts_of(node) if part.type == "namespace_export"), None):
                return form.Assign(
                    *node.byte_range, self.last(namespace), form.Import(*node.byte_range, module)
                )
            clauses = (part for part in parts_of(node) if part.type == "export_clause")
            return form.Block(
                *node.byte_range, [self._binding(each, module) for each in parts_of(next(clauses, None))]
            )
        if any(child.type == "default" for child in node.children):
            return form.Assign(
                *node.byte_range, form.Name(*node.byte_range, form.DEFAULT_EXPORT), self.lower(declaration)
            )
        return self.lower(declaration)

    def parameter(self, node: Node) -> form.Parameter:
        """Lower a parameter. A pipe that converts it, such as `ParseIntPipe`, annotates it too."""
        parameter = super().parameter(node)
        if parameter.annotations and _CONVERTING_PIPE.search(text_of(node)):
            return replace(parameter, annotations=(*parameter.annotations, "Pipe"))
        return parameter

    def signature_of(self, node: Node) -> form.Signature:
        """Lower a function's signature. A server action, which any client can call, gets a decorator."""
        signature = super().signature_of(node)
        is_offered = self._exports_actions and not signature.is_private
        if is_offered or _has_server_directive(field(node, "body")):
            signature.decorators += (form.Decorator(SERVER_ACTION),)
        return signature

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether a function is neither exported nor a public method."""
        if class_field := parent_of_type(node, "field_definition", "public_field_definition"):
            node, name = class_field, text_of(field(class_field, "name", "property"))
        if node.type.endswith("definition"):
            return name.startswith(("_", "#")) or super().is_private(node, name)
        return not any(parent.type == "export_statement" for parent in ancestors(node, 3))

    def _binding(self, specifier: Node, module: str) -> form.Node:
        name, local = text_of(field(specifier, "name")), text_of(field(specifier, "alias", "name"))
        span = specifier.byte_range
        value = (
            form.Import(*span, module, "" if name == "default" else name)
            if module
            else form.Name(*span, name)
        )
        return form.Assign(
            *span, form.Name(*span, form.DEFAULT_EXPORT if local == "default" else local), value
        )


def _as_plain_route(call: form.Call) -> form.Call:
    """Rewrite `server.route({handler})`, as Fastify and hapi have it, to `server.all("/", handler)`."""
    match call:
        case form.Call(callee=form.Member(name="route") as callee, arguments=[form.Entry(value=options)]):
            entries = options.entries if isinstance(options, form.Collection) else []
            if handlers := [form.Entry(None, entry.value) for entry in entries if entry.key == "handler"]:
                path = form.Entry(None, form.Literal(call.start, call.start, "/"))
                return replace(call, callee=replace(callee, name="all"), arguments=[path, *handlers])
    return call


def _with_parsed_input(call: form.Call) -> form.Call:
    """Give the callback in tRPC's `procedure.input(schema).query(callback)` what the schema lets through."""
    match call:
        case form.Call(
            callee=form.Member(
                name="query" | "mutation",
                holder=form.Call(callee=form.Member(name="input"), arguments=[form.Entry(value=schema)]),
            ),
            arguments=[form.Entry(value=form.Function())],
        ):
            span = schema.start, schema.end
            request = form.Entry(None, form.Name(*span, PROCEDURE_INPUT))
            parsed = form.Call(*span, form.Member(*span, schema, "parse"), [request])
            options = form.Collection(*span, [form.Entry("input", parsed)])
            return replace(call, callee=form.Member(*span, options, "then"))
    return call


def _has_server_directive(block: Node | None) -> bool:
    first = next(iter(parts_of(block)), None)
    is_statement = first is not None and first.type == "expression_statement"
    return is_statement and text_of(first).strip("\"';") == SERVER_ACTION


def _module(string: Node | None) -> str:
    return text_of(string).strip("\"'").removeprefix("node:")
