"""Answers `git push`: asks for the write, and tells git of its findings, its link and its outcome."""

import asyncio
import dataclasses
import time
from collections.abc import AsyncGenerator
from typing import IO

import msgspec
from msgspec.structs import replace

from pullgate.agents.approvals.inbox import wait_for_outcome
from pullgate.agents.approvals.model import WAITING, Approval, Outcome, fingerprint
from pullgate.agents.approvals.policy import check_actions
from pullgate.agents.approvals.store import approvals
from pullgate.agents.approvals.store.approval_index import KEPT_SECONDS
from pullgate.agents.git_remote import held_packs, wire
from pullgate.agents.git_remote.arguments import GitPushArguments, read_push
from pullgate.agents.git_remote.fetching import narrowed_reader
from pullgate.agents.git_remote.landing import GIT_PUSH, GIT_PUSH_WRITE
from pullgate.agents.git_remote.proposal import PushProposer
from pullgate.agents.repository import Repository
from pullgate.agents.tools.asking import ask
from pullgate.agents.tools.branches import tip_of
from pullgate.agents.tools.call import Call
from pullgate.agents.tools.replies import failure
from pullgate.change.protocol import NO_COMMIT
from pullgate.errors import PullgateError
from pullgate.github.errors import Refused
from pullgate.github.git_push import BRANCH_PREFIX, list_branches

_KEEPALIVE_SECONDS = 5
_RUNNING_SECONDS = 20
"""How long a push stays past its own wait for a request that is approved already."""
_MAX_FINDINGS = 20


def check_may_push(call: Call, repo: str) -> None:
    """Raise unless the key may ask for pushes to this repository."""
    check_actions(call.settings, call.key, ["commit.push"])
    call.locate(repo)


async def advertise(call: Call, repo: str) -> bytes:
    """List the branches for a key that may push."""
    check_may_push(call, repo)
    repository = await call.repository(repo)
    reader = await narrowed_reader(call, repository)
    branches = await list_branches(reader, repository.repo)
    # Read second, so that a tip which is replaced meanwhile is in one list or the other.
    former_tips = await _former_tips(repository)
    return wire.advertisement(branches, former_tips)


async def receive(
    call: Call, repo: str, commands: wire.PushCommands, pack: IO[bytes]
) -> AsyncGenerator[bytes, None]:
    """Yield the reply to a push, piece by piece, until its request has ended or its wait is over."""
    try:
        check_may_push(call, repo)
        arguments, wait = read_push(commands, repo)
        latest = _LatestPush(call, await call.repository(repo), arguments.branch)
        approval = await _request_for(call, latest, arguments, pack)
        yield wire.messages(commands, _describe_request(approval, wait))
        started = time.monotonic()
        while approval.state in WAITING:
            patience = wait + _RUNNING_SECONDS if approval.state == "approved" else wait
            seconds_left = started + patience - time.monotonic()
            if seconds_left <= 0:
                break
            approval = await wait_for_outcome(
                call.runtime, approval.id, min(seconds_left, _KEEPALIVE_SECONDS)
            )
            yield wire.keepalive(commands)
        if approval.state == "denied":
            await latest.forget(approval)
        await held_packs.release_ended(call.runtime, call.key.id)
    except Exception as error:
        problem = failure(error).body["error"]
        yield wire.messages(commands, filter(None, [f"error: {problem.message}", problem.hint]))
        yield wire.final_report(commands, f"Pullgate: {problem.code}")
        return
    yield wire.messages(commands, _describe_outcome(approval))
    # A request can fail at its pull request, after the branch has moved. Git is told of the branch.
    has_landed = approval.outcome is not None and approval.outcome.sha == arguments.new
    yield wire.final_report(commands, None if has_landed else f"request {approval.id} is {approval.state}")


