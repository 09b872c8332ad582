"""Supplies the tokens that clients send: fixed ones, renewed ones, and the one that `gh` holds."""

import asyncio
import re
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from pullgate.errors import PullgateError
from pullgate.settings import Settings


class CredentialError(PullgateError):
    """Says that credentials are missing or can't be used."""

    code = "no_credentials"


class FixedToken:
    """Supplies a personal or Actions token, which can't be renewed."""

    reaches_every_repository = False

    def __init__(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise CredentialError("The GitHub token holds a space or a character that no token has.")
        self._token = token

    async def token(self) -> str:
        """Return the token."""
        return self._token

    def discard(self, token: str) -> bool:
        """Return False, because there is no other token to try."""
        return False

    async def is_outdated(self, token: str) -> bool:
        """Return False, because there is no newer token."""
        return False


class RenewedToken:
    """Supplies a short-lived token, and makes it once however many callers find it missing."""

    reaches_every_repository = False

    def __init__(self, make: Callable[[], Awaitable[str]], lifetime: float) -> None:
        self._make = make
        self._lifetime = lifetime
        self._token = ""
        self._good_until = 0.0
        self._lock = asyncio.Lock()

    async def token(self) -> str:
        """Return the present token, or a new one if it has expired or was discarded."""
        async with self._lock:
            if time.time() >= self._good_until:
                self._token = await self._make()
                self._good_until = time.time() + self._lifetime
            return self._token

    def discard(self, token: str) -> bool:
        """Make the next call renew the token, unless another caller has renewed it already."""
        if token == self._token:
            self._good_until = 0
        return True

    async def is_outdated(self, token: str) -> bool:
        """Return False, because every renewal gives the same rights."""
        return False


def gh_token(settings: Settings) -> str:
    """Return the token that the GitHub CLI is signed in with, or an empty string."""
    gh = shutil.which("gh")
    if not gh:
        return ""
    command = [gh, "auth", "token", "--hostname", urlsplit(settings.web_url).netloc]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=10, stdin=subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        raise CredentialError("`gh auth token` gave no answer in 10 s.") from None
    return answer.stdout.strip() if answer.returncode == 0 else ""
