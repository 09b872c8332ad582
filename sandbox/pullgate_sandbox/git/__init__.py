"""Real git objects, diffs and history."""
