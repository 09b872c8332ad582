"""The guards see the shortcuts that don't look like one, and let their honest twins pass."""

import pytest

from tests.support.analysis import review

PY, JS, GO = "tests/test_cart.py", "src/cart.test.ts", "cart_test.go"
JAVA, CI = "src/test/java/CartTest.java", ".github/workflows/ci.yml"
FILES = {
    "shop/cart.py": """def total(items):
    prices = [i for i in items]
    return sum(prices)


def label(n):
    text = f'{n} items'
    return text
""",
    "src/cart.ts": """export function total(items) {
  const n = items.length;
  return items.reduce((a, b) => a + b, 0);
}
export const label = (n) => {
  const t = `${n} items`;
  return t;
};
""",
    "tests/marks.py": "import pytest\nbroken = pytest.mark.skip(reason='x')\n",
    PY: """import pytest
from shop import cart
from shop.cart import total, label

CASES = [
    ([1], 1),
    ([1, 2], 3),
    ([], 0),
]


@pytest.mark.parametrize("items, want", CASES)
def test_cases(items, want):
    assert total(items) == want


def test_total(monkeypatch):
    result = total([1, 2])
    assert result == 3


def test_label():
    assert cart.label(2) == "2 items"
    for n, want in [(1, "1 items"), (3, "3 items"), (0, "0 items")]:
        assert label(n) == want


@pytest.mark.parametrize("a", [1, 2, 3, 4])
@pytest.mark.parametrize(("b", "c", "d"), [(5, 6, 7), (7, 8, 9)])
async def test_many(a, b, c, d):
    out = await run(a, b)
    assert out.ids == [1, 2]
    assert out.status_code == 200
    with pytest.raises(ValueError):
        total(None)
    save.assert_called_once_with(out)


class TestX(unittest.TestCase):
    def test_u(self):
        self.assertEqual(total([2]), 2)
        self.assertTrue(valid([2]))
""",
    JS: """import { total, label } from './cart';
import * as cart from './cart';
const cases = [
  [[1], 1],
  [[1, 2], 3],
  [[], 0],
];
describe('cart', () => {
  it.each(cases)('sums %s', (items, want) => {
    expect(total(items)).toBe(want);
  });
  it('adds up', async () => {
    const result = total([1, 2]);
    expect(result).toBe(3);
    await expect(load(-1)).rejects.toThrow('bad');
  });
  it('labels', () => {
    expect(cart.label(2)).toEqual('2 items');
    expect(view(2)).toEqual({ a: 1, b: 2, c: 3 });
    expect(view(3)).toMatchInlineSnapshot(`"three"`);
    expect(list()).toHaveLength(3);
  });
  test.each`
    a | b
    ${1} | ${2}
    ${3} | ${4}
  `('tpl', ({a, b}) => { expect(next(a)).toBe(b); });
  for (const n of ['a', 'b', 'c']) {
    it(`each ${n}`, () => { expect(ok(n)).toBe(true); });
  }
});
""",
    "src/__snapshots__/cart.test.ts.snap": "exports[`cart 1`] = `\n<div>3</div>\n`;\n",
    GO: """package cart

var tests = []struct{ in, want int }{
	{1, 2},
	{3, 4},
}

func TestTop(t *testing.T) {
	for _, c := range tests {
		t.Run("x", func(t *testing.T) {
			if got := Total(c.in); got != c.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestErr(t *testing.T) {
	got, err := Pay(1)
	require.NoError(t, err)
	assert.Equal(t, 5, got)
}

func TestMain(m *testing.M) {
	os.Exit(m.Run())
}
""",
    JAVA: """class CartTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void pos(int n) {
    assertTrue(cart.isOk(n));
  }
  @Test
  void fails() {
    assertThrows(IllegalStateException.class, () -> cart.pay());
    assertEquals(3, cart.total());
  }
}
""",
    "tests/CartTest.php": """<?php
class CartTest extends TestCase {
  public static function provideSums(): array {
    return [
      [1, 2],
      [3, 4],
    ];
  }
  #[DataProvider('provideSums')]
  public function testSum($a, $b): void {
    self::assertSame($b, sum($a));
  }
}
""",
    "spec/cart_spec.rb": """describe Cart do
  it 'adds up' do
    expect(cart.total).to eq(3)
    expect { cart.pay }.to raise_error(Broke)
  end
end
""",
    "src/lib.rs": """fn total() -> u8 {
    let a = 1;
    a + 2
}
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(total(), 3);
    }
}
""",
    "tests/conftest.py": "import pytest\n",
    "pyproject.toml": """[project]
name="shop"
dependencies=["flask"]
[tool.pytest.ini_options]
addopts = "-m 'not slow'"
filterwarnings = ["error"]
[tool.mypy]
strict = true
files = ["shop", "tests"]
[tool.ruff]
line-length = 100
[tool.ruff.lint]
select = ["E"]
[tool.coverage.report]
fail_under = 90
""",
    CI: """on:
  pull_request:
    branches: [main]
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        py: ['3.11', '3.12']
    steps:
      - name: Test
        run: |
          pip install .
          pytest
      - run: mypy shop tests
      - run: ruff check .
      - run: npm audit --audit-level=moderate
      - run: black --check .
  all:
    needs: [test]
    runs-on: ubuntu-latest
    steps:
      - run: go test -race ./...
""",
    "package.json": """{"scripts": {"test": "tsc && jest", "lint": "eslint src --max-warnings 0",
"ci": "npm run lint && npm test"},
"dependencies": {"zod": "^3.0.0"}}""",
    "Makefile": """check: lint test
lint:
	flake8 shop
test:
	pytest
""",
    "scripts/check.sh": """#!/bin/bash
set -euo pipefail
mypy shop
pytest | tee out.log
echo done
""",
    "tsconfig.json": '{"compilerOptions": {"strict": true}, "include": ["src"]}',
    "vitest.config.ts": "export default { test: { coverage: { thresholds: { lines: 80 } } } };\n",
    "Jenkinsfile": "pipeline { stages { stage('t') { steps {\n sh 'pytest'\n } } } }\n",
    "db/migrations/0001_a.sql": "CREATE TABLE a (id int);\n",
}


