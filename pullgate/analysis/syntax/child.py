"""Runs the process that parses. If it crashes, hangs or fills its memory, one file loses its syntax rules."""

import gc
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pkgutil import resolve_name
from queue import SimpleQueue

from msgspec import msgpack

from pullgate.analysis.syntax.job import (
    CRASHED,
    MAX_CPU_SECONDS,
    MAX_MEMORY_BYTES,
    TOO_DEEP,
    Outcome,
    Request,
    TaskRequest,
    not_installed,
    receive,
    send,
)
from pullgate.analysis.syntax.source import UnparsedError


def main() -> None:
    """Limit this process's resources, and answer the parent's requests until it is told to end."""
    _limit_resources()
    # Checks make many short-lived objects and few cycles.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    requests: SimpleQueue[Request | TaskRequest] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        _serve(requests)
    except SystemExit:
        # The whole group is told to end. Waiting for ruff leaves no zombie where no init collects them.
        with suppress(ChildProcessError):
            os.wait()
        os._exit(0)


def _serve(requests: SimpleQueue[Request | TaskRequest]) -> None:
    send(sys.stdout.buffer, Outcome())
    while True:
        request = requests.get()
        if isinstance(request, TaskRequest):
            outcomes, is_answered = _run_task(request), True
        else:
            outcomes, is_answered = _run_rules(request), not request.rehearsal
        # The signal's default action ends the process, also in the middle of a parser's C code.
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        for outcome in outcomes:
            if is_answered:
                send(sys.stdout.buffer, outcome)
            signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)


def _run_rules(request: Request) -> Iterator[Outcome]:
    # Imported here, it loads after `main` has calmed the garbage collector.
    from pullgate.analysis.syntax.introduced import review_files

    for language, jobs in groupby(request.jobs, key=lambda job: job.language):
        yield from review_files(language, list(jobs), request.enabled)


def _run_task(request: TaskRequest) -> Iterator[Outcome]:
    function = resolve_name(request.function)
    for job in request.jobs:
        try:
            yield Outcome(result=msgpack.encode(function(job.path, job.content, *request.arguments)))
        except UnparsedError as limit:
            yield Outcome(degraded=str(limit))
        except ImportError as error:
            yield Outcome(degraded=not_installed(error))
        except RecursionError:
            yield Outcome(degraded=TOO_DEEP)
        except MemoryError:
            yield Outcome(degraded=CRASHED)


def _limit_resources() -> None:
    """ruff and zizmor inherit these."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Refused on macOS, where the parent watches instead, and under a limit that is already lower.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def _listen(requests: SimpleQueue[Request | TaskRequest]) -> None:
    """Reads requests. The end of input means that the parent is gone, however it went."""
    with suppress(EOFError), open(0, "rb", closefd=False) as stream:
        while True:
            requests.put(msgpack.decode(receive(stream), type=Request | TaskRequest))
    # First gently, so that temporary files are removed.
    for ending in (signal.SIGTERM, signal.SIGKILL):
        os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), ending)
        time.sleep(1)


if __name__ == "__main__":
    main()
