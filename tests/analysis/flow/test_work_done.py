"""The engine runs the functions that can matter, and leaves the rest of a file alone."""

from pullgate.analysis.flow.analysis import run_around
from pullgate.analysis.flow.outline import Focus
from pullgate.analysis.syntax.source import Source

CODE = """import os

def read(path):
    return open(path).read()

def run(command, path):
    text = read(path)
    os.system(command)

def calls_run(command):
    run(command, "a")

def calls_read(path):
    return read(path)

def has_the_same_local():
    text = 1
"""


def functions_run(*places, **options):
    source = Source("tool.py", "python", CODE.encode())
    engine = run_around(source, [CODE.index(place) for place in places], {}, **options)
    return {summary.name for summary in engine.reaches.summaries.values()}


def test_the_other_callers_of_a_callee_are_not_run():
    assert functions_run("os.system") == {"run", "read", "calls_run"}


def test_a_sink_that_needs_a_request_is_followed_to_its_callers_only_if_one_may_arrive():
    assert functions_run("open(", may_get_requests=False) == {"read"}
    assert functions_run("open(", may_get_requests=True) == {"read", "run", "calls_run", "calls_read"}


def test_a_focus_can_spare_the_callers():
    assert functions_run("os.system", focus=Focus(spares_callers=True)) == {"run", "read"}
