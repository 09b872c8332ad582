"""Quotes names from a change in the messages of the guards."""

from collections.abc import Sequence

from pullgate import wording
from pullgate.analysis.secrets import mask
from pullgate.escaping import shorten

_MAX_LENGTH = 80
_MAX_LISTED = 3
_SHARED_CONTEXT = 25


def code(text: str) -> str:
    """Return text from the change as one short code span, which nothing in it can end."""
    # Masking comes first, since a secret that is cut short is no longer recognised.
    plain = " ".join(mask(text).replace("`", "'").split())
    return f"`{shorten(plain, _MAX_LENGTH)}`"


def listed(names: Sequence[str]) -> str:
    """Name the first few as code, and count the rest."""
    return wording.listed([*map(code, names[:_MAX_LISTED]), *names[_MAX_LISTED:]], _MAX_LISTED)


def before_and_after(old: str, new: str) -> str:
    """Say that one piece of code became another, and leave out a long start that they share."""
    old, new = (" ".join(mask(text).split()) for text in (old, new))
    differences = (index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    cut = next(differences, min(len(old), len(new))) - _SHARED_CONTEXT
    if cut > 0 and max(len(old), len(new)) > _MAX_LENGTH:
        old, new = f"…{old[cut:]}", f"…{new[cut:]}"
    return f"{code(old)} became {code(new)}"
