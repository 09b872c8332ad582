"""Gitignore-style globs. They come from repositories, so they run on RE2, in linear time."""

from collections.abc import Callable
from functools import lru_cache


@lru_cache(maxsize=256)
def matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches; a later `!glob` takes a match back, and no globs match nothing."""
    if not globs:
        return lambda _path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs, backend="re2").match_file
