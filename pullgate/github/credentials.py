"""Where tokens come from: the App's key, its installations, the environment or `gh`."""

import asyncio
import base64
import contextlib
import functools
import re
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlsplit

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from pullgate.errors import PullgateError
from pullgate.settings import Settings

# GitHub allows 10 minutes; the margins absorb a clock that is two minutes off either way.
_JWT_BACKDATED, _JWT_AHEAD, _JWT_REUSED = 150, 420, 120
_TOKEN_REUSED = 50 * 60
_NEW_KEY = "Use the .pem file from the App's settings page, or generate a new one there."
# Parsing a key costs as much as a hundred signatures.
_parse_key = functools.lru_cache(1)(load_pem_private_key)


class CredentialError(PullgateError):
    code = "no_credentials"


class FixedToken:
    def __init__(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise CredentialError("The GitHub token holds a space or a character that no token has.")
        self._token = token

    async def token(self) -> str:
        return self._token

    def discard(self, token: str) -> bool:
        return False


class RenewedToken:
    """A short-lived token, made once however many callers find it missing."""

    def __init__(self, make: Callable[[], Awaitable[str]], lifetime: float = _TOKEN_REUSED) -> None:
        self._make = make
        self._lifetime = lifetime
        self._token = ""
        self._good_until = 0.0
        self._lock = asyncio.Lock()

    async def token(self) -> str:
        async with self._lock:
            if time.time() >= self._good_until:
                self._token = await self._make()
                self._good_until = time.time() + self._lifetime
            return self._token

    def discard(self, token: str) -> bool:
        if token == self._token:
            self._good_until = 0
        return True


def app_credential(settings: Settings) -> RenewedToken:
    key = load_private_key(settings)

    async def sign() -> str:
        nonlocal key
        # The key's file may have been replaced; while it is missing or half written, the last key serves.
        with contextlib.suppress(CredentialError):
            key = load_private_key(settings)
        now = int(time.time())
        claims = {"iat": now - _JWT_BACKDATED, "exp": now + _JWT_AHEAD, "iss": settings.app_id}
        return jwt.encode(claims, key, algorithm="RS256")

    return RenewedToken(sign, _JWT_REUSED)


def load_private_key(settings: Settings) -> RSAPrivateKey:
    origin = "PULLGATE_PRIVATE_KEY" if settings.private_key else settings.private_key_file
    try:
        text = settings.private_key or Path(origin).expanduser().read_text("utf-8-sig")
        text = text.strip().strip("\"'")
        pem = text.encode() if "-----" in text else base64.b64decode(text)
        key = _parse_key(pem.replace(b"\\r", b"").replace(b"\\n", b"\n"), password=None)
    except OSError as error:
        raise CredentialError(f"The private key {origin} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CredentialError(f"The private key in {origin} is not UTF-8 text.", _NEW_KEY) from None
    except TypeError:
        raise CredentialError(f"The private key in {origin} has a passphrase.", _NEW_KEY) from None
    except (ValueError, UnsupportedAlgorithm):
        raise CredentialError(f"{origin} does not hold a whole PEM private key.", _NEW_KEY) from None
    if not isinstance(key, RSAPrivateKey):
        raise CredentialError(f"The private key in {origin} is not an RSA key.", _NEW_KEY)
    return key


def gh_token(settings: Settings) -> str:
    """The token that the GitHub CLI is signed in with; empty if there is none."""
    if not (gh := shutil.which("gh")):
        return ""
    command = [gh, "auth", "token", "--hostname", urlsplit(settings.web_url).netloc]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=10, stdin=subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        raise CredentialError("`gh auth token` gave no answer in 10 s.") from None
    return answer.stdout.strip() if answer.returncode == 0 else ""
