"""Finds, by searching a file's text, the places that may hold a sink or read a request.

Cues only save time: a function without one is not run unless another one calls it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from pullgate.analysis.flow.dialect import NEED_A_REQUEST, RETURN, Dialect, Sink, expand
from pullgate.analysis.languages import registry
from pullgate.analysis.patterns import compiled

Role = Literal["word", "phrase", "prose"]
"""A `word` is a token of code or a string without spaces, a `phrase` any other string, `prose` a comment."""
RoleAt = Callable[[int], Role | None]
"""Gives the role of the text at an offset, or None where the file can't be parsed."""

# The source of every string that counts as a statement matches this.
_SQL = (
    r"(?i:\b(?:select\s|insert\s+(?:\w+\s+){0,2}into\b|update\s+\S+\s+set\s|delete\s+from\s))"
    r"|\b(?:WHERE|AND|ORDER BY) "
)
_SPELLINGS = {"`": "`|%x", "echo": r"\becho\b|<\?="}
_GETS_NO_TEXT = re.compile(
    rb"""
      \. \w                                     # Only its member is used.
    | [ ]? = [^>]                               # It is assigned to, or names an argument.
    | \( \s* (?: \)                             # It is called with nothing,
             | "[^"\\$\#{\n]*" \s* [,)]         # or first with a fixed string,
             | '[^'\\$\#{\n]*' \s* [,)]
             | (?:async[ ])? (?: function\b | \(\w*\)[ ]=> ) )    # or a function.
    """,
    re.VERBOSE,
)
_IS_GIVEN_A_VALUE = re.compile(rb"""["']? \]? \s* (?: [-+|&?]* = | [:,}] | /[/*] )""", re.VERBOSE)
_DEFINING_WORDS = (b"def ", b"function ", b"fn ", b"func ", b"fun ", b"class ")
# A list of words is run as a script only after one of these options.
_SCRIPT_OPTION = r"(?:-[a-z]*c|/[cC]|-Command)\b"


class _Cue(NamedTuple):
    """Says when the last part of a sink's name may be that sink."""

    module: str
    """The code must name this too."""
    needs: str
    """The code or one of its strings must match this pattern too."""
    form: Literal["first argument", "assignment", "any"]
    """How the sink gets its value."""


def _unknown_role(offset: int) -> None:
    return None


def dialect_of(language: str) -> Dialect | None:
    """Return what is known about a language's libraries, or None if it has no flow analysis."""
    module = registry.module_of(language, "sinks")
    dialect: Dialect | None = module.DIALECT if module else None
    return dialect


def request_cues(language: str, text: bytes, role_at: RoleAt = _unknown_role) -> Iterator[int]:
    """Yield the offsets at which the code may read a request."""
    dialect = dialect_of(language)
    if dialect is None:
        return
    if not dialect.server_cue or has_any(_in_code(dialect.server_cue, text, role_at)):
        yield from _in_code(dialect.request_cue, text, role_at)
        if dialect.open_file_cues and compiled(dialect.open_file_cues[0]).search(text):
            yield from _in_code(dialect.open_file_cues[1], text, role_at)


def has_any(offsets: Iterator[int]) -> bool:
    """Tell whether a search finds anything, without taking it further."""
    return next(offsets, None) is not None


def _in_code(pattern: str, text: bytes, role_at: RoleAt) -> Iterator[int]:
    for found in compiled(pattern).finditer(text):
        if role_at(found.start()) in ("word", None):
            yield found.start()


def sink_cues(
    language: str, text: bytes, role_at: RoleAt = _unknown_role, *, may_get_requests: bool
) -> Iterator[int]:
    """Yield the offsets of what may be sinks. Some sinks count only where a request may arrive."""
    cues = _cues_by_word(language, may_get_requests)

    @cache
    def is_possible(cue: _Cue) -> bool:
        return _names_module(cue.module, text, role_at) and _holds(cue.needs, text, role_at)

    def may_be_sink(start: int, end: int) -> bool:
        choices = cues.get(text[start:end])
        if choices is None:
            return True
        if text.endswith(_DEFINING_WORDS, 0, start):
            return False
        return any(is_possible(cue) and _has_form(cue, text, end) for cue in choices)

    for found in compiled(_SQL).finditer(text):
        if role_at(found.start()) in ("phrase", None):
            yield found.start()
    for found in compiled(_pattern(language, may_get_requests)).finditer(text):
        start, end = found.span()
        if may_be_sink(start, end) and role_at(start) in ("word", None):
            yield start


def returns_pages(language: str, text: bytes, role_at: RoleAt = _unknown_role) -> bool:
    """Tell whether a function's result may be a sink. It is one only if it holds a part of a request."""
    dialect = dialect_of(language)
    sinks = dialect.assigned_sinks.entries if dialect else ()
    return any(sink.names.startswith(RETURN) and _holds(sink.needs, text, role_at) for sink in sinks)


def _has_form(cue: _Cue, text: bytes, end: int) -> bool:
    if cue.form == "first argument":
        return _GETS_NO_TEXT.match(text, end) is None
    return cue.form == "any" or _IS_GIVEN_A_VALUE.match(text, end) is not None


def _names_module(module: str, text: bytes, role_at: RoleAt) -> bool:
    name = module.encode()
    start = text.find(name)
    while name and start >= 0:
        end = start + len(name)
        # The module `got` is not named by "forgot", nor `https` by a link.
        is_part = text[start - 1 : start].islower() or text[end : end + 1].islower()
        is_other = module.islower() and (is_part or text.startswith(b"://", end))
        if not is_other and role_at(start) in ("word", None):
            return True
        start = text.find(name, end)
    return not name


def _holds(pattern: str, text: bytes, role_at: RoleAt) -> bool:
    return not pattern or any(role_at(found.start()) != "prose" for found in compiled(pattern).finditer(text))


@cache
def _pattern(language: str, may_get_requests: bool) -> str:
    words = [word.decode() for word in _cues_by_word(language, may_get_requests)]
    spellings = [_SPELLINGS[word] for word in words if word in _SPELLINGS]
    plain = "|".join(re.escape(word) for word in words if word not in _SPELLINGS)
    return "|".join([*spellings, rf"\b(?:{plain})\b"])


@cache
def _cues_by_word(language: str, may_get_requests: bool) -> dict[bytes, set[_Cue]]:
    dialect = dialect_of(language)
    if dialect is None:
        raise LookupError(f"{language} has no flow analysis")
    cues: dict[bytes, set[_Cue]] = {}
    for table in (dialect.sinks, dialect.assigned_sinks):
        for sink in table.entries:
            is_wanted = may_get_requests or sink.use not in NEED_A_REQUEST
            if not is_wanted or sink.names.startswith(RETURN):
                continue
            for name in expand(sink.names):
                word, cue = _cue_for(sink, name, is_assigned=table is dialect.assigned_sinks)
                cues.setdefault(word.encode(), set()).add(cue)
    return cues


def _cue_for(sink: Sink, name: str, *, is_assigned: bool) -> tuple[str, _Cue]:
    """Return the word that stands wherever a sink is used under this name, and what else must hold."""
    *holders, word = name.removeprefix("*.").split(".")
    module = holders[0] if holders and not holders[0].startswith("<") else ""
    cue = _Cue(module, _SCRIPT_OPTION if sink.argument == "words" else sink.needs, "any")
    if is_assigned:
        cue = cue._replace(form="assignment")
    elif sink.argument == 0 and sink.use != "always" and word not in _SPELLINGS:
        cue = cue._replace(form="first argument")
    return word.lstrip("$"), cue
