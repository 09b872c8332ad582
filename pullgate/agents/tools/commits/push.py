"""Declares commit_push, and carries out an approved one: store the commit, then move the branch once."""

import base64
from typing import Any

from msgspec.structs import replace

from pullgate.agents import agent_traces
from pullgate.agents.approvals.execution import Execution, Stale
from pullgate.agents.approvals.model import Outcome
from pullgate.agents.approvals.ordering import commit_pushed_by
from pullgate.agents.approvals.outcomes import Step
from pullgate.agents.approvals.store.approval_steps import Effect
from pullgate.agents.repository import Repository
from pullgate.agents.tools.branches import tip_of
from pullgate.agents.tools.commits.arguments import Push, PushArguments
from pullgate.agents.tools.commits.branch_update import (
    BRANCH_STEP,
    check_branch_unchanged,
    finish_update,
    has_landed,
    update_steps,
)
from pullgate.agents.tools.commits.edits import edits_of, plain_text
from pullgate.agents.tools.commits.propose import propose_push
from pullgate.agents.tools.declaration import Tool, Write
from pullgate.change.blob_ids import blob_id
from pullgate.github.client import GitHub
from pullgate.github.errors import Forbidden, Refused


async def _check_unchanged(execution: Execution, arguments: PushArguments, push: Push) -> Push:
    """Check the branch, and return the push with the parent that it has now."""
    if push.follows:
        parent = await commit_pushed_by(execution.runtime, push.follows)
        push = replace(push, tip=parent, parent=parent)
    await check_branch_unchanged(execution, arguments.branch, push)
    return push


async def _execute(execution: Execution, arguments: PushArguments, push: Push) -> Outcome:
    push = await _check_unchanged(execution, arguments, push)
    commit = await execution.repeatable(
        "commit", lambda github: _store_commit(execution.repository, github, arguments, push)
    )
    sha, branch, approval = commit["sha"], arguments.branch, execution.approval
    url = f"{execution.repository.url}/commit/{sha}"
    try:
        await _move_branch(execution, branch, push, {"sha": sha, "url": url})
    except Refused as refusal:
        await _raise_if_stale(execution.repository, arguments, push, refusal)
        raise
    await agent_traces.note_files(
        execution.runtime, approval.key_id, approval.repo_id, branch, commit["blobs"]
    )
    return await finish_update(execution, branch, push, sha, (sha,))


async def _store_commit(
    repository: Repository, github: GitHub, arguments: PushArguments, push: Push
) -> Effect:
    """Store the blobs, the tree and the commit. Nobody sees them until a branch points at the commit."""
    edits = await repository.code.read(
        push.parent, lambda files: edits_of(files, arguments.files, arguments.patch)
    )
    entries = []
    for edit in edits:
        content = await _tree_content(repository, github, edit.new)
        entries.append({"path": edit.path, "mode": edit.mode, "type": "blob", **content})
    parent = await repository.get("/git/commits/{sha}", sha=push.parent)
    tree_fields = {"base_tree": parent["tree"]["sha"], "tree": entries}
    tree = await github.write("POST", repository.repo.path("/git/trees"), tree_fields)
    commit_fields = {"message": push.message, "tree": tree["sha"], "parents": [push.parent]}
    commit = await github.write("POST", repository.repo.path("/git/commits"), commit_fields)
    blobs = {edit.path: "" if edit.new is None else blob_id(edit.new) for edit in edits}
    return {"sha": commit["sha"], "blobs": blobs}


async def _tree_content(repository: Repository, github: GitHub, content: bytes | None) -> dict[str, Any]:
    """Return the fields that give a tree entry its content. What JSON can't carry is stored as a blob."""
    if content is None:
        return {"sha": None}
    if text := plain_text(content):
        return {"content": text}
    fields = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
    blob = await github.write("POST", repository.repo.path("/git/blobs"), fields)
    return {"sha": blob["sha"]}


async def _move_branch(execution: Execution, branch: str, push: Push, commit: Effect) -> None:
    repository, sha = execution.repository, commit["sha"]

    async def send(github: GitHub) -> Effect:
        if push.tip is None:
            path = repository.repo.path("/git/refs")
            await github.write("POST", path, {"ref": f"refs/heads/{branch}", "sha": sha})
        else:
            path = repository.repo.path("/git/refs/heads{/name*}", name=branch.split("/"))
            await github.write("PATCH", path, {"sha": sha, "force": False})
        return commit

    async def find() -> Effect | None:
        return commit if await has_landed(repository, branch, push.tip, sha) else None

    await execution.once(BRANCH_STEP, send, find)


async def _raise_if_stale(
    repository: Repository, arguments: PushArguments, push: Push, refusal: Refused
) -> None:
    """Raise `Stale` if GitHub refused the branch because the repository has moved on."""
    if "fast forward" in refusal.message or "already exists" in refusal.message:
        raise Stale(f"Somebody pushed to {arguments.branch} first.") from None
    # The same token has just stored the commit, so a 403 is not about the permission for contents.
    if push.tip is not None or not isinstance(refusal, Forbidden):
        return
    default = repository.default_branch
    default_tip = await tip_of(repository, default)
    if default_tip and default_tip.sha != push.parent:
        raise Stale(
            f"GitHub refused a new branch at {push.parent[:7]}, which is not the newest commit of {default}. "
            "It does that when their workflows differ, since Pullgate may not change workflows.",
            f"Redo the change on the newest commit of {default}, and ask again. If it has to start at "
            f"{push.parent[:7]}, have a person create the branch {arguments.branch} there first.",
        ) from None


def _steps(arguments: PushArguments, push: Push) -> dict[str, Step]:
    return update_steps(arguments.branch, push)


COMMIT_PUSH = Tool(
    name="commit_push",
    description=(
        "Ask to commit edits, whole files or a patch to a branch. It refuses default and protected "
        "branches, workflows and Pullgate's settings."
    ),
    arguments=PushArguments,
    write=Write(
        action="commit.push",
        risk=40,
        target=Push,
        prepare=propose_push,
        check=_check_unchanged,
        execute=_execute,
        steps=_steps,
        checks_itself=("files", "patch"),
    ),
    destructive=True,
)
