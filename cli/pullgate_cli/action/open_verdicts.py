"""Makes sure that a run which fails, is cancelled or is killed leaves no status `pending`."""

import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct

from pullgate.analysis.config import GateConfig
from pullgate.github.connector import Connector
from pullgate.github.errors import Refused
from pullgate.github.gate import CommitGate
from pullgate.github.names import Repo
from pullgate.github.pull import Gate
from pullgate.github.pull_state import read_commit
from pullgate.review.judgement import describe


class OpenVerdict(Struct, frozen=True):
    """Names a commit whose status this run must not leave unfinished."""

    repo: Repo
    sha: str
    gate: GateConfig
    viewer: str
    superseded: bool = False
    """The commit is no longer the head, so it needs only an end to any `pending`."""


class OpenVerdicts:
    """Tracks the commits that wait for this run, in a file from which a later step can finish the job."""

    def __init__(self, note: Path | None) -> None:
        self._note = note
        noted = note.read_bytes() if note and note.exists() else b"[]"
        self._verdicts = msgspec.json.decode(noted, type=list[OpenVerdict])

    def add(self, verdict: OpenVerdict) -> None:
        """Note that the head waits for a verdict. Any commit that was noted before is superseded."""
        self._save([*self._superseded_by(verdict.sha), verdict])

    def finish(self, sha: str) -> None:
        """Note that this commit has its verdict, and that every other one is superseded."""
        self._save(self._superseded_by(sha))

    async def end_all(self, connector: Connector, cause: str) -> None:
        """Post an `error` that names the cause on each commit that still waits."""
        for verdict in reversed(self._verdicts):
            # If the token can't write, it left no `pending` behind either.
            with contextlib.suppress(Refused):
                await _end(connector, verdict, cause)
        self._save([])

    def _superseded_by(self, sha: str) -> list[OpenVerdict]:
        return [msgspec.structs.replace(each, superseded=True) for each in self._verdicts if each.sha != sha]

    def _save(self, verdicts: list[OpenVerdict]) -> None:
        self._verdicts = verdicts
        if not self._note:
            return
        if verdicts:
            draft = self._note.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(verdicts))
            draft.replace(self._note)
        else:
            self._note.unlink(missing_ok=True)


async def _end(connector: Connector, verdict: OpenVerdict, cause: str) -> None:
    github = await connector.for_repo(verdict.repo)
    commit = await read_commit(github, verdict.repo, verdict.sha)
    gate = CommitGate(github, verdict.repo, commit, verdict.gate, verdict.viewer)
    state = gate.shown.state if gate.shown else None
    # An earlier `success` is replaced too, since this run may be due to a label or a command that ends it.
    if state == "pending" or (not verdict.superseded and state in (None, "success")):
        description = describe(f"Not reviewed; re-run the job or comment /pullgate review. {cause}")
        await gate.set(Gate(state="error" if verdict.gate.blocking else "success", description=description))
