"""Gives findings their fingerprints, which last through pushes, rebases and renames."""

from collections import Counter
from hashlib import blake2b

from msgspec.structs import replace

from pullgate.analysis.finding import Finding
from pullgate.analysis.moved import normalised
from pullgate.analysis.redaction import hashable_line, reports_unknown_secret
from pullgate.analysis.secrets import mask
from pullgate.analysis.text import FileText


class Identities:
    """Hands out fingerprints. Equal findings are told apart by order, so ask from the top of a file down."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[bytes, ...]] = Counter()

    def identify(
        self, finding: Finding, text: FileText | None, subject: bytes = b"", *, is_whole_subject: bool = False
    ) -> Finding:
        """Return the finding with its fingerprint and content key.

        `subject` is what the finding is about beyond its line. It must not be guessable. With
        `is_whole_subject`, the line plays no part.
        """
        # A model words and files the same point differently each time.
        is_model = finding.source == "model"
        if is_model and finding.fingerprint:
            return finding  # The reviewer carries it over from earlier pushes, even when the line is edited.
        rule = b"model" if is_model else _bytes(finding.rule)
        if text is not None and finding.line is not None and not is_whole_subject:
            hide = not is_model and reports_unknown_secret(finding)
            subject += normalised(hashable_line(text, finding.line, hide_literals=hide))
        elif finding.source not in ("rule", "model"):
            subject += _bytes(mask(finding.message))
        path = _bytes((text and text.file.previous_path) or finding.path or "")
        occurrence = self._seen[rule, path, subject]
        self._seen[rule, path, subject] += 1
        return replace(
            finding,
            fingerprint=_digest(rule, path, subject, b"%d" % occurrence),
            content_key=_digest(rule, subject),
        )


def part_key(*words: str) -> str:
    """Return the key for one of a finding's parts."""
    return _digest(*map(_bytes, words))


def _bytes(words: str) -> bytes:
    return words.encode(errors="backslashreplace")


def _digest(*parts: bytes) -> str:
    return blake2b(b"\0".join(parts), digest_size=8).hexdigest()
