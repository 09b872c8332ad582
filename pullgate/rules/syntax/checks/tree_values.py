"""Turns an expression of any tree-sitter language into a template (see `strings`)."""

import re

from tree_sitter import Node

from pullgate.rules.syntax.checks.strings import HOLE, SAFE, hole_for, hole_in
from pullgate.rules.syntax.checks.tree import ancestors, field, parent_of_type, parts_of, text_of
from pullgate.rules.syntax.source import Source

STRINGS = (
    *("string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal"),
    *("subshell", "heredoc_body"),
)
_SUMS = ("binary_expression", "binary")
_WRAPPERS = (
    *("template_substitution", "interpolation", "parenthesized_expression", "parenthesized_statements"),
    *("reference_expression", "expression_list", "chained_string"),
)
_CONSTANTS = re.compile(r"number|integer|float|int_literal|true|false|null|nil|symbol|char|regex|constant")
_BINDINGS = (
    *("variable_declarator", "assignment_expression", "assignment", "short_var_declaration"),
    *("assignment_statement", "var_spec", "const_spec", "let_declaration"),
)
_FORMATTERS = ("fmt.Sprintf", "String.format", "util.format", "format", "sprintf")
_FIELD = re.compile(r"%[-+#\d.]*[a-z]|\{\w*\}")
_REACH = 4000


def literal(node: Node | None) -> str | None:
    """The text of a string that interpolates nothing."""
    if node is None or node.type not in STRINGS or any(part.type in _WRAPPERS for part in parts_of(node)):
        return None
    return "".join(map(text_of, parts_of(node)))


def template_of(node: Node | None, source: Source, lookups: int = 2) -> str:
    if node is None:
        return SAFE
    if node.type in STRINGS:
        return "".join(
            template_of(part, source, lookups) if part.type in _WRAPPERS else text_of(part)
            for part in parts_of(node)
        )
    if parts := _joined_parts(node):
        return "".join(template_of(part, source, lookups) for part in parts)
    if _CONSTANTS.search(node.type):
        return SAFE
    if arguments := _format_arguments(node):
        text, *values = (template_of(argument, source, lookups) for argument in arguments)
        fillers = map(hole_in, values)
        return _FIELD.sub(lambda found: _filled(found[0], next(fillers, None)), text)
    if converted := _converted(node):
        return template_of(converted, source, lookups)
    hole = hole_for(text_of(node))
    if HOLE in hole and node.type == "identifier" and lookups and (value := assigned_value(node, source)):
        return template_of(value, source, lookups - 1)
    return hole


def _filled(field_text: str, filler: str | None) -> str:
    is_number = field_text[0] == "%" and field_text[-1] not in "sv"
    return SAFE if is_number else filler or hole_for(field_text.strip("{}"))


def _converted(node: Node) -> Node | None:
    """The string in Go's `[]byte(text)` or Rust's `"text".to_string()`."""
    if node.type == "type_conversion_expression":
        return field(node, "operand")
    method = field(node, "function")
    return field(method, "value") if text_of(field(method, "field")) in ("to_string", "to_owned") else None


def whole_string(node: Node) -> Node | None:
    """The expression that builds the string which this token is a part of."""
    whole = node if node.type in STRINGS else parent_of_type(node, *STRINGS)
    for parent in ancestors(whole) if whole else ():
        if parent.type == "argument_list" and parent.parent and _appends(parent.parent):
            continue
        holder = parent.parent if parent.type in ("arguments", "argument_list", "token_tree") else None
        if holder and _format_arguments(holder):
            return holder
        if _format_arguments(parent):
            return parent
        if not (
            _is_sum(parent) or parent.type == "field_expression" or _converted(parent) or _appends(parent)
        ):
            break
        whole = parent
    return whole


def assigned_value(name: Node, source: Source) -> Node | None:
    """What the nearest assignment above gives the name, if it is sure to have run."""
    pattern = re.compile(rb"(?<![\w.$])%s\b(?: *: *[\w&]+)? *[:+]?=(?![=>~])" % re.escape(name.text or b""))
    found = list(pattern.finditer(source.text, max(0, name.start_byte - _REACH), name.start_byte))
    if not found:
        return None
    offset = found[-1].start()
    shared = next((parent for parent in ancestors(name) if parent.start_byte <= offset), None)
    target = shared.descendant_for_byte_range(offset, offset + 1) if shared else None
    if target is None or found[-1][0].endswith(b"+="):
        return None
    above = list(ancestors(target, 4))
    binding = next((parent for parent in above[:2] if parent.type in _BINDINGS), None)
    if binding is None or shared not in above or binding.end_byte > name.start_byte:
        return None
    return field(binding, "value", "right")


def _is_sum(node: Node) -> bool:
    return node.type in _SUMS and text_of(field(node, "operator")) == "+"


def _appends(node: Node) -> bool:
    return node.type == "method_invocation" and text_of(field(node, "name")) == "append"


def _joined_parts(node: Node) -> list[Node]:
    if node.type in _WRAPPERS:
        return parts_of(node)
    if node.type in ("ternary_expression", "conditional"):
        return parts_of(node)[1:]
    if _appends(node):
        builder = parts_of(node)[0]
        return [builder] * _appends(builder) + parts_of(field(node, "arguments"))
    parts: list[Node] = []
    # A long sum leans left, so a loop takes it where recursion could not.
    while _is_sum(node):
        node, right = parts_of(node)[0], parts_of(node)[-1]
        parts.append(right)
    return [node, *reversed(parts)] if parts else []


def _format_arguments(node: Node) -> list[Node]:
    """The format and its values."""
    if node.type == "method_invocation" and text_of(field(node, "name")) == "formatted":
        return [parts_of(node)[0], *parts_of(field(node, "arguments"))]
    if node.type == "binary" and text_of(field(node, "operator")) == "%":
        text, values = parts_of(node)[0], parts_of(node)[-1]
        return [text, *(parts_of(values) if values.type == "array" else [values])] * (text.type == "string")
    arguments = field(node, "arguments") or (parts_of(node)[-1] if node.type == "macro_invocation" else None)
    if arguments is None or arguments.start_byte - node.start_byte > 20:
        return []
    callee = text_of(node)[: arguments.start_byte - node.start_byte].rstrip("! ")
    return parts_of(arguments) if callee in _FORMATTERS else []
