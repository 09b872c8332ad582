"""Runs the syntax rules over a change's files, away from the caller's process."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence

from msgspec import msgpack
from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.languages.recent import MAX_TEXT_BYTES
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax import pool
from pullgate.analysis.syntax.cache import CACHE
from pullgate.analysis.syntax.catalog import RULES
from pullgate.analysis.syntax.job import (
    MAX_FORMATTED_BYTES,
    MAX_FORMATTED_FILE_BYTES,
    MAX_SOURCE_BYTES,
    TOO_LARGE,
    Job,
    Outcome,
    Request,
)
from pullgate.change.model import FileChange

__all__ = ["Outcome", "Pending", "start"]

MAX_CHANGE_SECONDS = 180
OUT_OF_TIME = f"parsing the change's other files took over {MAX_CHANGE_SECONDS} seconds"
ONLY_A_PATCH = "only its patch is known, not the whole file"
NO_LINES = "git shows no lines for it"
NOT_FORMATTED = "Some code was too large to be formatted for the bug rules, so its layout may hide a bug."
_BATCH_BYTES = 1024 * 1024
_IDS = frozenset(rule.id for rule in RULES)


class Pending:
    """Syntax rules under way."""

    def __init__(self, jobs: list[Job], enabled: frozenset[str], outcomes: dict[str, Outcome]) -> None:
        self.is_quick = sum(len(job.new) for job in jobs) <= MAX_TEXT_BYTES
        """Their child keeps all these trees, so waiting for it costs less than parsing them in another."""
        self.notes: list[str] = []
        self._outcomes = outcomes
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(deque(jobs), enabled), daemon=True)
        if jobs:
            # Started here, the child loads while the caller holds the interpreter for its own rules.
            pool.warm_up()
            self._thread.start()

    def result(self) -> dict[str, Outcome]:
        """Waits. A file that no syntax rule applies to has no entry."""
        if self._thread.ident is not None:
            self._thread.join()
        if self._failure:
            raise self._failure
        return self._outcomes

    def _run(self, jobs: deque[Job], enabled: frozenset[str]) -> None:
        try:
            with pool.borrow() as child:
                deadline = time.monotonic() + MAX_CHANGE_SECONDS
                while jobs and time.monotonic() < deadline:
                    for outcome in child.ask(Request(_batch(jobs), enabled)):
                        job = jobs.popleft()
                        self._outcomes[job.path] = outcome
                        # A crash or a lack of time may be the machine's fault, so the next review tries anew.
                        if not outcome.degraded:
                            CACHE.put(_cache_key(job, enabled), msgpack.encode(outcome))
            self._outcomes.update((job.path, Outcome(degraded=OUT_OF_TIME)) for job in jobs)
        except Exception as failure:
            self._failure = failure


def start(
    files: Sequence[FileChange], enabled: Collection[str], exists: paths.Exists | None = None
) -> Pending:
    """Begin the enabled syntax rules and return at once. Safe to call from several threads.

    A file that this process has already checked, with the same base and rules, is not checked again.
    """
    rules = _IDS.intersection(enabled)
    jobs: list[Job] = []
    outcomes: dict[str, Outcome] = {}
    size, all_formatted = 0, True
    for file in files if rules else ():
        match _plan(file, exists):
            case Job() as planned:
                is_formattable = paths.is_source(file.path)
                size += len(planned.new) if is_formattable else 0
                is_past_limit = size > MAX_FORMATTED_BYTES or len(planned.new) > MAX_FORMATTED_FILE_BYTES
                job = replace(planned, keeps_layout=is_formattable and is_past_limit)
                all_formatted = all_formatted and not job.keeps_layout
                if cached := CACHE.get(_cache_key(job, rules)):
                    outcomes[file.path] = msgpack.decode(cached, type=Outcome)
                else:
                    jobs.append(job)
            case str(reason):
                outcomes[file.path] = Outcome(degraded=reason)
    pending = Pending(sorted(jobs, key=lambda job: job.language), rules, outcomes)
    if not all_formatted:
        pending.notes.append(NOT_FORMATTED)
    return pending


def _cache_key(job: Job, rules: frozenset[str]) -> bytes:
    """Return a digest of everything that the child is told about a file."""
    return hashlib.sha256(msgpack.encode((job, rules), order="deterministic")).digest()


def _plan(file: FileChange, exists: paths.Exists | None) -> Job | str | None:
    """Return the file's job, or why it can't have one, or None when it needs none."""
    if file.status == "removed" or file.unread or not (file.hunks or file.binary):
        return None
    new = file.known_content()
    language = language_of(file.path, new or b"")
    if language is None:
        return None
    if file.binary and not file.hunks:
        return NO_LINES
    if new is None:
        return ONLY_A_PATCH
    if max(len(new), len(file.old or b"")) > MAX_SOURCE_BYTES:
        return TOO_LARGE
    added = None if file.status == "added" else frozenset(line.number for line in file.added_lines())
    return Job(file.path, language, new, file.old, added, paths.kinds(file.path, exists))


def _batch(jobs: deque[Job]) -> list[Job]:
    batch, size = [], 0
    for job in jobs:
        batch.append(job)
        size += len(job.new) + len(job.old or b"")
        if size > _BATCH_BYTES:
            break
    return batch
