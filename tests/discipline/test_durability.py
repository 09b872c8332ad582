"""Real processes that race, and that are killed."""

import resource
import signal
import subprocess
import sys

import pytest

WRITER = """
import itertools, signal, sys
from pathlib import Path
from pullgate.discipline.ledger.storage import changing
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for number in itertools.count():
    with changing(Path(sys.argv[1])) as draft:
        draft.edit("add", f"{sys.argv[2]}-{number}", title="x" * 500)
    print(f"{sys.argv[2]}-{number}", flush=True)
"""


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-B", *arguments], stdout=subprocess.PIPE, text=True, **options)


def test_twenty_writers_that_are_then_killed_lose_no_acknowledged_event(feature):
    writers = [start("-c", WRITER, feature.root, f"w{number}") for number in range(20)]
    acknowledged = []
    try:
        for writer in writers:
            acknowledged += [writer.stdout.readline().strip() for _ in range(3)]
            writer.kill()
    finally:
        for writer in writers:
            writer.kill()
            acknowledged += writer.stdout.read().split()
            writer.communicate()
    assert len(set(acknowledged)) >= 60
    assert set(acknowledged) <= feature.all().keys()
    feature("export")
    feature("check")


@pytest.mark.parametrize("padding", [0, 3000], ids=["in the projection", "in the log"])
def test_a_death_in_the_middle_of_a_write_is_recovered(feature, padding):
    feature("add", "first", "First", "--notes", "x" * padding)
    feature("update", "first", "--notes", "")
    limit = feature.log.stat().st_size + (200 if padding else 700)
    # The kernel cuts the write that crosses the limit, and kills the process at its next one.
    limited = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({limit}, {limit}))\n"
    limited += "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    writer = start("-c", limited + WRITER, feature.root, "w")
    assert (writer.communicate()[0], writer.returncode) == ("", -signal.SIGXFSZ)
    assert ("torn" if padding else "disagrees") in feature.attempt("check").out
    feature("add", "next", "Next")
    feature("check")
    assert {"first", "next"} <= feature.all().keys()


def test_of_writers_with_one_revision_exactly_one_wins(feature):
    feature("add", "a", "A")
    update = [
        "-m",
        "pullgate_cli",
        "feature",
        "update",
        "a",
        "--revision",
        "1",
        "-C",
        feature.root,
        "--title",
    ]
    writers = [start(*update, f"By {number}") for number in range(6)]
    for writer in writers:
        writer.communicate()
    codes = [writer.returncode for writer in writers]
    assert sorted(codes) == [0, 1, 1, 1, 1, 1]
    assert feature.all()["a"]["title"] == f"By {codes.index(0)}"
