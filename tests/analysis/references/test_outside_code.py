"""`broken-reference` follows the names in manifests, scripts, aliases and templates, and import cycles."""

import pytest

from tests.analysis.references.cases import findings, places

PROJECT = """
== pyproject.toml
[project.scripts]
shop = "shop.cli:main"
== Dockerfile
CMD ["uvicorn", "shop.cli:app"]
== package.json
{"main": "./lib/index.js",
 "scripts": {"seed": "node --trace-warnings scripts/seed.js"}}
== .github/workflows/ci.yml
on: {push: {paths: [scripts/seed.js]}}
== lib/index.js
== scripts/seed.js
seed();
== shop/__init__.py
== shop/cli.py
def main(): ...
app = 1
"""


@pytest.mark.parametrize(
    ("edits", "removed", "expected"),
    [
        ({"shop/cli.py": ("main", "run")}, [], ["error shop/cli.py:1 pyproject.toml:2"]),
        ({"shop/cli.py": ("app", "api")}, [], ["warning shop/cli.py:2 Dockerfile:1"]),
        ({}, ["shop/cli.py"], ["error shop/cli.py:None pyproject.toml:2 Dockerfile:1"]),
        ({"pyproject.toml": ("main", "run")}, [], ["error pyproject.toml:2"]),
        ({}, ["lib/index.js"], ["error lib/index.js:None package.json:1"]),
        ({}, ["scripts/seed.js"], ["warning scripts/seed.js:None package.json:2"]),
        ({"package.json": ("seed.js", "fill.js")}, [], ["warning package.json:2"]),
        ({"package.json": ("scripts/seed.js", "dist/fill.js")}, [], []),
        ({"shop/cli.py": ("main", "run"), "pyproject.toml": ("main", "run")}, [], []),
    ],
)
def test_a_command_needs_what_it_names(edits, removed, expected):
    assert places(findings(PROJECT, edits, removed=removed)) == expected


WORKSPACE = """
== tsconfig.json
{"compilerOptions": {"baseUrl": "src", "paths": {
  "@/*": ["./*"],
  "@ui/*": ["./ui/*"]
}}}
== kit/package.json
{"name": "kit", "exports": {
  "./text": "./text.js"}}
== kit/text.js
== src/ui/button.ts
== src/page.ts
import "@/ui/button";
import "@ui/button";
import "kit/text";
"""


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("tsconfig.json", '"@/*"', '"~/*"', ["warning tsconfig.json:2 src/page.ts:1"]),
        ("tsconfig.json", "./ui/*", "./parts/*", ["warning tsconfig.json:3 src/page.ts:2"]),
        ("kit/package.json", '"./text":', '"./words":', ["warning kit/package.json:2 src/page.ts:3"]),
        ("tsconfig.json", '"./ui/*"', '"./parts/*", "ui/*"', []),
    ],
)
def test_an_import_needs_its_alias(path, before, after, expected):
    assert places(findings(WORKSPACE, {path: (before, after)})) == expected


COMPONENTS = """
== Cart.vue
<template>
  <cart-line v-for="line in lines" @click="save(line)">{{ shop.title }}</cart-line>
</template>
<script>
import CartLine from "cart-line";
export default {
  data: () => ({ lines: [], title: "", line: null }),
  methods: { save() { this.reset(); }, reset() {} },
};
</script>
== Till.svelte
<script>
let total = 0;
</script>
<p>{total}</p>
"""


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("Cart.vue", "{ save()", "{ store()", ["warning Cart.vue:8 Cart.vue:2"]),
        ("Cart.vue", "lines: []", "items: []", ["warning Cart.vue:7 Cart.vue:2"]),
        ("Cart.vue", "import CartLine", "import Line", ["warning Cart.vue:5 Cart.vue:2"]),
        ("Cart.vue", ", reset() {}", "", ["warning Cart.vue:8"]),
        ("Cart.vue", ', title: "", line: null', "", []),
        ("Till.svelte", "let total", "let sum", ["warning Till.svelte:2 Till.svelte:4"]),
    ],
)
def test_a_template_needs_the_names_of_its_script(path, before, after, expected):
    assert places(findings(COMPONENTS, {path: (before, after)})) == expected


def test_a_framework_may_import_a_component_by_itself():
    base = COMPONENTS + '== package.json\n{"dependencies": {"nuxt": "3"}}\n'
    assert findings(base, {"Cart.vue": ('import CartLine from "cart-line";\n', "")}) == ()


PACKAGE = """
== shop/__init__.py
from .cart import Cart
VERSION = 1
== shop/cart.py
import os
class Cart: ...
# end
== shop/till.py
from shop.cart import Cart
class Till: ...
"""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("import os", "from .till import Till", ["error shop/cart.py:1 shop/till.py:1"]),
        ("import os", "from shop import VERSION", ["error shop/cart.py:1 shop/__init__.py:1"]),
        ("# end", "from .till import Till", []),
        ("import os", "if TYPE_CHECKING:\n    from .till import Till", []),
        ("import os", "def f():\n    from .till import Till", []),
    ],
)
def test_a_cycle_of_imports_blocks_if_no_module_can_be_loaded_first(before, after, expected):
    assert places(findings(PACKAGE, {"shop/cart.py": (before, after)})) == expected


def test_a_cycle_of_new_files_is_one_finding():
    added = "== a.py\nfrom b import B\nA = 1\n== b.py\nfrom a import A\nB = 1\n"
    assert places(findings("== README\n", added=added)) == ["error a.py:1 b.py:1"]
