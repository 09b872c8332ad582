"""Finds new comments and attributes that turn a checker off for a whole file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.finding import Related
from pullgate.analysis.generated import generated_marks
from pullgate.analysis.guards.code_search import added_matches
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks import RULE
from pullgate.analysis.guards.wording import code, listed
from pullgate.analysis.text import FileText

_BLANKET = (
    r"(?://|/\*+) *(?:@ts-nocheck|@noflow|(?:istanbul|[cv]8) ignore file|deno-lint-ignore-file$)",
    r"/\* *(?:es|ox|ts)lint[-:]disable *(?:\*/|--)",
    r"# *(?:(?:ruff|flake8): *noqa *$|mypy: *ignore-errors|pyre-ignore-all-errors)",
    r"# *pylint: *(?:skip-file|disable=all)",
    r"# *(?:type: *ignore *$|typed: *ignore|rubocop:(?:disable|todo) all)",
    r"#!\[allow\((?:warnings|unused|clippy::all)\)\]",
    r"// *(?:swiftlint:disable all|phpcs:ignoreFile|nolint(?::all)? *$)",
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
_ENDS_THE_REGION = re.compile(
    rb"(?:lint|rubocop)[-:] ?enable|#pragma warning restore|#nullable (?:restore|enable)"
)


def file_wide_suppressions(inspection: Inspection) -> Iterator[Concern]:
    """Yield one concern for each kind of suppression that the change adds to whole files."""
    by_subject: dict[str, list[Concern]] = defaultdict(list)
    for concern in _suppressions(inspection):
        by_subject[concern.subject].append(concern)
    for subject, (first, *others) in by_subject.items():
        if not others:
            yield first
            continue
        yield replace(
            first,
            message=f"{first.message} It does so in {listed([each.path for each in others])} too.",
            subject=" ".join([subject, *(each.path for each in others)]),
            related=tuple(Related(each.path, each.line or 1, each.message) for each in others),
        )


def _suppressions(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each suppression that the change adds at the outermost level of a file."""
    files = [
        file
        for file in inspection.files
        if paths.is_source(file.path) and paths.kinds(file.path, inspection.exists) <= {"test", "script"}
        if inspection.is_in_scope(RULE.id, file.path)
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
