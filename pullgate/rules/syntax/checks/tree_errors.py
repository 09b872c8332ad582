"""Broken syntax as tree-sitter sees it. Grammars lag behind their languages, so an error never blocks."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.rules.finding import Severity
from pullgate.rules.syntax.source import Match, Source

BRACKETS = {"(": ")", "[": "]", "{": "}"}
# Valid code that the grammars don't know yet: TypeScript's variance, `export type *`, `accessor` and `using`,
# Go's `new(value)`, and Java's unnamed patterns and module imports.
_TOO_NEW = re.compile(
    rb"(?:^|[<,])\s*(?:in|out) [A-Z]|export type \*|\b(?:accessor|using|satisfies) |\b(?:with|assert) \{|\bnew\("
    rb"|import (?:module|defer) |\b_\b.*->|import\("
)
_SAME_AS = {"${": "{", "#{": "{", "$(": "(", "<(": "(", ">(": "("}


def syntax_errors(
    source: Source, root: Node, name: str, *, trusted: bool, pairs: dict[str, str] = BRACKETS
) -> Iterator[Match]:
    """Where the grammar is not `trusted` to know the whole language, an unclosed pair must bear it out."""
    if not root.has_error:
        return
    faults, tokens = _survey(root)
    unpaired = next((pair for pair in pairs.items() if tokens[pair[0]] != tokens[pair[1]]), None)
    if unpaired:
        message = f"This is not valid {name}: a `{unpaired[0]}` or `{unpaired[1]}` has no partner."
    else:
        message = f"This does not parse as {name}."
    first = min(faults, key=lambda node: node.end_byte, default=root)
    if not unpaired and _TOO_NEW.search(source.line(source.line_at(first.start_byte))):
        return
    severity: Severity = "warning" if unpaired or trusted else "info"
    end = min(first.end_byte, len(source.text))
    yield Match("broken-syntax", first.start_byte, end, message, severity, key="", anywhere=True)


def _survey(root: Node) -> tuple[list[Node], Counter[str]]:
    """The faulty nodes, and the tokens around them. A sound subtree pairs its own brackets."""
    faults = []
    tokens: Counter[str] = Counter()
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            faults.append(node)
        if node.child_count and node.has_error:
            stack += node.children
        elif not node.is_missing and not node.is_named:
            tokens[_SAME_AS.get(node.type, node.type)] += 1
    return faults, tokens
