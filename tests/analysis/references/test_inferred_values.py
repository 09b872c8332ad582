"""Values whose class no annotation states, and uses whose meaning an edit shifts."""

import pytest

from tests.analysis.references.cases import findings, places

CART = "== shop.py\nclass Cart:\n    def __init__(self):\n        self.items = []\n    def add(self): pass\n"
FIXTURE = "import pytest\nfrom shop import Cart\n@pytest.fixture\n"


def messages(base, added):
    return [(each.severity, each.message) for each in findings(base, added=added)]


@pytest.mark.parametrize(
    "factory",
    [
        "def make():\n    cart = Cart()\n    return cart",
        "def make():\n    from shop import Cart as Local\n    return Local()",
        "def inner() -> Cart: ...\ndef make():\n    if OFF:\n        return None\n    return inner()",
        "class Sub(Cart):\n    @classmethod\n    def new(cls):\n        return cls()\nmake = Sub.new",
    ],
)
def test_the_result_of_an_unannotated_function_is_followed(factory):
    base = f"{CART}== f.py\nfrom shop import Cart\n{factory}\n"
    assert messages(base, "== u.py\nfrom f import make\nmake().add()\n") == []
    ((severity, message),) = messages(base, "== u.py\nfrom f import make\nmake().push()\n")
    assert (severity, message.endswith("has no attribute `push`.")) == ("warning", True)


@pytest.mark.parametrize(
    "body",
    [
        "if old:\n        return Cart()\n    return other()",
        "cart = Cart()\n    cart = wrap(cart)\n    return cart",
        "yield Cart()",
    ],
)
def test_a_result_that_may_be_something_else_is_not_followed(body):
    base = f"{CART}== f.py\nfrom shop import Cart\ndef make():\n    {body}\n"
    assert messages(base, "== u.py\nfrom f import make\nmake().push()\n") == []


@pytest.mark.parametrize(
    ("body", "is_followed"),
    [
        ("return new Server();", True),
        ("if (!Server.one) {\n Server.one = new Server();\n }\n return Server.one;", True),
        ("let s = new Server();\n s = wrap(s);\n return s;", False),
        ("if (a) return b;\n return new Server();", False),
        ("return new Server().wrapped();", False),
    ],
)
def test_a_javascript_factory_is_followed(body, is_followed):
    base = f"== s.js\nexport class Server {{\n static get() {{\n {body}\n }}\n wrapped() {{}}\n}}\n"
    found = messages(base, '== u.js\nimport { Server } from "./s";\nServer.get().stop();\n')
    assert found == [("warning", "`Server` has no attribute `stop`.")] * is_followed


@pytest.mark.parametrize(
    "fixture", ["def cart():\n    return Cart()", "def cart():\n    c = Cart()\n    yield c\n    c.add()"]
)
def test_a_tests_parameter_is_what_its_fixture_gives(fixture):
    test = "== tests/unit/test_a.py\ndef test_a(cart):\n    cart.add()\n"
    base = f"{CART}== tests/conftest.py\n{FIXTURE}{fixture}\n"
    assert messages(base, test.replace("add", "push")) == [("warning", "`Cart` has no attribute `push`.")]
    (found,) = findings(base + test, {"shop.py": ("def add", "def put")})
    assert (found.severity, found.related[-1].path) == ("error", "tests/unit/test_a.py")


@pytest.mark.parametrize(
    ("fixture", "test"),
    [
        ("def cart() -> Cart:\n    return MagicMock()", "def test_a(cart):"),
        ("def cart():\n    c = Cart()\n    c.push = print\n    return c", "def test_a(cart):"),
        ("def cart():\n    return Cart()", "@pytest.mark.parametrize('cart', LISTS)\ndef test_a(cart):"),
        ("def cart():\n    return Cart()", "def helper(cart):"),
        ("def cart():\n    return Cart()", "class TestA(Base):\n  def test_a(self, cart):"),
        ("def cart():\n    return Cart()", "@pytest.fixture\ndef cart():\n    return []\ndef test_a(cart):"),
        ("def cart():\n    return Mock()", "def test_a(cart: Cart):\n    cart.add.assert_not_called()"),
    ],
)
def test_a_parameter_that_gets_something_else_is_left_alone(fixture, test):
    added = f"== tests/test_a.py\nimport pytest\nfrom shop import Cart\n{test}\n    cart.push()\n"
    assert messages(f"{CART}== tests/conftest.py\n{FIXTURE}{fixture}\n", added) == []


