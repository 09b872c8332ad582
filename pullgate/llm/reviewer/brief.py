"""Writes the brief: all that a reviewer is told about one part of a change."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.llm.listings import file_listing, quoted_text, whole_rows
from pullgate.llm.masking import shown_path
from pullgate.llm.reviewer.claims import Claim, Evidence
from pullgate.llm.reviewer.diffs import CONTEXT_LINES
from pullgate.llm.reviewer.guidelines import guidelines_for, instructions_for
from pullgate.llm.reviewer.parts import Part
from pullgate.llm.reviewer.surroundings import surroundings_of
from pullgate.llm.workspace import Workspace

# The shares of a brief's characters. The surroundings get what is left, up to their own share.
DIFF_SHARE = 0.5
_SURROUNDINGS_SHARE = 0.15
_GUIDELINES_SHARE = 0.08
_DESCRIPTION_SHARE = 0.06
_LIST_SHARE = 0.04


class BriefWriter:
    """Writes the briefs of one change. Every method blocks."""

    def __init__(self, workspace: Workspace, config: Config, description: str) -> None:
        """`description` is the author's title and text."""
        self._workspace = workspace
        self._config = config
        self._description = description

    def write(self, part: Part, size: int) -> str:
        """Return a part's brief, of at most about `size` characters."""
        workspace = self._workspace
        changed = {section.diff.path for section in part}
        description = quoted_text(workspace.mask(self._description))
        list_room = int(size * _LIST_SHARE)
        sections = {
            "The author's title and description": whole_rows(description, int(size * _DESCRIPTION_SHARE)),
            "The maintainers' instructions": instructions_for(workspace, self._config, changed),
            "The repository's guidelines": guidelines_for(workspace, changed, int(size * _GUIDELINES_SHARE)),
            "Other files of this change": whole_rows("\n".join(self._other_files(changed)), list_room),
            "What the rules have found": whole_rows("\n".join(self._rule_findings(changed)), list_room),
            "The diff": "\n\n".join(section.listing for section in part),
        }
        room = min(size - sum(map(len, sections.values())), int(size * _SURROUNDINGS_SHARE))
        sections["Related code, after the change"] = surroundings_of(workspace, part, room)
        return with_headings(sections)

    def code_around(self, claims: Sequence[Claim], size: int) -> str:
        """List the present code around these claims and their evidence, for a brief of `size` characters."""
        quotes: list[Claim | Evidence] = [*claims, *(each for claim in claims for each in claim.evidence)]
        room = int(size * DIFF_SHARE) // len(quotes)
        listings = []
        for each in quotes:
            if lines := self._workspace.lines(each.path):
                listing = file_listing(each.path, lines, each.line - CONTEXT_LINES, each.line + CONTEXT_LINES)
                listings.append(whole_rows(listing, room))
        return "\n\n".join(listings)

    @cached_property
    def _findings(self) -> Sequence[Finding]:
        return analyze(self._workspace.change, self._config, trusted=False).findings

    def _rule_findings(self, changed: set[str]) -> Iterator[str]:
        for finding in self._findings:
            if finding.path in changed and finding.line and finding.severity != "info":
                message = self._workspace.scrub(" ".join(finding.message.split()))
                yield f"{shown_path(finding.path or '')}:{finding.line}|{message}"

    def _other_files(self, changed: set[str]) -> Iterator[str]:
        for file in self._workspace.change.files:
            if file.path not in changed and not self._workspace.is_hidden(file.path):
                is_moved = file.previous_path and not self._workspace.is_hidden(file.previous_path)
                origin = f" (from {shown_path(file.old_path)})" if is_moved else ""
                yield f"{file.status}|{shown_path(file.path)}{origin}"


def with_headings(sections: Mapping[str, str]) -> str:
    """Join the sections that have any text, each under its heading."""
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items() if text)


def describe_claim(title: str, claim: Claim) -> str:
    """Write out a checked claim for another conversation to read."""
    rows = [f"{title}, at {_place(claim.path, claim.line, claim.removed)}", f"Line|{claim.quote}"]
    rows.append(f"Message|{claim.message}")
    for each in claim.evidence:
        rows.append(f"Evidence at {_place(each.path, each.line, each.removed)}|{each.quote.strip()}")
    rows += [f"Suggestion|{line}" for line in claim.suggestion.splitlines()]
    return "\n".join(rows)


def _place(path: str, line: int, removed: bool) -> str:
    return f"{shown_path(path)}:{line}{' (removed)' if removed else ''}"
