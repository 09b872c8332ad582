"""Keeps a model's suggestion only if it applies to its line and leaves a file that parses."""

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.analysis.secrets import holds_mask, holds_secret
from pullgate.change.compare import compare_files
from pullgate.change.model import Change, FileChange

_MAX_LENGTH = 2000


def checked_suggestion(file: FileChange, line: int, suggestion: str) -> str | None:
    """Return the text that replaces a line of the new file, or None if it can't be offered. This blocks."""
    suggestion = suggestion.replace("\r\n", "\n").strip("\n")
    if file.new is None or not suggestion.strip() or len(suggestion) > _MAX_LENGTH:
        return None
    if holds_mask(suggestion) or holds_secret(suggestion):
        return None
    lines = file.new.split(b"\n")
    present = lines[line - 1].decode(errors="replace").removesuffix("\r")
    # The model has not seen all of such a line, so its version would lose the rest.
    if len(present) > _MAX_LENGTH or "\N{REPLACEMENT CHARACTER}" in present:
        return None
    # Models often drop the indentation of a single line.
    if "\n" not in suggestion and suggestion == suggestion.lstrip():
        suggestion = present.removesuffix(present.lstrip()) + suggestion
    if suggestion == present:
        return None
    lines[line - 1] = suggestion.encode()
    edit = Change(compare_files({file.path: file.new}, {file.path: b"\n".join(lines)}))
    report = analyze(edit, Config(), only=["broken-syntax"], trusted=False)
    if report.findings or any(each.was_cut_short for each in report.files):
        return None
    return suggestion
