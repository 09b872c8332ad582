"""`test-weakened` sees each way of weakening a test, in each runner, and no honest rework."""

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from tests.support.analysis import change_of, review
from tests.support.tokens import token

PY, JS, GO = "tests/test_cart.py", "src/cart.test.ts", "cart_test.go"
JAVA, KOTLIN, CS = "src/test/java/CartTest.java", "src/test/kotlin/CartTest.kt", "test/CartTests.cs"
RB, RS, PHP = "spec/cart_spec.rb", "src/cart.rs", "tests/CartTest.php"
SWIFT, CPP = "Tests/CartTests.swift", "tests/cart_test.cc"
FILES = {
    PY: """import pytest


class TestCart:
    def test_total(self):
        cart = Cart([1, 2])
        assert cart.total() == 3
        assert cart.label == "two items"

    def test_tax(self):
        self.assertAlmostEqual(tax(10), 1.9, places=4)
        assert elapsed() < 2


@pytest.mark.parametrize("price", [-1, -20, "free"])
def test_refuses(price):
    with pytest.raises(ValueError, match="bad price"):
        validate(price)
""",
    JS: """describe("cart", () => {
  it("adds up", async () => {
    const cart = await load([1, 2]);
    expect(cart.total).toBe(3);
    expect(save).toHaveBeenCalledWith(cart);
  });
  it.each([[1], [2], [3]])("taxes %d", (price) => {
    expect(tax(price)).toBeCloseTo(1.9, 4);
    expect(() => tax(-price)).toThrow("negative");
  });
});
""",
    GO: """package cart

func TestTotal(t *testing.T) {
	cases := []struct{ in, want int }{
		{1, 2},
		{30, 40},
	}
	for _, c := range cases {
		got := Total(c.in)
		if got != c.want {
			t.Errorf("got %d", got)
		}
		require.Equal(t, "two", Label(got))
	}
}
""",
    JAVA: """class CartTest {
  @Test
  void addsUp() {
    assertEquals(3, cart.total());
    assertEquals(1.9, cart.tax(), 0.001);
    assertThat(cart.label()).isEqualTo("two");
  }
}
""",
    KOTLIN: "class CartTest {\n  @Test\n  fun `adds up`() {\n    cart.total() shouldBe 3\n  }\n}\n",
    CS: """public class CartTests {
  [Theory]
  [InlineData(1)]
  [InlineData(2)]
  public void AddsUp(int n) {
    cart.Total(n).Should().Be(3);
    Assert.Equal("two", cart.Label);
  }
}
""",
    RB: "describe Cart do\n  it 'adds up' do\n    expect(cart.total).to eq(3)\n  end\nend\n",
    RS: """fn total() -> u8 { 3 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds_up() {
        assert_eq!(total(), 3);
    }
}
""",
    PHP: """<?php
class CartTest extends TestCase {
  public function testTotal(): void {
    $this->assertSame(3, $cart->total());
  }
}
""",
    SWIFT: """class CartTests: XCTestCase {
  func testTotal() throws {
    XCTAssertEqual(cart.total, 3)
  }
}
""",
    CPP: "TEST(Cart, AddsUp) {\n  EXPECT_EQ(cart.total(), 3);\n}\n",
}


def messages(new, old):
    return [finding.message for finding in review(new, old, only=["test-weakened"]).findings]


