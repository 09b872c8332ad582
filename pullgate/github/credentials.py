"""Tokens that stay and tokens that are renewed, and the one that `gh` holds."""

import asyncio
import re
import shutil
import subprocess
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from pullgate.errors import PullgateError
from pullgate.settings import Settings

_TOKEN_REUSED = 50 * 60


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
