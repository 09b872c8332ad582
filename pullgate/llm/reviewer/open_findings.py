"""Carries a pull request's findings from one push to the next.

An earlier finding is *standing* while its line is there, and *gone* once that has changed. A gone one stays
*dormant* in the memory, in case its defect shows again. A standing one that seems fixed is *in doubt* until
the verifier has upheld or *refuted* it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pullgate.analysis.finding import Finding
from pullgate.analysis.identity import Identities
from pullgate.analysis.text import FileText
from pullgate.llm.reviewer.brief import describe_claim
from pullgate.llm.reviewer.claims import Checked, ClaimChecker
from pullgate.llm.reviewer.memory import Memory, Remembered
from pullgate.llm.reviewer.repeats import find_successor, is_about_same_code
from pullgate.llm.workspace import Workspace

_MAX_RESOLVED = 500
_MAX_DORMANT = 20


class NewClaim(NamedTuple):
    """Holds a claim that has passed its checks, and the number of the finding that it restates, or 0."""

    checked: Checked
    earlier: int = 0


class OpenFindings:
    """Holds the findings that stand. The earlier ones are numbered from 1, as the reviewer sees them."""

    def __init__(
        self, workspace: Workspace, checker: ClaimChecker, memory: Memory, posted: Sequence[Remembered]
    ) -> None:
        """Place each earlier finding in the present change. This blocks.

        `posted` are the comments on the pull request. They stand in for a memory that is lost or was never
        kept, and bring in what an agent has posted.
        """
        self._workspace = workspace
        self._resolved_before = memory.resolved
        known = {*memory.resolved, *(each.fingerprint for each in memory.findings)}
        earlier = [*memory.findings, *(each for each in posted if each.fingerprint not in known)]
        self._earlier = dict(enumerate(earlier, 1))
        self._standing: dict[int, Checked] = {}
        self._new: list[Checked] = []
        self._in_doubt: set[int] = set()
        self._refuted: set[int] = set()
        self._repeats = dict(memory.repeats)
        for number, each in self._earlier.items():
            if followed := checker.follow(each.claim, each.landmarks):
                self._keep(number, followed)
                if each.in_doubt or len(followed.claim.evidence) < len(each.claim.evidence):
                    self._in_doubt.add(number)
        self._dormant = [each for each in memory.dormant if not self._revive(each, checker)]
        self._doubt_repeats()

    def describe_earlier(self) -> str:
        """List the earlier findings for a reviewer."""
        described = []
        for number, each in self._earlier.items():
            if number in self._standing:
                described.append(describe_claim(f"Earlier finding {number}", self._standing[number].claim))
            else:
                described.append(describe_claim(f"Earlier finding {number} (its line changed)", each.claim))
        return "\n\n".join(described)

    def describe_standing(self) -> str:
        """List the findings that a new claim must not repeat."""
        standing = [*self._standing.values(), *self._new]
        return "\n\n".join(describe_claim("Reported already", each.claim) for each in standing)

    def is_reported(self, claim: NewClaim) -> bool:
        """Tell whether a claim restates a finding that stands, or is on the line of one."""
        finding = claim.checked.finding
        places = {(each.path, each.line) for each in self.findings()}
        return claim.earlier in self._standing or (finding.path, finding.line) in places

    def with_predecessors(self, claims: Sequence[NewClaim]) -> list[NewClaim]:
        """Put before the claims each gone finding whose place one of them has taken, moved to that line.

        If the verifier upholds it there, it goes on under its old comment and the claim is dropped as a
        repeat. If not, it was fixed, and the claim is about another defect.
        """
        taken = {*self._standing, *(each.earlier for each in claims)}
        gone = [each for number, each in self._earlier.items() if number not in taken]
        unnumbered = [each.checked for each in claims if each.earlier not in self._earlier]
        predecessors = []
        for finding in [*gone, *reversed(self._dormant)]:
            if successor := find_successor(finding, unnumbered):
                unnumbered.remove(successor)
                predecessors.append(NewClaim(successor.in_words_of(finding.claim), self._number(finding)))
        self._dormant = [each for each in self._dormant if each not in self._earlier.values()]
        return [*predecessors, *claims]

    def add(self, claim: NewClaim) -> None:
        """Add a verified claim. If it restates an earlier finding, it takes that one's place."""
        if self.is_reported(claim):
            return
        if claim.earlier in self._earlier:
            self._keep(claim.earlier, claim.checked)
            return
        new = self._identified(claim.checked)
        self._new.append(new)
        for earlier in self._standing.values():
            if is_about_same_code(new, earlier, self._workspace):
                self._repeats.setdefault(new.finding.fingerprint, earlier.finding.fingerprint)

    def doubt(self, numbers: Sequence[int]) -> None:
        """Note that a reviewer takes these earlier findings for fixed."""
        self._in_doubt.update(number for number in numbers if number in self._standing)
        self._doubt_repeats()

    def in_doubt(self) -> dict[int, Checked]:
        """Return the findings that are said to be fixed or have lost evidence, by number."""
        return {number: self._standing[number] for number in sorted(self._in_doubt)}

    def settle(self, number: int, *, holds: bool) -> None:
        """End the doubt about an earlier finding, and drop it if its cause has gone."""
        self._in_doubt.remove(number)
        if not holds:
            self._refuted.add(number)
            del self._standing[number]

    def findings(self) -> tuple[Finding, ...]:
        """Return all that stand."""
        return tuple(each.finding for each in (*self._standing.values(), *self._new))

    def possible_repeats(self) -> dict[str, str]:
        """Return the earlier, standing finding that each finding may repeat, if any, as fingerprints."""
        standing = {each.fingerprint for each in self.findings()}
        return {later: first for later, first in self._repeats.items() if {later, first} <= standing}

    def saved_in(self, memory: Memory, *, is_final: bool) -> Memory:
        """Return the memory with these findings. An unfinished review resolves nothing."""
        kept = [_remembered(each, in_doubt=n in self._in_doubt) for n, each in self._standing.items()]
        kept += [_remembered(each, in_doubt=False) for each in self._new]
        gone = {number: each for number, each in self._earlier.items() if number not in self._standing}
        if not is_final:
            findings = (*kept, *gone.values())
            return replace(memory, findings=findings, dormant=tuple(self._dormant), repeats=self._repeats)
        open_now = {each.fingerprint for each in kept}
        resolved = [*self._resolved_before, *(each.fingerprint for each in gone.values())]
        resolved = [fingerprint for fingerprint in dict.fromkeys(resolved) if fingerprint not in open_now]
        dormant = [*self._dormant, *(each for number, each in gone.items() if number not in self._refuted)]
        dormant = [each for each in dormant if each.fingerprint not in open_now]
        return replace(
            memory,
            findings=tuple(kept),
            dormant=tuple(dormant[-_MAX_DORMANT:]),
            resolved=tuple(resolved[-_MAX_RESOLVED:]),
            repeats=self.possible_repeats(),
        )

    def _revive(self, dormant: Remembered, checker: ClaimChecker) -> bool:
        """Let a finding whose line is back stand again, in doubt. Tell whether it does."""
        followed = checker.follow(dormant.claim, dormant.landmarks)
        if followed is None or self.is_reported(NewClaim(followed)):
            return False
        number = self._number(dormant)
        self._keep(number, followed)
        self._in_doubt.add(number)
        return True

    def _number(self, finding: Remembered) -> int:
        """Return an earlier finding's number. A dormant one has none until it is asked for."""
        for number, each in self._earlier.items():
            if each is finding:
                return number
        self._earlier[len(self._earlier) + 1] = finding
        return len(self._earlier)

    def _doubt_repeats(self) -> None:
        """Doubt each finding that may repeat a gone or doubted one, since one fix may have ended both."""
        numbers = {each.finding.fingerprint: number for number, each in self._standing.items()}
        for later, first in self._repeats.items():
            if later in numbers and (first not in numbers or numbers[first] in self._in_doubt):
                self._in_doubt.add(numbers[later])

    def _keep(self, number: int, checked: Checked) -> None:
        earlier = self._earlier[number]
        finding = replace(checked.finding, fingerprint=earlier.fingerprint, content_key=earlier.content_key)
        self._standing[number] = replace(checked, finding=finding)

    def _identified(self, checked: Checked) -> Checked:
        """Give a new finding the first fingerprint for its line's text that no other finding has."""
        file = self._workspace.changed_files[checked.finding.path or ""]
        text = None if file.status == "removed" else FileText(file)
        taken = {each.fingerprint for each in self._earlier.values()}
        taken.update(each.finding.fingerprint for each in self._new)
        identities = Identities()
        finding = identities.identify(checked.finding, text)
        while finding.fingerprint in taken:
            finding = identities.identify(checked.finding, text)
        return replace(checked, finding=finding)


def _remembered(checked: Checked, *, in_doubt: bool) -> Remembered:
    finding = checked.finding
    return Remembered(checked.claim, finding.fingerprint, finding.content_key, checked.landmarks, in_doubt)
