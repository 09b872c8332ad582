"""docs/limits.md is true, and what lies past a limit is refused within a cap on memory and CPU time."""

import itertools
import pkgutil
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agents import KeyHolder
from tests.support.stack import environment

TABLE = (Path(__file__).parents[2] / "docs/limits.md").read_text()
CONSTANTS = {
    "A webhook": "pullgate_service.uploads:MAX_BODY_BYTES",
    "Unverified webhooks in memory": "pullgate_service.uploads:MAX_HELD_BYTES",
    "Silence during a request": "pullgate_cli.process.http_protocol:STALL_SECONDS",
    "Changed files": "pullgate.change.model:MAX_FILES",
    "One changed file": "pullgate.change.model:MAX_FILE_BYTES",
    "All changed files": "pullgate.change.model:MAX_TOTAL_BYTES",
    "Commits searched for secrets": "pullgate.change.model:MAX_HISTORY_COMMITS",
    "Inline comments in one review": "pullgate.review.comments.plan:MAX_INLINE",
    "People who give commands in one pull request": "pullgate.review.commands.active:MAX_COMMANDERS",
    "One parsed file": "pullgate.analysis.syntax.job:MAX_SOURCE_BYTES",
    "A parser's CPU time for a file": "pullgate.analysis.syntax.job:MAX_CPU_SECONDS",
    "A parser's memory": "pullgate.analysis.syntax.job:MAX_MEMORY_BYTES",
    "Nesting of YAML": "pullgate.analysis.syntax.job:MAX_NESTING",
    "Parsing one change": "pullgate.analysis.syntax.engine:MAX_CHANGE_SECONDS",
    "`pullgate.yml`": "pullgate.review.config.yaml_document:MAX_BYTES",
    "Its nesting": "pullgate.review.config.yaml_document:MAX_DEPTH",
    "Its keys and values": "pullgate.review.config.yaml_document:MAX_VALUES",
    "One of its values": "pullgate.review.config.yaml_document:MAX_TEXT",
    "A diff file": "pullgate_cli.local_change:MAX_DIFF_BYTES",
    "A SARIF log": "pullgate.review.formats.sarif:MAX_BYTES",
    "A ledger file": "pullgate.discipline.ledger.storage:MAX_LEDGER_BYTES",
    "A file that the audit reads": "pullgate.discipline.audit.tree:MAX_TEXT_BYTES",
    "A tool call": "pullgate.agents.tools.replies:MAX_ARGUMENT_BYTES",
    "A description or a comment": "pullgate.agents.tools.declaration:MAX_BODY",
    "Files in one `commit_push`": "pullgate.agents.tools.commits.edits:MAX_FILES",
    "Those files before the change": "pullgate.agents.tools.commits.edits:MAX_TOUCHED_BYTES",
    "A pushed pack": "pullgate.agents.git_remote.pack_check:MAX_PACK_BYTES",
    "That pack, unpacked": "pullgate.agents.git_remote.pack_check:MAX_UNPACKED_BYTES",
    "Its objects": "pullgate.agents.git_remote.pack_check:MAX_OBJECTS",
    "Its new commits": "pullgate.agents.git_remote.history:MAX_COMMITS",
    "Both sides of its combined diff": "pullgate.agents.git_remote.inspection:MAX_SHOWN_BYTES",
    "Waiting packs of one key": "pullgate.agents.git_remote.held_packs:MAX_HELD_BYTES_OF_A_KEY",
    "Git fetches at once, for each service": "pullgate_service.git_routes:_FETCHES_AT_ONCE",
    "A file read with `gh_file`": "pullgate.agents.tools.code.lookup:MAX_FILE_BYTES",
    "Running jobs of one key": "pullgate.agents.tools.jobs.agent_jobs:MAX_ACTIVE",
    "One `wait`": "pullgate.agents.tools.declaration:MAX_WAIT",
    "Failing checks that fix-ci reads": "pullgate.fix_ci.ci_logs:MAX_FAILURES",
    "A job's log": "pullgate.fix_ci.ci_logs:MAX_DOWNLOAD_BYTES",
    "A model's answer": "pullgate.llm.endpoint:MAX_REPLY_BYTES",
    "A form in the console": "pullgate_service.console.visit:MAX_FORM_BYTES",
    "A decision with edited text": "pullgate_service.console.pages.card:_MAX_FORM_BYTES",
    "Keys": "pullgate.agents.keys:MAX_KEYS",
    "Jobs set aside": "pullgate.queue.jobs:MAX_SET_ASIDE",
    "One fetch": "pullgate.change.protocol:MAX_PACK_BYTES",
    "Pull requests that share a head": "pullgate.review.shared_head:MAX_SHARING",
    "A file in which values are followed": "pullgate.analysis.flow.analysis:MAX_FOLLOWED_BYTES",
    "Helpers of one file through which values are followed": (
        "pullgate.analysis.flow.functions:MAX_CALLED_BYTES"
    ),
    "Changed files from which values are followed into others": "pullgate.analysis.flow.linking:MAX_BYTES",
    "Changed source checked for references": "pullgate.analysis.references.review:MAX_CHANGED_BYTES",
    "Source that one search for references parses": "pullgate.analysis.references.search:MAX_PARSED_BYTES",
    "`.gitattributes` files": "pullgate.change.reading:MAX_ATTRIBUTE_FILES",
    "Text searched by `code_search`": "pullgate.agents.tools.code.corpus:MAX_CORPUS_BYTES",
}
CAPS = {resource.RLIMIT_DATA: 800 << 20, resource.RLIMIT_CPU: 20}
HUGE = 8 << 30
ALIASES = f"review: {{ignore: &a [{'a,' * 1000}]}}\nrules:\n" + "".join(
    f"  own-{n}: {{pattern: a, message: b, paths: *a}}\n" for n in range(1000)
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the caps.")


def cap(pid=0):
    for kind, most in CAPS.items():
        resource.prlimit(pid, kind, (most, most))


def test_the_table_has_the_values_in_use():
    rows = re.findall(r"(?m)^\| ([^|]+) \| ([\d,]+) ?(\w*) \|", TABLE)
    units = {"KB": 1 << 10, "MB": 1 << 20}
    stated = {what: int(number.replace(",", "")) * units.get(unit, 1) for what, number, unit in rows}
    assert stated == {what: pkgutil.resolve_name(name) for what, name in CONSTANTS.items()}


@pytest.mark.parametrize(
    ("command", "name", "content", "cause"),
    [
        ("review --diff", "change.diff", HUGE, "500 MB"),
        ("review --diff /dev/null --sarif", "lint.sarif", HUGE, "100 MB"),
        ("review --diff /dev/null --config", "pullgate.yml", HUGE, "64 KB"),
        ("review --diff /dev/null --config", "pullgate.yml", ALIASES, "5,000"),
        ("feature import", "feature_list.json", HUGE, "64 M"),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_a_file_past_its_limit_is_refused(tmp_path, command, name, content, cause):
    with (tmp_path / name).open("w") as file:
        file.truncate(content) if content == HUGE else file.write(content)
    words = [sys.executable, "-m", "pullgate_cli", *command.split(), *[name] * command.startswith("review")]
    ran = subprocess.run(
        words, cwd=tmp_path, env=environment(), preexec_fn=cap, capture_output=True, text=True
    )
    assert ran.returncode == 2 and re.search(cause, ran.stderr), ran.stderr


def test_a_capped_service_refuses_what_is_too_much_and_takes_what_is_not(start_stack, own_github):
    stack = start_stack(worker=False, max_pending=2, key_rate=12)
    cap(stack.service.popen.pid)
    repo = own_github.create_repository("acme/shop")
    agent = KeyHolder(stack, repo)

    def send(path, content):
        headers = agent.headers | {"content-type": "application/json", "accept": "application/json"}
        return stack.http.post(path, content=content, headers=headers)

    for path, megabytes in (("/webhook", 26), ("/api/tools/issue_open", 9), ("/mcp", 9)):
        assert send(path, itertools.repeat(b" " * 2**20, megabytes)).status_code == 413
    assert "64 KB" in send("/login", b"a" * 2**20).text
    assert send("/api/tools/issue_open", b'{"title":' + b"[" * 10**6).status_code == 422
    assert "60000" in agent.error(422, "issue_open", title="Long", body="a" * 60_001)["message"]
    files = [{"path": f"notes/{n}.txt", "content": f"Note {n}\n"} for n in range(301)]
    push = {"branch": "notes", "message": "Add notes"}
    assert "300" in agent.error(422, "commit_push", files=files, **push)["message"]

    agent.result("commit_push", files=files[:300], **push)
    agent.result("issue_open", title="Long", body="word " * 12_000)
    assert agent.error(429, "issue_open", title="Third")["code"] == "too_many_pending"
    last = [agent.call("job_list") for _ in range(12)][-1]
    assert (last.status_code, int(last.headers["retry-after"]) <= 60) == (429, True)
