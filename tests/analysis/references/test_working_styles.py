"""Code that works, in styles that look broken at first sight, each with a twin that really is broken."""

import pytest

from tests.analysis.references.cases import findings, places, tree
from tests.support.analysis import review

MODEL = "from pydantic import BaseModel, Field\n"
CLASS = "== a.py\nclass A:\n    def __init__(self):\n        self.a = 1\n"
TESTED = '== a.js\nexport function f() {}\n== a.test.js\nimport { spy } from "./a";\n'

# Each case is the files, and a replacement that breaks them.
STYLES = {
    "a field's type gives its default": (
        f"== t.py\nfrom typing import Annotated\n{MODEL}Count = Annotated[int, Field(default=1)]\n"
        f"== a.py\nfrom t import Count\n{MODEL}class A(BaseModel):\n    n: Count\nA()\n",
        ("n: Count", "n: int"),
    ),
    "a function makes a field": (
        f"== a.py\n{MODEL}from lib import DateField\nclass A(BaseModel):\n    n: int = DateField()\nA()\n",
        ("DateField()", "Field()"),
    ),
    "another module sets the name": (
        "== cfg.py\nA = 1\n== boot.py\nimport cfg\ncfg.DB = 1\n== u.py\nimport boot\nfrom cfg import DB\n",
        ("cfg.DB = 1", "cfg.A.DB = 1"),
    ),
    "a declaration adds an export": (
        '== t.ts\nexport const a = 1;\n== u.ts\nimport { added } from "./t";\n'
        '== more.d.ts\ndeclare module "./t" { export const added: number }\n',
        ('module "./t"', 'module "other"'),
    ),
    "an outer conftest has the name": (
        "== tests/conftest.py\ndef helper(): pass\n== tests/unit/conftest.py\nx = 1\n"
        "== tests/unit/test_a.py\nfrom conftest import helper\n",
        ("tests/conftest.py", "tests/other.py"),
    ),
    "the compiler writes the file": (
        '== tsconfig.json\n{"compilerOptions": {"outDir": "dist"}}\n== bin/cli.js\nimport "../dist/a.js";\n',
        ('"dist"}', '"built"}'),
    ),
    "a server may mount the folder beside the page": (
        '== public/index.html\n<p>\n== public/js/app.js\nimport "../shared/s.js";\n== shared/s.js\nrun();\n',
        ("public/index.html", "index.html"),
    ),
    "a bundler has another entry": (
        '== package.json\n{"workspaces": ["*"]}\n'
        '== sdk/package.json\n{"name": "sdk", "main": "dist/index.js"}\n'
        '== sdk/tsup.config.ts\nexport default { entry: { index: "src/main.ts" } };\n'
        "== sdk/src/index.ts\nexport const internal = 1;\n== sdk/src/main.ts\nexport const pub = 1;\n"
        '== web/a.ts\nimport { pub } from "sdk";\n',
        ('"src/main.ts"', '"src/index.ts"'),
    ),
    "a field's options are spread": (
        f"== a.py\n{MODEL}class A(BaseModel):\n    n: int = Field(gt=0, **OPTIONS)\nA()\n",
        (", **OPTIONS", ""),
    ),
    "pydantic's dataclass has an alias": (
        "== a.py\nfrom pydantic.dataclasses import dataclass\n"
        '@dataclass\nclass A:\n    a: int = Field(alias="b")\nA(b=1)\n',
        (' = Field(alias="b")', ""),
    ),
    "a class is mapped to a table": (CLASS + "registry.map_imperatively(A, table)\nA.id\n", ("map_", "")),
    "an attribute is set on the type": (
        CLASS + "        type(self).count = 1\nA().count\n",
        ("type(self).count", "count"),
    ),
    "an object's dictionary is updated": (
        CLASS + "a = A()\na.__dict__.update(b=1)\na.b\n",
        ("update", "get"),
    ),
    "a read is tried": (
        CLASS + "try:\n    b = A.b\nexcept Exception:\n    b = 1\n",
        ("b = A.b", "b = run(A.b)"),
    ),
    "a library's cache wraps a function": (
        "== a.py\n@cache(expire=1)\ndef f(): pass\nf(request=1)\n",
        ("(expire=1)", ""),
    ),
    "a package exports the name of its submodule": (
        "== p/__init__.py\nfrom .api import api\n== p/api.py\nimport os\nclass A:\n    x = 1\napi = A()\n"
        '== test_a.py\npatch("p.api.os")\n',
        ("import os", "import sys"),
    ),
    "a neighbour wraps the library of its name": (
        "== core/jwt.py\nimport jwt\n== core/auth.py\nfrom jwt import decode\n",
        ("import jwt", "x = 1"),
    ),
    "a namespace package spans projects": (
        "== a/pyproject.toml\n== a/co/x.py\nf = 1\n== b/pyproject.toml\n== b/co/y.py\nfrom .x import f\n",
        ("a/co", "a/other"),
    ),
    "a module is made from a template": ("== p/a.py\nfrom .b import c\n== p/b.py.j2\nc = 1\n", ("j2", "txt")),
    "an import waits for its file": (
        '== p/a.py\nif os.path.exists("p/mine.py"):\n    from .mine import *\n',
        ("exists", "getsize"),
    ),
    "parsed arguments are added to": (
        '== a.py\np = argparse.ArgumentParser()\np.add_argument("--a")\nargs = p.parse_args()\n'
        "vars(args).update(b=1)\nargs.b\n",
        ("vars(args).update(b=1)", ""),
    ),
    "a function returns tuples of two lengths": (
        "== a.py\ndef f(full):\n    if full:\n        return 1, 2, 3\n    return 1, 2\na, b, c = f(1)\n",
        ("1, 2, 3", "1, 3"),
    ),
    "a function is awaited only if it is async": (
        "== a.py\ndef f() -> None: pass\nasync def g():\n    if iscoroutinefunction(f):\n        await f()\n",
        ("iscoroutinefunction", "callable"),
    ),
    "sync and async clients share a method": (
        "== a.py\nclass A:\n    def get(self) -> dict: return self.send()\n    def send(self): ...\n"
        "async def f(): await A().get()\n",
        ("self.send()", "{}"),
    ),
    "a coroutine is tested and then awaited": (
        "== a.py\nasync def f(): pass\nasync def g():\n    c = f()\n    if c: await c\n",
        ("await c", "pass"),
    ),
    "a promise is tested and then awaited": (
        "== a.js\nasync function f() {}\nasync function g() { const p = f(); if (p) await p; }\n",
        ("await p", "run()"),
    ),
    "a package extends its path": (
        "== p/__init__.py\n__path__ = extend_path(__path__, __name__)\n== a.py\nimport p.plugin\n",
        ("__path__ =", "folders ="),
    ),
    "a subclass makes a hook async": (
        "== a.py\nclass A:\n    def hook(self) -> None: pass\n    async def run(self): await self.hook()\n"
        "class B(A):\n    async def hook(self): pass\n",
        ("async def hook", "async def other"),
    ),
    "exports are added through a variable": (
        '== a.js\nconst api = module.exports = { a: 1 };\napi.b = 2;\n== b.js\nrequire("./a").b.c();\n',
        ("const api = ", ""),
    ),
    "a require waits for its file": (
        '== a.js\nif (existsSync("b.js")) require("./b");\n',
        ("existsSync", "f"),
    ),
    "a mock has more than its module": (
        TESTED + 'vi.mock("./a", () => ({ spy }));\n',
        ("vi.mock", "vi.unmock"),
    ),
    "a component has default props": (
        "== a.tsx\nfunction A(p: { a: 1 }) {}\nA.defaultProps = { a: 1 };\nexport const b = <A />;\n",
        ("defaultProps", "label"),
    ),
    "a guard narrows a property": (
        "== a.ts\ninterface A { a: 1 }\nexport const f = (x: { y: A }) => isB(x.y) && x.y.b.c;\n",
        ("isB", "log"),
    ),
    "a decorated parameter is a field": (
        "== a.ts\nclass A {\n  constructor(@Inject(X)\n    private x: X) {}\n  m() { this.x(); }\n}\n",
        ("private ", ""),
    ),
    "a class has an index signature": (
        "== a.ts\nclass A { [key: string]: any; m() { this.x(); } }\n",
        ("[key: string]", "key"),
    ),
    "a constructor returns another object": (
        "== a.js\nclass A { constructor() { return make(); } }\nnew A().x();\n",
        ("return ", ""),
    ),
    "fields are destructured": (
        "== a.js\nclass A { constructor(o) { [this.x] = o; } m() { this.x(); } }\n",
        ("[this.x]", "[this.y]"),
    ),
    "a class gets its base later": (
        "== a.js\nclass A { m() { this.emit(); } }\nutil.inherits(A, Emitter);\n",
        ("inherits", "inspect"),
    ),
    "Svelte reorders reactive statements": (
        "== a.svelte\n<script>\n$: b = a * 2;\nlet a = 0;\n</script>\n",
        ("$: b = a * 2;\nlet a = 0;", "function f() { use(a); let a = 0; }"),
    ),
    "two dots name a folder": (
        "== u.ts\nexport const a = 1;\n== u/index.ts\nexport const b = 1;\n"
        '== u/d/x.ts\nimport { b } from "..";\n',
        ('".."', '"../../u"'),
    ),
    "a platform has its own version": (
        "== s.ts\nexport const a = 1;\n== s.ios.ts\nexport const b = 1;\n"
        '== u.ios.ts\nimport { b } from "./s";\n',
        ("u.ios.ts", "u.ts"),
    ),
    "conditions choose among sources": (
        '== package.json\n{"imports": {"#a": {"browser": "./b.js", "default": "./n.js"}}}\n'
        '== b.js\nexport const b = 1;\n== n.js\nexport const n = 1;\n== u.js\nimport { n } from "#a";\n',
        ("./n.js", "./b.js"),
    ),
    "Vite gives an alias another folder": (
        '== vite.config.js\nexport default { alias: { "@": "./web" } };\n== web/a.js\nexport const w = 1;\n'
        '== src/a.js\nexport const s = 1;\n== web/u.js\nimport { w } from "@/a";\n',
        ("./web", "./src"),
    ),
    "a member of a workspace installs a release": (
        '== package.json\n{"workspaces": ["*"], "dependencies": []}\n'
        '== lib/package.json\n{"name": "lib", "version": "2.0.0"}\n'
        '== lib/index.js\nexport const b = 1;\n== app/package.json\n{"dependencies": {"lib": "^1.0.0"}}\n'
        '== app/u.js\nimport { a } from "lib";\n',
        ("^1", "^2"),
    ),
    "a path leads to a file": (
        '== p/a.py\ntext = (Path(__file__).resolve().parents[1] / "b.txt").read_text()\n== b.txt\n',
        ("parents[1]", "parent"),
    ),
    "a path stays in the repository": (
        '== src/a.js\nfs.readFileSync(path.join(__dirname, "..", "b.txt"));\n== b.txt\n',
        ('".."', '"../.."'),
    ),
    "a path is written to": (
        '== a.py\nopen(os.path.join(os.path.dirname(__file__), "b.txt"), "w")\n',
        ('"w"', '"r"'),
    ),
}


