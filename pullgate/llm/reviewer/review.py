"""Runs one model review: choose what is new, ask for claims, check them, verify them, and remember."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.github.concurrency import together
from pullgate.llm.conversation import Conversation
from pullgate.llm.endpoint import Endpoint
from pullgate.llm.errors import PromptTooLong, TokensSpent
from pullgate.llm.reviewer import prompts
from pullgate.llm.reviewer.brief import DIFF_SHARE, BriefWriter, with_headings
from pullgate.llm.reviewer.claims import MAX_CLAIMS, Claim, ClaimChecker, Unfounded
from pullgate.llm.reviewer.diffs import file_diffs
from pullgate.llm.reviewer.memory import Memory, Remembered
from pullgate.llm.reviewer.open_findings import NewClaim, OpenFindings
from pullgate.llm.reviewer.parts import Part, choose_sections, group_sections
from pullgate.llm.reviewer.pushes import catch_up
from pullgate.llm.reviewer.verifier import verify
from pullgate.llm.tools import Toolbox
from pullgate.llm.workspace import Workspace

_PARTS_AT_ONCE = 4
_SMALLEST_BRIEF = 1500


class ReviewersClaim(Claim, frozen=True):
    """Holds a claim, and the number of the earlier finding that it restates, if any."""

    earlier: int = 0


class Review(Struct, frozen=True):
    """Holds the reviewer's answer."""

    findings: Annotated[list[ReviewersClaim], Meta(max_length=MAX_CLAIMS)]
    fixed: tuple[int, ...] = ()


