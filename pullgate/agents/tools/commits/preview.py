"""Builds the diff of a push, with the analyzer's findings and the warnings that it calls for."""

from msgspec.structs import replace

from pullgate.agents.approvals.preview import Diff
from pullgate.agents.tools.commits.edits import EXECUTABLE, PLAIN, Edit, plain_text
from pullgate.agents.tools.diffs import file_diff
from pullgate.agents.tools.file_encoding import REPLACEMENT
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import NO_RULES_FOR_LANGUAGE, Report
from pullgate.analysis.sensitive_paths import sensitive_kind
from pullgate.change.content import as_text
from pullgate.change.model import Change, FileChange
from pullgate.discipline.gate import check_ledger, touches_ledger
from pullgate.review.judgement import tally
from pullgate.review.ledger_check import read_ledger_files
from pullgate.wording import listed

# A deleted file has nothing to read, a binary has its own warning, and the text rules read any language.
_NOT_WORTH_A_WARNING = ("deleted", "binary", NO_RULES_FOR_LANGUAGE)


def preview_change(change: Change, edits: list[Edit], config: Config) -> tuple[list[Diff], list[str]]:
    """Return the diffs and the warnings for a change, whose exact bytes are in `edits`.

    It blocks while the analyzer runs.
    """
    by_path = {edit.path: edit for edit in edits}
    # A stray NUL byte must not hide code from the person who decides.
    shown = [as_text(file) or file for file in change.files]
    change = replace(change, by_agent=True)
    report = analyze(change, config, extra=_ledger_findings(change, config), trusted=False)
    diffs = [
        file_diff(file, _note(file, by_path), (each for each in report.findings if each.path == file.path))
        for file in shown
    ]
    return diffs, [*_warnings(shown, by_path, report), *_findings_elsewhere(shown, report)]


def _findings_elsewhere(shown: list[FileChange], report: Report) -> list[str]:
    """Word the findings in files that the change leaves alone, since no diff can carry those."""
    paths = {file.path for file in shown}
    return [
        f"{finding.path or 'The change'}: {finding.severity}: {finding.message} [{finding.rule}]"
        for finding in report.findings
        if finding.path not in paths and finding.severity != "info"
    ]


def _ledger_findings(change: Change, config: Config) -> tuple[Finding, ...]:
    """Run the ledger's gate as far as it goes before any check has run."""
    if not touches_ledger(change):
        return ()
    assert change.base and change.head
    old, new = read_ledger_files(change.base), read_ledger_files(change.head)
    return check_ledger(change, old, new, {}, config.gate.name, old).findings


def analyzer_warnings(report: Report) -> list[str]:
    """Warn of what the analyzer found, of what the change hides from it, and of what it didn't read."""
    warnings = []
    found = tally(tuple(each for each in report.findings if each.severity != "info"))
    if found:
        warnings.append(f"The analyzer found {found}.")
    if report.silenced:
        warnings.append(f"The change silences {tally(report.silenced)} of the analyzer's.")
    unread = [
        f"{file.path} ({file.reason})"
        for file in report.files
        if file.coverage != "full" and file.reason not in _NOT_WORTH_A_WARNING
    ]
    if unread:
        warnings.append(f"The analyzer didn't read all of {listed(unread, 10)}.")
    return warnings


def _warnings(shown: list[FileChange], by_path: dict[str, Edit], report: Report) -> list[str]:
    warnings = analyzer_warnings(report)
    if binaries := [change.path for change in shown if change.binary and change.status != "removed"]:
        warnings.append(f"Binary content can't be shown: {listed(binaries, 10)}.")
    if recoded := [change.path for change in shown if _is_recoded(change, by_path)]:
        warnings.append(
            "The diff can't show the exact bytes of files that aren't plain UTF-8, and a program may read "
            f"them differently: {listed(recoded, 10)}."
        )
    if damaged := [path for path, edit in by_path.items() if _gains_replacements(edit)]:
        warnings.append(
            f"It adds U+FFFD, which usually stands for characters that were lost: {listed(damaged, 10)}."
        )
    if sensitive := [path for path in by_path if sensitive_kind(path)]:
        warnings.append(f"It changes how the repository is reviewed or built: {listed(sensitive, 10)}.")
    return warnings


def _gains_replacements(edit: Edit) -> bool:
    text = plain_text(edit.new or b"") or ""
    return text.count(REPLACEMENT) > (edit.old or b"").count(REPLACEMENT.encode())


def _is_recoded(change: FileChange, edits: dict[str, Edit]) -> bool:
    """Tell whether the diff differs from the bytes. A byte order mark can make a script look like prose."""
    sides = edits[change.old_path].old, edits[change.path].new
    is_shown = not change.binary and change.status != "removed"
    return is_shown and any(plain_text(side) is None for side in sides if side)


def _note(change: FileChange, edits: dict[str, Edit]) -> str:
    edit, before = edits[change.path], edits[change.old_path].before
    notes = [f"Binary, {len(edit.new or b''):,} bytes."] if change.binary else []
    if _is_recoded(change, edits):
        notes.append("Not plain UTF-8 on both sides, so shown recoded.")
    if edit.new is not None and edit.mode != (before.mode if before else PLAIN):
        notes.append("Made executable." if edit.mode == EXECUTABLE else "No longer executable.")
    return " ".join(notes)
