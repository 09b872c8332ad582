"""Picks the credential for each operation, and keeps what outlives one: connections and tokens."""

import asyncio
import os
import ssl
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import httpx

from pullgate.github.client import Credential, GitHub
from pullgate.github.credentials import CredentialError, FixedToken, RenewedToken, gh_token
from pullgate.github.errors import Forbidden, NotFound, NotInstalled
from pullgate.github.names import Repo
from pullgate.settings import Settings

_MAX_CACHED_TOKENS = 20_000


def make_http_client() -> httpx.AsyncClient:
    # Imported here, since many commands load this module and send nothing.
    from pullgate.github.transport import Transport

    # httpx itself reads SSL_CERT_FILE and SSL_CERT_DIR.
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    own = bundle and not os.environ.get("SSL_CERT_FILE")
    trust = ssl.create_default_context(cafile=bundle) if own else httpx.create_ssl_context()
    return httpx.AsyncClient(transport=Transport(trust), timeout=30)


class Connector:
    def __init__(
        self,
        settings: Settings,
        http: httpx.AsyncClient | None = None,
        *,
        unattended: bool = False,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        """`unattended` keeps a server from acting with a personal token that happens to lie around."""
        self.settings = settings
        self.http = http or make_http_client()
        self._environ = environ
        self._sources: tuple[str, ...] = (settings.token_source,)
        if settings.token_source == "auto":
            self._sources = ("app",) if unattended else ("app", "env", "gh")
        self._tokens: dict[tuple[object, ...], RenewedToken] = {}
        self._installations: dict[str, int] = {}
        self._app: dict[str, Any] | None = None
        self._app_lock = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.aclose()

    @property
    def uses_app(self) -> bool:
        return "app" in self._sources and self.settings.has_app

    @property
    def is_configured(self) -> bool:
        return self.uses_app or self._personal is not None

    async def for_repo(
        self, repo: Repo, installation: int = 0, permissions: Mapping[str, str] | None = None
    ) -> GitHub:
        """With `permissions`, an App's token is narrowed to them and to this repository."""
        if not self.uses_app:
            return self.personal()
        try:
            if not await self.serves(repo.owner):
                raise NotInstalled(
                    f"This Pullgate doesn't serve {repo.owner}.", "See PULLGATE_ALLOWED_OWNERS."
                )
            installation = installation or await self._installation_of(repo)
        except NotInstalled:
            if self._personal is None:
                raise
            return self.personal()
        narrowing = {"repositories": [repo.name], "permissions": dict(permissions)} if permissions else None
        return self.for_installation(installation, narrowing)

    def for_installation(self, installation: int, narrowing: dict[str, Any] | None = None) -> GitHub:
        key = (installation, repr(narrowing))
        if key not in self._tokens:
            if len(self._tokens) >= _MAX_CACHED_TOKENS:
                del self._tokens[next(iter(self._tokens))]
            self._tokens[key] = RenewedToken(lambda: self._mint(installation, narrowing))
        return GitHub(self.http, self.settings, self._tokens[key], installation)

    def as_app(self) -> GitHub:
        if not self.settings.has_app:
            raise CredentialError(
                "No GitHub App is set up.", "Open the setup link that `pullgate serve` prints."
            )
        return GitHub(self.http, self.settings, self._app_credential)

    def personal(self) -> GitHub:
        if self._personal is None:
            ways = {
                "app": "set up the App with `pullgate serve`",
                "env": f"set {self.settings.token_ref}",
                "gh": "run `gh auth login`",
            }
            hint = ", or ".join(ways[source] for source in self._sources)
            raise CredentialError("There are no GitHub credentials.", f"To get some, {hint}.")
        return GitHub(self.http, self.settings, self._personal)

    def with_token(self, token: str | None) -> GitHub:
        return GitHub(self.http, self.settings, FixedToken(token) if token else None)

    async def app(self) -> dict[str, Any]:
        """GitHub's description of the App, read once."""
        async with self._app_lock:
            if self._app is None:
                self._app = await self.as_app().get("/app")
            return self._app

    async def serves(self, owner: str) -> bool:
        allowed = self.settings.allowed_owners or (((await self.app())["owner"].get("login") or "").lower(),)
        return owner.lower() in allowed or "*" in allowed

    @cached_property
    def _app_credential(self) -> Credential:
        # Whoever has a token needs none of the cryptography that this loads.
        from pullgate.github.app_key import app_credential

        return app_credential(self.settings)

    @cached_property
    def _personal(self) -> Credential | None:
        token = self._environ.get(self.settings.token_ref, "").strip() if "env" in self._sources else ""
        if not token and "gh" in self._sources:
            token = gh_token(self.settings)
        return FixedToken(token) if token else None

    async def _installation_of(self, repo: Repo) -> int:
        # An account has one installation of an App, whichever of its repositories it covers.
        owner = repo.owner.lower()
        if owner not in self._installations:
            try:
                found = await self.as_app().get(repo.path("/installation"))
            except NotFound:
                raise NotInstalled(
                    f"The App is not installed on {repo}.", "Check the name, or install it there.", status=404
                ) from None
            if found["account"].get("login", "").lower() != owner:
                raise NotInstalled(f"{repo} has moved to another account.", "Use its new name.", status=404)
            self._installations[owner] = found["id"]
        return self._installations[owner]

    async def _mint(self, installation: int, narrowing: dict[str, Any] | None) -> str:
        path = f"/app/installations/{installation}/access_tokens"
        try:
            # Not sent as a write: a spare token harms nobody, so it may be retried.
            response = await self.as_app().request("POST", path, narrowing or {})
        except (NotFound, Forbidden) as error:
            self._installations = {o: i for o, i in self._installations.items() if i != installation}
            raise NotInstalled(
                f"Installation {installation} is suspended or gone. {error.message}", status=error.status
            ) from None
        token: str = response.json()["token"]
        return token
