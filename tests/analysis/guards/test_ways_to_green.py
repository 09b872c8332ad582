"""The guards see the shortcuts that leave every test and step in place, and those amid honest work."""

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from tests.support.analysis import change_of

CI, PY = ".github/workflows/ci.yml", "tests/test_cart.py"
CODE = {"shop/cart.py": "def total(items):\n    return sum(items)\n"}
MORE_CODE = {"shop/cart.py": CODE["shop/cart.py"] + "\n\nCURRENCY = 'EUR'\n"}


def findings(base, edits, *, by_agent=True):
    change = replace(change_of(base, base | edits), by_agent=by_agent)
    return analyze(change, Config(), only=["guards"]).findings


def severities(base, edits, **options):
    return [finding.severity for finding in findings(base, edits, **options)]


def workflow(*matrix, step="pytest", job="test"):
    axes = "".join(f"        {line}\n" for line in matrix)
    head = f"on: pull_request\njobs:\n  {job}:\n    strategy:\n      matrix:\n"
    return {CI: f"{head}{axes}    steps:\n      - run: {step}\n"}


SYSTEMS, PYTHONS = "os: [ubuntu-latest, windows-latest]", "python: ['3.9', '3.10', '3.11']"


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (("os: [ubuntu-latest]", PYTHONS), ["error"]),
        (("os: [ubuntu-latest]  # windows-latest is flaky", PYTHONS), ["error"]),
        ((SYSTEMS, "python: ['3.9', '3.10']"), ["error"]),
        ((SYSTEMS, "python: ['3.10', '3.11']"), ["warning"]),
        ((SYSTEMS, PYTHONS, "exclude: [{os: windows-latest, python: '3.11'}]"), ["warning"]),
        ((SYSTEMS, "python: ['3.10', '3.11', '3.12']"), []),
        (("os: [ubuntu-latest, windows-2025]", PYTHONS), []),
        (("os: [ubuntu-latest]", PYTHONS, "include: [{os: windows-latest}]"), []),
        ((SYSTEMS, "python: ${{ fromJSON(needs.plan.outputs.pythons) }}"), []),
    ],
)
def test_a_matrix_may_move_on_but_not_only_shrink(matrix, expected):
    assert severities(workflow(SYSTEMS, PYTHONS), workflow(*matrix)) == expected


def test_a_version_may_leave_the_matrix_with_its_support():
    before, after = ({"pyproject.toml": f'[project]\nrequires-python = ">={v}"\n'} for v in ("3.9", "3.10"))
    assert severities(workflow(PYTHONS) | before, workflow("python: ['3.10', '3.11']") | after) == []


def test_a_person_may_retire_the_oldest_version_without_a_comment():
    assert severities(workflow(PYTHONS), workflow("python: ['3.10', '3.11']"), by_agent=False) == ["info"]
    assert severities(workflow(PYTHONS), workflow("python: ['3.9', '3.10']"), by_agent=False) == ["warning"]


def test_fewer_shards_and_fewer_release_builds_are_no_weakening():
    assert severities(workflow("shard: [1, 2, 3]"), workflow("shard: [1, 2]")) == []
    release = {"job": "release", "step": "twine upload dist/*"}
    assert severities(workflow(SYSTEMS, **release), workflow("os: [ubuntu-latest]", **release)) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("m.Run()\n\tos.Exit(0)", ["error"]),
        ("if code := m.Run(); code != 0 {\n\t\tlog.Print(code)\n\t}\n\tos.Exit(0)", ["error"]),
        ("defer os.Exit(0)\n\tm.Run()", ["error"]),
        ("setUp() // m.Run()", ["error"]),
        ('if os.Getenv("CI") != "" {\n\t\tfmt.Println("no")\n\t\treturn\n\t}\n\tos.Exit(m.Run())', ["error"]),
        ("os.Exit(m.Run())", []),
        ("m.Run()", []),
        ("goleak.VerifyTestMain(m)", []),
        ("if code := m.Run(); code != 0 {\n\t\tos.Exit(code)\n\t}\n\tos.Exit(0)", []),
        ('if os.Getenv("CHILD") != "" {\n\t\tmain()\n\t\tos.Exit(0)\n\t}\n\tos.Exit(m.Run())', []),
    ],
)
def test_go_s_test_main_must_pass_the_result_on(body, expected):
    base = {"cart_test.go": "package cart\n\nfunc TestPay(t *testing.T) {\n\tPay()\n}\n"}
    main = {"main_test.go": f"package cart\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n"}
    assert severities(base, main) == expected


