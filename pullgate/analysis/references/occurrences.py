"""Tells a name's definitions from its uses, by the conventions that tree-sitter's grammars share."""

import re

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.languages.registry import all_languages, language_of
from pullgate.analysis.references.search import Occurrence
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, field, text_of

_WORD = re.compile(rb"[A-Za-z_]\w*[?!]?")
_NAME = re.compile(r"identifier$|^(?:name|constant|word|simple_symbol)$")
_DECLARES = re.compile(
    r"""
      (?: declaration | definition | declarator | signature | _item | _spec | _elem | _def | parameter )$
    | ^(?: method | singleton_method | class | module | alias | type_alias | enumerator )$
    | ^enum_(?: variant | constant | entry | case | assignment )$
    """,
    re.VERBOSE,
)
# In these, the name is the first child and has no field.
_DECLARES_FIRST = ("variable_declaration", "const_element", "enum_entry", "class_parameter", "parameter")
_ASSIGNMENTS = ("assignment", "short_var_declaration", "range_clause", "receive_statement")
_BINDS_A_PATTERN = ("let_declaration", "let_condition", "for_expression", "match_arm")
# Go declares several names at once. Other grammars give the field `name` to the types that follow.
_DECLARES_MANY = ("parameter_declaration", "field_declaration", "var_spec", "const_spec")
_LABEL_END = re.compile(rb":[^:]")
_FUNCTION = re.compile(
    r"^(?:function|method|constructor|singleton_method|func_literal|lambda|arrow)(?!.*declarator)"
)
_TYPE = re.compile(
    r"^(?:class|struct|interface|enum|trait|impl|object|module|record|protocol)(?!.*(?:body|list))"
)
_IMPORT = re.compile(r"^(?:import|use_declaration|using_directive|namespace_use)")
_QUALIFIER = re.compile(rb"(\w*)[)\]>?!]*\s*(?:(?<!\.)\.|::|->|\\)\s*\Z")
# In the other languages, an arrow leads to a lambda's body or a function's result.
_ARROW_LEADS_TO_A_MEMBER = ("c", "cpp", "php")
# These take a Ruby symbol that names a method which exists already.
_USES_A_SYMBOL = re.compile(
    rb"(?:send|method|receive|have_received|before_action|after_action|validate)[( ]\Z|&\Z"
)


def read_occurrences(path: str, content: bytes, names: list[str]) -> list[Occurrence]:
    """List where the names stand in a file's code. This is a task for the isolated process."""
    language = language_of(path, content)
    source = Source(path, language, content) if language else None
    if source is None or all_languages()[source.language].grammar is None:
        return []
    wanted = {name.encode() for name in names}
    found = []
    for word in _WORD.finditer(source.text):
        # A final `?` or `!` belongs to the name only in Ruby.
        name = word[0] if source.language == "ruby" else word[0].rstrip(b"?!")
        if name in wanted:
            node = source.root.descendant_for_byte_range(word.start(), word.start() + len(name))
            if node is not None and _NAME.search(node.type) and text_of(node).lstrip(":") == name.decode():
                has_parentheses = source.text.startswith((b"(", b"<", b"::<"), node.end_byte)
                found.append(replace(_describe(source, node, name.decode()), has_parentheses=has_parentheses))
    return found


