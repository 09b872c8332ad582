"""Declares pr_merge, which merges the head that was approved and may then delete its branch."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pullgate.agents.approvals.execution import Execution, Stale
from pullgate.agents.approvals.footprint import footprint_on
from pullgate.agents.approvals.model import Conflict, Outcome
from pullgate.agents.approvals.outcomes import Step, explain
from pullgate.agents.approvals.policy import NotAllowed
from pullgate.agents.approvals.preview import Check, Fact, Text
from pullgate.agents.approvals.proposal import Proposal
from pullgate.agents.approvals.store.approval_steps import Effect
from pullgate.agents.repository import Repository
from pullgate.agents.tools.branches import existing_tip, rules_of, tip_of, writable_tip
from pullgate.agents.tools.call import BadArguments, Call
from pullgate.agents.tools.declaration import MAX_BODY, PullRef, Title, Tool, Write, WriteArguments
from pullgate.agents.tools.issues.reads import author_of
from pullgate.agents.tools.issues.writes import subject_fact
from pullgate.agents.tools.pulls.create import open_pulls_from
from pullgate.agents.tools.pulls.merge_diff import add_whole_diff
from pullgate.agents.tools.pulls.merge_queue import enqueue
from pullgate.agents.tools.pulls.merge_rules import (
    MergeReadiness,
    read_readiness,
    refuse_hopeless_merge,
    required_checks,
    unmet_rules_warning,
)
from pullgate.agents.tools.pulls.reads import pull_at
from pullgate.agents.tools.pulls.view import is_from_fork, list_checks, open_pull_entry, shown
from pullgate.fix_ci.checks import CheckListing
from pullgate.github.client import GitHub
from pullgate.github.errors import Refused, Unavailable
from pullgate.github.pull import Pull
from pullgate.review.config.base import base_config
from pullgate.wording import counted, listed

Method = Literal["merge", "squash", "rebase"]
_ALLOW_SETTINGS: dict[Method, str] = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}
_IN_THE_WAY = "A protection rule, a conflict or draft status stands in the way. Ask again once it doesn't."


class MergeArguments(WriteArguments, frozen=True):
    """Names the pull request, and says how to merge it."""

    pr: PullRef
    method: Annotated[Method | None, Meta(description="Else the first allowed of merge, squash, rebase")] = (
        None
    )
    commit_title: Title | None = None
    commit_message: Annotated[str, Meta(max_length=MAX_BODY)] | None = None
    delete_branch: bool = False


class Merge(Struct, frozen=True):
    """Freezes the head, the base, the method and the branch to delete."""

    number: int
    head_sha: str
    base: str
    method: Method
    delete: str | None
    queue: bool = False
    """It enters the base's merge queue, which chooses the method itself."""


async def _prepare(call: Call, arguments: MergeArguments) -> Proposal[Merge]:
    repository, number = await call.pull(arguments.repo, arguments.pr)
    entry = await open_pull_entry(repository, number)
    pull = await pull_at(repository, number)
    if entry["head"]["sha"] != pull.head.sha:
        raise Conflict(f"#{number} has just got a new commit.", "Try again.")
    method = _choose_method(repository, arguments)
    readiness = await read_readiness(call.runtime, repository, entry)
    listing = await list_checks(repository.github, repository.repo, pull.head.sha)
    failed_checks, awaited_checks = await _unmet_checks(repository, pull.base_ref, listing)
    refuse_hopeless_merge(entry, readiness, failed_checks)
    reason_to_keep = ""
    if readiness.has_queue:
        if arguments.commit_title or arguments.commit_message:
            raise BadArguments(f"{pull.base_ref} has a merge queue, which words the commit.", "Give no text.")
        reason_to_keep = "the queue still needs it"
    elif arguments.delete_branch:
        reason_to_keep = await _reason_to_keep(repository, entry)
    delete = entry["head"]["ref"] if arguments.delete_branch and not reason_to_keep else None
    checks = [shown(check) for check in listing.checks]
    verdict, passed = _verdict(repository, pull)
    size = f"{counted(entry['commits'], 'commit')}, {counted(entry['changed_files'], 'file')}"
    proposal = Proposal(
        title=f"Merge #{number} into {pull.base_ref}: {entry['title']}",
        target=Merge(number, pull.head.sha, pull.base_ref, method, delete, readiness.has_queue),
        # GitHub closes the issues that a pull request fixes with the token that merges it.
        permissions={"contents": "write", "issues": "write"},
        facts=[
            subject_fact(entry),
            Fact("Author", author_of(entry)),
            Fact("Head", f"{pull.head.sha} ({entry['head']['label']})"),
            Fact("Base", pull.base_ref),
            Fact(
                "Change", f"{size}, +{entry['additions']} -{entry['deletions']}", f"{entry['html_url']}/files"
            ),
            Fact("Method", "the merge queue, by its own settings" if readiness.has_queue else method),
            Fact("Pullgate's verdict", verdict),
            Fact("Approved by", ", ".join(readiness.approvers) or "nobody"),
        ],
        texts=[
            Text("Commit title", arguments.commit_title or "", markdown=False),
            Text("Commit message", arguments.commit_message or "", markdown=False),
        ],
        checks=checks,
        footprint=footprint_on(entry),
    )
    if readiness.has_queue:
        proposal.permissions = {"contents": "write", "pull_requests": "write"}
    if arguments.delete_branch:
        proposal.facts.append(Fact("Delete branch", delete or f"no: {reason_to_keep}"))
    await add_whole_diff(call.runtime, repository, pull, proposal)
    if not passed:
        proposal.warnings.append("Pullgate has not passed this commit.")
    proposal.warnings += _check_warnings(checks, listing.warning) + _rule_warnings(readiness, awaited_checks)
    return proposal


