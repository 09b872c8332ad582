"""Reads the expression that ruff points at. Only that is parsed, so the file may be newer than our Python."""

import ast
import re
from contextlib import suppress

from pullgate.rules.syntax.checks.strings import HOLE, SAFE, hole_for, hole_in
from pullgate.rules.syntax.source import Source

_REACH = 4000
_CALLEE = re.compile(rb"[\w.]+\s*\(")
_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[sr]")
_BRACE_FIELD = re.compile(r"\{[^{}]*\}")


def expression_of(text: str) -> ast.expr | None:
    with suppress(SyntaxError, ValueError):
        return ast.parse(f"({text}\n)", mode="eval").body
    return None


def call_at(source: Source, start: int, end: int) -> tuple[ast.Call, int, int] | None:
    """The call that begins at `start`, or else the nearest around it, with its offsets."""
    floor = max(0, start - _REACH // 4)
    earlier = [found.start() for found in _CALLEE.finditer(source.text, floor, start)]
    for begin in [start] if _CALLEE.match(source.text, start) else earlier[::-1][:10]:
        close = begin
        while close := source.text.find(b")", close, begin + _REACH) + 1:
            text = source.excerpt(begin, close)
            if text.count("(") <= text.count(")") and isinstance(call := expression_of(text), ast.Call):
                if close >= end:
                    return call, begin, close
                break
    return None


def string_at(source: Source, start: int) -> tuple[ast.expr, int] | None:
    """The longest expression that begins at `start` and ends on that line, with its end."""
    line = source.text[start : start + _REACH // 4].partition(b"\n")[0]
    for text in (line, line.rstrip(b",").removesuffix(b")")):
        if value := expression_of(text.decode(errors="replace")):
            return value, start + len(text)
    return None


def template_of(value: ast.expr, source: Source, offset: int, lookups: int = 2) -> str:
    def of(part: ast.expr) -> str:
        return template_of(part, source, offset, lookups)

    def filled(text: ast.expr, field: re.Pattern[str], parts: list[ast.expr]) -> str:
        return field.sub(hole_in("".join(map(of, parts))), of(text))

    match value:
        case ast.Constant():
            return str(value.value).replace(HOLE, "")
        case ast.JoinedStr(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
            return "".join(map(of, parts))
        case ast.FormattedValue(value=inner):
            return of(inner)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return of(left) + of(right)
        case ast.BinOp(left=left, op=ast.Mod(), right=right):
            return filled(left, _PERCENT_FIELD, [right])
        case ast.IfExp(body=first, orelse=second):
            return of(first) + of(second)
        case ast.Call(func=ast.Attribute(value=text, attr="format")):
            return filled(text, _BRACE_FIELD, value.args + [keyword.value for keyword in value.keywords])
        case ast.Call(func=ast.Attribute(attr="join")) if re.search(r"'(?:\?|%s)'", ast.unparse(value)):
            return SAFE
        case ast.Name(id=name) if lookups and HOLE in hole_for(name):
            if assigned := _assigned(name, source, offset):
                return template_of(assigned[0], source, assigned[1], lookups - 1)
    return hole_for(ast.unparse(value))


def _assigned(name: str, source: Source, offset: int) -> tuple[ast.expr, int] | None:
    """The value of a name that its function assigns once before `offset`, on one line."""
    floor = max(0, offset - _REACH)
    floor = max(floor, source.text.rfind(b"def ", floor, offset))
    pattern = re.compile(rb"(?m)^[ \t]*%s *(\+?)= *(.+)" % re.escape(name.encode()))
    found = list(pattern.finditer(source.text, floor, offset))
    if len(found) != 1 or found[0][1]:
        return None
    value = expression_of(found[0][2].decode(errors="replace"))
    return (value, found[0].start()) if value else None
