"""Holds one version of a file, and what a check finds in it."""

import codecs
import re
from bisect import bisect_right
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from pullgate.analysis.finding import Confidence, Related, Severity
from pullgate.analysis.languages import registry
from pullgate.analysis.paths import Kind

if TYPE_CHECKING:
    from tree_sitter import Node

NEVER_THROWN = "This exception is created but never raised."
_COMMENT_MARK = re.compile(rb"#|//|/\*")
_TO_SPACES = b" " * 10 + b"\n" + b" " * 245
_LINE_REACH = 240
_REACH = 8000


class UnparsedError(Exception):
    """Says that a file is past a limit. The message is the reason that the report gives."""


class PartlyReadError(UnparsedError):
    """Says that some of a language's checks could not run. The matches of the others still count."""


class Match(Struct, frozen=True):
    """Describes a problem in one version of a file, between two byte offsets."""

    rule: str
    start: int
    end: int
    message: str | None = None
    severity: Severity | None = None
    key: str | None = None
    """Identifies the same problem in the other version. By default its text does, without spaces."""
    anywhere: bool = False
    """Says that an edit elsewhere can cause the problem, so it need not be on an added line."""
    twin: int | None = None
    """Gives the offset of the code that this duplicates. The finding goes there if that was added."""
    code: str = ""
    """Gives the code by which an ignore comment of ruff or zizmor names the problem."""
    deletable: bool = False
    """Says that deleting the matched text is the whole fix."""
    prints: Literal["message", "dump", "report"] | None = None
    """Classifies a print. A `dump` is always stray, a `report` never, and a `message` in some files."""
    confidence: Confidence | None = None
    related: tuple[Related, ...] = ()


class Source:
    """Holds a file's code as UTF-8 with every line ended by `\\n`, however the file was saved.

    For a page, a component or a notebook, `text` and `language` are those of the code inside it, while `host`
    and `host_text` are the file's own. Line numbers are always the file's.
    """

    def __init__(
        self,
        path: str,
        language: str,
        content: bytes,
        old: "Source | None" = None,
        kinds: frozenset[Kind] = frozenset(),
        keeps_layout: bool = False,
        added: frozenset[int] | None = None,
    ) -> None:
        self.path = path
        self.added = added
        """These are the numbers of the lines that the change adds, or None if all of them count."""
        self.keeps_layout = keeps_layout
        """The checks read this text as it is, without formatting it first."""
        self.kinds = kinds
        self.language = language
        self.old = old
        content = content.removeprefix(codecs.BOM_UTF8).decode(errors="replace").encode()
        self.host: str | None = None
        self.host_text = content
        self.skipped_rules: frozenset[str] = frozenset()
        if extract := registry.all_languages()[language].extract:
            embedded = extract(content)
            self.host, self.language = language, embedded.language
            content, self.skipped_rules = embedded.text, embedded.skipped_rules
        self._as_git_counts = content.replace(b"\r\n", b"\n").replace(b"\0", b" ").removesuffix(b"\n") + b"\n"
        self.text = self._as_git_counts.replace(b"\r", b"\n")

    @cached_property
    def root(self) -> "Node":
        """Return the root of the tree-sitter tree, which every analysis of this version shares."""
        return registry.parse(self.language, self.text)

    @property
    def has_tree(self) -> bool:
        """Tell whether the language has a tree-sitter grammar."""
        return registry.all_languages()[self.language].grammar is not None

    @cached_property
    def code(self) -> bytes:
        """Return the text with spaces in place of its comments, so that every offset stays."""
        code, end = bytearray(self.text), 0
        while self.has_tree and (mark := _COMMENT_MARK.search(self.text, end)):
            node = self.root.named_descendant_for_byte_range(mark.start(), mark.end())
            end = mark.end()
            if node and "comment" in node.type:
                end = max(end, node.end_byte)
                code[mark.start() : end] = self.text[mark.start() : end].translate(_TO_SPACES)
        return bytes(code)

    def line_at(self, offset: int) -> int:
        """Return the number of an offset's line. As in git, a lone `\\r` doesn't end a line."""
        return bisect_right(self._git_starts, min(offset, len(self.text) - 1)) or 1

    def start_of_line(self, number: int) -> int:
        """Return the offset at which a line starts."""
        return self._git_starts[min(number, len(self._git_starts)) - 1]

    def lines_of(self, match: Match) -> range:
        """Return the lines that a match touches."""
        return range(self.line_at(match.start), self.line_at(max(match.start, match.end - 1)) + 1)

    def line(self, number: int) -> bytes:
        """Return the text of a line, without its end."""
        return self.text[self._git_starts[number - 1] : self._git_starts[number]].rstrip(b"\n")

    def line_around(self, offset: int) -> bytes:
        """Return the text of an offset's line, without its end."""
        return self.text[self.text.rfind(b"\n", 0, offset) + 1 : self.text.find(b"\n", offset)]

    def offset_of(self, row: int, column: int) -> int:
        """Return the offset of a parser's row and column. Both count from 0, the column in characters."""
        if row + 1 >= len(self._row_starts):
            return len(self.text)
        start = self._row_starts[row]
        return start + len(self.text[start : start + 4 * column].decode(errors="ignore")[:column].encode())

    def above(self, offset: int, lines: int) -> bytes:
        """Return the code before an offset: the start of its own line, and some lines more that hold code."""
        start = max(self.text.rfind(b"\n", 0, offset) + 1, offset - _LINE_REACH)
        found = [self.text[start:offset]]
        while len(found) <= lines and start > max(0, offset - _REACH):
            end, start = start - 1, self.text.rfind(b"\n", 0, start - 1) + 1
            if line := self.code[start:end].rstrip():
                found.append(line[-_LINE_REACH:])
        return b"\n".join(reversed(found))

    def excerpt(self, start: int, end: int) -> str:
        """Return the text between two offsets."""
        return self.text[start:end].decode(errors="replace")

    def identity(self, match: Match) -> tuple[str, str]:
        """Return what makes a match the same problem in the other version."""
        if match.key is not None:
            return match.rule, match.key
        # What a formatter changes makes no new problem.
        return match.rule, re.sub(r"[\s'\"(),;]+", "", self.excerpt(match.start, match.end))

    @cached_property
    def edited(self) -> bytes:
        """Return the lines that only one version has. They tell if a costly check can find anything new."""
        if self.old is None:
            return self.text
        return b"\n".join(set(self.text.split(b"\n")).symmetric_difference(self.old.text.split(b"\n")))

    @cached_property
    def _git_starts(self) -> list[int]:
        return _line_starts(self._as_git_counts)

    @cached_property
    def _row_starts(self) -> list[int]:
        return _line_starts(self.text)


def _line_starts(text: bytes) -> list[int]:
    return list(accumulate(map(len, BytesIO(text + b"\n")), initial=0))
