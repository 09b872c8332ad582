"""Shows requests on a terminal. An agent's text stands behind a bar, so that it can't pass for ours."""

from collections.abc import Iterator
from typing import Any

from pullgate.agents.approvals.invisible import spelt_out
from pullgate.escaping import one_line
from pullgate.wording import counted

FAILED = ("failed", "stale", "unknown", "denied", "expired", "cancelled")


def row(approval: Any) -> str:
    """Describe a request in one line of a list."""
    flags = "!" * min(approval["warning_count"], 3)
    cells = (
        approval["id"],
        f"{approval['state']:9}",
        f"{flags:3}",
        approval["requested_by"],
        approval["repo"],
    )
    return _visible("  ".join((*cells, approval["title"])))


def status(approval: Any) -> str:
    """Say where a request stands, with its outcome or the link at which it is decided."""
    outcome = approval["outcome"] or {}
    if approval["state"] == "pending":
        said = f"It waits for a person: {approval['url']}"
    else:
        said = " ".join(outcome[part] for part in ("message", "hint", "url") if part in outcome)
    return _visible(f"{approval['id']} {approval['state']}. {said}".strip())


def grant_lines(grant: Any) -> str:
    """Describe a grant: its state and use, and under that what it allows."""
    uses = counted(grant["used"], "time")
    heading = f"{grant['id']} {grant['state']}, from {grant['giver']['name']}, used {uses}."
    lines = (f"{heading} {grant['ended_because']}".strip(), grant["sentence"])
    return "\n  ".join(map(_visible, lines))


def card(approval: Any) -> str:
    """Show all that a request would do."""
    return "\n".join(_card(approval, approval["preview"]))


def _card(approval: Any, preview: Any) -> Iterator[str]:
    owner = f" (owner: {approval['owner']})" if approval["owner"] else ""
    yield _visible(preview["title"])
    yield from (_visible(f"WARNING: {warning}") for warning in preview.get("warnings", ()))
    yield from (_visible(f"No grant covers it: {reason}") for reason in approval["needs_person"])
    facts = [
        ("Repository", f"{preview['repo']} ({preview['visibility']})"),
        ("Asked by", f"{approval['requested_by']}{owner}, for {approval['action']}"),
        *((fact["label"], fact["value"]) for fact in preview.get("facts", ())),
        *((f"Check {check['state']}", check["name"]) for check in preview.get("checks", ())),
        *(("Approved so far by", each["name"]) for each in approval["endorsements"]),
        ("Expires", approval["expires_at"]),
        ("Digest", approval["digest"]),
    ]
    yield from (_visible(f"{label}: {value}") for label, value in facts)
    if approval["reason"]:
        yield from _block("Reason, in the agent's words", approval["reason"])
    for text in preview.get("texts", ()):
        yield from _block(text["label"], text["text"])
    if approval.get("edit"):
        edit = approval["edit"]
        yield from _block(f"{edit['label']}, as {edit['by']} edited it and as it is sent", edit["text"])
    for diff in preview.get("since_denial", ()):
        yield from _block(f"Since the denied push, in {diff['path']}", diff["patch"].removesuffix("\n"))
    for diff in preview.get("diffs", ()):
        moved = f" from {diff['previous_path']}" if "previous_path" in diff else ""
        heading = f"{diff['path']} ({diff['status']}{moved}, +{diff['added']} -{diff['removed']})"
        if diff.get("unseen"):
            heading += " NOT SEEN BY A PERSON"
        yield from _block(f"{heading} {diff.get('note', '')}".strip(), diff["patch"].removesuffix("\n"))
        for finding in diff.get("findings", ()):
            yield _visible(
                f"{finding['severity']} at line {finding['line']}: {finding['message']} [{finding['rule']}]"
            )
    yield f"\n{status(approval)}"


def _block(label: str, text: str) -> Iterator[str]:
    yield f"\n{_visible(label)}:"
    for line in text.replace("\r\n", "\n").split("\n") if text else ():
        yield f"  | {_visible(line.expandtabs(4))}"


def _visible(text: str) -> str:
    return spelt_out(one_line(text))
