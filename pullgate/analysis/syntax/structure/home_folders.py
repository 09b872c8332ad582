"""Finds a path into one person's home folder, which exists on no other machine."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import at, text_of

# A container's account has a home under /home too, so there the path must lead to a person's own work.
CUE = r"/Users/[a-z][\w.-]*/\w|/home/[a-z][\w.-]*/(?i:desktop|documents|downloads|projects|git|dev|code|www)/"
_PLACEHOLDER = r"/\w+/(?:you|your\w*|me|user\w*|name|example|test\w*|foo|john\w{0,3}|jane|alice|bob|runner)/"
_SHOWS_AN_EXAMPLE = rb"(?i)placeholder|example|e\.g\.|help|usage|echo|print"


def personal_path(source: Source, token: Node) -> Match | None:
    """Report a string or a word that starts with such a path. A test may use one as mere data."""
    path = text_of(token).lstrip("'")
    if "test" in source.kinds or "docs" in source.kinds or not re.match(CUE, path):
        return None
    if re.match(_PLACEHOLDER, path) or re.search(_SHOWS_AN_EXAMPLE, source.above(token.start_byte, 1)):
        return None
    message = (
        "This path is in one person's home folder. Derive it from the file's own place, or from a setting."
    )
    return at("not-portable", token, message)