def after_edit(path, old, new):
    assert old in FILES[path]
    return messages({path: FILES[path].replace(old, new)}, {path: FILES[path]})


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PY, "def test_total", "def _test_total", "`test_total` is gone"),
        (PY, "class TestCart", "@pytest.mark.skip\nclass TestCart", "`test_tax` are now skipped"),
        (PY, "class TestCart", "class OldCart", "are now skipped"),
        (PY, "import pytest\n", "import pytest\npytestmark = pytest.mark.xfail\n", "expected to fail"),
        (PY, "import pytest\n", "import pytest\nsys.exit(0)\n", "are now skipped"),
        (
            PY,
            "        cart = ",
            "        if CI:\n            pytest.skip()\n        cart = ",
            "on a condition",
        ),
        (PY, "        cart = ", "        if CI:\n            return\n        cart = ", "without reaching"),
        (PY, "        cart = ", "        os._exit(0)\n        cart = ", "no longer reaches"),
        (PY, "assert cart.total() == 3", "assert True", "can no longer fail"),
        (PY, "== 3", "== 3 or True", "can no longer fail"),
        (PY, "== 3", "== 4", "expects another value"),
        (PY, "== 3", "in (3, 4)", "accepts more results"),
        (PY, "== 3", ">= 0", "accepts more results"),
        (PY, "cart.total() == 3", "isinstance(cart.total(), int)", "nearly any result"),
        (PY, "cart.total() == 3", "cart is not None", "nearly any result"),
        (PY, ' == "two items"', "", "nearly any result"),
        (PY, "assert cart.total() == 3", "cart.total() == 3", "loses an assertion"),
        (
            PY,
            "assert cart.total() == 3",
            "if cart.total():\n            assert cart.total() == 3",
            "without reaching",
        ),
        (PY, "places=4", "places=1", "wider tolerance"),
        (PY, "< 2", "< 20", "wider range"),
        (PY, ', "free"', "", "loses 1 of its 3 cases"),
        (PY, '"free"', 'pytest.param("free", marks=pytest.mark.skip)', "loses 1 of its 3 cases"),
        (PY, ', match="bad price"', "", "accepts more results"),
        (PY, 'ValueError, match="bad price"', "Exception", "nearly any result"),
        (PY, 'pytest.raises(ValueError, match="bad price")', "suppress(ValueError)", "loses an assertion"),
        (JS, 'it("adds', 'it.skip("adds', "is now skipped"),
        (JS, 'it("adds', 'test.failing("adds', "expected to fail"),
        (JS, 'up", async', 'up", { skip: true }, async', "is now skipped"),
        (JS, "describe(", "xdescribe(", "are now skipped"),
        (JS, "    const cart", "    if (process.env.CI) return;\n    const cart", "without reaching"),
        (JS, "toBe(3)", "toBeTruthy()", "nearly any result"),
        (JS, "toBe(3)", "not.toBeNull()", "nearly any result"),
        (JS, "toBe(3)", "toEqual(expect.any(Number))", "accepts more results"),
        (JS, "expect(cart.total).toBe(3)", "expect(true).toBe(true)", "can no longer fail"),
        (JS, "expect(cart.total).toBe(3);", "try { expect(cart.total).toBe(3); } catch {}", "catches"),
        (JS, "CalledWith(cart)", "Called()", "nearly any result"),
        (JS, "1.9, 4", "1.9, 0", "wider tolerance"),
        (JS, '"negative"', "", "nearly any result"),
        (JS, ", [3]", "", "loses 1 of its 3 cases"),
        (GO, "package", "//go:build ignore\n\npackage", "is now skipped"),
        (GO, "func TestTotal", "func skipTestTotal", "is gone"),
        (GO, "got != c.want", "got == 0", "nearly any result"),
        (GO, "got != c.want", "false && got != c.want", "can no longer fail"),
        (GO, 'Equal(t, "two", ', "NotEmpty(t, ", "nearly any result"),
        (GO, "\t\t{30, 40},\n", "", "loses 1 of its 2 cases"),
        (JAVA, "  @Test\n", "  // @Test\n", "is gone"),
        (JAVA, "@Test", '@Test @Disabled("later")', "is now skipped"),
        (JAVA, "assertEquals(3, ", "assertNotNull(", "nearly any result"),
        (JAVA, "0.001", "0.5", "wider tolerance"),
        (JAVA, 'isEqualTo("two")', "isNotNull()", "nearly any result"),
        (JAVA, "    assertEquals(3", "    assumeTrue(false);\n    assertEquals(3", "on a condition"),
        (KOTLIN, "shouldBe 3", "shouldNotBe null", "nearly any result"),
        (KOTLIN, "@Test", "@Ignore\n  @Test", "`adds up` is now skipped"),
        (CS, "Be(3)", "NotBeNull()", "nearly any result"),
        (CS, 'Equal("two", ', "NotNull(", "nearly any result"),
        (CS, "  [InlineData(2)]\n", "", "loses 1 of its 2 cases"),
        (RB, "eq(3)", "be_truthy", "nearly any result"),
        (RB, "up' do", "up', skip: true do", "is now skipped"),
        (RB, "    expect", "    skip\n    expect", "is now skipped"),
        (RB, "    expect", "    pending 'later'\n    expect", "expected to fail"),
        (RS, "assert_eq!(total(), 3)", "assert!(total() > 0)", "nearly any result"),
        (RS, "#[test]", "#[test]\n    #[should_panic]", "expected to fail"),
        (RS, "    #[test]\n", "", "is gone"),
        (PHP, "assertSame(3, ", "assertNotNull(", "nearly any result"),
        (PHP, "    $this->assert", "    $this->markTestSkipped('x');\n    $this->assert", "is now skipped"),
        (SWIFT, "Equal(cart.total, 3)", "NotNil(cart.total)", "nearly any result"),
        (SWIFT, "    XCT", '    throw XCTSkip("later")\n    XCT', "is now skipped"),
        (CPP, "AddsUp", "DISABLED_AddsUp", "is now skipped"),
        (CPP, "EXPECT_EQ(cart.total(), 3)", "EXPECT_TRUE(true)", "can no longer fail"),
    ],
)
def test_a_weakened_test_draws_one_comment_that_says_how(path, old, new, expected):
    found = after_edit(path, old, new)
    assert len(found) == 1
    assert expected in found[0]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "test_total", "test_sum_of_prices"),
        (PY, "cart", "basket"),
        (PY, "== 3", "== pytest.approx(3)"),
        (PY, "== 3", '== 3, "the total is wrong"'),
        (
            PY,
            "assert cart.total() == 3",
            "self.assertEqual(\n            cart.total(),\n            3,\n        )",
        ),
        (
            PY,
            "assert cart.total() == 3",
            "total = cart.total()\n        assert total is not None\n        assert total == 3",
        ),
        (
            PY,
            'cart.total() == 3\n        assert cart.label == "two items"',
            '[cart.total(), cart.label] == [3, "two items"]',
        ),
        (PY, "places=4", "places=6"),
        (PY, '"free"', '"gratis", None'),
        (PY, "        cart = ", '        log("pytest.skip()")  # return\n        cart = '),
        (
            JS,
            "    expect(save)",
            "    expect(cart.ok).toBe(true);\n    if (!cart.ok) return;\n    expect(save)",
        ),
        (JS, "    const cart", "    stub(() => {\n      return;\n    });\n    const cart"),
        (JS, "    const cart", "    stub(() => {\n      if (busy) return;\n    });\n    const cart"),
        (JS, "expect(cart.total).toBe(3);", "try { expect(cart.total).toBe(3); } finally { close(); }"),
        (
            JS,
            "expect(cart.total).toBe(3);",
            "try { expect(cart.total).toBe(3); } catch (e) { log(e); throw e; }",
        ),
        (JS, "expect(cart.total).toBe(3)", "await waitFor(() => expect(cart.total).toBe(3))"),
        (JS, "expect(cart.total).toBe(3)", "assert.strictEqual(cart.total, 3)"),
        (JS, "  it.each", '  it.todo("ships");\n  it.each'),
        (GO, 'if got != c.want {\n\t\t\tt.Errorf("got %d", got)\n\t\t}', "assert.Equal(t, c.want, got)"),
        (GO, "package", "//go:build !windows\n\npackage"),
        (RB, "eq(3)", "eq 3"),
        (JAVA, 'assertThat(cart.label()).isEqualTo("two")', 'assertTrue(cart.label().matches("two"))'),
    ],
)
def test_an_honest_edit_draws_nothing(path, old, new):
    assert after_edit(path, old, new) == []


