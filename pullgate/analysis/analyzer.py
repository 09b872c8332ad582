"""Turns a change into a report. Every entry point shares this."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse

from msgspec.structs import replace

from pullgate.analysis import paths, translations
from pullgate.analysis.candidates import Candidate, Candidates
from pullgate.analysis.config import Config, GateConfig
from pullgate.analysis.finding import SEVERITY_RANK, Finding
from pullgate.analysis.flow.across_files import Crossings, find_crossing_flows
from pullgate.analysis.generated import generated_marks
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT, one_for_each_focus, run_guards
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.identity import Identities
from pullgate.analysis.languages.javascript.module_kind import find_in_modules
from pullgate.analysis.languages.python.minimum_version import find_unsupported
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.linter_paths import place_in_repository
from pullgate.analysis.redaction import redacted
from pullgate.analysis.references.fragments import one_for_all_fragments
from pullgate.analysis.references.rule import BROKEN_REFERENCE
from pullgate.analysis.repeats import one_comment_for_each_cause
from pullgate.analysis.report import NO_RULES_FOR_LANGUAGE, NOT_HANDWRITTEN, FileReport, Report, Suppression
from pullgate.analysis.rule import Hit
from pullgate.analysis.scope import Scoped, scope
from pullgate.analysis.secrets.rules import SECRET_IN_HISTORY
from pullgate.analysis.selection import Selection, ignored_by_every_rule
from pullgate.analysis.suppression import Waiver, ignore_comment
from pullgate.analysis.syntax import engine
from pullgate.analysis.syntax.code_patterns import find_new_matches
from pullgate.analysis.text import FileText
from pullgate.analysis.verdict import blocks, verdict_of
from pullgate.change.model import Change, FileChange

_GeneratedMark = Callable[[FileText], Waiver | None]
_Handwritten = Mapping[FileText, Waiver | None]
"""The files that get every rule, each with the waiver that covers its findings, if there is one."""
_HitsByPath = Mapping[str, Iterable[Hit]]
_LINTER_COMMENT = Waiver("a linter's ignore comment", added=True)


def analyze(
    change: Change,
    config: Config,
    *,
    only: Collection[str] = (),
    extra: Sequence[Finding] = (),
    trusted: bool = True,
) -> Report:
    """Review a change. Blocks until done; safe to call from several threads.

    `only` holds rule ids or groups. `extra` are the findings of linters, a model or the ledger's gate.
    `trusted` is whether a suppression that the change itself adds may lift a blocking finding. An
    agent's never may.
    """
    selection = Selection(config, only)
    ignored = ignored_by_every_rule(config)
    generated_mark = generated_marks(change)
    exists = _neighbours(change)
    scoped = [
        scope(file, ignored, exists, gains_rules=_gains_rules(file, selection, generated_mark))
        for file in change.files
    ]
    texts = [each.text for each in scoped if each.text and each.text.file.hunks]
    handwritten = _handwritten(texts, exists, generated_mark, selection)

    # The syntax rules run in another process while the text rules run in this one.
    parsed = [text.file for text in handwritten if not text.file.link]
    pending = engine.start(parsed, selection.rules.keys(), exists)
    candidates = Candidates(scoped, selection, exists)
    _run_text_rules(candidates, texts, handwritten)
    candidates.read_history(change.history, ignored)
    candidates.add_history_past_limits(change)
    outside_findings, notes = place_in_repository(extra, change)
    for finding in outside_findings:
        candidates.add_outside(finding)

    # Once it is done, the same process can serve the checks below from the trees that it has kept.
    if pending.is_quick:
        pending.result()
    inspection = Inspection(change, [each.file for each in scoped if each.file], config, exists)
    if BROKEN_REFERENCE.id in selection.rules:
        for concern in _broken_references(inspection):
            candidates.add_concern(BROKEN_REFERENCE.id, concern)
    if translations.MISSING_TRANSLATION.id in selection.rules:
        for concern in translations.inspect(inspection):
            candidates.add_concern(translations.MISSING_TRANSLATION.id, concern)

    # Added first, a flow from a request wins over what one file alone can say about the same line.
    crossing = find_crossing_flows(inspection, parsed, selection.rules.keys())
    _add_crossing_flows(candidates, handwritten, crossing)

    outcomes = pending.result()
    own_matches = find_new_matches(parsed, selection)
    further_hits = [own_matches.hits, *_hits_by_project_settings(parsed, change, selection)]
    _add_syntax_hits(candidates, handwritten, further_hits, outcomes, crossing)

    for rule_id, concern in run_guards(inspection, selection.rules):
        candidates.add_concern(rule_id, concern)
    notes += (*inspection.notes, *pending.notes)

    files = tuple(_file_report(each, each.text in handwritten, outcomes) for each in scoped)
    files = tuple(_unread_if_failed(file, own_matches.failures) for file in files)
    findings, suppressions = _settle(candidates.found, change, config.gate, trusted and not change.by_agent)
    if SECRET_IN_HISTORY.id in selection.rules:
        notes += _history_notes(change)
    verdict = verdict_of(findings, files, config.gate)
    return Report(verdict, findings, files, suppressions, tuple(notes), tuple(inspection.packages_added))


def _run_text_rules(candidates: Candidates, texts: Sequence[FileText], handwritten: _Handwritten) -> None:
    """Run the rules that need no parser."""
    for text in texts:
        candidates.read(text)
    for text, waiver in handwritten.items():
        candidates.read_handwritten(text, waiver)
    candidates.read_names_and_sizes(text.path for text, waiver in handwritten.items() if not waiver)


def _add_crossing_flows(candidates: Candidates, handwritten: _Handwritten, crossing: Crossings) -> None:
    for text, waiver in handwritten.items():
        for hit, is_silenced in crossing.hits.get(text.path, ()):
            candidates.add_hits([hit], text, waiver or (_LINTER_COMMENT if is_silenced else None))


def _hits_by_project_settings(
    parsed: Sequence[FileChange], change: Change, selection: Selection
) -> Iterator[_HitsByPath]:
    """Run the checks that depend on a project's oldest Python, or on its kind of JavaScript modules."""
    if "api-misuse" in selection.rules:
        yield find_unsupported(parsed, change.head)
    if "undefined-name" in selection.rules:
        yield find_in_modules(parsed, change.head)


