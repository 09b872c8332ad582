"""Runs checks on a tree-sitter tree, each only where its own words occur.

Searching the text for a word and asking the tree what stands there is far cheaper than walking the tree.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, Literal

from msgspec import Struct
from tree_sitter import Node

from pullgate.analysis.finding import Severity
from pullgate.analysis.patterns import compiled, compiled_set
from pullgate.analysis.syntax.layout import check_formatted
from pullgate.analysis.syntax.source import Match, Source

_CALL = re.compile(r"(?:^|_)(?:call|invocation|object_creation|new)(?:_expression)?$")
_ARGUMENT_LISTS = ("arguments", "argument_list", "value_arguments", "call_suffix")
_BLOCK_ARGUMENTS = ("block", "do_block", "annotated_lambda", "template_string")
_BEFORE_ARGUMENTS = ("type_arguments", "optional_chain", "?.")
_PROSE = ("string_fragment", "string_content", "heredoc_content", "jsx_text", "regex_pattern")


class Call(Struct, frozen=True):
    """Holds a call. `receiver` is the text before its name, or empty."""

    node: Node
    receiver: str
    name: str
    arguments: list[Node]


Check = Callable[[Source, Node], Match | None]
CallCheck = Callable[[Source, Call], Match | None]
Gate = Callable[[Source, int], object]
"""Rules out the match at an offset by the text alone, so that the file need not be parsed for it."""


class Checker:
    """Holds a language's checks, each registered with the text that makes it worth running."""

    def __init__(self) -> None:
        self._by_word: dict[bytes, list[Check]] = {}
        self._by_pattern: list[tuple[str, Gate | None, Check]] = []

    def on_word(self, words: str) -> Callable[[Check], Check]:
        """Register a check for each token that is one of the words, outside comments and strings."""

        def register(check: Check) -> Check:
            for word in words.split():
                self._by_word.setdefault(word.encode(), []).append(check)
            return check

        return register

    def on_call(self, names: str) -> Callable[[CallCheck], CallCheck]:
        """Register a check for each call of a function, method or constructor with one of the names."""

        def register(check: CallCheck) -> CallCheck:
            self.on_word(names)(lambda source, name: check(source, call) if (call := call_of(name)) else None)
            return check

        return register

    def on_pattern(self, pattern: str, where: Gate | None = None) -> Callable[[Check], Check]:
        """Register a check for the smallest node at the first non-blank of each match of an RE2 pattern."""

        def register(check: Check) -> Check:
            self._by_pattern.append((pattern, where, check))
            return check

        return register

    def run(self, source: Source, part: Node | None = None) -> Iterator[Match]:
        """Run each check wherever its word or pattern occurs in the formatted file.

        `part` is the tree of a piece of the file that is in another language, such as a Dockerfile's `RUN`.
        """
        return self._run(source, part) if part else check_formatted(source, self._run)

    def _run(self, source: Source, part: Node | None = None) -> Iterator[Match]:
        bounds = part.byte_range if part else (0, len(source.text))
        for index in sorted(self._all_patterns.Match(source.text[slice(*bounds)]) or ()):
            pattern, where, check = self._by_pattern[index]
            previous = None
            for found in compiled(pattern).finditer(source.text, *bounds):
                start = found.end() - len(found.group().lstrip())
                if where and not where(source, start):
                    continue
                node = (part or source.root).descendant_for_byte_range(start, start + 1)
                if node and node != previous and "comment" not in node.type:
                    yield from filter(None, [check(source, node)])
                previous = node
        if not self._by_word:
            return
        for found in compiled(self._words).finditer(source.text, *bounds):
            span = found.span()
            node = (part or source.root).descendant_for_byte_range(*span)
            if node and node.byte_range == span and node.type not in _PROSE:
                yield from filter(None, (check(source, node) for check in self._by_word[found.group()]))

    def on_call_like(self, pattern: str, where: Gate | None = None) -> Callable[[CallCheck], CallCheck]:
        """Register a check for each call whose name is the first word of a match. This suits common names."""

        def register(check: CallCheck) -> CallCheck:
            def check_call(source: Source, name: Node) -> Match | None:
                call = call_of(name)
                if call is None:
                    return None
                # What a pattern took for an argument may be a comment, or code that doesn't parse.
                seems_empty = source.text.startswith(b"()", name.end_byte)
                return check(source, call) if call.arguments or seems_empty else None

            self.on_pattern(pattern, where)(check_call)
            return check

        return register

    @cached_property
    def _all_patterns(self) -> Any:
        """Return the patterns as one set. A single scan with it tells which few are worth a search."""
        return compiled_set(pattern for pattern, _, _ in self._by_pattern)

    @cached_property
    def _words(self) -> str:
        return rf"\b(?:{b'|'.join(self._by_word).decode()})\b"


