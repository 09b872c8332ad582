"""Finds other linters' ignore comments. Whoever wrote one has already weighed that problem."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pullgate.analysis.statements import closing_line, opening_lines
from pullgate.analysis.syntax.source import Match, Source

_Comment = re.Match[bytes]

_COMMENT = re.compile(
    rb"""
    (?:\#|//|/\*) [ \t]*
    (?: (?P<whole_file> (?:ruff|flake8):\ ?noqa | eslint-disable(?!-) | @ts-nocheck )
      | (?P<next_line> (?:es|ox)lint-disable-next-line | biome-ignore | deno-lint-ignore
                     | @ts-ignore | @ts-expect-error | shellcheck\ disable | hadolint\ ignore )
      | noqa | \#?nosec | nosemgrep | nosonar | nolint | (?:es|ox)lint-disable-line
      | (?:zizmor|ruff):\ ?ignore | (?:rubocop|standard|pylint):\ ?disable | yamllint\ disable-line
    )\b
    (?P<names>[^\n]{0,200})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_START_OF_REASON = r"--| - |#|\*/|//"
_NAMES_A_RULE = r"^\s*[:=\[]|[A-Z]\d{3}|\w[-/]\w"
# For each of our rules, these are parts of the names that ESLint, Biome, pylint, bandit, gosec, RuboCop,
# ShellCheck and hadolint give to the same problem.
_OTHER_NAMES = {
    "eval-usage": "eval|new-func|exec-used|[BS]102|[BS]307|SC2294",
    "shell-injection": "child-process|gosec|G204|[BS]60[2-5]|Security/",
    "sql-injection": "sql|gosec|G20[12]|[BS]608",
    "html-injection": "danger|unsanitized|html|OutputSafety|gosec|G203|[BS]308|[BS]70[1-4]",
    "unsafe-deserialization": "Security/|[BS]30[12]|[BS]506",
    "path-traversal": "non-literal-fs|gosec|G304",
    "request-forgery": "ssrf|gosec|G107|[BS]310",
    "open-redirect": "redirect",
    "tls-verification-off": "gosec|G402|G106|B501|B323|B507",
    "weak-crypto": "gosec|G40[1-6]|G50[1-5]|B30[3-5]|B324|B50[25]",
    "undefined-name": "undef|undeclared|E0602",
    "duplicate-key": "dup",
    "self-comparison": "self-?compare|itself|identical|staticcheck",
    "no-effect": "unused-?expr|pointless|Void",
    "missing-interpolation": "template-?curly|Interpolation",
    "mutable-default": "dangerous-default|W0102",
    "swallowed-error": "empty|except|Suppressed|B110|E722|BLE001",
    "unchecked-null": "null|optional|unsafe",
    "lost-value": "unused|unassigned",
    "async-mistake": "promise|async|await",
    "missing-timeout": "timeout|[BS]113|W3101",
    "not-portable": "encoding|W1514|SC30[0-9][0-9]",
    "shell-mistake": "SC2155|SC2181|SC2168|SC2088|SC203[01]|SC23(?:19|20)",
    "debug-artifact": "console|debug|forbidigo|Output|print|T20",
    "focused-test": "focus|only|exclusive",
    "unverified-download": "DL4006|DL3020",
}


def silencing_line(source: Source, match: Match) -> int | None:
    """Return the line of an ignore comment that covers the match, or None if there is none."""
    for comment in _comments_in_reach(source, match):
        if _applies_to(comment, match):
            return source.line_at(comment.start())
    return None


def _comments_in_reach(source: Source, match: Match) -> Iterator[_Comment]:
    """Yield the comments on the match's lines, around its statement, and for the whole file."""
    by_line, whole_file = _comments(source)
    first, last = source.line_at(match.start), source.line_at(match.end)

    def read_line(number: int) -> bytes:
        return source.line(number) if number <= source.line_at(len(source.text)) else b""

    for line in range(first, last + 1):
        yield from by_line.get(line, ())
    for opener in opening_lines(read_line, first) if by_line else ():
        for comment in by_line.get(opener - 1, ()):
            stands_alone = source.line(opener - 1).lstrip().startswith(comment[0][:2])
            if stands_alone or comment["next_line"]:
                yield comment
        yield from by_line.get(opener, ())
        yield from by_line.get(closing_line(read_line, opener) or 0, ())
    yield from whole_file


@lru_cache(maxsize=1)
def _comments(source: Source) -> tuple[dict[int, list[_Comment]], list[_Comment]]:
    """Return the file's ignore comments by line, and those that apply to all of it."""
    by_line: dict[int, list[_Comment]] = {}
    whole_file = []
    position = 0
    while comment := _COMMENT.search(source.text, position):
        # A line may hold comments for several linters.
        position = comment.start("names")
        if comment["whole_file"]:
            whole_file.append(comment)
        else:
            by_line.setdefault(source.line_at(comment.start()), []).append(comment)
    return by_line, whole_file


def _applies_to(comment: _Comment, match: Match) -> bool:
    """Return whether the comment names this problem, or no problem in particular."""
    if match.rule == "broken-syntax":
        return False
    if b"@ts-" in comment[0]:
        return match.rule == "undefined-name"
    names = re.split(_START_OF_REASON, comment["names"].decode(errors="replace"))[0]
    if not re.search(_NAMES_A_RULE, names):
        return True
    known = "|".join(filter(None, (match.code, _OTHER_NAMES.get(match.rule), match.rule, r"\ball\b")))
    return re.search(known, names, re.IGNORECASE) is not None
