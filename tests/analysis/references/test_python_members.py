"""`broken-reference` follows Python's fields, bases, containers and patches."""

import pytest

from tests.analysis.references.cases import findings, places

MODELS = """
== shop/__init__.py
== shop/models.py
import time
from dataclasses import dataclass, field
from enum import Enum
from pydantic import BaseModel, Field
from orm import Column, Model, retry

class State(Enum):
    OPEN = 1

@dataclass
class Item:
    name: str

@dataclass
class Line(Item):
    count: int = 1

class Order(BaseModel):
    number: int = Field(description="")
    note: str = Field("", max_length=3)

class User(Model):
    email = Column()

    def full_name(self): ...

class Store:
    def __init__(self, url):
        self.last = None

    def __enter__(self):
        return self

    def load(self) -> list[Line]:
        self.last = Item("")

    @retry
    def send_receipt(self, to):
        return Line(to)

def open_store():
    return Store("")

def notify(user, text="", loud=False): ...
"""
IMPORTS = "from shop.models import *\nfrom shop import models\n"


def with_new(code):
    return findings(MODELS, added=f"== shop/new.py\n{IMPORTS}{code}\n")


@pytest.mark.parametrize(
    ("code", "severity", "message"),
    [
        ("State.SHUT", "error", "`State` has no attribute `SHUT`."),
        ("Line(count=1)", "error", "`Line` needs the argument `name`."),
        ("Line('a', size=1)", "error", "`Line` has no parameter `size`."),
        ("Order(note='')", "error", "`Order` needs the argument `number`."),
        ("Order(number=1, notes='')", "warning", "`Order` has no parameter `notes`, and ignores it."),
        (
            "class A(Store):\n  def __init__(self): super().__init__()",
            "error",
            "`__init__` needs the argument `url`.",
        ),
        ("class A(Store):\n  def f(self): super().f()", "warning", "No base of `A` has an attribute `f`."),
        ("for line in Store('').load():\n  line.size", "warning", "`Line` has no attribute `size`."),
        ("Store('').load()[0].size", "warning", "`Line` has no attribute `size`."),
        ("with Store('') as store:\n  store.save()", "warning", "`Store` has no attribute `save`."),
        ("open_store().last.size", "warning", "`Item` has no attribute `size`."),
        ("patch('shop.models.Store.save')", "warning", "`Store` has no attribute `save`."),
        ("mocker.patch('shop.views.show')", "warning", "`shop/__init__.py` has no `views`."),
        ("patch.object(models, 'close')", "warning", "`shop/models.py` has no `close`."),
        ("monkeypatch.setattr(Store, 'save', 1)", "warning", "`Store` has no attribute `save`."),
        ("import_module('shop.views')", "warning", "The module `shop.views` doesn't exist."),
    ],
)
def test_a_new_broken_reference_is_found(code, severity, message):
    assert [(each.severity, each.message) for each in with_new(code)] == [(severity, message)]


@pytest.mark.parametrize(
    "code",
    [
        "Line('a', 2); Order(number=1); Order(**data); User(name=1).id; Store('').send_receipt()",
        "class A(Order):\n  number = 1\nA()",
        "class A(Order):\n  rate: int = Field(alias='Rate')\nA(number=1, Rate=2)",
        "class A(Order):\n  rate: int | None\n  _cache: dict\nA(number=1)",
        "@dataclass(kw_only=True)\nclass A:\n  a: int\n@dataclass\nclass B(A):\n  b: int\nB(1, a=2)",
        "@dataclass(init=False)\nclass A(Store):\n  a: int\nA('')",
        "class A(Line):\n  def __init__(self): super().__init__('a', count=2)",
        "class A(Store):\n  def f(self): super().g()\nclass B:\n  def g(self): ...\nclass C(A, B): ...",
        "with raises(ValidationError):\n  Order()",
        "patch('shop.models.time.sleep'); patch('shop.models.open'); patch('requests.get'); api.patch('a/b')",
        "patch('shop.models.extra', create=True); monkeypatch.setattr(Store, 'a', 1, raising=False)",
        "with patch.object(Store, '__init__', return_value=None):\n  Store()",
        "TASK = 'shop.models.nothing'",
    ],
)
def test_working_code_gets_no_finding(code):
    assert with_new(code) == ()