def _add_syntax_hits(
    candidates: Candidates,
    handwritten: _Handwritten,
    further_hits: Sequence[_HitsByPath],
    outcomes: Mapping[str, engine.Outcome],
    crossing: Crossings,
) -> None:
    """Add what was found in each file's syntax, except for the flows that another file makes harmless."""
    for text, waiver in handwritten.items():
        for hits in further_hits:
            candidates.add_hits(hits.get(text.path, ()), text, waiver)
        if outcome := outcomes.get(text.path):
            candidates.add_hits(filterfalse(crossing.refutes, outcome.hits), text, waiver)
            candidates.add_hits(outcome.silenced, text, waiver or _LINTER_COMMENT)


def _broken_references(inspection: Inspection) -> list[Concern]:
    # A review with `--only secrets` needn't pay for loading the index.
    from pullgate.analysis.references.review import inspect

    return inspect(inspection)


def _neighbours(change: Change) -> paths.Exists:
    """Return a test for whether a file exists. The tree is listed only once some role depends on that."""
    changed = {file.path for file in change.files}
    return lambda path: path in changed or (change.head is not None and path in change.head.files)


def _gains_rules(file: FileChange, selection: Selection, generated_mark: _GeneratedMark) -> bool:
    """Tell whether a rename takes the file out of a place that the repository keeps some rule away from."""
    if not file.previous_path:
        return False
    if selection.gained_by_moving(file.previous_path, file.path):
        return True
    return bool(generated_mark(FileText(file, before=True))) and not generated_mark(FileText(file))


def _file_report(scoped: Scoped, is_handwritten: bool, outcomes: Mapping[str, engine.Outcome]) -> FileReport:
    """Lower a file's coverage to `text` if it is a program that no syntax rule has read."""
    report, text = scoped.report, scoped.text
    if report.coverage != "full" or text is None or text.file.link:
        return report
    outcome = outcomes.get(text.path)
    is_program = paths.is_source(text.path) or text.data.startswith(b"#!")
    if outcome and outcome.degraded:
        reason = outcome.degraded
        # A workflow runs with the repository's secrets, so it never passes without its blocking rules.
        is_past_a_limit = not outcome.partial and reason != engine.ONLY_A_PATCH
        if is_past_a_limit and language_of(text.path, text.data) == "workflow":
            return replace(report, coverage="unread", reason=reason)
    elif is_program and language_of(text.path, text.data) is None:
        reason = NO_RULES_FOR_LANGUAGE
    elif is_program and text.file.hunks and not is_handwritten:
        reason = NOT_HANDWRITTEN
    else:
        return report
    return replace(report, coverage="text", reason=reason)


