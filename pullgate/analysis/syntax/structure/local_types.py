"""Finds a variable whose one assignment shows its type, and a use that doesn't fit that type."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from tree_sitter import Node

from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import field, find_in_file, parent_of_type, text_of

_BINDERS = (
    *("parameters", "default_parameter", "typed_parameter", "typed_default_parameter", "lambda_parameters"),
    *("pattern_list", "tuple_pattern", "as_pattern_target", "global_statement", "nonlocal_statement"),
    *("formal_parameters", "required_parameter", "optional_parameter", "array_pattern", "object_pattern"),
)


class Misuse(Struct, frozen=True):
    """Describes a wrong use by a verbose pattern, in which `§` stands for the variable."""

    pattern: str
    message: str
    """`{name}` stands for the variable."""
    rule: str = "type-mismatch"


class LocalType(Struct, frozen=True):
    """Describes the values of one type, and their wrong uses."""

    cue: str
    """This RE2 pattern matches the start of such a value."""
    misuses: tuple[Misuse, ...]
    ending: str | None = None
    """This pattern matches the end of the value. By default, the value is a single call."""
    unless: str | None = None
    """A value in which this pattern occurs has another type."""
    needs: bytes = b""
    """The file must hold this text, which shows the library that the value comes from."""


def check(source: Source, types: Sequence[LocalType]) -> Iterator[Match]:
    """Yield the first wrong use of each variable of a known type."""
    text = source.text
    for found in compiled(f" = (?:{'|'.join(each.cue for each in types)})").finditer(text):
        start, end = found.span()
        target = re.search(rb"(?<![\w.$])[\w$]+\Z", text[max(0, start - 60) : start])
        if target is None:
            continue
        name, value_start = target[0], start + len(" = ")
        local_type = next(each for each in types if re.match(each.cue.encode(), text[value_start : end + 1]))
        if local_type.needs and not find_in_file(source, re.escape(local_type.needs)):
            continue
        block_end = variables.end_of_indented(text, end, variables.indentation_at(text, start) - 1)
        for offset in variables.mentions(text, name, end, block_end):
            misuse = _misuse_at(text, offset, name, local_type)
            use = variables.identifier_at(source, offset, name) if misuse else None
            if misuse and use and _has_type(source, use, start - len(name), local_type):
                message = misuse.message.replace("{name}", text_of(use))
                yield Match(misuse.rule, *use.byte_range, message, twin=start)
                break


def _misuse_at(text: bytes, offset: int, name: bytes, local_type: LocalType) -> Misuse | None:
    before = text[max(0, offset - 40) : offset].rpartition(b"\n")[2]
    after = text[offset + len(name) : offset + len(name) + 60].partition(b"\n")[0]
    line = f"{before.decode(errors='replace')}§{after.decode(errors='replace')}"
    return next((each for each in local_type.misuses if re.search(each.pattern, line, re.VERBOSE)), None)


def _has_type(source: Source, use: Node, target_offset: int, local_type: LocalType) -> bool:
    """Tell whether the assignment at the offset is the variable's only one, and gives it the type."""
    target = variables.identifier_at(source, target_offset, use.text or b"")
    assignment = target and parent_of_type(target, "assignment", "variable_declarator")
    value = field(assignment, "right", "value")
    if target is None or value is None or not _is_whole_value(value, local_type):
        return False
    scope = variables.scope_of(source, target)
    others = (node for node in variables.uses(source, text_of(use), scope) if node != target)
    if not variables.holds(scope, use) or any(map(_is_bound, others)):
        return False
    # Code that asks for the type expects more than one.
    is_narrowed = f"isinstance({text_of(use)}," in variables.text_before(source, use)
    callee = text_of(field(value, "function"))
    is_own_function = callee.isidentifier() and any(map(_is_bound, variables.uses(source, callee, scope)))
    return not is_narrowed and not is_own_function


def _is_whole_value(value: Node, local_type: LocalType) -> bool:
    """Tell `int(size)` from `int(size) * "-"` and `int(size).to_bytes()`, which only start with it."""
    code = text_of(value)
    if not value.type.startswith(("call", "new_", "await")):
        return False
    if local_type.unless and re.search(local_type.unless, code):
        return False
    call = value.named_children[0] if value.type.startswith("await") else value
    if local_type.ending is not None:
        return re.search(rf"{local_type.ending}\Z", code) is not None
    arguments, cue = field(call, "arguments"), re.match(local_type.cue, code)
    return bool(arguments and cue and arguments.start_byte < value.start_byte + len(cue[0].encode()))


def _is_bound(name: Node) -> bool:
    parent = name.parent
    if parent is None or parent.type in _BINDERS:
        return True
    is_operation = parent.type in ("binary_operator", "binary_expression", "boolean_operator")
    is_label = parent.type == "keyword_argument"
    return not is_operation and not is_label and field(parent, "left", "name", "parameter") == name
