"""Tells whether a test, or a part of one, went away together with the code that it covered."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from pullgate.analysis import paths
from pullgate.change.model import FileChange

_WORD = re.compile(r"[A-Za-z_][\w-]{2,}")
_PART = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}")
_DEFINITION = re.compile(rb"\b(?:def|function|func(?: \([^()\n]*\))?|fn|fun|class|struct|interface) (\w{3,})")
# These are the functions that no keyword introduces: arrow functions, and methods in the manner of Java.
_OTHER_DEFINITION = rb"""(?mx)
    ^ [ \t]* (?: \w[\w<>\[\]?,]*\  ){0,5}
    (?! (?: if | for | while | switch | catch | return ) \b ) (\w{3,})
    (?: \ =\ (?: async\  )? \( | \( [^;\n]* [{(] \r?$ )
"""
_NOT_CODE = re.compile(rb"^[ \t]*(?:#[^\[]|//|/?\*|(?:import|from|use|using) ).*", re.MULTILINE)
_FILLERS = frozenset({"test", "should", "when", "with", "return", "that", "from", "doe", "true", "false"})
_LINES_OF_A_FEATURE = 5
_RUST_TESTS = re.compile(rb"^#\[(?:cfg\(test\)\]\s*mod \w+ \{|test\])", re.MULTILINE)


def words_in(texts: Iterable[str]) -> set[str]:
    """Return the identifiers in some names, strings or source text."""
    return {word for text in texts for word in _WORD.findall(text)}


def parts_in(words: Iterable[str]) -> set[str]:
    """Split identifiers such as `parseLessVersion` into plain words, in the singular."""
    return {part for word in words for part in _plain_words(word)}


def _plain_words(text: str) -> list[str]:
    return [part.lower().removesuffix("s") for part in _PART.findall(text)]


def _definitions(content: bytes | None) -> set[str]:
    code = _without_tests(content)
    return {
        name.decode() for pattern in (_DEFINITION, _OTHER_DEFINITION) for name in re.findall(pattern, code)
    }


class RemovedCode:
    """Knows the words that a change takes out of the code under test."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self._files = [file for file in files if _is_under_test(file)]
        self.is_edited = any(paths.is_source(file.path) for file in self._files)
        """The change edits the code under test, so that its tests may have to follow."""
        self.changes_only_tests = all(_is_test_or_docs(file) for file in files)

    def explains(self, tokens: Collection[str], still_used: Collection[str], title: str = "") -> bool:
        """Tell whether these names and strings of a test refer to something that the change removes.

        `still_used` holds the words that the remaining tests use, which therefore name nothing removed.
        """
        if not self._files:
            return False
        own = {word for word in words_in(tokens) if word not in still_used}
        if not own.isdisjoint(self._gone) or not self._undefined.isdisjoint(tokens):
            return True
        return not self._gone_parts.isdisjoint(parts_in([title]) - _FILLERS)

    def shrinks(self, tokens: Collection[str], still_used: Collection[str]) -> bool:
        """Tell whether the code under test now makes less use of a word that a test has stopped using."""
        own = (word for word in words_in(tokens) if word not in still_used)
        return any(self._net_removals[word] > 0 for word in own)

    def uses_more_of(self, word: str) -> bool:
        """Tell whether the code under test has a word more often than before."""
        return self._net_removals[word] < 0

    def introduces(self, words: Collection[str]) -> bool:
        """Tell whether a file of the code under test starts to use one of these words."""
        return any(word in after and word not in before for before, after in self._counts for word in words)

    def edits_any(self, names: Collection[str]) -> bool:
        """Tell whether a file that the change edits defines a function or a type of one of these names."""
        defined = (name for file in self._files for name in _DEFINITION.findall(_without_tests(file.new)))
        return any(name.decode() in names for name in defined)

    @cached_property
    def edited_definitions(self) -> set[str]:
        """Return the functions and types of the files in which the change replaces or removes lines."""
        return {name for file in self._rewritten_files for name in _definitions(file.old)}

    def cuts_feature(self, title: str, test_path: str, called: set[str]) -> bool:
        """Tell whether a file under test gets shorter, and says far less of some word in a test's title."""
        title_parts = parts_in([title]) - _FILLERS
        for path, definitions, fading in self._shortened_files:
            is_under_test = not called.isdisjoint(definitions) or _subject_of(test_path) == parts_in(
                [stem_of(path)]
            )
            # A title's `lowercase` is the code's `lower`.
            if is_under_test and any(part.startswith(tuple(fading)) for part in title_parts):
                return True
        return False

    @cached_property
    def _shortened_files(self) -> list[tuple[str, set[str], set[str]]]:
        """Return each shortened file's path and definitions, and the plain words that half go from it."""
        found = []
        for file in self._rewritten_files:
            texts = [_without_tests(content).decode(errors="replace") for content in (file.old, file.new)]
            lines_lost = texts[0].count("\n") - texts[1].count("\n")
            if lines_lost <= 0:
                continue
            before, after = (Counter(_plain_words(text)) for text in texts)
            fading = {word for word, count in before.items() if count >= max(2 * after[word], 2)}
            if lines_lost < _LINES_OF_A_FEATURE:
                fading -= after.keys()
            found.append((file.path, _definitions(file.old), fading))
        return found

    @cached_property
    def changed_words(self) -> set[str]:
        """Return the identifiers on the lines of the code under test that the change adds or removes."""
        lines = (line for file in self._files for line in (*file.added_lines(), *file.removed_lines()))
        return words_in(line.text.decode(errors="replace") for line in lines)

    def edits_subject_of(self, test_path: str) -> bool:
        """Tell whether the change replaces or removes lines in the file that a test file is named after."""
        subject = _subject_of(test_path)
        return any(subject == parts_in([stem_of(file.path)]) for file in self._rewritten_files)

    @cached_property
    def _rewritten_files(self) -> list[FileChange]:
        return [file for file in self._files if paths.is_source(file.path) and file.removed_lines()]

    def has_subject_of(self, test_path: str) -> bool:
        """Tell whether the change deletes the file that a test file is named after."""
        subject = _subject_of(test_path)
        for file in self._files:
            names = (stem_of(file.path), *file.path.split("/")[-2:-1])
            if file.status == "removed" and subject and any(subject == parts_in([name]) for name in names):
                return True
        return False

    @cached_property
    def _counts(self) -> list[tuple[Counter[str], Counter[str]]]:
        """Count the words of each file, before and after."""
        return [(_count_words(file.old), _count_words(file.new)) for file in self._files]

    @cached_property
    def _net_removals(self) -> Counter[str]:
        net: Counter[str] = Counter()
        for before, after in self._counts:
            net.update(before)
            net.subtract(after)
        return net

    @cached_property
    def _gone(self) -> set[str]:
        """Return the words that a file had and has no more, unless they only moved to another."""
        gone = {word for before, after in self._counts for word in before.keys() - after.keys()}
        deleted_modules = {stem_of(file.path) for file in self._files if file.status == "removed"}
        return {word for word in gone if self._net_removals[word] > 0} | deleted_modules

    @cached_property
    def _undefined(self) -> set[str]:
        """Return the functions and types that the changed files defined, and define no more."""
        before = {name for file in self._files for name in _DEFINITION.findall(_without_tests(file.old))}
        after = {name for file in self._files for name in _DEFINITION.findall(file.new or b"")}
        return {name.decode() for name in before - after}

    @cached_property
    def _gone_parts(self) -> set[str]:
        return parts_in(self._gone) - parts_in(word for _, after in self._counts for word in after)


def _subject_of(test_path: str) -> set[str]:
    return parts_in([stem_of(test_path)]) - {"test", "spec"}


def _is_under_test(file: FileChange) -> bool:
    return bool(file.hunks) and paths.kinds(file.path) <= {"script", "example"}


def _is_test_or_docs(file: FileChange) -> bool:
    if paths.suffix(file.path) == "rs" and file.old and file.new:
        return _without_tests(file.old) == _without_tests(file.new)
    is_test = "test" in paths.kinds(paths.file_name(file.path)) and paths.is_source(file.path)
    return is_test or (paths.is_docs(file.path) and not paths.is_test(file.path))


def _count_words(content: bytes | None) -> Counter[str]:
    """Count the words of a file, less its comments, its imports and its tests."""
    code = _without_tests(content)
    return Counter(_WORD.findall(_NOT_CODE.sub(b"", code).decode(errors="replace")))


def _without_tests(content: bytes | None) -> bytes:
    """Cut off the unit tests that Rust keeps at the end of a file."""
    return _RUST_TESTS.split(content or b"", maxsplit=1)[0]


def stem_of(path: str) -> str:
    """Return a file's name up to its first dot."""
    return paths.file_name(path).partition(".")[0]
