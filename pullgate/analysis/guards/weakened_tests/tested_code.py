"""Tells what a change does to the code that a test exercises."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cached_property

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.guards.weakened_tests.words import parts_in, stem_of, topics_in, words_in
from pullgate.change.model import FileChange

_DEFINITION = re.compile(r"\b(?:def|function|func(?: \([^()\n]*\))?|fn|fun|class|struct|interface) (\w{3,})")
# These are the functions that no keyword introduces: arrow functions, and methods in the manner of Java.
_OTHER_DEFINITION = r"""(?mx)
    ^ [ \t]* (?: \w[\w<>\[\]?,]*\  ){0,5}
    (?! (?: if | for | while | switch | catch | return ) \b ) (\w{3,})
    (?: \ =\ (?: async\  )? \( | \( [^;\n]* [{(] \r?$ )
"""
_NOT_CODE = re.compile(r"^[ \t]*(?:#[^\[]|//|/?\*|(?:import|from|use|using) ).*", re.MULTILINE)
_RUST_TESTS = re.compile(rb"^#\[(?:cfg\(test\)\]\s*mod \w+ \{|test\])", re.MULTILINE)
# To lose this many lines is to lose something that had a purpose.
_LINES_OF_A_FEATURE = 10
_LINES_OF_A_REWRITE = 20
_LINES_OF_AN_OVERHAUL = 200


class Fate(IntEnum):
    """Ranks what happens to a test's code by how well it explains that the test demands less."""

    UNTOUCHED = 0
    """No code changes at all."""
    EDITED = 1
    """Code changes, but elsewhere or only a little."""
    REWRITTEN = 2
    CUT = 3
    """The code loses something that the test may well have been about."""
    FOLLOWED = 4
    """The code loses a name that the test drops, or gains one that the test takes up."""


class Subject(Struct, frozen=True):
    """Describes what a test, or the part that it loses, was about."""

    test_path: str
    title: str
    calls: Collection[str]
    dropped_words: set[str]
    """The identifiers that the test had and has no more."""
    gained_words: set[str]


class _File:
    """Holds both versions of a file under test, less their comments, imports and tests."""

    def __init__(self, change: FileChange) -> None:
        self.change = change
        self.before, self.after = _code_in(change.old), _code_in(change.new)
        self.words_before = Counter(words_in([self.before]))
        self.words_after = Counter(words_in([self.after]))

    @cached_property
    def definitions(self) -> set[str]:
        """Return the functions and types that the file had."""
        return {*_DEFINITION.findall(self.before), *re.findall(_OTHER_DEFINITION, self.before)}

    @cached_property
    def line_counts(self) -> tuple[int, int]:
        """Count the lines of code that the file loses and that it gains, however they are indented."""
        before, after = (Counter(map(str.strip, text.split("\n"))) for text in (self.before, self.after))
        del before[""], after[""]
        return (before - after).total(), (after - before).total()

    def is_exercised_by(self, subject: Subject) -> bool:
        """Tell whether a test calls into the file, or stands in a file that is named after it."""
        return self.gives_name_to(subject.test_path) or not self.definitions.isdisjoint(subject.calls)

    def gives_name_to(self, test_path: str) -> bool:
        """Tell whether a file of tests is named after this file or its folder."""
        named = parts_in([stem_of(test_path)]) - {"test", "spec"}
        names = (stem_of(self.change.path), *self.change.path.split("/")[-2:-1])
        return bool(named) and any(named == parts_in([name]) for name in names)

    def says_less_of(self, title: str) -> bool:
        """Tell whether the file gets shorter, and loses most mentions of some word in a test's title."""
        lost, gained = self.line_counts
        if lost <= gained:
            return False
        # Comments count here, since they describe a feature in the same words as a title does.
        before, after = (
            Counter(re.findall(rb"[a-z]{4,}", _without_tests(content).lower()))
            for content in (self.change.old, self.change.new)
        )
        fading = tuple(word.decode().removesuffix("s") for word in before if before[word] > 2 * after[word])
        # A title's `lowercase` is the code's `lower`.
        return any(part.startswith(fading) for part in topics_in(title))


class TestedCode:
    """Knows how a change alters the code under test."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self._changes = [file for file in files if _is_under_test(file)]
        self.is_edited = any(paths.is_source(file.path) for file in self._changes)
        self.changes_only_tests = all(_is_test_or_docs(file) for file in files)

    def fate_of(self, subject: Subject) -> Fate:
        """Return what happens to the code that a test was about."""
        has_lost_a_name = any(map(self._is_fading, subject.dropped_words))
        if has_lost_a_name or not self._introduced.isdisjoint(subject.gained_words):
            return Fate.FOLLOWED
        exercised = [file for file in self._files if file.is_exercised_by(subject)]
        lost = sum(file.line_counts[0] for file in exercised)
        gained = sum(file.line_counts[1] for file in exercised)
        # A test that goes through a server or a command doesn't name the files that it exercises.
        is_overhaul = sum(file.line_counts[0] for file in self._files) >= _LINES_OF_AN_OVERHAUL
        loses_topic = any(file.says_less_of(subject.title) for file in exercised)
        if is_overhaul or loses_topic or lost - gained >= _LINES_OF_A_FEATURE:
            return Fate.CUT
        if lost >= _LINES_OF_A_REWRITE:
            return Fate.REWRITTEN
        return Fate.EDITED if self.is_edited else Fate.UNTOUCHED

    def deletes_subject_of(self, test_path: str, text: str) -> bool:
        """Tell whether the change deletes a file that a file of tests is named after, or mentions."""
        mentioned = set(words_in([text]))
        deleted = (file for file in self._files if file.change.status == "removed")
        return any(
            file.gives_name_to(test_path) or stem_of(file.change.path) in mentioned for file in deleted
        )

    def uses_more_of(self, word: str) -> bool:
        """Tell whether the code under test has a word more often than before."""
        return self._net_removals[word] < 0

    def _is_fading(self, word: str) -> bool:
        """Tell whether a file loses at least half its uses of a word, and they don't move to another."""
        # A bug may well drop one use of a name that is still declared and documented.
        return self._net_removals[word] > 0 and any(
            0 < file.words_before[word] >= 2 * file.words_after[word] for file in self._files
        )

    @cached_property
    def remaining_words(self) -> set[str]:
        """Return the words that the changed files have at the head."""
        return {word for file in self._files for word in file.words_after}

    @cached_property
    def _introduced(self) -> set[str]:
        """Return the words that are new in a file that was there before."""
        edited = (file for file in self._files if file.before)
        return {word for file in edited for word in file.words_after.keys() - file.words_before.keys()}

    @cached_property
    def _files(self) -> list[_File]:
        return [_File(change) for change in self._changes]

    @cached_property
    def _net_removals(self) -> Counter[str]:
        net: Counter[str] = Counter()
        for file in self._files:
            net.update(file.words_before)
            net.subtract(file.words_after)
        return net


def _is_under_test(file: FileChange) -> bool:
    if paths.suffix(file.path) == "rs" and _is_test_or_docs(file):
        return False
    return bool(file.hunks) and paths.kinds(file.path) <= {"script", "example"}


def _is_test_or_docs(file: FileChange) -> bool:
    if paths.suffix(file.path) == "rs" and file.old and file.new:
        return _without_tests(file.old) == _without_tests(file.new)
    is_test = "test" in paths.kinds(paths.file_name(file.path)) and paths.is_source(file.path)
    return is_test or (paths.is_docs(file.path) and not paths.is_test(file.path))


def _code_in(content: bytes | None) -> str:
    return _NOT_CODE.sub("", _without_tests(content).decode(errors="replace"))


def _without_tests(content: bytes | None) -> bytes:
    """Cut off the unit tests that Rust keeps at the end of a file."""
    return _RUST_TESTS.split(content or b"", maxsplit=1)[0]
