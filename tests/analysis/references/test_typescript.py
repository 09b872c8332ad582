"""`broken-reference` follows TypeScript's types, components' props, mocks and plain JavaScript's calls."""

import pytest

from tests.analysis.references.cases import findings, places

APP = """
== src/types.ts
export enum State { Open }
export interface Item { name: string }
export interface Line extends Item {
  count?: number;
  save(): Promise<void>;
}
export type Order = { lines: Line[] } & Item;
export interface Loose { [key: string]: number }
export class Store {
  constructor(url: string) {}
}
export function find(options: { id: number }): Order {}
export function useCart() {
  return { total, clear };
}
== src/Button.tsx
interface Props { label: string; wide?: boolean }
export const Button: React.FC<Props> = (props) => <b />;
== src/mail.js
function send(to, text) { return to.trim() + text; }
module.exports = { send };
"""
IMPORTS = """\
import { State, Item, Line, Order, Loose, Store, find, useCart } from "./types";
import { Button } from "./Button";
const { send } = require("./mail");
"""


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("function f(line: Line) { return line.size; }", "`Line` has no attribute `size`."),
        ("function f({ size }: Order) {}", "`Order` has no attribute `size`."),
        ("find({ id: 1 }).lines.map((line) => line.size);", "`Line` has no attribute `size`."),
        ("function f(all: Item[]) { for (const a of all) a.size(); }", "`Item` has no attribute `size`."),
        ("const [a] = useState<Item | null>(null); a.size;", "`Item` has no attribute `size`."),
        (
            "function f(a: Line) { if (a.save()) g(); }",
            "`save` is async, and its result is used without `await`.",
        ),
        ("function f(props: { all: Item[] }) { props.all[0].size; }", "`Item` has no attribute `size`."),
        ("const item: Item = {};", "`Item` needs the property `name`."),
        ("find({ id: 1, deep: true });", "`find` has no attribute `deep`."),
        ("<Button />;", "`Props` needs the property `label`."),
        ('<Button label="" big />;', "`Props` has no attribute `big`."),
        ("State.Shut;", "`State` has no attribute `Shut`."),
        ('vi.mock("./gone");', "The module `./gone` doesn't exist."),
    ],
)
def test_what_only_a_compiler_or_a_test_minds_is_a_warning(code, message):
    found = findings(APP, added=f"== src/new.tsx\n{IMPORTS}{code}\n")
    assert [(each.severity, each.message) for each in found] == [("warning", message)]


@pytest.mark.parametrize(
    "code",
    [
        "function f(a: Loose, b: Line | Order, c: Pick<Item, Keys>) { a.any; b.any; c.any; }",
        "function f<Item extends Line>(a: Item) { a.count; }",
        'function f(a: Order["lines"], b: Item[][]) { a.length; b.map((c) => c.length); }',
        "function f(a: Item) { if (isLine(a)) a.size; }",
        'function f(a: Item) { if ("size" in a) a.size; }',
        "interface A extends Library { a: 1 }\nfunction f(a: A) { a.b; }\nconst a: A = { a: 1, b: 2 };",
        "interface A { a: 1 }\ninterface A { b: 1 }\nfunction f(a: A) { a.b; }",
        '<Button key="a" data-id="b" label="">text</Button>; <Button {...props} />;',
        "const item: Item = { ...other }; useCart().more; send(); send(1, 2, 3);",
        'jest.mock("./made-up", () => ({}), { virtual: true }); vi.mock("library");',
    ],
)
def test_working_code_gets_no_finding(code):
    assert findings(APP, added=f"== src/new.tsx\n{IMPORTS}{code}\n") == ()


@pytest.mark.parametrize(
    ("use", "path", "before", "after", "severity"),
    [
        ("State.Open;", "types.ts", "Open", "New", "error"),
        ("function f(a: Line) { if (a.count) g(); }", "types.ts", "count", "amount", "warning"),
        ("const a: Item = { name };", "types.ts", "name: string", "name: string; id: 1", "warning"),
        ("find({ id: 1 });", "types.ts", "id: number", "key: number", "warning"),
        ("const { clear } = useCart();", "types.ts", ", clear", "", "warning"),
        ('<Button label="" wide />;', "Button.tsx", "; wide?: boolean", "", "warning"),
        ('<Button label="" />;', "Button.tsx", "wide?", "wide", "warning"),
        ('class A extends Store { constructor() { super(""); } }', "types.ts", "url:", "a: 1, url:", "error"),
        ('send("me", "");', "mail.js", "(to, text)", "(from, to, text)", "warning"),
        ('send("me", "");', "mail.js", "text) { return", "text, log) { log(); return", "warning"),
    ],
)
def test_an_edit_that_breaks_an_untouched_use_is_the_cause(use, path, before, after, severity):
    (finding,) = findings(f"{APP}== src/old.tsx\n{IMPORTS}{use}\n", {f"src/{path}": (before, after)})
    assert (finding.severity, finding.path) == (severity, f"src/{path}")
    assert [each.path for each in finding.related] == ["src/old.tsx"]


def test_javascript_may_gain_a_parameter_that_it_tests():
    edit = ("text) { return", "text, log) { if (log) log(); return")
    assert findings(f'{APP}== src/old.js\n{IMPORTS}send("me", "");\n', {"src/mail.js": edit}) == ()


def test_an_output_folder_that_holds_the_sources_excuses_no_import():
    base = """
        == lib/tsconfig.json
        {"compilerOptions": {"outDir": "."}}
        == lib/a.ts
        export const a = 1;
        == lib/b.ts
        import { a } from "./a.js";
    """
    assert places(findings(base, removed=["lib/a.ts"])) == ["error lib/a.ts:None lib/b.ts:1"]


def test_a_variance_annotation_does_not_hide_a_file():
    base = """
        == a.ts
        export interface Box<in T = never> { put(item: T): void }
        export function open() {}
        == b.ts
        import { open } from "./a";
    """
    assert places(findings(base, {"a.ts": ("open", "close")})) == ["error a.ts:2 b.ts:1"]