class ModelReview:
    """Reviews what a change holds beyond its memory. The constructor blocks, so call it in a thread."""

    def __init__(
        self,
        endpoint: Endpoint,
        workspace: Workspace,
        config: Config,
        description: str,
        memory: Memory,
        posted: Sequence[Remembered] = (),
    ) -> None:
        self._endpoint = endpoint
        self._workspace = workspace
        self._diffs = file_diffs(workspace)
        self._before = catch_up(workspace, self._diffs, memory)
        self._checker = ClaimChecker(workspace, self._diffs)
        self._briefs = BriefWriter(workspace, config, description)
        self._open = OpenFindings(workspace, self._checker, self._before, posted)
        self._brief_size = endpoint.settings.model_chunk
        self._last_brief = ""
        self._dropped = 0
        self._is_finished = False
        # The fresh rows that the model has answered for, by path: all of them, and those it saw whole.
        self._sent: dict[str, set[int]] = defaultdict(set)
        self._read: dict[str, set[int]] = defaultdict(set)
        self._digest = self._make_digest()

    async def run(self) -> None:
        """Review whatever is new. If this fails, `memory` still holds the parts that were finished."""
        if self._digest != self._before.digest:
            await self._review_fresh_rows()
        await self._settle_doubts()
        self._is_finished = True

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Return the findings that stand, earlier ones included."""
        return self._open.findings()

    @property
    def left_out(self) -> dict[str, list[int]]:
        """Return the signatures of the changed rows that no review has read, by path."""
        return {
            path: [diff.signatures[index] for index in sorted(unread)]
            for path, diff in sorted(self._diffs.items())
            if (unread := diff.fresh - self._read[path])
        }

    @property
    def memory(self) -> Memory:
        """Return what the next review needs to know."""
        reviewed = {}
        for path, diff in self._diffs.items():
            unread = diff.fresh - self._read[path]
            signatures = [signature for index, signature in diff.signatures.items() if index not in unread]
            if signatures:
                reviewed[path] = signatures
        memory = replace(
            self._before,
            digest=self._digest if self._is_finished else "",
            reviewed=reviewed,
            dropped=self._before.dropped + self._dropped,
            usage=self._before.usage + self._endpoint.budget.usage,
        )
        return self._open.saved_in(memory, is_final=self._is_finished)

    def _make_digest(self) -> str:
        """Return what is equal for two changes that add and remove the same lines, wherever their base is."""
        settings = self._endpoint.settings
        # With higher bounds, the same change is read further.
        bounds = settings.model_budget, settings.model_chunk, settings.model_review_tokens
        signatures = {path: list(diff.signatures.values()) for path, diff in self._diffs.items()}
        return hashlib.sha256(msgspec.json.encode([bounds, signatures], order="sorted")).hexdigest()

    async def _review_fresh_rows(self) -> None:
        """Review all parts. If the model's context proves too small, go on with briefs of half the size."""
        while True:
            parts = await asyncio.to_thread(self._unsent_parts)
            try:
                await together((self._review_within_budget(part) for part in parts), _PARTS_AT_ONCE)
                break
            except PromptTooLong:
                if self._brief_size < _SMALLEST_BRIEF:
                    raise
        if parts and not self._endpoint.budget.usage.requests:
            raise TokensSpent(self._endpoint.settings.model_review_tokens)

    def _unsent_parts(self) -> list[Part]:
        room = int(self._brief_size * DIFF_SHARE)
        sections = choose_sections(self._diffs.values(), self._endpoint.settings.model_budget, room)
        unsent = [each for each in sections if not self._sent[each.diff.path].issuperset(each.fresh)]
        return group_sections(unsent, room)

    async def _review_within_budget(self, part: Part) -> None:
        size = self._brief_size
        brief = await asyncio.to_thread(self._briefs.write, part, size)
        try:
            await self._review(brief)
        except PromptTooLong:
            self._brief_size = min(size, len(brief)) // 2
            raise
        except TokensSpent:
            return  # The part is reported as left out.
        for section in part:
            self._sent[section.diff.path].update(section.fresh)
            self._read[section.diff.path].update(section.fully_shown)

    async def _review(self, brief: str) -> None:
        """Ask for one part's claims, and keep those that pass their checks and their verification."""
        self._last_brief = brief
        made = await self._ask_for_claims(brief)
        founded = await asyncio.to_thread(self._check, made)
        self._dropped += len(made) - len(founded)
        new = self._open.with_predecessors([each for each in founded if not self._open.is_reported(each)])
        reported = with_headings({"Earlier findings": self._open.describe_standing()})
        claims = [each.checked.claim for each in new]
        rulings = await verify(self._endpoint, self._new_toolbox(), f"{brief}\n\n{reported}".rstrip(), claims)
        for claim, ruling in zip(new, rulings, strict=True):
            if ruling is None or not ruling.holds:
                self._dropped += 1
            elif ruling.suggestion_is_right:
                self._open.add(claim)
            else:
                self._open.add(NewClaim(claim.checked.without_suggestion(), claim.earlier))

    async def _ask_for_claims(self, brief: str) -> list[ReviewersClaim]:
        """Have the reviewer read a brief, and note the earlier findings that it takes for fixed."""
        earlier = with_headings({"Earlier findings": self._open.describe_earlier()})
        reviewer = Conversation(self._endpoint, prompts.REVIEW, Review, self._new_toolbox())
        answer = await reviewer.ask(f"{brief}\n\n{earlier}".rstrip())
        self._open.doubt(answer.fixed)
        return answer.findings

    def _check(self, claims: Sequence[ReviewersClaim]) -> list[NewClaim]:
        founded = []
        for claim in claims:
            try:
                founded.append(NewClaim(self._checker.check(claim), claim.earlier))
            except Unfounded:
                continue
        return founded

    async def _settle_doubts(self) -> None:
        """Resolve an earlier finding only once the verifier refutes it too, so that none comes and goes."""
        in_doubt = dict(list(self._open.in_doubt().items())[:MAX_CLAIMS])
        claims = [checked.claim for checked in in_doubt.values()]
        if not claims:
            return
        # The last brief may be about other files, and after a rebase or a failure there is none.
        code = await asyncio.to_thread(self._briefs.code_around, claims, self._brief_size)
        brief = with_headings({"The code as it is now": code, "A second look": prompts.RECHECK})
        if len(self._last_brief) + len(brief) <= self._brief_size:
            brief = f"{self._last_brief}\n\n{brief}".lstrip()
        try:
            rulings = await verify(self._endpoint, self._new_toolbox(), brief, claims)
        except TokensSpent:
            return
        for number, ruling in zip(in_doubt, rulings, strict=True):
            self._open.settle(number, holds=ruling is None or ruling.holds)

    def _new_toolbox(self) -> Toolbox:
        return Toolbox(self._workspace, self._brief_size)
