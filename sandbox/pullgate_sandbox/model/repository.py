"""Models a repository: its branches, its people and everything that is filed in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pullgate_sandbox.errors import Refusal, found, invalid
from pullgate_sandbox.git.history import FILE, SUBMODULE, Entry, History
from pullgate_sandbox.git.store import make_bare, run_git
from pullgate_sandbox.model.accounts import Installation, User
from pullgate_sandbox.model.checks import Checks
from pullgate_sandbox.model.issues import Issue, Label
from pullgate_sandbox.model.merging import MergeGroup, Protection
from pullgate_sandbox.model.node import Node, locked
from pullgate_sandbox.model.pulls import PullRequest

Files = Mapping[str, str | bytes | None]
AUTHOR = "alice"
ROLE_LEVELS = {"maintain": "write", "triage": "read"}
BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|[/.]$|^/|^$")


@dataclass(eq=False, repr=False)
class Push(Node):
    """Records one move of a branch, for the repository's list of activity."""

    prefix = "RA"

    branch: str
    before: str | None
    after: str
    user: User


@dataclass(eq=False, repr=False)
class Repository(Node):
    """Models a repository. Its fields, such as `archived` and `merge_methods`, may be set directly."""

    prefix = "R"
    first_id = 700_000_000

    owner: User
    name: str
    git: History
    private: bool
    default_branch: str
    parent: Repository | None = None
    description: str | None = None
    archived: bool = False
    deleted: bool = False
    has_issues: bool = True
    merge_methods: tuple[str, ...] = ("merge", "squash", "rebase")
    branches: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    roles: dict[User, str] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    protections: list[Protection] = field(default_factory=list)
    merge_queue: list[MergeGroup] = field(default_factory=list)
    pulls_by_head: dict[str, list[PullRequest]] = field(default_factory=dict)
    open_pulls: dict[PullRequest, None] = field(default_factory=dict)
    """The least recently updated first."""
    pushes: list[Push] = field(default_factory=list)
    checks: Checks = field(init=False)
    _pulls_by_commit: dict[str, dict[PullRequest, None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checks = Checks(self)

    @property
    def full_name(self) -> str:
        """Return `owner/name`."""
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        """Return its address in the API."""
        return f"{self.world.api_url}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        """Return the address of its page."""
        return f"{self.world.web_url}/{self.full_name}"

    @property
    def installation(self) -> Installation:
        """Return the installation of Pullgate's App that covers it."""
        return found(self.world.app.installation_for(self))

    @property
    def pulls(self) -> list[PullRequest]:
        """List its pull requests, in any state."""
        return [issue for issue in list(self.issues.values()) if isinstance(issue, PullRequest)]

    def pull(self, number: int) -> PullRequest:
        """Return the pull request with this number, or refuse with 404."""
        issue = self.issues.get(number)
        return found(issue if isinstance(issue, PullRequest) else None)

    @locked
    def grant(self, login: str, role: str = "write") -> None:
        """Give a person a role: admin, maintain, write, triage, read or none."""
        self.roles[self.world.user(login)] = role

    def role(self, user: User) -> str:
        """Return the person's role. Everybody may read a public repository."""
        role = "admin" if user is self.owner else self.roles.get(user, "none")
        return "read" if role == "none" and not self.private else role

    def level(self, user: User) -> str:
        """Return the person's role as one of admin, write, read and none."""
        return ROLE_LEVELS.get(self.role(user), self.role(user))

    def can_push(self, user: User) -> bool:
        """Tell whether the person has write access."""
        return self.level(user) in ("write", "admin")

    def label(self, name: str) -> Label:
        """Return the label of that name, which is made on first use."""
        if name.lower() not in self.labels:
            self.labels[name.lower()] = Label(self.world, self, name)
        return self.labels[name.lower()]

    @locked
    def resolve(self, ref: str) -> str | None:
        """Return the commit that a branch, tag, `refs/pull/N/head` or SHA names, or None."""
        name = self.default_branch if ref == "HEAD" else ref.removeprefix("refs/")
        if match := re.fullmatch(r"pull/(\d+)/head", name):
            pull = self.issues.get(int(match[1]))
            return pull.shown_sha if isinstance(pull, PullRequest) else None
        named = self.branches.get(name.removeprefix("heads/")) or self.tags.get(name.removeprefix("tags/"))
        if not named and re.fullmatch("[0-9a-f]{7,39}", ref):
            ref = self.git.expand(ref)
        return named or (ref if self.git.kind(ref) == "commit" else None)

    def refs(self) -> dict[str, str]:
        """Return every ref that git can fetch, by its full name."""
        refs = {f"refs/heads/{name}": sha for name, sha in self.branches.items()}
        refs |= {f"refs/tags/{name}": sha for name, sha in self.tags.items()}
        return refs | {f"refs/pull/{pull.number}/head": pull.head_sha for pull in self.pulls}

    def lookup(self, expression: str) -> str | None:
        """Return the object that an id, a ref or `REF:PATH` names, or None."""
        ref, colon, path = expression.partition(":")
        oid = self.resolve(ref) or (ref if self.git.kind(ref) else None)
        if not oid or not colon:
            return oid
        kind = self.git.kind(oid)
        tree = self.git.commit(oid).tree if kind == "commit" else oid
        entry = self.git.entry(tree, path) if kind != "blob" else None
        return entry.oid if entry and entry.kind != "commit" else None

    def sha(self, ref: str) -> str:
        """Return the commit that a ref names, or refuse with 404."""
        return found(self.resolve(ref), f"No commit found for the ref {ref}")

    @locked
    def read(self, ref: str, path: str) -> bytes | None:
        """Return a file's content at a ref, or None if there is no such file."""
        entry = self.git.entry(self.git.commit(self.sha(ref)).tree, path)
        return self.git.blob(entry.oid) if entry and entry.kind == "blob" else None

    @locked
    def commit(
        self,
        branch: str,
        files: Files,
        message: str = "Change files",
        *,
        user: str = AUTHOR,
        modes: Mapping[str, str] | None = None,
        parent: str | None = None,
    ) -> str:
        """Commit and push, and return the SHA. A file whose content is None is deleted.

        A new branch starts at the default one, and `parent` makes it a force-push. `modes` maps paths to
        git's modes, such as `100755`.
        """
        start = self.sha(parent) if parent else self.resolve(branch) or self.resolve("HEAD")
        base = self.git.commit(start).tree if start else None
        changes: dict[str, Entry | None] = {}
        for path, content in files.items():
            old = self.git.entry(base, path) if base else None
            mode = (modes or {}).get(path, old.mode if old and old.kind != "tree" else FILE)
            data = content.encode() if isinstance(content, str) else content
            if data is None:
                changes[path] = None
            else:
                changes[path] = Entry(
                    mode, data.decode() if mode == SUBMODULE else self.git.write("blob", data)
                )
        author = self.world.user(user).signature()
        tree = self.git.write_tree(base, changes)
        sha = self.git.write_commit(tree, [start] if start else [], message, author, author)
        self.set_branch(branch, sha, user=user)
        return sha

    @locked
    def set_branch(self, branch: str, ref: str, *, user: str = AUTHOR) -> None:
        """Create or force-push a branch."""
        if BAD_REF.search(branch):
            raise Refusal(422, f"refs/heads/{branch} is not a valid ref name.")
        before, after = self.branches.get(branch), self.sha(ref)
        if before == after:
            return
        self.branches[branch] = after
        self.touch()
        self.pushes.append(Push(self.world, branch, before, after, self.world.user(user)))
        self.world.webhooks.pushed(self, branch, before, after, user)
        for pull in self.open_pulls_from(branch):
            pull.synchronize(after, user)

    @locked
    def delete_branch(self, branch: str, *, user: str = AUTHOR) -> None:
        """Delete a branch, and close the pull requests from and to it."""
        if branch not in self.branches:
            raise Refusal(422, "Reference does not exist")
        for pull in [pull for pull in self.open_pulls if pull.base == branch] + self.open_pulls_from(branch):
            pull.close(user=user)
        self.world.webhooks.pushed(self, branch, self.branches.pop(branch), None, user)

    def pulls_with(self, sha: str) -> list[PullRequest]:
        """List the open and merged pull requests that hold a commit."""
        return [pull for pull in self._pulls_by_commit.get(sha, ()) if pull.holds(sha)]

    def index_commits(self, pull: PullRequest) -> None:
        """Note the pull request's present commits, for `pulls_with`."""
        for sha in filter(None, (*self.git.between(pull.base_tip, pull.head_sha), pull.merge_commit_sha)):
            self._pulls_by_commit.setdefault(sha, {})[pull] = None

    def open_pulls_from(self, branch: str) -> list[PullRequest]:
        """List the open pull requests whose head is this branch."""
        return [pull for pull in self.pulls_by_head.get(branch, ()) if pull.state == "open"]

    @locked
    def open_issue(
        self, title: str, body: str | None = None, *, user: str = AUTHOR, labels: Iterable[str] = ()
    ) -> Issue:
        """Open an issue."""
        issue = Issue(self.world, self, len(self.issues) + 1, self.world.user(user), title, body)
        self._file(issue, labels)
        return issue

    @locked
    def open_pull(
        self,
        head: str,
        files: Files | None = None,
        *,
        base: str | None = None,
        title: str = "Change files",
        body: str | None = None,
        user: str = AUTHOR,
        draft: bool = False,
        labels: Iterable[str] = (),
        fork: Repository | None = None,
    ) -> PullRequest:
        """Open a pull request from the branch `head`, after committing `files` to it."""
        source, base = fork or self, base or self.default_branch
        if base not in self.branches:
            raise invalid("PullRequest", "base", "base is not a branch", "invalid")
        if files is not None:
            start = None if head in source.branches else self.branches[base]
            source.commit(head, files, title, user=user, parent=start)
        if head not in source.branches:
            raise invalid("PullRequest", "head", "head is not a branch", "invalid")
        if any(pull.repository is self and pull.base == base for pull in source.open_pulls_from(head)):
            raise invalid(
                "PullRequest", "head", f"A pull request already exists for {source.owner.login}:{head}."
            )
        pull_fields: dict[str, Any] = {"base_sha": self.branches[base], "head_sha": source.branches[head]}
        if self.git.merge_base(self.branches[base], source.branches[head]) in (None, source.branches[head]):
            raise invalid("PullRequest", "head", f"No commits between {base} and {head}")
        pull_fields |= {"base": base, "head": head, "head_repository": source, "draft": draft}
        pull = PullRequest(
            self.world, self, len(self.issues) + 1, self.world.user(user), title, body, **pull_fields
        )
        source.pulls_by_head.setdefault(head, []).append(pull)
        self._file(pull, labels)
        return pull

    def _file(self, issue: Issue, labels: Iterable[str]) -> None:
        issue.labels = list(dict.fromkeys(labels))
        self.issues[issue.number] = issue
        issue.announce("opened", issue.user.login)

    @locked
    def protect(self, /, pattern: str | None = None, **rules: Any) -> Protection:
        """Protect the branches that match, the default one unless named. `rules` are Protection's fields."""
        self.protections.append(protection := Protection(self.world, pattern or self.default_branch, **rules))
        return protection

    def protections_of(self, branch: str) -> list[Protection]:
        """List the protection rules and rulesets that cover a branch."""
        return [protection for protection in self.protections if protection.covers(branch)]

    def classic_protection(self, branch: str) -> Protection | None:
        """Return the branch's protection rule that is not a ruleset, if any."""
        return next((rule for rule in self.protections_of(branch) if not rule.ruleset), None)

    def has_merge_queue(self, branch: str) -> bool:
        """Tell whether a rule gives the branch a merge queue."""
        return any(rule.merge_queue for rule in self.protections_of(branch))

    @locked
    def fork(self, owner: str) -> Repository:
        """Fork it to an account, on which the App is not installed."""
        return self.world.create_repository(
            f"{owner}/{self.name}",
            private=self.private,
            default_branch=self.default_branch,
            parent=self,
            install=False,
        )

    @locked
    def rename(self, name: str, *, user: str = AUTHOR) -> None:
        """Rename it. The old name leads here until another repository takes it."""
        self.world.claim_name(f"{self.owner.login}/{name}", self)
        changes = {"repository": {"name": {"from": self.name}}}
        self.name = name
        self.world.webhooks.emit("repository", self, user, lambda: {"action": "renamed", "changes": changes})

    @locked
    def delete(self) -> None:
        """Delete it, and free its names."""
        self.deleted = True
        self.world.repositories.remove(self)
        self.world.names = {name: held for name, held in self.world.names.items() if held is not self}

    def import_history(self, source: Path) -> None:
        """Borrow a git directory's objects, and start the default branch at its `HEAD`."""
        self.git.borrow(source)
        self.branches[self.default_branch] = run_git(source, "rev-parse", "HEAD").stdout.decode().strip()

    @locked
    def clone(self, directory: Path, branch: str | None = None) -> Path:
        """Check out a working copy, whose `origin` holds the branches as they are now."""
        origin = self.world.store.directory.parent / f"{self.id}.git"
        make_bare(origin, self.world.store.directory, self.default_branch, self.refs())
        checked_out = f"--branch={branch or self.default_branch}"
        run_git(origin, "clone", "--quiet", "--shared", checked_out, str(origin), str(directory.resolve()))
        return directory