def _choose_method(repository: Repository, arguments: MergeArguments) -> Method:
    allowed = [method for method, setting in _ALLOW_SETTINGS.items() if repository.details.get(setting, True)]
    method = arguments.method or allowed[0]
    if method not in allowed:
        raise Refused(
            f"{repository.repo} doesn't allow the method {method}.", f"It allows {', '.join(allowed)}."
        )
    if method == "rebase" and (arguments.commit_title or arguments.commit_message):
        raise BadArguments("A rebase keeps each commit's own message.", "Give none, or use another method.")
    return method


def _check_warnings(checks: list[Check], unread_checks: str) -> list[str]:
    warnings = []
    unfinished = [check.name for check in checks if check.state in ("failure", "pending")]
    if unfinished:
        warnings.append(f"Checks have failed or are unfinished: {listed(unfinished, 10)}.")
    if unread_checks:
        warnings.append(unread_checks)
    return warnings


def _rule_warnings(readiness: MergeReadiness, awaited_checks: list[str]) -> list[str]:
    warnings = []
    if readiness.requesting_changes:
        warnings.append(f"Changes were requested by {', '.join(readiness.requesting_changes)}.")
    if readiness.approving_owners:
        warnings.append("An approving review by the owner of the agent that opened this is not counted.")
    if readiness.is_blocked:
        warnings.append(unmet_rules_warning(readiness, awaited_checks))
    return warnings


async def _unmet_checks(
    repository: Repository, base: str, listing: CheckListing
) -> tuple[list[str], list[str]]:
    """Name the required checks that have failed, and those that are unfinished or have not started."""
    failed, awaited = [], []
    for name in await required_checks(repository, base):
        states = {check.state for check in listing.checks if check.name.lower() == name.lower()}
        if states == {"failure"}:
            failed.append(name)
        elif states != {"success"}:
            awaited.append(name)
    return failed, awaited


def _verdict(repository: Repository, pull: Pull) -> tuple[str, bool]:
    """Describe Pullgate's verdict and say if it passed. A namesake status by somebody else doesn't count."""
    name = base_config(pull.config_files, repository.github.settings).config.gate.name.lower()
    for gate in pull.head.gates:
        if (gate.name.lower(), gate.author) == (name, pull.viewer):
            return f"{gate.state}: {gate.description}", gate.state == "success"
    return "none on this commit", False


async def _reason_to_keep(repository: Repository, entry: Any) -> str:
    """Say why the head branch must not be deleted, or return an empty string if it may be."""
    branch = entry["head"]["ref"]
    if is_from_fork(entry):
        return "it belongs to a fork"
    try:
        tip = await writable_tip(repository, branch)
    except NotAllowed:
        return "it is the default branch or a protected one"
    if any(rule["type"] == "deletion" for rule in await rules_of(repository, branch)):
        return "a ruleset keeps it from being deleted"
    if tip is None or tip.sha != entry["head"]["sha"]:
        return "it has newer commits" if tip else "it is gone already"
    users = await repository.get("/pulls?state=open{&base}", base=branch)
    users += await open_pulls_from(repository, branch)
    others = [each["number"] for each in users if each["number"] != entry["number"]]
    return f"#{others[0]} uses it" if others else ""


async def _check_unchanged(execution: Execution, _: MergeArguments, merge: Merge) -> Any:
    entry = await execution.repository.get("/pulls/{number}", number=merge.number)
    if not execution.has_sent("merge"):
        if entry["state"] != "open":
            raise Stale(f"#{merge.number} has been {'merged' if entry['merged'] else 'closed'} meanwhile.")
        # GitHub guards the head with `sha`, but not the base.
        if (entry["head"]["sha"], entry["base"]["ref"]) != (merge.head_sha, merge.base):
            raise Stale(f"#{merge.number} has a new commit or another base.")
    return entry


