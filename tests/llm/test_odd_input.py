"""Files and replies that are unusual, though not wrong."""

import json

import pytest

from tests.llm.samples import BLOCKING, BUG, FLAGGED, MEAN, numbered
from tests.support.analysis import found
from tests.support.model import Raw, calls, claim


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_file_gives_the_same_finding_however_it_is_saved(model, push, encoding, ending):
    def saved(text):
        return {"mean.py": f"# café\n{text}".replace("\n", ending).encode(encoding)}

    model.claims = [claim(BUG)]
    old = saved("def mean(items):\n    return 0\n")
    expected = [("model-review", "mean.py", 3)]
    assert found(await push(saved(MEAN["mean.py"]), old)) == expected
    assert "-3|    return 0" in model.questions[0].material
    assert found(await push(saved(MEAN["mean.py"]), old)) == expected
    assert not model.questions


async def test_no_suggestion_replaces_bytes_that_the_model_could_not_see(model, review):
    model.claims = [claim(BUG, suggestion="    return 0  # caf\ufffd")]
    report = await review({"mean.py": f"def mean(items):\n    {BUG}  # café\n".encode("latin-1")})
    assert [finding.suggestion for finding in report.findings] == [None]


async def test_a_long_line_is_read_whole_and_fails_no_gate(model, review):
    report = await review({"README.md": "word " * 1000 + "last\n"}, config=BLOCKING)
    assert report.verdict == "success" and "word last" in model.seen


async def test_a_line_that_no_request_can_hold_takes_little_of_the_budget(model, review):
    report = await review({"words.txt": "word " * 20_000}, config=BLOCKING)
    assert len(model.seen) < 3000 and "`review.ignore`" in report.findings[0].remedy


async def test_the_report_names_the_code_that_is_not_sent_for_its_path(model, review):
    files = {"node_modules/pad/index.js": "pad();\n", "app.min.js": "run();\n"}
    report = await review(MEAN | files)
    assert "`app.min.js`, `node_modules/pad/index.js`" in report.notes[-1]


async def test_the_brief_gives_a_moved_files_former_name(model, review):
    await review(MEAN | {"tariffs.py": numbered("v", 9)}, {"rates.py": numbered("v", 9)})
    assert "tariffs.py (from rates.py)" in model.seen


async def test_a_read_up_to_line_minus_one_goes_to_the_end(model, review):
    model.script = [calls(("read", {"path": "mean.py", "end_line": -1}))]
    await review(MEAN)
    assert BUG in model.questions[1].results[0]


async def test_a_request_past_the_tokens_for_a_minute_is_split_since_waiting_cannot_help(model, review):
    def limited(question):
        if len(question.material) > 5000:
            return Raw(429, b"Request too large for gpt-4o in organization org-1 on tokens per min (TPM)")
        return {"findings": []}

    model.script = [limited] * 20
    assert (await review({"big.py": numbered("v", 400)}, config=BLOCKING)).verdict == "success"


async def test_anthropic_is_not_sent_the_empty_text_that_it_gives_and_refuses(model, review):
    def message(*blocks):
        return Raw(body=json.dumps({"content": blocks}).encode())

    def answer(value):
        return message({"type": "text", "text": json.dumps(value)})

    call = {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "mean.py"}}
    model.script = [message({"type": "text", "text": "\n"}, call), answer({"findings": []})]
    await review(MEAN, model_api="anthropic")
    assert model.questions[1].body["messages"][1]["content"] == [call]


async def test_a_verifier_that_rules_on_nothing_is_asked_again(model, review):
    model.script = [{"findings": [claim(BUG)]}, {"rulings": []}]
    assert found(await review(MEAN)) == FLAGGED


async def test_a_file_whose_name_is_not_utf8_does_not_stop_the_review(model, push):
    model.claims = [claim(BUG)]
    for _ in range(2):
        assert found(await push(MEAN | {"caf\udce9.py": "x = 1\n"})) == FLAGGED
