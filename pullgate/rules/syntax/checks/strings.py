"""Judges strings in any language: those built at run time, and the names of algorithms.

A template is the string's text with HOLE wherever a value goes that is neither constant nor escaped.
A mark after the hole tells more: INPUT comes from a request, FRAGMENT calls itself a piece of SQL, and
MARKUP reads like a page's own making, such as an icon, a width or a rendered part.
"""

import re

from pullgate.rules.finding import Severity
from pullgate.rules.syntax.source import Source

HOLE = "\0"
INPUT = HOLE + "\1"
FRAGMENT = HOLE + "\2"
MARKUP = HOLE + "\3"
SAFE = "0"
WEAK_HASH = "MD5 and SHA-1 are too weak to protect a secret or prove an origin."
WEAK_CIPHER = "This cipher or mode is broken."
OLD_PROTOCOL = "Protocols before TLS 1.2 are broken."
ANY_HOST_KEY = "The SSH host's key is not checked."
NEVER_THROWN = "This exception is created but never raised."
SHELL = r"(?:/\w+)*/?(?:(?:ba|z|da)?sh|cmd(?:\.exe)?|powershell(?:\.exe)?|pwsh)"
SCRIPT_FLAG = r"-[a-z]*c|/[cC]|-Command"
# What a statement, or a condition that is appended to one, starts with.
SQL_CUE = (
    r"(?i:\b(?:select\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s))|\b(?:WHERE|AND|ORDER BY) "
)

_CONSTANT = (
    r"^_*[A-Z][A-Z\d_]+$|\.(?!GET$|POST$)[A-Z][A-Z\d_]+$|^__\w+__$|^sys\.executable$|^process\.execPath$"
    r"|^Rails\.root(?:\.join\((?:[\"'][\w/.-]*[\"'](?:, )?)+\))?$"
)
_NUMBER = (
    r"^(?:int|float|len|Number|parseInt|parseFloat)\(|\.(?:to_i|to_f|length|size|pid)$|^strconv\.|\.toFixed\("
    r"|^(?:str\()?pid\)?$"
)
_ESCAPED = (
    r"(?i:(?<!un)(?:escap|quote|saniti[sz]|safe)|purif|encoded|(?:url|html|uri|64)\w*\.?encode|encode(?:uri|for|html)"
    r"|\besc\w*\(|shellwords|shlex\.|shelljoin)|[\"']\?[, ]*[\"']"
)
_JQUERY_ESCAPED = r"^(?:\$|jQuery)\([^()]*\)\.text\(.*\)\.html\(\)$"
_TRANSLATE = r"^(?:[\w$]+\.)?(?:\$?t|__?|gettext|translate)\(\s*[\"'][^\"']*[\"']"
_HARMLESS = re.compile(rf"{_CONSTANT}|{_NUMBER}|{_ESCAPED}|{_JQUERY_ESCAPED}|{_TRANSLATE}\s*\)$")
_OWN_MARKUP = re.compile(
    rf"{_TRANSLATE}|^[ijxy]$|\bi18n\b|(?:\b|_)icon|Icon|\.to(?:Locale\w*|ISO)String\("
    r"|\.strftime\("
    r"|(?:^|[._]|(?<=[a-z])(?=[A-Z]))(?i:html|markup|svg|css|class(?:es|_?name)?|style|colou?r|width|height"
    r"|index|idx|count|total|percent|offset|pos_?[xy])$"
    r"|^(?:[\w$]+\.)?[#_]?(?:(?:render|assemble)\w*|url_for|reverse|route\.Path"
    r"|(?:fmt|format)_?(?i:date|time|num|price|currency|size|bytes|duration)\w*)\("
)
_FROM_OUTSIDE = re.compile(r"(?i)user|input|untrusted|\braw|comment|location\.")
# Helpers fill these in from their callers' literals.
_PRESENTATION = re.compile(r"""(?:\s(?:class|style)|<use href)=\\?(?:"[^"<>]*|'[^'<>]*)""")
_FROM_REQUEST = re.compile(
    r"\breq(?:uest)?\.(?:query|params|body|args|form|values|json|data|GET|POST|headers|cookies|get_json)"
    r"|\bparams\[|\.getParameter\(|\.URL\.(?:Query|Path)|FormValue\(|\bc\.(?:Query|Param|PostForm)\("
)
_STATEMENT = re.compile(
    r"^[\s(]*(?:select\s(?!(?:an?|the|one|your) \w+ from ).*\sfrom\s|insert\s+(?:\w+\s+){0,2}into\s"
    r"|update\s+\S+\s+set\s|delete\s+from\s|with\s+\w+\s+as\s*\("
    r"|(?-i:FROM \w.* WHERE |ORDER BY |(?:WHERE|AND) [\w.()]+ ?(?:[=<>!]+ ?'|LIKE ')))",
    re.IGNORECASE | re.DOTALL,
)
# A table or column name can't be a parameter, so only a value's place counts, unless a request fills it.
_VALUE = re.compile(
    r"(?:[=<>]|\blike|\bin\s*\()\s*['\"]?%?\0(?![.\w\x02])|'%?\0%?'"
    r"|(?<![\0\x02]\) )(?<!\(0\) )\bvalues\s*\([^)]{0,200}\0(?!\x02)|\0\x01",
    re.IGNORECASE,
)
_TAG = re.compile(r"</[a-z]\w*>|<(?:h\d|p|b|a|div|span|li|br|img|html|body|script|input|td)[ />]")
_IDENTIFIES = re.compile(rb"(?i)etag|cache|checksum|fingerprint|avatar|uuid|websocket")
_PROTECTS = re.compile(rb"passw|pwd|secret|token|signature|credential|salt|nonce|api_?key", re.IGNORECASE)


