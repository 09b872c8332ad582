"""A model's finding that may repeat a comment counts and is listed, but gets no comment of its own."""

import pytest

from tests.action.test_model_memory import BLOCKING, variables
from tests.llm.samples import BUG, MEAN
from tests.support.model import ScriptedModel, claim, rulings
from tests.support.pulls import summary_of

COPYING = {"mean.py": f"def mean(items):\n    items = list(items)\n    {BUG}\n"}
CALLER = {"report.py": "from mean import mean\n\nAVERAGE = mean([])\n"}
BESIDE = claim("items = list(items)", "Other words.")
QUOTING = claim(
    "AVERAGE = mean([])", "Other words.", "report.py", evidence=[{"path": "mean.py", "line": 2, "quote": BUG}]
)


@pytest.fixture
def model():
    with ScriptedModel() as endpoint:
        yield endpoint


@pytest.fixture
def review(runner, model):
    return lambda pull: runner.on_pull(pull, env=variables(model)).call().code


@pytest.mark.parametrize(
    ("files", "restated", "is_another_defect"), [(COPYING, BESIDE, True), (CALLER, QUOTING, False)]
)
def test_it_gets_a_comment_only_if_it_outlasts_the_fix_of_the_first(
    open_pull, model, review, files, restated, is_another_defect
):
    model.script = [{"findings": [claim(BUG)]}]
    pull = open_pull(MEAN, BLOCKING)
    review(pull)
    model.script = [{"findings": [restated]}]
    pull.push(files)
    review(pull)
    assert len(pull.review_comments) == 1 and "Other words." in summary_of(pull).body

    model.script = [{"findings": []}, rulings(is_another_defect)]
    pull.push({"mean.py": (MEAN | files)["mean.py"].replace(BUG, "return sum(items) / max(len(items), 1)")})
    assert review(pull) == is_another_defect
    assert len(pull.review_comments) == 1 + is_another_defect


def test_an_error_on_the_line_of_a_rules_warning_blocks_without_a_second_comment(open_pull, model, review):
    model.claims = [claim("return eval(text)", "Anyone can run code.", "run.py")]
    pull = open_pull({"run.py": "def run(text):\n    return eval(text)\n"}, BLOCKING)
    assert review(pull) == 1
    assert len(pull.review_comments) == 1 and "Anyone can run code." in summary_of(pull).body


def test_a_rewritten_line_keeps_its_one_open_comment(open_pull, model, review):
    edited = BUG.replace("items", "values")
    model.claims = [claim(BUG), claim(edited, "Other words.")]
    pull = open_pull(MEAN, BLOCKING)
    review(pull)
    pull.push({"mean.py": MEAN["mean.py"].replace("items", "values")})
    assert review(pull) == 1
    (comment,) = pull.review_comments
    assert "**Fixed**" not in comment.body
