"""Recognises new files that are fragments of code, such as teaching snippets, and comments on them once.

Fragments leave so many names undefined that they were never meant to run, use nothing of the repository, and
are used by nothing. A program can still load such a file by a computed name, so one comment remains.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import re2
from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.finding import Finding
from pullgate.analysis.patterns import byte_options
from pullgate.analysis.repeats import joined
from pullgate.change.model import Change, FileChange
from pullgate.change.snapshot import Snapshot, UnreadableFile
from pullgate.wording import counted

MIN_MISSING_NAMES = 4
_UNDEFINED_NAME = "undefined-name"
_RULES = (_UNDEFINED_NAME, "broken-reference")


def one_for_all_fragments(findings: Sequence[Finding], change: Change) -> list[Finding]:
    """Lower the missing names of a change's fragments to `info`, except for one that speaks for them all."""
    added = {file.path: file for file in change.files if file.status == "added"}
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.rule in _RULES and finding.path in added and not paths.is_test(finding.path):
            by_path[finding.path].append(finding)
    if change.head is None or not _are_many([each for found in by_path.values() for each in found]):
        return list(findings)

    isolated = _isolated([added[path] for path in by_path], change.head)
    missing = [each for path in isolated for each in by_path[path]]
    first = next((each for each in missing if each.rule == _UNDEFINED_NAME and each.severity != "info"), None)
    if first is None or not _are_many(missing):
        return list(findings)
    others = [each for each in missing if each is not first]
    summary = replace(
        joined(first, others),
        message=f"{first.message} {len(others):,} more are missing in {counted(len(isolated), 'new file')} "
        "that nothing imports, which is fine only for snippets that never run.",
    )
    replacements = {first: summary} | {each: replace(each, severity="info") for each in others}
    return [replacements.get(each, each) for each in findings]


def _are_many(findings: list[Finding]) -> bool:
    return len(findings) >= MIN_MISSING_NAMES and any(each.rule == _UNDEFINED_NAME for each in findings)


def _isolated(files: list[FileChange], head: Snapshot) -> list[str]:
    """Return the paths of the files that import no other file of the repository, and that none imports."""
    # Few changes get here, so the others needn't load the index.
    from pullgate.analysis.references.index import INDEXED_SUFFIXES, RepositoryIndex
    from pullgate.analysis.references.interface import module_word
    from pullgate.analysis.references.search import files_with

    index = RepositoryIndex(head)
    sources = {file.path: file.new or b"" for file in files if file.path.endswith(INDEXED_SUFFIXES)}
    isolated = []
    try:
        candidates = [path for path in head.files if path.endswith(INDEXED_SUFFIXES)]
        mentions = dict(files_with(head, candidates, set(map(module_word, sources))))
        for path, module in index.read(sources).items():
            specifiers = {use.reference.name for use in module.uses if use.reference.root == "import"}
            if any(index.imports.resolve(path, each) for each in specifiers):
                continue
            if not _may_import((mentions[each] for each in mentions.keys() - {path}), module_word(path)):
                isolated.append(path)
    except UnreadableFile:
        return []
    return isolated


def _may_import(contents: Iterable[bytes], module: str) -> bool:
    """Tell whether a module's name is in an import, alone in a list of imports, or ends a quoted path."""
    name = re2.escape(module.encode())
    forms = rb"""(?m)^[ \t]*(?:(?:from|import)\b[^\n]*\b%b\b|%b,\r?$)|[./]%b(?:[.:]\w+)?["']"""
    pattern = re2.compile(forms % (name, name, name), byte_options())
    return any(map(pattern.search, contents))