def hole_for(expression: str) -> str:
    start = expression[:300]
    if _HARMLESS.search(start):
        return SAFE
    if _FROM_REQUEST.search(start):
        return INPUT
    if re.search(
        r"(?i)placeholder|(?<!re)(?<!book)marks\b|sql|clause|\b(?:bind|add\w*(?:var|param|arg))\w*\(", start
    ):
        return FRAGMENT
    return MARKUP if _OWN_MARKUP.search(start) and not _FROM_OUTSIDE.search(start) else HOLE


def hole_in(template: str) -> str:
    """What stands for a whole template where it is pasted into another."""
    others = template.replace(MARKUP, "")
    mildest = MARKUP if MARKUP in template else SAFE
    return next((hole for hole in (INPUT, FRAGMENT, HOLE) if hole in others), mildest)


def is_assembled(template: str) -> bool:
    """Whether a value is pasted into fixed text, rather than passed on whole."""
    return HOLE in template and bool(template.strip(INPUT + FRAGMENT + MARKUP))


def pastes_sql_value(template: str) -> bool:
    return _VALUE.search(template) is not None


def is_injectable_sql(template: str) -> bool:
    return pastes_sql_value(template) and _STATEMENT.match(template[:4000]) is not None


def is_injectable_page(template: str) -> bool:
    """For a response's body, which may as well be JSON or plain text."""
    return HOLE in template and _TAG.search(template) is not None


def page_severity(template: str) -> Severity | None:
    """`info` where nothing suggests that a value pasted into HTML comes from outside."""
    is_own = INPUT not in template and hole_in(_PRESENTATION.sub("", template)) in (MARKUP, SAFE)
    return "info" if is_own else None


def is_weak_hash(name: str) -> bool:
    return name.lower().replace("-", "") in ("md2", "md4", "md5", "sha", "sha1")


def is_weak_cipher(name: str) -> bool:
    return not name.startswith("RSA") and bool(re.search(r"(?i)^(?:des|rc[24]|bf\b|blowfish)|\becb\b", name))


def hash_severity(source: Source, offset: int) -> Severity | None:
    """MD5 and SHA-1 are fine for cache keys and checksums, so the lines around decide."""
    around = b" ".join([source.above(offset, 1), *source.text[offset : offset + 300].split(b"\n")[:3]])
    if _PROTECTS.search(around):
        return "warning"
    return None if _IDENTIFIES.search(around) else "info"
