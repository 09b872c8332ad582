"""What a later push costs, and how findings last through it."""

import pytest

from pullgate.llm.errors import ModelError
from tests.llm.samples import BLOCKING, BUG, FLAGGED, MEAN, numbered
from tests.support.analysis import found
from tests.support.model import Raw, claim, rulings

NOTHING = {"findings": []}


def fingerprints(report):
    return [finding.fingerprint for finding in report.findings]


async def test_a_rebase_costs_nothing(model, push):
    model.claims, base = [claim(BUG)], numbered("v", 5)
    first = await push({"mean.py": base + MEAN["mean.py"]}, {"mean.py": base})
    assert "|Add a mean\n|\n|For reports." in model.seen
    base = numbered("upstream", 3) + base
    report = await push({"mean.py": base + MEAN["mean.py"]}, {"mean.py": base})
    assert found(report) == [("model-review", "mean.py", 10)]
    assert (fingerprints(report), report.notes) == (fingerprints(first), first.notes)
    assert not model.questions


async def test_old_code_gets_no_new_remark_unless_the_push_breaks_it(model, push):
    files = {"mean.py": numbered("v", 100), "other.py": "x = 1\n"}
    await push(files)
    cause = [{"path": "mean.py", "line": 91, "quote": "v_90 = None"}]
    model.script = [{"findings": [claim("v_88 = 88"), claim("v_3 = 3", evidence=cause)]}]
    report = await push(files | {"mean.py": files["mean.py"].replace("= 90", "= None")})
    assert found(report) == [("model-review", "mean.py", 4)]
    material = model.questions[0].material
    assert "(+)90|v_89 = 89\n+91|v_90 = None" in material
    assert "v_50" not in material and "x = 1" not in material


async def test_taking_back_an_added_line_or_moving_it_is_reviewed(model, push):
    old = {"a.py": "start()\nwork()\nend()\n"}
    await push({"a.py": "start()\nlock()\ncheck()\nwork()\nend()\n"}, old)
    for text in ("start()\nlock()\nwork()\nend()\n", "start()\nwork()\nlock()\nend()\n"):
        await push({"a.py": text}, old)
        assert len(model.questions) == 1


async def test_a_finding_keeps_its_words_and_its_id_until_both_conversations_call_it_fixed(model, push):
    model.claims = [claim(BUG)]
    first = await push(MEAN)

    def with_line(text):
        return {"mean.py": MEAN["mean.py"].replace("    ", f"    {text}\n    ")}

    scripts = [
        [NOTHING],
        [{"findings": [claim(BUG, "Other words.")]}],
        [NOTHING | {"fixed": [1]}, rulings(True)],
    ]
    for number, script in enumerate(scripts):
        model.script = list(script)
        report = await push(with_line(f"log({number})"))
        assert [each.message for each in report.findings] == [first.findings[0].message]
        assert fingerprints(report) == fingerprints(first) and len(model.questions) == len(script)

    model.script = [NOTHING | {"fixed": [1]}, rulings(False)]
    assert not (await push(with_line("items = items or [0]"))).findings
    assert not (await push(with_line("items = items or [0]"))).findings


async def test_a_finding_follows_an_edit_to_its_line_and_goes_with_a_fix(model, push):
    model.claims = [claim(BUG)]
    first = await push(MEAN)
    model.script = [{"findings": [claim(BUG.replace("items", "values"), earlier=1)]}]
    renamed = await push({"mean.py": MEAN["mean.py"].replace("items", "values")})
    assert fingerprints(renamed) == fingerprints(first)
    model.script = [NOTHING]
    assert not (await push({"mean.py": "def mean(values):\n    return fmean(values or [0])\n"})).findings


async def test_a_failed_review_is_not_taken_for_done(model, push):
    model.claims, model.script = [claim(BUG)], [{"findings": [claim(BUG)]}, Raw(401)]
    with pytest.raises(ModelError):
        await push(MEAN)
    assert found(await push(MEAN)) == FLAGGED


async def test_what_was_left_out_stays_so_until_the_budget_is_raised(model, push):
    files = {"big.py": numbered("v", 500)}
    for _ in range(2):
        assert (await push(files, config=BLOCKING, model_budget=2000)).verdict == "needs-changes"
    assert not model.questions
    assert (await push(files, config=BLOCKING)).verdict == "success"


async def test_a_repository_stops_at_its_tokens_for_the_day(model, store, push):
    before = await store.tokens_today("acme/shop")
    await push(MEAN)
    assert await store.tokens_today("acme/shop") == before + 100
    with pytest.raises(ModelError, match="PULLGATE_MODEL_DAILY_TOKENS"):
        await push(MEAN | {"more.py": "x = 1\n"}, model_daily_tokens=before + 150)
    assert not model.questions
    await push(MEAN, model_daily_tokens=1)
