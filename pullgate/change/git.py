"""Reads changes from a repository on this machine, which is never written to.

The repository itself is asked only for names and ancestry. Its objects are read through an `ObjectStore`.
"""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pullgate.change.commits import read_commits
from pullgate.change.index import Index
from pullgate.change.model import Change, PathFilter, no_path
from pullgate.change.objects import ObjectStore
from pullgate.change.process import GitError, run_git
from pullgate.change.reading import ChangeReader
from pullgate.change.snapshot import Snapshot

_DEFAULT_BASES = ("origin/HEAD", "origin/main", "origin/master", "refs/heads/main", "refs/heads/master")


class NoRepository(GitError):
    """Says that a folder is not inside a git repository."""

    code = "no_repository"


class LoggedCommit(Struct, frozen=True):
    """Names a commit that is not a merge."""

    sha: str
    parent: str
    """The empty tree for a first commit."""
    subject: str


class Layout(Struct, frozen=True):
    """Says where a repository keeps its parts."""

    git_directory: Path
    objects: Path
    index: Path
    work_tree: Path | None
    object_format: str
    shallow: bool


class Repository:
    """Reads one local repository. Methods that take a commit want an id from `resolve`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.empty_tree = hashlib.new(layout.object_format, b"tree 0\0", usedforsecurity=False).hexdigest()
        self._store = ObjectStore([layout.objects], layout.object_format)
        self._resolved: dict[str, str | None] = {}
        self._environment = os.environ | {
            "GIT_DIR": str(layout.git_directory),
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_ALLOW_PROTOCOL": "",
        }

    @cached_property
    def name(self) -> str:
        """Return the last part of the origin's address or, without an origin, the name of the folder."""
        try:
            location = self._git("config", "remote.origin.url").strip()
        except GitError:
            location = str(self.layout.work_tree or self.layout.git_directory)
        return location.rstrip("/").rpartition("/")[2].removesuffix(".git")

    def resolve(self, revision: str) -> str:
        """Return a commit's id. The empty tree stands for itself, and for the HEAD of a new repository."""
        commit = self._first_of([revision])
        if commit:
            return commit
        if revision in ("HEAD", self.empty_tree):
            return self.empty_tree
        raise GitError(f"There is no commit `{revision}` here.", "Check the spelling, or `git fetch` it.")

    def default_branch(self) -> str | None:
        """Return the tip of the branch that a pull request would go to, or None if this clone has none."""
        return self._first_of(_DEFAULT_BASES)

    def default_base(self) -> str:
        """Return the tip of the default branch, or HEAD if there is none."""
        return self.default_branch() or self.resolve("HEAD")

    def merge_heads(self) -> list[str]:
        """Return the commits that an unfinished merge is bringing into HEAD."""
        try:
            names = (self.layout.git_directory / "MERGE_HEAD").read_text().split()
        except FileNotFoundError:
            # Git runs the pre-merge-commit hook before it writes that file, with GITHEAD_<id> variables set.
            names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
        return [commit for name in names if (commit := self._first_of([name]))]

    def merge_base(self, base: str, head: str, *merged: str) -> str:
        """Return the last commit that `base` shares with `head`, once `merged` are merged into that."""
        if base == head:
            return base
        if self.empty_tree in (base, head):
            return self.empty_tree
        try:
            return self._git("merge-base", base, head, *merged).strip()
        except GitError:
            hint = "Run `git fetch --unshallow`." if self.layout.shallow else "Name another base with --base."
            raise GitError(f"{base[:12]} and {head[:12]} have no commit in common.", hint) from None

    def snapshot(self, revision: str) -> Snapshot:
        """Return the files of a commit or tree."""
        return Snapshot(self._store, revision)

    def files_at(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Read those of `paths` that exist in a commit."""
        return self.snapshot(commit).read_many(paths)

    def between(self, base: str, head: str, ignored: PathFilter = no_path) -> Change:
        """Return what a pull request from `head` into `base` would show."""
        start = self.merge_base(base, head)
        return self._read(start, head, base, self._commits_since(base, start, head), ignored)

    def uncommitted(self, base: str, *, staged: bool, ignored: PathFilter = no_path) -> Change:
        """Compare the index, or the work tree with its untracked files, with its merge base with `base`."""
        if self.layout.work_tree is None:
            raise GitError("There is no work tree here.", "Name two commits with --base and --head.")
        head = self.resolve("HEAD")
        index = Index(self.layout.work_tree, self.layout.index, self._environment, self._store)
        unstaged = {} if staged else {file.path: file for file in index.add_work_tree(ignored)}
        start = self.merge_base(base, head, *self.merge_heads())
        change = self._read(start, index.write_tree(), base, self._commits_since(base, start, head), ignored)
        files = [file for file in change.files if file.path not in unstaged]
        return replace(change, files=(*files, *unstaged.values()))

    def log(self, head: str, count: int) -> list[LoggedCommit]:
        """List the last non-merge commits, newest first, without those whose parent a shallow clone lacks."""
        options = ("--no-merges", f"--max-count={count}", "--encoding=UTF-8", "--format=%H %P %s")
        commits = []
        for line in self._git("rev-list", *options, head, "--").split("\n")[1::2]:
            sha, parent, subject = line.split(" ", 2)
            is_cut_off = not parent and read_commits(self._store, [sha])[sha].parents
            if not is_cut_off:
                commits.append(LoggedCommit(sha, parent or self.empty_tree, subject))
        return commits

    def change_of(self, commit: LoggedCommit, ignored: PathFilter = no_path) -> Change:
        """Return what one commit changed."""
        return self._read(commit.parent, commit.sha, commit.parent, [commit.sha], ignored)

    def _read(self, old: str, new: str, base_tip: str, shas: list[str], ignored: PathFilter) -> Change:
        snapshots = self.snapshot(old), self.snapshot(new), self.snapshot(base_tip)
        commits = list(read_commits(self._store, shas).values())
        try:
            return ChangeReader(*snapshots, commits, ignored).read()
        except GitError:
            # A shallow or treeless clone may lack what the commits need. They are then counted as unread.
            return replace(ChangeReader(*snapshots, (), ignored).read(), history_unread=len(commits))

    def _git(self, *arguments: str, stdin: bytes = b"") -> str:
        output = run_git(self.layout.git_directory, self._environment, *arguments, stdin=stdin)
        return output.decode(errors="replace")

    def _first_of(self, revisions: Sequence[str]) -> str | None:
        """Return the id of the first revision that names a commit."""
        # HEAD is resolved along with the first question, so it names one commit for the whole review.
        unknown = [name for name in (*revisions, "HEAD") if name not in self._resolved and "\n" not in name]
        if unknown:
            # On standard input, a revision can't pass for an option.
            request = os.fsencode("".join(f"{name}^{{commit}}\n" for name in unknown))
            answers = self._git("cat-file", "--batch-check=%(objectname)", stdin=request).split("\n")
            for name, answer in zip(unknown, answers, strict=False):
                self._resolved[name] = answer if answer.isalnum() else None
        return next(filter(None, map(self._resolved.get, revisions)), None)

    def _commits_since(self, base: str, merge_base: str, head: str) -> list[str]:
        if head in (base, self.empty_tree):
            return []
        # Git walks by date, and from a base whose commits are backdated it may never reach the merge base.
        excluded = (f"^{base}", f"^{merge_base}")
        return self._git("rev-list", "--topo-order", "--reverse", head, *excluded, "--").split()


def open_repository(directory: Path) -> Repository:
    """Open the repository that holds `directory`, bare or not."""
    return Repository(locate(directory))


def locate(directory: Path) -> Layout:
    """Find the parts of the repository that holds `directory`, or raise `NoRepository`."""
    paths = ("--path-format=absolute", "--git-dir", "--git-path", "objects", "--git-path", "index")
    facts = ("--show-object-format", "--is-shallow-repository", "--is-inside-work-tree", "--show-cdup")
    try:
        answer = os.fsdecode(run_git(directory, os.environ, "rev-parse", *paths, *facts))
    except GitError as error:
        hint = error.hint or "Run this in a repository, or name one with -C."
        raise NoRepository(
            f"Can't read a repository at {directory.absolute()}: {error.message}.", hint
        ) from None
    git_directory, objects, index, object_format, shallow, inside, way_up, *_ = answer.split("\n")
    work_tree = (directory / way_up).resolve() if inside == "true" else None
    return Layout(
        Path(git_directory), Path(objects), Path(index), work_tree, object_format, shallow == "true"
    )
