"""With no endpoint, the user's own agent reviews: it gets the brief, and posts through the same checks."""

import pytest

from tests.api.test_mcp import connected
from tests.llm.samples import BUG, MEAN, numbered
from tests.support.agents import KeyHolder
from tests.support.model import claim
from tests.support.tokens import token


@pytest.fixture
def pull(stack, request):
    repo = stack.github.create_repository(
        f"acme/{request.node.name[5:25]}", {"AGENTS.md": "Dates are UTC.\n"}
    )
    files = MEAN | {"big.py": numbered("value", 2000), "keys.py": f'key = "{token()}"\n'}
    opened = repo.open_pull("feature", files, title="Add a mean")
    stack.settle()
    return opened


async def test_the_prompt_holds_the_brief_and_the_tool_gives_its_other_parts(stack, pull, tmp_path):
    agent = KeyHolder(stack, pull.repository)
    async with connected("http", agent, tmp_path) as client:
        prompts = [await client.get_prompt("review", {"target": each}) for each in (str(pull.number), "99")]
    prompt, without_brief = (each.messages[0].content.text for each in prompts)
    for text in ("|Add a mean", "|Dates are UTC.", BUG, "refute", "review_post", "with the cursor"):
        assert text in prompt
    assert token() not in prompt and "Call review_brief for the material" in without_brief
    briefs = "".join(page["brief"] for page in agent.pages("review_brief", pr=pull.number))
    assert all(f"+{number + 1}|value_{number} =" in briefs for number in range(2000))


def test_findings_are_checked_approved_and_posted_once(stack, pull):
    agent, person = KeyHolder(stack, pull.repository), KeyHolder(stack, role="admin")
    before = len(pull.review_comments), [each.body for each in pull.comments], pull.status().state
    good = {"path": "mean.py", "line": 1, "quote": BUG, "message": "It divides by zero, @alice."}
    refused = agent.error(422, "review_post", pr=pull.number, findings=[good, claim("return 1 / 0")])
    assert "Finding 2: Its quote is not in that file" in str(refused)
    assert "either" in str(agent.error(422, "review_post", pr=pull.number))

    request = agent.result("review_post", pr=pull.number, findings=[good, good])
    assert len(pull.review_comments) == before[0]
    person.approve(request)
    (comment,) = pull.review_comments[before[0] :]
    assert (comment.path, comment.line) == ("mean.py", 2) and "`@alice.`" in comment.body

    person.approve(agent.result("review_post", pr=pull.number, findings=[good | {"message": "Other words."}]))
    pull.push({"more.py": "x = 1\n"})
    stack.settle()
    assert len(pull.review_comments) == before[0] + 1 and "Fixed" not in comment.body
    assert (len(pull.comments), pull.status().state) == (len(before[1]), before[2])


def test_findings_about_code_that_has_a_comment_are_left_out_and_the_agent_is_told(stack, repo):
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    pull = repo.open_pull("feature", MEAN | {"run.py": "def run(text):\n    return eval(text)\n"})
    stack.settle()
    person.approve(agent.result("review_post", pr=pull.number, findings=[claim(BUG, path="./mean.py")]))
    repeats = [claim("def mean(items):", "Other words."), claim("return eval(text)", path="run.py")]
    outcome = person.approve(agent.result("review_post", pr=pull.number, findings=repeats))
    assert "Left out 2 findings" in outcome["message"]
    assert [each.path for each in pull.review_comments] == ["run.py", "mean.py"]


def test_findings_about_an_older_commit_are_not_posted(stack, repo):
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    pull = repo.open_pull("feature", MEAN)
    arguments = {"pr": pull.number, "head_sha": pull.head_sha, "findings": [claim(BUG)]}
    request = agent.result("review_post", **arguments)
    pull.push({"mean.py": MEAN["mean.py"].replace("    ", "    items = items or [0]\n    ")})
    stack.settle()
    person.approve(request, expect="stale")
    assert "new commit" in agent.error(409, "review_post", **arguments)["message"]
    assert not pull.review_comments


async def test_a_lookalike_line_gets_a_comment_and_a_defect_that_returns_reopens_its_own(
    stack, repo, tmp_path
):
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    twins = {"mean.py": f"{MEAN['mean.py']}\n\ndef average(items):\n    {BUG}\n"}
    pull = repo.open_pull("feature", twins)

    async def post(line):
        stack.settle()
        reply = await client.call_tool(
            "review_post", {"pr": pull.number, "findings": [claim(BUG, line=line)]}
        )
        assert person.approve(reply.structured_content["result"])["message"] == "Posted the review."

    async with connected("http", agent, tmp_path) as client:
        await post(2)
        await post(6)
        first, second = pull.review_comments
        assert (first.line, second.line) == (2, 6)
        pull.push({"mean.py": twins["mean.py"].replace(BUG, "return 0", 1)})
        stack.settle()
        assert "**Fixed**" in first.body
        pull.push(twins)
        await post(2)
    assert len(pull.review_comments) == 2 and "**Fixed**" not in first.body + second.body
