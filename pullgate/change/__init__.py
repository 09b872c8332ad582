"""Diffs and files at two commits, from git or from a patch."""
