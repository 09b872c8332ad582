"""`broken-reference` reads only what a change can affect, and still finds what it breaks."""

import pytest

from pullgate.analysis.references.extraction import read_module
from pullgate.analysis.references.file_tree import FileTree
from pullgate.analysis.references.reach import MIN_FILES_TO_LEAVE_OUT, possible_importers
from tests.analysis.references.cases import findings, places
from tests.support.analysis import change_of


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def first():\n    second()\ndef second():\n    first()\n"),
        ("a.js", "function first() {\n  second(); }\nfunction second() {\n  first(); }\n"),
    ],
)
def test_only_the_functions_in_focus_have_their_uses_read(path, code):
    module = read_module(path, code.encode(), False, [4])
    assert {use.line for use in module.uses} == {4}
    assert module.skipped == [(1, 2)]
    assert set(module.members) == {"first", "second"}


def test_a_use_under_an_alias_is_found_in_an_untouched_function():
    base = """
    == prices.py
    def net_total(items): ...
    == views.py
    from prices import net_total as compute

    def show():
        return compute([])
    """
    assert places(findings(base, {"prices.py": ("items", "items, tax")})) == ["error prices.py:1 views.py:4"]


def test_what_an_untouched_function_sets_still_counts():
    filler = "\n" * 10
    base = f"== a.py\nclass A: ...\na = A()\ndef f():\n    a.note = 1\n{filler}def g():\n    return 1\n"
    assert findings(base, {"a.py": ("return 1", "return a.note")}) == ()


def importers(size, changed):
    files = {
        "pyproject.toml": 'name = "all"',
        "shared/text.py": "",
        "core/pyproject.toml": 'name = "shop-core"',
        "core/shop_core/cart.py": "",
        "api/pyproject.toml": 'name = "web-api"\ndependencies = ["shop-core"]',
        "api/views.py": "",
        "admin/pyproject.toml": 'name = "admin"\ndependencies = ["web_api"]',
        "admin/views.py": "",
        "other/pyproject.toml": 'name = "other"',
    }
    files |= {f"other/module{number}.py": "" for number in range(size)}
    tree = FileTree(change_of({}, files).head)
    return {path.partition("/")[0] for path in possible_importers(tree, [changed])}


def test_a_large_project_that_does_not_depend_on_the_changed_one_is_not_searched():
    assert importers(MIN_FILES_TO_LEAVE_OUT, "core/shop_core/cart.py") == {"core", "api", "admin", "shared"}


def test_a_small_project_and_the_users_of_loose_code_are_searched():
    assert "other" in importers(5, "core/shop_core/cart.py")
    assert "other" in importers(MIN_FILES_TO_LEAVE_OUT, "shared/text.py")
