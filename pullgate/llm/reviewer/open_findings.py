"""Carries a pull request's findings from one push to the next."""

from collections.abc import Sequence

from msgspec.structs import replace

from pullgate.analysis.finding import Finding
from pullgate.analysis.identity import Identities
from pullgate.analysis.text import FileText
from pullgate.llm.reviewer.brief import describe_claim
from pullgate.llm.reviewer.claims import Checked, ClaimChecker
from pullgate.llm.reviewer.memory import Memory, Remembered
from pullgate.llm.workspace import Workspace

_MAX_RESOLVED = 500
_MAX_DORMANT = 20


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
        for number, each in self._earlier.items():
            if followed := checker.follow(each.claim, each.landmarks):
                self._keep(number, followed)
                if each.in_doubt or len(followed.claim.evidence) < len(each.claim.evidence):
                    self._in_doubt.add(number)
        self._dormant = [each for each in memory.dormant if not self._revive(each, checker)]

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

    def is_reported(self, checked: Checked, earlier: int) -> bool:
        """Tell whether a claim restates a finding that stands, or is on the line of one."""
        standing = [*self._standing.values(), *self._new]
        places = {(each.finding.path, each.finding.line) for each in standing}
        return earlier in self._standing or (checked.finding.path, checked.finding.line) in places

    def add(self, checked: Checked, earlier: int) -> None:
        """Add a verified claim. If it restates the finding numbered `earlier`, it takes that one's place."""
        if self.is_reported(checked, earlier):
            return
        if earlier in self._earlier:
            self._keep(earlier, checked)
        else:
            self._new.append(self._identified(checked))

    def doubt(self, numbers: Sequence[int]) -> None:
        """Note that a reviewer takes these earlier findings for fixed."""
        self._in_doubt.update(number for number in numbers if number in self._standing)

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

    def saved_in(self, memory: Memory, *, is_final: bool) -> Memory:
        """Return the memory with these findings. An unfinished review resolves nothing."""
        kept = [_remembered(each, in_doubt=n in self._in_doubt) for n, each in self._standing.items()]
        kept += [_remembered(each, in_doubt=False) for each in self._new]
        gone = {number: each for number, each in self._earlier.items() if number not in self._standing}
        if not is_final:
            return replace(memory, findings=(*kept, *gone.values()), dormant=tuple(self._dormant))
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
        )

    def _revive(self, dormant: Remembered, checker: ClaimChecker) -> bool:
        """Let a finding whose line is back stand again, in doubt. Tell whether it does."""
        followed = checker.follow(dormant.claim, dormant.landmarks)
        if followed is None or self.is_reported(followed, earlier=0):
            return False
        number = len(self._earlier) + 1
        self._earlier[number] = dormant
        self._keep(number, followed)
        self._in_doubt.add(number)
        return True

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
