"""Holes are found, and their safe twins left alone, in applications that are split into layers."""

import re
from pathlib import Path

import pytest

from tests.support.analysis import review

MARK = re.compile(r"(?m) +(?:#|//) <- ([\w-]+)$")


def sections(text, rule):
    _, *parts = re.split(rf"(?m)^{rule} (.*)\n", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


APPLICATIONS = {
    title: sections(text, "----")
    for path in sorted(Path(__file__).with_name("applications").iterdir())
    for title, text in sections(path.read_text(), "====").items()
}


def comments(files, old=None):
    report = review(files, old, only=["security"])
    assert report.notes == ()
    return {(each.path, each.line, each.rule) for each in report.findings if each.severity != "info"}


@pytest.mark.parametrize("title", APPLICATIONS)
def test_exactly_the_marked_lines_draw_a_comment(title):
    files = APPLICATIONS[title]
    marked = {
        (path, number, mark[1])
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    }
    found = comments({path: MARK.sub("", text) for path, text in files.items()})
    wrong = [
        ("missed" if (path, line, rule) in marked else "unwanted", rule, files[path].splitlines()[line - 1])
        for path, line, rule in sorted(marked ^ found)
    ]
    assert wrong == []
