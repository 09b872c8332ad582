"""What a reviewer would let pass because of where it stands: in a test, an example, a command."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.rules import paths
from pullgate.rules.syntax.source import Match, Source

# Tests, examples and benchmarks meet no attacker.
_NEEDS_AN_ATTACKER = {
    "eval-usage",
    "shell-injection",
    "sql-injection",
    "html-injection",
    "unsafe-deserialization",
    "tls-verification-off",
    "weak-crypto",
    "unverified-download",
}
# Tests do these on purpose, to see what happens.
_TESTED_ON_PURPOSE = {"self-comparison", "missing-interpolation", "swallowed-error", "mutable-default"}
_BROKEN_ON_PURPOSE = re.compile(
    r"(?i)(?:^|[/._-])(?:invalid|broken|malformed|corrupt(?:ed)?|bad|syntax[-_]?errors?|templates?|tmpl"
    r"|boilerplates?|skeletons?|snippets?|stubs|generators)(?:[/._-]|\d)|\{\{|__\w+__/"
)
_CONFLICT = re.compile(rb"(?m)^(?:<{7}|>{7}) ")

_MAX_STRAY_PRINTS = 2
_COMMAND_PATH = re.compile(
    r"(?i)(?:^|[/._-])(?:cli|cmd|commands?|main|console|repl|terminal|tasks?|setup|install|build|migrations?"
    r"|seeds?|log(?:s|ger|ging)?|debug|print(?:er)?|report(?:ers?)?|output|server|config|xtask|rake(?:file)?|ci"
    r"|github|gulpfile|noxfile|notebooks?)(?:[/._-]|$)"
)
_COMMAND_TEXT = re.compile(
    rb"\A#!|__name__ == .__main__|\bpackage main\b|\b(?:fn|void|def|function) main\(|\bargv\b|\bARGV\b"
    rb"|\bimport (?:argparse|click|typer)|from rich import"
)
_MEANT_TO_PRINT = re.compile(
    rb"(?i)(?:\b(?:def|func|fn|function|void|if|unless)\b|=>)[^\n]{0,80}?"
    rb"(?:print|show|display|log|debug|dump|report|verbose|usage|help|trace|warn|quiet|silent|example|listen)"
)
_DEBUG_WORDS = re.compile(rb"(?i)[\"'`](?:(?:got |in )?here|xxx+|asdf|wtf|\[?debug\]?:?)[\d\s!:\"'`]")


def judge(source: Source, matches: list[Match]) -> Iterator[Match]:
    kinds = paths.kinds(source.path)
    if "fixture" in kinds:
        return
    prints = sum(match.prints is not None for match in matches)
    for match in matches:
        if match.prints:
            if _strayed(source, match, prints):
                yield replace(match, message="This print looks left over from debugging.")
        elif judged := _in_its_place(source, match, kinds):
            yield judged


def _in_its_place(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> Match | None:
    if match.rule in _NEEDS_AN_ATTACKER and not paths.is_product(source.path):
        return None if "test" in kinds else replace(match, severity="info")
    if match.rule in _TESTED_ON_PURPOSE and "test" in kinds:
        return None
    if match.rule == "undefined-name" and ("docs" in kinds or _BROKEN_ON_PURPOSE.search(source.path)):
        return None
    if match.rule == "broken-syntax":
        # Conflict markers have their own rule.
        if _BROKEN_ON_PURPOSE.search(source.path) or _CONFLICT.search(source.text):
            return None
        if not paths.is_product(source.path):
            is_test_data = "test" in kinds and source.old is None and not paths.is_code(source.path)
            return None if is_test_data else replace(match, severity=match.severity or "warning")
    return match


def _strayed(source: Source, match: Match, prints: int) -> bool:
    kinds = paths.kinds(source.path)
    if match.prints == "report" or kinds - {"test"}:
        return False
    before = source.text[max(0, match.start - 600) : match.start].split(b"\n")[-6:]
    if _MEANT_TO_PRINT.search(b"\n".join(before)):
        return False
    if match.prints == "dump" or _DEBUG_WORDS.search(source.text, match.start, match.end):
        return True
    return prints <= _MAX_STRAY_PRINTS and not (
        _COMMAND_PATH.search(source.path) or _COMMAND_TEXT.search(source.text)
    )
