"""What GitHub checks when a token, not a test, moves a branch."""

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token

WORKFLOWS = ".github/workflows/"


def check_path(token: Token, repository: Repository, path: str, needed: set[str]) -> None:
    """`needed` collects the permissions that were asked for."""
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\0" in path:
        raise Refusal(422, "tree.path contains a malformed path component")
    if path.startswith(WORKFLOWS):
        needed.add("workflows:write")
        token.require(repository, "workflows:write")


def push(
    token: Token, repository: Repository, branch: str, sha: str, needed: set[str], *, force: bool = False
) -> None:
    git, tip, rules = repository.git, repository.branches.get(branch), repository.protections_of(branch)
    if tip and git.merge_base(tip, sha) != tip:
        if not force:
            raise Refusal(422, "Update is not a fast forward")
        if rules:
            raise Refusal(422, "Cannot force-push to this protected branch")
    if tip and any(rule.checks or rule.approvals or rule.merge_queue for rule in rules):
        raise Refusal(422, "Changes must be made through a pull request.")
    for file in git.diff(git.merge_base(tip or repository.sha("HEAD"), sha), sha):
        check_path(token, repository, file.path, needed)
    repository.set_branch(branch, sha, user=token.actor.login)
