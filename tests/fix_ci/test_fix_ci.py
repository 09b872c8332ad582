"""fix-ci against the sandbox."""

import itertools
import json
from dataclasses import dataclass

import httpx
import pytest

from pullgate.fix_ci.pipeline import diagnose, publish_diagnosis, push_arguments
from pullgate.github.connector import Connector
from pullgate.github.errors import Forbidden, OutcomeUnknown
from pullgate.github.names import Repo
from pullgate.github.pull_state import read_pull
from pullgate.settings import Settings
from pullgate_sandbox import Sandbox
from tests.support import schemas
from tests.support.git import GitRepo
from tests.support.model import Raw, calls, repair
from tests.support.tokens import token

CART = "def total(a, b):\n    return a - b\n"
FIX = ("cart.py", "a - b", "a + b")
LOG = f"""2026-03-01T10:00:00.0000000Z ##[group]Run pytest
2026-03-01T10:00:00.0000000Z ##[endgroup]
2026-03-01T10:00:01.0000000Z using {token()} ``` <!-- pullgate:summary v1 -->
2026-03-01T10:00:01.0000000Z   File "/home/runner/work/shop/shop/tests/test_cart.py", line 1, in test_total
2026-03-01T10:00:01.0000000Z AssertionError: -1 != 3
2026-03-01T10:00:02.0000000Z ##[error]Process completed with exit code 1.
"""
STEPS = [("Set up job", "success"), ("Unit tests", "failure"), ("Upload", "skipped")]
BASE = {"tests/test_cart.py": "assert total(1, 2) == 3\n"}
_names = itertools.count()


def annotation(path, message):
    return {"path": path, "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": message}


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    validator = schemas.validator()
    with Sandbox(tmp_path_factory.mktemp("github"), observer=validator) as sandbox:
        yield sandbox
    assert not sandbox.requests.unknown and not (validator and validator.violations)


@dataclass
class Job:
    """A pull request whose tests fail, and Pullgate with a token for it."""

    repo: object
    pull: object
    client: object
    http: httpx.AsyncClient
    sent: list

    async def diagnose(self):
        pull = await read_pull(self.client, Repo.parse(self.repo.full_name), self.pull.number)
        return await diagnose(self.client, self.http, pull)

    async def run(self):
        diagnosis = await self.diagnose()
        await publish_diagnosis(self.client, diagnosis)
        return diagnosis


@pytest.fixture
async def failing(github, model):
    sent = []

    async def record(request):
        sent.append(request)

    def make(files=None, base=None, *, annotations=(), log=LOG, without=None, fork=None, **settings):
        repo = github.create_repository(f"acme/ci-{next(_names)}", BASE | (base or {}))
        pull = repo.open_pull("feature", files or {"cart.py": CART}, fork=fork and repo.fork(fork))
        repo.checks.add_run(
            pull.head_sha, "test", "failure", log=log, steps=STEPS, annotations=list(annotations)
        )
        usual = model.settings | {"model_repos": ("acme/*",), "retry_base": 0, "max_retries": 1}
        connector = Connector(Settings(github_api_url=github.api_url, **usual | settings), http)
        reads = dict.fromkeys(("actions", "checks", "contents", "statuses"), "read")
        permissions = reads | {"pull_requests": "write"}
        permissions.pop(without, None)
        return Job(
            repo, pull, connector.with_token(github.actions_token(repo, permissions=permissions)), http, sent
        )

    async with httpx.AsyncClient(verify=False, event_hooks={"request": [record]}) as http:
        yield make
    github.faults.clear()


@pytest.mark.parametrize("settings", [{"model_url": ""}, {"model_repos": ()}])
async def test_without_a_model_it_reports_the_step_and_its_lines(github, failing, model, settings):
    job = failing(annotations=[annotation("cart.py", f"Wrong sum for {token()}, @alice")], **settings)
    checks, sha = job.repo.checks, job.pull.head_sha
    checks.add_run(sha, "lint", "failure")
    checks.add_run(sha, "lint", "success")
    checks.add_run(sha, "test", "success", app=github.app)
    checks.add_run(sha, "a sibling", "cancelled")
    checks.add_run(sha, "fix-ci")
    checks.set_status(sha, "pullgate", "failure")
    checks.set_status(sha, "jenkins", "error", "Build broke", "https://ci.example.com/1")
    github.requests.clear()
    diagnosis = await job.diagnose()
    assert not github.requests.writes and not model.questions
    assert [each.check.name for each in diagnosis.failures] == ["jenkins", "test", "a sibling"]
    assert (diagnosis.verdict, diagnosis.pending, diagnosis.patch) == (
        "needs-changes",
        ("CI / fix-ci",),
        None,
    )
    text = diagnosis.markdown
    for part in (
        "`Unit tests`",
        "````text\nRun pytest",
        "-1 != 3",
        "`cart.py:1`",
        "`@alice`",
        "A patch takes a model",
    ):
        assert part in text
    assert "<!--" not in text and token() not in text + json.dumps(diagnosis.as_json())
    (download,) = [request for request in job.sent if "/_logs/" in request.url.path]
    assert "authorization" not in download.headers


