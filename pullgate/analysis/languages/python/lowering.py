"""Lowers Python for the flow engine."""

import re
from typing import ClassVar

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.flow import form, lowering
from pullgate.analysis.syntax.tree import field, parent_of_type, parts_of, text_of

# A service is asked for in the same way, so the class's name must say that it holds a request's values.
_BARE_DEPENDENCY = re.compile(r"(?:Params|Query|Filters?|Form)\s*[=,]\s*Depends\(\)")
_WRAPPED_TYPE = re.compile(r"(?:(?:\w+\.)?(?:Annotated|Optional)\[\s*)+([\w.]+(?:\[[^]]*\])?)")


class Lowering(lowering.Lowering):
    """Lowers one Python file."""

    LOOP_TAKES = form.KEY_OR_ITEM
    METHODS: ClassVar[dict[str, str]] = {
        "constant": "integer float true false none ellipsis",
        "nothing": "pass_statement global_statement nonlocal_statement type case_pattern delete_statement",
        "name": "identifier",
        "string": "string concatenated_string",
        "first": "parenthesized_expression expression_statement await interpolation as_pattern_target yield",
        "last": "list_splat_pattern",
        "decorated": "decorated_definition",
        "sequence": "module block with_statement with_clause with_item",
        "member": "attribute",
        "index": "subscript",
        "call": "call",
        "collection": "list tuple set dictionary expression_list pattern_list tuple_pattern list_pattern",
        "binary": "binary_operator boolean_operator comparison_operator",
        "unary": "not_operator unary_operator",
        "assignment": "augmented_assignment named_expression",
        "annotated": "assignment",
        "alias": "as_pattern",
        "chain": "if_statement",
        "conditional": "conditional_expression",
        "assertion": "assert_statement",
        "switch": "match_statement",
        "for_each": "for_statement",
        "loop": "while_statement",
        "comprehension": "list_comprehension set_comprehension generator_expression dictionary_comprehension",
        "attempt": "try_statement",
        "returning": "return_statement",
        "raising": "raise_statement",
        "jump": "break_statement continue_statement",
        "function": "function_definition lambda",
        "class_definition": "class_definition",
        "imports": "import_statement import_from_statement",
    }

    def entries(self, node: Node | None) -> list[form.Entry]:
        """Lower arguments or items. A lone generator needs no brackets of its own."""
        if node and node.type == "generator_expression":
            return [form.Entry(None, self.lower(node))]
        return super().entries(node)

    def annotated(self, node: Node) -> form.Node:
        """Lower an assignment that may have a type, or nothing else."""
        right = field(node, "right")
        value = self.lower(right) if right else form.Node(*node.byte_range)
        target = self.lower(field(node, "left"))
        return form.Assign(*node.byte_range, target, value, type=text_of(field(node, "type")))

    def alias(self, node: Node) -> form.Node:
        """Lower `value as name`."""
        return form.Assign(*node.byte_range, self.last(node), self.first(node))

    def conditional(self, node: Node) -> form.Node:
        """Lower `a if condition else b`."""
        then, condition, otherwise = self.each(parts_of(node))[:3]
        return form.If(*node.byte_range, condition, then, otherwise)

    def assertion(self, node: Node) -> form.Node:
        """Lower `assert`."""
        return form.If(
            *node.byte_range, self.first(node), self.nothing(node), form.Jump(*node.byte_range, True)
        )

    def comprehension(self, node: Node) -> form.Node:
        """Lower a comprehension to loops around its item."""
        item, *clauses = parts_of(node)
        entries = [form.Entry(form.ANY_ITEM, self.entry(item).value)]
        if item.type == "pair":
            entries.append(form.Entry(form.KEYS, self.first(item)))
        body: form.Node = form.Collection(*item.byte_range, entries)
        for clause in reversed(clauses):
            if clause.type == "if_clause":
                body = form.If(*clause.byte_range, self.first(clause), body, self.jump(clause))
            else:
                target, items = self.lower(field(clause, "left")), self.lower(field(clause, "right"))
                body = self.loop_over(clause, target, items, body)
        return body

    def for_each(self, node: Node) -> form.Node:
        """Lower a `for` loop, whose counter is a number if it enumerates."""
        target, items = self.lower(field(node, "left")), self.lower(field(node, "right"))
        match items:
            case form.Call(callee=form.Name(name="enumerate"), arguments=[counted, *_]):
                item = form.Member(items.start, items.end, counted.value, self.LOOP_TAKES)
                pair = form.Collection(
                    items.start, items.end, [form.Entry(None, self.nothing(node)), form.Entry(None, item)]
                )
                items = form.Collection(items.start, items.end, [form.Entry(None, pair)])
        return self.loop_over(node, target, items, self.lower(field(node, "body")))

    def imports(self, node: Node) -> form.Node:
        """Lower `import` and `from ... import`."""
        module = text_of(field(node, "module_name"))
        bindings: list[form.Node] = []
        if node.children[-1].type == "wildcard_import":
            return form.Import(*node.byte_range, module, form.ANY_ITEM)
        for each in node.children_by_field_name("name"):
            name, alias = text_of(field(each, "name") or each), text_of(field(each, "alias"))
            if module:
                imported = form.Import(*each.byte_range, module, name)
            else:
                name = name if alias else name.partition(".")[0]
                imported = form.Import(*each.byte_range, name)
            bindings.append(
                form.Assign(*each.byte_range, form.Name(*each.byte_range, alias or name), imported)
            )
        return form.Block(*node.byte_range, bindings)

    def decorated(self, node: Node) -> form.Node:
        """Lower a definition, which takes in its decorators."""
        definition = self.last(node)
        definition.start = node.start_byte
        return definition

    def signature_of(self, node: Node) -> form.Signature:
        """Lower a function's signature. A method's first parameter is its object."""
        signature = super().signature_of(node)
        holder = parent_of_type(node, "decorated_definition") or node
        block = parent_of_type(holder, "block")
        is_method = block is not None and parent_of_type(block, "class_definition") is not None
        if is_method and signature.parameters and form.Decorator("staticmethod") not in signature.decorators:
            receiver, *parameters = signature.parameters
            return replace(signature, receiver=receiver.name, parameters=parameters)
        return replace(signature, receiver="")

    def parameters_of(self, node: Node) -> list[Node]:
        """Return a function's parameters, without the `*` and `/` between them."""
        return [each for each in super().parameters_of(node) if not each.type.endswith("separator")]

    def parameter(self, node: Node) -> form.Parameter:
        """Lower a parameter. The calls in its type and default, such as `Depends(...)`, annotate it."""
        parameter = super().parameter(node)
        called = re.findall(r"(\w+)\s*\(", f"{parameter.type} {text_of(field(node, 'value'))}")
        if called and re.search(r"\b(?:pattern|regex)\s*=", text_of(node)):
            called.append("pattern")
        # Without an argument, `Depends` fills the fields of the declared class, as `Query` does.
        if _BARE_DEPENDENCY.search(text_of(node)):
            called = ["Query" if each == "Depends" else each for each in called]
        wrapped = _WRAPPED_TYPE.match(parameter.type)
        declared = wrapped[1] if wrapped else parameter.type.strip("\"'")
        # An instance goes by the name of the function that makes it.
        if not declared and (factory := re.search(r"\bDepends\(([\w.]+)", text_of(node))):
            declared = factory[1]
        return replace(parameter, type=declared, annotations=tuple(called))

    def index(self, node: Node) -> form.Node:
        """Lower `a[b]`. An annotated type, as in the alias of a dependency, stands for that type."""
        holder, *keys = parts_of(node)
        return self.lower(keys[0]) if keys and text_of(holder) == "Annotated" else super().index(node)

    def is_private(self, node: Node, name: str) -> bool:
        """Tell whether a function's name marks it as the module's own."""
        return name.startswith("_") and not name.endswith("__")

    def decorators_of(self, node: Node) -> tuple[form.Decorator, ...]:
        """Return a function's decorators."""
        holder = parent_of_type(node, "decorated_definition")
        return super().decorators_of(holder) if holder else ()
