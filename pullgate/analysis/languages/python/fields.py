"""Works out the constructor that `@dataclass`, pydantic or `NamedTuple` makes from a class's fields."""

import re

from tree_sitter import Node

from pullgate.analysis.references.facts import Definition, Parameter, Signature
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of, text_of

# With one of these, a pydantic model may take other names than those of its fields.
_RENAMES_FIELDS = re.compile(
    r"""
      alias | \b extra \b                             # Aliases, or a setting for unknown names
    | ["'] (?: before | wrap ) ["'] | pre=True       # A validator that sees the arguments first
    | model_config [^=\n]* = \ (?! ConfigDict\( | \{ ) # Settings that are written elsewhere
    | class \ Config \(
    """,
    re.VERBOSE,
)
_MAY_BE_LEFT_OUT = re.compile(r"\b(?:None|Optional|Any|NotRequired|default\w*)\b")
_FIELD_WITHOUT_DEFAULT = re.compile(r"(?:\w+\.)*[Ff]ield\((?:\)|\.\.\.|\w+=)|\.\.\.$")


def constructor_from_fields(source: Source, class_node: Node, is_dataclass: bool) -> Definition | None:
    """Describe the constructor for a class's own fields, without those that it inherits."""
    body = field(class_node, "body")
    decorated = class_node.parent if is_dataclass and class_node.parent else class_node
    header = _without_spaces(source.excerpt(decorated.start_byte, class_node.start_byte))
    if "init=False" in header:
        return None
    parameters = []
    by_position = "kw_only=True" not in header
    for statement in parts_of(body):
        assignment = statement.named_children[0] if statement.type == "expression_statement" else statement
        annotation = text_of(field(assignment, "type")) if assignment.type == "assignment" else ""
        if not annotation:
            continue
        name = text_of(field(assignment, "left"))
        default = _without_spaces(text_of(field(assignment, "right")))
        by_position &= "KW_ONLY" not in annotation
        if re.search("ClassVar|KW_ONLY", annotation) or "init=False" in default:
            continue
        is_required = _lacks_a_default(default)
        if not is_dataclass:
            # Pydantic 1 gives these a default, and no version takes a private attribute.
            is_required &= not _MAY_BE_LEFT_OUT.search(annotation) and not name.startswith("_")
        is_positional = "kw_only=False" in default or (by_position and "kw_only=True" not in default)
        parameters.append(Parameter(name, is_required, is_positional))

    if not is_dataclass and not parameters and not field(class_node, "superclasses"):
        return None
    is_validated = not is_dataclass or b"pydantic" in source.text
    may_rename = is_validated and _RENAMES_FIELDS.search(header + text_of(body)) is not None
    has_conditional_fields = any(statement.type == "if_statement" for statement in parts_of(body))
    return Definition(
        "function",
        source.line_at(class_node.start_byte),
        source.line_at(class_node.end_byte - 1),
        signature=Signature(tuple(parameters)),
        is_generated=is_dataclass,
        is_wrapped=may_rename or has_conditional_fields,
    )


def _lacks_a_default(value: str) -> bool:
    """Tell whether the value that a field is assigned, if any, leaves it required."""
    if not value:
        return True
    return _FIELD_WITHOUT_DEFAULT.match(value) is not None and "default" not in value and "**" not in value


def _without_spaces(code: str) -> str:
    return "".join(code.split())
