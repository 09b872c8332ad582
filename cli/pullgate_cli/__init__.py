"""The `pullgate` command."""
