"""Broken syntax as tree-sitter sees it. Grammars lag behind their languages, so an error never blocks."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.rules.finding import Severity
from pullgate.rules.syntax.source import Match, Source

_BRACKETS = {"(": ")", "[": "]", "{": "}"}
# Valid code that the grammars don't know yet: TypeScript's variance, `export type *`, `accessor` and `using`,
# Go's `new(value)`, and Java's unnamed patterns and module imports.
_TOO_NEW = re.compile(
    rb"(?:^|[<,])\s*(?:in |out )+[A-Z]|export type \*|\b(?:accessor|using|satisfies) "
    rb"|\b(?:with|assert) \{|\bnew\("
    rb"|import (?:module|defer) |\b_\b.*->|import\("
)
_SAME_AS = {"${": "{", "#{": "{", "$(": "(", "<(": "(", ">(": "("}


def syntax_errors(source: Source, root: Node, name: str, *, trusted: bool) -> Iterator[Match]:
    """Where the grammar is not `trusted` to know the whole language, an unpaired bracket must bear it out."""
    if not root.has_error:
        return
    fault, tokens = survey(root)
    unpaired = next((pair for pair in _BRACKETS.items() if tokens[pair[0]] != tokens[pair[1]]), None)
    if unpaired:
        yield unpaired_error(fault, name, *unpaired)
    elif not _TOO_NEW.search(source.line(source.line_at(fault.start_byte))):
        severity: Severity = "warning" if trusted and source.old else "info"
        message = f"This does not parse as {name}."
        yield Match("broken-syntax", *fault.byte_range, message, severity, key="", anywhere=True)


def unpaired_error(fault: Node, name: str, opening: str, closing: str) -> Match:
    message = f"This is not valid {name}: one `{opening}` or `{closing}` has no partner."
    return Match("broken-syntax", *fault.byte_range, message, "warning", key="", anywhere=True)


def survey(root: Node) -> tuple[Node, Counter[str]]:
    """The first faulty node, and the tokens around all of them. A sound subtree pairs its own brackets."""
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
    return min(faults, key=lambda node: node.end_byte, default=root), tokens