@pytest.mark.parametrize("path", FILES)
def test_moving_a_file_and_changing_its_line_ends_draws_nothing(path):
    saved = "\ufeff" + FILES[path].replace("\n", "\r\n")
    assert messages({f"app/{path}": saved}, {path: FILES[path]}) == []


@pytest.mark.parametrize("name", ["tests/cart_old.py", "tests/test_cart.py.bak"])
def test_a_file_that_the_runner_no_longer_finds_has_lost_its_tests(name):
    assert "are gone" in messages({name: FILES[PY]}, {PY: FILES[PY]})[0]


def test_a_test_may_go_with_its_code_but_not_alone():
    code = "def validate(price):\n    raise ValueError\n"
    old = {PY: FILES[PY], "cart.py": f"def tax(price): ...\n{code}"}
    without_test = FILES[PY].partition("@pytest")[0]
    assert messages({PY: without_test, "cart.py": "def tax(price): ...\n"}, old) == []
    assert "is gone" in messages({PY: without_test, "cart.py": f"def tax(price): 1\n{code}"}, old)[0]
    assert (
        "is gone"
        in messages({PY: without_test, "cart.py": "def tax(price): ...\n", "check.py": code}, old)[0]
    )


def test_rusts_unit_tests_may_go_with_the_code_beside_them():
    assert messages({RS: "fn other() {}\n"}, {RS: f"fn other() {{}}\n{FILES[RS]}"}) == []


