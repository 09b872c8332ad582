"""Shows the feature ledger on a terminal."""

from typing import Any

from pullgate.discipline.ledger.dashboard import Dashboard
from pullgate_cli.render.terminal import printable

Entry = dict[str, Any]
_DETAILS = {
    "active_branch": "branch",
    "blocked_reason": "reason",
    "verify_command": "command",
    "ci_check": "CI check",
    "notes": "notes",
}


def _one_line(value: object) -> str:
    return printable(" ".join(str(value).split()))


def feature_table(features: list[Entry]) -> str:
    """List the features, one on each line."""
    if not features:
        return "No features yet. Add one with `pullgate feature add ID TITLE`."
    width = max(len(feature["id"]) for feature in features)
    return "\n".join(_row(feature, width) for feature in features)


def _row(feature: Entry, width: int = 0) -> str:
    revision = f"r{feature['revision']}"
    return f"{feature['id']:<{width}}  {feature['status']:<11}  {revision:<4} {_one_line(feature['title'])}"


def feature_details(feature: Entry) -> str:
    """Show one feature with its details and evidence."""
    lines = [_row(feature)]
    lines += [f"  {label}: {_one_line(feature[key])}" for key, label in _DETAILS.items() if feature.get(key)]
    lines += [f"  {_evidence(piece)}" for piece in feature["evidence"]]
    return "\n".join(lines)


def _evidence(piece: Entry) -> str:
    text = f"{piece['standing']}: {piece['text']}"
    if commit := piece.get("commit"):
        text += f" at {commit[:12]}" + (" with uncommitted changes" if "uncommitted_changes" in piece else "")
    if digest := piece.get("output_sha256"):
        text += f", output sha256 {digest[:12]}"
    return _one_line(text)


def dashboard_text(board: Dashboard, claims: list[str]) -> str:
    """Render the dashboard, with a line for each of the other branches' claims."""
    sections = [", ".join(f"{count} {status}" for status, count in board.counts.items())]
    for status, heading in (("in_progress", "In progress"), ("blocked", "Blocked"), ("passing", "Passing")):
        latest = [
            feature_details(feature | {"evidence": feature["evidence"][-1:]})
            for feature in board.features
            if feature["status"] == status
        ]
        if latest:
            sections.append("\n".join((f"{heading}:", *latest)))
    if claims:
        sections.append("\n".join(("Claimed on other branches:", *map(_one_line, claims))))
    return "\n\n".join((*sections, health_text(board)))


def health_text(board: Dashboard) -> str:
    """Say whether the log is sound and `feature_list.json` agrees with it."""
    if board.problems:
        return "\n".join(map(_one_line, board.problems))
    if board.projection == "no_ledger":
        return "This repository has no ledger."
    return f"The log is sound (events: {board.events}), and feature_list.json agrees with it."
