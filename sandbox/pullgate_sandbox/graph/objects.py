"""Resolves git objects, and the statuses and checks on commits."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from pullgate_sandbox.errors import Json
from pullgate_sandbox.git import history
from pullgate_sandbox.graph.schema import Problem, Viewer, resolves
from pullgate_sandbox.model.checks import CheckRun, CheckSuite, Status, worst_state
from pullgate_sandbox.model.merging import required_checks
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.shapes.commits import object_id

MOST_TEXT_BYTES = 512_000
BINARY_PROBE_BYTES = 8000


@dataclass(frozen=True, slots=True)
class GitObject:
    repository: Repository
    oid: str
    path: str = ""

    @property
    def id(self) -> str:
        return object_id(self.repository, self.oid)


class Blob(GitObject):
    @property
    def byte_size(self) -> int:
        return self.repository.git.size(self.oid)

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.repository.git.blob(self.oid)[:BINARY_PROBE_BYTES]

    @property
    def is_truncated(self) -> bool:
        return not self.is_binary and self.byte_size > MOST_TEXT_BYTES

    @property
    def text(self) -> str | None:
        content = self.repository.git.blob(self.oid)[:MOST_TEXT_BYTES]
        return None if self.is_binary else content.decode(errors="replace")


class Tree(GitObject):
    @property
    def entries(self) -> list["TreeEntry"]:
        children = self.repository.git.tree(self.oid).items()
        return [
            TreeEntry(self.repository, posixpath.join(self.path, name), entry) for name, entry in children
        ]


class Commit(GitObject):
    @property
    def content(self) -> history.Commit:
        return self.repository.git.commit(self.oid)


@dataclass(frozen=True, slots=True)
class TreeEntry:
    repository: Repository
    path: str
    entry: history.Entry


def git_object(repository: Repository, oid: str | None, path: str = "") -> GitObject | None:
    kind = {"blob": Blob, "tree": Tree, "commit": Commit}.get(repository.git.kind(oid or "") or "")
    return kind(repository, oid, path) if kind and oid else None


def _file(commit: Commit, viewer: Viewer, path: str) -> TreeEntry:
    viewer.require(commit.repository, "contents:read")
    if not (entry := commit.repository.git.entry(commit.content.tree, path)):
        raise Problem("NOT_FOUND", f"Could not resolve file for path '{path}'.")
    return TreeEntry(commit.repository, path, entry)


def _tree(commit: Commit, viewer: Viewer) -> Tree:
    viewer.require(commit.repository, "contents:read")
    return Tree(commit.repository, commit.content.tree)


def _status(commit: Commit, viewer: Viewer) -> Json | None:
    viewer.require(commit.repository, "statuses:read")
    statuses = commit.repository.checks.latest_statuses(commit.oid)
    return {"state": worst_state(statuses), "contexts": statuses} if statuses else None


def rollup(commit: Commit, viewer: Viewer) -> Json | None:
    viewer.require(commit.repository, "contents:read")
    results = commit.repository.checks.rollup(commit.oid)
    return {"state": worst_state(results), "results": results} if results else None


def _readable(result: Status | CheckRun, viewer: Viewer) -> Status | CheckRun | Exception:
    """graphql-core turns an exception in a list into a null beside an error."""
    permission = "statuses:read" if isinstance(result, Status) else "checks:read"
    viewer.permissions.add(permission)
    return result if viewer.token.allows(result.repository, permission) else viewer.token.refusal(permission)


def _associated(commit: Commit, viewer: Viewer) -> Sequence[PullRequest]:
    viewer.require(commit.repository, "pull_requests:read")
    return commit.repository.pulls_with(commit.oid)


def _is_required(result: Status | CheckRun, viewer: Viewer, pull_request_number: int = 0) -> bool:
    return result.context.lower() in map(
        str.lower, required_checks(result.repository.pull(pull_request_number))
    )


def _workflow_run(suite: CheckSuite, viewer: Viewer) -> Json | None:
    if suite.app is not viewer.world.actions_app:
        return None
    viewer.require(suite.repository, "actions:read")
    url = f"{suite.repository.html_url}/actions/runs/{suite.id}"
    return {"databaseId": suite.id, "url": url, "workflow": {"name": "CI"}}


resolves(
    "TreeEntry",
    name=lambda item, _: posixpath.basename(item.path),
    oid=lambda item, _: item.entry.oid,
    mode=lambda item, _: int(item.entry.mode, 8),
    type=lambda item, _: item.entry.kind,
    size=lambda item, _: item.repository.git.size(item.entry.oid) if item.entry.kind == "blob" else 0,
    object=lambda item, _: (
        None if item.entry.kind == "commit" else git_object(item.repository, item.entry.oid, item.path)
    ),
)
resolves(
    "Commit",
    url=lambda commit, _: f"{commit.repository.html_url}/commit/{commit.oid}",
    message=lambda commit, _: commit.content.message,
    messageHeadline=lambda commit, _: commit.content.message.partition("\n")[0],
    authoredDate=lambda commit, _: commit.content.author.time,
    committedDate=lambda commit, _: commit.content.committer.time,
    authoredByCommitter=lambda commit, _: commit.content.author.email == commit.content.committer.email,
    author=lambda commit, _: commit.content.author,
    committer=lambda commit, _: commit.content.committer,
    parents=lambda commit, _: [Commit(commit.repository, sha) for sha in commit.content.parents],
    tree=_tree,
    file=_file,
    status=_status,
    statusCheckRollup=rollup,
    associatedPullRequests=_associated,
)
resolves(
    "GitActor",
    date=lambda signature, _: signature.time,
    user=lambda signature, viewer: viewer.world.user_by_email(signature.email),
)
resolves(
    "Status",
    context=lambda status, _, name: next(
        (each for each in status["contexts"] if each.context.lower() == name.lower()), None
    ),
)
resolves(
    "StatusCheckRollup", contexts=lambda found, viewer: [_readable(each, viewer) for each in found["results"]]
)
resolves("StatusContext", "CheckRun", isRequired=_is_required)
resolves("CheckRun", startedAt=lambda run, _: run.created_at, checkSuite=lambda run, _: run.suite)
resolves("CheckSuite", workflowRun=_workflow_run)
resolves(
    "CheckAnnotation",
    annotationLevel=lambda note, _: note["annotation_level"],
    rawDetails=lambda note, _: note.get("raw_details"),
    location=lambda note, _: {
        end: {"line": note[f"{end}_line"], "column": note.get(f"{end}_column")} for end in ("start", "end")
    },
)
