"""Finds the tests in one version of a file. This runs in the isolated process."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.guards.weakened_tests import skips, tables
from pullgate.analysis.guards.weakened_tests.bodies import EXIT, NEVER_TRUE, BodyReader, read_body
from pullgate.analysis.guards.weakened_tests.model import Body, Function, Outline, Row, Skip
from pullgate.analysis.guards.weakened_tests.stand_ins import mocked_modules
from pullgate.analysis.guards.weakened_tests.statements import (
    BLOCKS,
    Statement,
    is_name,
    lower,
)
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, text_of

_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "function_item", "method")
_LAMBDAS = ("arrow_function", "function_expression")
_CLASSES = ("class_definition", "class_declaration", "class", "mod_item", "object_declaration")
_CALLS = ("call_expression", "call", "function_call_expression", "member_call_expression")
_MARKS = ("decorator", "attribute_item", "attribute_list", "modifiers", "attribute", "annotation")
_CONDITIONS = ("if_statement", "if", "preproc_if")

_TEST_NAMES = {
    "python": re.compile(r"test"),
    "ruby": re.compile(r"test_"),
    "php": re.compile(r"test"),
    "swift": re.compile(r"test"),
    "go": re.compile(r"(?:Test|Fuzz)(?!Main$|[a-z])"),
    "c": re.compile(r"TEST|test_"),
    "cpp": re.compile(r"(?:TYPED_)?TEST|test_"),
}
_TEST_MARK = re.compile(
    r"""
      @ (?: \w+\. )* (?! Before | After ) (?: \w*Test | TestFactory | test ) \b  # JUnit, Swift, PHPUnit
    | [\[,] \s* (?: \w+ (?: :: | \. ) )* (?: \w*Fact | \w*Theory | Test | TestCase\w* | \w*TestMethod
                                           | r?s?test | test_case ) \s* [\](,]  # .NET, Rust
    """,
    re.VERBOSE,
)
_BLOCK_CALL = re.compile(
    rb"""
    (?: (?: RSpec | Deno | test ) \. )? [xfXFP]?
    (?: (?P<suite> [dD]escribe | [cC]ontext | suite | feature | shared_examples (?: _for )? )
      | (?P<setup> before (?: Each | All )? )
      | [iI]t | test | [sS]pecify | scenario | example | skip | pending )
    (?: \. (?: skip | only | todo | each | for | concurrent | sequential | serial | fails | failing | fixme
             | skipIf | runIf | if ) )* (?! [\w.] )
    """,
    re.VERBOSE,
)
# What follows the name in `it.skip("adds", () =>` says nothing about the skip, unless it has options.
_TITLE_OR_CALLBACK = re.compile(r"""(?s)(?<=\w)\(\s*["'`][^{]*(?:=>|function[\w ]*\([^)]*\))\s*$""")
_SETUP = re.compile(r"(?i)set_?up(?:_?(?:class|method|module|WithError))?|TestMain")
_GO_NEVER_BUILT = re.compile(rb"^//(?:go:build| \+build) (.+)", re.MULTILINE)
_GO_PLATFORMS = re.compile(rb"[\s!&|(),]|go1\.\d+|linux|windows|darwin|unix|\w+bsd|cgo|race|\w+64|js|wasm")


class _Suite(Struct):
    """Holds a file, a class or a `describe`, with the skips that apply to all of its tests."""

    names: tuple[str, ...]
    parent: "_Suite | None" = None
    skips: list[Skip] = []
    is_focused: bool = False

    def lineage(self) -> Iterator["_Suite"]:
        """Yield this suite and those around it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()


class _Found(Struct):
    """Holds a function whose body has not been read yet."""

    name: str
    node: Node
    marks: list[Node]
    own: _Suite
    """Its own skips, as a suite of one."""
    is_test: bool
    is_table: bool = False


def read_outline(path: str, content: bytes, changed_lines: Mapping[str, Sequence[int]]) -> Outline:
    """List a file's functions, and read those that hold one of its `changed_lines`, which are in order.

    All functions are read if `changed_lines` lacks the path.
    """
    source = Source(path, language_of(path, content) or "", content)
    return _OutlineReader(source, changed_lines.get(path)).read()


class _OutlineReader:
    def __init__(self, source: Source, changed_lines: Sequence[int] | None) -> None:
        self._source = source
        self._changed_lines = changed_lines
        self._found: list[_Found] = []
        self._focus_line = 0
        self._aliases = skips.skip_aliases(source.text)

    def read(self) -> Outline:
        self._visit(self._source.root, _Suite((), skips=self._build_constraints()))
        if self._source.language in ("python", "ruby"):
            self._mark_hidden_tests()
        touched = {id(each) for each in self._found if self._is_touched(each)}
        helpers = self._asserting_helpers() if touched else set()
        functions = tuple(self._function(each, id(each) in touched, helpers) for each in self._found)
        return Outline(functions, self._source.root.has_error, mocked_modules(self._source))

    def _mark_hidden_tests(self) -> None:
        """Skip each test function that a later one of the same name replaces."""
        latest: dict[tuple[int, str], _Found] = {}
        for found in self._found:
            if found.is_test and found.node.type in _FUNCTIONS:
                address = (id(found.own.parent), found.name)
                if earlier := latest.get(address):
                    earlier.own.skips.append(
                        Skip("hidden by a later test of the same name", self._line(found.node))
                    )
                latest[address] = found

    def _build_constraints(self) -> list[Skip]:
        """Return the skip of a Go file that needs a tag which is not a platform."""
        constraint = _GO_NEVER_BUILT.search(self._source.text) if self._source.language == "go" else None
        if constraint and _GO_PLATFORMS.sub(b"", constraint[1]) and not constraint[1].startswith(b"!"):
            return [Skip("skipped", self._source.line_at(constraint.start()))]
        return []

    def _visit(self, parent: Node, suite: _Suite) -> None:
        marks: list[Node] = []
        outer = suite
        for node in parent.named_children:
            node_type = node.type
            # In C#, the members under `#if false` are its siblings.
            if node_type == "preproc_if" and text_of(node).split() == ["if", "false"]:
                suite = _Suite(outer.names, outer, [Skip("skipped", self._line(node), "#if false")])
            elif node_type in ("preproc_else", "preproc_endif"):
                suite = outer
            if node_type in ("decorator", "attribute_item") or "comment" in node_type:
                marks.append(node)
                continue
            if node_type in tables.DECLARATIONS or node_type in tables.LOOPS:
                self._add_table(node, suite)
            if node_type in _FUNCTIONS:
                self._add_function(node, marks, suite)
            elif node_type in _CLASSES:
                self._add_class(node, marks, suite)
            elif node_type == "variable_declarator" and _type_of(field(node, "value")) in _LAMBDAS:
                self._add_function(node, [], suite)
            elif node_type in _CONDITIONS:
                self._add_condition(node, suite)
            elif node_type in (*_CALLS, "assignment"):
                is_added = self._add_block_call(node, suite) or self._add_suite_skip(node, suite)
                if not is_added:
                    self._visit(node, suite)
            elif node.named_child_count:
                self._visit(node, suite)
            marks = []

    def _add_function(self, node: Node, marks: list[Node], suite: _Suite) -> None:
        name = text_of(field(node, "name", "declarator")).strip("`")
        marks = [*marks, *(child for child in node.children if child.type in _MARKS)]
        naming = _TEST_NAMES.get(self._source.language)
        is_test = bool(naming and naming.match(name))
        for mark in marks:
            # Only PHPUnit reads comments. Elsewhere, a mark in a comment has been switched off.
            if "comment" not in mark.type or self._source.language == "php":
                is_test = is_test or _TEST_MARK.search(text_of(mark)) is not None
            if mark.type == "decorator" and "fixture" in text_of(mark).partition("(")[0]:
                is_test = False
                break
        own = self._headed(suite.names, suite, marks)
        if "DISABLED_" in name:
            own.skips.append(Skip("skipped", self._line(node)))
        if _SETUP.fullmatch(name) or any(b"autouse" in (mark.text or b"") for mark in marks):
            suite.skips += self._skips_in(node)
        self._found.append(_Found(name.replace("DISABLED_", ""), node, marks, own, is_test))
        if not is_test and self._source.language in ("javascript", "typescript", "tsx"):
            # A shared function may declare tests. A skip in it applies to those alone.
            self._visit(node, _Suite(suite.names, suite))

    def _add_table(self, node: Node, suite: _Suite) -> None:
        named = tables.table_in(node)
        if named is None:
            return
        name, table = named
        found = _Found(name, table, [], _Suite(suite.names), is_test=False, is_table=True)
        if node.type in tables.LOOPS:
            drives_tests = _declares_tests(node)
        else:
            drives_tests = self._is_touched(found) and name in self._driving_names
        if drives_tests:
            self._found.append(found)

    @cached_property
    def _driving_names(self) -> set[str]:
        return tables.driving_names(self._source.text.decode(errors="replace"))

    def _add_class(self, node: Node, marks: list[Node], suite: _Suite) -> None:
        name = text_of(field(node, "name"))
        marks = [*marks, *(child for child in node.children if child.type in _MARKS)]
        inner = self._headed((*suite.names, name), suite, marks)
        is_plain_class = node.type == "class_definition" and not field(node, "superclasses")
        is_never_collected = is_plain_class and not name.startswith("Test") and "mixin" not in name.lower()
        if is_never_collected and self._source.text.count(name.encode()) == 1:
            inner.skips.append(Skip("skipped", self._line(node)))
        self._visit(node, inner)

    def _add_condition(self, node: Node, suite: _Suite) -> None:
        inner = _Suite(suite.names, suite)
        condition = text_of(field(node, "condition")).strip("() ")
        if NEVER_TRUE.match(f"if {condition}"):
            inner.skips.append(Skip("skipped", self._line(node)))
        elif "__main__" not in condition and self._source.language in ("python", "ruby"):
            suite.skips += [skip for skip in self._skips_in(node) if not _declares_tests(node)]
        self._visit(node, inner)

    def _add_block_call(self, node: Node, suite: _Suite) -> bool:
        """Add a call such as `it("…", () => {…})`. Return False if the node is no such call."""
        if node.type not in _CALLS:
            return False
        alias = self._aliases.get(text_of(field(node, "function")), "") if self._aliases else ""
        if alias:
            call = _BLOCK_CALL.search(re.findall(r"\b(?:it|test|describe)\b|$", alias)[0].encode())
        else:
            call = _BLOCK_CALL.match(self._source.text, node.start_byte, node.end_byte)
        if call is None:
            return False
        if call["setup"]:
            suite.skips += self._skips_in(node)
            return True
        heading = Statement("plain", self._line(node), [], [])
        block = _block_of(node)
        if block:
            heading.tokens = _heading_tokens(self._source, node, block)
        else:
            heading.tokens = list(takewhile(lambda token: token != "=>", lower(self._source, node).tokens))
        titles = [token[1:] for token in heading.tokens if token[0] == '"']
        if not titles and not block:
            return False
        # The strings of `each([…])` come before the title.
        has_table = ".each" in call[0].decode() or ".for" in call[0].decode()
        name = titles[-1 if has_table else 0] if titles else ""
        if not name:
            name = " ".join(text_of(node).split("\n")[0].split())[:80]
        own = _Suite((*suite.names, name) if call["suite"] else suite.names, suite)
        self._read_heading(
            heading, own, self._source.text[node.start_byte : block.start_byte if block else node.end_byte]
        )
        if call["suite"]:
            own.skips += self._early_return(block) if block else []
            self._visit(block or node, own)
        else:
            self._found.append(_Found(name, node, [], own, is_test=True))
        return True

    def _early_return(self, block: Node) -> list[Skip]:
        """Return the skip of a suite that returns before it declares its tests."""
        for node in block.named_children:
            if node.type == "return_statement" and not node.named_child_count:
                return [Skip("skipped", self._line(node), "return")]
            if text_of(field(node, "consequence")).strip("{}; \n") == "return":
                return [Skip("skipped on a condition", self._line(node), text_of(node))]
        return []

    def _add_suite_skip(self, node: Node, suite: _Suite) -> bool:
        """Add a statement that skips its whole suite or file. Return False if the node is none."""
        if not skips.MAY_SKIP.search(
            self._source.text, node.start_byte, min(node.end_byte, node.start_byte + 200)
        ):
            return False
        statement = lower(self._source, node)
        kind = "skipped" if EXIT.match(statement.code) else skips.skip_in_statement(statement.code)
        if kind:
            suite.skips.append(Skip(kind, statement.line, statement.written))
        return kind is not None

    def _headed(self, names: tuple[str, ...], parent: _Suite, marks: list[Node]) -> _Suite:
        suite = _Suite(names, parent)
        for mark in marks:
            if tables.lists_cases(mark):
                continue
            if skips.MAY_SKIP.search(mark.text or b"") or _decorator_name(mark) in self._aliases:
                self._read_heading(lower(self._source, mark), suite, mark.text or b"")
        return suite

    def _read_heading(self, heading: Statement, suite: _Suite, text: bytes) -> None:
        name = next(filter(is_name, heading.tokens), "")
        if name not in self._aliases and not skips.MAY_SKIP.search(text):
            return
        if kind := skips.skip_in_heading(self._aliases.get(name, heading.code)):
            written = _TITLE_OR_CALLBACK.sub("", text.decode(errors="replace"))
            suite.skips.append(Skip(kind, heading.line, written))
        if skips.is_focused(heading.code):
            suite.is_focused = True
            self._focus_line = self._focus_line or heading.line

    def _skips_in(self, node: Node) -> list[Skip]:
        if not skips.MAY_SKIP.search(node.text or b""):
            return []
        return BodyReader([lower(self._source, node)]).skips

    def _asserting_helpers(self) -> set[str]:
        helpers = (each for each in self._found if not each.is_test)
        asserts = re.compile(rb"(?i)assert|expect\b|\.should|\bt\.(?:Error|Fatal)")
        return {each.name for each in helpers if asserts.search(each.node.text or b"")}

    def _is_touched(self, found: _Found) -> bool:
        if self._changed_lines is None:
            return True
        first = min(map(self._line, (found.node, *found.marks)))
        index = bisect_left(self._changed_lines, first)
        last = self._source.line_at(found.node.end_byte - 1)
        return index < len(self._changed_lines) and self._changed_lines[index] <= last

    def _function(self, found: _Found, is_touched: bool, helpers: set[str]) -> Function:
        lineage = list(found.own.lineage())
        all_skips = [skip for suite in lineage for skip in suite.skips]
        if self._focus_line and not any(suite.is_focused for suite in lineage):
            all_skips.append(Skip("left out by a focused test", self._focus_line))
        body = None
        if is_touched and found.is_table:
            rows = tables.rows_of_table(self._source, found.node)
            body = Body((), frozenset().union(*(row.words for row in rows)), tuple(rows), frozenset())
        elif is_touched:
            whole = lower(self._source, found.node)
            marks = [lower(self._source, mark) for mark in found.marks]
            body, own_skips = read_body(found.name, whole, marks, helpers)
            body = replace(body, rows=tuple(self._rows(found)))
            all_skips += [replace(skip, is_in_body=True) for skip in own_skips]
        block = _block_of(found.node) or found.node
        return Function(
            found.name,
            found.own.names,
            self._line(field(found.node, "name") or found.node),
            found.is_test,
            tuple(all_skips),
            body,
            checksum=crc32(b"".join((block.text or b"").split())),
            decorators={
                _decorator_name(mark): self._line(mark) for mark in found.marks if mark.type == "decorator"
            },
            is_table=found.is_table,
        )

    def _rows(self, found: _Found) -> list[Row]:
        if not found.is_test and found.name in self._driving_names:
            return tables.rows_of_table(self._source, found.node)
        return tables.rows_of_test(self._source, found.node, found.marks)

    def _line(self, node: Node) -> int:
        return self._source.line_at(node.start_byte)


def _type_of(node: Node | None) -> str:
    return node.type if node else ""


def _declares_tests(node: Node) -> bool:
    return re.search(rb"\bdef test|\bit ['\"{]|\b(?:it|test)\(", node.text or b"") is not None


def _block_of(node: Node) -> Node | None:
    """Return the last block in a node that is not inside another, which for a test is its body."""
    for child in reversed(node.named_children):
        block = child if child.type in BLOCKS else _block_of(child)
        if block:
            return block
    return None


def _heading_tokens(source: Source, node: Node, block: Node) -> list[str]:
    """Return the tokens of a call, without looking into its block."""
    tokens = []
    for child in node.children:
        if not child.start_byte <= block.start_byte < child.end_byte:
            tokens += lower(source, child).tokens if child.is_named else [child.type]
        elif child != block:
            tokens += _heading_tokens(source, child, block)
    return tokens


def _decorator_name(mark: Node) -> str:
    return text_of(mark).partition("(")[0].strip("@ \n") if mark.type == "decorator" else ""