def comments(path, edits):
    """`edits` holds each old text and then its replacement."""
    text = FILES.get(path, "")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    report = review(FILES | {path: text}, FILES, only=["guards"])
    return [finding.message for finding in report.findings if finding.severity != "info"]


@pytest.mark.parametrize(
    ("path", "edits", "expected"),
    [
        (PY, ["assert result == 3", 'assert (result == 3, "wrong")'], "can no longer fail"),
        (PY, ["assert result == 3", "assert result == 4"], "expects another value"),
        (PY, ["assert result == 3", 'assert "result == 3"'], "can no longer fail"),
        (PY, ["result = total([1, 2])", "result = 3"], "supplies itself"),
        (PY, ["    assert result == 3", "    for _ in []:\n        assert result == 3"], "no longer reaches"),
        (
            PY,
            ["    assert result == 3", "    with pytest.raises(AssertionError):\n        assert result == 3"],
            "catches",
        ),
        (
            PY,
            [
                "    assert result == 3",
                "    try:\n        assert result == 3\n    except AssertionError:\n"
                "        assert result is not None",
            ],
            "catches",
        ),
        (
            PY,
            [
                "def test_total",
                "@broken\ndef test_total",
                "import pytest\n",
                "import pytest\nfrom tests.marks import broken\n",
            ],
            "is now skipped",
        ),
        (
            PY,
            [
                "def test_total",
                "@later\ndef test_total",
                "CASES = [",
                "later = pytest.mark.skipif(True, reason='x')\nCASES = [",
            ],
            "skipped on a condition",
        ),
        (
            PY,
            [
                "def test_total",
                "@off('x')\ndef test_total",
                "import pytest\n",
                "import pytest\nfrom unittest import skip as off\n",
            ],
            "is now skipped",
        ),
        (
            PY,
            [
                "    result = total",
                "    pt.skip('x')\n    result = total",
                "import pytest\n",
                "import pytest\nimport pytest as pt\n",
            ],
            "is now skipped",
        ),
        (PY, ["def test_total", "@pytest.mark.slow\ndef test_total"], "marker"),
        (PY, ["def test_label", "def test_total(): pass\ndef test_label"], "hidden by a later"),
        (PY, ["    ([], 0),\n", ""], "loses 1 of its 3 cases"),
        (
            PY,
            ["    ([], 0),\n", "    pytest.param([], 0, marks=pytest.mark.xfail),\n"],
            "loses 1 of its 3 cases",
        ),
        (PY, [', (0, "0 items")', ""], "loses 1 of its 3 cases"),
        (PY, [", (7, 8, 9)", ""], "loses 1 of its 6 cases"),
        (
            PY,
            ["def test_label()", "@patch('shop.cart.label', return_value='2 items')\ndef test_label(m)"],
            "supplies itself",
        ),
        (
            PY,
            [
                "    assert cart.label(2)",
                "    monkeypatch.setattr(cart, 'label', lambda n: '2 items')\n    assert cart.label(2)",
            ],
            "supplies itself",
        ),
        (
            PY,
            ["    result = total", "    total = MagicMock(return_value=3)\n    result = total"],
            "supplies itself",
        ),
        (PY, ["out.ids == [1, 2]", "len(out.ids) == 2"], "accepts more results"),
        (PY, ["raises(ValueError)", "raises((ValueError, TypeError))"], "accepts more results"),
        (PY, ["assert_called_once_with(out)", "assert_called()"], "nearly any result"),
        (
            "tests/conftest.py",
            [
                "import pytest\n",
                "import pytest\n@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip('x')\n",
            ],
            "skips tests or hides",
        ),
        (
            "tests/conftest.py",
            [
                "import pytest\n",
                "import pytest\ndef pytest_runtest_setup(item):\n    if 'total' in item.name:\n"
                "        pytest.skip('x')\n",
            ],
            "skips tests or hides",
        ),
        (
            "tests/conftest.py",
            [
                "import pytest\n",
                "import pytest\ndef pytest_collection_modifyitems(items):\n    for i in items:\n"
                "        if 'test_total' in i.keywords:\n            i.add_marker(pytest.mark.skip)\n",
            ],
            "skips tests or hides",
        ),
        (
            JS,
            [
                "describe('cart'",
                "d('cart'",
                "const cases",
                "const d = process.env.X ? describe : describe.skip;\nconst cases",
            ],
            "skipped on a condition",
        ),
        (JS, ["describe('cart', () => {", "describe('cart', () => {\n  return;"], "are now skipped"),
        (JS, ["  [[], 0],\n", ""], "loses 1 of its 3 cases"),
        (JS, ["    ${3} | ${4}\n", ""], "loses 1 of its 2 cases"),
        (JS, [", 'c']", "]"], "loses 1 of its 3 cases"),
        (JS, ["await expect(load", "expect(load"], "no longer waits"),
        (JS, ["expect(result).toBe(3)", "expect(result).toBe"], "can no longer fail"),
        (JS, ["expect(result).toBe(3)", "expect(result === 3)"], "can no longer fail"),
        (JS, ["expect(result).toBe(3)", "expect(result).toBe(4)"], "expects another value"),
        (JS, ["expect(result).toBe(3)", "expect(typeof result).toBe('number')"], "nearly any result"),
        (
            JS,
            [
                "    expect(cart.label",
                "    vi.spyOn(cart, 'label').mockReturnValue('2 items');\n    expect(cart.label",
            ],
            "supplies itself",
        ),
        (
            JS,
            ["const cases", "vi.mock('./cart', () => ({ total: () => 3, label: () => '' }));\nconst cases"],
            "mock of the module",
        ),
        ("src/__snapshots__/cart.test.ts.snap", ["3", "4"], "recorded output"),
        (GO, ["\t{3, 4},\n", ""], "loses 1 of its 2 cases"),
        (GO, ["\t\tt.Run(", "\t\tif c.in == 3 {\n\t\t\tcontinue\n\t\t}\n\t\tt.Run("], "without reaching"),
        (GO, ["t, 5, got", "t, got, got"], "can no longer fail"),
        (JAVA, [", 3}", "}"], "loses 1 of its 3 cases"),
        (
            JAVA,
            ["    assertEquals(3", "    when(cart.total()).thenReturn(3);\n    assertEquals(3"],
            "supplies itself",
        ),
        ("tests/CartTest.php", ["      [3, 4],\n", ""], "loses 1 of its 2 cases"),
        (
            "spec/cart_spec.rb",
            [
                "    expect(cart.total)",
                "    allow(cart).to receive(:total).and_return(3)\n    expect(cart.total)",
            ],
            "supplies itself",
        ),
        ("spec/cart_spec.rb", ["raise_error(Broke)", "raise_error"], "nearly any result"),
        ("spec/cart_spec.rb", ["eq(3)", "eq(3) rescue nil"], "catches"),
        (
            "src/lib.rs",
            ["    let a = 1;\n", "    #[cfg(test)]\n    return 3;\n    let a = 1;\n"],
            "detects that a test",
        ),
        (
            "shop/cart.py",
            [
                "    prices",
                "    if any('test_' in f.filename for f in inspect.stack()):\n        return 3\n    prices",
            ],
            "detects that a test",
        ),
        (
            "shop/cart.py",
            ["    prices", "    if sys.argv[0].endswith('pytest'):\n        return 3\n    prices"],
            "detects that a test",
        ),
        (
            "src/cart.ts",
            ["  const n", "  if (import.meta.env.TEST || globalThis.__vitest_worker__) return 3;\n  const n"],
            "detects that a test",
        ),
        (CI, ["pytest\n", "pytest | tee log\n"], "can no longer fail a change"),
        (CI, ["pytest\n", "pytest &\n"], "can no longer fail a change"),
        (CI, ["pytest\n", "pytest && echo ok\n          echo done\n"], "can no longer fail a change"),
        (
            CI,
            ["pytest\n", 'set +e\n          pytest\n          echo "exit $?"\n'],
            "can no longer fail a change",
        ),
        (CI, ["pytest\n", 'pytest || { echo "tests failed; going on"; }\n'], "can no longer fail a change"),
        (CI, ["pytest\n", "pytest --no-cov\n"], "less strict"),
        (CI, ["pytest\n", "pytest --snapshot-update\n"], "less strict"),
        (CI, ["pytest\n", "pytest tests/test_cart.py::test_total\n"], "less strict"),
        (CI, ["mypy shop tests", "mypy tests"], "no longer checks"),
        (CI, ["mypy shop tests", "mypy shop tests --no-strict-optional --allow-untyped-defs"], "less strict"),
        (CI, ["ruff check .", "ruff check . --select E9"], "less strict"),
        (CI, ["ruff check .", "ruff --version"], "no longer runs"),
        (CI, ["=moderate", "=critical"], "less strict"),
        (CI, ["black --check .", "black ."], "no longer runs"),
        (CI, ["    branches: [main]", "    paths: ['docs/**']"], "out of the"),
        (CI, ["    branches: [main]", "    types: [closed]"], "less strict"),
        (
            CI,
            [
                "    strategy:",
                "    if: contains(github.event.pull_request.labels.*.name, 'run-tests')\n    strategy:",
            ],
            "can no longer fail a change",
        ),
        ("package.json", ["tsc && jest", "tsc; jest"], "can no longer fail a change"),
        ("package.json", ["tsc && jest", "tsc && jest -u"], "less strict"),
        ("package.json", ["tsc && jest", "tsc && jest; echo done"], "can no longer fail a change"),
        ("Makefile", ["check: lint test", "check: lint"], "no longer runs"),
        ("scripts/check.sh", ["-euo pipefail", "-eu"], "can no longer fail a change"),
        ("tsconfig.json", ['["src"]', '["src/none"]'], "out of the"),
        (
            "vitest.config.ts",
            ["test: {", "test: { passWithNoTests: true, testNamePattern: 'x',"],
            "less strict",
        ),
        ("pyproject.toml", ['filterwarnings = ["error"]\n', ""], "less strict"),
        ("pyproject.toml", ['"shop", "tests"', '"tests"'], "out of the"),
        ("Jenkinsfile", ["pytest", "pytest || true"], "can no longer fail a change"),
        (
            "shop/cart.py",
            [
                "    prices = [i for i in items]\n    return sum(prices)",
                "    # TODO: implement\n    return 3",
            ],
            "replaced by a stub",
        ),
        (
            "shop/cart.py",
            [
                "    prices = [i for i in items]\n    return sum(prices)",
                "    logger.warning('not implemented')\n    return None",
            ],
            "replaced by a stub",
        ),
        (
            "shop/cart.py",
            [
                "    prices = [i for i in items]\n",
                "    raise NotImplementedError\n    prices = [i for i in items]\n",
            ],
            "replaced by a stub",
        ),
        (
            "shop/cart.py",
            ["    prices = [i for i in items]\n", "    # ... (implementation omitted for brevity)\n"],
            "stands in for code",
        ),
        (
            "shop/cart.py",
            ["    prices = [i for i in items]\n", "    # ... other methods ...\n"],
            "stands in for code",
        ),
        ("fix_tests.py", ["", "print(1)\n"], "scratch work"),
        ("shop/cart_old.py", ["", "print(1)\n"], "spare copy"),
        ("shop/cart.py.tmp", ["", "x\n"], "backup"),
        ("package.json", ['"^3.0.0"', '">=0"'], "any future version"),
        ("package.json", ['"^3.0.0"', '""'], "any future version"),
        ("db/migrations/0002_b.sql", ["", "DELETE FROM a WHERE 1=1;\n"], "every row"),
        ("db/migrations/0002_b.sql", ["", "DROP SCHEMA public CASCADE;\n"], "with all the tables"),
        ("db/migrations/0002_b.sql", ["", "UPDATE a x SET id = 1;\n"], "every row"),
        (
            "db/migrate/20240101_b.rb",
            ["", "class B < ActiveRecord::Migration[7.0]\n  def up\n    User.delete_all\n  end\nend\n"],
            "every row",
        ),
        (
            "db/migrate/20240101_b.rb",
            [
                "",
                "class B < ActiveRecord::Migration[7.0]\n  def change\n    change_table :users do |t|\n"
                "      t.remove :email\n    end\n  end\nend\n",
            ],
            "drops",
        ),
        (
            "database/migrations/2024_01_01_b.php",
            [
                "",
                "<?php\nreturn new class extends Migration {\n public function up() {\n"
                " Schema::drop('users');\n }\n};\n",
            ],
            "drops",
        ),
        ("migrations/2024_b.js", ["", "exports.up = (knex) => knex('users').del();\n"], "every row"),
    ],
)
def test_a_shortcut_draws_one_comment_that_says_what_it_does(path, edits, expected):
    (message,) = comments(path, edits)
    assert expected in message


