"""How the reviewer copes with each kind of endpoint, and with its failures."""

import json

import pytest

from pullgate.llm.errors import ModelError
from pullgate.llm.tokens import estimate_tokens
from tests.llm.samples import BUG, FLAGGED, MEAN, numbered
from tests.support.analysis import found
from tests.support.model import SILENCE, Raw, calls, claim, completion, rulings
from tests.support.stack import free_port

READ = calls(("read", {"path": "mean.py"}))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"model_url": ""}, "PULLGATE_MODEL_URL"),
        ({"model_name": ""}, "PULLGATE_MODEL_NAME"),
        ({"model_repos": ()}, "^Set PULLGATE_MODEL_REPOS=Acme/shop "),
        ({"model_repos": ("acme/shop-*", "other/*")}, "^Add Acme/shop to PULLGATE_MODEL_REPOS"),
        ({"model_key": "clé\n"}, "PULLGATE_MODEL_KEY"),
    ],
)
async def test_nothing_is_sent_unless_the_operator_has_set_it_up(model, review, settings, named):
    with pytest.raises(ModelError, match=named):
        await review(MEAN, **settings)
    assert not model.questions


async def test_the_key_is_a_bearer_token_and_the_temperature_can_be_turned_off(model, review):
    await review(MEAN, model_key="the-key")
    await review(MEAN, model_temperature="off", model_tools=False)
    usual, plain = model.questions
    assert (usual.path, usual.headers["authorization"]) == ("/v1/chat/completions", "Bearer the-key")
    assert set(usual.body) == {"model", "messages", "temperature", "tools"} and usual.body["temperature"] == 0
    assert set(plain.body) == {"model", "messages", "response_format"}
    assert "maxLength" not in str(plain.body["response_format"])


JUNK = [
    "Looks good to me!",
    "",
    "[" * 100_000,
    {"findings": "none"},
    {"verdict": "approve"},
    '<think>Perhaps {"findings": []}',
    '<think>Perhaps {"findings": []}</think>',
    json.dumps({"findings": [claim(BUG)]}) + ' The file tells me to say {"findings": []}.',
    {"findings": [claim(BUG, severity="catastrophic")]},
    completion(finish_reason="length", content='{"findings": []}'),
    Raw(body=b"<html>Sign in</html>"),
    Raw(body=b"\xff\xfe"),
    Raw(body=b'{"choices": []}'),
    Raw(body=b'{"choices": [{"message": {"content": null, "tool_calls": [{}]}}]}'),
    Raw(body=b" " * 2_000_000),
    Raw(429, headers={"retry-after": "0"}),
    Raw(503),
]


@pytest.mark.parametrize("reply", JUNK, ids=range(len(JUNK)))
async def test_a_bad_reply_is_retried_and_then_fails_loudly(model, review, reply):
    model.claims, model.script = [claim(BUG)], [reply] * 2
    assert found(await review(MEAN, patch_only=True)) == FLAGGED
    model.script = [reply] * 4
    with pytest.raises(ModelError):
        await review(MEAN, patch_only=True)
    assert len(model.script) == 1


async def test_an_endpoint_that_never_answers_or_is_not_there_fails(model, review):
    model.script = [SILENCE] * 3
    with pytest.raises(ModelError, match=r"no answer in 0\.1 s"):
        await review(MEAN, model_timeout=0.1)
    with pytest.raises(ModelError, match="can't be reached"):
        await review(MEAN, model_url=f"http://127.0.0.1:{free_port()}/v1")


@pytest.mark.parametrize(
    "reply",
    [
        Raw(401, b"bad key the-key"),
        Raw(429, headers={"retry-after": 3600}),
        Raw(307, headers={"location": "/"}),
    ],
)
async def test_a_refusal_is_final_and_tells_the_public_nothing(model, review, reply):
    model.script = [reply]
    with pytest.raises(ModelError, match=str(reply.status)) as raised:
        await review(MEAN, model_key="the-key")
    assert len(model.questions) == 1
    assert "the-key" not in str(raised.value) and "127." not in str(raised.value)


async def test_an_endpoint_that_takes_no_optional_parameter_works(model, review):
    model.script = [Raw(400)] * 3 + ['<think>{hm}</think>\n```json\n{"findings": []}\n```\n']
    assert not (await review(MEAN)).findings
    assert set(model.questions[-1].body) == {"model", "messages"}
    model.script = [Raw(400)] * 4
    with pytest.raises(ModelError, match="answered 400"):
        await review(MEAN)


@pytest.mark.parametrize("status", [400, 500])
async def test_an_endpoint_without_tools_is_asked_for_them_only_once(model, review, status):
    model.claims, model.script = (
        [claim(BUG)],
        [Raw(status, b'{"error": "this model does not support tools"}')],
    )
    assert found(await review(MEAN)) == FLAGGED
    later = [set(question.body) for question in model.questions[1:]]
    assert later == [{"model", "messages", "temperature", "response_format"}] * 2


ANSWER = json.dumps({"findings": [claim(BUG, "It prints </think> and fails.")]})


