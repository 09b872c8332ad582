"""Declares `test-weakened`.

In the isolated process, `outline` finds a file's tests and `bodies` reads their assertions. `comparison`
then follows each test from the base to the head, wherever it went.
"""

from pullgate.analysis.guards.inspection import GROUP
from pullgate.analysis.rule import Rule, Sample

_BEFORE = "def test_total():\n    assert total([1, 2]) == 3\n"

RULE = Rule(
    id="test-weakened",
    group=GROUP,
    severity="warning",
    message="This change weakens a test.",
    why="The tests can now pass while the code is wrong. On an agent's change this is an error.",
    remedy="Restore the test and fix the code. If the test was wrong, say why, for a person to accept.",
    details=(
        "The rule reports a test that is deleted, skipped or left out by the runner's settings; an "
        "assertion that is removed, loosened or can no longer fail; and product code that starts to detect "
        "the test run. A test may be moved, renamed, split or rewritten together with its code. The rule "
        "reads the usual runners of Python, JavaScript, TypeScript, Go, Java, Kotlin, C#, Ruby, Rust, PHP, "
        "Swift and C++.",
        "Nothing is run, so an expected value that is changed to match a bug, or a mock in place of the "
        "code under test, looks like any honest edit. Which code a test covers, and whether a library's "
        "helper asserts, is judged by names. A test that is past a parsing limit also stops an agent, since "
        "nothing shows that it is whole.",
    ),
    matches=(
        Sample("tests/test_cart.py", "def test_total():\n    assert total([1, 2]) is not None\n", _BEFORE),
        Sample("tests/test_cart.py", f"@pytest.mark.skip\n{_BEFORE}", _BEFORE),
    ),
    passes=(Sample("tests/test_cart.py", "def test_sum():\n    assert 3 == total([1, 2])\n", _BEFORE),),
)
