"""Finds the matches of a pattern that a change adds to code or to comments, rather than moves."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from pullgate.analysis.guards.inspection import Inspection
from pullgate.analysis.languages.registry import all_languages, language_of
from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.engine import ONLY_A_PATCH
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange


class CodeMatch(Struct, frozen=True):
    """Holds a match, with its quotes and spaces made uniform."""

    line: int
    text: str


_SEARCH = Task("pullgate.analysis.guards.code_search:search", list[CodeMatch])


def added_matches(
    inspection: Inspection, rule_id: str, files: Sequence[FileChange], pattern: str, *, in_comments: bool
) -> Iterator[tuple[FileChange, CodeMatch]]:
    """Yield each match on an added line, unless the change removes an equal one anywhere.

    Text inside a string never counts, and text inside a comment counts only with `in_comments`.
    """
    regex = compiled(pattern)
    # Searching a whole file is much quicker than picking out its added lines.
    candidates = (file for file in files if file.new is None or b"\r" in file.new or regex.search(file.new))
    gaining = [file for file in candidates if regex.search(_lines_marked(file, b"+"))]
    if not gaining:
        return
    losing = [file for file in files if regex.search(_lines_marked(file, b"-"))]
    old = _SEARCH.run({file.old_path: file.old or b"" for file in losing}, pattern, in_comments)
    new = _SEARCH.run({file.path: file.new or b"" for file in gaining}, pattern, in_comments)
    patches = {file.path: ONLY_A_PATCH for file in gaining if file.new is None}
    inspection.note_unexamined(rule_id, new.failures | patches)

    removed: Counter[str] = Counter()
    for file in losing:
        lines = {line.number for line in file.removed_lines()}
        removed.update(match.text for match in old.get(file.old_path, ()) if match.line in lines)
    for file in gaining:
        lines = {line.number for line in file.added_lines()}
        for match in new.get(file.path, ()):
            if match.line in lines:
                removed[match.text] -= 1
                if removed[match.text] < 0:
                    yield file, match


def search(path: str, content: bytes, pattern: str, in_comments: bool) -> list[CodeMatch]:
    """Return the matches in one version of a file. This runs in the isolated process."""
    language = language_of(path, content)
    if language is None:
        return []
    source = Source(path, language, content)
    if all_languages()[source.language].grammar is None:
        return []
    found = []
    for match in compiled(pattern).finditer(source.text):
        start = match.end() - len(match[0].lstrip())
        node = source.root.named_descendant_for_byte_range(start, match.end())
        node_type = node.type if node else ""
        # A string that holds nothing but the match is a name, as in `environ["NAME"]`.
        is_name = node is not None and node.byte_range == (start, match.end()) and not in_comments
        is_prose = "string" in node_type and not is_name
        if not is_prose and (in_comments or "comment" not in node_type):
            text = " ".join(match[0].decode(errors="replace").replace("'", '"').split())
            found.append(CodeMatch(source.line_at(start), text))
    return found


def _lines_marked(file: FileChange, sign: bytes) -> bytes:
    lines = (line[1:].rstrip(b"\r") for hunk in file.hunks for line in hunk.lines if line.startswith(sign))
    return b"\n".join(lines)
