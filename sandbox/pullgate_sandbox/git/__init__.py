"""Keeps real git objects, and reads diffs and history from them."""
