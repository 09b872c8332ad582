"""Runs a linter from our own installation, on copies of the files under names of our choosing."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import msgspec

from pullgate.analysis.syntax.job import MAX_PROGRAM_SECONDS, TOO_SLOW, installed
from pullgate.analysis.syntax.source import Source, UnparsedError

Report = TypeVar("Report")


class Program(Generic[Report]):
    """Starts once for many files, and once for each when one of them makes it fail."""

    def __init__(
        self,
        command: Sequence[str],
        file_name: Callable[[int, Source], str],
        parse: Callable[[bytes], list[tuple[str, Report]]],
    ) -> None:
        self._command = command
        self._file_name = file_name
        self._parse = parse
        self._results: WeakKeyDictionary[Source, list[Report] | str] = WeakKeyDictionary()

    def prepare(self, sources: Sequence[Source]) -> None:
        """Run the program once for all these files, and keep its reports."""
        try:
            self._results.update(zip(sources, self._run(sources), strict=True))
        except subprocess.TimeoutExpired:
            # Each file now runs alone when its turn comes, so that the parent keeps hearing from us.
            if len(sources) == 1:
                self._results[sources[0]] = TOO_SLOW
        except (subprocess.CalledProcessError, msgspec.DecodeError):
            if len(sources) == 1:
                self._results[sources[0]] = f"{self._command[0]} could not read it"

    def reports(self, source: Source) -> list[Report]:
        """Return the program's reports on a file. Raise UnparsedError if it could not read the file."""
        if source not in self._results:
            self.prepare([source])
        result = self._results[source]
        if isinstance(result, str):
            raise UnparsedError(result)
        return result

    def _run(self, sources: Sequence[Source]) -> list[list[Report]]:
        names = [self._file_name(index, source) for index, source in enumerate(sources)]
        reports: dict[str, list[Report]] = {name: [] for name in names}
        with tempfile.TemporaryDirectory(prefix="pullgate-") as folder:
            for name, source in zip(names, sources, strict=True):
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(source.text)
            output = subprocess.run(
                [installed(self._command[0]), *self._command[1:], *names],
                cwd=folder,
                env={"RAYON_NUM_THREADS": "1", "TOKIO_WORKER_THREADS": "1", "HOME": folder},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=MAX_PROGRAM_SECONDS,
                check=True,
            ).stdout
        for path, report in self._parse(output):
            reports[path.rpartition(Path(folder).name + "/")[2]].append(report)
        return list(reports.values())
