"""Keeps one object directory for all repositories, and reads it through two long-lived git processes."""

import hashlib
import os
import secrets
import subprocess
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import IO, cast

from pullgate_sandbox.git.diffs import FileDiff, parse_diff

KEPT_IN_MEMORY = 64 * 1024
READ_OBJECTS = ("cat-file", "--batch")
DIFF_TREES = ("diff-tree", "--stdin", "-r", "-M", "-l3000", "--raw", "-p", "-z")


def run_git(
    directory: Path, *arguments: str, stdin: bytes = b"", protocol: str = "", check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Run git without anybody's configuration. `protocol` is a client's `Git-Protocol` header."""
    command = ["git", "-C", str(directory), *arguments]
    environment = _environment() | ({"GIT_PROTOCOL": protocol} if protocol else {})
    return subprocess.run(command, input=stdin, capture_output=True, check=check, env=environment)


def _environment() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}


def make_bare(
    directory: Path,
    borrowed: Path | None = None,
    default_branch: str = "main",
    refs: Mapping[str, str] | None = None,
) -> None:
    """Make or refresh a bare repository that has these refs and reads the objects of `borrowed`."""
    (directory / "objects/info").mkdir(parents=True, exist_ok=True)
    (directory / "refs").mkdir(exist_ok=True)
    (directory / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
    (directory / "config").write_text("[core]\nbare = true\n")
    (directory / "packed-refs").write_text("".join(f"{sha} {name}\n" for name, sha in (refs or {}).items()))
    if borrowed:
        (directory / "objects/info/alternates").write_text(f"{borrowed}/objects\n")


class ObjectStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._small: dict[str, tuple[str, bytes]] = {}
        self._processes: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._end = f"end {secrets.token_hex(16)}\n".encode()
        self._read = lru_cache(1024)(self._ask_for_object)
        self.diff = lru_cache(2048)(self._ask_for_diff)
        make_bare(directory)

    def borrow(self, source: Path) -> None:
        """Make another repository's objects readable, without copying or changing them."""
        objects = run_git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects").stdout
        with (self.directory / "objects/info/alternates").open("ab") as alternates:
            alternates.write(objects)
        self.close()

    def write(self, kind: str, data: bytes) -> str:
        raw = b"%s %d\0%s" % (kind.encode(), len(data), data)
        oid = hashlib.sha1(raw, usedforsecurity=False).hexdigest()
        if oid not in self._small:
            path = self.directory / "objects" / oid[:2] / oid[2:]
            path.parent.mkdir(exist_ok=True)
            # A fetch may be reading the object at this moment.
            if not path.exists():
                path.write_bytes(zlib.compress(raw, 1))
            if len(data) <= KEPT_IN_MEMORY:
                self._small[oid] = kind, data
        return oid

    def read(self, oid: str) -> tuple[str, bytes]:
        """An object's kind and content; KeyError when there is none."""
        return self._small.get(oid) or self._read(oid)

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.communicate()
        self._processes.clear()

    def _ask(self, arguments: tuple[str, ...], question: bytes) -> IO[bytes]:
        if arguments not in self._processes:
            self._processes[arguments] = subprocess.Popen(
                ["git", "-C", str(self.directory), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_environment(),
                start_new_session=True,  # Ctrl-C is for the owner, who may still have requests to finish.
            )
        process = self._processes[arguments]
        questions = cast(IO[bytes], process.stdin)
        questions.write(question)
        questions.flush()
        return cast(IO[bytes], process.stdout)

    def _ask_for_object(self, oid: str) -> tuple[str, bytes]:
        answer = self._ask(READ_OBJECTS, f"{oid}\n".encode())
        header = answer.readline().split()
        if len(header) != 3:
            raise KeyError(oid)
        return header[1].decode(), answer.read(int(header[2]) + 1)[:-1]

    def _ask_for_diff(self, old_tree: str, new_tree: str) -> tuple[FileDiff, ...]:
        # diff-tree echoes a line that names no object, which marks the end of its answer.
        answer = self._ask(DIFF_TREES, f"{old_tree} {new_tree}\n".encode() + self._end)
        answer.readline()
        lines: list[bytes] = []
        for line in answer:
            if line == self._end:
                return parse_diff(b"".join(lines))
            lines.append(line)
        # git gives up on an object that a borrowed, partial history lacks. The next question starts it anew.
        self.close()
        raise RuntimeError(
            f"git could not compare the trees {old_tree} and {new_tree}; is an object missing?"
        )