@pytest.mark.parametrize(("files", "breaking"), STYLES.values(), ids=STYLES)
def test_working_code_passes_and_its_broken_twin_does_not(files, breaking):
    assert places(findings("", added=files)) == []
    assert len(findings("", added=files.replace(*breaking))) == 1


def test_an_object_that_a_function_may_fill_in_is_left_alone():
    files = CLASS + "        wire(self)\nA().b\n"
    assert places(findings("", added=files)) == []
    assert places(findings("", added=files.replace("wire(self)", "pass"))) == ["error a.py:5"]


def test_a_function_that_is_no_longer_async_breaks_those_that_await_it():
    base = """
        == a.py
        async def get() -> dict: return {}
        == b.py
        from a import get
        async def f(): await get()
    """
    assert places(findings(base, {"a.py": ("async ", "")})) == ["warning a.py:1 b.py:2"]


def test_only_classes_have_a_name_of_their_own():
    base = """
        == a.ts
        export interface User { name: string }
        == b.ts
        import { User } from "./a";
        export const f = (user: User) => user.name;
    """
    assert places(findings(base, {"a.ts": ("name", "title")})) == ["warning a.ts:1 b.ts:2"]


def test_a_move_breaks_a_path_from_the_file():
    code = 'import os\nDATA = os.path.join(os.path.dirname(__file__), "a.json")\n'
    found = findings(f"== a.py\n{code}== a.json\n{{}}\n", added=f"== src/a.py\n{code}", removed=["a.py"])
    assert places(found) == ["warning src/a.py:None src/a.py:2"]


