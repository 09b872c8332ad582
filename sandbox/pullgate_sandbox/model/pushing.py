"""Checks what GitHub checks when a token, and not a test, moves a branch."""

import re

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token

WORKFLOWS = ".github/workflows/"


class WorkflowRefusal(Refusal):
    """Refuses a change to the workflow at `path`. The API and git each word this in their own way."""

    def __init__(self, path: str, refusal: Refusal) -> None:
        super().__init__(refusal.status, refusal.message, headers=refusal.headers)
        self.path = path


def check_path(token: Token, repository: Repository, path: str, needed: set[str]) -> None:
    """`needed` collects the permissions that were asked for."""
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\0" in path:
        raise Refusal(422, "tree.path contains a malformed path component")
    if path.startswith(WORKFLOWS):
        needed.add("workflows:write")
        if not token.allows(repository, "workflows:write"):
            raise WorkflowRefusal(path, token.refusal("workflows:write"))


def push(
    token: Token, repository: Repository, branch: str, sha: str, needed: set[str], *, force: bool = False
) -> None:
    """Move a branch, if the token and the branch's rules allow it."""
    check_push(token, repository, branch, sha, needed, force=force)
    repository.set_branch(branch, sha, user=token.actor.login)


def check_push(
    token: Token, repository: Repository, branch: str, sha: str, needed: set[str], *, force: bool
) -> None:
    """Raise `Refusal` unless the token may move the branch to this commit."""
    git, tip, rules = repository.git, repository.branches.get(branch), repository.protections_of(branch)
    if tip and git.merge_base(tip, sha) != tip:
        if not force:
            raise Refusal(422, "Update is not a fast forward")
        if any(not rule.name_pattern for rule in rules):
            raise Refusal(422, "Cannot force-push to this protected branch")
    if tip and any(rule.checks or rule.approvals or rule.merge_queue for rule in rules):
        raise Refusal(422, "Changes must be made through a pull request.")
    if not tip and any(rule.name_pattern and not re.search(rule.name_pattern, branch) for rule in rules):
        raise Refusal(422, "Repository rule violations found\n\nBranch name must match a given regex pattern")
    start = tip or repository.resolve("HEAD")
    if start and not tip:
        # A new branch's workflows are compared with the default branch's present ones.
        for file in git.diff(start, sha):
            if file.status != "removed":
                check_path(token, repository, file.path, needed)
    for file in git.diff(git.merge_base(start, sha) if start else None, sha):
        if not _is_known_workflow(repository, sha, file.path):
            check_path(token, repository, file.path, needed)


def _is_known_workflow(repository: Repository, sha: str, path: str) -> bool:
    """Tell whether the default branch has this very workflow, so that merging it in takes no permission."""
    if not path.startswith(WORKFLOWS) or not repository.resolve("HEAD"):
        return False
    content = repository.read(sha, path)
    return content is not None and content == repository.read("HEAD", path)
