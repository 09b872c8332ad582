"""After a push, the syntax rules run only on the files that it changed."""

import pytest

from pullgate.analysis.syntax import cache, engine, pool
from pullgate.change.compare import compare_files

EVAL = "eval(input())\n"


@pytest.fixture
def asked(monkeypatch):
    """The paths that reach the child, with a cache that starts empty."""
    paths, ask = [], pool.Child.ask

    def recording(child, request):
        paths.extend(job.path for job in request.jobs)
        return ask(child, request)

    monkeypatch.setattr(pool.Child, "ask", recording)
    monkeypatch.setattr(engine, "CACHE", cache.Cache())
    return paths


def test_an_unchanged_file_keeps_its_findings_without_being_checked_again(review, asked):
    first = review({"a.py": EVAL, "b.py": EVAL})
    second = review({"a.py": EVAL, "b.py": "x = 1\n"})
    assert asked == ["a.py", "b.py", "b.py"]
    assert first["a.py"].hits
    assert second["a.py"] == first["a.py"]
    assert not second["b.py"].hits


def test_another_base_or_other_rules_give_their_own_outcome(review, asked):
    new = EVAL + "x = 1\n"
    assert review({"a.py": new}, {"a.py": "x = 1\n"})["a.py"].hits
    assert not review({"a.py": new}, {"a.py": EVAL})["a.py"].hits
    files = compare_files({"a.py": b"x = 1\n"}, {"a.py": new.encode()})
    assert not engine.start(files, ["undefined-name"]).result()["a.py"].hits


def test_a_file_that_could_not_be_read_is_tried_again(review, asked):
    for _ in range(2):
        assert review({"a.json": "[" * 100_000})["a.json"].degraded
    assert asked == ["a.json", "a.json"]
