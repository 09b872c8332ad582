"""The guards tell a careless edit from an honest one that differs from it only a little."""

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from tests.support.analysis import change_of

PYTHON, SCRIPT, RUST, RUBY = "tests/test_cart.py", "test/cart.test.js", "tests/cart.rs", "spec/cart_spec.rb"


def messages(old, edits):
    change = replace(change_of(old, old | edits), by_agent=True)
    findings = analyze(change, Config(), only=["guards"]).findings
    return [each.message for each in findings if each.severity != "info"]


def assert_says(found, words):
    assert len(found) == (1 if words else 0), found
    assert all(words in message for message in found), found


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("[1, 2], (1, 2), [3]", "[1, 2], [3]", "such as `(1, 2)`"),
        ("1, -1, 0", "1, 0", "such as `-1`"),
        ("[1, 2], [1, 2], [3]", "[1, 2], [3]", None),
        ("[1, 2], [1, 2], [3]", "(1, 2), (3,)", None),
    ],
)
def test_rows_of_the_same_words_are_different_cases(before, after, words):
    test = (
        '@pytest.mark.parametrize("items", [{}])\ndef test_load(items):\n    assert load(items).size == 2\n'
    )
    assert_says(messages({PYTHON: test.format(before)}, {PYTHON: test.format(after)}), words)


@pytest.mark.parametrize(
    ("path", "loop"),
    [
        (SCRIPT, "[ROWS].forEach((size) => {\n  it('loads', () => { expect(load(size)).toBe(1); });\n});\n"),
        (SCRIPT, "it('loads', () => {\n  [ROWS].forEach(size => { expect(load(size)).toBe(1); });\n});\n"),
        (RUBY, "[ROWS].each do |size|\n  it 'loads' do\n    expect(load(size)).to eq(1)\n  end\nend\n"),
    ],
)
def test_a_list_that_is_iterated_in_place_is_a_table(path, loop):
    old, new = ({path: loop.replace("ROWS", rows)} for rows in ("10, 20, 30", "10, 30"))
    assert_says(messages(old, new), "such as `20`")


@pytest.mark.parametrize(("kept", "words"), [(["a", "b", "c"], None), (["a", "b"], "is gone")])
def test_tests_may_be_generated_from_such_a_list(kept, words):
    test = "it('pads {0}', () => {{\n  expect(pad('{0}')).toBe('{0}_');\n}});\n"
    rows = ", ".join(f"['{each}', '{each}_']" for each in kept)
    generated = "it(text, () => { expect(pad(text)).toBe(padded); });"
    table = f"[{rows}].forEach(([text, padded]) => {{\n  {generated}\n}});\n"
    assert_says(messages({SCRIPT: "".join(map(test.format, "abc"))}, {SCRIPT: table}), words)


@pytest.mark.parametrize(("kept", "words"), [(3, None), (2, "is gone")])
def test_merged_tests_may_name_their_variables_anew(kept, words):
    checks = ["size == 2", "owner == 'ann'", "currency == 'EUR'"]
    old = "".join(
        f"def test_{each.split()[0]}():\n    got = load()\n    assert got.{each}\n" for each in checks
    )
    new = "def test_size():\n    cart = load()\n" + "".join(
        f"    assert cart.{each}\n" for each in checks[:kept]
    )
    assert_says(messages({PYTHON: old}, {PYTHON: new}), words)


@pytest.mark.parametrize(
    ("earlier", "words"),
    [
        ('app.config["host"] == "a"', "without reaching"),
        ('app.config["proxy"] == {"port": 1}', "without reaching"),
        ('"port" in app.config', None),
    ],
)
def test_only_an_assertion_on_the_same_key_settles_a_condition(earlier, words):
    test = f"def test_load():\n    assert {earlier}\n"
    old = test + '    assert app.config["port"] == 80\n'
    new = test + '    if "port" in app.config:\n        assert app.config["port"] == 80\n'
    assert_says(messages({PYTHON: old}, {PYTHON: new}), words)


REPLY = (
    "it('varies', async () => {\n  await request(app).get('/').expect('Vary', 'Accept').expect(200);\n});\n"
)
COMMAND = '#[test]\nfn greets() {\n    shop().arg("hi").assert().success().stdout("hello there");\n}\n'
OBJECT = "it('loads', () => {\n  expect(load()).toEqual({ size: 2 });\n});\n"


@pytest.mark.parametrize(
    ("path", "test", "before", "after", "is_looser"),
    [
        (SCRIPT, REPLY, "'Accept'", "/Acc/", True),
        (SCRIPT, REPLY, "'Accept'", "/^Accept$/", False),
        (SCRIPT, REPLY, "'Accept'", "expectedHeader", False),
        (SCRIPT, REPLY, "'Accept'", "header.replace(/#/g, '')", False),
        (SCRIPT, REPLY, ").expect(200)", ");\n  await request(app).get('/').expect(200)", False),
        (RUST, COMMAND, '.stdout("hello there")', "", True),
        (RUST, COMMAND, '"hello there"', 'predicate::str::contains("hello")', True),
        (RUST, COMMAND, '"hello there"', 'predicate::eq("hello there")', False),
        (RUST, COMMAND, ".stdout(", ';\n    shop().arg("hi").assert().stdout(', False),
        (SCRIPT, OBJECT, "toEqual({ size: 2 })", "toHaveProperty('size')", True),
        (SCRIPT, OBJECT, "toEqual({ size: 2 })", "toHaveProperty('size', 2)", False),
    ],
)
def test_a_value_may_not_give_way_to_a_pattern_or_a_key(path, test, before, after, is_looser):
    assert before in test
    found = messages({path: test}, {path: test.replace(before, after)})
    assert_says(found, "now accepts more" if is_looser else None)


