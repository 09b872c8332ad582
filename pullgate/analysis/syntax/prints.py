"""Decides which prints look left over from debugging, and which are a program's output."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.syntax import indentation
from pullgate.analysis.syntax.source import Match, Source

_MAX_STRAY_PRINTS = 2
_LONG_FILE_LINES = 300
_COMMAND_PATH = re.compile(
    r"(?i)(?:^|[/._-])(?:cli|cmd|commands?|console|repl|shell|terminal|tasks?|manage|setup|install|migrat(?:e|ions?)|seeds?"
    r"|log(?:s|ger|ging)?|debug(?:ging)?|print(?:er)?|report(?:ers?)?|output|notebooks?)(?:[/._-]|$)|(?:^|/)_*main_*\.\w+$"
    r"|(?:logger|logging|(?-i:Logs?|Reporter|Printer))\.\w+$"
)
_COMMAND_TEXT = re.compile(
    rb"\A#!|__name__ == .__main__|\bpackage main\b|\b(?:fn|void|def|function) main\(|\bargv\b|\bARGV\b"
    rb"|\bimport (?:argparse|click|typer)|from rich import"
)
_MEANT_TO_PRINT = re.compile(
    rb"(?i)\b(?:def|func|fn|function|void|if|unless)\b[^\n]{0,80}?(?:(?<!blue)(?<!finger)print|show|display|\blog(?![io])|debug|dump"
    rb"|report|verbose|version|usage|help|trace|warn|quiet|silent|example|(?<![a-z])main(?![a-z]))|\.listen\(|@[\w.]+\.command\b"
    rb"|(?:(?<![a-z])(?:log|debug|trace|print|report)|(?-i:Log|Debug|Trace|Print|Report))(?:ger|er|(?-i:[A-Z_])\w*)?"
    rb"(?:\([^()\n]*\)(?:: \w+)? \{| ?[=:] ?(?:async )?(?:function\b|(?:\([^()\n]*\)|\w+) =>))"
)
_DEBUG_WORDS = re.compile(rb"(?i)[\"'`](?:(?:got |in )?here\d*!*[\"'`]|xxx|asdf|wtf|\[?debug\b)")
_SENTENCE = re.compile(
    rb"[\"'`](?:\\n)?[^\w\"'`]{0,8}(?:warning:|(?:info|warn\w*|error)\]|[A-Z][\w:]*)(?: [^\s\"'`]+){2}"
)
# Forwarded arguments, colours, a `[Tag]` or `Name: Status` in front, or six words of text.
_DRESSED_UP = re.compile(
    rb"[(,] ?(?:\.\.\.|\*)\w+\)|\w\.\.\.\)|\\(?:x1[bB]|033|u001[bB]|e)\[|\bchalk\."
    rb"|\A[^\"'`]*([\"'`])(?:%c|(?:\\n)?\*\*\* |\[[\w${+*!-][^\]\n]*\]|[A-Z][a-z]+ed:? [{$%#]"
    rb"|\w+: [A-Z][a-z]+ \w|(?:(?:(?!\1)\S)++ ++){5}(?!\1)\S)"
)
_EXPLAINED = re.compile(
    rb"(?i)[; \t]*(?://|#) ?(?!debug|te?mp|[^\n]*(?:todo|fixme|xxx|remove|delete|noqa|lint|pullgate|rubocop))"
    rb"(?:\S+ ){3}\S"
)
_ON_FAILURE = re.compile(rb"(?i)\b(?:catch|except|rescue|fail)\b|(?:\b|on_?)err(?:or)?s?\b")
_AN_ERROR = re.compile(rb"(?i)\b(?:err(?:or)?s?|exception|fail(?:ed|ure)|stderr|stdout)\b|Error\b")


def stray_prints(source: Source, prints: list[Match], printed_before: bool) -> Iterator[Match]:
    """Yield those of the prints that look left over from debugging."""
    if source.kinds - {"test", "script"}:
        return
    is_quiet = not printed_before and len(prints) <= _MAX_STRAY_PRINTS and not _is_a_command(source)
    for match in prints:
        text = source.text[match.start : match.end]
        is_dump = match.prints == "dump" or _DEBUG_WORDS.search(text)
        is_stray = is_dump or (is_quiet and not _SENTENCE.search(text) and not _DRESSED_UP.search(text))
        if match.prints != "report" and is_stray and not _is_meant(source, match):
            is_output = not is_dump and (
                _may_be_the_purpose(source, match) or _reports_failure(source, match)
            )
            message = "This print looks left over from debugging."
            yield replace(match, message=message, severity="info" if is_output else None)


def _is_meant(source: Source, match: Match) -> bool:
    return bool(
        _MEANT_TO_PRINT.search(source.above(match.start, 5)) or _EXPLAINED.match(source.text, match.end)
    )


def _reports_failure(source: Source, match: Match) -> bool:
    blocks = islice(indentation.openers(source, match.start), 2)
    in_handler = any(_ON_FAILURE.search(line.text) for line in blocks)
    return in_handler or _AN_ERROR.search(source.text, match.start, match.end) is not None


def _may_be_the_purpose(source: Source, match: Match) -> bool:
    """Tell whether the print is at a script's top level, or in a new file is a test's or ends a block."""
    indent = source.above(match.start, 0)
    following = re.compile(rb"[^\n]*\s*\n([ \t]*)(\S)").match(source.code, match.end)
    ends_block = not following or len(following[1]) < len(indent)
    # Java's tests print as a matter of course.
    if source.language == "java" and paths.is_test(source.path):
        return True
    return not indent or (source.old is None and (ends_block or paths.is_test(source.path)))


def _is_a_command(source: Source) -> bool:
    if paths.is_tooling(source.path) or _COMMAND_PATH.search(source.path) or source.text.startswith(b"#!"):
        return True
    # An older or a long file has shown how it reports, whatever it imports.
    return (
        source.old is None
        and source.text.count(b"\n") < _LONG_FILE_LINES
        and _COMMAND_TEXT.search(source.text) is not None
    )
