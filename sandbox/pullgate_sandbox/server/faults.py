"""Makes chosen requests fail, wait or break off, for a test."""

import asyncio
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TypedDict, Unpack

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.accounts import Installation
from pullgate_sandbox.model.clock import Clock
from pullgate_sandbox.server.limits import Form, throttled
from pullgate_sandbox.server.log import Request
from pullgate_sandbox.server.routing import Reply

CUT_CONNECTION = 0


class When(TypedDict, total=False):
    """Chooses which matching requests a fault strikes. By default it is only the first.

    `times=None` strikes all of them, `skip` lets so many pass first, and `chance` with `seed` strikes at
    random. With `after_effect`, the request takes effect before the fault strikes.
    """

    times: int | None
    skip: int
    chance: float
    seed: int
    installation: Installation
    after_effect: bool


@dataclass(eq=False)
class Fault:
    """Holds one planted fault. `hits` counts the requests that it has struck."""

    pattern: str
    when: When
    reply: Callable[[], Reply] | None = None
    seconds: float = 0
    holds: bool = False
    truncates: bool = False
    hits: int = 0
    _seen: int = 0
    _reached: threading.Event = field(default_factory=threading.Event)
    _released: Future[None] = field(default_factory=Future)

    def __post_init__(self) -> None:
        self._dice = random.Random(self.when.get("seed", 0))
        self._times = self.when.get("times", None if "chance" in self.when else 1)
        # A running future can't be cancelled by one of the requests that wait for it.
        self._released.set_running_or_notify_cancel()

    @property
    def spent(self) -> bool:
        """Tell whether it strikes no more."""
        return self._released.done() or (self._times is not None and self.hits >= self._times)

    def strikes(self, request: Request) -> bool:
        """Tell whether it strikes this request, and count the hit."""
        installation = self.when.get("installation")
        if self.spent or not request.matches(self.pattern):
            return False
        if installation and installation.id != request.installation_id:
            return False
        self._seen += 1
        struck = self._seen > self.when.get("skip", 0) and self._dice.random() < self.when.get("chance", 1)
        self.hits += struck
        return struck

    async def act(self) -> Reply | None:
        """Hold or delay the request, and return any reply that replaces the real one."""
        self._reached.set()
        if self.holds:
            await asyncio.wrap_future(self._released)
        if self.seconds:
            await asyncio.sleep(self.seconds)
        return self.reply() if self.reply else None

    def wait(self, timeout: float = 30) -> None:
        """Block until a request has reached this fault."""
        if not self._reached.wait(timeout):
            raise TimeoutError(f"No request matched {self.pattern!r} in {timeout} s")

    def release(self) -> None:
        """Let held requests go, and strike no more."""
        if not self._released.done():
            self._released.set_result(None)


class Faults:
    """Plants faults, each for the requests that a pattern chooses; see `Request.matches`.

    `latency` is the time that every reply takes, the sandbox's own work included.
    """

    def __init__(self, clock: Clock) -> None:
        self.latency = 0.0
        self._clock = clock
        self._planted: list[Fault] = []

    def _plant(self, fault: Fault) -> Fault:
        self._planted.append(fault)
        return fault

    def striking(self, request: Request) -> list[Fault]:
        """List the faults for one request, up to the first that replaces its reply."""
        struck = []
        for fault in list(self._planted):
            if fault.strikes(request):
                struck.append(fault)
                if fault.reply:
                    break
        return struck

    def clear(self) -> None:
        """Remove all faults, and let held requests go."""
        planted, self._planted = self._planted, []
        for fault in planted:
            fault.release()

    def answer(self, pattern: str, reply: Reply, **when: Unpack[When]) -> Fault:
        """Give this reply instead of the real one."""
        return self._plant(Fault(pattern, when, lambda: reply))

    def fail(
        self, pattern: str, status: int = 502, message: str | None = None, **when: Unpack[When]
    ) -> Fault:
        """Answer with an error, without the request's effect."""
        body = Refusal(status, message or HTTPStatus(status).phrase).body()
        return self.answer(pattern, Reply(body, status), **when)

    def store_then_fail(self, pattern: str, status: int = 502, **when: Unpack[When]) -> Fault:
        """Let the request take effect, and then answer with an error."""
        when["after_effect"] = True
        return self.fail(pattern, status, **when)

    def disconnect(self, pattern: str, **when: Unpack[When]) -> Fault:
        """Close the connection without a reply."""
        return self.answer(pattern, Reply(status=CUT_CONNECTION), **when)

    def truncate(self, pattern: str = "FETCH", **when: Unpack[When]) -> Fault:
        """Send only the first half of the reply, as when a transfer breaks off."""
        return self._plant(Fault(pattern, when, truncates=True))

    def refuse_diff(self, pattern: str = "GET */compare/*", **when: Unpack[When]) -> Fault:
        """Answer that the diff takes too long to generate."""
        return self.answer(pattern, Reply(diff_not_available().body(), 422), **when)

    def rate_limit(
        self, pattern: str, form: Form = "secondary", seconds: int = 1, **when: Unpack[When]
    ) -> Fault:
        """Answer with one of GitHub's forms of rate limit."""
        return self._plant(Fault(pattern, when, lambda: throttled(form, self._clock.now(), seconds)))

    def delay(self, pattern: str, seconds: float, **when: Unpack[When]) -> Fault:
        """Make the request wait so long."""
        return self._plant(Fault(pattern, when, seconds=seconds))

    def gate(self, pattern: str, **when: Unpack[When]) -> Fault:
        """Hold the request. The fault's `wait` blocks until one arrives, and its `release` lets it go."""
        return self._plant(Fault(pattern, when, holds=True))


def diff_not_available() -> Refusal:
    """Return GitHub's refusal of a diff that is too costly."""
    problem = {"resource": "PullRequest", "field": "diff", "code": "not_available"}
    return Refusal(422, "Server Error: Sorry, this diff is taking too long to generate.", [problem])
