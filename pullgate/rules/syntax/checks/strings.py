"""Judges strings in any language: those built at run time, and the names of algorithms.

A template is the string's text with HOLE wherever a value goes that is neither constant nor escaped.
"""

import re

from pullgate.rules.finding import Severity
from pullgate.rules.syntax.source import Source

HOLE = "\0"
SAFE = "0"
WEAK_HASH = "MD5 and SHA-1 are too weak to protect a secret or prove an origin."

_HARMLESS = re.compile(
    r"^_*[A-Z][A-Z\d_]+$|\.[A-Z][A-Z\d_]+$|^__\w+__$|^sys\.executable$|^process\.execPath$"
    r"|^(?:int|float|len|Number|parseInt|parseFloat)\(|\.(?:to_i|to_f|length|size|pid)$|^strconv\.|\.toFixed\("
    r"|(?i:(?<!un)(?:escap|quote|saniti[sz])|purif|encode|(?<!un)safe|placeholder|sql|clause|\besc\w*\(|shellwords|shlex\.|shelljoin)"
    r"|[\"']\?[, ]*[\"']"
)
_STATEMENT = re.compile(
    r"^[\s(]*(?:select\s.*\sfrom\s|insert\s+(?:\w+\s+){0,2}into\s|update\s+\S+\s+set\s|delete\s+from\s"
    r"|with\s+\w+\s+as\s*\()",
    re.IGNORECASE | re.DOTALL,
)
# A table or column name can't be a parameter, so only a value's place counts.
_VALUE = re.compile(
    r"(?:[=<>]|\blike|\bin\s*\()\s*['\"]?%?\0(?![.\w])|'%?\0%?'|\bvalues\s*\([^)]{0,200}\0", re.IGNORECASE
)
_IDENTIFIES = re.compile(rb"(?i)etag|cache|checksum|fingerprint|avatar|uuid|websocket")
_PROTECTS = re.compile(rb"passw|pwd|secret|token|signature|credential|salt|nonce|api_?key", re.IGNORECASE)


def hole_for(expression: str) -> str:
    return SAFE if _HARMLESS.search(expression[:300]) else HOLE


def is_assembled(template: str) -> bool:
    """Whether a value is pasted into fixed text, rather than passed on whole."""
    return HOLE in template and bool(template.strip(HOLE))


def pastes_sql_value(template: str) -> bool:
    return _VALUE.search(template) is not None


def is_injectable_sql(template: str) -> bool:
    return pastes_sql_value(template) and _STATEMENT.match(template[:4000]) is not None


def is_injectable_html(template: str) -> bool:
    return HOLE in template and ("<" in template or not template.strip(HOLE))


def is_weak_hash(name: str) -> bool:
    return name.lower().replace("-", "") in ("md2", "md4", "md5", "sha1")


def is_weak_cipher(name: str) -> bool:
    return not name.startswith("RSA") and bool(re.search(r"(?i)^(?:des|rc[24]|bf\b|blowfish)|\becb\b", name))


def hash_severity(source: Source, offset: int) -> Severity | None:
    """MD5 and SHA-1 are fine for cache keys and checksums, so the lines around decide."""
    around = b" ".join([source.above(offset, 1), *source.text[offset : offset + 300].split(b"\n")[:3]])
    if _PROTECTS.search(around):
        return "warning"
    return None if _IDENTIFIES.search(around) else "info"
