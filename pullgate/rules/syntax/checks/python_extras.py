"""Common cases of our rules that ruff has no check for."""

import ast
import re
from collections.abc import Iterator

from pullgate.rules.syntax.checks.comparisons import with_equal_sides
from pullgate.rules.syntax.checks.python_values import call_at, expression_of, template_of
from pullgate.rules.syntax.checks.strings import is_assembled
from pullgate.rules.syntax.source import Match, Source

_AFTER_F_STRING = re.compile(
    rb"f([\"'])[^\"'\n]*\1\s+(?=([\"']))"
    rb"(\2[^\"'{\n]*\{[a-z_][\w.]*\([\w., ]*\)(?:![rs])?\}[^\"'\n]*\2)"
)
_SESSION_CALL = re.compile(r"(?i)(?:session|client|http|\bs)\w*\.(?:get|post|put|patch|delete|head|request)$")
_BEFORE_CONDITION = (b"if ", b"while ", b"and ", b"or ", b"not ", b"return ", b"(", b" = ")
_AFTER_CONDITION = (b":", b")", b"\n", b" and ", b" or ")
_PROSE = re.compile(
    rb"#[^\n]*|\"\"\".*?\"\"\"|'''.*?'''|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'", re.DOTALL
)


def check(source: Source) -> Iterator[Match]:
    candidates = [*_half_interpolated(source), *_calls(source), *_attribute_compared_with_itself(source)]
    prose = [found.span() for found in _PROSE.finditer(source.text)] if candidates else []
    for match in candidates:
        if not any(start < match.start < end for start, end in prose):
            yield match


def _half_interpolated(source: Source) -> Iterator[Match]:
    """A plain string that continues an f-string, which ruff lets pass when it calls a function."""
    for found in _AFTER_F_STRING.finditer(source.text):
        if expression_of(found[0].decode()):
            yield Match("missing-interpolation", *found.span(3), code="RUF027")


def _calls(source: Source) -> Iterator[Match]:
    for found in re.finditer(rb"verify ?= ?False", source.text):
        call = call_at(source, *found.span())
        on_session = source.above(found.start(), 0).lower().endswith((b"session.", b"client."))
        if on_session or (call and _SESSION_CALL.search(ast.unparse(call[0].func))):
            yield Match("tls-verification-off", *found.span(), code="S501")
    for found in re.finditer(rb"render_template_string\(", source.text):
        call = call_at(source, *found.span())
        if call and call[0].args and is_assembled(template_of(call[0].args[0], source, found.start())):
            message = "A value is pasted into a template's source, where it can run code on the server."
            yield Match("html-injection", call[1], call[2], message)


def _attribute_compared_with_itself(source: Source) -> Iterator[Match]:
    text = source.text
    for start, _, end in with_equal_sides(text):
        is_whole = text.endswith(_BEFORE_CONDITION, 0, start) and text.startswith(_AFTER_CONDITION, end)
        if is_whole and b"." in text[start:end] and b"nan" not in source.above(end, 2).lower():
            yield Match("self-comparison", start, end, code="PLR0124")
