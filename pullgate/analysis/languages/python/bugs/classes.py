"""Finds uses of a class's own methods and properties that always go wrong."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import decorators_of
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import ancestors, at, field, parent_of_type, parts_of, text_of

# Each costs a search of the file.
_MAX_MEMBERS = 300
_PROPERTY = rb"@property(?:\s|#[^\n]*+)++def (\w+)\("
_SUBCLASS = rb"\nclass \w++\((?P<base>\w++)\):"
_TESTED_MEMBER = rb"self\.(?<=[fdrt] self\.)(\w++)(?=:\n| and | or | else )"


def check(source: Source) -> Iterator[Match]:
    """Yield the assignments to read-only properties, the uncalled methods and the skipped initialisers."""
    text = source.text
    for found in islice(re.finditer(_SUBCLASS, text), _MAX_MEMBERS):
        yield from _skipped_initialiser(source, found)
    has_setter = set(re.findall(rb"@(\w++)\.setter", text))
    for found in islice(re.finditer(_PROPERTY, text), _MAX_MEMBERS):
        if found[1] not in has_setter:
            yield from _assigned_property(source, found[1], found.start())
    for found in islice(re.finditer(_TESTED_MEMBER, text), _MAX_MEMBERS):
        name = found[1]
        if b"def %s(" % name not in text or re.search(rb"property\s+def %s\(|\.%s = " % (name, name), text):
            continue
        use = variables.identifier_at(source, found.start(), found[0])
        if use and _is_tested(use) and _decorators_of_member(use, name) == []:
            yield at(
                "constant-condition", use, f"`{name.decode()}` is a method, so it is always true. Call it."
            )


def _skipped_initialiser(source: Source, subclass: re.Match[bytes]) -> Iterator[Match]:
    """Yield an `__init__` that doesn't call its base's, though its class reads what only that one sets."""
    text, start = source.text, subclass.start() + 1
    # A base that has bases of its own may get the attribute from them.
    headers = (b"class %s:" % subclass["base"], b"class %s(ABC):" % subclass["base"])
    base_start = max(text.rfind(header, 0, start) for header in headers)
    if base_start < 0:
        return
    own_text = text[start : variables.end_of_indented(text, start, 0)]
    if b"def __init__(" not in own_text or b".__init__(" in own_text:
        return
    base, derived = _class_at(source, base_start), _class_at(source, start)
    initialiser, base_initialiser = _method_of(derived, "__init__"), _method_of(base, "__init__")
    code = variables.code_of(source, derived)
    if initialiser is None or re.search(r"\.__init__\(|__getattr|__dict__|setattr\(|hasattr\(", code):
        return
    setup = variables.code_of(source, base_initialiser)
    elsewhere = code + variables.code_of(source, base).replace(setup, "")
    for name in re.findall(r"\bself\.(\w+)(?::[^=\n]+)? = ", setup):
        is_provided = re.search(rf"\b{name}(?::[^=\n]+|(?:, [\w.]+)*) = |\bdef {name}\(", elsewhere)
        if not is_provided and re.search(rf"\bself\.{name}\b", code):
            message = f"The class reads `self.{name}`, which only its base's `__init__` sets. "
            message += "Call `super().__init__`."
            yield at("api-misuse", initialiser.children[0], message)
            return


def _class_at(source: Source, offset: int) -> Node | None:
    word = variables.identifier_at(source, offset, b"class")
    return word and parent_of_type(word, "class_definition")


def _method_of(owner: Node | None, name: str) -> Node | None:
    for member in parts_of(field(owner, "body")):
        function = field(member, "definition") or member
        if function.type == "function_definition" and text_of(field(function, "name")) == name:
            return function
    return None


def _assigned_property(source: Source, name: bytes, definition: int) -> Iterator[Match]:
    member = b"self." + name
    class_start = max(0, source.text.rfind(b"\nclass ", 0, definition))
    class_end = source.text.find(b"\nclass ", definition)
    for offset in variables.mentions(source.text, member, class_start, class_end):
        if not re.compile(rb"(?:: [\w\[\]| ]+)? = ").match(source.text, offset + len(member)):
            continue
        use = variables.identifier_at(source, offset, member)
        if use and _decorators_of_member(use, name) == ["property"]:
            message = f"The property `{name.decode()}` has no setter, so assigning to it fails."
            yield Match("api-misuse", *use.byte_range, message, anywhere=True)


def _is_tested(value: Node) -> bool:
    while value.parent and value.parent.type in ("boolean_operator", "not_operator"):
        value = value.parent
    return field(value.parent, "condition") == value


def _decorators_of_member(use: Node, name: bytes) -> list[str] | None:
    """Return the decorators of the method that the class around the use has under this name, if any."""
    owner = next((node for node in ancestors(use) if node.type == "class_definition"), None)
    method = _method_of(owner, name.decode())
    return decorators_of(method) if method else None
