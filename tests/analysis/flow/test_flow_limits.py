"""A file whose values can't be followed keeps its other rules, and the report says so."""

import pytest

from pullgate.analysis.flow.analysis import (
    MAX_FOLLOWED_BYTES,
    TOO_DEEP_TO_FOLLOW,
    TOO_LARGE_TO_FOLLOW,
    TOO_MANY_CALLS,
)
from pullgate.analysis.flow.functions import MAX_CALLED_BYTES
from tests.support.analysis import found, review


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("eval(a" + "\n.b()" * 2000 + ");\n", TOO_DEEP_TO_FOLLOW),
        ("eval(a);\n" + f"// {'a ' * 40}\n" * (MAX_FOLLOWED_BYTES // 80), TOO_LARGE_TO_FOLLOW),
    ],
    ids=["deep", "large"],
)
def test_a_limit_costs_only_the_flow_rules(code, reason):
    report = review({"src/a.js": "debugger;\n" + code}, only=["eval-usage", "debug-artifact"])
    assert found(report) == [("debug-artifact", "src/a.js", 1)]
    assert [(file.coverage, file.reason) for file in report.files] == [("text", reason)]


LONG_HELPERS = f"""def first(name):
    {"# a comment that takes up room" * (MAX_CALLED_BYTES // 30 + 1)}
    return second(name)

def second(name):
    return name
"""
VIEW = "import os\nfrom flask import request\n\ndef show():\n    os.system(first(request.args['a']))\n"


def test_a_call_that_is_not_followed_is_reported_and_the_other_flows_still_are():
    code = LONG_HELPERS + VIEW + "    os.system(request.args['b'])\n"
    report = review({"app/views.py": code}, only=["shell-injection"])
    assert ("warning", 12) in [(each.severity, each.line) for each in report.findings]
    assert [(file.coverage, file.reason) for file in report.files] == [("text", TOO_MANY_CALLS)]


def test_a_call_that_is_not_followed_in_an_unchanged_file_is_reported():
    old = {"app/__init__.py": "", "app/names.py": LONG_HELPERS}
    report = review(
        old | {"app/views.py": "from app.names import first\n" + VIEW}, old, only=["shell-injection"]
    )
    [note] = report.notes
    assert "app/names.py" in note
