"""Credentials, the one client, pull request snapshots and publishing."""
