"""Finds, by searching a file's text, the places that may hold a sink or read a request.

Cues only save time: a function without one is not run unless another one calls it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from pullgate.analysis.flow.dialect import RETURN, Dialect, Sink, expand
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
_NEED_A_REQUEST = ("request", "address", "view", "output")
_SPELLINGS = {"`": "`|%x", "echo": r"\becho\b|<\?="}
_NOT_CALLED_WITH_A_VALUE = re.compile(
    rb"""
      \. \w                                 # Only its member is used.
    | [ ]? = [^>]                           # It is assigned to, or names an argument.
    | \( \s* (?: \)                         # It is called with nothing,
             | "[^"\\$\#{\n]*" \s* [,)]     # or with a fixed string first.
             | '[^'\\$\#{\n]*' \s* [,)] )
    """,
    re.VERBOSE,
)
_GIVEN_A_VALUE = re.compile(rb"""["']? \]? \s* (?: [-+|&?]* = | [:,}] | /[/*] )""", re.VERBOSE)


class _Cue(NamedTuple):
    """Says when the last part of a sink's name may be that sink."""

    needs: bytes
    """The file must hold this text too, such as the name of a module."""
    needs_a_word: bool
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
    for found in compiled(dialect.request_cue).finditer(text) if dialect else ():
        if role_at(found.start()) in ("word", None):
            yield found.start()


def sink_cues(
    language: str, text: bytes, role_at: RoleAt = _unknown_role, *, may_get_requests: bool
) -> Iterator[int]:
    """Yield the offsets of what may be sinks. Some sinks count only where a request may arrive."""
    cues = _cues_by_word(language, may_get_requests)
    is_met: dict[bytes, bool] = {}

    def is_possible(cue: _Cue, end: int) -> bool:
        if cue.form == "first argument" and _NOT_CALLED_WITH_A_VALUE.match(text, end):
            return False
        if cue.form == "assignment" and not _GIVEN_A_VALUE.match(text, end):
            return False
        if cue.needs not in is_met:
            is_met[cue.needs] = _has_what_it_needs(cue, text, role_at)
        return is_met[cue.needs]

    for found in compiled(_SQL).finditer(text):
        if role_at(found.start()) in ("phrase", None):
            yield found.start()
    for found in compiled(_pattern(language, may_get_requests)).finditer(text):
        start, end = found.span()
        choices = cues.get(text[start:end])
        is_sink = choices is None or any(is_possible(cue, end) for cue in choices)
        if is_sink and role_at(start) in ("word", None):
            yield start


def _has_what_it_needs(cue: _Cue, text: bytes, role_at: RoleAt) -> bool:
    if not cue.needs:
        return True
    pattern = re.escape(cue.needs)
    if cue.needs_a_word and cue.needs.islower():
        # The module `got` is not named by "forgot", nor `https` by a link.
        pattern += rb"(?![a-z]|://)(?<![a-z]%b)" % pattern
    roles = ("word", None) if cue.needs_a_word else ("word", "phrase", None)
    return cue.needs in text and any(role_at(found.start()) in roles for found in re.finditer(pattern, text))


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
            if may_get_requests or sink.use not in _NEED_A_REQUEST:
                for name in expand(sink.names):
                    word, cue = _cue_for(sink, name, is_assigned=table is dialect.assigned_sinks)
                    cues.setdefault(word.encode(), set()).add(cue)
    return cues


def _cue_for(sink: Sink, name: str, *, is_assigned: bool) -> tuple[str, _Cue]:
    """Return the word that stands wherever a sink is used under this name, and what else must hold."""
    parts = name.removeprefix("*.").split(".")
    if name == RETURN:
        return "return", _Cue(b"</", False, "any")
    if name.startswith(RETURN):
        return "return", _Cue(parts[-1].encode(), True, "any")
    module = "" if parts[0].startswith("<") or len(parts) == 1 else parts[0]
    cue = _Cue((sink.needs or module).encode(), True, "any")
    if is_assigned:
        cue = cue._replace(form="assignment")
    elif sink.argument == 0 and sink.use != "always" and parts[-1] not in _SPELLINGS:
        cue = cue._replace(form="first argument")
    return parts[-1].lstrip("$"), cue
