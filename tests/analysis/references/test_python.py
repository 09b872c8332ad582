import pytest

from tests.analysis.references.cases import findings, places

SHOP = """
== .gitignore
local_settings.py
== pyproject.toml
[project]
dependencies = ["redis>=5"]
[tool.maturin]
module-name = "shop._native"
== redis/__init__.py
== shop/__init__.py
from .prices import total
== shop/prices.py
RATE = 2

def total(items, *, rounded=False):
    return sum(items)

async def fetch_rate():
    return RATE
== shop/cart.py
from dataclasses import dataclass

class Cart:
    def __init__(self, owner):
        self.owner = owner

    def add_item(self, item):
        return item

@dataclass
class Line:
    name: str
    count: int = 1
== shop/views.py
from shop import prices
from shop.cart import Cart

def show(cart: Cart):
    cart.add_item(1)
    print(prices.total([]))
    return Cart("me").owner
== shop/jobs.py
def refill(cart):
    cart.add_item(2)
"""
IMPORTS = "from shop import prices\nfrom shop.cart import Cart, Line\n"


def with_new(code):
    return findings(SHOP, added=f"== shop/new.py\n{IMPORTS}{code}\n")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("from .taxes import vat", "The module `.taxes` doesn't exist."),
        ("import shop.Cart", "`shop.Cart` differs in letter case from `shop/cart.py`."),
        ("from shop import totals", "`shop/__init__.py` has no `totals`."),
        ("prices.RATES", "`shop/prices.py` has no `RATES`."),
        ("def f():\n  cart = Cart(1)\n  cart.add(1)", "`Cart` has no attribute `add`."),
        ("class A(Cart):\n  def __init__(self): self.nope()", "`A` has no attribute `nope`."),
        ("Cart()", "`Cart` needs the argument `owner`."),
        ("Cart(1).add_item(1, 2)", "`add_item` takes at most 1 by position, and is given 2 arguments."),
        ("Line('a', size=1)", "`Line` has no parameter `size`."),
        ("from shop import total\ntotal([], items=[])", "`total` is given `items` twice."),
        ("prices.fetch_rate()", "`fetch_rate` is async, so it never runs unless it is awaited."),
        (
            "async def f():\n  rate = prices.fetch_rate()\n  return rate.real",
            "`fetch_rate` is async, and its result is used without `await`.",
        ),
        (
            "def f(a):\n  if a:\n    b = 1\n  else:\n    print(b)",
            "`b` is read here, but it is assigned only on paths that don't lead here.",
        ),
        (
            "def f(a):\n  if a:\n    b = 1\n    return b\n  return b",
            "`b` is read here, but it is assigned only on paths that don't lead here.",
        ),
    ],
)
def test_a_new_broken_reference_blocks(code, message):
    assert [(each.severity, each.message) for each in with_new(code)] == [("error", message)]


@pytest.mark.parametrize(
    "code",
    [
        "import requests, os.path\nfrom redis import Redis",
        "from shop import local_settings, _native, cart",
        "try:\n  from .fast import total\nexcept ImportError:\n  total = None",
        "from .taxes import vat  # type: ignore",
        "if hasattr(prices, 'NEXT'):\n  prices.NEXT",
        "with pytest.raises(TypeError):\n  Cart()",
        "Cart(*args); Cart(**options); Cart.add_item(Cart(1), 2); Line(name='a')",
        "def f(Cart):\n  Cart()",
        "def f(a):\n  cart = Cart(1)\n  if a:\n    cart = a\n  cart.other()",
        "cart = Cart(1)\ncart.note = 1\nprint(cart.note)",
        "from lib import Base\nclass A(Base):\n  def f(self): self.g()",
        "class A:\n  def __getattr__(self, name): ...\nA().anything",
        "class A:\n  def __init__(self, d):\n    for k in d: setattr(self, k, 1)\nA({}).anything",
        "class Mixin:\n  def f(self): self.add_item(1)\nclass A(Mixin, Cart): ...",
        "class A:\n  def f(self): self.g()\nclass B(A): ...\nclass C(B):\n  def g(self): ...",
        "from lib import inject\n@inject\ndef f(a): ...\nf()",
        "def f(cart: Cart):\n  if isinstance(cart, dict):\n    cart.keys()",
        "async def f():\n  task = prices.fetch_rate()\n  print((await task).real)",
        "def f():\n  return prices.fetch_rate()",
        "class A:\n  def __init__(self): object.__setattr__(self, 'b', 1)\nA().b",
        "async def f():\n  async for rate in prices.fetch_rate(): ...",
        "cart = Cart(1)\ncart.add_item = Mock()\ncart.add_item()",
        "class E(ValueError):\n  def f(self): return self.args",
        "def f(items):\n  for a in items:\n    if a:\n      b = 1\n    else:\n      print(b)",
        "def f(a):\n  try:\n    if a:\n      b = 1\n      raise E\n  except E:\n    print(b)",
    ],
)
def test_working_code_gets_no_finding(code):
    assert with_new(code) == ()


