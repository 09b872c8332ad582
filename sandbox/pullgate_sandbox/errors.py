"""Builds GitHub's error replies."""

from collections.abc import Mapping
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class Refusal(Exception):
    """An error reply. The Python API raises it too, where GitHub would refuse a person."""

    def __init__(
        self, status: int, message: str, errors: Any = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(f"{status} {message} {errors or ''}".strip())
        self.status = status
        self.message = message
        self.errors = errors
        self.headers = dict(headers or {})

    def body(self) -> Json:
        """Return the reply's JSON."""
        details = {"errors": self.errors} if self.errors else {}
        documentation = "https://docs.github.com/rest"
        return {
            "message": self.message,
            **details,
            "documentation_url": documentation,
            "status": str(self.status),
        }


def invalid(resource: str, field: str, message: str, code: str = "custom") -> Refusal:
    """Return the 422 that names a field."""
    problem = {"resource": resource, "code": code, "field": field, "message": message}
    return Refusal(422, "Validation Failed", [problem])


def unprocessable(*causes: str) -> Refusal:
    """Return the 422 that only lists its causes."""
    return Refusal(422, "Unprocessable Entity", list(causes))


def found(value: T | None, message: str = "Not Found") -> T:
    """Return the value, or refuse with 404 if it is None."""
    if value is None:
        raise Refusal(404, message)
    return value
