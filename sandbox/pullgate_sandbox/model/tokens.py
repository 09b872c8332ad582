"""Decides what the holder of a token may do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pullgate_sandbox.errors import Refusal, found

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import App, Installation, User
    from pullgate_sandbox.model.repository import Repository

Kind = Literal["anonymous", "jwt", "installation", "actions", "personal", "user"]
LEVELS = ("none", "read", "write", "admin")
# Whoever can read a repository can comment there and open issues and pull requests.
OPEN_TO_READERS = ("issues", "pull_requests")


def grants(permissions: Mapping[str, str], name: str, level: str) -> bool:
    """Tell whether the permissions give `name` at this level or a higher one."""
    return LEVELS.index(permissions.get(name, "none")) >= LEVELS.index(level)


@dataclass(eq=False)
class Token:
    """Describes a caller. `permissions` and `repositories` are None where the token doesn't narrow them."""

    kind: Kind
    user: User | None = None
    app: App | None = None
    installation: Installation | None = None
    permissions: Mapping[str, str] | None = None
    repositories: frozenset[Repository] | None = None
    expires_at: int | None = None

    @property
    def is_person(self) -> bool:
        """Tell whether it acts as a person, and not as an App."""
        return self.kind in ("personal", "user")

    @property
    def actor(self) -> User:
        """Return the account that it acts as, or refuse with 401."""
        if self.user is None:
            raise Refusal(401, "Requires authentication")
        return self.user

    def _installation_on(self, repository: Repository) -> Installation | None:
        installation = self.app.installation_for(repository) if self.app else None
        return installation if self.kind == "user" or installation is self.installation else None

    def reaches(self, repository: Repository) -> bool:
        """Tell whether the token was issued for this repository, as opposed to reading a public one."""
        if self.user is None or (self.repositories is not None and repository not in self.repositories):
            return False
        if self.is_person and repository.level(self.user) == "none":
            return False
        return self.kind in ("personal", "actions") or self._installation_on(repository) is not None

    def sees(self, repository: Repository) -> bool:
        """Tell whether the repository exists for this caller."""
        return not repository.deleted and (not repository.private or self.reaches(repository))

    def allows(self, repository: Repository, permission: str) -> bool:
        """Tell whether it has a permission such as `contents:read`. A bar joins alternatives."""
        return any(self._allows(repository, *choice.split(":")) for choice in permission.split("|"))

    def _allows(self, repository: Repository, name: str, level: str) -> bool:
        if not self.reaches(repository):
            return level == "read" and name != "administration" and not repository.private
        if name == "metadata":
            return True
        installation = self._installation_on(repository)
        for permissions in (self.permissions, installation.permissions if installation else None):
            if permissions is not None and not grants(permissions, name, level):
                return False
        if not self.is_person:
            return True
        if name == "administration":
            return repository.level(self.actor) == "admin"
        if name == "checks" and self.kind == "personal":
            # A fine-grained token, which is one with permissions, has none for checks.
            return level == "read" and (self.permissions is None or not repository.private)
        return level == "read" or name in OPEN_TO_READERS or repository.can_push(self.actor)

    def require(self, repository: Repository, permission: str) -> None:
        """Refuse with 404 if it can't see the repository, and with 403 if it lacks the permission."""
        found(self.sees(repository) or None)
        if not self.allows(repository, permission):
            raise self.refusal(permission)

    def can_manage(self, repository: Repository, author: User | None = None) -> bool:
        """Tell whether the caller may change what `author` wrote. For an App, its permission decides."""
        return not self.is_person or self.actor is author or repository.can_push(self.actor)

    def require_manager(self, repository: Repository, author: User | None = None) -> None:
        """Refuse with 403 unless the caller may change what `author` wrote."""
        if not self.can_manage(repository, author):
            raise Refusal(403, "Must have push access to repository")

    def refusal(self, permission: str = "") -> Refusal:
        """Return GitHub's refusal for a missing permission."""
        if self.kind == "anonymous":
            return Refusal(401, "Requires authentication")
        holder = "personal access token" if self.kind == "personal" else "integration"
        accepted = permission.replace(":", "=").replace("|", "; ")
        headers = {"x-accepted-github-permissions": accepted} if accepted else {}
        return Refusal(403, f"Resource not accessible by {holder}", headers=headers)
