"""A test's parameters are matched with their fixtures, and a typed dictionary's keys with its class."""

import pytest

from tests.analysis.references.cases import findings, places

SUITE = """
    == shop.py
    class Cart:
        def __init__(self):
            self.items = []
    == tests/conftest.py
    import pytest
    from shop import Cart
    @pytest.fixture
    def cart():
        return Cart()
    == tests/test_cart.py
    def test_is_empty(cart):
        assert cart.items == []
"""
ROWS = """
    == rows.py
    from typing import TypedDict
    class Row(TypedDict):
        id: int
    class NamedRow(Row):
        name: str
"""


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [
        ("@pytest.fixture\ndef basket", ["warning tests/conftest.py:4 tests/test_cart.py:1"]),
        ('@pytest.fixture(name="cart")\ndef basket', []),
        ("def make_cart", []),
        ('pytest_plugins = ["tests.carts"]\n@pytest.fixture\ndef basket', []),
    ],
)
def test_a_renamed_fixture_breaks_the_tests_that_ask_for_it(replacement, expected):
    edit = {"tests/conftest.py": ("@pytest.fixture\ndef cart", replacement)}
    assert places(findings(SUITE, edit)) == expected


@pytest.mark.parametrize(("decorator", "count"), [('patch("shop.Cart")', 0), ("pytest.mark.slow", 1)])
def test_a_decorator_may_pass_its_own_argument_in_place_of_a_fixture(decorator, count):
    test = f"== tests/test_new.py\n@{decorator}\ndef test_pays(cart):\n    cart.pay()\n"
    assert len(findings(SUITE, added=test)) == count


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ('return row["nmae"]', 1),
        ('return row["name"]', 0),
        ('try:\n        return row["pk"]\n    except KeyError:\n        return None', 0),
    ],
)
def test_a_key_must_belong_to_the_class_or_a_subclass_unless_its_absence_is_handled(body, count):
    user = f"== show.py\nfrom rows import Row\ndef show(row: Row):\n    {body}\n"
    assert len(findings(ROWS, added=user)) == count
