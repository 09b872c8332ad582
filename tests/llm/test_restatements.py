"""A defect gets one comment, though the model reports it again in other words and doesn't say so."""

import pytest

from tests.llm.samples import BUG, MEAN, numbered
from tests.support.model import claim, rulings

OTHER_WORDS = "An empty list raises ZeroDivisionError."
EDITED = "return sum(values) / len(values)"
REWRITTEN = "return total / count"
SPLIT = f"def mean(items):\n    total, count = sum(items), len(items)\n    {REWRITTEN}\n"


def identities(report):
    return [(finding.fingerprint, finding.message) for finding in report.findings]


@pytest.mark.parametrize(
    ("path", "text", "quote"),
    [
        ("mean.py", f"def mean(values):\n    {EDITED}\n", EDITED),
        ("mean.py", SPLIT.replace("items", "values"), REWRITTEN),
        ("mean.py", numbered("moved_down", 30) + SPLIT, REWRITTEN),
        ("stats.py", f"def average(values):\n    {EDITED}\n", EDITED),
    ],
    ids=["edited", "rewritten", "rewritten further down", "moved to another file"],
)
async def test_a_finding_goes_on_at_the_line_that_replaces_its_own(model, push, path, text, quote):
    model.claims = [claim(BUG)]
    first = await push(MEAN)
    model.claims = [claim(quote, OTHER_WORDS, path)]
    report = await push({path: text})
    assert identities(report) == identities(first) and report.findings[0].line == text.count("\n")
    assert len(model.questions) == 2


async def test_a_finding_that_one_review_took_for_gone_returns_as_itself(model, push):
    model.claims = [claim(BUG)]
    first = await push(MEAN)
    assert not (await push({"mean.py": f"def mean(values):\n    {EDITED}\n"})).findings
    model.claims = [claim(REWRITTEN, OTHER_WORDS)]
    for _ in range(2):
        assert identities(await push({"mean.py": SPLIT})) == identities(first)


async def test_another_defect_that_a_fix_brings_in_is_a_finding_of_its_own(model, push):
    model.claims = [claim(BUG)]
    (first,) = (await push(MEAN)).findings
    fix = "return sum(items) // (len(items) or 1)"
    model.script = [{"findings": [claim(fix, "It rounds down.")]}, rulings(False, True)]
    (second,) = (await push({"mean.py": f"def mean(items):\n    {fix}\n"})).findings
    assert second.message == "It rounds down." and second.fingerprint != first.fingerprint


async def test_a_defect_elsewhere_in_the_file_is_not_taken_for_a_fixed_one(model, push):
    model.claims = [claim(BUG), claim("port = None", "No port.")]
    await push(MEAN)
    text = f"def mean(items):\n    return fmean(items or [0])\n{numbered('v', 9)}port = None\n"
    assert [each.message for each in (await push({"mean.py": text})).findings] == ["No port."]
