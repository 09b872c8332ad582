"""Defines what passes between the engine and its child process, and the limits that both keep."""

import sys
from functools import cache
from pathlib import Path
from typing import IO, Any

from msgspec import Struct, msgpack

from pullgate.analysis.paths import Kind
from pullgate.analysis.rule import Hit

MAX_SOURCE_BYTES = 2 * 1024 * 1024
MAX_FORMATTED_BYTES = 2 * 1024 * 1024
MAX_FORMATTED_FILE_BYTES = 256 * 1024
MAX_MEMORY_BYTES = 400 * 1024 * 1024
MAX_CPU_SECONDS = 5
# For ruff and zizmor. It is wall time, so it allows for a busy machine.
MAX_PROGRAM_SECONDS = 2 * MAX_CPU_SECONDS
MAX_NESTING = 200

TOO_LARGE = f"it is over {MAX_SOURCE_BYTES >> 20} MB, the limit for parsing"
TOO_SLOW = f"parsing it took over {MAX_CPU_SECONDS} seconds"
TOO_DEEP = "it is nested too deeply to parse"
CRASHED = f"its parser crashed, or needed over {MAX_MEMORY_BYTES >> 20} MB of memory"


def not_installed(error: ImportError) -> str:
    """Return the reason for a file whose grammar or other library can't be loaded."""
    return f"Pullgate's installation lacks a working `{error.name}`, which parses it; reinstall Pullgate"


class Job(Struct, frozen=True, array_like=True):
    """Holds both versions of one changed file, for the syntax rules."""

    path: str
    language: str
    new: bytes
    old: bytes | None
    added: frozenset[int] | None
    """The numbers of the added lines; None when all are."""
    kinds: frozenset[Kind] = frozenset()
    """The file's roles, which the child can't work out, since it doesn't see the neighbours."""
    keeps_layout: bool = False
    """The file is past a limit on formatting, and is checked as it was written."""


class Request(Struct, frozen=True, array_like=True, tag=True):
    """Asks for the syntax rules' findings.

    It is answered by one Outcome per job, in order, so the first one missing names the culprit of a crash.
    """

    jobs: list[Job]
    enabled: frozenset[str]
    rehearsal: bool = False
    """Unanswered: it only makes the child load what these languages need."""


class TaskJob(Struct, frozen=True, array_like=True):
    """Holds one file for a task."""

    path: str
    content: bytes


class TaskRequest(Struct, frozen=True, array_like=True, tag=True):
    """Asks for a function's result on each file. It is answered as a `Request` is."""

    jobs: list[TaskJob]
    function: str
    """The function's module and name, as in `package.module:name`."""
    arguments: tuple[Any, ...] = ()


class Outcome(Struct, frozen=True):
    """Holds the child's answer about one file."""

    hits: tuple[Hit, ...] = ()
    """What the change introduced."""
    silenced: tuple[Hit, ...] = ()
    """Introduced too, under a linter's ignore comment that the same change adds."""
    degraded: str | None = None
    """Why only the text rules could read the file."""
    partial: bool = False
    """Some syntax rules did run despite `degraded`, among them all that block by default."""
    result: bytes = b""
    """What a task's function returned, as MessagePack."""


def send(stream: IO[bytes], message: Request | TaskRequest | Outcome) -> None:
    """Write a message, after its length."""
    body = msgpack.encode(message)
    stream.write(len(body).to_bytes(4) + body)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """Return the next message's body. Raise EOFError when the other side is gone."""
    size = int.from_bytes(stream.read(4))
    body = stream.read(size)
    if not size or len(body) < size:
        raise EOFError
    return body


@cache
def installed(name: str) -> Path:
    """Never from PATH, which may lead into the reviewed checkout."""
    beside_python = Path(sys.executable).with_name(name)
    if beside_python.is_file():
        return beside_python
    from importlib.metadata import files

    return next(Path(file.locate()) for file in files(name) or () if file.parts[-2:] == ("bin", name))
