"""Cuts an Actions job's log down to the few lines that say why it failed."""

import re
from collections.abc import Mapping

from pullgate.analysis.secrets import mask
from pullgate.escaping import shorten
from pullgate.fix_ci.cleaning import scrubber_for, without_escapes
from pullgate.wording import counted

MAX_LOG_LINES = 60
MAX_LOG_CHARS = 6000
_MAX_LINE_CHARS = 300
_MAX_SCRUBBED_CHARS = 10 * _MAX_LINE_CHARS
_MAX_STEP_CHARS = 1_000_000
_LAST_LINES = 12
_FIRST_ERRORS = 12
_LINES_BEFORE_ERROR = 3
_LINES_AFTER_ERROR = 4

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
_LINE_START = r"^\ufeff?(?:(?P<second>\d{4}-\d\d-\d\dT[\d:]{8})[\d.]*Z )?"
_RUNNER_ERROR = re.compile(_LINE_START + r"##\[error\]", re.MULTILINE)
_STEP_START = re.compile(
    _LINE_START + r"(?:##\[group\]Run |Post job cleanup\.|Cleaning up orphan)", re.MULTILINE
)
_RUNNER_TAG = re.compile(r"##\[(\w+)\]")
_SIGN_OF_ERROR = re.compile(
    r"""
      \b (?: FAIL(?:ED|URE)? | ERROR | ERR! | [Ff]atal | panic(?:ked)? | Traceback | not[ ]ok ) \b
    | \b [1-9]\d* [ ] fail(?:ed|ing) \b                      # "2 failed"
    | \w (?: Error | Exception ) \b                          # "ValueError"
    | \b [Ee]rror (?: \[\w+\] | [ ][A-Z]+\d+ )? :            # "error:", "error[E0308]:", "error TS2304:"
    | ^ E[ ][ ]                                              # pytest's explanation
    | ^ \s* \d+:\d+ [ ]+ error[ ]                            # ESLint
    | [✕✖✗●]                                                 # JavaScript's test runners
    | \. \w{1,5} :\d+ (?: :\d+ )? : (?: [ ] | $ ) (?! \w*[Ww]arning )   # "main.go:12:3: "
    """,
    re.VERBOSE,
)


def log_excerpt(log: bytes, started_at: str = "") -> str:
    """Return the failing step's command, its first errors with their context, and its last lines.

    `started_at` is that step's start, in ISO 8601. Secrets are masked.
    """
    start_second = started_at[: len("2000-01-01T00:00:00")]
    step = _without_middle(_failing_step(log.decode(errors="replace"), start_second))
    text = _as_displayed(step)
    scrub = scrubber_for(text)
    lines = _step_output(mask(text).split("\n"))

    shown: dict[int, str] = {}
    room = MAX_LOG_CHARS
    for index in _by_importance(lines):
        if index in shown:
            continue
        line = shorten(scrub(lines[index][:_MAX_SCRUBBED_CHARS]), _MAX_LINE_CHARS)
        room -= len(line) + 1
        if room < 0 or len(shown) == MAX_LOG_LINES:
            break
        shown[index] = line
    return _joined_with_gaps(shown)


def _failing_step(log: str, start_second: str) -> str:
    """Return the step in which the runner reported the error, or the whole log if it reported none."""
    for error in _RUNNER_ERROR.finditer(log):
        # An error from before the failing step began belongs to a step that was allowed to fail.
        if error["second"] and error["second"] < start_second:
            continue
        step_starts = [match.start() for match in _STEP_START.finditer(log)]
        start = max((offset for offset in step_starts if offset <= error.start()), default=0)
        end = min((offset for offset in step_starts if offset > error.start()), default=len(log))
        return log[start:end]
    return log


def _without_middle(step: str) -> str:
    """Keep only the start and the end of a very long step, in whole lines."""
    if len(step) <= _MAX_STEP_CHARS:
        return step
    half = _MAX_STEP_CHARS // 2
    start = step[:half].rpartition("\n")[0]
    end = step[-half:].partition("\n")[2]
    return f"{start}\n[…]\n{end}"


def _as_displayed(step: str) -> str:
    """Return the text that a terminal would be left showing, without timestamps."""
    text = without_escapes(_TIMESTAMP.sub("", step))
    # A progress bar redraws its line after each carriage return, so only the last version counts.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def _step_output(lines: list[str]) -> list[str]:
    """Drop blank lines, the runner's tags, and the opening group, which lists the step's environment."""
    if lines[0].startswith("##[group]Run ") and "##[endgroup]" in lines:
        lines = [lines[0], *lines[lines.index("##[endgroup]") :]]
    untagged = (
        _RUNNER_TAG.sub(_tag_in_words, line).rstrip() for line in lines if not line.startswith("##[debug]")
    )
    return [line for line in untagged if line]


def _tag_in_words(tag: re.Match[str]) -> str:
    if tag[1] in ("error", "warning", "notice"):
        return f"{tag[1].capitalize()}: "
    return ""


def _by_importance(lines: list[str]) -> list[int]:
    """Return the indexes of the lines that are worth showing, the most useful first. Some may repeat."""
    errors = [index for index, line in enumerate(lines) if _SIGN_OF_ERROR.search(line, 0, _MAX_LINE_CHARS)]
    from_the_end = list(reversed(range(len(lines))[-MAX_LOG_LINES:]))
    command = 0
    order = [command, *from_the_end[:_LAST_LINES], *errors[:_FIRST_ERRORS]]
    for error in errors[:MAX_LOG_LINES]:
        order += range(error - _LINES_BEFORE_ERROR, error + _LINES_AFTER_ERROR + 1)
    # The runner always reports one error itself. With no other, the end of the log is the best guess.
    cause_is_unclear = len(errors) < 2
    if cause_is_unclear or len(lines) <= MAX_LOG_LINES:
        order += from_the_end
    return [index for index in order if 0 <= index < len(lines)]


def _joined_with_gaps(shown: Mapping[int, str]) -> str:
    """Join the lines in their order, and say how many are left out between them."""
    rows = []
    previous = -1
    for index in sorted(shown):
        left_out = index - previous - 1
        if left_out:
            rows.append(f"[… {counted(left_out, 'line')}]")
        rows.append(shown[index])
        previous = index
    return "\n".join(rows)
