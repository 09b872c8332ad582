"""Gives all stored things an id, a creation time and the sandbox's lock."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, ClassVar, Concatenate, ParamSpec, Protocol, TypeVar, cast

if TYPE_CHECKING:
    from pullgate_sandbox.model.world import World

P = ParamSpec("P")
R = TypeVar("R")


class InWorld(Protocol):
    """Describes anything that belongs to a sandbox."""

    world: World


S = TypeVar("S", bound=InWorld)


def locked(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Make a method hold the sandbox's lock, since tests and the server's thread share its state."""

    @wraps(method)
    def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self.world.lock:
            return method(self, *args, **kwargs)

    return cast("Callable[Concatenate[S, P], R]", run)


@dataclass(eq=False, repr=False)
class Node:
    """Serves as the base of all that has an id. `prefix` starts its id in GraphQL."""

    prefix: ClassVar[str]
    # Real ids of comments, statuses and check runs no longer fit in 32 bits.
    first_id: ClassVar[int] = 3_000_000_000

    world: World
    id: int = field(init=False)
    created_at: int = field(init=False)
    updated_at: int = field(init=False)

    def __post_init__(self) -> None:
        self.id = self.first_id + next(self.world.serials)
        self.created_at = self.updated_at = self.world.clock.now()
        self.world.nodes[self.node_id] = self

    @property
    def node_id(self) -> str:
        """Return its id in GraphQL."""
        return f"{self.prefix}_{self.id}"

    def touch(self) -> None:
        """Mark it as updated now."""
        self.updated_at = self.world.clock.now()

    def __repr__(self) -> str:
        telling = ("login", "name", "number", "context", "state", "path", "description", "body")
        shown = " ".join(f"{name}={value!r}" for name, value in vars(self).items() if name in telling)
        return f"<{type(self).__name__} {shown or self.id}>"
