"""Gitignore-style globs. They come from repositories, so they run on RE2, in linear time."""

import re
from collections.abc import Callable
from functools import lru_cache

from pullgate.errors import PullgateError


class GlobError(PullgateError, ValueError):
    code = "bad_glob"


@lru_cache(maxsize=256)
def matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches; a later `!glob` takes a match back, and no globs match nothing."""
    if not globs:
        return lambda _path: False
    import re2
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(globs, backend="re2").match_file
    except (ValueError, re.error, re2.error):
        hint = "Write them as in .gitignore, with forward slashes."
        raise GlobError("a glob is malformed or too complex.", hint) from None