def _describe(source: Source, node: Node, name: str) -> Occurrence:
    line = source.line_at(node.start_byte)
    if _is_bound_by_a_pattern(node, name):
        return Occurrence(source.path, line, name, "binding")
    is_symbol_used = node.type == "simple_symbol" and _is_used_as_a_symbol(source, node)
    declaration = None if is_symbol_used else _declaration_of(node)
    if declaration is None:
        if any(_IMPORT.match(each.type) for each in ancestors(node, 8)):
            return Occurrence(source.path, line, name, "import", qualifier=_qualifier(source, node))
        return Occurrence(source.path, line, name, "use", qualifier=_qualifier(source, node))

    around = list(ancestors(declaration))
    is_local = "parameter" in declaration.type or any(_FUNCTION.match(each.type) for each in around)
    if declaration.type == "function_declarator":
        return Occurrence(source.path, line, name, "prototype")
    if is_local and not _FUNCTION.match(declaration.type) and node.type != "simple_symbol":
        return Occurrence(source.path, line, name, "binding")
    types = [each for each in around if _TYPE.match(each.type) and each.parent is not None]
    owners = [text_of(field(each, "name", "type")).partition("<")[0] for each in types]
    if receiver := field(declaration, "receiver"):
        owners += re.findall(r"\w+", text_of(receiver))[-1:]
    header = source.text[declaration.start_byte : node.start_byte].lower()
    is_override = b"override" in header or any(field(each, "trait") for each in types)
    is_override |= (
        re.search(rf"\bsuper\b|(?:\.|::|->){re.escape(name)}\(", text_of(field(declaration, "body")))
        is not None
    )
    last_line = source.line_at(declaration.end_byte - 1)
    return Occurrence(source.path, line, name, "definition", last_line, None, tuple(owners), is_override)


def _is_used_as_a_symbol(source: Source, symbol: Node) -> bool:
    before = source.text[max(0, symbol.start_byte - 30) : symbol.start_byte]
    return _USES_A_SYMBOL.search(before) is not None and not before.endswith((b"_method(", b"_method "))


def _is_bound_by_a_pattern(node: Node, name: str) -> bool:
    """Tell whether a name is a variable in Rust's `let`, `for` or `match`. Constants have capitals."""
    parent = node.parent
    while parent and parent.type.endswith("_pattern") and node != field(parent, "type", "condition"):
        node, parent = parent, parent.parent
    if parent is None or parent.type not in _BINDS_A_PATTERN:
        return False
    return node == field(parent, "pattern") and name[0].islower()


def _declaration_of(name: Node) -> Node | None:
    """Return the construct that declares this name, or None if it only refers to it."""
    if name.type == "simple_symbol":
        # Ruby defines methods by calls such as `attr_reader :name`, so any symbol may be a definition.
        return name
    parent = name.parent
    while parent is not None and parent.type in ("pattern", "variable_name", "expression_list"):
        name, parent = parent, parent.parent
    if parent is None:
        return None
    if parent.type == "qualified_identifier" and parent.parent and field(parent, "name") == name:
        name, parent = parent, parent.parent
    if name == field(parent, "left") and parent.type in _ASSIGNMENTS:
        return parent
    if parent.type.endswith("parameters") or (parent.type in _DECLARES_FIRST and name == _first_name(parent)):
        return parent
    is_named = name in (field(parent, "name"), field(parent, "declarator"))
    is_named |= parent.type in _DECLARES_MANY and name in parent.children_by_field_name("name")
    if is_named and parent.type.endswith("_specifier"):
        return parent if field(parent, "body") else None
    # Swift's grammar takes an extension of a type for a declaration of it.
    is_extension = text_of(field(parent, "declaration_kind")) == "extension"
    if is_extension or not (is_named and _DECLARES.search(parent.type)):
        return None
    whole = next((each for each in ancestors(parent, 3) if not each.type.endswith("declarator")), parent)
    return whole if parent.type == "function_declarator" and whole.type == "function_definition" else parent


def _first_name(declaration: Node) -> Node | None:
    if field(declaration, "type"):
        return field(declaration, "name", "pattern")
    return next((child for child in declaration.named_children if _NAME.search(child.type)), None)


def _qualifier(source: Source, node: Node) -> str | None:
    preceding = source.code[max(0, node.start_byte - 80) : node.start_byte]
    # The label of a field or an argument belongs to whatever is being made or called.
    if preceding.rstrip().endswith((b",", b"(", b"{")) and _LABEL_END.match(source.text, node.end_byte):
        return ""
    before = _QUALIFIER.search(preceding)
    is_another_arrow = preceding.rstrip().endswith(b"->") and source.language not in _ARROW_LEADS_TO_A_MEMBER
    if before is None or is_another_arrow:
        return None
    is_a_name = re.match(rb"\w+\s*(?:\.|::|->|\\)", before[0]) is not None
    return before[1].decode() if is_a_name else ""