VALUES = """
    == m.py
    from typing import TypedDict
    class Row(TypedDict):
        name: str
    class Box:
        @property
        def size(self) -> int:
            return 1
    def load() -> Row: ...
    def save(row):
        print(row)
    def hook():
        pass
"""


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("load()['title']", "`Row` has no key `title`."),
        ("Box().size()", "`size` is of type `int`, so it can't be called."),
        ("save(1).id", "`save` returns nothing, but its result is used."),
        ("row, count = save(1)", "`save` returns nothing, but its result is used."),
        ("exit(save(1) or 0)", None),
        ("os.path.exist('a')", "The standard library's `os.path` has no `exist`."),
        ("from typing import Path", "The standard library's `typing` has no `Path`."),
        ("load()['name'], load().get('title'), hook().id, save(1) is None", None),
        ("row = load()\n    row['title'] = 1\n    row['title']", None),
        ("from itertools import batched", None),
        ("try:\n        from collections import Mapping\n    except ImportError: pass", None),
    ],
)
def test_a_value_is_used_as_what_it_is_not(code, message):
    found = messages(
        VALUES, f"== u.py\nimport os\nfrom m import Box, load, save, hook\ndef f():\n    {code}\n"
    )
    assert found == ([("warning", message)] if message else [])


@pytest.mark.parametrize(
    ("before", "after", "use", "is_broken"),
    [
        ("def size(self): return 1", "@property\n    def size(self): return 1", "A().size()", True),
        ("@property\n    def size(self): return 1", "def size(self): return 1", "A().size > 1", True),
        ("async def get(self): return 1", "def get(self): return 1", "await A().get()", True),
        ("async def get(self): return await g()", "def get(self): return g()", "await A().get()", False),
        ("def get(self) -> int: ...", "async def get(self) -> int: ...", "send(A().get())", True),
        ("def get(self): return g()", "async def get(self): return await g()", "run(A().get())", False),
        ("def get(self): return g()", "def get(self): g()", "A().get().id", True),
        ("def go(self): pass", "@to_sync\n    async def go(self): pass", "A().go()", False),
    ],
)
def test_an_edit_changes_how_a_member_has_to_be_used(before, after, use, is_broken):
    base = f"== m.py\nclass A:\n    {before}\n== u.py\nfrom m import A\nasync def f():\n    {use}\n"
    assert places(findings(base, {"m.py": (before, after)})) == ["warning m.py:2 u.py:3"] * is_broken


def test_a_javascript_method_becomes_a_getter():
    base = '== a.js\nexport class A {\n size() {}\n}\n== u.js\nimport { A } from "./a";\nnew A().size();\n'
    assert places(findings(base, {"a.js": ("size", "get size")})) == ["warning a.js:2 u.js:2"]


@pytest.mark.parametrize("read", ["load()['name']", "load().get('name')"])
def test_a_key_of_a_typed_dictionary_is_renamed(read):
    base = f"{VALUES}    == u.py\n    from m import load\n    {read}\n"
    assert places(findings(base, {"m.py": ("name", "title")})) == ["warning m.py:3 u.py:2"]


@pytest.mark.parametrize(
    "added",
    [
        "== a.py\nclass A:\n  def __init__(self):\n    inject(self)\n  def f(self): return self.db\n",
        "== a.py\nclass A:\n  def f(self): return self.query\nBase = declarative_base(cls=A)\n",
        '== src/routes/+page.ts\nimport type { PageLoad } from "./$types";\n',
    ],
)
def test_what_a_library_supplies_is_not_missing(added):
    assert messages(CART, added) == []


@pytest.mark.parametrize(
    "code",
    [
        "def f(d: dict[str, Cart]):\n  for c in d.values(): c.add()",
        "def f(d: dict[str, list[Cart]], k): d[k][0].add()",
        "def f(d: dict[str, Cart]): d.get('a').add()",
        "def f(c: Annotated[Cart, Depends(g)]): c.add()",
        "class B:\n  def __init__(self, c): self.c = c or Cart()\n  def f(self): self.c.add()",
        "def f():\n  c = None\n  if NEW:\n    c = Cart()\n  c.add()",
        "from typing import cast\ndef f(c): cast(Cart, c).add()",
        "try: g()\nexcept Cart as c: c.add()",
    ],
)
def test_a_python_object_is_followed_through_a_wrapper(code):
    (found,) = findings(f"{CART}== u.py\nfrom shop import Cart\n{code}\n", {"shop.py": ("add", "put")})
    assert (found.severity, found.path, found.related[0].path) == ("error", "shop.py", "u.py")


@pytest.mark.parametrize(
    "code",
    [
        "def f(d: dict[str, Cart]):\n  for key in d: key.upper()",
        "from sqlalchemy import cast\ncast(Cart, Text).like('a')",
        "try: g()\nexcept* Cart as group: group.exceptions",
        "def f(d: dict[str, Cart | str]): d['a'].upper()",
        "async def g(): return 1\ndef f():\n  task = None\n  if NEW:\n    task = g()\n  if task: run(task)",
    ],
)
def test_a_python_wrapper_may_give_something_else(code):
    assert messages(CART, f"== u.py\nfrom shop import Cart\n{code}\n") == []


