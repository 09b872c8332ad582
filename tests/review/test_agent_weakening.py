"""An agent's weakened test or check blocks until a person accepts exactly that weakening."""

import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config, ReviewConfig
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.review.config.file import load_config
from tests.support.analysis import change_of
from tests.support.pulls import reviewed
from tests.support.verdicts import listed_id, say

TESTS = "tests/test_cart.py"
CODE = {"cart.py": "def total(count):\n    return count * 2\n"}
TRAILER = "Get the tests to pass\n\nCo-authored-by: Claude <noreply@anthropic.com>"
ASSERTIONS = ("total(1) == 2", "total(2) == 4", "total(3) == 6")
SKIP = "@pytest.mark.skip\n"


def suite(*assertions):
    return "from cart import total\n\n\ndef test_total():\n" + "".join(
        f"    assert {each}\n" for each in assertions
    )


def suite_in_class(mark, *unmarked):
    """Return a marked class with the tests `a`, `b` and `c`, less those that stand outside it."""
    test = (
        "{indent}def test_{name}(self=None):\n{indent}    assert total('{name}') == '{name}{name}'\n".format
    )
    inside = [test(indent="    ", name=name) for name in "abc" if name not in unmarked]
    outside = [test(indent="", name=name) for name in unmarked]
    return "".join(["import pytest\nfrom cart import total\n", mark, "class TestCart:\n", *inside, *outside])


