"""Declares a pull request as GitHub has it now, including all that Pullgate has posted on it."""

from typing import Literal

from msgspec import Struct

GateState = Literal["pending", "success", "failure", "error"]


class Comment(Struct, frozen=True, kw_only=True):
    """Describes a comment in the conversation or in a review thread."""

    id: int
    node_id: str
    url: str
    body: str
    author: str
    """A bot's login ends in `[bot]`."""
    created_at: str
    editor: str | None = None
    """Who edited it last, if anyone did."""
    mine: bool = False
    own_reactions: frozenset[str] = frozenset()
    """Our reactions to it, by their REST names, as far as they are known."""

    @property
    def acknowledged(self) -> bool:
        """Tell whether we are known to have answered it, with a thumbs-up or a confused face."""
        return not self.own_reactions.isdisjoint(("+1", "confused"))

    def says(self, text: str | None) -> bool:
        """Tell whether the comment has this text, whatever its line endings."""
        return self.body.replace("\r\n", "\n") == text


class Thread(Struct, frozen=True):
    """Describes a review thread on a line of the diff."""

    node_id: str
    resolved: bool
    path: str
    line: int | None
    """None once the line has changed."""
    comments: tuple[Comment, ...]


class Gate(Struct, frozen=True, kw_only=True):
    """Describes a commit status or a check run."""

    state: GateState
    description: str
    url: str = ""
    kind: Literal["status", "check-run"] = "status"
    name: str = ""
    at: str = ""
    author: str = ""
    run_id: int = 0
    conclusion: str = ""
    """A finished check run's own word, which `state` simplifies."""


class CommitState(Struct, frozen=True):
    """Describes a commit's statuses and check runs, and the pull requests that end in it."""

    sha: str
    gates: tuple[Gate, ...]
    """The latest status of each context, and the latest check run of each name."""
    open_pulls: tuple[int, ...]
    """The open pull requests whose head this is."""
    more_pulls: bool = False
    """The repository has too many open ones to be sure that no fork's is missing from those."""
    hides_check_runs: bool = False
    """The commit has check runs that the token may not read."""


class ConfigFiles(Struct, frozen=True):
    """Holds the settings files, by path, of the base branch and of the owner's `.github` repository."""

    repository: dict[str, bytes]
    owner: dict[str, bytes]
    is_owners: bool = False
    """Whether the repository is itself the owner's `.github`."""
    owner_repository: Literal["read", "missing", "unknown"] = "read"
    """`unknown` says that the owner's `.github` is missing, or else private and out of reach."""


class Pull(Struct, frozen=True, kw_only=True):
    """Holds all that one query tells of a pull request."""

    repo: str
    repo_id: int
    number: int
    url: str
    title: str
    body: str = ""
    is_open: bool
    draft: bool
    author: str
    foreign_branch: bool
    """Its branch is in a fork that isn't the author's, so somebody else decides what it holds."""
    labels: tuple[str, ...]
    head: CommitState
    head_repo: str
    """Empty where the branch is in a fork that is deleted, or hidden from us."""
    head_ref: str
    commit_count: int
    base_ref: str
    base_tip: str
    config_files: ConfigFiles
    comments: tuple[Comment, ...]
    threads: tuple[Thread, ...]
    review_texts: tuple[str, ...]
    """Of our own reviews."""
    viewer: str
    """Our own login."""


class MergeGroup(Struct, frozen=True):
    """Names the commit that a merge queue has made, and the base that it was made on."""

    head_sha: str
    head_ref: str
    base_sha: str
    base_ref: str
