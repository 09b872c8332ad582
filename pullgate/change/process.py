"""Starts git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pullgate.errors import PullgateError


class GitError(PullgateError):
    """Says that git failed, or that a repository lacks what was asked for."""

    code = "git"


def run_git(
    directory: Path, environment: Mapping[str, str], *arguments: str, stdin: bytes | IO[bytes] = b""
) -> bytes:
    """Run git with exactly this environment and return its output. Raise `GitError` if it fails."""
    # Through a pipe, a large diff would wake us for every few kilobytes.
    with TemporaryFile() as output:
        run_git_to_file(output, directory, environment, *arguments, stdin=stdin)
        output.seek(0)
        return output.read()


def run_git_to_file(
    output: IO[bytes],
    directory: Path,
    environment: Mapping[str, str],
    *arguments: str,
    stdin: bytes | IO[bytes],
) -> None:
    """Run git as `run_git` does, and write its output to an open file."""
    command = ["git", "-C", str(directory), *arguments]
    data, file = (stdin, None) if isinstance(stdin, bytes) else (None, stdin)
    try:
        result = subprocess.run(
            command, input=data, stdin=file, stdout=output, stderr=subprocess.PIPE, env=environment
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH.", "Install git 2.31 or later.") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GitError(f"git {arguments[0]} failed: {said[:1000] or f'exit code {result.returncode}'}")


def with_config(environment: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    """Add settings that outrank every config file. Unlike `-c`, this takes a key with `=` in it."""
    count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    result = {**environment, "GIT_CONFIG_COUNT": str(count + len(config))}
    for index, (key, value) in enumerate(config.items(), count):
        result |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return result


def bare_environment(home: Path) -> dict[str, str]:
    """Return an environment with no config, attributes or GIT_ variable of the user's or the system's."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return kept | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "LC_ALL": "C"}
