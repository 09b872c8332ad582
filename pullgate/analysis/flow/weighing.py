"""Decides how sure it is that a taint does harm at its sink.

`high` takes a traced input from outside. `medium` is a parameter that any caller may fill, or a field that
holds what people type. Both are worth a comment. `low` is a value that nothing is known about.
"""

import re
from collections.abc import Callable

from pullgate.analysis.finding import Confidence
from pullgate.analysis.flow.dialect import REDIRECT, Use
from pullgate.analysis.flow.summaries import Reach
from pullgate.analysis.flow.values import HOLE, Origin, Taint

_STATEMENT = re.compile(
    r"""
    [\s(\x00]*
    (?: select\s (?!(?:an?|the|one|your)\ \w+\ from\ ) .* \sfrom\s    # but not "Select a size from the list"
      | insert\s+ (?:\w+\s+){0,2} into\s
      | update\s+ \S+ \s+set\s
      | delete\s+from\s
      | with\s+ \w+ \s+as\s*\(
      # In capitals, a piece that is added to a statement elsewhere.
      | (?-i: FROM\ \w.*\ WHERE\  | ORDER\ BY\  | (?:WHERE|AND)\ [\w.()]+\ ?(?:[=<>!]+\ ?'|LIKE\ ') )
    )
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_IN_QUOTES = re.compile(r"'%?\Z")
_AFTER_COMPARISON = re.compile(r"""(?i)(?:[=<>]|\blike)\s*"?%?\Z""")
_IN_LIST = re.compile(r"(?i)\b(?:in|values)\s*\([^)]*\Z")
_TABLE = re.compile(r"(?i)\b(?:from|into|update)\s+(\S+)")
_TAG = re.compile(r"</[a-z]\w*>|<(?:h\d|p|b|a|div|span|li|br|img|html|body|script|input|td)[ />]")
_IN_STYLING = re.compile(r"""(?:\s(?:class|style)|<use href)=\\?(?:"[^"<>]*|'[^'<>]*)\Z""")
_BEFORE_HOST = re.compile(r"(?:(?:[a-z]+:|\0:?)?//(?:[\w-]+\.)*)?")
# These are the names of fields in a schema that hold what a person typed, unlike an id, a count or a date.
_FREE_TEXT = re.compile(
    r"""
    ^name$ | (?:user|file|nick|host|first|last|full|display)_?name$
    | (?:title|text|message|comment|description|bio|email|author|owner|subject|note)$
    | (?:query|search|term|password|input|formula|expression)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A link can't choose these headers. They lead to the site itself, or back to where the visitor was.
_SET_BY_THE_BROWSER = re.compile(
    r"""
      (?: headers? | meta | _server | req\w*>?\.get ) \. (?:get\.)? (?:http_)? (?: host | referr?er ) $
    | request\.referr?er $
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PARTS_OF_A_REQUEST = frozenset({"query", "body", "params", "args", "form", "files", "headers", "cookies"})


def is_statement(text: str) -> bool:
    """Tell whether a string is SQL."""
    return _STATEMENT.match(text) is not None


def weigh(reach: Reach) -> Confidence | None:
    """Return how sure the finding is, or None if there is nothing to report."""
    if reach.rule == REDIRECT and _SET_BY_THE_BROWSER.search(".".join(reach.taint.key)):
        return None
    return _WEIGHERS[reach.use](reach.taint)


def identity(reach: Reach) -> str:
    """Return what makes this the same flow in another version of the file. It holds no local's name."""
    taint = reach.taint
    subject = reach.sink
    if reach.use == "sql":
        table = _TABLE.search(taint.before + taint.after)
        subject = table[1] if table else ""
    source = taint.key[0] if taint.origin > Origin.CALLER else ""
    return f"{subject} {source} {taint.field}"


def _as_code(taint: Taint) -> Confidence:
    if taint.origin >= Origin.USER:
        return "high"
    if taint.origin is Origin.REPLY:
        return "medium"
    return "medium" if _is_open_parameter(taint) else "low"


def _as_sql(taint: Taint) -> Confidence | None:
    """A table's or a column's name can't be bound, so only a value's place counts, unless it is an input."""
    if taint.origin is Origin.REQUEST:
        return "high"
    if _IN_QUOTES.search(taint.before) and taint.before.count("'") % 2:
        # Wherever a name or a title is from, its first apostrophe breaks the statement.
        is_typed_text = _FREE_TEXT.search(taint.field) and taint.origin < Origin.USER
        return "medium" if is_typed_text else _as_code(taint)
    if _AFTER_COMPARISON.search(taint.before) and not re.match(r"[.\w]", taint.after):
        return _as_code(taint)
    if taint.origin is Origin.USER:
        return "high"
    # A whole list is most often a row of placeholders.
    if not _IN_LIST.search(taint.before):
        return None
    if taint.before.endswith("(") and taint.after.startswith(")"):
        return "low" if taint.origin else None
    return "low"


def _as_page(taint: Taint) -> Confidence:
    if taint.origin >= Origin.USER:
        return "high"
    # Helpers fill in classes and styles from their callers' literals.
    if taint.origin is Origin.UNKNOWN or _IN_STYLING.search(taint.before):
        return "low"
    # A whole reply is a fragment that the page's own server rendered.
    if taint.origin is Origin.REPLY:
        return "medium" if _FREE_TEXT.search(taint.field) else "low"
    return "medium" if _is_open_parameter(taint) else "low"


def _is_open_parameter(taint: Taint) -> bool:
    if taint.origin is not Origin.CALLER or taint.is_likely_own:
        return False
    return not taint.field or _looks_like_request(taint) or _FREE_TEXT.search(taint.field) is not None


def _looks_like_request(taint: Taint) -> bool:
    """Tell whether a parameter is read as a request would be, as in `x.query.name`."""
    if taint.origin is not Origin.CALLER:
        return False
    return taint.field == "body" or (len(taint.key) > 2 and taint.key[1] in _PARTS_OF_A_REQUEST)


def _is_pasted(taint: Taint) -> bool:
    return bool((taint.before + taint.after).strip(HOLE))


def _has_tags(taint: Taint) -> bool:
    return _TAG.search(f"{taint.before}{HOLE}{taint.after}") is not None


def _as_request(taint: Taint) -> Confidence | None:
    return "high" if taint.origin is Origin.REQUEST else None


def _as_script(taint: Taint) -> Confidence:
    return "low" if _is_pasted(taint) and taint.origin < Origin.USER else _as_code(taint)


def _as_template(taint: Taint) -> Confidence | None:
    return _as_code(taint) if _is_pasted(taint) or taint.origin >= Origin.USER else None


def _as_marked(taint: Taint) -> Confidence | None:
    if _has_tags(taint) or taint.origin >= Origin.USER:
        return _as_page(taint)
    return "low" if _is_pasted(taint) else None


def _as_response(taint: Taint) -> Confidence | None:
    if _has_tags(taint):
        return _as_page(taint)
    # A whole input may as well be an object, which is sent as JSON.
    return _as_request(taint) if _is_pasted(taint) or len(taint.key) > 1 else None


def _as_output(taint: Taint) -> Confidence | None:
    if not _has_tags(taint):
        return None
    return "medium" if _looks_like_request(taint) and len(taint.key) > 2 else _as_request(taint)


def _as_address(taint: Taint) -> Confidence | None:
    return _as_request(taint) if _BEFORE_HOST.fullmatch(taint.before) else None


def _as_program(taint: Taint) -> Confidence | None:
    return None if taint.before else _as_request(taint)


def _as_view(taint: Taint) -> Confidence | None:
    return _as_request(taint) if taint.before.strip().lower() in ("redirect:", "location:") else None


_WEIGHERS: dict[Use, Callable[[Taint], Confidence | None]] = {
    "code": _as_code,
    "script": _as_script,
    "line": lambda taint: _as_template(taint) or "low",
    "note": lambda taint: _as_request(taint) or "low",
    "always": lambda taint: "medium",
    "sql": _as_sql,
    "page": _as_page,
    "marked": _as_marked,
    "template": _as_template,
    "response": _as_response,
    "output": _as_output,
    "request": _as_request,
    "address": _as_address,
    "program": _as_program,
    "view": _as_view,
}
