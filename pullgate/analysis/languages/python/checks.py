"""Checks Python with a selection of ruff's rules, narrowed to what deserves a comment."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.languages.python import bug_codes, bugs
from pullgate.analysis.languages.python import extras as python_extras
from pullgate.analysis.languages.python.expressions import call_at
from pullgate.analysis.languages.python.ruff_server import RuffServer
from pullgate.analysis.syntax import crypto, indentation
from pullgate.analysis.syntax.layout import check_formatted, formatted
from pullgate.analysis.syntax.source import NEVER_THROWN, Match, PartlyReadError, Source
from pullgate.analysis.syntax.tree import ancestors, parent_of_type

_SELECTION = {
    "html-injection": "S701",
    "tls-verification-off": "S323 S501 S507",
    "weak-crypto": "S303 S304 S305 S324 S502 S505",
    "undefined-name": "F821 F822 F823",
    "duplicate-key": "F601 F602",
    "format-mismatch": "F501 F502 F503 F504 F505 F506 F507 F508 F509 F521 F522 F523 F524 F525 "
    "PLE1205 PLE1206 PLE1300 PLE1307",
    "missing-interpolation": "RUF027",
    "no-effect": "B015 F631 F634 PLW0129 PLW0133 PLW0177",
    "identity-comparison": "F632",
    "self-comparison": "PLR0124",
    "mutable-default": "B006",
    "swallowed-error": "S110 S112",
    "debug-artifact": "T100 T201 T203",
    "broken-syntax": "F701 F702 F704 F706 F707",
}
_RULE_OF = {
    code: rule for rule, codes in (_SELECTION | bug_codes.SELECTION).items() for code in codes.split()
}
# These messages of ruff's name the culprit, and quote no literal.
_SPEAKS_FOR_ITSELF = ("undefined-name", "format-mismatch", "broken-syntax")
_NO_EFFECT = {
    "F631": "An assertion of a tuple is always true.",
    "F634": "A tuple as a condition is always true.",
    "PLW0129": "An assertion of a string literal always has the same result.",
    "PLW0133": NEVER_THROWN,
    "PLW0177": "Nothing equals NaN, so this comparison always has the same result.",
}
# Names that Python 2, gettext, IPython, Sphinx and some platforms provide.
_PROVIDED = re.compile(
    r"_|__\w+__|unicode|basestring|long|xrange|unichr|raw_input|execfile|reload|cmp"
    r"|WindowsError|get_ipython|get_config|display|reveal_type|dbutils|spark|snakemake"
)
_FILLED_IN_LATER = re.compile(
    rb"\.(?:format|format_map|replace)\(|\A(?: not)? in |\A(?:\s*\"[^\"\n]*\")*,\s*(?:\{|\w+=)"
)
_SAYS_OR_KEEPS = (
    rb"(?i)\b(?:raise|return|assert|print|echo)\b|log|warn|error|exception|\A\s*[\w.]+ \+?= (?:\n|\Z)"
)
_EXPECTS_FAILURE = re.compile(rb"raises|Raises|warns|deprecated_call|\btry:")
_RUFF = RuffServer(_RULE_OF)


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    broken = False
    found: list[Match] = []
    for report in _RUFF.diagnostics(source):
        code, place = report.code, report.range
        rule = _RULE_OF.get(code, "broken-syntax")
        start, end = (source.offset_of(each.line, each.character) for each in (place.start, place.end))
        said = report.message.partition("\n")[0].rstrip(".") + "."
        message = said if rule in _SPEAKS_FOR_ITSELF else _NO_EFFECT.get(code)
        match = Match(rule, start, end, message, code=code)
        if rule == "broken-syntax":
            # A cell may be left half written. `await` outside a function is valid there.
            if source.host and code == "F704":
                continue
            if source.host:
                raise PartlyReadError("one of its cells is not valid Python")
            if not broken:
                yield _syntax_error(source, match)
            broken = True
        elif narrowed := _narrowed(source, match, said):
            found.append(narrowed)
    yield from found
    if not broken:
        known = {(match.rule, line) for match in found for line in source.lines_of(match)}
        extras = (*check_formatted(source, python_extras.check), *check_formatted(source, bugs.check))
        yield from (match for match in extras if (match.rule, source.line_at(match.start)) not in known)


def _narrowed(source: Source, match: Match, said: str) -> Match | None:
    """Judge one of ruff's reports by the formatted code around it."""
    # The report of a redefinition names a line of the file as it was written.
    standard = None if match.code == "F811" else formatted(source)
    if standard:
        source, match = standard, standard.as_formatted(match)
    if match.rule in bug_codes.SELECTION:
        kept = bug_codes.narrowed(source, match, said)
    else:
        kept = _NARROWERS.get(match.rule, _as_it_is)(source, match)
    return standard.as_written(kept) if standard and kept else kept


