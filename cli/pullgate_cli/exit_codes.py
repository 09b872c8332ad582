"""Gives the exit code for a report's verdict or a gate's state."""

EXIT_CODES = {"success": 0, "needs-changes": 1, "failure": 1, "error": 2, "pending": 2}
