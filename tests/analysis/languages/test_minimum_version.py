import pytest

from tests.support.analysis import review


def messages(code, requirement=">=3.10", path="shop/orders.py", old=None):
    project = {"pyproject.toml": f'[project]\nrequires-python = "{requirement}"\n'}
    report = review({**project, path: code}, {**project, **({path: old} if old else {})}, only=["api-misuse"])
    return [(finding.line, finding.message) for finding in report.findings]


def test_an_import_that_the_oldest_version_lacks_is_reported():
    assert messages("from typing import (\n    Any,\n    override,\n)\n", ">=3.11,<4") == [
        (3, "`typing.override` needs Python 3.12, but `pyproject.toml` allows 3.11.")
    ]


@pytest.mark.parametrize(
    "code", ['text = f"{row["id"]}"\n', "text = f\"{'\\n'.join(rows)}\"\n", "import tomllib\n"]
)
def test_new_features_are_reported_only_below_their_version(code):
    assert len(messages(code)) == 1
    assert messages(code, ">=3.12") == []


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    import tomllib\nexcept ImportError:\n    tomllib = None\n",
        "from typing_extensions import Self\n",
        "from .typing import Self\n",
        "text = f\"{row['id']}\\n\"\n",
        'text = f"""{row["id"]}"""\n',
    ],
)
def test_code_that_runs_on_the_oldest_version_passes(code):
    assert messages(code) == []


def test_a_feature_that_the_file_used_before_is_not_new():
    assert messages("from typing import Any, Self\n", old="from typing import Self\n") == []


def test_a_new_member_of_a_module_is_reported_unless_the_file_has_a_fallback():
    code = "import datetime\nZONE = datetime.UTC\n"
    assert messages(code) == [(2, "`datetime.UTC` needs Python 3.11, but `pyproject.toml` allows 3.10.")]
    assert messages(code + "IS_NEW = sys.version_info >= (3, 11)\n") == []
