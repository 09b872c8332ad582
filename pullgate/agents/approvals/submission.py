"""Freezes a proposal into a request, which waits for a person unless a grant covers it."""

import asyncio
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from pullgate.agents import agent_traces
from pullgate.agents.approvals.demands import Demands, read_demands
from pullgate.agents.approvals.denied_pushes import compare_with_denied
from pullgate.agents.approvals.footprint import Footprint
from pullgate.agents.approvals.model import BOT, Approval, Frozen, digest_of
from pullgate.agents.approvals.notices import notice_job
from pullgate.agents.approvals.policy import check_branch
from pullgate.agents.approvals.preview import Diff, Preview
from pullgate.agents.approvals.proposal import Proposal
from pullgate.agents.approvals.restore import void_if_restored
from pullgate.agents.approvals.store import approvals
from pullgate.agents.grants.coverage import approve_under, find_coverage
from pullgate.agents.grants.model import Grant
from pullgate.agents.keys import Key
from pullgate.agents.repository import Repository
from pullgate.analysis.secrets import mask
from pullgate.runtime import Runtime
from pullgate.settings import Action
from pullgate.wording import listed

_RISK_OF_WARNING = 5
_RISK_OF_PUBLIC = 5
_RISK_OF_HIDING = 10
_RISK_OF_LEAK = 40
_LEAK = (
    "This repository is public, and the agent has read private ones: {}. "
    "Check that nothing of theirs is in this write."
)


class NewRequest(msgspec.Struct, frozen=True, kw_only=True):
    """Says who asks for which write, and where."""

    key: Key | None
    """Is None when Pullgate itself asks, as for a review that it holds for approval."""
    tool: str
    action: Action
    risk: int
    repository: Repository
    arguments: dict[str, Any]
    repeat: str
    """Holds the fingerprint by which a repeat of this request is recognized."""
    replacing: str
    """Names the earlier request with that fingerprint, as `approvals.repeated` gave it."""


async def submit(runtime: Runtime, request: NewRequest, proposal: Proposal[Any]) -> Approval | None:
    """Store a request and return it, or return None if the same one was made in the meantime."""
    key, repository = request.key, request.repository
    actions = (request.action, *proposal.further_actions)
    demands = Demands()
    if key:
        check_branch(key, actions, proposal.footprint)
        demands = await read_demands(
            runtime,
            repository.github,
            repository.repo,
            repository.default_branch,
            proposal.footprint,
            actions,
        )
    preview, risk = await _preview(runtime, request, proposal)
    approval = _pending(runtime, request, preview, risk, proposal.footprint or Footprint(), demands)
    target = msgspec.to_builtins(proposal.target)
    frozen = Frozen(target, actions, proposal.permissions, proposal.footprint, proposal.editable)
    approval = replace(approval, digest=digest_of(approval, frozen))

    await void_if_restored(runtime)
    grants: list[Grant] = []
    if key:
        grants, reasons = await find_coverage(runtime, key, approval, frozen, demands)
        approval = replace(approval, needs_person=tuple(map(mask, reasons)))
    # A covered request is stored as pending too, so that a crash at this point leaves it to a person.
    if not await approvals.create(runtime, approval, frozen, request.repeat, request.replacing):
        return None
    if grants:
        await approve_under(runtime, approval, grants)
        approval = await approvals.get(runtime, approval.id) or approval
    if runtime.settings.sends_notices:
        await runtime.queue.enqueue(notice_job())
    return approval


async def _preview(runtime: Runtime, request: NewRequest, proposal: Proposal[Any]) -> tuple[Preview, int]:
    """Complete a proposal's preview with the warnings that every tool gets, and rate its risk."""
    # Not at the top: `pullgate mcp` imports this module, and has no use for a Markdown parser.
    from pullgate.agents.approvals.hidden import hidden_text_warnings

    key, repository = request.key, request.repository
    risk = request.risk
    warnings = []
    since_denial: list[Diff] = []
    if repository.visibility == "public":
        risk += _RISK_OF_PUBLIC
        private_reads = await agent_traces.private_reads(runtime, key.id) if key else []
        if private_reads:
            risk += _RISK_OF_LEAK
            warnings.append(_LEAK.format(listed(private_reads, 5)))
    if key and request.action == "commit.push":
        denial, since_denial = await compare_with_denied(runtime, key.id, repository.id, proposal)
        warnings += denial
    hidden = await asyncio.to_thread(hidden_text_warnings, proposal.texts, proposal.diffs)
    if hidden:
        risk += _RISK_OF_HIDING
    warnings += [*hidden, *proposal.warnings]
    risk += _RISK_OF_WARNING * len(warnings)

    preview = Preview(
        title=mask(proposal.title),
        repo=str(repository.repo),
        visibility=repository.visibility,
        warnings=tuple(map(mask, warnings)),
        facts=tuple(replace(fact, value=mask(fact.value)) for fact in proposal.facts),
        texts=tuple(text for text in proposal.texts if text.text),
        diffs=tuple(proposal.diffs),
        checks=tuple(proposal.checks),
        since_denial=tuple(since_denial),
    )
    return preview, min(risk, 100)


def _pending(
    runtime: Runtime, request: NewRequest, preview: Preview, risk: int, footprint: Footprint, demands: Demands
) -> Approval:
    """Build a pending request, which still lacks its digest."""
    key, place = request.key, request.repository.place
    now = datetime.now(UTC)
    approval_id = secrets.token_hex(8)
    return Approval(
        id=approval_id,
        state="pending",
        tool=request.tool,
        action=request.action,
        repo=place.repo,
        repo_id=place.repo_id,
        installation=place.installation,
        visibility=preview.visibility,
        title=preview.title,
        reason=request.arguments.get("reason", ""),
        risk=risk,
        warning_count=len(preview.warnings),
        digest="",
        url=f"{runtime.public_url}/approvals/{approval_id}",
        requested_by=key.name if key else BOT,
        key_id=key.id if key else "",
        owner=key.stated_owner if key else None,
        created_at=now,
        expires_at=now + timedelta(seconds=runtime.settings.approval_ttl),
        branch=footprint.branch,
        number=footprint.number,
        grants_allowed=key is not None and not demands.no_grants_because,
        approvers_needed=demands.approvers,
        owner_may_approve=demands.owner_may_approve,
        arguments=request.arguments,
        preview=preview,
    )
