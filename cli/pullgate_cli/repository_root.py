"""Chooses the folder that `audit`, `init` and `feature` work on."""

from pathlib import Path

from pullgate.discipline.folder import enclosing_repository, existing_folder


def repository_root(directory: Path) -> Path:
    """Return the folder given with -C as it is, or else the top of the current repository."""
    return enclosing_repository(directory) if directory == Path() else existing_folder(directory)