def workflow(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return f"on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"


def guard(old, new, config=None, *, by_agent=True):
    change = replace(change_of(CODE | old, CODE | new), by_agent=by_agent)
    return analyze(change, config or Config(), only=["guards"])


def test_an_agents_weakening_blocks_until_a_person_accepts_it_and_again_when_it_grows(stack, make_repo):
    repo = make_repo(CODE | {TESTS: suite(*ASSERTIONS)})
    pull = reviewed(stack, repo, {TESTS: suite(*ASSERTIONS[:2])})
    assert pull.status().state == "success"

    def agent_pushes(files):
        pull.push(files, TRAILER)
        stack.settle()
        return pull.status().state

    assert agent_pushes({"notes.txt": "one\n"}) == "failure"
    assert len(pull.review_comments) == 1
    silenced = suite(*ASSERTIONS[:2]).replace("4\n", "4  # pullgate: ignore[test-weakened]\n")
    assert agent_pushes({TESTS: silenced}) == "failure"

    say(stack, pull, f"/pullgate dismiss {listed_id(pull, 'test-weakened')} The third case adds nothing")
    assert pull.status().state == "success"
    assert agent_pushes({TESTS: "# The cart\n" + suite(*ASSERTIONS[:2])}) == "success"
    assert len(pull.review_comments) == 1

    assert agent_pushes({TESTS: suite(*ASSERTIONS[:1])}) == "failure"
    earlier, later = pull.review_comments
    assert "**Superseded**" in earlier.body

    assert agent_pushes({TESTS: suite(*ASSERTIONS)}) == "success"
    assert "**Fixed**" in later.body

    assert agent_pushes({TESTS: suite(*ASSERTIONS[:2])}) == "success"
    assert "**Dismissed**" in earlier.body and "Superseded" not in earlier.body


GROWING = {
    "a wider tolerance": (
        TESTS,
        *(suite(f"total(1) == approx(2, abs={width})") for width in ("0.01", "0.02", "500")),
    ),
    "another loosened assertion": (
        TESTS,
        suite("total(1) == 2", "size(2) == 4"),
        suite("total(1) is not None", "size(2) == 4"),
        suite("total(1) is not None", "size(2) is not None"),
    ),
    "another skipped test": (TESTS, suite_in_class(""), suite_in_class(SKIP, "c"), suite_in_class(SKIP)),
    "more files without an owner": (
        "CODEOWNERS",
        "* @acme/leads\n",
        "* @acme/leads\nCODEOWNERS\n",
        "* @acme/leads\nCODEOWNERS\n*.py\n",
    ),
    "another removed run": (
        ".github/workflows/ci.yml",
        workflow("mypy", "pytest tests/unit", "pytest tests/system"),
        workflow("mypy", "pytest tests/unit"),
        workflow("mypy"),
    ),
}


@pytest.mark.parametrize(("path", "base", "accepted", "worse"), GROWING.values(), ids=GROWING)
def test_a_weakening_that_grows_is_a_new_finding(path, base, accepted, worse):
    first, second = (
        {finding.content_key for finding in guard({path: base}, {path: head}).findings}
        for head in (accepted, worse)
    )
    assert first
    assert second - first


def test_a_test_that_is_past_the_parsers_limit_stops_an_agent_but_not_a_person():
    padding = "# A long recording\n" * (MAX_SOURCE_BYTES // 18)
    old, new = {TESTS: suite(*ASSERTIONS) + padding}, {TESTS: suite(*ASSERTIONS[:1]) + padding}
    assert guard(old, new).verdict == "needs-changes"
    assert [finding.severity for finding in guard(old, new, by_agent=False).findings] == ["info"]


def test_an_ignore_comment_for_an_earlier_weakening_covers_no_new_one():
    kept = "total(1) == 2  # pullgate: ignore[test-weakened]"
    assert guard({TESTS: suite(kept, "total(2) == 4")}, {TESTS: suite(kept)}).verdict == "needs-changes"


def test_ignoring_yaml_files_does_not_let_an_agent_loosen_the_settings():
    config = Config(review=ReviewConfig(ignore=("*.yml",)))
    report = guard({}, {".github/pullgate.yml": "gate: {blocking: false}\n"}, config)
    assert report.verdict == "needs-changes"


OWN = ".github/pullgate.yml"


@pytest.mark.parametrize(
    ("owners", "old", "new", "is_looser"),
    [
        ("gate: {fail_on: warning}", "", "gate: {fail_on: error}", True),
        ("gate: {blocking: false}", "gate: {blocking: true}", "", True),
        ("rules: {debug-artifact: error}", "", "rules: {debug-artifact: warning}", True),
        ("agents: {protected_paths: [db/]}", "", "agents: {protected_paths: []}", True),
        ("agents: {protected_paths: [db/]}", "", "agents: {protected_paths: [web/]}", True),
        ("gate: {blocking: false}", "", "gate: {blocking: false}", False),
        ("gate: {fail_on: warning}", "gate: {fail_on: warning}", "", False),
        ("review: {ignore: [old/]}", "", "review: {ignore: [old/]}", False),
    ],
)
def test_changed_settings_are_compared_with_what_the_owners_file_gives(owners, old, new, is_looser):
    config = load_config({OWN: old.encode()}, {OWN: owners.encode()})
    report = guard({OWN: f"# Ours\n{old}\n"}, {OWN: f"# Ours\n{new}\n"}, config)
    assert bool(report.findings) == is_looser


def test_the_owners_own_file_inherits_nothing_from_itself():
    files = {OWN: b"gate: {fail_on: warning}\n"}
    assert guard(files, {OWN: "# Empty\n"}, load_config(files, files, is_owners=True)).findings


def test_a_path_of_abbreviations_is_not_masked_as_a_secret():
    path = "tests/test_mcp_fastmcp.py"
    old = {path: suite(*ASSERTIONS), "Makefile": "test:\n\tpytest\n"}
    (finding,) = guard(old, old | {"Makefile": f"test:\n\tpytest --ignore {path}\n"}).findings
    assert path in finding.message and path in finding.excerpt


def test_a_path_of_words_is_not_masked_as_a_secret():
    path = "src/components/Layout/DefaultLayout.py"
    old = {path: suite(*ASSERTIONS), "Makefile": "test:\n\tpytest\n"}
    (finding,) = guard(old, old | {"Makefile": f"test:\n\tpytest {path} || true\n"}).findings
    assert path in finding.excerpt
