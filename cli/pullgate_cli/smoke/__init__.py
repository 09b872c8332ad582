"""Tries a running Pullgate, and what it assumes of GitHub, on a scratch repository."""
