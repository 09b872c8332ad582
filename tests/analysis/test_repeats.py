"""One cause is one comment, and what a reviewer would let pass is none."""

from pullgate.analysis.config import Config, GateConfig
from tests.support.analysis import review

STRIPS = 'def clean(a, b):\n    return [\n        a.rstrip(".json"),\n        b.rstrip(".yaml"),\n    ]\n'
FETCH = "import requests\n\n\ndef fetch(url):\n    requests.get(url, timeout=5, verify=False)\n"
AGAIN = "    requests.head(url, timeout=5, verify=False)\n"


def comments(new, old=None):
    return [finding for finding in review(new, old or {}).findings if finding.severity != "info"]


def test_a_repeated_warning_is_one_comment_that_names_the_other_places():
    (comment,) = comments({"shop/names.py": STRIPS})
    assert (comment.line, [place.line for place in comment.related]) == (3, [4])


def test_ignoring_one_place_leaves_the_comment_to_the_next():
    ignored = STRIPS.replace('".json"),', '".json"),  # pullgate: ignore[api-misuse]')
    assert [comment.line for comment in comments({"shop/names.py": ignored})] == [4]


def test_each_finding_that_blocks_keeps_its_comment():
    strict = Config(gate=GateConfig(fail_on="warning"))
    found = review({"shop/client.py": FETCH + AGAIN}, config=strict).findings
    assert [each.line for each in found if each.severity == "warning"] == [5, 6]


def test_a_line_that_copies_its_functions_practice_draws_no_comment():
    assert comments({"shop/client.py": FETCH + AGAIN}, {"shop/client.py": FETCH}) == []
    elsewhere = FETCH + "\n\ndef probe(url):\n" + AGAIN
    assert [each.line for each in comments({"shop/client.py": elsewhere}, {"shop/client.py": FETCH})] == [9]


def test_a_maintainers_script_need_not_be_portable():
    text = 'def load():\n    with open("README.md") as file:\n        return file.read()\n'
    assert comments({"scripts/release.py": text}) == []
    assert [each.rule for each in comments({"shop/about.py": text})] == ["not-portable"]


def test_a_return_that_is_written_twice_does_no_harm():
    assert comments({"shop/total.py": "def total(a):\n    return a\n    return a\n"}) == []
