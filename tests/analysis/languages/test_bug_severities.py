"""Checks that a finding which is right, but seldom worth a comment, is only `info`."""

import pytest

from tests.support.analysis import review, severities

READS = (
    'open(first, encoding="utf-8")\ndef load(path):\n    with open({}) as file:\n        return file.read()\n'
)
REQUESTS = 'import requests\nrequests.get("https://example.com")\n'
TESTED = (
    "def slug(shop):\n    order = shop.{}(1)\n    if order:\n        show(order)\n    return order.slug\n"
)
UNREAD = "def report(data):\n    limit = {}\n    return data\n"
SWAPS = "def move({0}, {1}): ...\ndef undo({0}, {1}):\n    move({1}, {0})\n"


@pytest.mark.parametrize(
    ("rule", "path", "likely", "doubtful"),
    [
        ("not-portable", "shop/a.py", READS.format('path / "index.html"'), READS.format("path")),
        ("missing-timeout", "shop/a.py", REQUESTS, REQUESTS + 'if __name__ == "__main__":\n    main()\n'),
        ("lost-value", "shop/a.py", UNREAD.format("False"), UNREAD.format('data.get("limit")')),
        ("unchecked-null", "shop/a.py", TESTED.format("get"), TESTED.format("create")),
        ("api-misuse", "shop/a.py", SWAPS.format("order", "shelf"), SWAPS.format("source", "target")),
        ("api-misuse", "src/a.js", 'show(text.replace("<", "&lt;"));\n', 'show(text.replace("<", ""));\n'),
        ("api-misuse", "src/a.js", "show(Array(3).fill({}));\n", "show(Array(3).fill({ empty: true }));\n"),
    ],
)
def test_only_the_likely_bug_is_a_warning(rule, path, likely, doubtful):
    assert severities(review({path: likely}, only=[rule])) == ["warning"]
    assert severities(review({path: doubtful}, only=[rule])) == ["info"]
