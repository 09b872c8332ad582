"""What a reviewer would let pass because of where it stands: in a test, an example, a command."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.rules import paths
from pullgate.rules.syntax.source import Match, Source

_INJECTIONS = {"eval-usage", "shell-injection", "sql-injection", "html-injection", "unsafe-deserialization"}
_NEEDS_AN_ATTACKER = _INJECTIONS | {"tls-verification-off", "weak-crypto", "unverified-download"}
# Tests do these on purpose, to see what happens.
_TESTED_ON_PURPOSE = {"self-comparison", "missing-interpolation", "swallowed-error", "mutable-default"}
_CHOSEN_BY_USER = re.compile(
    rb"(?i)\b(?:if|els?if|case|unless|when)\b[^\n]*"
    rb"(?:insecure|skip|bypass|verif(?!ied)|invalid|ignore|self.?signed)"
)
# What the lines just above say when the problem most likely does no harm.
_HARMLESS_AFTER = {
    "tls-verification-off": re.compile(rb"localhost|127\.0\.0\.1"),
    "swallowed-error": re.compile(
        rb"(?i)close|kill|destroy|unlink|remove|cancel|abort|disconnect|shutdown|dispose|clean|terminate|stop"
        rb"|unobserve|unsubscribe|unregister|release|rollback|rmtree|rmdir|rmSync|revoke|\.quit\(|\.focus\("
        rb"|__del__|(?:JSON|Time|Date|URI)\.parse|urlparse|\bIntl\.|Storage|[ \t]import |require\("
    ),
    "html-injection": re.compile(rb'"(?:safe\w*|noescape)": +func|createElement\(.(?:script|style)\b'),
    "unsafe-deserialization": re.compile(rb"compare_digest\("),
}
_BEST_EFFORT = re.compile(
    rb'(?i)(?:#|//|\* |""")[^\n]*(?:best.effort|optional|\bignore\b(?![:\[])|fall.?back|safely|guess'
    rb"|if (?:available|possible|supported)|no[nt].(?:fatal|critical)|(?:may|might) (?:fail|not))"
)
_FALLBACK = re.compile(rb"\s*return\b")
_BUILD_TOOLING = re.compile(
    r"(?i)(?:^|/)(?:(?:rake|gulp|grunt|nox|fab)file|setup\.py|\.github|ci|build|release|xtask)(?:[/.]|$)|\.(?:rake|gemspec)$"
)
_BROKEN_ON_PURPOSE = re.compile(
    r"(?i)(?:^|[/._-])(?:invalid|broken|malformed|corrupt(?:ed)?|bad|syntax[-_]?errors?|templates?|tmpl"
    r"|boilerplates?|skeletons?|snippets?|stubs|generators)(?:[/._-]|\d)|\{\{|__\w+__/"
)
_CONFLICT = re.compile(rb"(?m)^(?:<{7}|>{7}) ")

_MINIFIED_LINE_BYTES = 1000
_MAX_STRAY_PRINTS = 2
_LONG_FILE_LINES = 300
_COMMAND_PATH = re.compile(
    r"(?i)(?:^|[/._-])(?:cli|cmd|commands?|console|repl|shell|terminal|tasks?|setup|install|migrat(?:e|ions?)|seeds?"
    r"|log(?:s|ger|ging)?|debug|print(?:er)?|report(?:ers?)?|output|notebooks?)(?:[/._-]|$)|(?:^|/)_*main_*\.\w+$"
    r"|(?:logger|logging|(?-i:Logs?|Reporter|Printer))\.\w+$"
)
_COMMAND_TEXT = re.compile(
    rb"\A#!|__name__ == .__main__|\bpackage main\b|\b(?:fn|void|def|function) main\(|\bargv\b|\bARGV\b"
    rb"|\bimport (?:argparse|click|typer)|from rich import"
)
_MEANT_TO_PRINT = re.compile(
    rb"(?i)\b(?:def|func|fn|function|void|if|unless)\b[^\n]{0,80}?(?:(?<!blue)(?<!finger)print|show|display|\blog(?![io])|debug|dump"
    rb"|report|verbose|usage|help|trace|warn|quiet|silent|example|(?<![a-z])main(?![a-z]))|\.listen\("
    rb"|(?:(?<![a-z])(?:log|debug|trace|print|report)|(?-i:Log|Debug|Trace|Print|Report))(?:ger|er|(?-i:[A-Z_])\w*)?"
    rb"(?:\([^()\n]*\)(?:: \w+)? \{| ?[=:] ?(?:async )?(?:function\b|(?:\([^()\n]*\)|\w+) =>))"
    rb"|\b(?:catch|except|rescue)\b[^\n]*\n[^\n]*\Z|err != nil \{\s*\Z"
)
_DEBUG_WORDS = re.compile(rb"(?i)[\"'`](?:(?:got |in )?here\d*!*[\"'`]|xxx|asdf|wtf|\[?debug\b)")
_SENTENCE = re.compile(
    rb"[\"'`](?:\\n)?[^\w\"'`]{0,8}(?:warning:|(?:info|warn\w*|error)\]|[A-Z][\w:]*)(?: [^\s\"'`]+){2}"
)
# Forwarded arguments, colours, a `[Tag]` or `Name: Status` in front, or six words of text.
_DRESSED_UP = re.compile(
    rb"[(,] ?(?:\.\.\.|\*)\w+\)|\w\.\.\.\)|\\(?:x1[bB]|033|u001[bB]|e)\[|\bchalk\."
    rb"|\A[^\"'`]*([\"'`])(?:%c|\[[\w${][^\]\n]*\]|\w+: [A-Z][a-z]+ \w|(?:(?:(?!\1)\S)++ ++){5}(?!\1)\S)"
)
_EXPLAINED = re.compile(
    rb"(?i)[; \t]*(?://|#) ?(?!debug|te?mp|[^\n]*(?:todo|fixme|xxx|remove|delete|noqa|lint|pullgate|rubocop))"
    rb"(?:\S+ ){3}\S"
)


def judge(source: Source, matches: list[Match], old_matches: list[Match]) -> Iterator[Match]:
    # GitHub runs these whatever they are called.
    kinds = frozenset() if source.path.startswith(".github/workflows/") else paths.kinds(source.path)
    if "fixture" in kinds or _is_minified(source):
        return
    if prints := [match for match in matches if match.prints]:
        yield from _stray_prints(source, prints, any(match.prints for match in old_matches))
    for match in matches:
        if not match.prints and (judged := _in_its_place(source, match, kinds)):
            yield judged


def _is_minified(source: Source) -> bool:
    return source.language == "javascript" and len(source.text) > _MINIFIED_LINE_BYTES * source.text.count(
        b"\n"
    )


def _in_its_place(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> Match | None:
    rule = match.rule
    if rule == "broken-syntax":
        return _broken(source, match, kinds)
    if "test" in kinds and (rule in _NEEDS_AN_ATTACKER or rule in _TESTED_ON_PURPOSE):
        return None
    if rule == "undefined-name" and ("docs" in kinds or _BROKEN_ON_PURPOSE.search(source.path)):
        return None
    if rule == "tls-verification-off" and _is_chosen_by_user(source, match):
        return None
    is_minor = (
        ((rule in _NEEDS_AN_ATTACKER or source.language == "workflow") and kinds - {"script"})
        # A project's own tooling gets its input from the project's own developers.
        or (rule in _INJECTIONS and source.language != "shell" and _is_tooling(source.path))
        or (rule == "swallowed-error" and (kinds or _is_tooling(source.path)))
        or (rule == "swallowed-error" and _is_best_effort(source, match))
        or (rule in _HARMLESS_AFTER and _HARMLESS_AFTER[rule].search(source.above(match.start, 4)))
    )
    return replace(match, severity="info") if is_minor else match


def _is_best_effort(source: Source, handler: Match) -> bool:
    """Whether a comment says so, or the block tries to return a value and a default follows."""
    above = source.above(handler.start, 10)
    has_default = b"return " in above.rpartition(b"try")[2] and _FALLBACK.match(source.text, handler.end)
    return bool(has_default or _BEST_EFFORT.search(above))


def _is_chosen_by_user(source: Source, match: Match) -> bool:
    reach = 10 if re.search(rb"\belse\b", source.above(match.start, 2)) else 4
    return _CHOSEN_BY_USER.search(source.above(match.start, reach)) is not None


def _is_tooling(path: str) -> bool:
    return "script" in paths.kinds(path) or _BUILD_TOOLING.search(path) is not None


def _broken(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> Match | None:
    # Conflict markers have their own rule.
    if _BROKEN_ON_PURPOSE.search(source.path) or _CONFLICT.search(source.text):
        return None
    if kinds <= {"script"}:
        return match
    # Among tests and docs, a file that never parsed is mostly an input or a fragment, unless it is a test.
    if source.old is None and kinds & {"test", "docs"} and not paths.is_test(paths.file_name(source.path)):
        return replace(match, severity="info")
    return replace(match, severity=match.severity or "warning")


def _stray_prints(source: Source, prints: list[Match], printed_before: bool) -> Iterator[Match]:
    if paths.kinds(source.path) - {"test", "script"}:
        return
    is_quiet = not printed_before and len(prints) <= _MAX_STRAY_PRINTS and not _is_a_command(source)
    for match in prints:
        text = source.text[match.start : match.end]
        is_dump = match.prints == "dump" or _DEBUG_WORDS.search(text)
        is_stray = is_dump or (is_quiet and not _SENTENCE.search(text) and not _DRESSED_UP.search(text))
        if match.prints != "report" and is_stray and not _is_meant(source, match):
            is_output = not is_dump and _may_be_the_purpose(source, match)
            message = "This print looks left over from debugging."
            yield replace(match, message=message, severity="info" if is_output else None)


def _is_meant(source: Source, match: Match) -> bool:
    return bool(
        _MEANT_TO_PRINT.search(source.above(match.start, 5)) or _EXPLAINED.match(source.text, match.end)
    )


def _may_be_the_purpose(source: Source, match: Match) -> bool:
    """Whether the print is at a script's top level, or is how a block of a new file ends."""
    indent = source.above(match.start, 0)
    following = re.compile(rb"[^\n]*\s*\n([ \t]*)(\S)").match(source.text, match.end)
    ends_block = not following or len(following[1]) < len(indent)
    return not indent or (ends_block and source.old is None)


def _is_a_command(source: Source) -> bool:
    if _is_tooling(source.path) or _COMMAND_PATH.search(source.path) or source.text.startswith(b"#!"):
        return True
    # An older or a long file has shown how it reports, whatever it imports.
    return (
        source.old is None
        and source.text.count(b"\n") < _LONG_FILE_LINES
        and _COMMAND_TEXT.search(source.text) is not None
    )
