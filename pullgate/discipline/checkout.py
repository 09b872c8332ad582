"""What git says of a work tree. A folder that is no repository has no branch and no commit."""

import os
from pathlib import Path

from pullgate.change.process import GitError, run_git, with_config
from pullgate.discipline.ledger.events import PROJECTION_PATH


def _git(root: Path, *arguments: str) -> str:
    # A repository's configuration can name a program as its file system monitor.
    environment = with_config(os.environ, {"core.fsmonitor": "false"}) | {"GIT_OPTIONAL_LOCKS": "0"}
    try:
        return os.fsdecode(run_git(root, environment, *arguments))
    except GitError:
        return ""


def current_branch(root: Path) -> str:
    return _git(root, "branch", "--show-current").strip()


def current_commit(root: Path) -> str | None:
    return _git(root, "rev-parse", "--verify", "--quiet", "HEAD").strip() or None


def has_uncommitted_changes(root: Path) -> bool:
    """Apart from the ledger's own files."""
    return bool(_git(root, "status", "--porcelain", "--", ".", ":!.harness/features", f":!{PROJECTION_PATH}"))


def listed_files(root: Path, options: str) -> list[str]:
    return _git(root, "ls-files", "-z", *options.split()).split("\0")[:-1]