def test_a_script_may_run_a_namesake_of_a_removed_file():
    base = "== run.py\nx = 1\n== other/run.py\nx = 2\n== Makefile\na:\n\tcd other && python run.py\n"
    assert not findings(base, removed=["run.py"])
    assert findings(base.replace("cd other && ", ""), removed=["run.py"])


@pytest.mark.parametrize("exports", ["module.exports = { f, g };", "exports.g = g;", "export { f, g };"])
def test_a_deleted_function_that_is_still_exported_blocks(exports):
    new = f"== a.js\nfunction f() {{}}\n{exports}\n"
    old = new.replace("function f", "function g() {}\nfunction f")
    (finding,) = review(tree(new), tree(old)).findings
    assert (finding.rule, finding.severity, finding.line) == ("undefined-name", "error", 2)


LIBRARY_MODEL = "== m.py\nfrom lib import Model\nclass Post(Model):\n    author_id = Column()\n"
READS_IT = "== u.py\nfrom m import Post\ndef f(post: Post): return post.author_id\n"


@pytest.mark.parametrize(
    ("base", "old", "kept", "lost"),
    [
        (LIBRARY_MODEL + READS_IT, "author_id = Column()", "author = ForeignKey()", "user = ForeignKey()"),
        (LIBRARY_MODEL + READS_IT, "author_id = Column()", 'a = link(backref="author_id")', "a = link()"),
        (
            f"== m.py\n{MODEL}class A(BaseModel):\n    userId: int\n== u.py\nfrom m import A\nA(userId=1)\n",
            "userId: int",
            'user: int = Field(alias="userId")',
            "user: int = 0",
        ),
        (
            '== m.py\n@task()\ndef old_job(): pass\n== u.py\nTASK = "m:old_job"\n',
            "@task()\ndef old_job",
            '@task(name="m.old_job")\ndef job',
            "@task()\ndef job",
        ),
    ],
)
def test_a_removed_name_may_live_on_in_another_form(base, old, kept, lost):
    assert not findings(base, {"m.py": (old, kept)})
    assert len(findings(base, {"m.py": (old, lost)})) == 1


