import pytest

from tests.support.analysis import review


def lines_reported(files):
    return [finding.line for finding in review(files, only=["undefined-name"]).findings]


def function(body):
    return {"shop/orders.py": f"def load(shop):\n{body}"}


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("    try:\n        link = shop.open()\n    finally:\n        link.close()\n", 5),
        (
            "    try:\n        link = shop.open()\n    except Exception:\n        pass\n    return link\n",
            6,
        ),
        ("    if shop.is_open:\n        link = shop.open()\n    return link\n", 4),
    ],
)
def test_a_variable_whose_assignment_may_be_skipped_is_reported(body, line):
    assert lines_reported(function(body)) == [line]


@pytest.mark.parametrize(
    "body",
    [
        "    link = None\n    if shop.is_open:\n        link = shop.open()\n    return link\n",
        "    if shop.is_open:\n        link = shop.open()\n    return shop.is_open and link\n",
        "    try:\n        r = shop.get()\n        r.json()\n    except OSError:\n        print(r)\n",
        "    try:\n        link = shop.open()\n    except Exception:\n        shop()\n    return link\n",
    ],
)
def test_a_variable_that_has_a_value_wherever_it_is_read_passes(body):
    assert lines_reported(function(body)) == []


def test_a_variable_of_a_try_is_not_taken_for_the_browser_global_in_its_handler():
    code = "try {\n  const status = load();\n} catch {\n  show(`${1 + status}`);\n}\n"
    assert lines_reported({"src/orders.ts": code}) == [4]
    assert lines_reported({"src/orders.ts": f"const status = 0;\n{code}"}) == []


@pytest.mark.parametrize(("kind", "lines"), [("module", [2]), ("commonjs", [])])
def test_commonjs_is_reported_only_in_a_package_of_es_modules(kind, lines):
    code = '// Loads the orders.\nconst fs = require("fs");\n'
    assert lines_reported({"package.json": f'{{"type": "{kind}"}}', "src/orders.js": code}) == lines


def test_a_module_may_make_its_own_require():
    code = 'import { createRequire } from "node:module";\nconst require = createRequire(1);\nrequire("fs");\n'
    assert lines_reported({"package.json": '{"type": "module"}', "src/orders.js": code}) == []
