"""What a finding may show of its line, and what of the line its fingerprint may depend on."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from msgspec.structs import replace

from pullgate.rules.finding import Finding
from pullgate.rules.secrets import MASK, holds_mask, mask
from pullgate.rules.secrets.randomness import is_random
from pullgate.rules.secrets.scan import cover
from pullgate.rules.secrets.secret import Secret
from pullgate.rules.text import FileText

EXCERPT_LENGTH = 200
_WINDOW = 2000
_MAX_VALUES = 100
_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}")
_LITERAL = re.compile(r"""(?<=["'])[^"'\s]{3,}(?=["'])""")
_ABOUT_SECRET = re.compile(r"(?i)secret|passw|credential|(?:api|private|access|auth).?(?:key|token)")
_BIDI = {code: f"<U+{code:04X}>" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def redacted(finding: Finding, text: FileText | None) -> Finding:
    """The finding with its excerpt, and with no secret in any of its texts."""
    line = ""
    values: list[str] = []
    if text is not None:
        known = (secret for secret in text.secrets[:_MAX_VALUES] if secret.grade != "made-up")
        values = [secret.value.decode(errors="replace") for secret in known]
    if text is not None and finding.line is not None:
        secrets = _on_line(text, finding.line)
        line = _covered(text, finding.line, secrets).strip()[:_WINDOW].decode(errors="replace")
        known = (secret for secret in secrets[:_MAX_VALUES] if secret.grade != "made-up")
        pieces = [text.data[start:end] for secret in known for start, end in secret.spans[:_MAX_VALUES]]
        # The line may hold a secret in a format that only the repository, a linter or a model knows.
        values += [run for run in _RUN.findall(line) if is_random(run.encode())]
        values += [piece.decode(errors="replace") for piece in pieces]
        values += _LITERAL.findall(line) if reports_unknown_secret(finding) else ()
    values = sorted({value for value in values if value not in MASK}, key=len, reverse=True)

    def clean(words: str) -> str:
        return mask(_without(words, values))

    excerpt = clean(line or finding.excerpt).translate(_BIDI)
    suggestion = finding.suggestion
    if finding.source != "rule":
        finding = replace(
            finding, rule=mask(finding.rule), why=clean(finding.why), remedy=clean(finding.remedy)
        )
    return replace(
        finding,
        message=clean(finding.message),
        excerpt=excerpt if len(excerpt) <= EXCERPT_LENGTH else excerpt[: EXCERPT_LENGTH - 1] + "…",
        # A masked suggestion would write the mask into the file.
        suggestion=None if suggestion and holds_mask(clean(suggestion)) else suggestion,
    )


def reports_unknown_secret(finding: Finding) -> bool:
    return finding.source != "rule" and _ABOUT_SECRET.search(f"{finding.rule} {finding.message}") is not None


def hashable_line(text: FileText, number: int, *, hide_literals: bool) -> bytes:
    """The line without what could be guessed and then confirmed by its hash.

    A long random secret stays, so that swapping it for another makes a new finding.
    """
    line = _covered(text, number, [secret for secret in _on_line(text, number) if secret.guessable])
    for secret in text.secrets[:_MAX_VALUES]:
        if secret.guessable and secret.grade != "made-up":
            line = line.replace(secret.value, MASK.encode())
    if hide_literals:
        words = line.decode(errors="replace")
        return _LITERAL.sub(lambda match: match[0] * is_random(match[0].encode()), words).encode()
    return line


def _on_line(text: FileText, number: int) -> list[Secret]:
    start, end = text.span(number)
    first = bisect_right(text.secrets, start, key=lambda secret: secret.end)
    return text.secrets[first : bisect_right(text.secrets, end - 1, key=lambda secret: secret.start)]


def _covered(text: FileText, number: int, secrets: Iterable[Secret]) -> bytes:
    start, end = text.span(number)
    spans = [span for secret in secrets for span in secret.spans if span[0] < end and span[1] > start]
    return cover(text.data, spans, start, end)


def _without(words: str, values: Iterable[str]) -> str:
    for value in values:
        words = words.replace(value, MASK)
    return words
