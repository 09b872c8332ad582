"""Talks to GitHub, through one client with typed reads and writes. It makes no decisions."""