def _syntax_error(source: Source, match: Match) -> Match:
    # Python 2, a notebook's magics and a template are all broken as Python 3, and meant to be.
    dialect = re.search(
        rb"(?m)^[ \t]*(?:print [\"'\w]|except [\w.]+, \w+:|[%!]\w|\{%)|\{\{ ?\w+\.\w+", source.text
    )
    return replace(
        match,
        message=f"This is not valid Python: {match.message}",
        severity="warning" if dialect else None,
        key="",
        anywhere=True,
    )


def _as_it_is(source: Source, match: Match) -> Match | None:
    return match


def _autoescape(source: Source, match: Match) -> Match | None:
    """Keep a Jinja environment that turns escaping off, in a file that deals with HTML."""
    return match if b"False" in source.text[match.start : match.end] and b"html" in source.text else None


def _crypto(source: Source, match: Match) -> Match | None:
    if match.code not in ("S303", "S324"):
        return match
    is_called = b"(" in source.text[match.start : match.end + 1] or match.code == "S324"
    severity = crypto.hash_severity(source, match.start) if is_called else None
    return severity and replace(match, message=crypto.WEAK_HASH, severity=severity)


def _name(source: Source, match: Match) -> Match | None:
    name = source.excerpt(match.start, match.end)
    # A package's `__all__` may name its submodules.
    if _PROVIDED.fullmatch(name) or (match.code == "F822" and source.path.endswith("__init__.py")):
        return None
    is_called = source.text.startswith(b"(", match.end)
    if (name in ("file", "buffer") and is_called) or (name == "tags" and source.path.endswith("conf.py")):
        return None
    if name.encode() in _old_style_exceptions(source) or _defines_names_unseen(source):
        return None
    if f"del {name}".encode() in source.text[match.end :]:
        return None
    return replace(match, anywhere=True, severity="info" if _is_never_evaluated(source, match) else None)


def _is_never_evaluated(source: Source, name: Match) -> bool:
    """Tell whether the name is in an annotation that only a type checker reads.

    That is one which is quoted or postponed, or which belongs to a variable inside a function.
    """
    node = source.root.descendant_for_byte_range(name.start, name.end)
    around = list(ancestors(node)) if node else []
    annotation = next((each for each in reversed(around) if each.type == "type"), None)
    if annotation is None:
        return False
    is_quoted = any(each.type == "string" for each in around)
    is_postponed = re.search(rb"__future__ import [\w\s,(]*annotations", source.text) is not None
    scopes = (each.type for each in around if each.type in ("function_definition", "class_definition"))
    scope = next(scopes, None)
    is_local = parent_of_type(annotation, "assignment") is not None and scope == "function_definition"
    return is_quoted or is_postponed or is_local


@lru_cache(maxsize=1)
def _old_style_exceptions(source: Source) -> frozenset[bytes]:
    """Return the names in Python 2's `except Error, name`, which reads as a list of types since 3.14."""
    return frozenset(re.findall(rb"\bexcept [\w.(), ]+, ?(\w+):", source.text))


@lru_cache(maxsize=1)
def _defines_names_unseen(source: Source) -> bool:
    return re.search(rb"(?:globals|locals|vars)\(\)(?:\[[^\n]*\] *=|\.update)", source.text) is not None