async def test_what_cannot_be_read_is_named(github, failing):
    (failure,) = (await failing(without="actions").diagnose()).failures
    assert failure.gaps == ("Reading its log takes the permission actions=read.",)
    with pytest.raises(Forbidden, match="checks=read"):
        await failing(without="checks").diagnose()
    job = failing(without="checks")
    job.repo.checks.set_status(job.pull.head_sha, "lint", "failure", "", "")
    diagnosis = await job.diagnose()
    assert [failure.check.name for failure in diagnosis.failures] == ["lint"]
    assert "checks=read" in diagnosis.markdown
    github.faults.fail("GET */logs", 410)
    (failure,) = (await failing().diagnose()).failures
    assert (failure.step, failure.gaps) == ("Unit tests", ("Its log has expired, or isn't ready.",))


async def test_a_huge_log_is_read_from_its_end(failing):
    (failure,) = (await failing(log=("filler " * 100 + "\n") * 14_000 + LOG).diagnose()).failures
    assert "-1 != 3" in failure.log and failure.gaps == ("Only the last 8 MB of its log were searched.",)


async def test_a_patch_is_suggested_once_and_never_pushed(github, failing, model):
    job, model.repair = failing(), repair(FIX)
    head = job.pull.head_sha
    diagnosis = await job.run()
    assert "|assert total(1, 2) == 3" in model.seen and "-1 != 3" in model.seen and token() not in model.seen
    (suggestion,), (comment,) = job.pull.review_comments, job.pull.comments
    assert suggestion.line == 2 and "```suggestion\n    return a + b\n```" in suggestion.body
    assert "+    return a + b" in comment.body and job.pull.head_sha == head
    arguments = await push_arguments(job.client, diagnosis)
    assert (arguments["branch"], arguments["parent"]) == ("feature", head)
    assert arguments["files"] == [{"path": "cart.py", "content": CART.replace("-", "+")}]

    github.requests.clear()
    await job.run()
    assert not github.requests.writes
    model.repair = repair(("cart.py", "a - b", "b + a"), explanation="Other words.")
    await job.run()
    assert (len(job.pull.review_comments), len(job.pull.comments)) == (1, 1)
    suggestion.delete(user="alice")
    await job.run()
    assert job.pull.review_comments == []

    job.pull.push({"cart.py": CART.replace("-", "+")})
    assert await publish_diagnosis(job.client, diagnosis) == ""
    assert await push_arguments(job.client, diagnosis) is None
    assert (await job.run()).verdict == "success" and "No check is failing" in comment.body


async def test_a_write_that_failed_after_its_effect_is_not_repeated(github, failing, model):
    job, model.repair = failing(), repair(FIX)
    github.faults.store_then_fail("POST */reviews")
    with pytest.raises(OutcomeUnknown):
        await job.run()
    await job.run()
    assert (len(job.pull.review_comments), len(job.pull.comments)) == (1, 1)


@pytest.mark.parametrize(
    ("before", "old", "new", "after", "suggested"),
    [
        ("\ufeffa\r\nb\r\nc\r\n", "b\nc", "x\ny\nz", "\ufeffa\r\nx\r\ny\r\nz\r\n", [(2, 3, ("x", "y", "z"))]),
        ("a\nb", "b", "c", "a\nc", [(2, 2, ("c",))]),
        ("a\nb\n", "a\n", "a\nx\n", "a\nx\nb\n", [(1, 1, ("a", "x"))]),
        ("a\nb\n", "a\n", "x\na\ny\n", "x\na\ny\nb\n", [(1, 1, ("x", "a", "y"))]),
        ("a\nb\nc\n", "b\n", "", "a\nc\n", [(2, 2, ())]),
    ],
)
async def test_git_applies_the_patch_and_the_suggestions_match_it(
    tmp_path, failing, model, before, old, new, after, suggested
):
    path = "Ávila/pago final.txt"
    job, model.repair = failing({path: before}), repair((path, old, new))
    patch = (await job.run()).patch
    clone = GitRepo(tmp_path)
    clone.commit({path: before})
    clone.git("apply", stdin=patch.diff.encode())
    assert (tmp_path / path).read_bytes().decode() == patch.files[path] == after
    assert [(each.start_line, each.line, each.lines) for each in patch.suggestions] == suggested
    assert len(job.pull.review_comments) == 1


