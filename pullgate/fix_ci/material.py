"""Writes what a model is first told about failing checks: their output, and the code that it points to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pullgate.analysis import paths
from pullgate.escaping import one_line, shorten
from pullgate.fix_ci.failure import Failure
from pullgate.fix_ci.patch import is_protected
from pullgate.llm.masking import shown_path
from pullgate.llm.workspace import Lines, Workspace

_MAX_PLACES = 150
_MAX_FILES = 8
_MAX_LINES_OF_INTEREST = 200
_MAX_LINE_LENGTH = 500
_OUTPUT_SHARE = 0.4
_PLACE = re.compile(
    r"""
    (?<![\w./@-]) ([\w./@-]{1,300} \. [A-Za-z]\w{0,9}) \b     # a path with a suffix
    (?: (?: : | \( | ",\ line\ ) (\d{1,7}) )?                 # its line, as compilers and Python give it
    """,
    re.VERBOSE,
)


def describe_failures(workspace: Workspace, failures: Sequence[Failure], room: int) -> tuple[str, int]:
    """Return at most `room` masked characters, and how many files they show. This blocks."""
    output = "\n".join(line for failure in failures for line in _quoted_output(workspace, failure))
    parts = [shorten(output, int(room * _OUTPUT_SHARE))]
    room -= len(parts[0])
    places = _places(workspace, failures)
    files = [(path, lines) for path, lines in workspace.read(places).items() if lines][:_MAX_FILES]
    for index, (path, lines) in enumerate(files):
        heading = f"\n\nFile: {shown_path(path)}"
        # The likeliest file gets half of the room, and the next one half of the rest.
        share = room // min(2, len(files) - index) - len(heading)
        listing = _list_around(lines, places[path], share)
        if listing:
            parts.append(heading + listing)
            room -= len(parts[-1])
    return "".join(parts), len(parts) - 1


def _places(workspace: Workspace, failures: Sequence[Failure]) -> dict[str, list[int]]:
    """Return the paths that may hold the cause, the likeliest first, each with its lines of interest."""
    added = {
        file.path: [line.number for line in file.added_lines()]
        for file in workspace.change.files
        if file.status != "removed"
    }
    named: dict[str, list[int]] = defaultdict(list)
    for failure in failures:
        for annotation in failure.annotations:
            named[annotation.path].append(annotation.line)
        for logged, line in _PLACE.findall(failure.log.replace("\\", "/")):
            for path in _paths_meant(logged, list(added)):
                named[path].append(int(line or 0))
    named_and_changed = [path for path in named if path in added]
    only_named = [path for path in named if path not in added]
    ordered = dict.fromkeys([*named_and_changed, *only_named[:_MAX_PLACES], *added])
    allowed = [path for path in ordered if path and paths.is_handwritten(path) and not is_protected(path)]
    places = {}
    for path in allowed[: _MAX_PLACES + _MAX_FILES]:
        # A file that is named without a line has the number 0.
        named_lines = [number for number in named.get(path, ()) if number]
        of_interest = [*named_lines, *added.get(path, ())]
        places[path] = of_interest[:_MAX_LINES_OF_INTEREST] or [1]
    return places


def _paths_meant(logged: str, changed: Sequence[str]) -> Iterator[str]:
    """Guess a logged path's place in the repository. Logs start at the runner's root, or at any folder."""
    parts = [part for part in logged.split("/") if part not in ("", ".", "..")]
    if paths.is_handwritten(logged):
        yield from ("/".join(parts[index:]) for index in range(len(parts)))
    ending = "/" + "/".join(parts)
    yield from (path for path in changed if path.endswith(ending))


def _quoted_output(workspace: Workspace, failure: Failure) -> Iterator[str]:
    """Yield a failure's heading, and then each line of its output behind a bar, which marks it as data."""
    yield one_line(f"Check: {failure.check.title}. Step: {failure.step or 'unknown'}")
    texts = [failure.check.summary]
    for annotation in failure.annotations:
        if not annotation.path:
            texts.append(annotation.message)
        elif not workspace.is_hidden(annotation.path):
            texts.append(f"{annotation.path}:{annotation.line}: {annotation.message}")
    for line in "\n".join([*texts, failure.log]).splitlines():
        if line:
            yield "|" + workspace.scrub(line)


def _list_around(lines: Lines, of_interest: Sequence[int], room: int) -> str:
    """List as many lines as fit, choosing those nearest to a line of interest."""
    centres = [min(number, len(lines)) for number in of_interest]
    # Each centre may need the mark of a gap before its lines.
    room -= len("\n~") * len(centres)
    nearest_first = (
        centre + direction * distance
        for distance in range(len(lines))
        for centre in centres
        for direction in (-1, 1)
    )
    rows: dict[int, str] = {}
    for number in nearest_first:
        if number in lines and number not in rows:
            row = f"\n{number}|{shorten(lines[number], _MAX_LINE_LENGTH)}"
            room -= len(row)
            if room < 0:
                break
            rows[number] = row
            if len(rows) == len(lines):
                break
    listing = ""
    for number in sorted(rows):
        if number > 1 and number - 1 not in rows:
            listing += "\n~"
        listing += rows[number]
    return listing
