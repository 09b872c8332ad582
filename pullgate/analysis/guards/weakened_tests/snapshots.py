"""Finds recorded outputs that change while nothing that produces them does."""

import re
from collections.abc import Iterator

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Concern, Inspection, line_near_removal
from pullgate.analysis.guards.wording import listed
from pullgate.change.blob_ids import blob_id
from pullgate.change.model import FileChange

_SNAPSHOT = r"\.(?:snap|ambr|golden)$|\.(?:approved|verified)\.\w+$|(?:^|/)__snapshots__/"


def rerecorded_snapshots(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern if a change rewrites snapshots, and touches nothing else but documentation."""
    if not all(
        paths.is_docs(file.path) or re.search(_SNAPSHOT, file.path) for file in inspection.change.files
    ):
        return
    rewritten = [
        file for file in inspection.files if re.search(_SNAPSHOT, file.path) and _expects_another(file)
    ]
    if rewritten:
        first = rewritten[0]
        names = listed([paths.file_name(file.path) for file in rewritten])
        message = f"The recorded output in {names} changes, though no test and no code under test does."
        parts = tuple((file.path, blob_id(file.new or b"")) for file in rewritten)
        line = line_near_removal(first, first.removed_lines()[0].number)
        # Catching up with an earlier, intended change looks just the same, so this stops nobody.
        yield Concern(first.path, line, message, "snapshots", "warning", "medium", parts=parts)


def _expects_another(file: FileChange) -> bool:
    """Tell whether lines are replaced, as opposed to only added, dropped, spaced or ordered differently."""
    removed = {b"".join(line.text.split()) for line in file.removed_lines()}
    added = {b"".join(line.text.split()) for line in file.added_lines()}
    return bool(removed - added) and bool(added - removed)
