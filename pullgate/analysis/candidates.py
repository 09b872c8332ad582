"""Runs the rules over a change, and keeps only what the change introduced."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.finding import MAX_RELATED, Finding, SpanningFinding
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT
from pullgate.analysis.guards.inspection import Concern
from pullgate.analysis.identity import part_key
from pullgate.analysis.moved import MAX_SPAN, Removed
from pullgate.analysis.rule import Hit
from pullgate.analysis.rules import files, lines
from pullgate.analysis.scope import Scoped
from pullgate.analysis.secrets import rules as secrets
from pullgate.analysis.secrets.history import commits_past_limits, find_past_secrets
from pullgate.analysis.selection import Selection
from pullgate.analysis.suppression import Waiver
from pullgate.analysis.text import FileText
from pullgate.change.model import Change, Commit
from pullgate.wording import counted


class Candidate(Struct, frozen=True):
    """Holds a finding that is not yet deduplicated, suppressed, masked or fingerprinted."""

    finding: Finding
    text: FileText | None = None
    waiver: Waiver | None = None
    subject: bytes = b""
    """What the finding is about beyond its line, such as a secret. It goes into the fingerprint."""
    content_key: str = ""
    """Set where the finding continues an earlier one, whose content key it keeps."""
    is_whole_subject: bool = False
    """The subject alone identifies the finding, and its line is only a place for the comment."""


class Candidates:
    """Collects in `found` the findings of each rule, leaving out those on lines that were only moved."""

    def __init__(self, scoped: Sequence[Scoped], selection: Selection, exists: paths.Exists) -> None:
        self.found: list[Candidate] = []
        self._scoped = {each.file.path: each for each in scoped if each.file}
        self._selection = selection
        self._rules = selection.rules
        self._removed = Removed([each.file for each in scoped if each.file], selection.covers, exists)

    def read(self, text: FileText) -> None:
        """Run the rules that apply to every text file, whatever its role."""
        if not self._rules.keys().isdisjoint((secrets.HARDCODED_SECRET.id, secrets.HARDCODED_CREDENTIAL.id)):
            for secret, hit in secrets.secret_hits(text):
                if not self._removed.excuses_secret(text.path, secret.value, hit.rule):
                    self._add(hit, text.path, text, subject=secret.hashable)
        if lines.CONFLICT_MARKER.id in self._rules:
            self.add_hits(lines.conflict_markers(text), text)
        if lines.BIDI_CONTROL.id in self._rules:
            self.add_hits(lines.bidi_controls(text), text)
        for rule in self._selection.custom:
            self.add_hits(rule.hits(text), text)

    def read_handwritten(self, text: FileText, waiver: Waiver | None) -> None:
        """Run the line rules that vendored and generated files are spared."""
        if lines.TODO_MARKER.id in self._rules:
            self.add_hits(lines.todo_markers(text), text, waiver)
        if lines.LONG_LINE.id in self._rules:
            limit = self._selection.tuning(lines.LONG_LINE.id).max_length or lines.MAX_LINE_LENGTH
            self.add_hits(lines.long_lines(text, limit), text, waiver)

    def read_names_and_sizes(self, handwritten: Iterable[str]) -> None:
        """Run the rules about which files change, and by how much."""
        changed = tuple(each.file for each in self._scoped.values() if each.file)
        for file in changed:
            for hit in files.sensitive_file(file):
                self._add(hit, file.path, self._scoped[file.path].text)
        added = {path: self._scoped[path].report.added for path in handwritten}
        limit = self._selection.tuning(files.LARGE_CHANGE.id).max_lines or files.MAX_CHANGED_LINES
        for hit in (*files.large_change(added, limit), *files.missing_tests(added, changed)):
            self._add(hit, None, None)

    def read_history(self, commits: Sequence[Commit], ignored: Callable[[str], bool]) -> None:
        """Add the secrets that a commit holds, but neither the base nor the final files."""
        if not commits or secrets.SECRET_IN_HISTORY.id not in self._rules:
            return
        final_files = (each.text for each in self._scoped.values() if each.text)
        for found in find_past_secrets(commits, final_files, self._removed, ignored):
            self._add(found.hit, found.path, None, found.waiver, found.secret.hashable, found.content_key)

    def add_history_past_limits(self, change: Change) -> None:
        """Block a change whose commits were too many or too large to be searched for secrets."""
        count = commits_past_limits(change)
        rule = secrets.SECRET_IN_HISTORY
        severity = self._selection.severity(rule.id, None, rule.severity)
        if not count or not severity or rule.id not in self._rules:
            return
        finding = Finding(
            rule=rule.id,
            severity=severity,
            path=None,
            line=None,
            message=f"A limit kept {counted(count, 'commit')} from being searched for secrets.",
            why="Merging publishes whatever they hold.",
            remedy="Squash or split the change, or have a writer dismiss this finding.",
        )
        self.found.append(Candidate(finding, subject=b"%d past the limits" % count))

    def add_hits(self, hits: Iterable[Hit], text: FileText, waiver: Waiver | None = None) -> None:
        """Add each hit in a file, unless its lines were only moved there."""
        for hit in hits:
            if not self._is_moved(hit.rule, text, hit.line, hit.end_line):
                self._add(hit, text.path, text, waiver)

    def add_concern(self, rule: str, concern: Concern) -> None:
        """Add what a guard found. It has compared base and head itself, so any line will do."""
        hit = Hit(
            rule,
            concern.line,
            message=concern.message,
            severity=concern.severity,
            confidence=concern.confidence,
            related=concern.related,
        )
        scoped = self._scoped.get(concern.path)
        parts = sorted(part_key(rule, self._origin(rule, path), subject) for path, subject in concern.covers)
        if finding := self._finding(hit, concern.path):
            finding = replace(finding, parts=tuple(parts))
            text, subject = scoped.text if scoped else None, " ".join(parts).encode()
            self.found.append(Candidate(finding, text, subject=subject, is_whole_subject=True))

    def _origin(self, rule: str, path: str) -> str:
        """Return the base's path of a file that lost something. Accepting that accepts no other file's."""
        scoped = self._scoped.get(path)
        file = scoped.file if scoped else None
        if rule not in (*BLOCK_AN_AGENT, "broken-reference") or (file and file.status == "added"):
            return ""
        return file.old_path if file else path

    def add_outside(self, finding: Finding) -> None:
        """Add a finding of a linter, a model or the ledger's gate, if it is about what the change adds."""
        scoped = self._scoped.get(finding.path or "")
        text = scoped.text if scoped else None
        if finding.source == "gate":
            self.found.append(Candidate(finding, text))
            return
        # A model's finding may be about removed code, and the reviewer has tied it to the change already.
        is_linters = finding.source != "model"
        if finding.path is not None:
            file = scoped.file if scoped else None
            if file is None or (is_linters and file.status == "removed"):
                return
        if is_linters and finding.path is not None and finding.line is not None:
            line = self._first_new_line(finding, finding.line, text) if text else None
            if line is None:
                return
            if isinstance(finding, SpanningFinding):
                finding = finding.placed(line)
        severity = self._selection.severity(finding.rule, finding.path, finding.severity)
        if severity:
            self.found.append(Candidate(replace(finding, severity=severity), text))

    def _first_new_line(self, finding: Finding, first: int, text: FileText) -> int | None:
        """Return the first of the finding's lines that the change adds, unless it only moves them."""
        last = finding.last_line if isinstance(finding, SpanningFinding) else first
        added = [line for line in range(first, min(last, first + MAX_SPAN) + 1) if line in text.changed]
        what = f"{finding.source} {finding.rule} {finding.message}"
        if not added or self._is_moved(what, text, added[0], added[-1]):
            return None
        return added[0]

    def _is_moved(self, rule: str, text: FileText, line: int | None, end_line: int | None) -> bool:
        return line is not None and self._removed.excuses_lines(rule, text, line, end_line)

    def _add(
        self,
        hit: Hit,
        path: str | None,
        text: FileText | None,
        waiver: Waiver | None = None,
        subject: bytes = b"",
        content_key: str = "",
    ) -> None:
        if finding := self._finding(hit, path):
            self.found.append(Candidate(finding, text, waiver, subject, content_key))

    def _finding(self, hit: Hit, path: str | None) -> Finding | None:
        """Return the finding for a hit, unless the settings keep its rule away from this file."""
        rule = self._rules.get(hit.rule)
        severity = rule and self._selection.severity(rule.id, path, hit.severity or rule.severity)
        if not rule or not severity:
            return None
        return Finding(
            rule=rule.id,
            severity=severity,
            path=path,
            line=hit.line,
            message=self._selection.tuning(rule.id).message or hit.message or rule.message,
            why=rule.why,
            remedy=rule.remedy,
            suggestion=hit.suggestion,
            confidence=hit.confidence or rule.confidence,
            related=hit.related[:MAX_RELATED],
            # A name is reported once in a file, so the finding lasts whichever of its uses comes first.
            parts=(part_key(rule.id, hit.message or ""),) if rule.id == "undefined-name" else (),
        )
