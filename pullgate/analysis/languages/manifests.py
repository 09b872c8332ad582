"""Finds the manifest that governs a source file."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.snapshot import Snapshot


def nearest_files(snapshot: Snapshot, paths: Iterable[str], name: str) -> dict[str, bytes]:
    """Return, for each path, the content of the nearest file of this name above it, or empty bytes."""
    candidates = {path: [str(folder / name) for folder in PurePosixPath(path).parents] for path in paths}
    wanted = {candidate for each in candidates.values() for candidate in each}
    contents = snapshot.read_many(wanted, skip_over=MAX_SOURCE_BYTES)
    return {
        path: next((contents[candidate] for candidate in each if candidate in contents), b"")
        for path, each in candidates.items()
    }
