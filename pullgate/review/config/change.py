"""Finds out whether a change breaks or repairs the repository's settings file."""

import hashlib

from pullgate.analysis.config import CONFIG_PATHS
from pullgate.analysis.finding import Finding
from pullgate.change.model import Change
from pullgate.github.pull import ConfigFiles
from pullgate.review.config.file import ConfigError, load_config


def repairs(change: Change, files: ConfigFiles) -> bool:
    """Tell whether settings that are invalid on the base branch are valid once this change is merged."""
    return _error_after(change, files) is None


def breakage(change: Change, files: ConfigFiles) -> tuple[Finding, ...]:
    """Return a blocking finding if the change makes the settings invalid, which stops every later review."""
    if not _written_settings(change):
        return ()
    error = _error_after(change, files)
    if error is None or error.in_owner:
        return ()
    identity = hashlib.sha256(b"invalid-config").hexdigest()[:16]
    finding = Finding(
        rule="invalid-config",
        severity="error",
        path=error.path,
        line=error.line,
        message=error.message,
        fingerprint=identity,
        content_key=identity,
        why="Once this is merged, no pull request can be reviewed.",
        remedy=error.hint,
        source="gate",
    )
    return (finding,)


def _error_after(change: Change, files: ConfigFiles) -> ConfigError | None:
    after = dict(files.repository)
    for file in change.files:
        if file.status == "removed" or file.previous_path:
            after.pop(file.old_path, None)
    after |= _written_settings(change)
    try:
        # In the owner's own repository, the change replaces the owner's file too.
        load_config(after, {} if files.is_owners else files.owner, is_owners=files.is_owners)
    except ConfigError as error:
        return error
    return None


def _written_settings(change: Change) -> dict[str, bytes]:
    return {
        file.path: file.new for file in change.files if file.path in CONFIG_PATHS and file.new is not None
    }
