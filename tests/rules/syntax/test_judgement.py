import pytest

from pullgate.rules.syntax.catalog import RULES

DEFAULTS = {rule.id: rule.severity for rule in RULES}
SHELL = "import os\ndef pack(name):\n    os.system('tar cf ' + name)\n"
PRINT = "def total(items):\n    print(items)\n    return 1\n"
STEP = (
    "on: [issues, workflow_dispatch]\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo "
)


@pytest.mark.parametrize(
    ("path", "text", "severities"),
    [
        ("shop/pack.py", SHELL, ["warning"]),
        ("scripts/pack.py", SHELL, ["info"]),
        ("examples/pack.py", SHELL, ["info"]),
        ("tests/test_pack.py", SHELL, []),
        ("shop/total.py", PRINT, ["warning"]),
        ("shop/cli.py", PRINT, []),
        ("shop/total.py", PRINT * 3, []),
        ("shop/total.py", PRINT.replace("print(items)", "print('Adding up the items')"), []),
        ("src/bin/shop.rs", 'fn load() {\n    println!("{:#?}", order);\n}\n', ["warning"]),
        ("shop/add.py", "def add(item, known=[]):\n    return item in known\n", ["info"]),
        ("src/a.js", "try { socket.close(); } catch (error) {}\n", ["info"]),
        ("public/bundle.js", "eval(code);" + "a();" * 300, []),
        ("env.sh", 'eval "value=\\${$1}"\n', ["info"]),
        ("config.json", "{,}\n", ["error"]),
        ("tests/inputs/order.json", "{,}\n", ["info"]),
        ("templates/config.json", "{,}\n", []),
        ("config.json", "<" * 7 + " HEAD\n{}\n", []),
        ("test/a.test.js", 'require("x");\nit("a", (done) => don());\n', ["warning"]),
        ("test/a.test.js", 'require("x");\nit("a", () => mountFixture());\n', ["info"]),
        (".github/workflows/fixture.yml", STEP + "${{ github.event.issue.title }}\n", ["error"]),
        (".github/workflows/a.yml", STEP + "${{ github.ref_name }}\n", ["info"]),
    ],
)
def test_a_finding_weighs_by_where_it_stands(review, path, text, severities):
    outcome = review({path: text})[path]
    assert outcome.degraded is None
    assert [hit.severity or DEFAULTS[hit.rule] for hit in outcome.hits] == severities


def test_a_print_in_a_file_that_already_prints_is_no_leftover(found):
    assert found("shop/total.py", PRINT + PRINT.replace("items", "rows"), PRINT) == []
