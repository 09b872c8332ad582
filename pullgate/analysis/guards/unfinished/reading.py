"""Lists a file's functions and placeholder comments. This runs in the isolated process."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.guards.unfinished.outline import Function, Outline
from pullgate.analysis.guards.unfinished.placeholders import ADMISSION, PLACEHOLDER
from pullgate.analysis.languages.registry import all_languages, language_of
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, field, parts_of, text_of

_FUNCTION = re.compile("function|method")
_EMPTY_VALUE = r"""
    (?: None | null | nil | undefined | [Tt]rue | [Ff]alse | 0 (?: \.0 )? | "" | '' | \[\] | \{\} | \(\)
      | vec!\[\] | (?: Vec | String | HashMap ) ::new\(\) | Default::default\(\) | Task\.CompletedTask
      | (?: \w+\. )? (?: empty\w* | of ) \(\) | Promise\.resolve\(\) )
"""
_STUB = re.compile(
    rf"""
      pass | \.\.\.
    | (?: return \b \s* )?
      (?: {_EMPTY_VALUE} (?: \ as\ [\w<>\[\] ]+ | (?: ,\ {_EMPTY_VALUE} )* )
        | (?: Ok | Promise\.resolve | Task\.FromResult ) \( {_EMPTY_VALUE} \) )?
    """,
    re.VERBOSE,
)
_GIVES_UP = re.compile(
    r"""
      (?: raise | throw\ new ) \s+ (?: NotImplemented | UnsupportedOperationException ) .*
    | (?: raise | throw | panic | fatalError | return \b .* \b (?: errors | fmt ) ) \b
      .* (?i: not.{0,5}implemented | unimplemented | todo ) .*
    | (?: todo! | unimplemented! | TODO ) \( .*
    """,
    re.VERBOSE | re.DOTALL,
)
_IS_MEANT = re.compile(r"(?i)\b(?:intentionally|deliberately|on purpose|no-?op|deprecated)\b")
_LOGS = re.compile(r"(?:(?:self|this)\.)?(?:_?log\w*|console|warnings)\.|print")
# A call does work, unless all that it is given is one literal, as in `Decimal("9.99")`.
_WORK = re.compile(r"""[\w\]>]\((?!["'\d{\[])""")


def read_outline(path: str, content: bytes) -> Outline:
    """Return the file's named functions, and the lines of its placeholder comments."""
    language = language_of(path, content)
    if language is None or all_languages()[language].grammar is None:
        return Outline()
    source = Source(path, language, content)
    functions, placeholders = [], []
    for node in _nodes(source.root):
        if "comment" in node.type:
            if re.match(PLACEHOLDER, node.text or b"") and not _is_in_a_paragraph(node):
                placeholders.append(source.line_at(node.start_byte))
        elif _FUNCTION.search(node.type) and (function := _function(node, source)):
            functions.append(function)
    return Outline(functions, placeholders)


def _nodes(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def _is_in_a_paragraph(comment: Node) -> bool:
    """Tell whether comments lie both above and below this one, as they do around a line of an example."""
    row = comment.start_point.row
    neighbours = ((comment.prev_sibling, row - 1), (comment.next_sibling, row + 1))
    return all(node and "comment" in node.type and node.start_point.row == at for node, at in neighbours)


def _function(node: Node, source: Source) -> Function | None:
    body = field(node, "body") or next((part for part in node.children if part.type == "function_body"), None)
    name = _name_of(node)
    if body is None or not name:
        return None
    statements = parts_of(body) if re.search("block|body|compound", body.type) else [body]
    while len(statements) == 1 and statements[0].type in ("block", "statements", "statement_list"):
        statements = parts_of(statements[0])
    has_docstring = source.language == "python" and statements and text_of(statements[0])[:1] in "\"'"
    code = [text_of(each) for each in statements[1 if has_docstring else 0 :]]

    plain = [each.rstrip("; \n") for each in code]
    decorators = ""
    if node.parent and node.parent.type == "decorated_definition":
        decorators = source.excerpt(node.parent.start_byte, node.start_byte)
    owners = [text_of(field(each, "name")) for each in ancestors(node)]
    return Function(
        name=".".join([*filter(None, reversed(owners)), name]),
        line=source.line_at((statements[-1] if statements else node).start_byte),
        code_lines=[line.strip() for text in code for line in text.splitlines() if re.search(r"\w", line)],
        is_stub=_is_stub(plain) and not _IS_MEANT.search(text_of(node)),
        makes_its_result_up=_makes_its_result_up(plain),
        admissions=frozenset(re.findall(ADMISSION, text_of(node).lower())),
        decorators=frozenset(re.findall(r"@([\w.]+)", decorators)),
    )


def _is_stub(statements: list[str]) -> bool:
    """Tell whether a function does nothing, or else gives up before it does anything."""
    first = "".join(statements[:1])
    # JavaScript may declare its inner functions after the `return`.
    is_cut_short = first.startswith("return") and not statements[-1].startswith(
        ("function", "async function")
    )
    if len(statements) <= 1 or is_cut_short:
        return bool(_STUB.fullmatch(first) or _GIVES_UP.fullmatch(first))
    return _GIVES_UP.fullmatch(first) is not None


def _makes_its_result_up(statements: list[str]) -> bool:
    """Tell whether a function only logs, and returns something that it hasn't worked out."""
    rest = [each for each in statements if not _LOGS.match(each)]
    if len(rest) != 1:
        return not rest
    is_result = re.match(r"""return\b|["'\d]""", rest[0]) and not _WORK.search(rest[0])
    return bool(is_result) or _is_stub(rest)


def _name_of(function: Node) -> str:
    """Return a function's own name, or that of the variable or property that it is assigned to."""
    name = field(function, "name", "declarator")
    if name is None and function.parent and field(function.parent, "value", "right") == function:
        name = field(function.parent, "name", "left", "key")
    return text_of(name).partition("(")[0]
