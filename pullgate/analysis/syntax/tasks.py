"""Runs a function over files in the isolated parser process, and caches its results by blob id."""

import hashlib
import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import msgpack

from pullgate.analysis.syntax import pool
from pullgate.analysis.syntax.cache import CACHE
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES, TOO_LARGE, TaskJob, TaskRequest
from pullgate.change.blob_ids import blob_id

if TYPE_CHECKING:
    from pullgate.change.snapshot import Snapshot

MAX_TASK_SECONDS = 180
OUT_OF_TIME = f"parsing the other files took over {MAX_TASK_SECONDS} seconds"
_BATCH_BYTES = 1024 * 1024

T = TypeVar("T")
_CacheKey = tuple[str, bytes, str, str]


class Results(dict[str, T]):
    """Maps each path to the task's result. A file that is past a limit is in `failures` instead."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[str, str] = {}
        """Why a file has no result, by path, in words that complete "It was not read, because"."""


class Task(Generic[T]):
    """Names a function that parses a file, and runs it where a crash or a hang costs only that file.

    `function` is written `package.module:name`, so that the caller never imports a parser. It is called as
    `function(path, content, *arguments)`, must depend on nothing else, and returns a `result_type`, which is
    anything that msgspec can encode. It may raise `UnparsedError`. The arguments are plain values, such as
    strings, bytes and lists. Every method blocks, and may be called from several threads.
    """

    def __init__(self, function: str, result_type: type[T]) -> None:
        self._function = function
        self._result_type = result_type

    def run(self, contents: Mapping[str, bytes], *arguments: object) -> Results[T]:
        """Run the task on files whose content is at hand, given by path."""
        results: Results[T] = Results()
        keys = {path: self._key(path, blob_id(content), arguments) for path, content in contents.items()}
        missing = self._take_cached(keys, results)
        self._compute(((path, contents[path]) for path in missing), keys, arguments, results)
        return results

    def run_on(self, snapshot: "Snapshot", paths: Iterable[str], *arguments: object) -> Results[T]:
        """Run the task on a snapshot's files, reading only those that have no cached result.

        A path that names no regular file is left out of both the results and the failures.
        """
        results: Results[T] = Results()
        entries = (entry for entry in snapshot.entries(paths).values() if entry.is_file)
        keys = {entry.path: self._key(entry.path, entry.object_id, arguments) for entry in entries}
        missing = self._take_cached(keys, results)
        files = snapshot.read_each(missing, skip_over=MAX_SOURCE_BYTES)
        self._compute(((entry.path, content) for entry, content in files), keys, arguments, results)
        for path in missing:
            if path not in results:
                results.failures.setdefault(path, TOO_LARGE)
        return results

    def _key(self, path: str, blob: str, arguments: tuple[object, ...]) -> _CacheKey:
        return self._function, hashlib.sha256(msgpack.encode(arguments)).digest(), path, blob

    def _take_cached(self, keys: Mapping[str, _CacheKey], results: Results[T]) -> list[str]:
        """Put the cached results into `results`, and return the paths that have none."""
        missing = []
        for path, key in keys.items():
            encoded = CACHE.get(key)
            if encoded is None:
                missing.append(path)
            else:
                results[path] = msgpack.decode(encoded, type=self._result_type)
        return missing

    def _compute(
        self,
        files: Iterable[tuple[str, bytes]],
        keys: Mapping[str, _CacheKey],
        arguments: tuple[object, ...],
        results: Results[T],
    ) -> None:
        deadline = time.monotonic() + MAX_TASK_SECONDS
        batch: deque[TaskJob] = deque()
        batch_bytes = 0
        for path, content in files:
            if len(content) > MAX_SOURCE_BYTES:
                results.failures[path] = TOO_LARGE
                continue
            batch.append(TaskJob(path, content))
            batch_bytes += len(content)
            if batch_bytes > _BATCH_BYTES:
                self._drain(batch, keys, arguments, results, deadline)
                batch_bytes = 0
        self._drain(batch, keys, arguments, results, deadline)

    def _drain(
        self,
        jobs: deque[TaskJob],
        keys: Mapping[str, _CacheKey],
        arguments: tuple[object, ...],
        results: Results[T],
        deadline: float,
    ) -> None:
        """Empty `jobs` into `results`. A file that kills the child ends one request, and another follows."""
        while jobs and time.monotonic() < deadline:
            with pool.borrow() as child:
                for outcome in child.ask(TaskRequest(list(jobs), self._function, arguments)):
                    path = jobs.popleft().path
                    if outcome.degraded:
                        results.failures[path] = outcome.degraded
                    else:
                        CACHE.put(keys[path], outcome.result)
                        results[path] = msgpack.decode(outcome.result, type=self._result_type)
        while jobs:
            results.failures[jobs.popleft().path] = OUT_OF_TIME
