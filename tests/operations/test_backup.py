"""The commands in docs/operations.md, run as they stand there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pullgate.settings_source import SettingsSource
from tests.support.agents import KeyHolder
from tests.support.analysis import CONFLICT

MANUAL = (Path(__file__).parents[2] / "docs/operations.md").read_text()
BACK_UP, RESTORE = re.findall(r"(?s)```sh\n(.*?)```", MANUAL.partition("## Backup and restore")[2])[:2]


def shell(stack, commands):
    socket = stack.redis.config_get("unixsocket")["unixsocket"] if "$REDIS" in commands else ""
    names = {"DATA": stack.data_dir, "BACKUP": stack.directory / "backup", "REDIS": f"-s {socket}"}
    names["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    if not shutil.which("redis-cli", path=names["PATH"]):
        commands = commands.replace("redis-cli", "valkey-cli")
    subprocess.run(["sh", "-ec", commands], env=stack.env | names, check=True)


def test_a_restore_brings_back_all_but_approvals(start_stack, own_github):
    stack = start_stack(worker=False, private_key=None, app_id=None)
    SettingsSource(stack.env).save(app_id=str(own_github.app.id), private_key=own_github.app.private_key)
    repo = own_github.create_repository("acme/shop")
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    pending, approved = (agent.result("issue_open", title=title) for title in ("Denied later", "Run later"))
    person.decide(approved)
    pull = repo.open_pull("feature", {"notes.txt": CONFLICT})
    own_github.webhooks.wait()
    stack.redis.config_set("repl-diskless-sync-delay", 0)
    shell(stack, BACK_UP)

    worker = stack.spawn("worker")
    person.decide(pending, "deny", reason="No")
    stack.settle()
    assert agent.read(approved)["state"] == "done"
    worker.stop()
    stack.service.stop()
    own_github.requests.clear()

    shell(stack, RESTORE)
    stack.start()
    stack.spawn("worker")
    assert person.decide(pending).status_code == 409
    stack.settle()
    assert [agent.read(each)["state"] for each in (pending, approved)] == ["stale", "unknown"]
    assert own_github.requests.reads and own_github.requests.writes == []
    assert (pull.status().state, len(pull.review_comments)) == ("failure", 1)
    assert all(word in person.send("GET", "/api/audit").text for word in ("Run later", "store.restored"))
    person.approve(agent.result("issue_open", title="Afterwards"))
