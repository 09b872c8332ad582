"""Which of a model's edits become a patch."""

import pytest

from pullgate.analysis.config import Config
from pullgate.change.patch import PatchError
from pullgate.fix_ci.patch import Edit, make_patch
from pullgate.llm.workspace import Workspace
from tests.support.analysis import change_of

TEST = "def test_total():\n    assert total(1, 2) == 3\n"
FILES = {
    "cart.py": "def total(a, b):\n    return a - b\n",
    "checkout.py": "from cart import total\n\nprint(total(1, 2))\n",
    "tests/test_cart.py": f"import pytest\n\nfrom cart import total\n\n\n{TEST}",
    "package.json": '{\n  "scripts": {\n    "test": "jest"\n  }\n}\n',
    "pyproject.toml": "[tool.coverage.report]\nfail_under = 90\n",
    "mixed.txt": "a\r\nb\r\nc\nd\n",
    "latin.txt": b"caf\xe9\nold\n",
}


@pytest.fixture(scope="module")
def patched():
    workspace = Workspace(change_of({}, FILES), Config())
    return lambda *edit: make_patch("", [Edit(*edit)], workspace, {}, Config()).files


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("tests/test_cart.py", TEST, ""), "test-weakened"),
        (("tests/test_cart.py", "def ", "@pytest.mark.skip\ndef "), "test-weakened"),
        (("tests/test_cart.py", "total(1, 2) == 3", "True"), "test-weakened"),
        (("package.json", "jest", "jest || true"), "check-weakened"),
        (("pyproject.toml", "90", "10"), "check-weakened"),
        (("cart.py", "def total", "def add"), "broken-reference"),
        (("latin.txt", "old", "new"), "not UTF-8"),
        (("new.py", "", "x = 1\n"), "no existing text file"),
    ],
)
def test_a_patch_is_refused_with_its_reason(patched, edit, reason):
    with pytest.raises(PatchError, match=reason):
        patched(*edit)


def test_a_test_that_expects_the_wrong_value_may_be_corrected(patched):
    assert "== -1" in patched("tests/test_cart.py", "== 3", "== -1")["tests/test_cart.py"]


def test_a_path_may_be_spelled_as_the_tools_take_it(patched):
    assert list(patched("./cart.py", "a - b", "a + b")) == ["cart.py"]


@pytest.mark.parametrize(
    ("old", "new", "after"),
    [
        ("c\nd", "x\ny", "a\r\nb\r\nx\ny\n"),
        ("\nb\nc", "\nx", "a\r\nx\nd\n"),
        ("d", "d\ne", "a\r\nb\r\nc\nd\ne\n"),
    ],
)
def test_an_edit_keeps_the_line_ending_of_its_place(patched, old, new, after):
    assert patched("mixed.txt", old, new) == {"mixed.txt": after}
