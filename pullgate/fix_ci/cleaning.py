"""Makes the text of checks and logs safe to show, by removing terminal escapes and masking secrets."""

import re

from pullgate.analysis.secrets import mask
from pullgate.analysis.secrets.scan import find_secrets
from pullgate.escaping import shorten
from pullgate.llm.masking import Scrubber

MAX_NAME_CHARS = 200
MAX_MESSAGE_CHARS = 500

_ESCAPES = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                  # a colour or a move of the cursor
    | \x1b \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )   # a window's title or a link
    | \x1b \( [A-Z]                                # a choice of character set
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]        # a control character, but not a tab or a line ending
    | [\u2028-\u202e\u2066-\u2069\ufeff]           # a separator, a control of direction or a byte order mark
    """,
    re.VERBOSE,
)


def without_escapes(text: str) -> str:
    """Remove terminal escapes and control characters."""
    return _ESCAPES.sub("", text)


def scrubber_for(text: str) -> Scrubber:
    """Return a function that hides this text's secrets wherever they recur, and any random-looking run."""
    return Scrubber(find_secrets(text.encode(errors="replace")))


def cleaned(text: str, limit: int, *, scrub: bool = True) -> str:
    """Return the text without escapes or secrets, in at most `limit` characters.

    Pass `scrub=False` for a path or a URL, in which a random-looking run is normal.
    """
    # Escapes are removed first and the text is cut last, since either could hide a secret from the mask.
    plain = without_escapes(text).replace("\r", "")
    masked = mask(plain)
    if scrub:
        masked = scrubber_for(plain)(masked)
    return shorten(masked, limit)
