"""Finds where a name is defined and used, in any language. Only files that hold the word are parsed."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise
from typing import Literal

import re2
from msgspec import Struct, msgpack

from pullgate.analysis import paths
from pullgate.analysis.patterns import byte_options
from pullgate.analysis.syntax.cache import CACHE
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

MAX_PARSED_BYTES = 8 * 1024 * 1024
_WORDS_IN_A_PATTERN = 500
_WORDS_QUICKER_THAN_A_PATTERN = 3
_WORDS_TO_FIND_ONE_BY_ONE = 100
SEVERAL_WORDS = re.compile(r"^_[a-z]|[A-Za-z]_[A-Za-z]|[a-z][A-Z]")
"""This finds a name that is unlikely to be used twice by chance."""


class Occurrence(Struct, frozen=True):
    """Describes a place where code, as opposed to a comment or a string, has a name."""

    path: str
    line: int
    name: str
    role: Literal["definition", "binding", "prototype", "import", "use"]
    """A `binding` is a parameter or a local variable."""
    last_line: int = 0
    """Where a definition ends."""
    qualifier: str | None = None
    """What stands before the dot or arrow of a use: a name, or "" for another expression."""
    owners: tuple[str, ...] = ()
    """The classes or other types that a definition belongs to."""
    is_override: bool = False
    has_parentheses: bool = False
    """The name is called here, or is defined as a function."""


READ_OCCURRENCES = Task("pullgate.analysis.references.occurrences:read_occurrences", list[Occurrence])


def find_definitions(snapshot: Snapshot, name: str) -> list[Occurrence]:
    """Return the functions, types, fields and constants of this name. The call blocks.

    It searches for the last part of a name such as `Cart.total`, in up to `MAX_PARSED_BYTES` of files.
    """
    word = re.split(r"[.:#>]", name)[-1]
    files, _ = within_budget(files_with(snapshot, filter(paths.is_source, snapshot.files), [word]))
    occurrences = (each for found in READ_OCCURRENCES.run(files, [word]).values() for each in found)
    return [each for each in occurrences if each.role == "definition"]


def files_with(
    snapshot: Snapshot, candidates: Iterable[str], words: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each candidate that holds one of the words.

    A pull request is reviewed again after each push, with mostly the same words and files. So the blobs that
    hold none of the words are remembered, and the next search for them reads only the others.
    """
    wanted = sorted(filter(None, words))
    if not wanted:
        return
    holds_a_word = _word_test(wanted)
    key = ("blobs without", hashlib.sha256(msgpack.encode(wanted)).digest())
    blobs = {path: entry.object_id for path, entry in snapshot.entries(candidates).items() if entry.is_file}
    ruled_out = set((CACHE.get(key) or b"").decode().split()).intersection(blobs.values())
    unsearched = [path for path, blob in blobs.items() if blob not in ruled_out]
    for entry, content in snapshot.read_each(unsearched, skip_over=MAX_SOURCE_BYTES):
        if holds_a_word(content):
            yield entry.path, content
        else:
            ruled_out.add(entry.object_id)
    CACHE.put(key, " ".join(ruled_out).encode())


def _word_test(words: list[str]) -> Callable[[bytes], bool]:
    """Return a test for whether a text holds one of the words, other than as a part of a longer name."""
    texts = [word.encode() for word in words]
    escaped = [re.escape(word) for word in words]
    # The words come from the change, so their patterns are not kept as our own are.
    patterns = [
        re2.compile(whole_words(escaped[start : start + _WORDS_IN_A_PATTERN]).encode(), byte_options())
        for start in range(0, len(escaped), _WORDS_IN_A_PATTERN)
    ]

    def holds_a_word(content: bytes) -> bool:
        if len(texts) <= _WORDS_QUICKER_THAN_A_PATTERN and not any(text in content for text in texts):
            return False
        return any(pattern.search(content) for pattern in patterns)

    return holds_a_word


def lines_with(content: bytes, pattern: re.Pattern[bytes], words: Collection[str] | None = None) -> set[int]:
    """Return the lines on which a match starts. With `words`, its first group must be one of them."""
    lines = set()
    line, position = 1, 0
    for found in pattern.finditer(content):
        if words is None or found[1].decode() in words:
            line += content.count(b"\n", position, found.start())
            position = found.start()
            lines.add(line)
    return lines


def lines_naming(content: bytes, words: Collection[str]) -> set[int]:
    """Return the lines that hold one of the words, other than as a part of a longer name."""
    if len(words) > _WORDS_TO_FIND_ONE_BY_ONE:
        return lines_with(content, re.compile(rb"([\w$]+)"), words)
    lines = set()
    for word in filter(None, words):
        line = 1
        for before, after in pairwise(content.split(word.encode())):
            line += before.count(b"\n")
            if not _is_part_of_a_name(before[-1:]) and not _is_part_of_a_name(after[:1]):
                lines.add(line)
    return lines


def _is_part_of_a_name(character: bytes) -> bool:
    return character.isalnum() or character == b"_"


def whole_words(patterns: Iterable[str]) -> str:
    """Return a pattern that matches any of these where it is not a part of a longer name."""
    return rf"(?:^|\W)(?:{'|'.join(patterns)})(?:\W|$)"


def within_budget(files: Iterable[tuple[str, bytes]]) -> tuple[dict[str, bytes], int]:
    """Keep files up to `MAX_PARSED_BYTES` in all, and count the others."""
    kept: dict[str, bytes] = {}
    size = left_out = 0
    for path, content in files:
        size += len(content)
        if size <= MAX_PARSED_BYTES:
            kept[path] = content
        else:
            left_out += 1
    return kept, left_out
