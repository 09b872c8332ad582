"""Provides the `pullgate` command."""
