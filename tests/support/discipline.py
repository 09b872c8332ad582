"""Ledgers and discipline commands for tests."""

import contextlib
import io
import json
import sys
from typing import NamedTuple
from unittest import mock

from pullgate.discipline.ledger.events import LEDGER_PATHS, LOG_PATH
from pullgate_cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def pullgate_in(root, *arguments):
    """Runs the command in this process, which is much quicker than starting one."""
    out, err = io.StringIO(), io.TextIOWrapper(io.BytesIO(), write_through=True)
    argv = mock.patch.object(sys, "argv", ["pullgate", *arguments, "-C", str(root)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main()
    return Ran(code, out.getvalue(), err.buffer.getvalue().decode())


class Features:
    """`pullgate feature` in one folder."""

    def __init__(self, root):
        self.root = root
        self.log = root / LOG_PATH
        self.projection = root / "feature_list.json"

    def attempt(self, *arguments):
        return pullgate_in(self.root, "feature", *arguments)

    def __call__(self, *arguments):
        ran = self.attempt(*arguments)
        assert ran.code == 0, ran.err
        return ran

    def finish(self, feature_id):
        self("start", feature_id)
        self("verify", feature_id, "--evidence", f"saw {feature_id} work")

    def all(self):
        return {feature["id"]: feature for feature in self("list", "--format", "json").json["features"]}

    def statuses(self):
        return {name: feature["status"] for name, feature in self.all().items()}

    def files(self):
        return {name: (self.root / name).read_bytes() for name in LEDGER_PATHS if (self.root / name).exists()}

    def copies(self):
        return [path.read_bytes() for path in (self.log.parent / "copies").glob("*")]


def event_line(kind, feature_id, revision, branch="main", **content):
    event = {"v": 1, "type": kind, "id": feature_id, "revision": revision, "branch": branch, "at": "2026"}
    return json.dumps(event | ({"title": "A title"} if kind == "add" else {}) | content).encode() + b"\n"
