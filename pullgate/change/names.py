"""File names as git writes them."""

import re

QUOTED = rb'"(?:[^"\\]|\\.)*"'
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_LETTERS = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))


def path_text(name: bytes) -> str:
    """Bytes that aren't UTF-8 are spelled out, so that every path can go into JSON."""
    return name.decode(errors="backslashreplace")


def unquote(name: bytes) -> bytes:
    return _ESCAPE.sub(_unescape, name[1:-1]) if re.fullmatch(QUOTED, name) else name


def quote(name: bytes) -> bytes:
    return b'"%b"' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % ord(match[0]), name)


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _LETTERS.get(code[0], code[0])])