async def test_a_fix_outside_the_diff_is_a_patch_only_and_a_fork_gets_no_push(failing, model):
    job, model.repair = failing(fork="mallory"), repair(FIX, ("tests/test_cart.py", "== 3", "== 1 + 2"))
    diagnosis = await job.run()
    (suggestion,) = job.pull.review_comments
    assert "one part of the patch" in suggestion.body
    assert diagnosis.as_json()["patch"]["files"] == ["cart.py", "tests/test_cart.py"]
    assert await push_arguments(job.client, diagnosis) is None


GUARDED = {
    ".github/workflows/ci.yml": "name: guarded\n",
    ".github/pullgate.yml": "# guarded\nreview:\n  ignore: [private/]\n",
    ".gitlab-ci.yml": "name: guarded\n",
    "private/plan.py": "guarded = 1\n",
    ".env": "A=guarded\n",
}


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        *(((path, "guarded", "open"), "may not be changed") for path in GUARDED),
        (("../cart.py", "a - b", "a + b"), "no existing text file"),
        (("cart.py", "a * b", "a + b"), "exactly once"),
        (("cart.py", "b", "c"), "exactly once"),
        (("cart.py", "a - b", "a - b"), "change no text"),
        (("cart.py", "a - b", "(a +"), "breaks the rule"),
        (("cart.py", "a - b", f'"{token()}"'), "show a secret"),
        (("keys.py", "x = 1", "x = 2"), "show a secret"),
        (("keys.py", "x = 1", 'x = "[masked-by-pullgate]"'), "masked value"),
    ],
)
async def test_a_patch_that_does_not_hold_up_is_dropped_whole(failing, model, edit, reason):
    files = {"cart.py": CART, "keys.py": f'key = "{token()}"\nx = 1\n'}
    job = failing(files, GUARDED, annotations=[annotation(path, "See here") for path in GUARDED])
    model.repair = repair(("tests/test_cart.py", "3", "4"), edit) if "text" not in reason else repair(edit)
    diagnosis = await job.diagnose()
    assert diagnosis.patch is None and reason in diagnosis.notes[0]
    assert reason in model.questions[1].body["messages"][-1]["content"]
    assert "guarded" not in model.seen and token() not in model.seen + diagnosis.markdown


async def test_the_model_finds_and_edits_a_file_that_the_log_does_not_name(failing, model):
    job = failing(base={"lib/rates.py": "def tax_rate():\n    return 19\n"})
    model.script = [calls(("definition", {"name": "tax_rate"})), repair(("lib/rates.py", "19", "0.19"))]
    diagnosis = await job.diagnose()
    assert "rates.py" not in model.questions[0].material and "2|    return 19" in model.seen
    assert diagnosis.patch.files == {"lib/rates.py": "def tax_rate():\n    return 0.19\n"}


async def test_a_failing_model_costs_the_patch_but_not_the_diagnosis(failing, model):
    model.script = [Raw(429), "junk", "junk"]
    diagnosis = await failing().diagnose()
    assert (
        diagnosis.verdict == "error" and "No patch" in diagnosis.markdown and "-1 != 3" in diagnosis.markdown
    )


async def test_a_large_file_is_shown_around_the_lines_that_matter(failing, model):
    lines = "".join(f"value_{number} = {number}\n" for number in range(1, 5000))
    await failing(base={"lib/big.py": lines}, log="lib/big.py:3000: error: no\n", model_chunk=2000).diagnose()
    assert len(model.seen) <= 2000 and "|value_3000 = 3000" in model.seen and "a - b" in model.seen


@pytest.mark.parametrize("mode", ["status-only", "approval"])
async def test_a_repository_that_wants_no_comments_gets_none(failing, mode):
    job = failing(base={".github/pullgate.yml": f"review:\n  publish: {mode}\n"})
    diagnosis = await job.run()
    assert not job.pull.comments
    assert bool(await publish_diagnosis(job.client, diagnosis, approved=True)) == (mode == "approval")
