"""Finds the languages, tells which one a file is in, and parses it.

Each folder beside this module lists its languages as `LANGUAGES`, so adding one changes no other file.
"""

import pkgutil
import re
from bisect import bisect_left
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from pullgate.analysis import languages, paths
from pullgate.analysis.languages.language import Language
from pullgate.analysis.languages.recent import kept_for_recent_texts

if TYPE_CHECKING:
    import tree_sitter

# The interpreter is the first word of the line, or the one after `env` and its options, without a version.
_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/)?(?:env(?:[ \t]+(?:-\S+|\w+=\S*))*[ \t]+)?([a-z]+)[\d.]*\s")


@cache
def all_languages() -> dict[str, Language]:
    """Return every language by its name."""
    folders = (module.name for module in pkgutil.iter_modules(languages.__path__) if module.ispkg)
    packages = (import_module(f"{languages.__name__}.{folder}") for folder in folders)
    return {language.name: language for package in packages for language in package.LANGUAGES}


def language_of(path: str, content: bytes) -> str | None:
    """Return the name of the file's language, judged by its name or its `#!` line."""
    known = all_languages().values()
    for language in known:
        if language.claims and language.claims(path, content):
            return language.name
    name, suffix = paths.file_name(path).lower(), paths.suffix(path)
    shebang = None if "." in name else _SHEBANG.match(content[:200])
    interpreter = shebang[1].decode() if shebang else None
    for language in known:
        if suffix in language.suffixes or name in language.file_names or interpreter in language.interpreters:
            return language.name
    return None


@cache
def module_of(language: str, job: str) -> ModuleType | None:
    """Import the module that does one job for a language, such as `checks`. Return None if it has none."""
    name = f"{all_languages()[language].folder}.{job}"
    return import_module(name) if find_spec(name) else None


@cache
def grammar_of(language: str) -> "tree_sitter.Language":
    """Load a language's tree-sitter grammar. Raise LookupError if it has none."""
    import tree_sitter

    grammar = all_languages()[language].grammar
    if grammar is None:
        raise LookupError(f"{language} has no tree-sitter grammar")
    module, _, function = grammar.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function)())


def parse(language: str, text: bytes) -> "tree_sitter.Node":
    """Return the root of the text's tree. Grammars can crash, so call this only in the isolated process."""
    return _tree_of(language, text).root_node


def parse_edited(language: str, original: bytes, text: bytes) -> "tree_sitter.Node":
    """Return the root of a text's tree, reusing what it shares at its start and end with a parsed text."""
    import tree_sitter

    start = _shared_length(original, text)
    tail = _shared_length(original[start:][::-1], text[start:][::-1])
    old_end, new_end = len(original) - tail, len(text) - tail
    tree = _tree_of(language, original).copy()
    points = _point_at(text, start), _point_at(original, old_end), _point_at(text, new_end)
    tree.edit(start, old_end, new_end, *points)
    return tree_sitter.Parser(grammar_of(language)).parse(text, tree).root_node


@kept_for_recent_texts
def _tree_of(language: str, text: bytes) -> "tree_sitter.Tree":
    import tree_sitter

    return tree_sitter.Parser(grammar_of(language)).parse(text)


def _shared_length(first: bytes, second: bytes) -> int:
    """Return the length of the start that two texts have in common."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])


def _point_at(text: bytes, offset: int) -> tuple[int, int]:
    return text.count(b"\n", 0, offset), offset - text.rfind(b"\n", 0, offset) - 1
