"""A trial of a running Pullgate on a scratch repository."""
