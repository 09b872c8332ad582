"""Lists the names that a Vue or Svelte component defines, and those that its template uses."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.references.components import Component
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, text_of

_NOT_TEMPLATE = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)")
_VUE_EXPRESSION = re.compile(r"""\{\{([^{}]*)\}\}|\s(?:v-|[:@#])[\w:.\[\]-]*="([^"]*)\"""")
_SVELTE_EXPRESSION = re.compile(r"\{([^{}]*)")
_BINDS_NAMES = re.compile(
    r"""
      v-for="([^"]*?)\ (?:in|of)\                       # Vue's loops
    | (?: v-slot | slot-scope | \s\# ) [\w:.\[\]-]* ="([^"]*)"  # and slots
    | (?: \ as | :then | :catch | @const | \#snippet )\ ([^=}]*) | let:(\w+)
    | ([\w$]+) \)? \ *=>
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
    component = Component()
    for node in _names_in(source.root):
        _note_name(component, node, source.line_at(node.start_byte))

    page = source.host_text.decode()
    template = _NOT_TEMPLATE.sub(lambda part: "\n" * part[0].count("\n"), page)
    for found in _BINDS_NAMES.finditer(template):
        component.mentioned.update(_FREE_NAME.findall(found[found.lastindex or 0]))
    expressions = _VUE_EXPRESSION if path.endswith(".vue") else _SVELTE_EXPRESSION
    offsets: dict[str, int] = {}
    for found in expressions.finditer(template):
        for name in _FREE_NAME.findall(_STRING.sub(" ", found[found.lastindex or 0])):
            offsets.setdefault(name, found.end())
    for found in _TAG.finditer(template):
        offsets.setdefault("".join(word[0].upper() + word[1:] for word in found[1].split("-")), found.end())
    for name, offset in offsets.items():
        component.used.setdefault(name, template.count("\n", 0, offset) + 1)
    return component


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
        return
    if node.type == "string_fragment" and parent.parent and parent.parent.type != "array":
        # Only a list of strings, as of props or of a store's names, defines any.
        return
    component.mentioned.add(name)
    if parent.type in ("import_clause", "import_specifier"):
        component.imported.setdefault(name, line)
    elif parent.type == "object_pattern" or node == field(parent, _DEFINING_FIELDS.get(parent.type, "name")):
        component.defined.setdefault(name, line)
