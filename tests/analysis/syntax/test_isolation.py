import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pullgate.analysis.syntax import cache, engine, job, pool
from tests.support.stack import wait_for

EVAL = "eval(code);\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
REVIEW_THEN_WAIT = """
import sys
from pullgate.change.compare import compare_files
from pullgate.analysis.syntax import engine
print(len(engine.start(compare_files({}, {"a.py": b"eval(input())"}), ["eval-usage"]).result()["a.py"].hits))
sys.stdout.flush()
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def nothing_cached(monkeypatch):
    """Make every file reach the child."""
    monkeypatch.setattr(engine, "CACHE", cache.Cache())
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 0)


def parsers_of(parent, name="syntax.child"):
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "command="], text=True)
    rows = (row.split(None, 2) for row in table.splitlines())
    return [int(pid) for pid, ppid, command in rows if int(ppid) == parent and name in command]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.fixture
def reviewer(tmp_path):
    """A process that has reviewed a file, from inside a checkout that tries to take part."""
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in ("signal.py", "msgspec.py", "sitecustomize.py"):
        (tmp_path / name).write_text(trap)
    (tmp_path / "ruff.toml").write_text('exclude = ["*"]\nforce-exclude = true\n')
    (tmp_path / "ruff").write_text(f"#!{sys.executable}\n{trap}")
    (tmp_path / "ruff").chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "TMPDIR": str(tmp_path),
        "PULLGATE_WEBHOOK_SECRET": "of the parent",
    }
    command = [sys.executable, "-P", "-c", REVIEW_THEN_WAIT]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=-1, stdout=-1) as process:
        assert process.stdout.readline() == b"1\n"
        yield process


def test_the_checkout_configures_and_runs_nothing(reviewer, tmp_path):
    assert not (tmp_path / "ran").exists()
    assert not list(tmp_path.glob("pullgate-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_child_holds_no_credentials(reviewer):
    (child,) = parsers_of(reviewer.pid)
    environment = Path(f"/proc/{child}/environ").read_bytes()
    assert b"PYTHONSAFEPATH=1" in environment
    assert b"of the parent" not in environment


def test_the_child_ends_when_its_parent_is_killed(reviewer):
    (child,) = parsers_of(reviewer.pid)
    assert pool.group_memory(child) > 1024 * 1024
    reviewer.kill()
    while is_running(child):
        time.sleep(0.05)


def test_the_child_is_reused_and_replaced_when_it_dies(review, found):
    pool.stop_idle()
    review({"a.js": EVAL})
    (child,) = parsers_of(os.getpid())
    review({"b.js": EVAL})
    assert parsers_of(os.getpid()) == [child]
    os.kill(child, 9)
    while is_running(child):
        time.sleep(0.05)
    assert found("a.js", EVAL) == [("eval-usage", 1)]


@pytest.mark.parametrize(
    ("path", "text", "reasons"),
    [
        ("b.java", "class A { int b = " + "a<" * 40_000, (job.CRASHED, job.TOO_SLOW)),
        ("b.yml", "[" * 100_000, (job.TOO_DEEP,)),
        ("b.json", "[" * 100_000, (job.TOO_DEEP,)),
        ("b.toml", "a = " + "[" * 100_000, (job.TOO_DEEP,)),
        ("b.js", "a();\n" * (job.MAX_SOURCE_BYTES // 4), (job.TOO_LARGE,)),
        (".github/workflows/b.yml", "jobs: ${{ github.sha }}\n", ("zizmor could not read it",)),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_costs_only_its_own_syntax_rules(review, path, text, reasons):
    outcomes = review(
        {"a.js": EVAL, path: text, "c.java": 'class C { boolean b = c == "d"; }\n', "d.rb": EVAL}
    )
    assert outcomes.pop(path).degraded in reasons
    assert [len(outcome.hits) for outcome in outcomes.values()] == [1, 1, 1]


def test_yaml_aliases_are_not_expanded(found):
    assert found("a.yml", ALIASES + "a0: again\n") == [("duplicate-key", 61)]


def test_threads_get_their_own_results(found):
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda blanks: found("a.js", "\n" * blanks + EVAL), range(12)))
    assert results == [[("eval-usage", line)] for line in range(1, 13)]


def test_a_file_that_takes_too_much_cpu_costs_only_its_own_syntax_rules(review, monkeypatch):
    impatient = (
        "from pullgate.analysis.syntax import child;"
        "import pullgate.analysis.languages.javascript.checks;"
        "child.MAX_CPU_SECONDS = 0.3; child.main()"
    )
    pool.stop_idle()
    monkeypatch.setattr(pool, "_COMMAND", (sys.executable, "-c", impatient))
    try:
        outcomes = review({"a.js": EVAL, "b.js": "eval(a);" * 250_000, "c.js": EVAL})
    finally:
        pool.stop_idle()
    assert [outcome.degraded for outcome in outcomes.values()] == [None, job.TOO_SLOW, None]


def test_ruff_is_reused_replaced_when_it_dies_and_ends_with_the_child(found):
    pool.stop_idle()
    found("a.py", "pass\n")
    (child,) = parsers_of(os.getpid())
    (first,) = parsers_of(child, "ruff server")
    assert found("a.py", "'é'; eval(input())\n") == [("eval-usage", 1)]
    assert parsers_of(child, "ruff server") == [first]
    os.kill(first, 9)
    while is_running(first):
        time.sleep(0.05)
    assert found("a.py", "eval(input())\n") == [("eval-usage", 1)]
    (second,) = parsers_of(child, "ruff server")
    pool.stop_idle()
    assert not is_running(second)


@pytest.mark.parametrize(
    "text",
    [
        "total = missing  # NOQA\n",
        "# ruff: noqa\ntotal = missing\n",
        "#flake8: noqa\ntotal = missing\n",
        "# ruff: disable[F821]\ntotal = missing\n# ruff: enable[F821]\n",
        "total = missing  #\u00a0ruff : ignore[undefined-name]\n",
    ],
)
def test_no_comment_hides_a_problem_inside_ruff(review, text):
    outcome = review({"a.py": text})["a.py"]
    assert [hit.rule for hit in outcome.hits + outcome.silenced] == ["undefined-name"]


def test_a_rehearsal_starts_the_engines_and_leaves_no_answer_behind(found):
    pool.stop_idle()
    pool.warm_up(["python", "javascript", "workflow", "json"])
    (child,) = parsers_of(os.getpid())
    wait_for(lambda: parsers_of(child, "ruff"))
    assert found("a.js", EVAL) == [("eval-usage", 1)]
    assert parsers_of(os.getpid()) == [child]