@pytest.mark.parametrize(
    "module",
    ["from os.path import *", "def __getattr__(name): ...", "globals().update(x=1)", "def f():\n  global x"],
)
def test_a_module_that_makes_up_names_may_have_any(module):
    assert findings(SHOP, added=f"== shop/a.py\n{module}\n== shop/b.py\nfrom .a import x\n") == ()


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("prices", "def total", "def amount", "error shop/prices.py:3 shop/__init__.py:1 shop/views.py:6"),
        ("prices", "(items,", "(items, tax,", "error shop/prices.py:3 shop/views.py:6"),
        ("cart", "add_item", "put", "error shop/cart.py:7 shop/views.py:5 shop/jobs.py:2"),
        ("cart", "def add_item", "async def add_item", "error shop/cart.py:7 shop/views.py:5 shop/jobs.py:2"),
        ("cart", "self.owner", "self.user", "error shop/cart.py:5 shop/views.py:7"),
        ("cart", "self, owner)", "self, owner, shop)", "error shop/cart.py:4 shop/views.py:7"),
    ],
)
def test_one_cause_is_one_finding_that_names_the_untouched_places(path, before, after, expected):
    assert places(findings(SHOP, {f"shop/{path}.py": (before, after)})) == [expected]


def test_the_users_of_a_re_export_are_named_too():
    found = findings(SHOP + "== app.py\nfrom shop import total\n", {"shop/prices.py": ("total", "amount")})
    assert places(found) == ["error shop/prices.py:3 shop/__init__.py:1 shop/views.py:6 app.py:1"]


def test_a_common_name_is_followed_through_the_modules_that_pass_it_on():
    base = """
    == lib/inner.py
    def run(): ...
    == lib/__init__.py
    from .inner import *
    == app.py
    import lib
    lib.run()
    """
    assert places(findings(base, {"lib/inner.py": ("()", "(a)")})) == ["error lib/inner.py:1 app.py:2"]


def test_a_removed_file_is_the_cause():
    (finding,) = findings(SHOP, removed=["shop/cart.py"])
    assert places([finding]) == ["error shop/cart.py:None shop/views.py:2"]
    assert finding.message.startswith("This change breaks a use at `shop/views.py:2`.")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("this = sys.modules[__name__]", ["error p/base.py:None a.py:1"]),
        ('sys.modules[names["base"]] = other', []),
        ('sys.modules.setdefault("p.base", other)', []),
    ],
)
def test_only_a_package_that_registers_modules_may_stand_in_for_a_removed_one(statement, expected):
    base = f"== p/__init__.py\nimport sys\n{statement}\n== p/base.py\nA = 1\n== a.py\nfrom p.base import A\n"
    assert places(findings(base, removed=["p/base.py"])) == expected


def test_a_name_that_a_star_import_provided_is_followed():
    base = "== a.py\ndef helper(): ...\nB = 1\n== b.py\nfrom a import *\nhelper()\nprint(1)\n"
    assert places(findings(base, {"a.py": ("def helper(): ...\n", "")})) == ["warning a.py:1 b.py:2"]


def test_what_was_broken_before_is_not_reported():
    base = SHOP + "== shop/old.py\nfrom .gone import a\n"
    assert findings(base, {"shop/old.py": ("import a", "import a, b")}) == ()


def test_a_removed_override_falls_back_to_the_library():
    base = """
    == a.py
    from lib import Model
    class A(Model):
        def full_clean(self):
            super().full_clean()
        def check(self):
            self.full_clean()
    """
    assert findings(base, {"a.py": ("    def full_clean(self):\n        super().full_clean()\n", "")}) == ()


def test_the_fingerprint_lasts_while_uses_are_mended():
    rename = {"shop/cart.py": ("add_item", "put")}
    (first,) = findings(SHOP, rename)
    (second,) = findings(SHOP, rename | {"shop/views.py": ("add_item", "put")})
    assert first.fingerprint == second.fingerprint
