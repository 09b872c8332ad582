"""Reads the names that a view gives to a Jinja or Django template, and those that a template needs."""

import re

from tree_sitter import Node

from pullgate.analysis.references.templates import Rendering, Template
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, field, parts_of, text_of

_TEMPLATE_NAME = re.compile(rb"""["']([\w/.-]++)(?<=\.html)["']""")
_RENDERS = re.compile(r"(?:[\w.]+\.)?(?:render|render_template|render_to_string|TemplateResponse)")
_NOT_CODE = re.compile(r"(?s)\{#.*?(?:#\}|\Z)|\{%-? *(comment|raw|verbatim)\b.*?(?:end\1|\Z)")
_TAG = re.compile(r"\{\{([^{}]*+)\}\}|\{%[-+]?\s*+(\w++)((?:[^%{]|%(?!\})|\{(?!%))*+)%\}")
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_FIRST_NAME = re.compile(r"-?\s*+([a-z]\w*+)(?!\s*\()")
_COPES_WITHOUT = re.compile(r"\b(?:default|d|if|or)\b")


def read_renderings(path: str, content: bytes) -> list[Rendering]:
    """Describe each place where Python code names a template. This is a task for the isolated process."""
    source = Source(path, "python", content)
    renderings = []
    for name in _TEMPLATE_NAME.finditer(source.text):
        string = source.root.descendant_for_byte_range(*name.span())
        if string is not None and string.type == "string":
            keys = _context_after(string)
            names = {text_of(key).strip("\"'"): source.line_at(key.start_byte) for key in keys or ()}
            renderings.append(Rendering(name[1].decode(), names, is_complete=keys is not None))
    return renderings


def _context_after(template: Node) -> list[Node] | None:
    """Return the keys and keywords of the call that renders a template, or None if it may give others."""
    call = template.parent.parent if template.parent else None
    function = text_of(field(call, "function"))
    # A method of the view's own may add to the context.
    if not _RENDERS.fullmatch(function) or function.startswith("self."):
        return None
    arguments = parts_of(template.parent)
    if template not in arguments:
        return None
    keys = []
    for argument in arguments[arguments.index(template) + 1 :]:
        keyword = field(argument, "name") if argument.type == "keyword_argument" else None
        if keyword is not None and text_of(keyword) != "context":
            keys.append(keyword)
            continue
        given = _keys_of(field(argument, "value") if keyword else argument)
        if given is None:
            return None
        keys += given
    return keys


def _keys_of(context: Node | None) -> list[Node] | None:
    """Return the keys of a dictionary that is written out, or None for any other value."""
    if context is not None and context.type == "identifier":
        context = _only_value_of(context)
    if context is None or context.type != "dictionary":
        return None
    keys = [field(entry, "key") for entry in parts_of(context)]
    strings = [key for key in keys if key is not None and key.type == "string"]
    return strings if len(strings) == len(keys) else None


def _only_value_of(variable: Node) -> Node | None:
    """Return what a variable is assigned, if its function does nothing else with it."""
    function = next((each for each in ancestors(variable) if each.type == "function_definition"), None)
    name = text_of(variable)
    if len(re.findall(rf"\b{name}\b(?!={name})", text_of(function))) != 2:
        return None
    statements = (part for statement in parts_of(field(function, "body")) for part in parts_of(statement))
    assignments = (each for each in statements if each.type == "assignment")
    return next((field(each, "right") for each in assignments if text_of(field(each, "left")) == name), None)


def read_template(path: str, content: bytes) -> Template:
    """Read a template. This is a task for the isolated process."""
    text = _NOT_CODE.sub(lambda part: "\n" * part[0].count("\n"), content.decode(errors="replace"))
    needed: dict[str, int] = {}
    # Any other tag may bind or test the names in it, so they need no context.
    optional: set[str] = set()
    line, position = 1, 0
    for tag in _TAG.finditer(text):
        line += text.count("\n", position, tag.start())
        position = tag.start()
        code = _STRING.sub("''", tag[3] if tag[2] else tag[1])
        if tag[2] == "for":
            variables, _, code = code.partition(" in ")
            optional.update(re.findall(r"\w+", variables))
        if tag[2] not in (None, "for") or _COPES_WITHOUT.search(code):
            optional.update(re.findall(r"(?<![\w.])\w+", code))
        elif name := _FIRST_NAME.match(code):
            needed.setdefault(name[1], line)
    return Template({name: first for name, first in needed.items() if name not in optional})