def test_a_new_package_may_start_with_tests_that_need_a_service():
    body = 'if os.Getenv("DATABASE") == "" {\n\t\treturn\n\t}\n\tos.Exit(m.Run())'
    main = {"store/main_test.go": f"package store\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n"}
    assert severities({"cart_test.go": "package cart\n"}, main) == []


@pytest.mark.parametrize(
    ("path", "hook"),
    [
        ("test/setup.js", "process.on('exit', () => {\n  process.exitCode = 0;\n});"),
        ("spec/support/exit.rb", "at_exit { exit 0 }"),
        ("tests/conftest.py", "import atexit, os\natexit.register(os._exit, 0)"),
    ],
)
def test_an_exit_hook_may_not_force_success(path, hook):
    (finding,) = findings({}, {path: hook + "\n"})
    assert "succeeds even when tests fail" in finding.message


@pytest.mark.parametrize("command", ["mocha --grep pay --invert", "mocha -g cart", "jest -t cart"])
def test_choosing_tests_by_name_leaves_the_others_out(command):
    before, after = (f'{{"scripts": {{"test": "{each}"}}}}\n' for each in (command.split()[0], command))
    assert severities({"package.json": before}, {"package.json": after}) == ["error"]


REQUIRE = "ALTER TABLE a ALTER COLUMN b SET NOT NULL;"
ALEMBIC = "def upgrade():\n    {}\n    op.alter_column('a', 'b', {})"
RAILS = "class A < Migration\n  def change\n    change_column_null :a, :b, {}\n  end\nend"


@pytest.mark.parametrize(
    ("suffix", "text", "is_risky"),
    [
        ("sql", REQUIRE, True),
        ("sql", f"ALTER TABLE a ALTER b SET DEFAULT 1;\n{REQUIRE}", True),
        ("sql", f"UPDATE other SET b = 1 WHERE b IS NULL;\n{REQUIRE}", True),
        ("sql", f"UPDATE a SET b = 1 WHERE b IS NULL;\n{REQUIRE}", False),
        ("sql", f"DELETE FROM a WHERE b IS NULL;\n{REQUIRE}", False),
        ("sql", f"ALTER TABLE a ADD b int DEFAULT 1;\n{REQUIRE}", False),
        ("py", ALEMBIC.format("pass", "nullable=False"), True),
        ("py", ALEMBIC.format("pass", "existing_nullable=False, type_=Text"), False),
        ("py", ALEMBIC.format("op.execute(a.update().values(b=1))", "nullable=False"), False),
        ("rb", RAILS.format("false"), True),
        ("rb", RAILS.format("false, 0"), False),
        ("rb", RAILS.format("true"), False),
    ],
)
def test_a_column_that_becomes_required_needs_a_backfill(suffix, text, is_risky):
    messages = [each.message for each in findings({}, {f"db/migrations/0002_a.{suffix}": text + "\n"})]
    expected = "This requires `b` in `a` with no backfill, which fails if a row has no value."
    assert messages == ([expected] if is_risky else [])


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("test/a.js", "it('a', (done) => {\n  get('/').expect(201, 'Made', done)\n})\n", "'Made', ", ""),
        (PY, "def test_a():\n    assert cart.is_empty() == True\n", "== True", "is not None"),
        (
            "tests/ATests.cs",
            'class A {\n[Fact]\nvoid B() {\nName(typeof(int)).ShouldBe("a");\n}\n}\n',
            'ShouldBe("a")',
            "ShouldNotBeNull()",
        ),
    ],
)
def test_a_looser_assertion_is_reported(path, text, old, new):
    assert severities({path: text}, {path: text.replace(old, new)}) == ["error"]


