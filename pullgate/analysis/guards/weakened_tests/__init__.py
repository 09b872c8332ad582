"""Declares `test-weakened`.

In the isolated process, `outline` finds a file's tests and `bodies` reads their assertions. `pairing` then
follows each test from the base to the head, and `losses` finds what it lost. `comparison` weighs each loss by
what happens to the test's code (`tested_code`) and by what takes its place (`heirs`), and `messages` writes
one comment for each cause.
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
        "The rule reports a test or a case that is deleted, skipped, retried or put where the runner doesn't "
        "look; an assertion that is removed, loosened, mocked away or can no longer fail; a `TestMain` "
        "or an exit hook that hides failures; and product code that starts to detect the test run. A test "
        "may be moved, renamed, split or rewritten together with its code. The rule reads the usual runners "
        "of Python, JavaScript, TypeScript, Go, Java, Kotlin, C#, Ruby, Rust, PHP, Swift and C++.",
        "A loss stops an agent if the test's code stays much as it was and nothing takes its place. It is "
        "only a warning if that code is rewritten. Amid more rework, or if a person adds to other tests of "
        "the same code, it is `info` at most. An expected value or a snapshot that changes while no code "
        "does is a warning, since a correction looks the same. If code changes too, it is not reported.",
        "Nothing is run: which code a test covers, and whether a library's helper asserts, is judged by "
        "names. A test that is past a parsing limit also stops an agent, since nothing shows that it is "
        "whole.",
    ),
    matches=(
        Sample("tests/test_cart.py", "def test_total():\n    assert total([1, 2]) is not None\n", _BEFORE),
        Sample("tests/test_cart.py", f"@pytest.mark.skip\n{_BEFORE}", _BEFORE),
    ),
    passes=(Sample("tests/test_cart.py", "def test_sum():\n    assert 3 == total([1, 2])\n", _BEFORE),),
)
