"""Declares gh_checks, which reads a pull request's checks and can wait for them."""

import asyncio
import time
from typing import Annotated

from msgspec import Meta

from pullgate.agents.approvals.preview import Check, CheckState
from pullgate.agents.repository import Repository
from pullgate.agents.tools.call import Call
from pullgate.agents.tools.declaration import MAX_WAIT, Cursor, External, PullRef, RepoArguments, Tool, Wait
from pullgate.agents.tools.paging import cursor_page
from pullgate.agents.tools.pulls import view
from pullgate.agents.tools.pulls.merge_rules import required_checks
from pullgate.fix_ci import ci_logs
from pullgate.fix_ci.checks import CheckListing
from pullgate.fix_ci.failure import Failure

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 10


class ChecksArguments(RepoArguments, frozen=True):
    """Names the pull request whose checks to read."""

    pr: PullRef
    logs: Annotated[bool, Meta(description="Add excerpts from what failed")] = False
    wait: Wait = 0
    cursor: Cursor = ""


class Checks(External, frozen=True):
    """Holds one page of a head's checks, and their overall state."""

    head_sha: str
    state: CheckState
    checks: list[Check]
    failures: tuple[Failure, ...] | None = None
    cursor: str | None = None
    warning: str = ""
    expected: Annotated[tuple[str, ...], Meta(description="Required checks that have not started")] = ()


async def _checks(call: Call, arguments: ChecksArguments) -> Checks:
    repository, number = await call.pull(arguments.repo, arguments.pr)
    deadline = time.monotonic() + min(arguments.wait, MAX_WAIT)
    pause = _FIRST_PAUSE_SECONDS
    while True:
        head, listing, expected = await _look(repository, number, with_expected=bool(arguments.wait))
        state = _overall_state(listing, expected)
        # Just after a push, no check has reported yet.
        is_unfinished = state == "pending" or not (listing.checks or listing.warning)
        remaining = deadline - time.monotonic()
        if not is_unfinished or remaining <= 0:
            break
        await asyncio.sleep(min(pause, remaining))
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
    checks, cursor = cursor_page(
        list(map(view.shown, listing.checks)), arguments.cursor, view.CHECKS_ON_A_PAGE
    )
    failures = None
    if arguments.logs and not arguments.cursor:
        failures = await ci_logs.read_failures(
            repository.github, call.runtime.http, repository.repo, listing.checks
        )
    return Checks(head, state, checks, failures, cursor, listing.warning, expected)


async def _look(
    repository: Repository, number: int, *, with_expected: bool
) -> tuple[str, CheckListing, tuple[str, ...]]:
    """Return the head, its checks, and the names of the required checks that it lacks."""
    entry = await repository.get("/pulls/{number}", number=number)
    listing = await view.list_checks(repository.github, repository.repo, entry["head"]["sha"])
    expected: tuple[str, ...] = ()
    if with_expected and not listing.warning:
        reported = {check.name.lower() for check in listing.checks}
        required = await required_checks(repository, entry["base"]["ref"])
        expected = tuple(name for name in required if name.lower() not in reported)
    return entry["head"]["sha"], listing, expected


def _overall_state(listing: CheckListing, expected: tuple[str, ...]) -> CheckState:
    worst: CheckState = listing.checks[0].state if listing.checks else "neutral"
    if expected and worst != "failure":
        return "pending"
    if listing.warning and worst == "success":
        # The checks that can't be read may have failed.
        return "neutral"
    return worst


GH_CHECKS = Tool(
    name="gh_checks",
    description="Read a pull request's checks, the failed first. `wait` ends when one fails or all pass.",
    arguments=ChecksArguments,
    result=Checks,
    run=_checks,
)
