"""Tells from an edit's text alone whether it may open a flow between files, so that most cost nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.flow.cues import Role, dialect_of, has_any, request_cues, sink_cues
from pullgate.analysis.flow.dialect import Dialect
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.model import FileChange, Hunk, Line
from pullgate.change.snapshot import Snapshot

_NEARBY_LINES = 25
_IMPORTS_BYTES = 4096
"""A file names the others that it uses near its start."""
_MAX_COMMENT_BYTES = 200
_COMMENT_LINE = re.compile(rb"[ \t]*(?://|\# )")
_CALLED_NAME = re.compile(r"\b([A-Za-z_]\w*)\((?!\))", re.ASCII)
_DEFINITION = rb"""
    \b (?: def | fun | func | function | const | exports | async | static | public | internal ) \b
    [^\n=]{0,80}? \b %b \s* [(=<]
"""
_GUARDING_WORD = re.compile(
    r"""
      \b (?: raise | throw | panic | sub | test ) \b
    | replace | match | (?:starts?|ends?)_?with | hasprefix | relative | includes | contains
    | valid | allowed | saniti[sz] | escap | quote | basename | secure | slugify
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Edit(Struct, frozen=True):
    """Describes a changed file from which values are to be followed."""

    file: FileChange
    drops_a_guard: bool = False
    """It takes out a word that may check or escape a value."""
    risky_calls: tuple[str, ...] = ()
    """The functions that it calls for the first time, and that another file defines near a sink."""


class Edits:
    """Picks the changed files from which values are followed. Its methods block."""

    def __init__(self, head: Snapshot) -> None:
        self._head = head

    def describe(self, file: FileChange) -> Edit | None:
        """Describe a file that is edited near a request or a sink, drops a guard, or makes a risky call."""
        language = language_of(file.path, b"")
        dialect = dialect_of(language) if language else None
        if not file.new or language is None or dialect is None or dialect.linking is None:
            return None
        if file.status == "added":
            sinks = sink_cues(language, file.new, may_get_requests=True)
            return Edit(file) if has_any(request_cues(language, file.new)) or has_any(sinks) else None
        edit = Edit(file, _drops_a_guard(file, dialect), self._risky_calls(file, language))
        if edit.drops_a_guard or edit.risky_calls or _is_near_a_cue(language, file.new, file.hunks):
            return edit
        return None

    def _risky_calls(self, file: FileChange, language: str) -> tuple[str, ...]:
        called = set(_CALLED_NAME.findall(_text_of(file.added_lines())))
        names = [name for name in called if f"{name}(".encode() not in (file.old or b"")]
        if not names:
            return ()
        start = (file.new or b"")[:_IMPORTS_BYTES].decode(errors="replace")
        words = set(re.findall(r"[a-z\d]+", _plain(start)))
        imported = [
            path
            for word in words & self._files_by_name.keys()
            for path in self._files_by_name[word]
            if path != file.path and language_of(path, b"") == language and paths.is_product(path)
        ]
        contents = self._head.read_many(imported, skip_over=MAX_SOURCE_BYTES).values()
        return tuple(
            sorted({name for each in contents for name in _defined_near_a_sink(language, each, names)})
        )

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        """Index the files by the name under which others use them, which in Go is their folder's."""
        index: dict[str, list[str]] = {}
        for path in self._head.files:
            folder, _, name = path.rpartition("/")
            name = folder.rpartition("/")[2] if name.endswith(".go") else name.partition(".")[0]
            index.setdefault(_plain(name).removesuffix("impl"), []).append(path)
        return index


def _plain(text: str) -> str:
    """Return a text in which `user_list`, `user-list` and `UserList` are spelled alike."""
    return text.replace("_", "").replace("-", "").lower()


def _drops_a_guard(file: FileChange, dialect: Dialect) -> bool:
    def guards_in(lines: list[Line]) -> Counter[str]:
        text = _text_of(lines)
        sanitizers = filter(dialect.sanitizers.has_last_part, _CALLED_NAME.findall(text))
        return Counter([*sanitizers, *_GUARDING_WORD.findall(text)])

    removed = guards_in(file.removed_lines())
    return bool(removed and removed - guards_in(file.added_lines()))


def _is_near_a_cue(language: str, content: bytes, hunks: Sequence[Hunk]) -> bool:
    lines = content.split(b"\n")
    near: set[int] = set()
    for hunk in hunks:
        near.update(
            range(max(0, hunk.new_start - _NEARBY_LINES), hunk.new_start + hunk.new_count + _NEARBY_LINES)
        )
    nearby = b"\n".join(line for index, line in enumerate(lines) if index in near)
    if has_any(request_cues(language, nearby, partial(_role_by_line, nearby))):
        return True
    line = previous = 0
    sinks = sink_cues(language, content, partial(_role_by_line, content), may_get_requests=True)
    for offset in sorted(sinks):
        line += content.count(b"\n", previous, offset)
        previous = offset
        if line in near:
            return True
    return False


def _role_by_line(text: bytes, offset: int) -> Role | None:
    """Recognize a line that is all comment. Anything else takes a parser to tell."""
    line_start = text.rfind(b"\n", max(0, offset - _MAX_COMMENT_BYTES), offset)
    return "prose" if line_start >= 0 and _COMMENT_LINE.match(text, line_start + 1) else None


def _defined_near_a_sink(language: str, content: bytes, names: list[str]) -> Iterator[str]:
    for name in names:
        if name.encode() not in content:
            continue
        for definition in re.finditer(_DEFINITION % name.encode(), content, re.VERBOSE):
            following = content[definition.end() :].split(b"\n", _NEARBY_LINES)[:_NEARBY_LINES]
            end = definition.end() + len(b"\n".join(following))
            if any(
                definition.end() < sink < end for sink in sink_cues(language, content, may_get_requests=True)
            ):
                yield name


def _text_of(lines: list[Line]) -> str:
    return b"\n".join(line.text for line in lines).decode(errors="replace")