def _duplicate(source: Source, match: Match) -> Match | None:
    twin = source.text.rfind(source.text[match.start : match.end] + b":", 0, match.start)
    return replace(match, anywhere=True, twin=twin if twin >= 0 else None)


def _no_effect(source: Source, match: Match) -> Match | None:
    if match.code != "B015":
        return match
    return None if _EXPECTS_FAILURE.search(source.above(match.start, 3)) else match


def _uninterpolated(source: Source, match: Match) -> Match | None:
    text, after = source.text[match.start : match.end], source.text[match.end : match.end + 800]
    is_other_syntax = re.search(rb"\$\{|\\\w\w+\{|\b(?:GET|POST|PUT|PATCH|DELETE) /", text)
    is_template = source.text.endswith((b"template=", b"Template(", b"from_template("), 0, match.start)
    if is_other_syntax or is_template or _FILLED_IN_LATER.search(after):
        return None
    # Handed to anything else, it may be a template that is filled in there.
    statement = b"\n".join(line.text for line in islice(indentation.openers(source, match.start), 2))
    is_message = re.search(_SAYS_OR_KEEPS, statement) or re.search(rb"\bf[\"']", source.above(match.start, 1))
    return match if is_message else replace(match, severity="info")


def _format(source: Source, match: Match) -> Match | None:
    if match.code == "PLE1205" and _logs_with_braces(source):
        return None
    is_harmless = match.code in ("F522", "F523") and paths.is_test(source.path)
    return replace(match, severity="info") if is_harmless else match


def _logs_with_braces(source: Source) -> bool:
    """Tell whether the file's log calls often use braces, or its logger is not the standard one."""
    calls = re.findall(rb"\.(?:debug|info|warning|error|exception)\(\s*[\"'][^\n]*\{[^{}]*\}", source.text)
    return len(calls) > bool(re.search(rb"(?m)^\s*import logging\b", source.text))


def _mutable_default(source: Source, match: Match) -> Match | None:
    """Lower the match to `info` unless the function changes the value or lets it out."""
    parameter = re.search(rb"(\w+)(?: *:[^=\n]+)? *= *\Z", source.above(match.start, 0).rpartition(b"(")[2])
    name = parameter[1] if parameter else b"\\w+"
    body = re.split(rb"\n *(?:async )?def ", source.text[match.end : match.end + 4000])[0]
    escapes = re.search(
        rb"\b%s(?:\.(?:append|add|update|extend|insert|pop|setdefault|remove)\(|\[.*\] *\+?= | \+= )"
        rb"|(?:return|self\.\w+ =) %s\n" % (name, name),
        body,
    )
    return replace(match, severity=None if escapes else "info", key=name.decode())


def _self_comparison(source: Source, match: Match) -> Match | None:
    line = source.line_around(match.start)
    # `x != x` is the test for NaN.
    return None if b"!=" in line or python_extras.NAN.search(line) else match


def _swallowed(source: Source, match: Match) -> Match | None:
    # Going on to the next item is more often meant than not.
    return replace(match, key="", severity="info" if match.code == "S112" else None)


def _debug(source: Source, match: Match) -> Match | None:
    found = call_at(source, match.start, match.end)
    if found is None or found[1] != match.start:
        return None
    call, start, end = found
    if match.code == "T100":
        # A program that offers a debugger gives it a frame, or does something with its result.
        is_offered = call.args or re.search(rb"\w $", source.above(start, 0))
        return None if is_offered else replace(match, start=start, end=end)
    is_report = not call.args or any(keyword.arg != "flush" for keyword in call.keywords)
    return replace(match, start=start, end=end, prints="report" if is_report else "message")


_NARROWERS = {
    "html-injection": _autoescape,
    "weak-crypto": _crypto,
    "undefined-name": _name,
    "duplicate-key": _duplicate,
    "missing-interpolation": _uninterpolated,
    "format-mismatch": _format,
    "mutable-default": _mutable_default,
    "no-effect": _no_effect,
    "self-comparison": _self_comparison,
    "swallowed-error": _swallowed,
    "debug-artifact": _debug,
}
