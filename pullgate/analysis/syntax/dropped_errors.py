"""Decides whether an empty handler hides a failure that matters, or marks an attempt that may well fail.

Most real ones guard a probe, a look-up with a default or a clean-up. What does harm is losing a write.
"""

import re
from itertools import islice

from pullgate.analysis.syntax import indentation
from pullgate.analysis.syntax.source import Match, Source

_WORK = re.compile(
    rb"(?<![\w$])_?(?:save|commit|insert|create|persist|store|write|upload|send|post|put|publish|submit|charge|pay|refund"
    rb"|transfer|process|exec(?:ute)?|migrate|backup|sync|do|verify|authori[sz]e|(?<!\.)(?:update|run|handle))"
    rb"(?:(?:_|(?=[A-Z]))\w+)?(?:!|\()"
)
_CLEAN_UP = re.compile(
    rb"(?i)close|kill|destroy|unlink|remove|cancel|abort|disconnect|shutdown|dispose|clean|terminate|stop|exit"
    rb"|unobserve|unsubscribe|unregister|release|rollback|rmtree|rmdir|rmSync|revoke|quit|__del__|tear_?down"
)
_SIDELINE = re.compile(
    rb"(?i)\blog(?:ger|ging)?\b|_log|log_|cache|storage|telemetry|metric|analytic|progress|notif|clipboard"
    rb"|stderr|stdout|print\(|\bimport |require\(|createElement|exists|\bgc\b|_gc\b|pid\b"
)
_HANDLING = re.compile(rb"\W*(?:except|catch|rescue|finally|ensure)\b")


def hides_a_failure(source: Source, handler: Match) -> bool:
    """Tell whether an empty handler guards work whose failure somebody should hear of."""
    start = _guarded_from(source, handler)
    block = source.code[start : handler.start]
    around = [line.text for line in islice(indentation.openers(source, start), 1, 4)]
    if _CLEAN_UP.search(block) or any(_CLEAN_UP.search(line) or _HANDLING.match(line) for line in around):
        return False
    # Go has no reason to test an error and do nothing.
    if source.language == "go":
        return True
    lines = [line for line in block.split(b"\n") if not _SIDELINE.search(line)]
    if any(map(_WORK.search, lines)):
        return True
    # A bare `except` also swallows Ctrl-C and `sys.exit`, so all counts but a look-up with a default.
    is_bare = source.text.startswith(b"except:", handler.start)
    return is_bare and any(map(bytes.strip, lines[1:])) and not _has_default(source, start, block)


def _has_default(source: Source, start: int, block: bytes) -> bool:
    """Tell whether the block returns early, or improves on a value that its name already has."""
    above = source.above(start, 10)
    names = re.findall(rb"(?m)^\s*([\w.]+)(?:\[.*\])? = ", block)
    return b"return" in block or any(b"%s = " % name in above for name in names)


def _guarded_from(source: Source, handler: Match) -> int:
    """Return the start of the `try`, or of the statement that the handler is chained to."""
    lines = indentation.lines_above(source, handler.start)
    own = next(lines)
    if re.search(rb"\w", own.text):
        return own.start + own.indent
    for line in lines:
        if line.indent <= own.indent and re.match(rb"\s*\w", line.text) and not _HANDLING.match(line.text):
            return line.start + line.indent
    return own.start