async def _check_approver(execution: Execution, entry: Any, merge: Merge) -> None:
    """Refuse a merge that the approver could not make themselves, since the App may bypass the rules."""
    repository = execution.repository
    readiness = await read_readiness(execution.runtime, repository, entry)
    if readiness.has_queue != merge.queue or readiness.is_queued:
        raise Stale(f"The merge queue of {merge.base} has come or gone, or holds #{merge.number} already.")
    if execution.approval.decided_as == "admin":
        return
    if readiness.is_blocked:
        raise NotAllowed(f"{execution.approval.decided_by} could not make this merge on GitHub.", _IN_THE_WAY)
    base = entry["base"]["ref"]
    if entry["mergeable_state"] != "unknown":
        return
    if (await existing_tip(repository, base)).protected or await rules_of(repository, base):
        raise Unavailable("GitHub has not yet worked out whether the protection rules are met.")


async def _merge(execution: Execution, arguments: MergeArguments, merge: Merge) -> Outcome:
    path = execution.repo.path("/pulls/{number}", number=merge.number)
    entry = await _check_unchanged(execution, arguments, merge)
    if not execution.has_sent("merge"):
        await _check_approver(execution, entry, merge)
    if merge.queue:
        return await enqueue(execution, "merge", entry, merge.head_sha)

    def effect(sha: str) -> Effect:
        return {"sha": sha, "url": entry["html_url"], "number": merge.number}

    async def send(github: GitHub) -> Effect:
        texts = {"commit_title": arguments.commit_title, "commit_message": arguments.commit_message}
        fields = {"sha": merge.head_sha, "merge_method": merge.method}
        fields |= {name: text for name, text in texts.items() if text is not None}
        return effect((await github.write("PUT", f"{path}/merge", fields))["sha"])

    async def find() -> Effect | None:
        now = await execution.repository.github.get(path)
        is_ours = now["merged"] and now["head"]["sha"] == merge.head_sha
        return effect(now["merge_commit_sha"]) if is_ours else None

    try:
        made = await execution.once("merge", send, find)
    except Refused as error:
        raise _explained(error) from None
    message = f"Merged #{merge.number} into {merge.base}."
    if merge.delete:
        message += " " + await _delete(execution, entry, merge.delete)
    return Outcome(message, url=entry["html_url"], number=merge.number, sha=made["sha"])


def _explained(error: Refused) -> Exception:
    """Turn GitHub's refusal of a merge into the error that names the way out."""
    said = error.message.lower()
    if error.status == 409:
        return Stale("A commit was pushed after the approval.")
    if "create or update workflow" in said:
        return Refused(
            "This merge would change a workflow, which Pullgate may not.", "A person has to merge it."
        )
    if error.status != 405:
        return error
    if "base branch was modified" in said:
        return Unavailable(error.summary)
    if "merge queue" in said:
        return Refused(error.summary, "Ask again, to enter the queue.")
    return Refused(error.summary, _IN_THE_WAY)


async def _delete(execution: Execution, entry: Any, branch: str) -> str:
    async def send(github: GitHub) -> Effect:
        await github.write("DELETE", execution.repo.path("/git/refs/heads{/name*}", name=branch.split("/")))
        return {}

    async def find() -> Effect | None:
        return None if await tip_of(execution.repository, branch) else {}

    if not execution.has_sent("delete branch"):
        reason = await _reason_to_keep(execution.repository, entry)
        if reason:
            return f"The branch {branch} was not deleted: {reason}."
    try:
        await execution.once("delete branch", send, find)
    except Refused as error:
        return f"The branch {branch} was not deleted. {explain(error).message}"
    return f"Deleted {branch}."


def _steps(_: MergeArguments, merge: Merge) -> dict[str, Step]:
    effect = f"added to the merge queue of {merge.base}" if merge.queue else f"merged into {merge.base}"
    planned = {"merge": Step(f"the pull request #{merge.number}", effect)}
    if merge.delete:
        planned["delete branch"] = Step(f"the branch {merge.delete}", "deleted")
    return planned


PR_MERGE = Tool(
    name="pr_merge",
    description="Ask to merge a pull request at its present head, or to enter its base's merge queue.",
    arguments=MergeArguments,
    write=Write(
        action="pr.merge",
        risk=55,
        target=Merge,
        prepare=_prepare,
        check=_check_unchanged,
        execute=_merge,
        steps=_steps,
        pins_head=True,
    ),
    destructive=True,
)
