"""Defines a request for a write, and the states that it passes through."""

import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from pullgate.agents.approvals.footprint import Footprint
from pullgate.agents.approvals.preview import Preview, Visibility
from pullgate.agents.approvals.proposal import Editable
from pullgate.errors import PullgateError
from pullgate.settings import Action

State = Literal["pending", "approved", "done", "failed", "stale", "unknown", "denied", "expired", "cancelled"]
Permission = Literal["write", "admin"]

TRANSITIONS: dict[State, tuple[State, ...]] = {
    "pending": ("approved", "denied", "expired", "cancelled", "stale"),
    "approved": ("done", "failed", "stale", "unknown"),
    "unknown": ("done", "failed"),
}
"""Every other state is final."""
UNSETTLED = tuple(TRANSITIONS)
WAITING: tuple[State, ...] = ("pending", "approved")
BOT = "pullgate"
"""Who asks for the reviews that `review.publish: approval` holds back. No key can have this name."""


class NoSuchRequest(PullgateError):
    """The request doesn't exist, or the caller may not see it."""

    code = "not_found"

    def __init__(self) -> None:
        super().__init__("There is no such request.", "Check the id; settled requests are kept for 30 days.")


class Conflict(PullgateError):
    """The action doesn't fit the present state of the request or of its target."""

    code = "conflict"


class Outcome(Struct, frozen=True, omit_defaults=True):
    """Says how a request ended, and links to what it made."""

    message: str
    """What happened; for a denial, the reason given."""
    hint: str = ""
    url: str = ""
    number: int | None = None
    sha: str | None = None
    job_id: str | None = None


class GrantTerms(Struct, frozen=True, forbid_unknown_fields=True):
    """Limits the grant that comes with an approval."""

    seconds: Annotated[float, Meta(gt=0, le=7 * 86400, description="How long it lasts")] = 4 * 3600
    writes: Annotated[int, Meta(ge=1, le=1000, description="How many further writes it allows")] = 20


class Endorsement(Struct, frozen=True):
    """Records one person's approval of a request that takes several."""

    name: str
    identity: str


class Edit(Struct, frozen=True, kw_only=True):
    """Holds a text as the agent wrote it, and as an approver changed it. The changed one is sent."""

    label: str
    by: str
    original: str
    text: str


class Request(Struct, frozen=True, kw_only=True):
    """Holds what a listing shows: everything but the arguments and the preview, which can be large."""

    id: str
    state: State
    tool: str
    action: Action
    repo: str
    repo_id: int
    installation: int
    visibility: Visibility
    title: str
    reason: str
    """The agent's own words."""
    risk: int
    """0 to 100."""
    warning_count: int
    digest: str
    url: str
    requested_by: str
    key_id: str
    """Empty for the bot. A name can be given to a new key once its key is revoked; an id can't."""
    owner: str | None
    created_at: datetime
    expires_at: datetime
    decided_by: str | None = None
    decided_at: datetime | None = None
    decided_as: Permission | None = None
    """The access to the repository that the person had. An admin key and an operator count as `admin`."""
    decider_id: str | None = None
    """Tells apart people who decide under one name; see `deciders.identity_of`."""
    settled_by: str | None = None
    """Who said what became of a write whose outcome was unknown."""
    settler_id: str | None = None
    outcome: Outcome | None = None
    branch: str = ""
    number: int | None = None
    """The pull request or issue that it concerns."""
    grant: str | None = None
    """The grant that approved it, in which case `decided_by` gave that and has not seen the request."""
    grant_given: str | None = None
    """The grant that its approver gave with it."""
    grant_asked: GrantTerms | None = None
    """The grant that the agent would like with it."""
    grants_allowed: bool = True
    needs_person: tuple[str, ...] = ()
    """Why none of its key's grants covers it."""
    approvers_needed: int = 1
    owner_may_approve: bool = True
    endorsements: tuple[Endorsement, ...] = ()
    """Who has approved so far, where it takes several people."""


class Approval(Request, frozen=True, kw_only=True):
    """Holds a whole request, as a person sees it."""

    arguments: dict[str, Any]
    preview: Preview
    edit: Edit | None = None


class Frozen(Struct, frozen=True, omit_defaults=True):
    """Holds what the executor needs besides the arguments.

    Defaults are left out, so that a new field doesn't change the digest of a stored request.
    """

    target: Any
    """The target's state when the request was made, in the tool's own type."""
    actions: tuple[Action, ...]
    permissions: dict[str, str]
    """What the executor's token is narrowed to."""
    footprint: Footprint | None = None
    editable: Editable | None = None
    edited_text: str | None = None


def digest_of(approval: Approval, frozen: Frozen) -> str:
    """Hash everything that was shown and will be sent, so that an approval applies to exactly that."""
    preview = msgspec.to_builtins(approval.preview)
    # Requests that were stored before findings had these fields are read with their defaults.
    # Leaving the defaults out keeps the digests of those requests valid.
    for diff in preview.get("diffs", ()):
        for finding in diff.get("findings", ()):
            if finding["confidence"] == "high":
                del finding["confidence"]
            for name in ("related", "parts"):
                if not finding[name]:
                    del finding[name]
    return fingerprint(approval.id, approval.tool, approval.repo_id, approval.arguments, preview, frozen)


def fingerprint(*values: object) -> str:
    """Hash JSON values in a form that doesn't depend on the order of keys."""
    return hashlib.sha256(msgspec.json.encode(msgspec.to_builtins(values), order="sorted")).hexdigest()
