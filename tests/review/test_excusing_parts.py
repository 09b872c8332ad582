"""An excuse covers the parts that its giver saw, in the queue too, whatever people do to the comment."""

import pytest

from tests.review.test_findings_with_parts import defaults, dismiss_latest, push, removed, skipped
from tests.support.pulls import reviewed
from tests.support.verdicts import listed_id, say


def opened(stack, repo, files):
    pull = repo.open_pull("feature", {"notes.txt": "one\n"})
    push(stack, pull, files)
    return pull


@pytest.mark.parametrize("files", [skipped, defaults])
def test_a_deleted_comment_is_not_posted_again_for_what_is_left(stack, make_repo, files):
    pull = opened(stack, make_repo(files("")), files("ab"))
    pull.review_comments[0].delete(user="bob")
    assert push(stack, pull, files("b")) == []
    assert len(push(stack, pull, files("bc"))) == 1


def test_what_is_left_of_an_edited_comment_can_be_dismissed_by_the_id_in_the_summary(stack, make_repo):
    pull = opened(stack, make_repo(skipped("")), skipped("ab"))
    comment = pull.review_comments[0]
    comment.edit(comment.body.replace("**Fix:**", "**To do:**"), user="bob")
    assert push(stack, pull, skipped("b")) == ["Error"]
    say(stack, pull, f"/pullgate dismiss {listed_id(pull, 'test-weakened')} This is meant")
    assert pull.status().state == "success"


@pytest.mark.parametrize("importer", ["new.py", "use_a.py"])
def test_accepting_a_files_deletion_accepts_no_new_importer(stack, make_repo, importer):
    pull = reviewed(stack, make_repo(removed("")), {"prices.py": None})
    say(stack, pull, f"/pullgate dismiss {listed_id(pull, 'broken-reference')} This is meant")
    assert push(stack, pull, {"use_a.py": "price = 1\n"}) == []
    assert pull.status().state == "success"
    assert push(stack, pull, {importer: "from prices import get_b\n"}) == ["Error"]
    assert pull.status().state == "failure"


def test_accepting_a_removed_name_accepts_no_namesake_in_another_module(stack, make_repo):
    taxes = {"taxes.py": "def get_a():\n    return 2\nRATE = 1\n", "bill.py": "from taxes import get_a\n"}
    pull = opened(stack, make_repo(removed("") | taxes), removed("a"))
    dismiss_latest(stack, pull)
    assert push(stack, pull, removed("") | {"taxes.py": "RATE = 1\n"}) == ["Fixed", "Error"]
    assert pull.status().state == "failure"


@pytest.mark.parametrize(
    ("meanwhile", "verdict"),
    [("price = 1\n", "success"), ("from prices import get_c\n", "failure")],
    ids=["one-part-less", "another-part"],
)
def test_the_queue_excuses_a_dismissed_finding_part_by_part(stack, make_repo, meanwhile, verdict):
    repo = make_repo(removed("") | {"use_c.py": "price = 1\n"})
    pull = reviewed(stack, repo, {"prices.py": removed("abc")["prices.py"]})
    dismiss_latest(stack, pull)
    repo.commit("main", {"use_a.py": meanwhile})
    group = pull.enqueue()
    stack.settle()
    assert repo.checks.status(group.head_sha, "pullgate").state == verdict


def test_a_dismissal_lasts_when_a_finding_shrinks_to_what_an_earlier_comment_said(stack, make_repo):
    pull = opened(stack, make_repo(skipped("")), skipped("a"))
    push(stack, pull, skipped("ab"))
    dismiss_latest(stack, pull)
    assert push(stack, pull, skipped("a")) == ["Superseded", "Dismissed"]
    assert pull.status().state == "success"