@pytest.mark.parametrize(
    ("use", "before", "after", "severity"),
    [
        ("State.OPEN", "OPEN", "NEW", "error"),
        ("Line('a')", "    name: str\n", "    name: str\n    price: int\n", "error"),
        ("Order(number=1)", "    note:", "    total: int\n    note:", "error"),
        ("Order(number=1, note='')", "    note:", "    remark:", "warning"),
        ("def f(user: User): user.full_name()", "def full_name", "def name", "error"),
        ("def f(user: User): user.full_name()", "def full_name(self): ...", "", "warning"),
        ("User(email='')", "email", "mail", "warning"),
        ("def f(user: User): user.email", "email", "mail", "warning"),
        ("Store('').send_receipt('me')", "self, to", "self, to, cc", "warning"),
        ("def f(store): store.send_receipt('me')", "self, to", "self, to, cc", "warning"),
        (
            "class A(Store):\n  def __init__(self): super().__init__('')",
            "self, url",
            "self, url, key",
            "error",
        ),
        ("notify(1, 'hello')", "user, text", "user, title='', text", "warning"),
        ("patch('shop.models.notify')", "def notify", "def tell", "error"),
        ("patch('shop.models.time.sleep')", "import time\n", "", "error"),
        ("HANDLERS = ['shop.models.notify']", "def notify", "def tell", "warning"),
    ],
)
def test_an_edit_that_breaks_an_untouched_use_is_the_cause(use, before, after, severity):
    base = f"{MODELS}== tests/test_shop.py\nfrom shop.models import Line, Order, State, Store, User\n"
    base += "from shop.models import notify\n" if use.startswith("notify") else ""
    (finding,) = findings(f"{base}{use}\n", {"shop/models.py": (before, after)})
    assert (finding.severity, finding.path) == (severity, "shop/models.py")
    assert "tests/test_shop.py" in [each.path for each in finding.related]


def test_a_call_that_is_updated_with_its_function_is_not_shifted():
    base = f"{MODELS}== app.py\nfrom shop.models import notify\nnotify(\n  1,\n  'a',\n)\n"
    edits = {"shop/models.py": ("user, text", "user, title='', text"), "app.py": ("'a'", "'title'")}
    assert places(findings(base, edits)) == []


TOOL = """
== tool.py
import argparse
from abc import ABC, abstractmethod

class Source(ABC):
    @abstractmethod
    def read(self): ...

class File(Source):
    def read(self):
        return "", 0

def make_parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("-n", "--dry-run", action="store_true")
    parser.add_argument("--to", dest="target")
    return parser

def other(): ...

def main():
    parser = make_parser()
    args = parser.parse_args()
    text, size = File().read()
    print(args.dry_run, args.target)
"""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("--dry-run", "--check", ["error tool.py:14 tool.py:24"]),
        ("args.target", "args.to", ["warning tool.py:24"]),
        ('"--dry-run", action="store_true"', "**options", []),
        ('parser.add_argument("--to", dest="target")', "add_shared_options(parser)", []),
        (
            "self): ...",
            "self): ...\n    @abstractmethod\n    def close(self): ...",
            ["error tool.py:8 tool.py:25"],
        ),
        ('"", 0', '"", 0, None', ["warning tool.py:10 tool.py:23"]),
        ("text, size", "text, *rest", []),
    ],
)
def test_options_abstract_methods_and_tuples_are_followed(before, after, expected):
    assert places(findings(TOOL, {"tool.py": (before, after)})) == expected


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [("", ["warning a.py:2 b.py:1"]), ("LAZY = ['net_total']", []), ("from library import *", [])],
)
def test_a_module_that_makes_up_names_may_still_lose_its_own(replacement, expected):
    base = "== a.py\ndef __getattr__(name): ...\ndef net_total(): ...\n== b.py\nfrom a import net_total\n"
    assert places(findings(base, {"a.py": ("def net_total(): ...", replacement)})) == expected
