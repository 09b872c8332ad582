"""Keeps the child processes that parse. They start on demand, are reused, and are replaced if they die."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

import msgspec

from pullgate.analysis.syntax.job import (
    CRASHED,
    MAX_MEMORY_BYTES,
    TOO_SLOW,
    Job,
    Outcome,
    Request,
    TaskRequest,
    receive,
    send,
)
from pullgate.errors import PullgateError

# The child limits its own CPU time. This is for one that is stopped or blocked.
_SILENCE_SECONDS = 60
# A heap that large files have grown is not given back, so such a child is not kept.
_RETIRE_AFTER_BYTES = 512 * 1024
_MAX_IDLE = 2
_COMMAND = (sys.executable, "-m", "pullgate.analysis.syntax.child")
_decode = msgspec.msgpack.Decoder(Outcome).decode


class ParserUnavailableError(PullgateError):
    """Says that the child can't start, which is no fault of any file."""


class Child:
    """Manages one parser process, which is started again after a file has killed it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Outcome | None] = SimpleQueue()
        self._ready = False
        self.grown = False

    def launch(self) -> subprocess.Popen[bytes]:
        """Return the process, after starting it if it is not running."""
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=_environment(),
                start_new_session=True,
            )
            self._replies = SimpleQueue()
            threading.Thread(target=_relay, args=(self._process.stdout, self._replies), daemon=True).start()
        return self._process

    def ask(self, request: Request | TaskRequest) -> Iterator[Outcome]:
        """Yields outcomes in the jobs' order, and ends early after that of a file that kills the child."""
        process = self.launch()
        if not self._ready and self._next_reply(process).degraded:
            raise ParserUnavailableError(
                "The process that parses source files did not start.",
                f"Run `{' '.join(_COMMAND)}` to see why, or reinstall Pullgate.",
            )
        self._ready = True
        _send(process, request)
        for job in request.jobs:
            content = job.new if isinstance(job, Job) else job.content
            self.grown |= len(content) > _RETIRE_AFTER_BYTES
            yield self._next_reply(process)
            if self._process is None:
                return

    def retire(self) -> None:
        """Lets an idle child collect its own children before it ends."""
        if self._process and self._process.poll() is None:
            with suppress(ProcessLookupError, PermissionError, Empty):
                os.killpg(self._process.pid, signal.SIGTERM)
                while self._replies.get(timeout=1):
                    pass
        self.stop()

    def stop(self) -> None:
        """Kill the process together with any program that it has started."""
        process, self._process, self._ready, self.grown = self._process, None, False, False
        if process and process.stdin:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.wait()

    def _next_reply(self, process: subprocess.Popen[bytes]) -> Outcome:
        deadline = time.monotonic() + _SILENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                if reply := self._replies.get(timeout=0.2):
                    return reply
                break
            except Empty:
                # macOS accepts a memory limit and does not enforce it.
                if sys.platform == "darwin" and group_memory(process.pid) > MAX_MEMORY_BYTES:
                    break
        self.stop()
        slow = process.returncode == -signal.SIGPROF or time.monotonic() >= deadline
        return Outcome(degraded=TOO_SLOW if slow else CRASHED)


_idle: list[Child] = []
_lock = threading.Lock()
_slots = threading.Semaphore(min(4, os.cpu_count() or 1))
_borrowed: set[Child] = set()


def warm_up(languages: Iterable[str] = ()) -> None:
    """Starts the first child, and has it load these languages, without waiting for either."""
    with _lock:
        if not _idle and not _borrowed:
            _idle.append(Child())
            _idle[0].launch()
        if _idle and (jobs := [Job("empty", language, b"\n", None, None) for language in languages]):
            _send(_idle[-1].launch(), Request(jobs, frozenset(), rehearsal=True))


@contextmanager
def borrow() -> Iterator[Child]:
    """Lend an idle child or a new one, and wait if too many are in use."""
    with _slots:
        with _lock:
            child = _idle.pop() if _idle else Child()
            _borrowed.add(child)
        try:
            yield child
        except BaseException:
            child.stop()
            raise
        finally:
            with _lock:
                _borrowed.discard(child)
                if child.grown or len(_idle) >= _MAX_IDLE:
                    child.retire()
                else:
                    _idle.append(child)


@atexit.register
def stop_idle() -> None:
    """End the children that nobody has borrowed."""
    with _lock:
        while _idle:
            _idle.pop().retire()


def group_memory(group: int) -> int:
    """Return the resident bytes of a process group."""
    table = subprocess.run(["/bin/ps", "-A", "-o", "pgid=", "-o", "rss="], capture_output=True, env={}).stdout
    return 1024 * sum(int(row[1]) for row in map(bytes.split, table.splitlines()) if int(row[0]) == group)


def _environment() -> dict[str, str]:
    """Return an environment that says where our own code is, and holds none of the parent's credentials."""
    roots = (Path(__file__).parents[3], Path(msgspec.__file__).parents[1])
    kept = ("TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "PYTHONPATH": os.pathsep.join(map(str, roots)),
    }


def _send(process: subprocess.Popen[bytes], request: Request | TaskRequest) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):
        send(process.stdin, request)


def _relay(stream: IO[bytes], replies: SimpleQueue[Outcome | None]) -> None:
    with stream, suppress(EOFError, msgspec.DecodeError):
        while True:
            replies.put(_decode(receive(stream)))
    replies.put(None)
