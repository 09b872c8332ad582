"""Lays a commit's text files end to end, so that a search is one pass of RE2 that starts no process."""

import mmap
from bisect import bisect_right
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import NamedTuple

from pullgate.agents.tools.call import BadArguments
from pullgate.agents.tools.file_encoding import decode_file
from pullgate.analysis.secrets import MASK, mask
from pullgate.change.content import is_binary_name
from pullgate.change.line_patterns import compile_line_pattern
from pullgate.change.snapshot import MAX_SEARCHED_FILE_BYTES, Snapshot

MAX_CORPUS_BYTES = 512 << 20
_MASK = MASK.encode()


class Hit(NamedTuple):
    """Holds a line that matches, with its secrets masked."""

    file: int
    """The file's index in `Corpus.paths`."""
    line: int
    text: bytes
    column: int


class Query:
    """Holds a compiled search. RE2 takes linear time, whoever wrote the pattern."""

    def __init__(self, text: str, *, regex: bool) -> None:
        # `pullgate mcp` imports every tool, and never searches.
        import re2

        try:
            self.pattern = compile_line_pattern(text, regex=regex)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise BadArguments(f"`q` is not a regular expression: {cause}.", "Use RE2's syntax.") from None
        # An assertion such as \b looks one character beyond the match.
        self._reach = 1 if regex else 0

    def column_in(self, line: bytes) -> int | None:
        """Return where a masked line first matches without touching a mask, or None if it doesn't.

        Such a match is in the unmasked line too. So no result depends on a secret, and a series of searches
        can't spell one out.
        """
        for match in self.pattern.finditer(line):
            start, end = match.start() - self._reach, match.end() + self._reach
            if _MASK not in line[max(start - len(_MASK) + 1, 0) : end + len(_MASK) - 1]:
                return int(match.start())
        return None


class Corpus:
    """Holds the text of a commit's files in a temporary file, which goes when this object does."""

    def __init__(self, snapshot: Snapshot, is_wanted: Callable[[str], bool]) -> None:
        """Read the wanted files, fetching those that the cache lacks. Blocks."""
        self.paths: list[str] = []
        self._starts = [0]
        self._without_secrets: set[int] = set()
        wanted = [
            path
            for path, entry in snapshot.files.items()
            if entry.is_file and not is_binary_name(path) and is_wanted(path)
        ]
        too_large = dict.fromkeys(wanted)
        with TemporaryFile() as file:
            for entry, content in snapshot.read_each(wanted, skip_over=MAX_SEARCHED_FILE_BYTES):
                del too_large[entry.path]
                file.write(_as_lines(content))
                if file.tell() > MAX_CORPUS_BYTES:
                    problem = f"The files to search hold more than {MAX_CORPUS_BYTES >> 20} MB."
                    raise BadArguments(problem, "Narrow the search with `paths`.")
                self.paths.append(entry.path)
                self._starts.append(file.tell())
            # An empty file can't be mapped.
            file.write(b"\n")
            file.flush()
            self._text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.too_large = list(too_large)
        self.size = self._starts[-1]

    def search(self, query: Query, first_file: int, first_line: int) -> Iterator[Hit]:
        """Yield the lines that match, in order, from the given one on. Blocks."""
        file = first_file
        while file < len(self.paths):
            match = query.pattern.search(self._text, self._starts[file])
            if match is None or match.start() >= self.size:
                return
            file = bisect_right(self._starts, match.start()) - 1
            for hit in self._hits_in(file, query):
                if (hit.file, hit.line) >= (first_file, first_line):
                    yield hit
            file += 1

    def _hits_in(self, file: int, query: Query) -> Iterator[Hit]:
        text = self._masked(file)
        start, number = 0, 1
        while start < len(text):
            match = query.pattern.search(text, start)
            if match is None or match.start() == len(text):
                return
            line_start = text.rfind(b"\n", 0, match.start()) + 1
            line_end = text.index(b"\n", match.start())
            number += text.count(b"\n", start, line_start)
            line = text[line_start:line_end]
            column = query.column_in(line)
            if column is not None:
                yield Hit(file, number, line, column)
            start, number = line_end + 1, number + 1

    def _masked(self, file: int) -> bytes:
        """Mask a whole file, since a line in the middle of a private key doesn't look like a secret."""
        content = self._text[self._starts[file] : self._starts[file + 1]]
        if file in self._without_secrets:
            return content
        text = content.decode(errors="replace")
        shown = mask(text)
        if shown != text:
            return shown.encode()
        self._without_secrets.add(file)
        return content


def _as_lines(content: bytes) -> bytes:
    """Return a file as UTF-8 lines that each end in a line feed. A binary has none."""
    if b"\0" in content or not content.isascii():
        decoded = decode_file(content)
        content = decoded.text.removeprefix("\N{BYTE ORDER MARK}").encode() if decoded else b""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return content
