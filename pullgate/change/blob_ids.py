"""Computes git's ids for file contents, without running git."""

import hashlib


def blob_id(content: bytes) -> str:
    """Return the id that git gives to a file with this content, in a SHA-1 repository."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