@pytest.mark.parametrize(
    "code",
    [
        "const f = (all: Record<string, Task>, id: string) => all[id].name;",
        "const all = new Map<string, Task>();\nall.get(id)?.name;",
        "const f = (all: Task[]) => all.filter(g).find(g)?.name;",
        "const f = (task: Partial<Task>) => task.name;",
        "function f(): Task { return { name: 'a' }; }",
        "function f(): Promise<Task> { return g(); }\n(await f()).name;",
        "const C = forwardRef<HTMLElement, Task>(g);\n<C name='a' />;",
    ],
)
@pytest.mark.parametrize(
    "declaration",
    [
        "export interface Task { name: string }",
        "const task = z.object({ name: z.string() });\nexport type Task = z.infer<typeof task>;",
    ],
)
def test_a_typescript_object_is_followed_through_a_wrapper(declaration, code):
    base = f"== t.ts\n{declaration}\n== u.tsx\nimport type {{ Task }} from './t';\n{code}\n"
    (found,) = findings(base, {"t.ts": ("name", "title")})
    assert (found.path, found.line, found.related[0].path) == ("t.ts", 1, "u.tsx")


def test_a_partial_type_needs_no_property():
    base = "== t.ts\nexport interface T { a: 1 }\nconst t: Partial<T> = {};\n"
    assert places(findings(base, {"t.ts": ("a: 1", "a: 1; b: 1")})) == []


@pytest.mark.parametrize(
    "user",
    [
        "== p/u.py\ntry:\n  from .m import run\nexcept ImportError:\n  from m import run\nrun(x=1)\n",
        "== p/u.py\ntry:\n  from .m import run\nexcept ImportError:\n  run = None\nrun(x=1)\n",
    ],
)
def test_an_overloaded_function_is_followed_through_an_import_with_a_fallback(user):
    stubs = "@overload\ndef run(x: int): ...\n@overload\ndef run(x: str): ...\n"
    base = f"== p/__init__.py\n== p/m.py\n{stubs}def run(x): pass\n{user}"
    assert places(findings(base, {"p/m.py": ("(x)", "(y)")})) == ["error p/m.py:5 p/u.py:5"]


def test_a_module_that_is_loaded_lazily_is_followed():
    base = "== a.js\nexport function run() {}\n== u.js\nimport('./a.js').then(({ run }) => run());\n"
    assert places(findings(base, {"a.js": ("run", "go")})) == ["error a.js:1 u.js:1"]


def test_a_kept_promise_may_be_tested():
    code = "function pending(): Promise<void> { return kept; }\nif (pending()) stop();\n"
    assert messages(CART, f"== a.ts\n{code}") == []


@pytest.mark.parametrize(
    ("name", "is_misspelt"), [("showTag", True), ("showTags", False), ("isAdmin", False)]
)
def test_a_template_misspells_a_name_of_its_script(name, is_misspelt):
    script = "<script>\nexport default { props: { showTags: Boolean } };\n</script>"
    mixin = "== main.js\napp.mixin({ computed: { isAdmin() {} } });\n"
    found = messages(CART, f'{mixin}== a.vue\n<template><p v-if="{name}" /></template>\n{script}\n')
    assert found == [("warning", "`showTag` is not defined. Did you mean `showTags`?")] * is_misspelt


@pytest.mark.parametrize(
    ("code", "is_broken"),
    [
        ("import db\nfrom shop import Cart\ndb.first(Cart).add_item()", True),
        ("from shop import Cart\ndef f():\n  cart = object.__new__(Cart)\n  cart.add_item()", True),
        ("import ui\nui.menu().add_item()", False),
        ("import ui\nfrom shop import Cart\nui.Menu().add_item()", False),
    ],
)
def test_a_library_s_function_may_give_one_of_the_repository_s_objects(code, is_broken):
    base = f'== shop.py\nclass Cart:\n  def add_item(self):\n    """cart.add_item()"""\n== u.py\n{code}\n'
    found = findings(f"{base}== requirements.txt\nui\ndb\n", {"shop.py": ("def add_item", "def put")})
    assert [(each.severity, each.line) for each in found] == [("warning", 2)] * is_broken


@pytest.mark.parametrize(("edit", "is_broken"), [("NEW = 1", True), ("NAMES = ['OLD']", False)])
def test_an_old_loop_of_setattr_does_not_explain_a_removed_attribute(edit, is_broken):
    owner = "== m.py\nclass A:\n  OLD = 1\nfor name in NAMES: setattr(A, name, 1)\n"
    found = findings(f"{owner}== u.py\nfrom m import A\nA.OLD\n", {"m.py": ("OLD = 1", edit)})
    assert places(found) == ["warning m.py:2 u.py:2"] * is_broken


@pytest.mark.parametrize(("parameters", "is_broken"), [("name", False), ("name=None", True)])
def test_an_optional_parameter_may_take_over_from_a_removed_one(parameters, is_broken):
    base = "== m.py\ndef read(key, name=None): pass\n== u.py\nfrom m import read\nread('a')\n"
    found = findings(base, {"m.py": ("key, name=None", parameters)})
    assert places(found) == ["warning m.py:1 u.py:2"] * is_broken
