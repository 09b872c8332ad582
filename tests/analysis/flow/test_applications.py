"""Holes are found, and their safe twins left alone, in applications that are split into layers."""

import re
from pathlib import Path

import pytest

from tests.support.analysis import review

MARK = re.compile(r"(?m) +(?:#|//) <- ([\w-]+)$")


def sections(text, rule):
    _, *parts = re.split(rf"(?m)^{rule} (.*)\n", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def applications_in(*paths):
    return {
        title: sections(text, "----")
        for path in paths
        for title, text in sections(path.read_text(), "====").items()
    }


APPLICATIONS = applications_in(*sorted(Path(__file__).with_name("applications").iterdir()))
EDITS = applications_in(Path(__file__).with_name("edits.txt"))


def version(files, kept, dropped):
    without = {path: re.sub(rf"(?m)^@[{dropped}].*\n", "", text) for path, text in files.items()}
    return {path: re.sub(rf"(?m)^@[{kept}] ", "", text) for path, text in without.items()}


def unmarked(files):
    return {path: MARK.sub("", text) for path, text in files.items()}


def wrong_comments(files, old=None):
    marked = {
        (path, number, mark[1])
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    }
    report = review(unmarked(files), old and unmarked(old), only=["security"])
    assert report.notes == ()
    found = {(each.path, each.line, each.rule) for each in report.findings if each.severity != "info"}
    return [
        ("missed" if (path, line, rule) in marked else "unwanted", rule, files[path].splitlines()[line - 1])
        for path, line, rule in sorted(marked ^ found)
    ]


@pytest.mark.parametrize("title", APPLICATIONS)
def test_exactly_the_marked_lines_draw_a_comment(title):
    assert wrong_comments(APPLICATIONS[title]) == []


@pytest.mark.parametrize("title", EDITS)
def test_an_edit_at_one_end_of_a_flow_draws_exactly_the_marked_comments(title):
    files = EDITS[title]
    assert wrong_comments(version(files, "+", "-"), version(files, "-", "+")) == []
