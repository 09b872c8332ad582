"""What git says of the branch that is checked out. Nothing here commits, fetches or pushes."""

import base64
import os
from pathlib import Path
from typing import Any

from pullgate.change.process import GitError, run_git
from pullgate.github.names import Repo

_MODES = {"100644": False, "100755": True}
_SEARCHED_COMMITS = 1000


def origin_of(directory: Path) -> str:
    try:
        url = run_git(directory, os.environ, "remote", "get-url", "origin").decode(errors="replace")
    except GitError:
        return ""
    return str(Repo.of_remote(url) or "")


class LocalBranch:
    def __init__(self, directory: Path, base: str | None = None) -> None:
        from pullgate.change.git import locate  # Most commands want only `origin_of`.

        self._directory = locate(directory).work_tree or directory
        self.name = self._try("symbolic-ref", "--short", "HEAD")
        if not self.name:
            raise GitError("No branch is checked out.", "Make one with `git switch -c NAME`.")
        self.head = self._git("rev-parse", "--verify", "HEAD^{commit}")
        remote_default = self._try("symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix(
            "origin/"
        )
        self.base = base or remote_default or None
        names = [self.base] if self.base else ["main", "master"]
        refs = [f"{place}/{name}" for name in names for place in ("refs/remotes/origin", "refs/heads")]
        self.fork_point = next(filter(None, map(self._merge_base, refs)), "")

    @property
    def pushed(self) -> str:
        """The last commit that git knows the remote branch to have; empty if it knows no such branch."""
        return self._merge_base(f"refs/remotes/origin/{self.name}")

    @property
    def has_uncommitted_work(self) -> bool:
        return bool(self._git("--no-optional-locks", "status", "--porcelain"))

    def messages_since(self, commit: str) -> list[str]:
        """The oldest first."""
        span = [f"{commit}..{self.head}"] if commit else ["-1", self.head]
        log = self._git(
            "log", "--reverse", "--no-merges", "--no-show-signature", "-z", "--format=%B", *span, "--"
        )
        return [message.strip() for message in log.split("\0") if message.strip()]

    @property
    def title(self) -> str:
        return next(iter(self.messages_since(self.fork_point)), self.name).splitlines()[0][:256]

    def commit_like(self, tip: Any) -> str:
        """The local commit with the files of GitHub's tip. One that commit_push made has another id."""
        log = self._git("rev-list", f"--max-count={_SEARCHED_COMMITS}", "--format=%H %T", self.head, "--")
        commits = [line.split() for line in log.splitlines()[1::2]]
        return next((sha for sha, tree in commits if tree == tip["tree"]), "")

    def files_since(self, commit: str) -> list[dict[str, Any]]:
        """As commit_push takes them."""
        fields = self._raw("diff-tree", "-r", "-z", "--no-renames", commit, self.head).split(b"\0")[:-1]
        files: list[dict[str, Any]] = []
        for header, name in zip(fields[::2], fields[1::2], strict=True):
            path, (_, mode, _, blob, status) = os.fsdecode(name), header.decode().split()
            if status == "D":
                files.append({"path": path, "delete": True})
            elif mode in _MODES:
                files.append({"path": path, "executable": _MODES[mode], **self._content(blob)})
            else:
                raise GitError(f"{path} is a symlink or a submodule.", "Only files can be pushed this way.")
        return files

    def summary(self) -> str:
        """For the pr-create prompt."""
        unpushed = len(self.messages_since(self.pushed)) if self.pushed else "all"
        return (
            f"From git: head `{self.name}`; base `{self.base or 'the default branch'}`; "
            f"title `{self.title}`; commits not known to be pushed: {unpushed}; "
            f"uncommitted work: {'yes' if self.has_uncommitted_work else 'none'}."
        )

    def _content(self, blob: str) -> dict[str, str]:
        content = self._raw("cat-file", "blob", blob)
        try:
            return {"content": content.decode()}
        except UnicodeDecodeError:
            return {"content": base64.b64encode(content).decode(), "encoding": "base64"}

    def _merge_base(self, ref: str) -> str:
        return self._try("merge-base", ref, self.head)

    def _raw(self, *arguments: str) -> bytes:
        return run_git(self._directory, os.environ, *arguments)

    def _git(self, *arguments: str) -> str:
        return self._raw(*arguments).decode(errors="replace").strip()

    def _try(self, *arguments: str) -> str:
        try:
            return self._git(*arguments)
        except GitError:
            return ""
