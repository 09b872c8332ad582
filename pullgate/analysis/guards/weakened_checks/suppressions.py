"""Finds new comments and attributes that turn a checker off for a whole file."""

import re
from collections.abc import Iterator

from pullgate.analysis import paths
from pullgate.analysis.generated import generated_marks
from pullgate.analysis.guards.code_search import added_matches
from pullgate.analysis.guards.inspection import Concern, Inspection, line_near_removal
from pullgate.analysis.guards.weakened_checks import RULE
from pullgate.analysis.guards.weakened_checks.files import tool_of
from pullgate.analysis.guards.wording import code
from pullgate.analysis.patterns import compiled
from pullgate.analysis.text import FileText

_BLANKET = (
    r"(?://|/\*+) *(?:@ts-nocheck|@noflow|(?:istanbul|[cv]8) ignore file|deno-lint-ignore-file$)",
    r"/\* *(?:es|ox|ts)lint[-:]disable *(?:\*/|--)",
    r"# *(?:(?:ruff|flake8): *noqa *$|mypy: *ignore-errors|pyre-ignore-all-errors)",
    r"# *pylint: *(?:skip-file|disable=all)",
    r"# *(?:type: *ignore *$|typed: *ignore|rubocop:(?:disable|todo) all)",
    r"#!\[allow\((?:warnings|unused|clippy::all)\)\]",
    r"// *(?:swiftlint:disable all|phpcs:ignoreFile|nolint(?::all)? *$)",
    r"# *shellcheck disable=all|@SuppressWarnings\(\"all\"\)",
    r"#(?:pragma warning disable *$|nullable disable)",
)
# A new file may need to be spared one rule. In a file that passed before, that is a weakening too.
_OF_SOME_RULES = (
    r"/\* *(?:es|ox)lint-disable [^*\n]+|// *biome-ignore-all [\w/]+",
    r"# *(?:(?:ruff|flake8): *noqa:[\w, ]+|mypy: *(?:disable-error-code|allow-|no-)[^\n]+)",
    r"# *(?:pyright: *(?:basic|report\w+ *= *(?:false|none))|pylint: *disable=[\w, -]+)",
    r"#!\[allow\([^\n]+|@file:Suppress\([^\n]+|#pragma warning disable [\w, ]+",
    r"# *rubocop:disable [\w/, ]+|// *swiftlint:disable [\w ]+|//nolint:[\w,]+",
)
# Each of these asks for more checking of its file. Settings for the whole project can take its place.
_STRICTNESS = (
    r"(?m)^(?:#!\[(?:deny|forbid)\(.*\)\]|// *@ts-check"
    r"|# *(?:typed: *(?:true|strict|strong)|(?:pyright|mypy): *strict))"
)
_ENDS_THE_REGION = re.compile(
    rb"(?:lint|rubocop)[-:] ?enable|#pragma warning restore|#nullable (?:restore|enable)"
)


def file_wide_suppressions(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each suppression that the change adds at the outermost level of a file."""
    files = [
        file
        for file in inspection.files
        if paths.is_source(file.path) and paths.kinds(file.path, inspection.exists) <= {"test", "script"}
    ]
    pattern = f"(?m)^(?:{'|'.join(_BLANKET + _OF_SOME_RULES)})"
    for file, match in added_matches(inspection, RULE.id, files, pattern, in_comments=True):
        text = FileText(file)
        is_blanket = re.match("|".join(_BLANKET), match.text) is not None
        rest = text.data[text.span(match.line)[1] :]
        # Go's `//nolint` applies to the declaration below it, which is the file only above `package`.
        is_local = "nolint" in match.text and not re.search(rb"(?m)^package ", rest)
        if is_local or _ENDS_THE_REGION.search(rest) or (file.status == "added" and not is_blanket):
            continue
        mark = generated_marks(inspection.change)(text)
        if mark and (not mark.added or file.status == "added"):
            continue
        what = "checking" if is_blanket else "a check"
        message = (
            f"{code(text.line(match.line).decode(errors='replace'))} turns {what} off for the whole file."
        )
        yield Concern(file.path, match.line, message, f"suppresses {match.text}")


def lost_strictness(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each file that no longer asks to be checked strictly."""
    pattern = compiled(_STRICTNESS)
    changed_tools = {tool_of(file.path) for file in inspection.files}
    if not changed_tools.isdisjoint(("cargo", "typescript", "mypy", "pyright", "shared")):
        return
    for file in inspection.files:
        if file.status != "modified" or not paths.is_product(file.path) or not paths.is_code(file.path):
            continue
        # One that is reworded or replaced by another is not judged.
        before = pattern.findall(file.old or b"")
        if not before or len(pattern.findall(file.new or b"")) >= len(before):
            continue
        for line in file.removed_lines():
            if pattern.match(line.text):
                text = line.text.decode(errors="replace").strip()
                message = f"Without {code(text)}, this file is checked less strictly."
                yield Concern(file.path, line_near_removal(file, line.number), message, f"drops {text}")
                break
