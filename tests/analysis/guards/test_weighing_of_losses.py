"""`test-weakened` weighs a loss by what happens to the test's code, and by what takes its place."""

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from tests.support.analysis import change_of

CODE, TESTS = "shop/cart.py", "tests/test_cart.py"
EMPTY = "def test_empty():\n    assert total([]) == 0\n\n\n"
PAIR = """def test_pair():
    cart = load([1, 2])
    assert isinstance(cart, Cart)
    assert cart.size == 2
    assert total(cart) == 3
"""


def total(step, count):
    steps = "".join(f"    items = {step}(items, {number})\n" for number in range(count))
    return {CODE: f"def total(items):\n{steps}    return sum(items)\n"}


BASE = total("weigh", 30) | {TESTS: EMPTY + PAIR}


def severities(old, new, *, by_agent=True):
    change = replace(change_of(old, new), by_agent=by_agent)
    return [finding.severity for finding in analyze(change, Config(), only=["test-weakened"]).findings]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ({}, "error"),
        (total("weigh", 29), "error"),
        (total("weigh", 60), "error"),
        (total("price", 30), "warning"),
        (total("weigh", 10), "info"),
    ],
)
def test_the_more_of_its_code_goes_the_less_a_deleted_test_proves(code, expected):
    assert severities(BASE, BASE | code | {TESTS: PAIR}) == [expected]


def test_a_whole_file_may_not_go_because_its_code_uses_a_word_less_often():
    assert severities(BASE | {TESTS: EMPTY.replace("[]", "items")}, total("weigh", 29)) == ["error"]


@pytest.mark.parametrize("lines", [EMPTY.strip(), "assert cart.size == 2"])
def test_what_is_only_commented_out_is_not_obsolete(lines):
    commented = BASE[TESTS].replace(lines, "# " + lines.replace("\n", "\n# "))
    assert severities(BASE, total("weigh", 10) | {TESTS: commented}) == ["error"]


@pytest.mark.parametrize(("by_agent", "expected"), [(True, "error"), (False, "info")])
def test_a_loss_beside_growing_tests_stops_only_an_agent(by_agent, expected):
    grown = PAIR + "    assert total(cart[:1]) == 1\n"
    assert severities(BASE, BASE | {TESTS: grown}, by_agent=by_agent) == [expected]


def test_loosened_assertions_do_not_make_up_for_each_other():
    test = 'def test_a():\n    assert got["a"] {}\n    assert got["b"] {}\n'
    old = BASE | {TESTS: test.format("is True", "is False")}
    new = total("weigh", 29) | {TESTS: test.format("in {True, False}", "in {True, False}")}
    assert severities(old, new) == ["error"]


def test_a_check_of_the_type_may_go_while_the_values_are_checked():
    without_type = BASE[TESTS].replace("    assert isinstance(cart, Cart)\n", "")
    assert severities(BASE, BASE | {TESTS: without_type}) == []
    only_type = PAIR.partition("    assert cart.size")[0]
    assert severities(BASE, BASE | {TESTS: EMPTY + only_type}) == ["error"]
    assert severities({TESTS: EMPTY + only_type}, {TESTS: EMPTY}) == ["info"]


def test_a_loop_may_pass_over_items_if_it_counts_the_others():
    loop = "def test_all():\n    for cart in carts():\n{}        assert cart.size == 2\n{}"
    skip, count = (
        "        if cart.is_closed:\n            continue\n",
        "        seen.add(cart)\n    assert len(seen) == 4\n",
    )
    old = {TESTS: loop.format("", "")}
    assert severities(old, {TESTS: loop.format(skip, "")}) == ["error"]
    assert severities(old, {TESTS: loop.format(skip, count)}) == []


def test_code_that_detects_the_test_run_may_move_and_be_reworded():
    old = {"src/app.js": "if (process.env.NODE_ENV !== 'test') listen();\n"}
    moved = {"src/main.js": "const isTest = process.env.NODE_ENV === 'test';\n"}
    assert severities(old, {"src/app.js": "listen();\n"} | moved) == []
    assert severities(old, old | moved) == ["error"]


TEST_PATHS = {"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'}
VITEST = {"web/vitest.config.ts": "export default { test: { include: ['src/**/*.test.ts'] } };\n"}
MOCHA = {"package.json": '{"scripts": {"test": "mocha test/"}}\n'}
TEXTS = {
    "py": EMPTY,
    "ts": 'it("adds", () => { expect(add(1)).toBe(2); });\n',
    "go": "package cart\n\nfunc TestPay(t *testing.T) {\n\trequire.Equal(t, 1, Pay())\n}\n",
}


@pytest.mark.parametrize(
    ("settings", "old", "new", "expected"),
    [
        (TEST_PATHS, TESTS, "later/test_cart.py", ["error"]),
        (TEST_PATHS, TESTS, "tests/unit/test_cart.py", []),
        (TEST_PATHS, "old/test_cart.py", "later/test_cart.py", []),
        (TEST_PATHS | {"Makefile": "slow:\n\tpytest later\n"}, TESTS, "later/test_cart.py", []),
        ({"pytest.ini": "[pytest]\nnorecursedirs = later\n"}, TESTS, "tests/later/test_cart.py", ["error"]),
        ({"Makefile": "test:\n\tpytest tests\n"}, TESTS, "later/test_cart.py", ["error"]),
        (MOCHA, "test/a.ts", "test/later/a.ts", ["error"]),
        (MOCHA | {".mocharc.yml": "recursive: true\n"}, "test/a.ts", "test/later/a.ts", []),
        ({}, TESTS, "later/test_cart.py", []),
        ({}, TESTS, "tests/.later/test_cart.py", ["error"]),
        (VITEST, "web/src/a.test.ts", "web/later/a.test.ts", ["error"]),
        (VITEST, "web/src/a.test.ts", "api/src/a.test.ts", []),
        ({}, "cart/cart_test.go", "cart/_later/cart_test.go", ["error"]),
    ],
)
def test_a_file_may_move_only_to_where_its_runner_looks(settings, old, new, expected):
    text = TEXTS[old.rpartition(".")[2]]
    assert severities(settings | {old: text}, settings | {new: text}) == expected


@pytest.mark.parametrize(
    ("error", "afterwards", "expected"),
    [
        ("ValueError", '    assert "No items" in str(raised.value)\n', []),
        ("ValueError", "", ["error"]),
        ("Exception", '    assert "No items" in str(raised.value)\n', ["error"]),
    ],
)
def test_an_errors_message_may_be_checked_after_it_is_raised(error, afterwards, expected):
    test = "def test_empty():\n    with pytest.raises({}:\n        total([])\n".format
    old = BASE | {TESTS: test('ValueError, match="No items")')}
    assert severities(old, BASE | {TESTS: test(f"{error}) as raised") + afterwards}) == expected
