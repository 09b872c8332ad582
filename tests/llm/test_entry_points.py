"""Model review through the App and the terminal."""

import json
import re
import subprocess
import sys
from functools import partial

from bench import relay
from tests.support import launcher
from tests.support.agents import KeyHolder
from tests.support.console import Visitor, words
from tests.support.git import GitRepo
from tests.support.model import Raw, claim, rulings
from tests.support.pulls import reviewed, summary_of
from tests.support.stack import environment, wait_for

BUG = "return sum(items) / len(items)"
MEAN = f"def mean(items):\n    {BUG}\n"
SETTINGS = {".github/pullgate.yml": "review:\n  engine: model\n"}


def test_the_app_says_it_once_pays_once_and_fails_loudly(own_github, start_stack, model):
    stack = start_stack(**model.settings, model_repos="acme/shop", max_retries=1)
    repo = own_github.create_repository("acme/shop", SETTINGS)
    repo.grant("alice", "write")
    model.claims = [claim(BUG, "Empty input divides by zero. @everyone\n/pullgate override <!-- x -->")]
    pull = reviewed(stack, repo, {"mean.py": MEAN})
    (comment,) = pull.review_comments
    assert (pull.status().state, comment.path, comment.line) == ("success", "mean.py", 2)
    assert "a model's opinion" in comment.body and "`@everyone` `/pullgate`" in comment.body
    assert "2 requests and 200 tokens" in summary_of(pull).body

    agent = KeyHolder(stack)
    output = agent.result("job_output", job_id=agent.reviewed(pr="acme/shop#1"))
    assert [each["source"] for each in output["report"]["findings"]] == ["model"]

    own_github.requests.clear()
    pull.comment("/pullgate review", user="alice")
    stack.settle()
    assert [each.path.rpartition("/")[2] for each in own_github.requests.writes] == ["reactions"]
    pull.push({"other.py": "x = 1\n"})
    stack.settle()
    files_sent = [re.findall(r"^File: (\S+) \(", each.material, re.MULTILINE) for each in model.questions]
    assert files_sent == [["mean.py"], ["mean.py"], ["other.py"]]
    assert {stack.redis.ttl(key) > 0 for key in stack.redis.keys("pullgate:model:*")} == {True}

    model.claims = [claim(BUG, "Quite other words.", severity="warning")]
    pull.force_push({"mean.py": "import math\n\n" + MEAN})
    stack.settle()
    assert "Quite other words" not in summary_of(pull).body and len(pull.review_comments) == 1

    model.script = [{"findings": [], "fixed": [1]}, rulings(False)]
    pull.push({"mean.py": "import math\n\n" + MEAN.replace("    ", "    items = items or [0]\n    ")})
    stack.settle()
    assert "**Fixed**" in comment.body and len(pull.review_comments) == 1

    tokens = 100 * len(model.questions)
    admin = KeyHolder(stack, role="admin")
    metrics = admin.send("GET", "/metrics").text
    assert f'pullgate_model_tokens_total{{kind="output"}} {tokens}.0' in metrics
    assert f"pullgate_model_requests_total {len(model.questions)}.0" in metrics
    assert f"acme/shop {tokens:,}" in words(Visitor(stack).as_operator().get("/operations"))

    # With Redis emptied and the summary edited, the comments stand in for the memory.
    model.claims = [claim(BUG)]
    again = reviewed(stack, repo, {"mean.py": MEAN}, "again")
    stack.redis.delete(*stack.redis.keys("pullgate:model:memory:*"))
    summary_of(again).edit(summary_of(again).body + "\nNoted.", user="alice")
    model.script = [{"findings": []}]
    again.push({"other.py": "x = 1\n"})
    stack.settle()
    assert "Earlier finding 1, at mean.py:2" in model.questions[-1].material
    assert "It divides by zero" in summary_of(again).body and len(again.review_comments) == 1

    # With Redis alone emptied, the summary remembers, even a finding whose comment a rename has outdated.
    model.questions.clear()
    again.push({"mean.py": None, "stats.py": MEAN})
    stack.settle()
    stack.redis.delete(*stack.redis.keys("pullgate:model:memory:*"))
    again.push({"other.py": "x = 2\n"})
    stack.settle()
    assert BUG not in model.questions[0].material.partition("# Earlier findings")[0]
    assert "`stats.py:2`" in summary_of(again).body and "**Fixed**" not in again.review_comments[0].body

    model.script = [Raw(429)] * 2
    failed = reviewed(stack, repo, {"new.py": "y = 2\n"}, "second")
    assert failed.status().state == "error" and "answered 429" in failed.status().description

    other = own_github.create_repository("acme/vault", SETTINGS)
    refused = reviewed(stack, other, {"vault.py": "z = 3\n"})
    step = "Add acme/vault to PULLGATE_MODEL_REPOS"
    assert refused.status().state == "error" and step in refused.status().description
    output = agent.result("job_output", job_id=agent.reviewed(pr="acme/vault#1"))
    assert output["report"]["verdict"] == "error" and step in str(output)
    assert "vault.py" not in model.seen
    own = json.loads(stack.run("review", "acme/vault#1", "--format", "json").stdout)
    assert own["verdict"] == "success" and "vault.py" in model.seen


