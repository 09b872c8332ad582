"""Which folder `audit`, `init` and `feature` work on."""

from pathlib import Path

from pullgate.discipline.folder import enclosing_repository, existing_folder


def repository_root(directory: Path) -> Path:
    """A folder given with -C is taken as it is; the current one may be anywhere in the repository."""
    return enclosing_repository(directory) if directory == Path() else existing_folder(directory)
