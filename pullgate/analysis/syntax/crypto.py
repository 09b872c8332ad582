"""Knows which algorithms are weak, and where that matters, in any language."""

import re
from itertools import islice

from pullgate.analysis.finding import Severity
from pullgate.analysis.syntax.source import Source

WEAK_HASH = "MD5 and SHA-1 are too weak to protect a secret or prove an origin."
WEAK_CIPHER = "This cipher or mode is broken."
OLD_PROTOCOL = "Protocols before TLS 1.2 are broken."
ANY_HOST_KEY = "The SSH host's key is not checked."

_IDENTIFIES = rb"(?i)etag|cache|checksum|fingerprint|avatar|uuid|websocket"
# A digest of a random token is as hard to reverse as the token is to guess, so only making one counts.
_PROTECTS = (
    rb"(?i)(?:passw(?:or)?d|\bpwd)(?!_?reset)"
    rb"|(?:token|signature|secret|api_?key)\w* *:?= [^\n]*(?:md5|sha-?1)"
)
# A token that is derived from a password is some other program's way to log in, and can't be changed here.
_DICTATED = rb"(?is)(?=.*token).*password"


def is_weak_hash(name: str) -> bool:
    """Tell whether the name is that of MD5, SHA-1 or an older hash."""
    return name.lower().replace("-", "") in ("md2", "md4", "md5", "sha", "sha1")


def is_weak_cipher(name: str) -> bool:
    """Tell whether the name is that of a broken cipher or mode."""
    return not name.startswith("RSA") and bool(re.search(r"(?i)^(?:des|rc[24]|bf\b|blowfish)|\becb\b", name))


def hash_severity(source: Source, offset: int) -> Severity | None:
    """Weigh a weak hash by the lines around it, since it is fine for cache keys and checksums."""
    below = filter(bytes.strip, source.code[offset : offset + 2000].split(b"\n"))
    around = source.above(offset, 1) + b"\n".join(line.rstrip()[:200] for line in islice(below, 3))
    if re.search(_PROTECTS, around):
        return "info" if re.match(_DICTATED, source.above(offset, 3) + around) else "warning"
    return None if re.search(_IDENTIFIES, around) else "info"
