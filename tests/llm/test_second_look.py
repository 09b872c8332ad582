"""The reviewer reads each brief a second time, for slips."""

from tests.support.model import Raw, calls, claim

BUG = "return sum(items) / len(items)"
SLIP = "limit = 10 * 1042"
CHANGE = {"mean.py": f"def mean(items):\n    {BUG}\n{SLIP}\n"}


def messages(report):
    return [finding.message for finding in report.findings]


async def test_the_claims_of_both_looks_are_verified_together_and_each_once(model, review):
    model.claims = [claim(BUG, "First.")]
    model.on_second_look = [{"findings": [claim(BUG, "First."), claim(SLIP, "Second.")]}]

    report = await review(CHANGE)

    assert messages(report) == ["First.", "Second."]
    assert model.questions[-1].material.count("\nClaim ") == 2
    assert report.model_usage.requests == 3


async def test_the_second_look_may_use_only_the_turns_that_are_left(model, review):
    model.on_second_look = [calls(("read", {"path": "mean.py"}))]

    report = await review(CHANGE, model_turns=3)

    assert report.model_usage.requests == 3
    assert model.second_looks[-1].body["tool_choice"] == "none"


async def test_there_is_no_second_look_without_a_turn_for_it(model, review):
    await review(CHANGE, model_turns=1)

    assert (len(model.questions), len(model.second_looks)) == (1, 0)


async def test_a_context_too_small_for_the_second_look_keeps_the_first_ones_findings(model, review):
    model.claims = [claim(BUG, "First.")]
    model.on_second_look = [Raw(400, b"The context length is exceeded.")]

    assert messages(await review(CHANGE)) == ["First."]