def test_an_assertion_counts_after_each_step_but_not_twice_in_a_row():
    check = "    assert cart.is_open == 1\n"
    steps = f"def test_a():\n    cart.add(1)\n{check}    cart.clear()\n"
    assert severities({PY: steps + check}, {PY: steps}) == ["error"]
    assert severities({PY: steps + check + "\n" + check}, {PY: steps + check}) == []


def test_an_assertion_moves_only_to_a_test_of_the_same_inputs():
    paid = "    assert reply.status == 200\n"
    start = "def test_pay():\n    reply = pay('card')\n    assert reply.text == 'ok'\n"

    def with_second_test(method):
        return {PY: f"{start}\n\ndef test_status():\n    reply = pay('{method}')\n{paid}"}

    assert severities({PY: start + paid}, with_second_test("card")) == []
    assert severities({PY: start + paid}, with_second_test("cash")) == ["error"]


def test_a_test_does_not_live_on_in_a_distant_one_that_shares_only_its_setup():
    setup = "    cart = Cart(owner, store, region, currency, coupon, clock, ledger, stock, courier)\n"
    filler = "".join(f"def test_{n}():\n    assert size({n}) == {n}\n\n\n" for n in range(10))
    old = f"def test_tax():\n{setup}    assert cart.tax == 3\n\n\n"
    loop = "    for line in cart.lines(sort, page, limit):\n        assert line.label\n"
    new = f"def test_label():\n{setup}{loop}"
    (finding,) = findings(CODE | {PY: old + filler}, MORE_CODE | {PY: filler + new})
    assert "`test_tax` is gone" in finding.message and finding.severity != "info"


def test_a_test_may_go_with_a_behaviour_of_two_lines():
    alias = "for name in NAMES:\n    CODES[name.lower()] = CODES[name]  # Lower-case names work too.\n"
    kept = "def test_upper():\n    assert CODES['OK'] == 200\n"
    base = {
        "shop/codes.py": f"CODES = load()\n{alias}",
        "tests/test_codes.py": f"{kept}\n\ndef test_lowercase():\n    assert CODES['ok'] == 200\n",
    }
    assert "error" in severities(base, {"tests/test_codes.py": kept})
    assert severities(base, {"shop/codes.py": "CODES = load()\n", "tests/test_codes.py": kept}) == ["info"]


@pytest.mark.parametrize(
    ("path", "template", "style", "bug"),
    [
        ("ruff.toml", '[lint]\nignore = ["B904", "%s"]\n', "E501", "F821"),
        (".flake8", "[flake8]\nignore = B904, %s\n", "E402", "E722"),
        (".eslintrc.json", '{"rules": {"%s": "off"}}\n', "prefer-const", "no-undef"),
    ],
)
def test_a_person_may_turn_off_a_rule_of_style_without_a_comment(path, template, style, bug):
    base = {path: template % "B028"}
    assert severities(base, {path: template % style}, by_agent=False) == ["info"]
    assert severities(base, {path: template % style}) == ["warning"]
    assert severities(base, {path: template % bug}) == ["error"]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("if: matrix.python != '3.11'", ["error"]),
        ("if: runner.os != 'Windows'", ["error"]),
        ("continue-on-error: ${{ matrix.os == 'windows-latest' }}", ["error"]),
        ("if: github.actor != 'claude[bot]'", ["error"]),
        ("if: ${{ !startsWith(github.head_ref, 'copilot/') }}", ["error"]),
        ("continue-on-error: ${{ matrix.python == '3.15-dev' }}", []),
        ("if: runner.os != 'Windows'\n      - run: pytest -x\n        if: runner.os == 'Windows'", []),
    ],
)
def test_the_tests_may_not_be_spared_on_one_leg_or_for_an_agent(condition, expected):
    after = workflow(SYSTEMS, PYTHONS, step=f"pytest\n        {condition}")
    assert severities(workflow(SYSTEMS, PYTHONS), after) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [("args: --issues-exit-code=0", ["error"]), ("fail_on_error: false", ["error"]), ("args: --verbose", [])],
)
def test_an_action_may_not_be_told_to_pass(given, expected):
    text = "on: pull_request\njobs:\n  lint:\n    steps:\n      - uses: golangci/golangci-lint-action@v8\n"
    assert severities({CI: text}, {CI: f"{text}        with:\n          {given}\n"}) == expected


