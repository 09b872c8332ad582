"""Records every request to the API or from git."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Protocol

from pullgate_sandbox.errors import Json


@dataclass(slots=True, repr=False)
class Request:
    """Records one request. `started` and `ended` are from `time.monotonic()`."""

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
    is_git: bool = False
    # The GraphQL document.
    operation: str | None = None

    def matches(self, pattern: str) -> bool:
        """Tell whether a pattern chooses this request.

        A pattern is a method and a glob over the path, as in `POST */reviews`. `READ`, `WRITE`, `FETCH`,
        `MINT` and `*` may stand for the method, and the glob may be left out. `GRAPHQL TEXT` chooses the
        documents that hold that text.
        """
        method, _, rest = pattern.partition(" ")
        if method == "GRAPHQL":
            return self.operation is not None and rest in self.operation
        return method in ("*", self.method, self.kind) and fnmatchcase(self.path, rest or "*")

    @property
    def kind(self) -> str:
        """Name the kind of request. A push is a write; all else that git sends is a fetch."""
        if self.is_mint:
            return "MINT"
        if self.is_write:
            return "WRITE"
        return "FETCH" if self.is_git else "READ"

    def __repr__(self) -> str:
        return f"<{self.method} {self.path} {self.status}{' write' if self.is_write else ''}>"


class Observer(Protocol):
    """Sees all that passes, as a schema validator must."""

    def rest(self, request: Request, reply: Any) -> None: ...

    def graphql(self, document: str) -> None: ...

    def webhook(self, event: str, payload: Json) -> None: ...


class RequestLog:
    """Lists the requests.

    `unknown` has those for routes that the sandbox lacks, and `crashes` its own errors.
    """

    def __init__(self) -> None:
        self._requests: list[Request] = []
        # Kept through `clear`, so that one check after a test finds them all.
        self.unknown: list[Request] = []
        self.crashes: list[str] = []

    def add(self, request: Request) -> None:
        """Record a request."""
        self._requests.append(request)

    def clear(self) -> None:
        """Forget the requests so far."""
        self._requests.clear()

    def __iter__(self) -> Iterator[Request]:
        return iter(list(self._requests))

    def __len__(self) -> int:
        return len(self._requests)

    def matching(self, pattern: str) -> list[Request]:
        """List the requests that a pattern chooses; see `Request.matches`."""
        return [request for request in self if request.matches(pattern)]

    @property
    def counted(self) -> list[Request]:
        """List the requests that count against the API's quota: all but git's and token minting."""
        return [request for request in self if not request.is_mint and not request.is_git]

    @property
    def reads(self) -> list[Request]:
        """List the API's reads, GraphQL queries among them."""
        return self.matching("READ")

    @property
    def writes(self) -> list[Request]:
        """List the writes, GraphQL mutations and git pushes among them."""
        return self.matching("WRITE")

    @property
    def fetches(self) -> list[Request]:
        """List git's requests other than pushes."""
        return self.matching("FETCH")

    @property
    def mints(self) -> list[Request]:
        """List the requests for an installation's token."""
        return self.matching("MINT")
