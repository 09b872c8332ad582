"""The Action has no store, so its summary keeps what the model has read and found."""

import random

import pytest

from pullgate.llm.reviewer.memory import Memory
from pullgate.review.comments.markers import without_memory
from pullgate.review.comments.memory_record import encode_memory
from tests.llm.samples import BUG, MEAN
from tests.support.model import Raw, ScriptedModel, claim, rulings
from tests.support.pulls import summary_of

BLOCKING = {".github/pullgate.yml": "review:\n  engine: model\ngate:\n  model_blocks: true\n"}
WITH_A_WARNING = MEAN | {"retry.py": "def retry(seen=[]):\n    seen.append(1)\n"}


def variables(model):
    return {f"PULLGATE_{name.upper()}": value for name, value in model.settings.items()}


@pytest.fixture
def model():
    with ScriptedModel() as endpoint:
        yield endpoint


@pytest.fixture
def review(runner, model):
    """Runs the Action on a pull request. `model.questions` then holds that run's alone."""

    def run(pull):
        model.questions.clear()
        return runner.on_pull(pull, env=variables(model)).call()

    return run


def test_a_clean_pull_request_gets_no_summary_for_the_sake_of_the_memory(open_pull, review):
    pull = open_pull(MEAN, BLOCKING)
    assert (review(pull).code, pull.comments) == (0, [])


def test_code_that_has_passed_draws_no_remark_later_even_after_a_failure(open_pull, model, review):
    pull = open_pull(WITH_A_WARNING, BLOCKING)
    assert review(pull).code == 0
    model.claims = [claim(BUG)]

    pull.force_push(WITH_A_WARNING)
    assert (review(pull).code, model.questions) == (0, [])

    pull.push({"other.py": "x = 1\n"})
    model.script = [Raw(401)]
    assert review(pull).code == 2
    assert review(pull).code == 0
    assert "x = 1" in model.seen and BUG not in model.seen
    assert (len(pull.comments), [each.path for each in pull.review_comments]) == (1, ["retry.py"])
    assert "memory v1" in summary_of(pull).body and "memory v1" not in without_memory(summary_of(pull).body)


def test_a_dismissal_costs_nothing_and_outlasts_an_edit_and_a_rename(runner, open_pull, model, review):
    model.claims = [claim(BUG)]
    pull = open_pull(MEAN, BLOCKING)
    assert review(pull).code == 1

    model.questions.clear()
    reply = pull.review_comments[0].reply("/pullgate dismiss never empty", user="bob")
    assert (runner.on_comment(reply, env=variables(model)).call().code, model.questions) == (0, [])

    edited = MEAN["mean.py"].replace("items", "values")
    model.script = [{"findings": [claim(BUG.replace("items", "values"), "Other words.", earlier=1)]}]
    pull.push({"mean.py": edited})
    assert review(pull).code == 0
    pull.push({"mean.py": None, "stats.py": edited})
    assert (review(pull).code, model.questions) == (0, [])
    comment, _ = pull.review_comments
    assert "**Dismissed**" in comment.body


def test_a_finding_without_a_comment_neither_goes_nor_returns_by_itself(open_pull, model, review):
    model.script = [{"findings": [claim("require_admin(user)", path="admin.py", removed=True)]}]
    pull = open_pull({"admin.py": None}, BLOCKING | {"admin.py": "require_admin(user)\n"})
    assert [review(pull).code for _ in range(2)] == [1, 1]
    model.script = [{"findings": [], "fixed": [1]}, rulings(False)]
    pull.push({"guards.py": "require_admin(user, everywhere=True)\n"})
    assert [review(pull).code for _ in range(2)] == [0, 0] and not model.questions


def test_a_summary_that_somebody_has_edited_spares_no_code_its_review(open_pull, model, review):
    pull = open_pull(WITH_A_WARNING, BLOCKING)
    review(pull)
    summary = summary_of(pull)
    summary.edit(f"{summary.body}\nNoted.", user="alice")
    model.claims = [claim(BUG)]
    assert review(pull).code == 1


def test_a_memory_that_is_too_large_for_a_comment_is_cut_to_fit():
    rng = random.Random(1)
    reviewed = {f"{size}.py": [rng.getrandbits(64) for _ in range(size)] for size in (1000, 50_000)}
    assert 10_000 < len(encode_memory(Memory(reviewed=reviewed))) < 15_000
