"""Compiles the patterns that agents and models search a repository with."""

from typing import Any


def compile_line_pattern(text: str, *, regex: bool) -> Any:
    """Compile exact text or a regular expression, to match within single lines of bytes.

    It runs on RE2, so it takes linear time whoever wrote it. An invalid expression raises `re2.error`.
    """
    # Most commands never search, and this import takes a noticeable part of a short one.
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    expression = text if regex else re2.escape(text)
    return re2.compile(f"(?m){expression}".encode(), options)
