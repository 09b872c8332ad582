"""Colours text on a terminal. It writes the escape codes itself, since a library would slow each start."""

import os
import sys

from pullgate_cli.render.terminal import printable

_CODES = {"bold": "1", "dim": "2", "error": "1;31", "success": "32", "warning": "1;33", "info": "36"}


def paint(text: str, style: str = "") -> str:
    """Make anybody's text one safe line, and colour it if standard output takes colour."""
    # An Actions runner obeys `##[command]` anywhere in a line of a step's output.
    text = printable(text).replace("\n", "\\n").replace("##[", "##\\[")
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and _wanted() else text


def _wanted() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
