"""Sorts the failures of requests to GitHub by what the caller may do about it."""

import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from pullgate.analysis.secrets import mask
from pullgate.errors import PullgateError

SECONDARY_LIMIT_WAIT = 60.0
_GRAPHQL_PATHS = ("/graphql", "/api/graphql")


class GitHubError(PullgateError):
    """A request to GitHub failed. `status` is the HTTP status, or 0 if there was no reply."""

    code = "github_error"

    def __init__(self, message: str, hint: str = "", *, status: int = 0, summary: str = "") -> None:
        super().__init__(mask(message), hint)
        self.status = status
        self.summary = mask(summary) or self.message
        """Says what happened in whole sentences, without the request's method and path."""


class Refused(GitHubError):
    """GitHub said no, and changed nothing. Asking again won't help."""

    code = "refused"


class NotFound(Refused):
    """The resource doesn't exist, or the token may not know that it does."""

    code = "not_found"


class Forbidden(Refused):
    """The token is valid, but a permission, a rule or the account's plan forbids the request."""

    code = "forbidden"


class Unauthorized(Refused):
    """GitHub doesn't accept the token."""

    code = "bad_credentials"


class NotInstalled(Refused):
    """The App has no working installation there, or the operator doesn't serve that account."""

    code = "not_installed"


class RateLimited(GitHubError):
    """Nothing was changed; the same request may be sent after `wait` seconds."""

    code = "rate_limited"

    def __init__(self, message: str, wait: float, *, status: int = 0) -> None:
        super().__init__(message, f"Try again in {max(wait, 1):.0f} s.", status=status)
        self.wait = wait


class Unavailable(GitHubError):
    """A read failed, or a write never left this machine."""

    code = "github_unavailable"


class OutcomeUnknown(GitHubError):
    """A write was sent and may have been applied. Look for its effect before sending it again."""

    code = "outcome_unknown"


def error_for(response: httpx.Response, *, is_write: bool) -> GitHubError:
    """Turn a reply with an error status into the matching exception."""
    status, request = response.status_code, response.request
    said = _explanation(response)
    message = f"GitHub answered {status} to {request.method} {request.url.path}: {said}"
    if _is_rate_limit(response, said.lower()):
        return RateLimited(message, wait_asked(response), status=status)
    if status >= 500 or status == 408:
        return _server_failure(message, status, is_write=is_write)
    summary = _refusal_summary(said)
    if status == 401:
        hint = "Run `pullgate doctor` to check the credentials."
        return Unauthorized(message, hint, status=status, summary=summary)
    if status == 403:
        needed = response.headers.get("x-accepted-github-permissions")
        if not needed:
            return Forbidden(message, status=status, summary=summary)
        missing = f"The permission {needed} is missing."
        hint = "Grant it, and accept the change on the installation."
        return Forbidden(f"{missing} {message}", hint, status=status, summary=f"{summary} {missing}")
    if status in (404, 405) and request.url.path in _GRAPHQL_PATHS:
        # GraphQL reports a missing object in a 200, so this address is not GitHub's API.
        hint = "Check PULLGATE_GITHUB_API_URL. For Enterprise Server, it is https://HOST/api/v3."
        return Refused(message, hint, status=status, summary=summary)
    if status in (404, 410):
        summary = "GitHub can't find the target. It may have been deleted, or access to it removed."
        return NotFound(message, status=status, summary=summary)
    return Refused(message, status=status, summary=summary)


def graphql_error_for(
    response: httpx.Response, errors: list[dict[str, Any]], *, is_write: bool
) -> GitHubError:
    """Turn the errors of a GraphQL reply into the matching exception."""
    kinds = {error.get("type") for error in errors}
    message = "GitHub answered: " + "; ".join(dict.fromkeys(_with_path(error) for error in errors[:5]))
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or "rate limit" in message or "too quickly" in message:
        return RateLimited(message, wait_asked(response), status=200)
    summary = _refusal_summary(str(errors[0].get("message")))
    if "FORBIDDEN" in kinds:
        hint = "`pullgate doctor` names the missing permission."
        return Forbidden(message, hint, status=403, summary=summary)
    if "NOT_FOUND" in kinds:
        return NotFound(message, status=404, summary=summary)
    if kinds & {None, "INTERNAL", "SERVICE_UNAVAILABLE", "RESOURCE_LIMITS_EXCEEDED"}:
        # Timeouts arrive as errors without a type.
        return _server_failure(message, 200, is_write=is_write)
    return Refused(message, status=422, summary=summary)


def wait_asked(response: httpx.Response) -> float:
    """Return the seconds that a rate-limited reply tells us to wait."""
    headers = response.headers
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return min(max(int(headers["x-ratelimit-reset"]) - _time_sent(response), 0) + 1, 3600)
    return SECONDARY_LIMIT_WAIT


def _time_sent(response: httpx.Response) -> float:
    """Read GitHub's own clock from a reply, because this machine's may be wrong."""
    try:
        return parsedate_to_datetime(response.headers["date"]).timestamp()
    except (KeyError, ValueError):
        return time.time()


def _server_failure(message: str, status: int, *, is_write: bool) -> GitHubError:
    summary = "GitHub answered with a server error."
    if is_write:
        return OutcomeUnknown(message, status=status, summary=summary)
    return Unavailable(message, status=status, summary=summary)


def _refusal_summary(said: str) -> str:
    """Quote GitHub's reason, which may span lines or lack a full stop, as one sentence."""
    reason = " ".join(said.split()).rstrip(".")
    return f'GitHub refused the request: "{reason}".'


def _is_rate_limit(response: httpx.Response, said: str) -> bool:
    if response.status_code == 403:
        exhausted = response.headers.get("x-ratelimit-remaining") == "0"
        return exhausted or "retry-after" in response.headers or "rate limit" in said
    return response.status_code == 429 or (response.status_code == 422 and "too quickly" in said)


def _with_path(error: dict[str, Any]) -> str:
    path = ".".join(str(step) for step in error.get("path") or ())
    return f"{error.get('message')} ({path})" if path else str(error.get("message"))


def _explanation(response: httpx.Response) -> str:
    if response.headers.get("content-type", "").startswith("text/plain"):  # The git host answers so.
        return response.text.strip()[:1000] or response.reason_phrase
    try:
        body = msgspec.json.decode(response.content, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return response.reason_phrase
    errors = body.get("errors") or []
    details = [
        (error.get("message") or f"{error.get('field')} is {error.get('code')}")
        if isinstance(error, dict)
        else error
        for error in (errors if isinstance(errors, list) else [errors])
    ]
    return "; ".join(str(part) for part in (body.get("message", response.reason_phrase), *details))[:1000]
