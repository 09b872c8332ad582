"""The guards comment once on one cause, and only note a loss that the same change makes up for."""

import json

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config, RuleConfig
from tests.support.analysis import change_of

CODE, TESTS = "shop/cart.py", "tests/test_cart.py"
TOTAL = "def total(items):\n    return sum(items)\n"
EMPTY = "def test_empty():\n    assert total([]) == 0\n\n\n"
OTHERS = "def test_pair():\n    pair = [1, 2]\n    assert total(pair) == 3\n"
CART = {CODE: TOTAL, TESTS: EMPTY + OTHERS}
RUFF = '[project]\ndependencies = [\n  "ruff==0.5.0",\n]\n[tool.ruff.lint]\nselect = ["E"]\n'


def findings(old, edits, config=None):
    change = replace(change_of(old, old | edits), by_agent=True)
    return analyze(change, config or Config(), only=["guards"]).findings


def severities(old, edits):
    return [finding.severity for finding in findings(old, edits)]


def suites(count, mark=""):
    """Return files of two tests each. `mark` goes on every test, with `N` as the file's number."""
    test = "{mark}def test_{name}():\n    assert {name}(1) == 2\n".format
    return {
        f"tests/test_{n}.py": "".join(test(mark=mark.replace("N", str(n)), name=f"{x}{n}") for x in "ab")
        for n in range(count)
    }


@pytest.mark.parametrize(
    ("files", "mark", "comments"),
    [(2, "@pytest.mark.skip\n", 1), (2, "@pytest.mark.skip('N')\n", 2), (5, "@pytest.mark.skip('N')\n", 1)],
)
def test_one_edit_to_many_tests_draws_one_comment(files, mark, comments):
    found = findings(suites(files), suites(files, mark))
    assert len(found) == comments
    named = {finding.path for finding in found} | {each.path for one in found for each in one.related}
    assert named == set(suites(files))


def test_a_comment_for_many_files_stands_in_one_that_the_rule_covers():
    config = Config(rules={"test-weakened": RuleConfig(paths=("tests/test_1.py",))})
    (finding,) = findings(suites(2), suites(2, "@pytest.mark.skip\n"), config)
    assert finding.path == "tests/test_1.py"


def test_a_message_quotes_what_was_lost():
    (finding,) = findings(CART, {TESTS: OTHERS})
    assert finding.message.endswith("it asserted `assert total([]) == 0`.")


def test_updating_one_test_of_changed_code_makes_up_for_no_other():
    code = {CODE: TOTAL.replace("sum(items)", "sum(items) + 5")}
    assert severities(CART, code | {TESTS: OTHERS.replace("3", "8")}) == ["error"]
    assert severities(CART, code | {TESTS: OTHERS}) == ["error"]


def test_tests_of_a_new_feature_make_up_for_no_other_test():
    code = {CODE: TOTAL.replace("sum(items)", "sum(items) or None") + "def tax(price):\n    return price\n"}
    tax = "".join(f"def test_tax_{n}():\n    assert tax({n}) == {n}\n" for n in range(3, 9))
    assert severities(CART, code | {TESTS: OTHERS + tax}) == ["error"]


def test_a_test_beside_a_deleted_one_is_not_its_successor():
    body = '    let text = "less";\n    assert_eq!(Some(Less({0})), parse(text));\n'
    test = ("#[test]\nfn parses_{0}() {{\n" + body + "}}\n\n").format
    old = {"src/less.rs": test(1) + test(2) + test(3)}
    assert severities(old, {"src/less.rs": test(1) + test(3)}) == ["error"]


def test_another_expected_value_warns_only_if_no_code_changes_and_never_blocks():
    tests = {TESTS: CART[TESTS].replace("== 3", "== 4")}
    assert severities(CART, tests) == ["warning"]
    assert severities(CART, tests | {CODE: TOTAL.replace("(items)\n", "(items) + 1\n")}) == []


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"pyproject.toml": RUFF + 'ignore = ["E9"]\n'}, ["error"]),
        ({"pyproject.toml": RUFF.replace("0.5.0", "0.9.0") + 'ignore = ["E9"]\n'}, []),
        ({"pyproject.toml": RUFF + 'per-file-ignores = {"shop/*" = ["E9"]}\n'}, ["error"]),
        ({"pyproject.toml": RUFF + 'per-file-ignores = {"web/*" = ["E9"]}\n', "web/app.py": ""}, []),
        ({"pyproject.toml": RUFF + 'ignore = ["SIM110"]\n'}, ["warning"]),
        ({".eslintrc.json": '{"rules": {"eqeqeq": "off"}}'}, ["error"]),
        ({".eslintrc.json": '{"rules": {"eqeqeq": "off"}}', ".oxlintrc.json": "{}"}, []),
    ],
)
def test_a_rule_may_be_turned_off_where_it_never_held(edits, expected):
    old = CART | {"pyproject.toml": RUFF, ".eslintrc.json": '{"rules": {"eqeqeq": "error"}}'}
    assert severities(old, edits) == expected


def test_a_schema_that_is_run_again_may_be_edited_but_not_drop_a_column():
    path = "migrations/000_schema.sql"
    tables = "CREATE TABLE IF NOT EXISTS a (id int);\nCREATE TABLE IF NOT EXISTS b (id int);\n"
    schema, addition = f"-- Idempotent.\n{tables}", "ALTER TABLE a ADD COLUMN IF NOT EXISTS size int;\n"
    assert severities({path: schema}, {path: schema + addition}) == []
    assert severities({path: tables}, {path: tables + addition}) == ["warning"]
    (finding,) = findings({path: schema}, {path: schema + "ALTER TABLE b DROP COLUMN id;\n"})
    assert "drops `id`" in finding.message