class _LatestPush:
    """Remembers one key's latest request to push to one branch."""

    def __init__(self, call: Call, repository: Repository, branch: str) -> None:
        self.repository = repository
        self._runtime = call.runtime
        self._key = f"pullgate:latest-push:{fingerprint(call.key.id, repository.id, branch)[:32]}"

    async def load(self) -> Approval | None:
        """Return the request, if there is one."""
        request_id = await self._runtime.redis.get(self._key)
        return await approvals.get(self._runtime, request_id.decode()) if request_id else None

    async def replace_with(self, approval: Approval) -> None:
        """Make this request the latest, and withdraw the one before it if that is still pending."""
        earlier = await self._runtime.redis.set(self._key, approval.id, ex=KEPT_SECONDS, get=True)
        if earlier and earlier.decode() != approval.id:
            outcome = Outcome(f"A later push replaced it with the request {approval.id}.")
            by = approval.requested_by
            await approvals.try_move(self._runtime, earlier.decode(), "pending", "cancelled", by, outcome)

    async def forget(self, approval: Approval) -> None:
        """Forget a request whose denial the agent is being told of, unless a later one has replaced it."""
        if await self._runtime.redis.get(self._key) == approval.id.encode():
            await self._runtime.redis.delete(self._key)


async def _former_tips(repository: Repository) -> list[str]:
    """List where branches were lately. A clone that knows none of the present tips would send all history."""
    default = BRANCH_PREFIX + repository.default_branch
    try:
        listings = await asyncio.gather(
            *(repository.get("/activity?per_page=100{&ref}", ref=ref) for ref in (default, None))
        )
    except Refused:
        return []  # An old Enterprise Server keeps no such list.
    return sorted({push["before"] for listing in listings for push in listing} - {NO_COMMIT})


async def _request_for(
    call: Call, latest: _LatestPush, arguments: GitPushArguments, pack: IO[bytes]
) -> Approval:
    """Return the request that this push repeats, or else make a new one in place of the branch's last."""
    earlier = await latest.load()
    if earlier and (earlier.arguments["old"], earlier.arguments["new"]) == (arguments.old, arguments.new):
        if earlier.state == "denied":
            return earlier  # An agent pushes again to learn what became of its push.
        if earlier.state == "done":
            tip = await tip_of(latest.repository, arguments.branch)
            if tip and tip.sha == arguments.new:
                return earlier  # It landed after git had listed the branches.
        elif earlier.state in WAITING:
            # A plain `git push` waits on the request that `git push -o pr` made.
            asked = msgspec.convert(earlier.arguments, GitPushArguments)
            pull, base = arguments.pull_request or asked.pull_request, arguments.base or asked.base
            arguments = replace(arguments, pull_request=pull, base=base)

    proposer = PushProposer(pack)
    tool = dataclasses.replace(GIT_PUSH, write=dataclasses.replace(GIT_PUSH_WRITE, prepare=proposer.propose))
    try:
        approval = await ask(call, tool, arguments)
    except PullgateError:
        for held in proposer.held:
            await held_packs.release(call.runtime, held.name)
        raise
    for held in proposer.held:
        await held_packs.assign(call.runtime, held, approval.id)
    await latest.replace_with(approval)
    return approval


def _describe_request(approval: Approval, wait: float) -> list[str]:
    findings = [finding for diff in approval.preview.diffs for finding in diff.findings]
    lines = [
        f"{finding.path}:{finding.line or 1}: {finding.severity}: {finding.message} [{finding.rule}]"
        for finding in findings[:_MAX_FINDINGS]
    ]
    if len(findings) > _MAX_FINDINGS:
        lines.append(f"The request has {len(findings) - _MAX_FINDINGS:,} more findings.")
    lines += [f"warning: {warning}" for warning in approval.preview.warnings]
    reasons = [reason for reason in approval.needs_person if reason not in approval.preview.warnings]
    lines += [f"No grant covers it: {reason}" for reason in reasons]
    lines.append(f"Request {approval.id}: {approval.url}")
    if approval.state == "pending" and wait:
        lines.append(f"Waiting up to {wait:g} s for a person to decide.")
    return lines


def _describe_outcome(approval: Approval) -> list[str]:
    outcome = approval.outcome
    if outcome is None:
        state = (
            "pending, and lands once it is approved" if approval.state == "pending" else "being carried out"
        )
        return [f"The push is {state}. Push again to go on waiting."]
    prefixes = {"done": "", "denied": f"Denied by {approval.decided_by}: "}
    prefix = prefixes.get(approval.state, f"The request is {approval.state}: ")
    return [*f"{prefix}{outcome.message}".splitlines(), *filter(None, [outcome.hint, outcome.url])]