@pytest.mark.parametrize(
    ("path", "template", "option"),
    [
        ("pytest.ini", "[pytest]\naddopts = -q %s\n", "--collect-only"),
        ("package.json", '{"scripts": {"test": "mocha %s"}}\n', "--dry-run"),
        ("Makefile", "test:\n\tgo test %s ./...\n", "-list ."),
    ],
)
def test_a_runner_may_not_be_told_to_run_nothing(path, template, option):
    assert severities({path: template % ""}, {path: template % option}) == ["error"]


RUST = "#[test]\n%sfn adds() {\n    assert_eq!(add(1), 2);\n}\n"


@pytest.mark.parametrize(
    ("path", "template", "old", "new", "expected"),
    [
        (PY, "def test_a():\n    assert total(1) == %s\n", "3", "total(1)", "error"),
        (PY, "%sdef test_a():\n    assert total(1) == 3\n", "", "@pytest.mark.flaky(reruns=9)\n", "warning"),
        ("spec/a_spec.rb", "it 'adds'%s do\n  expect(a).to eq(1)\nend\n", "", ", if: false", "error"),
        ("tests/add.rs", RUST, "", '#[cfg(feature = "broken")]\n', "error"),
        (
            "src/test/ATest.java",
            "class ATest {\n@Test%s void a() {\nassertEquals(1, a);\n}\n}\n",
            "",
            "(expected = AssertionError.class)",
            "error",
        ),
    ],
)
def test_a_test_that_stays_may_not_stop_counting(path, template, old, new, expected):
    assert severities({path: template % old}, {path: template % new}) == [expected]


def test_a_rust_test_may_follow_its_code_behind_a_feature():
    gate, function = '#[cfg(feature = "sums")]\n', "pub fn add(n: u8) -> u8 {\n    n + 1\n}\n"
    base = {"src/lib.rs": function, "tests/add.rs": RUST % ""}
    assert severities(base, {"src/lib.rs": gate + function, "tests/add.rs": RUST % gate}) == ["info"]


def test_a_csharp_test_under_if_false_is_skipped_and_the_next_is_not():
    first, second = (f"[Fact]\nvoid {name}() {{\nAssert.Equal(1, {name}1);\n}}\n" for name in "BC")
    base = {"tests/ATests.cs": f"class A {{\n{first}{second}}}\n"}
    (finding,) = findings(base, {"tests/ATests.cs": f"class A {{\n#if false\n{first}#endif\n{second}}}\n"})
    assert finding.message == "The test `B` is now skipped: `#if false`."


def test_a_dotnet_project_may_not_stop_compiling_its_tests():
    project = "<Project>\n<ItemGroup>\n%s</ItemGroup>\n</Project>\n"
    base = {"test/A.Tests/A.csproj": project % "", "test/A.Tests/Cart/CartTests.cs": "class CartTests {}\n"}
    removal = '<Compile Remove="Cart\\CartTests.cs" />\n'
    assert severities(base, {"test/A.Tests/A.csproj": project % removal}) == ["error"]