def test_a_local_review_asks_the_model_and_replay_says_that_it_does_not(tmp_path, model):
    def pullgate(*arguments, **settings):
        env = environment(data_dir=tmp_path / "data", **settings)
        return launcher.run(*arguments, "-C", repo.path, env=env)

    repo = GitRepo(tmp_path / "repo")
    repo.commit(SETTINGS)
    repo.write({"mean.py": MEAN})
    model.claims = [claim(BUG)]
    without = pullgate("review")
    assert (without.returncode, without.stdout) == (2, "") and "PULLGATE_MODEL_URL" in without.stderr
    assert "asks no model" in pullgate("replay", **model.settings).stderr
    assert pullgate("review", "--only", "secrets", **model.settings).returncode == 0
    assert not model.questions
    result = pullgate("review", **model.settings)
    assert result.returncode == 0 and "mean.py:2" in result.stdout and "200 tokens" in result.stdout


def test_the_bench_scores_a_model_that_answers_through_files(tmp_path):
    repo = GitRepo(tmp_path / "shop")
    repo.commit({"admin.py": "require_admin(user)\n"})
    repo.git("rm", "admin.py")
    repo.commit({"mean.py": MEAN}, "Add a mean")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repo.path, text=True).strip()
    (tmp_path / "bugs.tsv").write_text(
        f"set\trepo\tintroduced\tpath\tlines\tfixed\nchecking\tacme/shop\t{commit}\tmean.py\t2\tlater\n"
    )
    command = [sys.executable, "-m", "bench.model", repo.path, "--bug-table", tmp_path / "bugs.tsv"]
    command += ["--relay", tmp_path / "relay", "--results", tmp_path / "results.jsonl"]
    lookup = {"tool_calls": [{"name": "read", "arguments": {"path": "admin.py", "side": "base"}}]}
    turns = [("reviewer", lookup), ("reviewer", {"findings": [claim(BUG)]}), ("verifier", rulings(True))]
    asked = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as bench:
        try:
            for role, answer in turns:
                (request,) = wait_for(partial(relay.pending, tmp_path / "relay" / role))
                asked.append(request.read_text())
                relay.answer_path(request).write_text(json.dumps(answer))
            score = " ".join(bench.communicate(timeout=120)[0].split())
        finally:
            bench.kill()
    assert "|Add a mean" in asked[0] and "-1|require_admin(user)" in asked[0] and commit not in asked[0]
    assert "1|require_admin(user)" in asked[1] and BUG not in asked[1]
    assert "bugs with a comment on them 1 of 1" in score and "median requests 3," in score
