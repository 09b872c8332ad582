"""Lists the names that a Vue or Svelte component defines, and those that its template uses."""

import re
from collections.abc import Iterator

from tree_sitter import Node, Parser

from pullgate.analysis.languages import registry
from pullgate.analysis.references.components import Component
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, field, text_of

_NOT_TEMPLATE = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|\sv-pre\b.*?(?:</|\Z)")
_VUE_EXPRESSION = re.compile(r"""\{\{([^{}]*)\}\}|\s(?:v-|[:@#])[^\s="<>]*="([^"]*)\"""")
_SVELTE_EXPRESSION = re.compile(r"\{([^{}]*)")
_BINDS_NAMES = re.compile(
    r"""
      v-for="([^"]*?) \s (?:in|of) \s                         # Vue's loops
    | (?: v-slot | slot-scope | \s\# ) [^\s="<>]* ="([^"]*)"  # and slots
    | (?: \ as | :then | :catch | @const | \#snippet )\ ([^=}]*) | let:(\w+)
    | ([\w$]+) \)? \ *=>
    """,
    re.VERBOSE,
)
_TAKES_NAMES = re.compile(
    rb"""
      \b (?: mixins | extends ) \s* :
    | \.\.\. \w [\w.]*+ (?: \( [^\[{\n]* \) )? \s* [,}]    # a spread that doesn't list what it takes
    | defineProps \s* (?: < \s* \w | \( \s* \w )         # props that are declared under a name
    """,
    re.VERBOSE,
)
_TAG = re.compile(r"<([A-Z]\w*|[a-z]\w*(?:-\w+)+)")
_STRING = re.compile(
    r"""
      '[^'\n]*' | "[^"\n]*"
    | ` [^`$]* (?: ` | \$\{ ) | \} [^`${}]* (?: ` | \$\{ )    # The text around a template literal's fields
    """,
    re.VERBOSE,
)
_FREE_NAME = re.compile(r"(?<![\w$])(?<![\w)\]?]\.)[A-Za-z_][\w$]*+(?!:)")
_DEFINING_FIELDS = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "method_definition": "name",
    "pair": "key",
}


def read_component(path: str, content: bytes) -> Component:
    """Read a component. This is a task for the isolated process."""
    source = Source(path, path.rpartition(".")[2], content)
    component = Component(takes_names=_TAKES_NAMES.search(source.code) is not None)
    for node in _names_in(source.root):
        _note_name(component, node, source.line_at(node.start_byte))

    page = source.host_text.decode()
    template = _NOT_TEMPLATE.sub(lambda part: "\n" * part[0].count("\n"), page)
    for found in _BINDS_NAMES.finditer(template):
        component.mentioned.update(_FREE_NAME.findall(found[found.lastindex or 0]))
    offsets: dict[str, int] = {}
    for name, offset in _read_by_vue(template) if path.endswith(".vue") else _read_by_svelte(template):
        offsets.setdefault(name, offset)
    for found in _TAG.finditer(template):
        offsets.setdefault("".join(word[0].upper() + word[1:] for word in found[1].split("-")), found.end())
    for name, offset in offsets.items():
        component.used.setdefault(name, template.count("\n", 0, offset) + 1)
    return component


def _read_by_vue(template: str) -> Iterator[tuple[str, int]]:
    """Yield each variable that a template's expressions read, with its offset."""
    for found in _VUE_EXPRESSION.finditer(template):
        # The parentheses make an object of `{ open }`, and a loop's `of` is no operator.
        code = f"({found[found.lastindex or 0].replace(' of ', ' in ').replace(';', ',').rstrip(', ')})"
        root = Parser(registry.grammar_of("typescript")).parse(code.encode()).root_node
        for node in () if root.has_error else _names_in(root):
            is_variable = node.type in ("identifier", "shorthand_property_identifier")
            if is_variable and not _is_parameter(node) and not _is_filter(node):
                yield text_of(node), found.start(found.lastindex or 0) + node.start_byte


def _is_parameter(name: Node) -> bool:
    """Tell whether a function inside the expression declares the name."""
    parameters = (field(function, "parameter", "parameters") for function in ancestors(name))
    return any(text_of(name) in re.findall(r"[\w$]+", text_of(each)) for each in parameters)


def _is_filter(name: Node) -> bool:
    """Tell whether the name follows a `|`, which in Vue 2 applies a filter and reads no variable."""
    operand = name.parent if name.parent and name == field(name.parent, "function") else name
    return text_of(operand.prev_sibling) == "|"


def _read_by_svelte(template: str) -> Iterator[tuple[str, int]]:
    for found in _SVELTE_EXPRESSION.finditer(template):
        for name in _FREE_NAME.findall(_STRING.sub(" ", found[1])):
            yield name, found.end()


def _names_in(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if "identifier" in node.type or node.type == "string_fragment":
            yield node
        pending += reversed(node.named_children)


def _note_name(component: Component, node: Node, line: int) -> None:
    name, parent = text_of(node), node.parent
    if parent is None:
        return
    if parent.type == "member_expression" and node == field(parent, "property"):
        if text_of(field(parent, "object")) == "this":
            component.used.setdefault(name, line)
            if parent.parent and parent.parent.type == "assignment_expression":
                component.assigned.add(text_of(field(field(parent.parent, "left"), "property")))
        return
    holder = parent.parent
    if (
        node.type == "string_fragment"
        and holder
        and holder.type != "array"
        and parent != field(holder, "key")
    ):
        # Only a quoted key, or a list of strings as of props or of a store's names, defines any.
        return
    component.mentioned.add(name)
    if parent.type in ("import_clause", "import_specifier"):
        component.imported.setdefault(name, line)
    elif parent.type == "object_pattern" or node == field(parent, _DEFINING_FIELDS.get(parent.type, "name")):
        component.defined.setdefault(name, line)
