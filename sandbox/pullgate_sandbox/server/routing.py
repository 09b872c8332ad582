"""Declares a REST route, and what its handler receives and returns."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote, urlencode

import msgspec
from starlette.routing import compile_path

from pullgate_sandbox.errors import Json, Refusal, found
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World

if TYPE_CHECKING:
    from pullgate_sandbox.server.limits import Quota

T = TypeVar("T")
REPOSITORY = "/repos/{owner}/{repo}"


@dataclass(slots=True)
class Reply:
    """`body` is JSON, or bytes to send as they are."""

    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Call:
    world: World
    token: Token
    path: str
    params: dict[str, str]
    query: dict[str, str]
    accept: str
    body: Json
    quota: Callable[[str], "Quota"]
    target: Repository | None = None
    permissions: set[str] = field(default_factory=set)

    @property
    def repository(self) -> Repository:
        return found(self.target)

    @property
    def pull(self) -> PullRequest:
        return self.repository.pull(int(self.params["pull_number"]))

    @property
    def login(self) -> str:
        return self.token.actor.login

    def require(self, permission: str) -> None:
        """Ask for a permission that depends on the request, beyond the route's own."""
        self.permissions.add(permission)
        self.token.require(self.repository, permission)

    def wants(self, media: str) -> bool:
        return re.search(rf"vnd\.github(\.v3)?\.{media}\b", self.accept) is not None

    def need(self, name: str, kind: Any = str) -> Any:
        if name not in self.body:
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        try:
            msgspec.convert(self.body[name], kind)
        except msgspec.ValidationError as error:
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', {error}.") from None
        return self.body[name]

    def optional(self, name: str, kind: Any = str, default: Any = None) -> Any:
        return self.need(name, kind) if name in self.body else default

    def number(self, name: str, default: int) -> int:
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() else 0) or default

    def page(
        self,
        items: Sequence[T],
        shape: Callable[[T], Any],
        key: str | None = None,
        *,
        size: int = 30,
        **beside: Any,
    ) -> Reply:
        """One page with its `Link` header: a list, or under `key` in an object that holds `beside`."""
        size, number = min(self.number("per_page", size), max(100, size)), self.number("page", 1)
        shown = [shape(item) for item in items[(number - 1) * size : number * size]]
        last = -(-len(items) // size)
        pages = {"next": number + 1, "last": last} if number < last else {}
        if number > 1:
            pages |= {"prev": number - 1, "first": 1}
        links = ", ".join(self.link(relation, page=str(page)) for relation, page in pages.items())
        return Reply(beside | {key: shown} if key else shown, headers={"link": links} if links else {})

    def link(self, relation: str, **query: str) -> str:
        return f'<{self.world.api_url}{self.path}?{urlencode(self.query | query)}>; rel="{relation}"'


Handler = Callable[[Call], Any]


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    template: str
    permission: str
    handler: Handler
    pattern: re.Pattern[str]


ROUTES: dict[str, list[Route]] = {}


def route(method: str, path: str, permission: str) -> Callable[[Handler], Handler]:
    """Declare a route under its published path; `~` stands for `/repos/{owner}/{repo}`.

    `permission` is such as `contents:read` (alternatives joined by `|`), or the kind of caller:
    `jwt`, `installation`, `person` or `anyone`.
    """

    def register(handler: Handler) -> Handler:
        pattern, template, _ = compile_path(path.replace("~", REPOSITORY))
        ROUTES.setdefault(method, []).append(Route(method, template, permission, handler, pattern))
        return handler

    return register


def find_route(method: str, raw_path: str) -> tuple[Route, Mapping[str, str]] | None:
    for each in ROUTES.get(method, ()):
        if match := each.pattern.match(raw_path):
            return each, {name: unquote(value) for name, value in match.groupdict().items()}
    return None
