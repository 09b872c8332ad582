"""Keeps secrets out of what a finding shows, and guessable ones out of its fingerprint."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from pullgate.analysis.finding import Finding
from pullgate.analysis.secrets import MASK, holds_mask, mask
from pullgate.analysis.secrets.randomness import is_random, is_wordy
from pullgate.analysis.secrets.scan import cover
from pullgate.analysis.secrets.secret import Secret, Span
from pullgate.analysis.text import FileText
from pullgate.escaping import shorten

_Item = TypeVar("_Item")

EXCERPT_LENGTH = 200
_MAX_SEARCHED_BYTES = 2000
_MAX_VALUES = 100
_TOKEN_LIKE = re.compile(r"[A-Za-z0-9+/_-]{20,}")
_LOWER_CASE_NAME = re.compile(
    r"""
    (?= .* [_/] ) [_/-]*
    [a-z]{1,15} \d{0,2} (?: [_/-]+ [a-z]{1,15} \d{0,2} ){2,}   # three or more words or abbreviations
    [_/-]*
    """,
    re.VERBOSE,
)
_PATH_OF_WORDS = re.compile(r"/?(?:(?:[A-Z]?[a-z]{3,}+)+/){2,}(?:[A-Z]?[a-z]{3,}+)+")
_LITERAL = re.compile(r"""(?<=["'])[^"'\s]{3,}(?=["'])""")
_ABOUT_SECRET = re.compile(r"(?i)secret|passw|credential|(?:api|private|access|auth).?(?:key|token)")
_VISIBLE_BIDI_CONTROLS = {
    code: f"<U+{code:04X}>" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
}


def redacted(finding: Finding, text: FileText | None) -> Finding:
    """Return the finding with its excerpt, and with no secret in any of its texts."""
    line = ""
    # A message may quote a secret without the name or address that gives it away.
    hidden = {secret.value for secret in _real_secrets(text.secrets)} if text else set()
    if text is not None and finding.line is not None:
        spans = _spans_on_line(text, finding.line)
        line = _masked_line(text, finding.line, spans).strip()[:_MAX_SEARCHED_BYTES].decode(errors="replace")
        for secret, (start, end) in spans[:_MAX_VALUES]:
            if not _is_placeholder(secret):
                hidden.add(text.data[start:end])
    values = [value.decode(errors="replace") for value in hidden if len(value) <= _MAX_SEARCHED_BYTES]
    # The line may hold a secret in a format that only the repository, a linter or a model knows.
    values += [run for run in _TOKEN_LIKE.findall(line) if _may_be_a_token(run)]
    if reports_unknown_secret(finding):
        values += _LITERAL.findall(line)
    # The longest go first, so that masking a part of a value can't leave the rest of it showing.
    values = sorted({value for value in values if value not in MASK}, key=len, reverse=True)

    def clean(words: str) -> str:
        return mask(_mask_values(words, values))

    excerpt = clean(line or finding.excerpt).translate(_VISIBLE_BIDI_CONTROLS)
    suggestion = finding.suggestion
    if finding.source != "rule":
        finding = replace(
            finding, rule=mask(finding.rule), why=clean(finding.why), remedy=clean(finding.remedy)
        )
    return replace(
        finding,
        message=clean(finding.message),
        related=tuple(replace(place, message=clean(place.message)) for place in finding.related),
        excerpt=shorten(excerpt, EXCERPT_LENGTH),
        # A masked suggestion would write the mask into the file.
        suggestion=None if suggestion and holds_mask(clean(suggestion)) else suggestion,
    )


def reports_unknown_secret(finding: Finding) -> bool:
    """Return whether a linter or a model reports a secret, which our own search may not recognise."""
    return finding.source != "rule" and _ABOUT_SECRET.search(f"{finding.rule} {finding.message}") is not None


def hashable_line(text: FileText, number: int, *, hide_literals: bool) -> bytes:
    """Return the line without what could be guessed and then confirmed by its hash.

    A long random secret stays, so that swapping it for another makes a new finding.
    """
    guessable = [(secret, span) for secret, span in _spans_on_line(text, number) if secret.guessable]
    line = _masked_line(text, number, guessable)
    for secret in _real_secrets(text.secrets):
        if secret.guessable:
            line = line.replace(secret.value, MASK.encode())
    if hide_literals:
        words = line.decode(errors="replace")
        return _LITERAL.sub(_keep_if_random, words).encode()
    return line


def _may_be_a_token(run: str) -> bool:
    """Tell a generated value from a name with abbreviations, such as `tests/test_ssh_cfg`."""
    is_name = _LOWER_CASE_NAME.fullmatch(run) is not None and is_wordy(run.encode(), 0.25)
    return not is_name and not _PATH_OF_WORDS.fullmatch(run) and is_random(run.encode())


def _keep_if_random(literal: re.Match[str]) -> str:
    return literal[0] if is_random(literal[0].encode()) else ""


def _real_secrets(secrets: list[Secret]) -> list[Secret]:
    """Leave out placeholders such as `postgres`, which are masked in place but not wherever they recur."""
    return [secret for secret in secrets[:_MAX_VALUES] if not _is_placeholder(secret)]


def _is_placeholder(secret: Secret) -> bool:
    return secret.grade == "made-up"


def _spans_on_line(text: FileText, number: int) -> list[tuple[Secret, Span]]:
    """List each part of a secret that lies on a line, with its secret."""
    start, end = text.span(number)
    secrets = _overlapping(text.secrets, lambda secret: (secret.start, secret.end), start, end)
    return [
        (secret, span)
        for secret in secrets
        for span in _overlapping(secret.spans, lambda span: span, start, end)
    ]


def _overlapping(
    items: Sequence[_Item], span_of: Callable[[_Item], Span], start: int, end: int
) -> Sequence[_Item]:
    """Return those of the sorted items whose span overlaps the bytes from `start` to `end`."""
    first = bisect_right(items, start, key=lambda item: span_of(item)[1])
    return items[first : bisect_right(items, end - 1, key=lambda item: span_of(item)[0])]


def _masked_line(text: FileText, number: int, spans: Iterable[tuple[Secret, Span]]) -> bytes:
    """Return a line with these spans masked."""
    return cover(text.data, (span for _, span in spans), *text.span(number))


def _mask_values(words: str, values: Iterable[str]) -> str:
    for value in values:
        words = words.replace(value, MASK)
    return words
