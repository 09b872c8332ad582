"""Findings and costs through renames, reverts, failures and lines that look alike."""

import pytest

from pullgate.analysis.config import Config, ReviewConfig
from pullgate.llm.errors import ModelError
from tests.llm.samples import BLOCKING, BUG, FLAGGED, MEAN, numbered
from tests.support.analysis import found
from tests.support.model import Raw, claim, rulings

NOTHING = {"findings": []}
GUARDED = {"mean.py": MEAN["mean.py"].replace("    ", "    items = items or [0]\n    ")}
TWINS = f"def mean(items):\n    {BUG}\n\n\ndef average(items):\n    check(items)\n    {BUG}\n"


def fingerprints(report):
    return [finding.fingerprint for finding in report.findings]


@pytest.mark.parametrize("old", [{}, {"mean.py": numbered("v", 30)}])
async def test_a_renamed_file_keeps_its_finding_and_is_not_read_again(model, push, old):
    text = old.get("mean.py", "") + MEAN["mean.py"]
    model.script = [{"findings": [claim(BUG)]}]
    first = await push({"mean.py": text}, old)
    for path in ("stats.py", "lib/average.py", "mean.py"):
        report = await push({path: text}, old)
        assert [each.path for each in report.findings] == [path]
        assert fingerprints(report) == fingerprints(first) and not model.questions


@pytest.mark.parametrize("path", ["mean.txt", "tests/mean.py"])
async def test_a_file_that_a_rename_turns_into_product_code_is_read_again(model, push, path):
    await push({path: MEAN["mean.py"]})
    model.claims = [claim(BUG)]
    assert found(await push(MEAN)) == FLAGGED


async def test_taking_back_a_whole_file_has_its_users_read_again(model, push):
    old = {"rates.py": "def tax_rate():\n    return 19\n", "cart.py": "total = tax_rate()\n"}
    caller = {"cart.py": "total = tax_rate(country)\n", "other.py": "x = 1\n"}
    await push(caller | {"rates.py": "def tax_rate(country):\n    return 19\n"}, old)
    model.claims = [claim("total = tax_rate(country)", path="cart.py")]
    assert found(await push(old | caller, old)) == [("model-review", "cart.py", 1)]
    assert "x = 1" not in model.seen


async def test_moving_a_file_has_its_importers_read_again(model, push):
    user = {"cart.js": 'import { rate } from "./tax-rates.js";\n'}
    await push(user | {"tax-rates.js": "export const rate = 19;\n"})
    await push(user | {"tariffs.js": "export const rate = 19;\n"})
    assert "File: cart.js (" in model.seen and "File: tariffs.js (" not in model.seen


async def test_a_file_that_the_settings_stop_ignoring_is_read_and_no_other(model, push):
    files = MEAN | {"other.py": "x = 1\n"}
    model.claims = [claim(BUG)]
    assert not (await push(files, config=Config(ReviewConfig(ignore=("mean.py",))))).findings
    assert found(await push(files)) == FLAGGED and "x = 1" not in model.seen


async def test_a_finding_returns_in_its_own_words_when_its_fix_is_reverted(model, push):
    model.script = [{"findings": [claim(BUG)]}]
    first = await push(MEAN)
    assert not (await push({"mean.py": "def mean(items):\n    return fmean(items or [0])\n"})).findings
    assert (await push(MEAN)).findings == first.findings


async def test_a_line_that_returns_behind_a_guard_brings_no_finding_back(model, push):
    model.script = [{"findings": [claim(BUG)]}]
    await push(MEAN)
    await push({"mean.py": "def mean(items):\n    return fmean(items or [0])\n"})
    model.script = [NOTHING, rulings(False)]
    assert not (await push(GUARDED)).findings
    assert not (await push(GUARDED)).findings and not model.questions


async def test_a_fix_counts_though_the_endpoint_failed_while_it_was_verified(model, push):
    model.script = [{"findings": [claim(BUG)]}]
    await push(MEAN)
    model.script = [NOTHING | {"fixed": [1]}, Raw(401)]
    with pytest.raises(ModelError):
        await push(GUARDED)
    model.script = [rulings(False)]
    assert not (await push(GUARDED)).findings
    assert "items = items or [0]" in model.questions[0].material


async def test_a_finding_is_checked_again_when_the_base_takes_its_evidence_away(model, push):
    base = {"report.py": "print(mean([]))\n"}
    evidence = [{"path": "report.py", "line": 1, "quote": "print(mean([]))"}]
    model.script = [{"findings": [claim(BUG, evidence=evidence)]}]
    await push(base | MEAN, base)
    base, model.script = {"report.py": "print(mean([1]))\n"}, [rulings(False)]
    assert not (await push(base | MEAN, base)).findings


async def test_a_finding_never_moves_to_a_line_that_looks_the_same(model, push):
    model.script = [{"findings": [claim(BUG, line=7)]}]
    await push({"mean.py": TWINS})
    header = numbered("v", 5)
    assert found(await push({"mean.py": header + TWINS})) == [("model-review", "mean.py", 12)]
    fixed = TWINS.removesuffix(f"{BUG}\n") + "return fmean(items)\n"
    assert not (await push({"mean.py": header + fixed})).findings


async def test_a_finding_lasts_on_a_line_that_starts_like_a_row_of_the_brief(model, push):
    files = {"codes.txt": "404|The page was found.\n"}
    model.script = [{"findings": [claim("404|The page was found.", path="codes.txt")]}]
    first = await push(files)
    assert first.findings and (await push(files)).findings == first.findings


async def test_a_line_with_the_same_crc_as_one_that_was_read_is_still_read(model, push):
    await push({"mean.py": "plumless\n"})
    await push({"mean.py": "buckeroo\n"})
    assert "buckeroo" in model.seen


async def test_dismissing_unread_code_does_not_cover_other_unread_code(push):
    async def unread(files):
        return fingerprints(await push(files, config=BLOCKING, model_budget=1000, model_chunk=500))

    files = {"wide.py": f"text = '{'word ' * 500}'\n"}
    first = await unread(files)
    assert first and await unread(files | MEAN) == first
    assert await unread({"wide.py": files["wide.py"].replace("word", "more")}) != first
