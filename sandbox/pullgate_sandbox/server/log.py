"""The record of every API request."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Protocol

from pullgate_sandbox.errors import Json


@dataclass(slots=True, repr=False)
class Request:
    method: str
    # Below the API's root, decoded, without the query.
    path: str
    query: dict[str, str]
    body: Any
    started: float
    ended: float | None = None
    # 0 while it is in flight, or when the connection was cut.
    status: int = 0
    route: str | None = None
    permissions: set[str] = field(default_factory=set)
    token_kind: str = "anonymous"
    login: str | None = None
    installation_id: int | None = None
    is_write: bool = False
    is_mint: bool = False
    # The GraphQL document.
    operation: str | None = None

    def matches(self, pattern: str) -> bool:
        """`*`, `METHOD GLOB` (also `READ`, `WRITE` or `*` as the method) or `GRAPHQL TEXT`."""
        method, _, rest = pattern.partition(" ")
        if method == "GRAPHQL":
            return self.operation is not None and rest in self.operation
        kind = "MINT" if self.is_mint else "WRITE" if self.is_write else "READ"
        return method in ("*", self.method, kind) and fnmatchcase(self.path, rest or "*")

    def __repr__(self) -> str:
        return f"<{self.method} {self.path} {self.status}{' write' if self.is_write else ''}>"


class Observer(Protocol):
    """Sees all that passes, as a schema validator must."""

    def rest(self, request: Request, reply: Any) -> None: ...

    def graphql(self, document: str) -> None: ...

    def webhook(self, event: str, payload: Json) -> None: ...


class RequestLog:
    def __init__(self) -> None:
        self._requests: list[Request] = []
        # Kept through `clear`, so that one check after a test finds them all.
        self.unknown: list[Request] = []
        self.crashes: list[str] = []

    def add(self, request: Request) -> None:
        self._requests.append(request)

    def clear(self) -> None:
        self._requests.clear()

    def __iter__(self) -> Iterator[Request]:
        return iter(list(self._requests))

    def __len__(self) -> int:
        return len(self._requests)

    def matching(self, pattern: str) -> list[Request]:
        return [request for request in self if request.matches(pattern)]

    @property
    def counted(self) -> list[Request]:
        """All but token minting."""
        return [request for request in self if not request.is_mint]

    @property
    def reads(self) -> list[Request]:
        return self.matching("READ")

    @property
    def writes(self) -> list[Request]:
        return self.matching("WRITE")

    @property
    def mints(self) -> list[Request]:
        return self.matching("MINT")