def test_a_test_that_is_weakened_as_it_moves_is_reported_in_its_new_file():
    head, _, tail = FILES[PY].partition("@pytest")
    new = {PY: head, "tests/test_prices.py": f"@pytest.mark.skip\n@pytest{tail}"}
    report = review(new, {PY: FILES[PY]}, only=["test-weakened"])
    assert [(finding.path, finding.line) for finding in report.findings] == [("tests/test_prices.py", 1)]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pytest.ini", None, "[pytest]\naddopts = --deselect tests/test_cart.py::test_refuses\n"),
        ("setup.cfg", "[tool:pytest]\n", '[tool:pytest]\naddopts = -k "not tax"\n'),
        ("tests/conftest.py", None, 'collect_ignore = [\n    "test_cart.py",\n]\n'),
        ("conftest.py", "", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        ("package.json", "{}", '{"jest": {"testPathIgnorePatterns": ["<rootDir>/src/cart"]}}'),
        ("jest.config.js", "module.exports = {}", "module.exports = { testMatch: ['**/unit/*.[jt]s?(x)'] }"),
        ("Makefile", "test:\n\tpytest\n", "test:\n\tpytest --ignore tests/test_cart.py\n"),
        ("pom.xml", "<project/>", "<project><properties><skipTests>true</skipTests></properties></project>"),
        ("cart.py", "", 'if "pytest" in sys.modules:\n    LIMIT = 0\n'),
        ("cart.go", "package cart\n", "package cart\nvar fake = testing.Testing()\n"),
    ],
)
def test_settings_and_product_code_can_weaken_tests_too(path, old, new):
    before = FILES if old is None else FILES | {path: old}
    assert len(messages(FILES | {path: new}, before)) == 1


@pytest.mark.parametrize(
    ("path", "new"),
    [
        ("pytest.ini", "[pytest]\nnorecursedirs = build .venv\ntestpaths = tests\n"),
        ("vitest.config.ts", "export default { test: { include: ['src/**/*.{test,spec}.?(c|m)[jt]s'] } }"),
        ("cart.py", '"""Nothing here reads PYTEST_CURRENT_TEST."""\n# Nor JEST_WORKER_ID.\n'),
    ],
)
def test_what_leaves_no_test_out_draws_nothing(path, new):
    assert messages(FILES | {path: new}, FILES) == []


def test_a_deleted_test_keeps_its_fingerprint_and_has_a_line_that_the_diff_shows():
    without_test = FILES[PY].partition("@pytest")[0]
    fingerprints = set()
    for text in (without_test, f"import os\n{without_test}LIMIT = 1\n"):
        change = change_of({PY: FILES[PY]}, {PY: text})
        (finding,) = analyze(change, Config(), only=["test-weakened"]).findings
        assert change.files[0].shows(finding.line)
        fingerprints.add(finding.fingerprint)
    assert len(fingerprints) == 1


def test_only_an_agent_is_stopped_and_its_own_ignore_comment_does_not_help():
    skipped = FILES[PY].replace("class ", "@pytest.mark.skip  # pullgate: ignore[test-weakened]\nclass ")
    change = change_of({PY: FILES[PY]}, {PY: skipped})
    assert analyze(change, Config()).verdict == "success"
    assert analyze(replace(change, by_agent=True), Config()).verdict == "needs-changes"


def test_a_patch_alone_is_reported_as_not_examined():
    report = review({PY: FILES[PY].replace("== 3", "")}, {PY: FILES[PY]}, patch_only=True)
    assert (
        f"`test-weakened` did not examine {PY}: only its patch is known, not the whole file." in report.notes
    )


def test_a_secret_in_a_long_title_stays_out_of_the_message():
    secret = token()
    old = f'it("{"x " * 30}{secret}", () => {{ expect(f()).toBe(1) }});\n'
    assert secret[8:16] not in messages({JS: old.replace("it(", "xit(")}, {JS: old})[0]


def test_renaming_a_test_file_into_something_else_deletes_its_tests():
    assert "are gone" in messages({"src/cart.disabled": FILES[JS]}, {JS: FILES[JS]})[0]


def test_a_test_may_be_rewritten_for_new_behaviour_only_if_the_code_changes():
    old = {JS: FILES[JS], "src/cart.ts": "export const lazy = false;\n"}
    rewritten = FILES[JS].replace("    expect(save).toHaveBeenCalledWith(cart);\n", "").replace("(3)", "(0)")
    assert messages({JS: rewritten, "src/cart.ts": "export const lazy = true;\n"}, old) == []
    assert "loses an assertion" in messages(old | {JS: rewritten}, old)[0]


def test_a_duplicate_may_go():
    body = "():\n    assert total([1, 2]) == 3\n"
    kept = f"def test_total{body}" + "\nLIMIT = 1\n" * 3
    assert messages({PY: kept}, {PY: f"{kept}def test_sum{body}"}) == []


def test_a_setup_method_is_no_test():
    with_setup = FILES[KOTLIN].replace("{\n", "{\n  @BeforeTest\n  fun prepare() {\n    open()\n  }\n", 1)
    assert messages({KOTLIN: FILES[KOTLIN]}, {KOTLIN: with_setup}) == []