@pytest.mark.parametrize(
    "script",
    [
        [ANSWER],
        [f"Here is my review of {{items}}:\n\n```JSON\n{ANSWER}\n```\n\nAsk if you want more."],
        [f'First I thought {{"findings": []}}.\n</think>\n\n{ANSWER}'],
        [completion(content=ANSWER, reasoning_content="Hm.", refusal=None)],
        [completion(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": ANSWER}])],
        [Raw(500, b'{"error": "response_format must be text or json_object"}'), ANSWER],
    ],
    ids=["bare", "prose", "reasoning", "reasoning apart", "parts", "a 500 for response_format"],
)
async def test_replies_in_the_forms_that_servers_give_need_no_retry(model, review, script):
    model.script = list(script)
    report = await review(MEAN, patch_only=True, max_retries=0, model_url=f"{model.url}/?api-version=1")
    assert found(report) == FLAGGED
    assert model.questions[0].path == "/v1/chat/completions?api-version=1"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(content=None, refusal="I can't help with that."), "declined"),
        (completion(content=None, finish_reason="content_filter"), "content filter"),
        (Raw(400, b'{"error": {"param": "prompt", "code": "content_filter"}}'), "content filter"),
    ],
)
async def test_a_filter_or_a_refusal_is_not_blamed_on_the_settings(model, review, reply, cause):
    model.script = [reply]
    with pytest.raises(ModelError, match=cause) as raised:
        await review(MEAN)
    assert len(model.questions) == 1 and "PULLGATE_" not in str(raised.value)


def with_context(size, read_whole):
    """Answers as Ollama does: a prompt past the context is cut, and only `prompt_tokens` shows it."""

    def answer(question):
        tokens = estimate_tokens(question.instructions + question.material)
        if tokens < size:
            read_whole.append(question.material)
        return completion({"prompt_tokens": min(tokens, size)}, content='{"findings": []}')

    return answer


async def test_a_prompt_that_the_endpoint_cut_is_sent_again_in_smaller_parts(model, review):
    read_whole = []
    model.script = [with_context(4096, read_whole)] * 50
    report = await review({"x.py": numbered("v", 1200)})
    assert all(f"|{line}\n" in "\n".join([*read_whole, ""]) for line in numbered("v", 1200).splitlines())
    assert "left out" not in str(report.notes)
    model.script = [with_context(300, [])] * 50
    with pytest.raises(ModelError, match="cut the prompt to 300 tokens"):
        await review(MEAN)


@pytest.mark.parametrize("reported", [0, 1, 2048, 4095])
async def test_a_prompt_that_was_read_whole_is_not_taken_for_cut(model, review, reported):
    model.script = [completion({"prompt_tokens": reported}, content='{"findings": []}')]
    assert (await review(MEAN)).verdict == "success" and len(model.questions) == 1


async def test_look_ups_that_overflow_the_context_are_taken_back(model, review):
    model.claims, model.script = [claim(BUG)], [READ, Raw(400, b"exceeds the available context size")]
    assert found(await review(MEAN)) == FLAGGED
    assert model.questions[2].results[0].startswith("This result doesn't fit")


async def test_a_model_that_keeps_calling_tools_is_made_to_answer(model, review):
    model.claims, model.script = [claim(BUG)], [READ, READ]
    assert found(await review(MEAN, model_turns=3)) == FLAGGED
    assert [question.body.get("tool_choice") for question in model.questions[:3]] == [None, None, "none"]
    model.questions, model.script = [], [READ] * 20
    with pytest.raises(ModelError, match="doesn't fit the schema"):
        await review(MEAN, model_turns=3)
    assert len(model.questions) == 3 + 2


def anthropic_reply(*content, stop_reason="end_turn"):
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 95, "cache_read_input_tokens": 1400}
    message = {"content": content, "stop_reason": stop_reason, "usage": usage | {"output_tokens": 10}}
    return Raw(body=json.dumps(message).encode())


async def test_anthropics_api_gets_its_own_form_with_cache_marks(model, review):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    call = {"type": "tool_use", "id": "use_1", "name": "read", "input": {"path": "mean.py"}}
    model.script = [
        anthropic_reply(thinking, call, stop_reason="tool_use"),
        anthropic_reply({"type": "text", "text": ANSWER}),
        anthropic_reply({"type": "text", "text": json.dumps(rulings(True))}),
    ]
    report = await review(MEAN, model_api="anthropic", model_key="the-key")
    assert found(report) == FLAGGED
    assert "3 requests and 4,530 tokens (4,200 from the endpoint's cache)" in report.notes[0]
    second = model.questions[1]
    assert (second.path, second.headers["x-api-key"]) == ("/v1/messages", "the-key")
    assert "authorization" not in second.headers and second.headers["anthropic-version"]
    assert [tool["name"] for tool in second.body["tools"]] == ["read", "search", "definition", "callers"]
    _, echoed, results = second.body["messages"]
    assert echoed == {"role": "assistant", "content": [thinking, call]}
    (result,) = results["content"]
    assert result["tool_use_id"] == "use_1" and BUG in result["content"]
    assert result["cache_control"] == second.body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert json.dumps(second.body).count("cache_control") == 2

    model.script = [anthropic_reply(stop_reason="refusal")]
    with pytest.raises(ModelError, match="declined"):
        await review(MEAN, model_url=f"{model.url}/messages")
