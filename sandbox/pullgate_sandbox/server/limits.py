"""Imitates GitHub's primary quota, and its secondary limits on writing."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from pullgate_sandbox.errors import Json, Refusal
from pullgate_sandbox.model.accounts import Installation
from pullgate_sandbox.model.node import locked
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World
from pullgate_sandbox.server.routing import Reply

Form = Literal[
    "primary",
    "primary_429",
    "secondary",
    "secondary_429",
    "secondary_without_retry_after",
    "too_quickly",
    "graphql_rate_limited",
    "graphql_rate_limit",
    "graphql_secondary",
]
PRIMARY = "API rate limit exceeded."
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
HOURLY = {"anonymous": 60, "actions": 1000}
SEARCHES_A_MINUTE = 30


def throttled(form: Form, now: int, seconds: int) -> Reply:
    """Return one of the replies by which GitHub says to come back after `seconds`."""
    exhausted = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(now + seconds)}
    retry = {"retry-after": str(seconds)}
    match form:
        case "graphql_rate_limited":
            return Reply({"errors": [{"type": "RATE_LIMITED", "message": PRIMARY}]}, headers=exhausted)
        case "graphql_rate_limit":
            return Reply(
                {"errors": [{"type": "RATE_LIMIT", "code": "graphql_rate_limit", "message": PRIMARY}]}
            )
        case "graphql_secondary":
            return Reply({"errors": [{"message": SECONDARY}]}, headers=retry)
        case "too_quickly":
            problem = {"resource": "Comment", "code": "custom", "message": "was submitted too quickly"}
            return Reply(Refusal(422, "Validation Failed", [problem]).body(), 422)
    status, message, headers = {
        "primary": (403, PRIMARY, exhausted),
        "primary_429": (429, PRIMARY, exhausted),
        "secondary": (403, SECONDARY, retry),
        "secondary_429": (429, SECONDARY, retry),
        "secondary_without_retry_after": (403, SECONDARY, {}),
    }[form]
    return Reply(Refusal(status, message).body(), status, headers)


@dataclass(slots=True)
class Quota:
    """Counts one holder's requests for one resource, until `reset`."""

    resource: str
    limit: int
    reset: int
    used: int = 0
    enforced: bool = False

    def shape(self) -> Json:
        """Return it as `GET /rate_limit` shows it."""
        return {
            "limit": self.limit,
            "used": self.used,
            "remaining": self.limit - self.used,
            "reset": self.reset,
        }

    def headers(self) -> dict[str, str]:
        """Return it as a reply's headers."""
        fields = self.shape() | {"resource": self.resource}
        return {f"x-ratelimit-{name}": str(value) for name, value in fields.items()}


def _holder(token: Token) -> object:
    return token.repositories if token.kind == "actions" else token.installation or token.user or token.app


class Limits:
    """Counts requests. It refuses none until `enforce_primary` or `enforce_secondary` is set."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.enforce_primary = False
        self.enforce_secondary = False
        self.hourly = 5000
        # Seconds, and the writes allowed in them.
        self.write_windows = {60: 80, 3600: 500}
        self._quotas: dict[tuple[object, str], Quota] = {}
        self._writes: dict[object, deque[int]] = {}

    def quota(self, token: Token, resource: str) -> Quota:
        """Return the token's present quota for a resource."""
        key, now = (_holder(token), resource), self.world.clock.now()
        quota = self._quotas.get(key)
        # A quota that isn't enforced starts afresh, so that no header says 0 while requests succeed.
        if not quota or quota.reset <= now or (quota.used + 1 >= quota.limit and not self._binds(quota)):
            hourly = HOURLY.get(token.kind, self.hourly)
            limit, seconds = (SEARCHES_A_MINUTE, 60) if resource == "search" else (hourly, 3600)
            quota = self._quotas[key] = Quota(resource, limit, now + seconds)
        return quota

    def _binds(self, quota: Quota) -> bool:
        return self.enforce_primary or quota.enforced

    @locked
    def set_remaining(self, holder: Installation | str, remaining: int, *, seconds: int = 3600) -> None:
        """Leave an installation or a token so many REST and GraphQL requests until the reset."""
        key = _holder(self.world.tokens[holder]) if isinstance(holder, str) else holder
        for resource in ("core", "graphql"):
            reset = self.world.clock.now() + seconds
            self._quotas[key, resource] = Quota(resource, self.hourly, reset, self.hourly - remaining, True)

    def admit(self, token: Token, quota: Quota, is_write: bool) -> Reply | None:
        """Count a request, or give the reply that refuses it."""
        now = self.world.clock.now()
        if quota.used >= quota.limit:
            return throttled(
                "graphql_rate_limited" if quota.resource == "graphql" else "primary", now, quota.reset - now
            )
        if is_write and self.enforce_secondary:
            writes = self._writes.setdefault(_holder(token), deque())
            for seconds, most in self.write_windows.items():
                if len(writes) >= most and (wait := writes[-most] + seconds - now) > 0:
                    return throttled("secondary", now, wait)
            writes.append(now)
            if len(writes) > max(self.write_windows.values()):
                writes.popleft()
        quota.used += 1
        return None