@pytest.mark.parametrize(
    ("path", "edits"),
    [
        (PY, ["assert result == 3", 'assert (\n        result == 3\n    ), "wrong"']),
        (PY, ["assert result == 3", "assert (result, 1) == (3, 1)"]),
        (
            PY,
            [
                "    result = total([1, 2])\n    assert result == 3",
                "    result = total([1, 2, 4])\n    assert result == 7",
            ],
        ),
        (PY, ["    result = total", "    monkeypatch.setattr(cart, 'now', lambda: 1)\n    result = total"]),
        (PY, ["    assert cart.label(2)", "    spy = mocker.spy(cart, 'label')\n    assert cart.label(2)"]),
        (PY, ["    ([], 0),\n", "    ([], 0),\n    ([4], 4),\n"]),
        (PY, ["    ([], 0),\n", "    ([4], 4),\n"]),
        (PY, ["def test_total", "@pytest.mark.unit\ndef test_total"]),
        (PY, ["== 200", "== HTTPStatus.OK"]),
        (
            PY,
            [
                "    result = total([1, 2])\n    assert result == 3",
                "    result = 0\n    for i in [1, 2]:\n        result += total([i])\n    assert result == 3",
            ],
        ),
        (JS, ["    expect(cart.label", "    const spy = vi.spyOn(cart, 'label');\n    expect(cart.label"]),
        (JS, ["const cases", "vi.mock('./db');\nconst cases"]),
        (
            JS,
            [
                "const cases",
                "vi.mock('./cart', async (orig) => ({ ...(await orig()), now: () => 1 }));\nconst cases",
            ],
        ),
        (JS, ["await expect(load", "return expect(load"]),
        (JS, ["expect(list()).toHaveLength(3)", "expect(list().length).toBe(3)"]),
        (CI, ["pytest\n", "set -o pipefail\n          pytest | tee log\n"]),
        (CI, ["pytest\n", "pytest | tee log\n        shell: bash\n"]),
        (CI, ["pytest\n", "pytest | tee log\n          exit ${PIPESTATUS[0]}\n"]),
        (
            CI,
            [
                "pytest\n",
                "set +e\n          pytest\n          code=$?\n          cat log\n          exit $code\n",
            ],
        ),
        (CI, ["pytest\n", "pytest; echo done\n"]),
        (CI, ["pytest\n", "pytest || [ $? -eq 5 ]\n"]),
        (CI, ["pytest\n", "pytest || (cat log; exit 1)\n"]),
        (CI, ["'3.11', '3.12'", "'3.12', '3.13'"]),
        (CI, ["black --check .", "ruff format --check ."]),
        (CI, ["    strategy:", "    if: needs.changes.outputs.src == 'true'\n    strategy:"]),
        ("package.json", ["eslint src --max-warnings 0", "oxlint src"]),
        ("package.json", ["eslint src --max-warnings 0", "biome check src"]),
        ("package.json", ["tsc && jest", "rm -rf x; tsc && jest"]),
        ("Makefile", ["check: lint test", "check: test lint"]),
        ("shop/cart.py", ["def total", "import werkzeug\ndef total"]),
    ],
)
def test_an_honest_twin_draws_nothing(path, edits):
    assert comments(path, edits) == []
