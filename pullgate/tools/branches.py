"""Names of branches, and the branches that agents may not write to."""

import re
from typing import Any

from pullgate.approvals.policy import NotAllowed
from pullgate.github.errors import Forbidden, NotFound
from pullgate.tools.call import BadArguments
from pullgate.tools.repository_reads import Tip, tip_of

# git-check-ref-format, and names that git or GitHub would take for something else.
_MALFORMED = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|\.lock(?:/|$)|^[/-]|[/.]$"
    r"|^(?:@|HEAD|[0-9a-f]{40})$|^(?:refs|heads|tags)/",
    re.IGNORECASE,
)
_GUARDING_RULES = {"creation", "update", "pull_request", "merge_queue", "required_status_checks"}


def check_name(branch: str) -> None:
    if _MALFORMED.search(branch) or not branch.isprintable():
        raise BadArguments(f"{branch!r} is not a branch name.", "Give the short name, such as fix/typo.")


async def existing_tip(get: Any, branch: str, hint: str = "") -> Tip:
    check_name(branch)
    if (tip := await tip_of(get, branch)) is None:
        raise NotFound(f"GitHub has no branch {branch} in this repository.", hint)
    return tip


async def rules_of(get: Any, branch: str) -> list[Any]:
    """What rulesets say of a branch, which need not exist. Some plans and servers have none."""
    try:
        return list(await get("/rules/branches{/name*}?per_page=100", name=branch.split("/")))
    except (NotFound, Forbidden):
        return []


async def writable_tip(get: Any, branch: str, default_branch: str) -> Tip | None:
    """Where a branch is, or None if it is new. Raises for one that agents may not change."""
    check_name(branch)
    hint = "Push to a branch of your own, and open a pull request."
    if branch.lower() == default_branch.lower():
        raise NotAllowed(f"{branch} is the default branch.", hint)
    tip = await tip_of(get, branch)
    guarded = _GUARDING_RULES & {rule["type"] for rule in await rules_of(get, branch)}
    if guarded or (tip and tip.protected) or branch.lower().startswith("gh-readonly-queue/"):
        raise NotAllowed(f"{branch} is a protected branch.", hint)
    return tip
