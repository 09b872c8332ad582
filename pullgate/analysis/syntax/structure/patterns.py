"""Finds the slips in a regular expression that every dialect shares."""

import re

# This RE2 pattern occurs in each expression that `mistake_in` objects to.
CUE = r"\\\\[dsw][+*{]|A-z|\[\^?\w{2,}\|\w|\[[^\]\n]*[ -,.]-[:-@_][^\]\n]*\]"
_CLASS = r"(?<!\\)\[((?:[^\]\\]|\\.)+)\]"
_ALL_OPTIONAL = r"""(?x) \^? (?:
      \( (?: \?: | \?P?<\w+> )? | \)                                   # the edges of a group
    | \.\* \)? \$                                                      # the rest of the line
    | (?: \[ (?:[^\]\\]|\\.)++ \] | \\. | [^\\()\[] ) [*?] \??         # something optional
)*+"""


def mistake_in(pattern: str) -> str | None:
    """Say what is wrong with a pattern, given as the engine receives it."""
    if re.search(r"(?<!\\)\\\\[dsw][+*{]", pattern):
        return "The doubled backslash matches a backslash and a letter, not a class of characters."
    for members in re.findall(_CLASS, pattern):
        if "A-z" in members:
            return "The range `A-z` also takes in `[`, `\\`, `]`, `^` and `_`. Write `A-Za-z`."
        if re.fullmatch(r"\^?[A-Za-z]{2,}(?:\|[A-Za-z]{2,})+", members):
            return "Square brackets match one character. Put the alternatives in `(?:…)`."
        if re.search(r"(?<![\\-])[+,.]-[:=_]", members):
            return "This `-` makes a range, which takes in digits and more. Move it to the end of the class."
    return None


def always_matches(pattern: str) -> bool:
    """Tell whether everything in a pattern is optional, as in `^(\\s*)(.*)$`."""
    return re.fullmatch(_ALL_OPTIONAL, pattern) is not None


def is_unbalanced(pattern: str) -> bool:
    """Tell whether a pattern has a parenthesis or an opening bracket without its partner."""
    bare = re.sub(rf"\\.|{_CLASS}", "", pattern)
    return bare.count("(") != bare.count(")") or "[" in bare
