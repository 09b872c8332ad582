import os
import signal
import time

from pullgate.analysis.syntax import cache, job
from pullgate.analysis.syntax.source import UnparsedError
from pullgate.analysis.syntax.tasks import Task
from tests.support.analysis import change_of

DESCRIBE = Task(f"{__name__}:describe", tuple[str, int, int])


def describe(path, content, prefix=""):
    """Runs in the child. The time tells a fresh result from a cached one."""
    if content == b"crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if content == b"refuse":
        raise UnparsedError("it is refused")
    return prefix + content.decode(), os.getpid(), time.monotonic_ns()


def test_a_task_runs_in_another_process_with_its_arguments():
    text, process, _ = DESCRIBE.run({"a.py": b"one"}, "> ")["a.py"]
    assert text == "> one"
    assert process != os.getpid()


def test_a_file_past_a_limit_costs_only_its_own_result():
    large = b" " * (job.MAX_SOURCE_BYTES + 1)
    files = {"a": b"first", "b": b"crash", "c": b"refuse", "d": large, "e": b"last"}
    for results in (DESCRIBE.run(files), DESCRIBE.run_on(change_of({}, files).head, [*files, "absent"])):
        assert [text for text, _, _ in results.values()] == ["first", "last"]
        assert results.failures == {"b": job.CRASHED, "c": "it is refused", "d": job.TOO_LARGE}


def test_results_are_cached_by_blob_and_arguments():
    first = DESCRIBE.run({"a.py": b"same"})
    assert DESCRIBE.run_on(change_of({}, {"a.py": "same"}).head, ["a.py"]) == first
    assert DESCRIBE.run({"a.py": b"other"})["a.py"][0] == "other"
    assert DESCRIBE.run({"a.py": b"same"}, "+")["a.py"][0] == "+same"


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 2000)
    first = DESCRIBE.run({"a.py": b"oldest"})
    DESCRIBE.run({f"{number}.py": b"newer" for number in range(5)})
    assert DESCRIBE.run({"a.py": b"oldest"}) != first
