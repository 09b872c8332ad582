"""Gets an installation's access token from GitHub, and finds out when it needs replacing."""

from collections.abc import Callable
from typing import Any

from pullgate.github.client import GitHub
from pullgate.github.credentials import RenewedToken
from pullgate.github.errors import Forbidden, GitHubError, NotFound, NotInstalled

# GitHub accepts a token for an hour.
_LIFETIME_SECONDS = 50 * 60


class InstallationToken(RenewedToken):
    """Supplies the token of one installation, optionally narrowed to some repositories and permissions."""

    def __init__(
        self,
        as_app: Callable[[], GitHub],
        installation: int,
        narrowing: dict[str, Any] | None,
        *,
        on_gone: Callable[[int], None],
    ) -> None:
        super().__init__(self._request_token, _LIFETIME_SECONDS)
        self._as_app = as_app
        self._installation = installation
        self._narrowing = narrowing
        self._on_gone = on_gone
        self._permissions: dict[str, str] = {}

    async def is_outdated(self, token: str) -> bool:
        """Ask GitHub whether the installation has changed since the token was made.

        A token keeps the permissions that it was made with, even after the installation accepts more.
        """
        if token != self._token:
            return True
        try:
            installation = await self._as_app().get(f"/app/installations/{self._installation}")
        except GitHubError as error:
            return isinstance(error, NotFound)
        if installation["suspended_at"]:
            return True
        # A narrowed token has exactly the permissions that we asked for, and so would the next one.
        return not self._narrowing and installation["permissions"] != self._permissions

    async def _request_token(self) -> str:
        path = f"/app/installations/{self._installation}/access_tokens"
        try:
            # This is not sent as a write: a spare token harms nobody, so the request may be retried.
            response = await self._as_app().request("POST", path, self._narrowing or {})
        except (NotFound, Forbidden) as error:
            self._on_gone(self._installation)
            message = f"Installation {self._installation} is suspended or gone. {error.message}"
            raise NotInstalled(message, status=error.status) from None
        granted = response.json()
        self._permissions = granted.get("permissions", {})
        self.reaches_every_repository = granted.get("repository_selection") == "all"
        return str(granted["token"])