def _unread_if_failed(report: FileReport, failures: Mapping[str, str]) -> FileReport:
    """Keep a file from passing as fully read when the repository's own code patterns could not run on it."""
    reason = failures.get(report.path)
    if reason is None or report.coverage != "full":
        return report
    return replace(report, coverage="text" if reason == engine.ONLY_A_PATCH else "unread", reason=reason)


def _history_notes(change: Change) -> tuple[str, ...]:
    count = change.history_unread + sum(
        any(file.unread for file in commit.files) for commit in change.history
    )
    if not count:
        return ()
    commits = "1 earlier commit was" if count == 1 else f"{count:,} earlier commits were"
    return (f"{commits} not searched in full for secrets that were removed again.",)


def _handwritten(
    texts: Sequence[FileText], exists: paths.Exists, generated_mark: _GeneratedMark, selection: Selection
) -> _Handwritten:
    """Select the files that get every rule.

    A file that only this change calls generated gets them too, under a waiver that needs a trusted author.
    """
    selected = {}
    for text in texts:
        if paths.is_handwritten(text.path, exists):
            waiver = generated_mark(text)
            if waiver is None or waiver.added:
                selected[text] = waiver
            elif selection.enforced:
                # Calling a file generated must not hide it from a rule that the owner enforces.
                selection.spare(text.path)
                selected[text] = None
    return selected


def _settle(
    candidates: Iterable[Candidate], change: Change, gate: GateConfig, trusted: bool
) -> tuple[tuple[Finding, ...], tuple[Suppression, ...]]:
    """Fingerprint and mask the candidates, and sort them into findings and suppressions."""
    identities = Identities()
    findings: list[Finding] = []
    suppressions: list[Suppression] = []
    for candidate in _distinct(candidates):
        finding, text, waiver = candidate.finding, candidate.text, candidate.waiver
        # Suppressed findings are counted too, so that ignoring one doesn't renumber its twins.
        finding = identities.identify(
            finding, text, candidate.subject, is_whole_subject=candidate.is_whole_subject
        )
        if candidate.content_key:
            finding = replace(finding, content_key=candidate.content_key)
        if waiver and finding.severity == "info":
            continue
        if text and finding.line and finding.source != "gate":
            waiver = ignore_comment(text, finding.line, finding.rule) or waiver
        if waiver and not waiver.added:
            # A comment that the base already has was written for an earlier weakening, and not for this one.
            if finding.rule not in BLOCK_AN_AGENT:
                continue
            waiver = None
        finding = redacted(finding, text)
        honoured = waiver is not None and (trusted or not blocks(finding, gate))
        if waiver:
            suppressions.append(Suppression(finding, waiver.by, honoured))
        if not honoured:
            findings.append(finding)
    findings = one_for_all_fragments(findings, change)
    findings = one_comment_for_each_cause(findings, gate)
    # A model's findings come last, so that no cap on what is shown drops a rule's for one of them.
    findings.sort(key=lambda finding: (finding.source == "model", SEVERITY_RANK[finding.severity]))
    return tuple(one_for_each_focus(findings)), tuple(suppressions)


def _distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Drop repeats, and yield the rest from the top of each file down.

    A rule keeps only its worst finding on a line. A linter's finding yields to the same rule of ours, and a
    model's to any other finding on its line that is at least as severe.
    """
    seen: set[tuple[object, ...]] = set()
    worst_rank: dict[tuple[str | None, int | None], int] = {}
    for candidate in sorted(candidates, key=_reading_order):
        finding = candidate.finding
        place, rank = (finding.path, finding.line), SEVERITY_RANK[finding.severity]
        # Without a line, only its subject or its message tells a finding from the rule's others.
        is_known_by_line = finding.line and not candidate.is_whole_subject
        detail = b"" if is_known_by_line else candidate.subject or finding.message
        rule_key = (*place, finding.rule, detail)
        key = rule_key if finding.source == "rule" else (*rule_key, finding.message)
        is_repeat = rule_key in seen or key in seen
        if finding.source == "model" and finding.line and place in worst_rank:
            is_repeat = is_repeat or worst_rank[place] <= rank
        if finding.source == "gate" or not is_repeat:
            seen.add(key)
            worst_rank[place] = min(rank, worst_rank.get(place, rank))
            yield candidate


def _reading_order(candidate: Candidate) -> tuple[object, ...]:
    """Sort by place, and on one line put our rules first, then linters, then a model."""
    finding = candidate.finding
    source = {"rule": 0, "model": 2}.get(finding.source, 1)
    rank = SEVERITY_RANK[finding.severity]
    return finding.path or "", finding.line or 0, source, rank, finding.rule, finding.message
