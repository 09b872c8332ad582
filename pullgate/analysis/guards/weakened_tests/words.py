"""Splits names and text into the words by which tests are matched with each other and with their code."""

import re
from collections.abc import Iterable

from pullgate.analysis import paths

_WORD = re.compile(r"[A-Za-z_][\w-]{2,}")
_PART = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}")
_FILLERS = frozenset({"test", "should", "when", "with", "return", "that", "from", "doe", "true", "false"})


def words_in(texts: Iterable[str]) -> list[str]:
    """Return the identifiers in some names, strings or source text."""
    return [word for text in texts for word in _WORD.findall(text)]


def parts_in(words: Iterable[str]) -> set[str]:
    """Split identifiers such as `parseLessVersion` into plain words, in the singular."""
    return {part.lower().removesuffix("s") for word in words for part in _PART.findall(word)}


def topics_in(title: str) -> set[str]:
    """Return the plain words of a test's title that say what it is about."""
    return parts_in([title]) - _FILLERS


def stem_of(path: str) -> str:
    """Return a file's name up to its first dot."""
    return paths.file_name(path).partition(".")[0]