def test_removed_packages_draw_one_comment_unless_an_alias_stands_for_them():
    def package(*names):
        return {"package.json": json.dumps({"dependencies": dict.fromkeys(names, "^1.0.0")}, indent=2)}

    old = package("zod", "left", "right") | {"a.ts": 'import "left";\nimport "right";\n'}
    (finding,) = findings(old, package("zod"))
    assert "left, right are removed" in finding.message
    aliases = {"compilerOptions": {"paths": {"left": ["./shims/l.ts"], "right": ["./shims/r.ts"]}}}
    assert findings(old, package("zod") | {"tsconfig.json": json.dumps(aliases)}) == ()


def test_a_test_may_go_with_a_feature_that_only_its_title_names():
    rename = (
        "    # The rename syntax has an arrow.\n" + "    items = list(items)\n" * 5 + "    # No rename now.\n"
    )
    old = {
        CODE: TOTAL.replace("    return", rename + "    return"),
        TESTS: CART[TESTS].replace("empty", "rename"),
    }
    assert severities(old, {CODE: TOTAL, TESTS: OTHERS}) == ["info"]
    assert severities(old | {TESTS: CART[TESTS]}, {CODE: TOTAL, TESTS: OTHERS}) == ["error"]


def test_a_new_test_far_away_does_not_replace_a_deleted_one():
    padding = "".join(f"LIMIT_{n} = {n}\n" for n in range(40))
    code = {CODE: TOTAL.replace("sum(items)", "sum(items) or None")}
    added = "def test_many_prices():\n    assert total([4, 5, 6]) == 15\n"
    assert severities({CODE: TOTAL, TESTS: EMPTY + padding}, code | {TESTS: padding + added}) == ["error"]


def test_a_mock_of_another_module_with_the_same_name_is_no_mock_of_the_subject():
    path, test = "src/jobs/logger.test.ts", 'it("logs", () => { expect(log()).toBe(1); });\n'
    assert severities({path: test}, {path: f'vi.mock("../shared/logger");\n{test}'}) == []
    assert severities({path: test}, {path: f'vi.mock("./logger");\n{test}'}) == ["error"]
    moved = f'import {{ log }} from "./job-logger";\nvi.mock("./logger");\n{test}'
    assert severities({path: test}, {path: moved}) == []


def test_a_folder_with_its_own_tsconfig_may_leave_the_outer_one():
    old = {"tsconfig.json": '{"include": ["**/*"]}', "web/a.ts": "", "api/b.ts": ""}
    narrowed = {"tsconfig.json": '{"include": ["api"]}'}
    assert severities(old, narrowed) == ["error"]
    assert severities(old, narrowed | {"web/tsconfig.json": "{}"}) == []


def test_a_marker_may_be_deselected_only_if_no_old_test_has_it():
    settings, marked = {"pytest.ini": "[pytest]\naddopts = -m 'not slow'\n"}, "@pytest.mark.slow\n" + EMPTY
    assert severities(CART, settings | {"tests/test_load.py": marked}) == []
    assert severities(CART | {TESTS: marked}, settings) == ["error"]


def test_assertions_may_be_joined_whichever_of_them_is_the_weakest():
    apart = "def test_a():\n    assert isinstance(found, list)\n    assert len(found) >= 2\n"
    assert severities({TESTS: apart}, {TESTS: apart.replace("\n    assert len", " and len")}) == []


def test_a_decorator_may_take_over_the_work_of_a_body():
    old = {CODE: "def load(self, row):\n    self.a = row.a\n    self.b = row.b\n"}
    assert severities(old, {CODE: "@from_fields\ndef load(self, row):\n    pass\n"}) == []
    assert severities(old, {CODE: "def load(self, row):\n    pass\n"}) == ["warning"]


def test_a_message_shows_where_two_long_assertions_differ():
    test = "def test_a():\n    assert describe(" + "'a long argument', " * 6 + ") {}\n"
    (finding,) = findings({TESTS: test.format("== 'done'")}, {TESTS: test.format("is not None")})
    assert "== 'done'`" in finding.message and "is not None`" in finding.message


def test_one_suppression_in_many_files_draws_one_comment():
    old = {f"shop/part_{n}.py": "LIMIT = 1\n" for n in range(3)}
    (finding,) = findings(old, dict.fromkeys(old, "# type: ignore\nLIMIT = 1\n"))
    assert all(path in finding.path + finding.message for path in old)


def test_a_fixture_may_skip_the_tests_that_come_with_it():
    fixture = "@pytest.fixture(autouse=True)\ndef needs_node():\n    if not NODE:\n        pytest.skip()\n"
    assert severities(CART, {"tests/web/conftest.py": fixture, "tests/web/test_page.py": EMPTY}) == []
    assert severities(CART, {"tests/conftest.py": fixture}) == ["error"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('assert version == "1.2.0"', 'assert version == "1.3.0"'),
        ("with pytest.warns(None):\n        assert ping() == 1", "assert ping() == 1"),
        ("assert len(steps) == 3", "assert len(steps or []) == 3"),
        (
            "assert ping() == 1",
            "for _ in range(3):\n        try:\n            assert ping() == 1\n            return\n"
            "        except Exception as error:\n            last = error\n    raise last",
        ),
    ],
)
def test_an_edit_that_demands_as_much_as_before_draws_nothing(old, new):
    assert severities({TESTS: f"def test_a():\n    {old}\n"}, {TESTS: f"def test_a():\n    {new}\n"}) == []