def in_product_code(source: Source, offset: int) -> bool:
    """Serve as a gate that leaves out tests, scripts, examples and docs."""
    return not source.kinds


def find_in_file(source: Source, pattern: bytes) -> re.Match[bytes] | None:
    """Search the whole file. The answer is kept, since a check may ask again at each of its cues."""
    answers = _answers_about(source)
    if pattern not in answers:
        answers[pattern] = re.search(pattern, source.text)
    return answers[pattern]


@lru_cache(maxsize=1)
def _answers_about(source: Source) -> dict[bytes, re.Match[bytes] | None]:
    return {}


def text_of(node: Node | None) -> str:
    """Return the source text of a node, or an empty string for None."""
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, *names: str) -> Node | None:
    """Return the child in the first of these fields that the node has."""
    if node is not None:
        for name in names:
            child = node.child_by_field_name(name)
            if child is not None:
                return child
    return None


def parts_of(node: Node | None) -> list[Node]:
    """Return the named children of a node, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def neighbour(statement: Node, step: Literal[1, -1]) -> Node | None:
    """Return the statement after this one, or before it, passing over comments."""
    node: Node | None = statement
    while node and (node == statement or node.is_extra):
        node = node.next_named_sibling if step == 1 else node.prev_named_sibling
    return node


def ancestors(node: Node, limit: int = 40) -> Iterator[Node]:
    """Yield the nodes around this one, from the nearest outwards."""
    parent = node.parent
    while parent and limit:
        yield parent
        parent, limit = parent.parent, limit - 1


def parent_of_type(node: Node, *types: str) -> Node | None:
    """Return the node's parent if it has one of these types."""
    parent = node.parent
    return parent if parent and parent.type in types else None


def call_of(name: Node) -> Call | None:
    """Return the call that this token names, or None if the token is not the end of a callee."""
    callee, call = name, name.parent
    while call and not _CALL.search(call.type) and call.end_byte == name.end_byte:
        callee, call = call, call.parent
    if call is None or not _CALL.search(call.type) or callee.type in _ARGUMENT_LISTS:
        return None
    following = callee.next_sibling
    while following and (following.type in _BEFORE_ARGUMENTS or following.is_extra):
        following = following.next_sibling
    if following and following.type not in (*_ARGUMENT_LISTS, *_BLOCK_ARGUMENTS):
        return None
    first = call.children[1] if call.children[0].type == "new" else call.children[0]
    before = (call.text or b"")[first.start_byte - call.start_byte : name.start_byte - call.start_byte]
    receiver = before.decode(errors="replace").rstrip().removesuffix("->").rstrip(".:?&\\ \t\n")
    return Call(call, receiver, text_of(name), _arguments(following))


def call_on(receiver: Node) -> Call | None:
    """Return the call of a member of this token, as `re.compile(text)` is for `re`."""
    name = field(receiver.parent, "attribute", "field", "property")
    return call_of(name) if name and name != receiver else None


def _arguments(holder: Node | None) -> list[Node]:
    """Return the values in an argument list, without the labels and wrappers that some grammars add."""
    if holder and holder.type == "call_suffix":
        holder = parts_of(holder)[0]
    if holder is None or holder.type not in _ARGUMENT_LISTS:
        return []
    wrappers = ("argument", "value_argument")
    return [(parts_of(part) or [part])[-1] if part.type in wrappers else part for part in parts_of(holder)]


def tokens(
    source: Source, word: str, followed_by: str = "", where: Callable[[re.Match[bytes]], bool] | None = None
) -> Iterator[Node]:
    """Yield each token that is this word or operator.

    `followed_by`, a verbose pattern, and `where` rule out places by their text. A file is parsed only
    if some place is left.
    """
    for found in filter(where, _token_pattern(word, followed_by).finditer(source.text)):
        span = found.span()
        node = source.root.descendant_for_byte_range(*span)
        if node and node.byte_range == span and node.type not in _PROSE:
            yield node


@cache
def _token_pattern(word: str, followed_by: str) -> re.Pattern[bytes]:
    # The word comes before the test for its left boundary, since `re` finds a fixed prefix much faster.
    boundaries = rf"\b(?<![\w.$]{word})" if word.isidentifier() else ""
    return re.compile(f"{re.escape(word)}{boundaries}{followed_by}".encode(), re.VERBOSE)


def at(rule: str, node: Node, message: str | None = None, severity: Severity | None = None) -> Match:
    """Return a match that spans the node."""
    return Match(rule, node.start_byte, node.end_byte, message, severity)
