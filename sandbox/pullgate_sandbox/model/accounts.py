"""Models people, organisations, Apps and installations."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from pullgate_sandbox.git.history import Signature
from pullgate_sandbox.model.node import Node, locked

if TYPE_CHECKING:
    from pullgate_sandbox.model.repository import Repository

DEFAULT_PERMISSIONS = {
    "actions": "read",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}
DEFAULT_EVENTS = (
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "pull_request_review_comment",
)


def slug_of(name: str) -> str:
    """Return the name as it stands in an App's address."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


@cache
def app_key() -> rsa.RSAPrivateKey:
    """Return the key that all Apps of a process share, since making one is the slowest part of starting."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass(eq=False, repr=False)
class User(Node):
    """Models a person, an organisation or a bot."""

    prefix = "U"
    first_id = 1000

    login: str
    type: str = "User"

    @property
    def email(self) -> str:
        """Return the account's no-reply address."""
        return f"{self.id}+{self.login}@users.noreply.github.com"

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.world.web_url}/{self.login}"

    def signature(self) -> Signature:
        """Return the author's line of a commit made now."""
        return Signature(self.login, self.email, self.world.clock.now())


@dataclass(eq=False, repr=False)
class App(Node):
    """Models a GitHub App. It hears its `events` once `hook_url` is set."""

    prefix = "A"
    first_id = 100_000

    name: str
    slug: str
    owner: User
    permissions: dict[str, str] = field(default_factory=lambda: dict(DEFAULT_PERMISSIONS))
    events: list[str] = field(default_factory=lambda: list(DEFAULT_EVENTS))
    hook_url: str | None = None
    hook_content_type: str = "json"
    webhook_secret: str | None = field(default_factory=lambda: secrets.token_hex(20))
    client_id: str = field(default_factory=lambda: "Iv23" + secrets.token_hex(8))
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str | None = None
    public: bool = False
    installations: dict[User, Installation] = field(default_factory=dict)
    keys: list[rsa.RSAPrivateKey] = field(default_factory=lambda: [app_key()])

    @property
    def bot(self) -> User:
        """Return the account that the App writes as."""
        return self.world.user(f"{self.slug}[bot]")

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.world.web_url}/apps/{self.slug}"

    @property
    def private_key(self) -> str:
        """Return the newest key as PEM."""
        style, newest = serialization.PrivateFormat.TraditionalOpenSSL, self.keys[-1]
        return newest.private_bytes(serialization.Encoding.PEM, style, serialization.NoEncryption()).decode()

    def generate_key(self) -> str:
        """Add a key, and return it as PEM. The earlier ones work until they are taken out of `keys`."""
        self.keys.append(app_key.__wrapped__())
        return self.private_key

    def installation_for(self, repository: Repository) -> Installation | None:
        """Return the installation that covers the repository, if any."""
        installation = self.installations.get(repository.owner)
        return installation if installation and installation.covers(repository) else None

    @locked
    def install(
        self,
        account: str,
        repositories: Iterable[Repository] | None = None,
        permissions: Mapping[str, str] | None = None,
    ) -> Installation:
        """Install on an account, for all its repositories unless some are given."""
        owner = self.world.user(account)
        selected = None if repositories is None else list(repositories)
        granted = {"metadata": "read", **(self.permissions if permissions is None else permissions)}
        installation = self.installations[owner] = Installation(self.world, self, owner, granted, selected)
        installation.announce("created")
        return installation


@dataclass(eq=False, repr=False)
class Installation(Node):
    """Models an App's access to one account. `selected` is None when it covers all repositories."""

    prefix = "I"
    first_id = 50_000_000

    app: App
    account: User
    permissions: dict[str, str]
    selected: list[Repository] | None
    suspended_at: int | None = None

    @property
    def removed(self) -> bool:
        """Tell whether the App has been uninstalled since."""
        return self.app.installations.get(self.account) is not self

    @property
    def repositories(self) -> list[Repository]:
        """List the repositories that it covers."""
        return [repository for repository in self.world.repositories if self.covers(repository)]

    def covers(self, repository: Repository) -> bool:
        """Tell whether the repository is among its own."""
        return repository.owner is self.account and (self.selected is None or repository in self.selected)

    def announce(self, action: str) -> None:
        """Send the webhook for this action."""
        self.touch()
        self.world.webhooks.installation_changed(self, action)

    @locked
    def suspend(self) -> None:
        """Suspend it, so that no token is minted and no repository's event is sent."""
        self.suspended_at = self.world.clock.now()
        self.announce("suspend")

    @locked
    def unsuspend(self) -> None:
        """End a suspension."""
        self.suspended_at = None
        self.announce("unsuspend")

    @locked
    def uninstall(self) -> None:
        """Remove it from the account."""
        self.announce("deleted")
        del self.app.installations[self.account]

    @locked
    def set_permissions(self, /, **levels: str | None) -> None:
        """Change the named permissions; None takes one away, also from tokens already issued."""
        self.permissions = {name: level for name, level in (self.permissions | levels).items() if level}
        self.announce("new_permissions_accepted")

    @locked
    def add_repository(self, repository: Repository) -> None:
        """Add a repository to its selection."""
        if self.selected is not None:
            self.selected.append(repository)
        self.world.webhooks.selection_changed(self, "added", repository)

    @locked
    def remove_repository(self, repository: Repository) -> None:
        """Take a repository out. If it covered all, it now covers a selection."""
        self.selected = [kept for kept in self.repositories if kept is not repository]
        self.world.webhooks.selection_changed(self, "removed", repository)
