"""Recognises a file that only stands in for its real content, which is stored elsewhere or encrypted."""

from codecs import BOM_UTF8

from msgspec import DecodeError, json

from pullgate.analysis import paths
from pullgate.analysis.patterns import compiled
from pullgate.analysis.secrets.scan import find_secrets

_BASE64_LINES = r"[A-Za-z0-9+/=\r\n]+"
# Each pattern must match the whole file, so that no code can hide behind a stand-in's first line.
# The formats of git-crypt, age and SOPS can hold any bytes, so `_is_genuine` looks at what follows.
_STAND_INS = {
    "a Git LFS pointer": (
        r"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n"
        r"(?:ext-\S+ \S+\r?\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+"
    ),
    "a git-annex pointer": r"(?:/|(?:\.\./)*\.git/)annex/objects/[\w./-]+",
    "a git-fat pointer": r"#\$# git-fat [0-9a-f]{40} +\d+",
    # Git records a link as a file if it was made where links are not supported.
    "a link that was committed as a file": r"[\w./@-]+\.(?:json|ya?ml|toml|py|[jt]s)",
    "encrypted by git-crypt": r"(?s:\x00GITCRYPT\x00.*)",
    "encrypted by age": (
        r"age-encryption\.org/v1\n(?:-> [ -~]+\n(?:[A-Za-z0-9+/]*\n)+)+--- [A-Za-z0-9+/]{43}\n(?s:.*)"
        rf"|-----BEGIN AGE ENCRYPTED FILE-----{_BASE64_LINES}-----END AGE ENCRYPTED FILE-----"
    ),
    "encrypted by Ansible Vault": r"\$ANSIBLE_VAULT;[\d.]+;AES256[\w;.-]*\r?\n[0-9a-f\r\n]+",
    "encrypted by OpenPGP": (
        rf"-----BEGIN PGP MESSAGE-----\r?\n(?:\w+: [\w .,:/@()+-]*\r?\n)*"
        rf"{_BASE64_LINES}-----END PGP MESSAGE-----"
    ),
    "encrypted by OpenSSL or transcrypt": rf"U2FsdGVkX1{_BASE64_LINES}",
    "encrypted by Strongbox": rf"# STRONGBOX ENCRYPTED RESOURCE ;[\w .:/-]*\r?\n{_BASE64_LINES}",
    "encrypted by SOPS": r'\{\s*"data": "ENC\[AES256_GCM,[^"]*",\s*"sops": \{(?s:.*)\}',
}
# Random bytes hardly ever have such a run. PHP runs what follows its tag, whatever stands before it.
_READABLE = r"[\t\r\n -~]{32}|<\?(?:php|=[ -~]{6})"
_ANY_STAND_IN = "(?:" + "|".join(f"({pattern})" for pattern in _STAND_INS.values()) + r")\s*"


def stand_in_kind(path: str, content: bytes) -> str | None:
    """Return what the file is, such as "a Git LFS pointer", or None if it holds its real content."""
    match = compiled(_ANY_STAND_IN).fullmatch(content.removeprefix(BOM_UTF8))
    # A secret in plain text shows that the header is not the whole truth.
    if match is None or find_secrets(content):
        return None
    kind = str(list(_STAND_INS)[match.lastindex - 1])
    return kind if _is_genuine(kind, path, content) else None


def _is_genuine(kind: str, path: str, content: bytes) -> bool:
    """Tell whether what follows a header is ciphertext, and not code that the header would hide."""
    if kind == "encrypted by git-crypt":
        return _looks_random(content)
    if kind == "encrypted by age" and b"age-encryption.org/" in content[:30]:
        # A shell runs the lines of this header, and goes on to those after it.
        return not paths.is_source(path) and _looks_random(
            content.partition(b"\n--- ")[2].partition(b"\n")[2]
        )
    if kind == "encrypted by SOPS":
        try:
            return bool(json.decode(content.removeprefix(BOM_UTF8)))
        except (DecodeError, UnicodeDecodeError, RecursionError):
            return False
    return True


def _looks_random(data: bytes) -> bool:
    is_text = data.decode(errors="replace").encode() == data
    return not is_text and compiled(_READABLE).search(data) is None


def is_encrypted(kind: str) -> bool:
    """Return whether this kind of stand-in keeps its content from those who can read the repository."""
    return kind.startswith("encrypted")
