"""Starts git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile

from pullgate.errors import PullgateError


class GitError(PullgateError):
    code = "git"


def run_git(directory: Path, environment: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> bytes:
    command = ["git", "-C", str(directory), *arguments]
    # Through a pipe, a large diff would wake us for every few kilobytes.
    with TemporaryFile() as output:
        try:
            result = subprocess.run(
                command, input=stdin, stdout=output, stderr=subprocess.PIPE, env=environment
            )
        except FileNotFoundError:
            raise GitError("git is not on PATH.", "Install git 2.31 or later.") from None
        if result.returncode:
            said = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise GitError(f"git {arguments[0]} failed: {said[:1000] or f'exit code {result.returncode}'}")
        output.seek(0)
        return output.read()


def with_config(environment: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    """Add settings that outrank every config file. Unlike `-c`, this takes a key with `=` in it."""
    count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    result = {**environment, "GIT_CONFIG_COUNT": str(count + len(config))}
    for index, (key, value) in enumerate(config.items(), count):
        result |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return result


def bare_environment(home: Path) -> dict[str, str]:
    """Nothing of the user's or the system's: no config, no attributes, no GIT_ variable."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return kept | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "LC_ALL": "C"}
