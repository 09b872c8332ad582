"""Declares what an assumption is, and how its check says that it is false or can't be tried."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pullgate.errors import PullgateError
from pullgate_cli.smoke.assumptions.scene import Scene


class Assumption(NamedTuple):
    """Pairs a statement about GitHub with a check, which raises a `PullgateError` if it is false."""

    statement: str
    check: Callable[[Scene], Awaitable[None]]
    fallback: str = ""
    """What Pullgate does if the statement is false. Without a fallback, that fails the smoke test."""


class Disproved(PullgateError):
    """Says what GitHub did instead of what was assumed."""


class NotTried(Exception):
    """Says why an assumption can't be tried with these credentials or on this repository."""


def expect(condition: object, otherwise: str) -> None:
    """Raise `Disproved` with the given text unless the condition is true."""
    if not condition:
        raise Disproved(otherwise)


def require_app(scene: Scene) -> None:
    """Raise `NotTried` if Pullgate runs with a personal token."""
    if not scene.connector.uses_app:
        raise NotTried("It takes an App.")