def test_a_migration_sees_the_fields_that_a_model_had():
    base = LIBRARY_MODEL + '== u.py\ndef f(apps): return apps.get_model("m", "Post").first().author_id\n'
    edit = {"m.py": ("author_id", "user_id")}
    assert not findings(base, edit)
    assert findings(base.replace("get_model", "load"), edit)


def test_a_dependency_can_replace_a_module():
    base = "== requirements.txt\na\n== slugify.py\ndef f(): pass\n== u.py\nfrom slugify import f\n"
    assert not findings(base, {"requirements.txt": ("a", "python-slugify")}, removed=["slugify.py"])
    assert findings(base, {"requirements.txt": ("a", "b")}, removed=["slugify.py"])


def test_a_renamed_folder_is_one_cause():
    files = "== old/a.js\nexport const a = 1;\n== old/b.js\nexport const b = 2;\n"
    base = files + '== u.js\nimport { a } from "./old/a";\nimport { b } from "./old/b";\n'
    found = findings(base, added=files.replace("old/", "new/"), removed=["old/a.js", "old/b.js"])
    assert places(found) == ["error new/a.js:None u.js:1 u.js:2"]


def test_a_type_with_an_index_signature_still_has_a_removed_property():
    base = """
        == a.ts
        type Node = { [key: string]: unknown; target?: string };
        export const f = (node: Node) => node.target;
    """
    edit = {"a.ts": (" target?: string", "")}
    assert not findings(base, edit)
    assert findings(base.replace("[key: string]", "kind"), edit)


@pytest.mark.parametrize(
    "binding",
    [
        "let mut seen_models = 1; h(seen_models);",
        "for (_, seen_models) in g() { h(seen_models); }",
        "if let Some(seen_models) = g() { h(seen_models); }",
        "match g() { Some(seen_models) => h(seen_models), _ => {} }",
    ],
)
def test_a_rust_variable_is_not_the_removed_field_of_its_name(binding):
    base = f"== a.rs\nstruct S {{\n    a: u8,\n    seen_models: u8,\n}}\nfn f(s: S) {{\n{binding}\n}}\n"
    edit = {"a.rs": ("    seen_models: u8,\n", "")}
    assert not findings(base, edit)
    assert findings(base.replace("h(seen_models)", "h(s.seen_models)"), edit)
