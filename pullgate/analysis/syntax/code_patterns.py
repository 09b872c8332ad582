"""Runs a repository's own code patterns, with ast-grep in the isolated process."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from pullgate.analysis.languages import registry
from pullgate.analysis.rule import Hit
from pullgate.analysis.selection import Selection
from pullgate.analysis.syntax.engine import ONLY_A_PATCH
from pullgate.analysis.syntax.source import Source, UnparsedError
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange

Patterns = Mapping[str, tuple[str, str]]
"""Maps the id of each rule to its language and its pattern."""


class _Occurrence(Struct, frozen=True, array_like=True):
    rule: str
    first_line: int
    last_line: int
    code: str
    """This is the start of the matched code, without its layout."""


class PatternResults(Struct):
    """Holds what the change adds to each file, and why some files could not be searched."""

    hits: dict[str, list[Hit]] = {}
    failures: dict[str, str] = {}


_SEARCH = Task(f"{__name__}:search", list[_Occurrence])
_MAX_CODE_CHARACTERS = 500


def find_new_matches(files: Iterable[FileChange], selection: Selection) -> PatternResults:
    """Return the matches that the change brings in."""
    results = PatternResults()
    patterns = selection.code_patterns
    if not patterns:
        return results
    wanted = [file for file in files if _may_match(file, selection)]
    changed = {file.path: file for file in wanted if file.known_content() is not None}
    after = _SEARCH.run({path: file.known_content() or b"" for path, file in changed.items()}, patterns)
    before = _SEARCH.run({path: changed[path].old or b"" for path in after if after[path]}, patterns)
    results.failures = after.failures | {
        file.path: ONLY_A_PATCH for file in wanted if file.path not in changed
    }
    for path, occurrences in after.items():
        added = {line.number for line in changed[path].added_lines()}
        results.hits[path] = list(_introduced(occurrences, before.get(path, []), added))
    return results


def _may_match(file: FileChange, selection: Selection) -> bool:
    name = registry.language_of(file.path, file.known_content() or b"")
    if name is None or file.status == "removed":
        return False
    may_hold_any = registry.all_languages()[name].extract is not None
    return any(
        selection.covers(rule_id, file.path) and (may_hold_any or _is_for(language, name))
        for rule_id, (language, _) in selection.code_patterns.items()
    )


def _is_for(wanted: str, language: str) -> bool:
    return wanted in (language, registry.all_languages()[language].dialect_of)


def _introduced(after: list[_Occurrence], before: list[_Occurrence], added: set[int]) -> Iterator[Hit]:
    """Yield the matches on added lines that have no equal in the base version."""
    unclaimed = Counter((each.rule, each.code) for each in before)
    growth = Counter(each.rule for each in after) - Counter(each.rule for each in before)
    # Untouched matches claim their old selves first, so that an added twin is the new one.
    for each in sorted(after, key=lambda each: each.first_line in added):
        unclaimed[each.rule, each.code] -= 1
        if unclaimed[each.rule, each.code] >= 0:
            continue
        line = next((line for line in range(each.first_line, each.last_line + 1) if line in added), None)
        # An edit inside a long match that was there before brings in nothing.
        if line is not None and (line == each.first_line or growth[each.rule]):
            yield Hit(each.rule, line)


def search(path: str, content: bytes, patterns: Patterns) -> list[_Occurrence]:
    """Return every match in one version of a file. This runs in the isolated process."""
    name = registry.language_of(path, content)
    if name is None:
        return []
    source = Source(path, name, content)
    language = registry.all_languages()[source.language]
    wanted = {
        rule_id: code
        for rule_id, (written_in, code) in patterns.items()
        if _is_for(written_in, language.name)
    }
    if not wanted or language.ast_grep_name is None:
        return []
    # Only repositories that have such rules wait for this import.
    from pullgate.analysis.syntax import pattern_search

    root = pattern_search.parse(source.text.decode(), language.ast_grep_name)
    occurrences = []
    for rule_id, code in wanted.items():
        nodes = pattern_search.find(root, code, language)
        if not nodes and not pattern_search.can_match(code, patterns[rule_id][0]):
            title = registry.all_languages()[patterns[rule_id][0]].title
            raise UnparsedError(f"the `match` of the rule {rule_id} is not one valid piece of {title}")
        for node in nodes:
            first, last = node.range().start, node.range().end
            start, end = source.offset_of(first.line, 0), source.offset_of(last.line, 0)
            text = re.sub(r"[\s'\"(),;]+", "", node.text())[:_MAX_CODE_CHARACTERS]
            occurrences.append(_Occurrence(rule_id, source.line_at(start), source.line_at(end), text))
    return occurrences
