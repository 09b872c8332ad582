import pytest

from tests.analysis.references.cases import findings, places

APP = """
== .gitignore
src/generated/
== tsconfig.json
{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}
== src/prices.ts
export function total(items: number[], rounded?: boolean) {}
export async function isPaid() {}
export type Price = number;
export default class Cart {
  constructor(private owner: string) {}
  addItem(item: number) {}
}
== src/index.ts
export * from "./prices";
== src/button.ios.js
== src/legacy.js
function save() {}
module.exports = { save };
== src/view.ts
import Cart from "./prices";
import { total } from "@/index";
new Cart("me").addItem(1);
total([]);
== src/job.js
const legacy = require("./legacy");
legacy.save();
== src/Page.vue
<template><p/></template>
<script setup>
import { total } from "./prices";
</script>
"""
IMPORTS = 'import Cart, { total, isPaid } from "./prices";\nimport { useState } from "react";\n'


def with_new(code):
    return findings(APP, added=f"== src/new.tsx\n{IMPORTS}{code}\n")


@pytest.mark.parametrize(
    ("code", "severity", "words"),
    [
        ('import "./taxes";', "error", "The module `./taxes` doesn't exist."),
        ('import("@/taxes");', "error", "The module `@/taxes` doesn't exist."),
        ('import "./Prices";', "error", "differs in letter case from `src/prices.ts`"),
        ('export { totals } from ".";', "error", "`src/index.ts` has no `totals`."),
        ('import all from "./index";', "error", "has no default export"),
        ('import type { Cost } from "./prices";', "warning", "has no `Cost`"),
        ('require("./legacy").load();', "error", "`src/legacy.js` has no `load`."),
        ('const cart = new Cart("a"); cart.add(1);', "error", "`Cart` has no attribute `add`."),
        ("class A { constructor() { this.start(); } }", "error", "`A` has no attribute `start`."),
        ("total();", "error", "`total` needs the argument `items`."),
        ("function f() { const paid = isPaid(); if (!paid) return; }", "error", "without `await`"),
        ("function f() { use(a); const a = 1; }", "error", "`a` is read before its declaration"),
        ("[1].forEach(async (a) => { await a; });", "warning", "`forEach` doesn't wait"),
        ("function A({ a }) { if (a) return; useState(0); }", "warning", "after an early return"),
        ("function A({ a }) { const b = a && useState(0); }", "warning", "under a condition"),
    ],
)
def test_a_new_broken_reference_is_found(code, severity, words):
    (finding,) = with_new(code)
    assert finding.severity == severity
    assert words in finding.message


@pytest.mark.parametrize(
    "code",
    [
        'import "./generated/api"; import "./button"; import "~/alias"; import raw from "./index?raw";',
        'import { Price } from "./index.js"; import legacy from "./legacy"; legacy.save();',
        'try { require("./optional"); } catch {}',
        "total(...args); isPaid().then(use); void isPaid(); isPaid();",
        'const cart = new Cart("a"); cart.extra?.(); if (cart.hook) cart.hook();',
        "class A extends Base { f() { this.g(); } }",
        "class A { constructor(o) { Object.assign(this, o); this.g(); } }",
        "class A { f() { this.g(); } }\nA.prototype.g = () => {};",
        "class A { f() { this.g(); } }\nclass B extends A { g() {} }",
        "class A { f() { return function () { this.g(); }; } }",
        "function f() { const label = <label>a</label>; g(h as (a: 1) => void); const a = 1; }",
        "function f(total) { total(); }",
        "let pending; function f() { pending = isPaid(); if (pending) return; }",
        "const f = () => later; const later = 1; type T = typeof last; const last = 2;",
        "function A() { const [a] = useState(() => { if (a) return; }); if (a) return; }",
    ],
)
def test_working_code_gets_no_finding(code):
    assert with_new(code) == ()


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("prices.ts", "function total", "function sum", "error src/prices.ts:1 src/Page.vue:3 src/view.ts:2"),
        ("prices.ts", "rounded?", "rounded", "error src/prices.ts:1 src/view.ts:4"),
        ("prices.ts", "addItem", "put", "error src/prices.ts:6 src/view.ts:3"),
        ("prices.ts", "export default", "export", "error src/prices.ts:4 src/view.ts:1"),
        ("index.ts", "export *", "export { isPaid }", "error src/index.ts:1 src/view.ts:2"),
        ("legacy.js", "module.exports = { save };", "", "error src/legacy.js:2 src/job.js:2"),
        ("legacy.js", "{ save }", "{ store: save }", "error src/legacy.js:2 src/job.js:2"),
    ],
)
def test_one_cause_is_one_finding_that_names_the_untouched_places(path, before, after, expected):
    assert places(findings(APP, {f"src/{path}": (before, after)})) == [expected]


def test_a_moved_file_is_the_cause():
    moved = "== lib/legacy.js\nfunction save() {}\nmodule.exports = { save };\n"
    found = findings(APP, removed=["src/legacy.js"], added=moved)
    assert places(found) == ["error lib/legacy.js:None src/job.js:1"]


REQUIRED_BASE = """
    == base.js
    class Base { renderText() {} }
    module.exports = Base;
    == mail.js
    const Base = require("./base");
    class Mail extends Base {
      renderText() {}
      send() { this.renderText(); }
    }
"""


def test_a_class_inherits_from_the_one_that_it_requires():
    without_override = {"mail.js": ("  renderText() {}\n", "")}
    assert findings(REQUIRED_BASE, without_override) == ()
    (finding,) = findings(REQUIRED_BASE, without_override | {"base.js": ("renderText", "render")})
    assert finding.severity == "error"


def test_files_that_move_together_are_one_cause():
    first, second = ('require("../lib");\n' + f"{name}();\n" * 9 for name in ("first", "second"))
    base = f"== lib.js\nrun();\n== test/a.js\n{first}== test/b.js\n{second}"
    moved = f"== test/unit/a.js\n{first}== test/unit/b.js\n{second}"
    found = findings(base, added=moved, removed=["test/a.js", "test/b.js"])
    assert places(found) == ["error test/unit/a.js:None test/unit/a.js:1 test/unit/b.js:1"]