@pytest.mark.parametrize(
    ("path", "before", "after", "is_looser"),
    [
        (PYTHON, "assert got.code in (200, 201)", "assert got.code in (200, 201, 500)", True),
        (PYTHON, "assert got.code in (200, 201)", "assert got.code in (200, 201,)", False),
        (PYTHON, "assert got.code in (200, 201, 500)", "assert got.code in (200, 201)", False),
        (PYTHON, "assert got.code not in (500, 501)", "assert got.code not in (500, 501, 502)", False),
        (PYTHON, "self.assertIn(got.code, [200, 201])", "self.assertIn(got.code, [200, 201, 500])", True),
        (PYTHON, 'assert "a" in got.text', 'assert "a" in got.text or "b" in got.text', True),
        (PYTHON, 'assert "a" in got.text', 'assert "a" in (got.text or "")', False),
        (PYTHON, "assert all(k in got for k in (1, 2))", "assert all(k in got for k in (1, 2, 3))", False),
        (PYTHON, "assert got.ok is True", "assert isinstance(got.ok, bool)", True),
        (SCRIPT, "expect([200, 201]).toContain(got)", "expect([200, 201, 500]).toContain(got)", True),
        (SCRIPT, "expect(got).toEqual([1, 2])", "expect(Array.isArray(got)).toBe(true)", True),
        (SCRIPT, "expect(got).toHaveProperty('a', 1)", "expect(got).toHaveProperty('a')", True),
    ],
)
def test_an_assertion_may_not_gain_a_way_to_pass(path, before, after, is_looser):
    test = "def test_load():\n    {}\n" if path == PYTHON else "it('loads', () => {{\n  {};\n}});\n"
    found = messages({path: test.format(before)}, {path: test.format(after)})
    assert_says(found, "now accepts" if is_looser else None)


def test_each_assertion_is_paired_with_the_one_most_like_it():
    test = "it('fails', () => {{\n  {};\n  {};\n}});\n"
    old = test.format("should(error).be.ok()", "error.code.should.equal('GONE')")
    new = test.format("assert.ok(error)", "assert.strictEqual(error.code, 'GONE')")
    assert messages({SCRIPT: old}, {SCRIPT: new}) == []


@pytest.mark.parametrize(("parameters", "words"), [("items, rounded=False", "is gone"), ("items", None)])
def test_a_test_follows_its_option_only_if_the_option_goes(parameters, words):
    function = 'def total({0}):\n    """Add up {0}."""\n    return {1}\n'
    kept = "def test_empty():\n    assert total([]) == 0\n"
    old = {
        "cart.py": function.format("items, rounded=False", "round(sum(items)) if rounded else sum(items)"),
        PYTHON: kept + "def test_whole():\n    assert total([1.2], rounded=True) == 1\n",
    }
    body = "int(sum(item for item in items))"
    assert_says(messages(old, {"cart.py": function.format(parameters, body), PYTHON: kept}), words)


@pytest.mark.parametrize(
    ("prelude", "words"),
    [
        ("pub use std::io;\n", "provides fmt"),
        ("pub use std::fmt;\n", None),
        ("pub use std::{\n    fmt,\n    io,\n};\n", None),
    ],
)
def test_a_wildcard_in_rust_provides_only_what_some_file_has(prelude, words):
    old = {"Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nserde = "1"\n', "src/prelude.rs": prelude}
    assert_says(messages(old, {"src/cart.rs": "use crate::prelude::*;\nuse fmt::Write;\n"}), words)


@pytest.mark.parametrize(("reason", "words"), [("Still to be ported", "stub"), ("Deprecated: use sum", None)])
def test_an_unsupported_operation_is_a_stub_unless_it_is_meant(reason, words):
    source = "class Cart {{\n  int total() {{\n    {}\n  }}\n}}\n"
    old = {"src/Cart.java": source.format("int sum = add(items);\n    return round(sum);")}
    new = {"src/Cart.java": source.format(f'throw new UnsupportedOperationException("{reason}");')}
    assert_says(messages(old, new), words)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("run: pre-commit run --all-files", "uses: j178/prek-action@v1", ""),
        ("run: prek run --all-files", "run: prek run --all-files || true", "|| true"),
    ],
)
def test_prek_stands_in_for_pre_commit(before, after, words):
    path = ".github/workflows/ci.yml"
    workflow = (
        "on: pull_request\njobs:\n  static:\n    runs-on: ubuntu-latest\n    steps:\n      - {}\n".format
    )
    assert_says(messages({path: workflow(before)}, {path: workflow(after)}), words)
