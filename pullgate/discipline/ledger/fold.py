"""The rules. One fold reads the log, and checks each change before it is written."""

from typing import Any

from msgspec import Struct

from pullgate.discipline.ledger.events import (
    MERGE_HINT,
    CorruptLog,
    Event,
    EventType,
    Evidence,
    Refused,
    Status,
    decode_event,
    log_lines,
)

MAX_ID_LENGTH = 100

# The states that each event may follow, and the state that it leads to.
_MOVES: dict[EventType, tuple[tuple[Status, ...], Status]] = {
    "start": (("not_started", "blocked", "passing"), "in_progress"),
    "block": (("not_started", "in_progress"), "blocked"),
    "unblock": (("blocked",), "not_started"),
    "attempt": (("in_progress",), "in_progress"),
    "verify": (("in_progress",), "passing"),
}


class Conflict(Refused):
    """A refusal that merging two sound logs can cause, and that a `resolve` event settles."""

    code = "conflict"


class Feature(Struct):
    """Changed in place, by the fold alone, so that a long log is read in linear time."""

    id: str
    title: str = ""
    status: Status = "not_started"
    revision: int = 0
    evidence: list[Evidence] = []
    verify_command: str = ""
    ci_check: str = ""
    reason: str = ""
    branch: str = ""
    """Where it is in progress."""
    fields: dict[str, Any] = {}
    line: int = 0
    """The log's line that last set the status."""


def is_valid_id(feature_id: str) -> bool:
    return (
        0 < len(feature_id) <= MAX_ID_LENGTH and feature_id.isprintable() and feature_id == feature_id.strip()
    )


class Ledger:
    def __init__(self) -> None:
        self.features: dict[str, Feature] = {}
        self.fields: dict[str, Any] = {}
        self.events = 0
        self.conflicts: dict[str, tuple[int, str]] = {}
        """By feature: the line and cause of a conflict that no `resolve` has settled yet."""
        self._in_progress: dict[str, str] = {}

    def apply(self, event: Event, line: int = 0) -> None:
        """Take the event, or raise `Refused` and stay as before."""
        if event.type == "describe":
            self.fields.update(event.fields or {})
            self.events += 1
            return
        feature = self.features.get(event.id)
        _check_revision(event, feature)
        _check_content(event)
        status = self._status_after(event, feature or Feature(event.id))
        feature = self._absorb(event)
        if status:
            self._set_status(feature, status, event, line)

    def replay(self, event: Event, line: int) -> None:
        """Take a stored event. A conflict stays open, gathering both sides, until its `resolve`."""
        try:
            if event.id in self.conflicts and not self._settles(event):
                self._absorb(event)
            else:
                self.apply(event, line)
        except Conflict as conflict:
            self.conflicts[event.id] = (line, conflict.message)
            self._absorb(event)
        except Refused as refusal:
            earlier, cause = next(iter(self.conflicts.values()), (line, refusal.message))
            raise CorruptLog(earlier, cause) from None

    def _settles(self, event: Event) -> bool:
        return event.type == "resolve" and event.revision > self.features[event.id].revision

    def _status_after(self, event: Event, feature: Feature) -> Status | None:
        if event.type == "resolve":
            if self.conflicts.pop(event.id, None) is None:
                raise Refused(f"{event.id!r} has no conflict to resolve.")
            return "blocked"
        if event.type not in _MOVES:
            return None
        sources, target = _MOVES[event.type]
        if feature.status not in sources:
            raise Refused(
                f"{event.id!r} can't go from {feature.status} to {target}.",
                "" if feature.status == "in_progress" else "Start it first.",
            )
        if event.type == "start" and (other := self._in_progress.get(event.branch)):
            where = f" on branch {event.branch!r}" if event.branch else ""
            raise Conflict(
                f"{event.id!r} can't start while {other!r} is in progress{where}.",
                "Verify or block that one first, or work on another branch.",
            )
        return None if event.type == "attempt" else target

    def _absorb(self, event: Event) -> Feature:
        feature = self.features.get(event.id)
        if feature is None:
            feature = self.features[event.id] = Feature(event.id)
        feature.revision = max(feature.revision, event.revision)
        feature.evidence += event.evidence
        if event.title is not None:
            feature.title = event.title
        if event.verify_command is not None:
            feature.verify_command = event.verify_command
        if event.ci_check is not None:
            feature.ci_check = event.ci_check
        if event.fields:
            feature.fields.update(event.fields)
        self.events += 1
        return feature

    def _set_status(self, feature: Feature, status: Status, event: Event, line: int) -> None:
        if feature.status == "in_progress":
            del self._in_progress[feature.branch]
        if status == "in_progress":
            self._in_progress[event.branch] = feature.id
        feature.status = status
        feature.branch = event.branch if status == "in_progress" else ""
        feature.reason = (event.reason or "") if status == "blocked" else ""
        feature.line = line


def _check_revision(event: Event, feature: Feature | None) -> None:
    if feature is None and event.type != "add":
        raise Refused(f"There is no feature {event.id!r}.", "`pullgate feature list` shows them all.")
    if feature is not None and event.type == "add":
        raise Conflict(f"{event.id!r} exists already.", "Choose another id, or update that feature.")
    expected = feature.revision + 1 if feature else 1
    if event.revision != expected:
        kind = Conflict if 1 < event.revision < expected else Refused
        raise kind(f"Revision {event.revision} of {event.id!r} is out of order: {expected} comes next.")


def _check_content(event: Event) -> None:
    if event.type == "add" and not is_valid_id(event.id):
        raise Refused(f"An id is 1 to {MAX_ID_LENGTH} printable characters, with no space at either end.")
    if (event.type == "add" or event.title is not None) and not (event.title or "").strip():
        raise Refused(f"{event.id!r} needs a title.")
    if event.type in ("block", "resolve") and not (event.reason or "").strip():
        raise Refused(f"{event.id!r} can't be blocked without a reason.")
    if event.type == "verify":
        if not any(piece.text.strip() for piece in event.evidence):
            raise Refused(f"{event.id!r} can't be passing without evidence.", "Say what was run and seen.")
        if any(piece.exit_code for piece in event.evidence):
            raise Refused(f"{event.id!r} can't be passing on a command that failed.")


def fold_with_conflicts(log: bytes) -> Ledger:
    ledger = Ledger()
    for number, line in enumerate(log_lines(log), 1):
        if line:
            ledger.replay(decode_event(line, number), number)
    return ledger


def fold(log: bytes) -> Ledger:
    """The state that the log leads to. Raises `CorruptLog` for the line that breaks a rule."""
    ledger = fold_with_conflicts(log)
    if ledger.conflicts:
        raise CorruptLog(*min(ledger.conflicts.values()), MERGE_HINT)
    return ledger
