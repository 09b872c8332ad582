"""Models commit statuses and check runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pullgate_sandbox.errors import Refusal, invalid
from pullgate_sandbox.model.node import Node, locked
from pullgate_sandbox.shapes import events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import App, User
    from pullgate_sandbox.model.repository import Repository

STATES = ("error", "failure", "pending", "success")
PASSING = ("success", "neutral", "skipped")
CONCLUSIONS = (*PASSING, "failure", "cancelled", "timed_out", "action_required")
MOST_STATUSES = 1000


@dataclass(eq=False, repr=False)
class Status(Node):
    """Models one commit status."""

    prefix = "SC"

    repository: Repository
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: User


@dataclass(eq=False, repr=False)
class CheckSuite(Node):
    """Groups one App's check runs on one commit."""

    prefix = "CS"

    repository: Repository
    sha: str
    app: App
    attempt: int = 1

    @locked
    def rerequest(self, *, user: str = "alice") -> None:
        """Ask the App to run the whole suite again."""
        self.world.webhooks.emit(
            "check_suite", self.repository, user, lambda: events.suite_rerun(self), self.app
        )


@dataclass(eq=False, repr=False)
class CheckRun(Node):
    """Models a check run. With a `log` it is an Actions job too, with `steps` as (name, conclusion)."""

    prefix = "CR"

    suite: CheckSuite
    name: str
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    external_id: str = ""
    details_url: str | None = None
    annotations: list[Mapping[str, Any]] = field(default_factory=list)
    actions: list[Mapping[str, Any]] = field(default_factory=list)
    log: str | None = None
    steps: Sequence[tuple[str, str]] = ()

    @property
    def repository(self) -> Repository:
        """Return the repository that it belongs to."""
        return self.suite.repository

    @property
    def context(self) -> str:
        return self.name

    @property
    def creator(self) -> User:
        return self.suite.app.bot

    @property
    def state(self) -> str:
        """Return what the run counts as among statuses."""
        if not self.conclusion:
            return "pending"
        return "success" if self.conclusion in PASSING else "failure"

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        if self.suite.app is self.world.actions_app:
            return f"{self.repository.html_url}/actions/runs/{self.suite.id}/job/{self.id}"
        return f"{self.repository.html_url}/runs/{self.id}"

    def announce(self, action: str, user: str, **extra: Any) -> None:
        """Send the webhook for this action."""
        # Only the App that owns a run hears that someone wants it again.
        only = None if action in ("created", "completed") else self.suite.app
        self.world.webhooks.emit(
            "check_run",
            self.repository,
            user,
            lambda: {"action": action, **events.check_run(self), **extra},
            only,
        )

    @locked
    def complete(self, conclusion: str) -> None:
        """End it with this conclusion."""
        self.status, self.conclusion, self.completed_at = "completed", conclusion, self.world.clock.now()
        self.announce("completed", self.creator.login)

    @locked
    def rerequest(self, *, user: str = "alice") -> None:
        """Ask its App to run it again."""
        self.announce("rerequested", user)

    @locked
    def request_action(self, identifier: str, *, user: str = "alice") -> None:
        """Press one of its buttons."""
        self.announce("requested_action", user, requested_action={"identifier": identifier})


def worst_state(results: Iterable[Status | CheckRun]) -> str:
    """Return the worst state among the results, or `pending` if there are none."""
    return min((result.state for result in results), key=STATES.index, default="pending")


class Checks:
    """Holds all statuses and check runs of one repository."""

    def __init__(self, repository: Repository) -> None:
        self.world = repository.world
        self._repository = repository
        self._statuses: dict[str, list[Status]] = {}
        self._runs: dict[str, list[CheckRun]] = {}

    def statuses(self, sha: str) -> list[Status]:
        """List all statuses of a commit, the oldest first."""
        return list(self._statuses.get(sha, ()))

    def status(self, sha: str, context: str | None = None) -> Status | None:
        """Return the newest status on a commit, in any context unless one is named."""
        newest_first = reversed(self.statuses(sha))
        return next(
            (each for each in newest_first if not context or each.context.lower() == context.lower()), None
        )

    def latest_statuses(self, sha: str) -> list[Status]:
        """List the newest status of each context."""
        return list({status.context.lower(): status for status in self.statuses(sha)}.values())

    def runs(self, sha: str) -> list[CheckRun]:
        """List all check runs of a commit, the oldest first."""
        return list(self._runs.get(sha, ()))

    def latest_runs(self, sha: str) -> list[CheckRun]:
        """List the newest run of each name in each suite."""
        return list({(run.suite, run.name): run for run in self.runs(sha)}.values())

    def rollup(self, sha: str) -> list[Status | CheckRun]:
        """List the check runs and statuses that count for a commit now."""
        return [*self.latest_runs(sha), *self.latest_statuses(sha)]

    def _require_commit(self, sha: str) -> None:
        if self._repository.git.kind(sha) != "commit":
            raise Refusal(422, f"No commit found for SHA: {sha}")

    @locked
    def set_status(
        self,
        sha: str,
        context: str,
        state: str,
        description: str | None = None,
        target_url: str | None = None,
        *,
        user: str = "ci[bot]",
    ) -> Status:
        """Post a status, within GitHub's limits on its fields."""
        self._require_commit(sha)
        if state not in STATES:
            raise invalid("Status", "state", "state is not included in the list")
        if len(description or "") > 140:
            raise invalid("Status", "description", "description is too long (maximum is 140 characters)")
        if max(description or " ") > "\uffff":
            raise invalid("Status", "description", "Description doesn't accept 4-byte Unicode")
        if target_url and not target_url.startswith(("http://", "https://")):
            raise invalid("Status", "target_url", "target_url must use http(s) scheme")
        earlier = self._statuses.setdefault(sha, [])
        if sum(status.context.lower() == context.lower() for status in earlier) >= MOST_STATUSES:
            raise invalid(
                "Status", "context", "This SHA and context has reached the maximum number of statuses."
            )
        creator = self.world.user(user)
        earlier.append(
            status := Status(
                self.world, self._repository, sha, context, state, description, target_url, creator
            )
        )
        self.world.webhooks.emit("status", self._repository, user, lambda: events.status(status))
        return status

    @locked
    def add_run(
        self, /, sha: str, name: str, conclusion: str | None = None, *, app: App | None = None, **fields: Any
    ) -> CheckRun:
        """Add a run, by GitHub Actions unless `app` is given. `fields` are CheckRun's."""
        self._require_commit(sha)
        app = app or self.world.actions_app
        suite = next((run.suite for run in self.runs(sha) if run.suite.app is app), None)
        run = CheckRun(
            self.world, suite or CheckSuite(self.world, self._repository, sha, app), name, **fields
        )
        if app is self.world.actions_app:
            run.details_url = run.details_url or run.html_url
        self._runs.setdefault(sha, []).append(run)
        run.announce("created", app.bot.login)
        if conclusion:
            run.complete(conclusion)
        return run
