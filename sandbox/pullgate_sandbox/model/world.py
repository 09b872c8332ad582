"""Holds everything that one sandbox knows."""

import itertools
import secrets
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pullgate_sandbox.errors import Refusal, found, invalid
from pullgate_sandbox.git.history import History
from pullgate_sandbox.git.store import ObjectStore
from pullgate_sandbox.model.accounts import DEFAULT_PERMISSIONS, App, Installation, User, slug_of
from pullgate_sandbox.model.clock import Clock
from pullgate_sandbox.model.node import Node
from pullgate_sandbox.model.repository import Files, Repository
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.webhooks import Webhooks

N = TypeVar("N", bound=Node)
TOKEN_SECONDS = 3600
SIGN_IN_SECONDS = 28_800
ACTIONS_PERMISSIONS = {name: level for name, level in DEFAULT_PERMISSIONS.items() if name != "merge_queues"}


@dataclass(slots=True)
class Switches:
    """Chooses behaviour that varies between GitHub servers, or that its documentation leaves open."""

    tree_limit: int = 100_000
    client_id_as_issuer: bool = True
    numeric_string_as_issuer: bool = True
    suspended_token_status: int = 403
    own_events: bool = True
    require_public_hook_url: bool = True


class World:
    """Holds the accounts, Apps, repositories and tokens. `app` is Pullgate's own, which `acme` owns."""

    def __init__(self, directory: Path, web_url: str) -> None:
        self.web_url = web_url
        self.api_url = f"{web_url}/api/v3"
        self.graphql_url = f"{web_url}/api/graphql"
        self.lock = threading.RLock()
        self.clock = Clock()
        self.switches = Switches()
        self.store = ObjectStore(directory.resolve() / "objects.git")
        self.serials = itertools.count(1)
        self.nodes: dict[str, Node] = {}
        self.users: dict[str, User] = {}
        self.apps: list[App] = []
        self.repositories: list[Repository] = []
        self.names: dict[str, Repository] = {}
        self.tokens: dict[str, Token] = {}
        self.codes: dict[str, tuple[int, Any]] = {}
        self.webhooks = Webhooks(self)
        self.app = self.create_app("Pullgate", self.user("acme", "Organization").login)
        self.actions_app = App(self, "GitHub Actions", "github-actions", self.user("github", "Organization"))

    def find(self, kind: type[N], id: int | str) -> N:
        """Return the thing of this kind with this id, or refuse with 404."""
        node = self.nodes.get(f"{kind.prefix}_{id}")
        return found(node if isinstance(node, kind) else None)

    def user(self, login: str, type: str = "User") -> User:
        """Return the account of that name, which is made on first use. A login ending in `[bot]` is a bot."""
        with self.lock:
            if login.lower() not in self.users:
                self.users[login.lower()] = User(self, login, "Bot" if login.endswith("[bot]") else type)
            return self.users[login.lower()]

    def user_by_email(self, email: str) -> User | None:
        """Return the account that has this no-reply address, if any."""
        user = self.users.get(email.partition("+")[2].partition("@")[0].lower())
        return user if user and user.email == email else None

    def create_app(self, name: str, owner: str, **settings: Any) -> App:
        """Register an App. `settings` are the fields of `App`."""
        with self.lock:
            self.apps.append(app := App(self, name, slug_of(name), self.user(owner), **settings))
            return app

    def repository(self, full_name: str) -> Repository:
        """Return a repository by its present or a former name."""
        return found(self.names.get(full_name.lower()))

    def create_repository(
        self,
        full_name: str,
        files: Files | None = None,
        *,
        private: bool = True,
        default_branch: str = "main",
        source: Path | None = None,
        parent: Repository | None = None,
        install: bool = True,
    ) -> Repository:
        """Create a repository, and install the App on its owner. Nobody else has a role until it is granted.

        Its first commit holds `files`: a README for None, while `{}` makes no commit. With `source`, it
        borrows the history of that git directory instead.
        """
        with self.lock:
            login, name = full_name.split("/")
            owner = self.user(login)
            history = parent.git if parent else History(self.store)
            repository = Repository(self, owner, name, history, private, default_branch, parent)
            self.claim_name(full_name, repository)
            self.repositories.append(repository)
            if parent:
                repository.branches.update(parent.branches)
            elif source:
                repository.import_history(source)
            elif files is None or files:
                repository.commit(default_branch, files or {"README.md": f"# {name}\n"}, "Start the project")
            if install and owner not in self.app.installations:
                self.app.install(login)
            return repository

    def claim_name(self, full_name: str, repository: Repository) -> None:
        """Give a repository this name, unless another one has it now."""
        holder = self.names.get(full_name.lower())
        if holder and holder is not repository and holder.full_name.lower() == full_name.lower():
            raise invalid("Repository", "name", "name already exists on this account")
        self.names[full_name.lower()] = repository

    def issue_token(self, prefix: str, token: Token) -> str:
        """Return a new secret that stands for the token."""
        secret = f"{prefix}_{secrets.token_hex(18)}"
        if token.installation:
            # The long form, which patterns written for 40 characters fail to mask.
            parts = ".".join(secrets.token_urlsafe(size) for size in (27, 280, 64))
            secret = f"{prefix}_{token.installation.app.id}_{parts}"
        with self.lock:
            self.tokens[secret] = token
        return secret

    def personal_token(self, login: str, permissions: Mapping[str, str] | None = None) -> str:
        """Return a token that can do what the person's roles allow. `permissions` makes it fine-grained."""
        return self.issue_token("ghp", Token("personal", self.user(login), permissions=permissions))

    def user_token(self, login: str, app: App | None = None) -> str:
        """Return what signing in to an App gives: the overlap of the person's access and the App's."""
        expiry = self.clock.now() + SIGN_IN_SECONDS
        return self.issue_token("ghu", Token("user", self.user(login), app or self.app, expires_at=expiry))

    def actions_token(
        self, repository: Repository, *, read_only: bool = False, permissions: Mapping[str, str] | None = None
    ) -> str:
        """Return a workflow's token, which acts as `github-actions[bot]`."""
        granted = ACTIONS_PERMISSIONS if permissions is None else permissions
        if read_only:
            granted = dict.fromkeys(granted, "read")
        app = self.actions_app
        return self.issue_token("ghs", Token("actions", app.bot, app, None, granted, frozenset([repository])))

    def installation_token(
        self,
        installation: Installation,
        permissions: Mapping[str, str] | None = None,
        repositories: Iterable[Repository] | None = None,
    ) -> str:
        """Return what minting gives, without the need for a JWT."""
        if installation.suspended_at:
            raise Refusal(403, "This installation has been suspended")
        app, granted = installation.app, dict(permissions or installation.permissions)
        scope = None if repositories is None else frozenset(repositories)
        expiry = self.clock.now() + TOKEN_SECONDS
        return self.issue_token(
            "ghs", Token("installation", app.bot, app, installation, granted, scope, expiry)
        )

    def expire_tokens(self) -> None:
        """End every installation and sign-in token now, ahead of the time it was given."""
        with self.lock:
            for token in self.tokens.values():
                if token.expires_at:
                    token.expires_at = self.clock.now()

    def issue_code(self, value: object, seconds: int) -> str:
        """Return a one-time code that stands for `value` for so many seconds."""
        code = secrets.token_hex(20)
        self.codes[code] = self.clock.now() + seconds, value
        return code

    def read_code(self, code: str) -> object | None:
        """Return what a code stands for, unless it is spent or too old."""
        expiry, value = self.codes.get(code, (0, None))
        return value if self.clock.now() < expiry else None

    def redeem_code(self, code: str) -> object | None:
        """Return what a code stands for, and spend it."""
        value = self.read_code(code)
        self.codes.pop(code, None)
        return value
