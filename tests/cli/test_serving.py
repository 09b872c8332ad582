"""Starting, stopping and checking an installation."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.pulls import CONFLICT, reviewed
from tests.support.stack import Process, Stack, environment, free_port, wait_for

PROJECT = Path(__file__).parents[2]


def family_of(process):
    listing = subprocess.run(["ps", "-axo", "pid=,ppid="], capture_output=True, text=True).stdout
    parents = dict(map(int, line.split()) for line in listing.splitlines())
    family = {process.popen.pid}
    for _ in range(4):
        family |= {pid for pid, parent in parents.items() if parent in family}
    return family - {process.popen.pid}


def any_running(pids):
    command = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    return any(
        not state.startswith("Z")
        for state in subprocess.run(command, capture_output=True, text=True).stdout.split()
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_orphan_and_the_next_start_works(start_stack, own_github, how):
    stack = start_stack(supervised=True)
    repo = own_github.create_repository("acme/shop")
    reviewed(stack, repo, {"a.py": "x = 1\n"}, "before")
    family = family_of(stack.service)
    assert len(family) >= 2
    assert stack.service.stop(how) == (0 if how == signal.SIGINT else -how)
    stack.start()
    wait_for(lambda: not any_running(family) and stack.http.get("/readyz").status_code == 200)
    assert reviewed(stack, repo, {"notes.txt": CONFLICT}).status().state == "failure"
    assert stack.data_dir.stat().st_mode & 0o777 == 0o700


def test_a_killed_worker_is_started_again(start_stack, own_github):
    stack = start_stack(supervised=True)
    (worker,) = wait_for(lambda: stack.redis.zrange("pullgate:queue:workers", 0, -1))
    os.kill(int(worker.split(b":")[1]), signal.SIGKILL)
    assert (
        reviewed(stack, own_github.create_repository("acme/shop"), {"a.txt": "a\n"}).status().state
        == "success"
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"private_key": "not a key"}, "PULLGATE_PRIVATE_KEY does not hold"),
        ({"private_key": None, "private_key_file": "missing.pem"}, "missing.pem can't be read"),
        ({"app_id": None}, "PULLGATE_APP_ID"),
        ({"job_timeout": "soon"}, "PULLGATE_JOB_TIMEOUT can't be 'soon'"),
        ({"allowed_actions": "pr.merge,repo.delete"}, "commit.push"),
        ({"github_api_url": "http://github.example/api/v3"}, "in the clear"),
        ({"redis_url": "localhost"}, "not a Redis URL"),
    ],
)
def test_bad_settings_stop_the_start_with_their_cause(own_github, tmp_path, settings, cause):
    result = Stack(own_github, tmp_path, **settings).run("serve", "--port", 0)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)


def test_a_port_in_use_is_named(stack):
    assert f"Can't listen on 127.0.0.1:{stack.port}" in stack.run("serve", "--port", stack.port).stderr


def test_config_shows_origins_and_no_secret(stack):
    result = stack.run("config", "--format", "json", allowed_action="pr.merge")
    rows = {row["name"]: (row["value"], row["origin"]) for row in json.loads(result.stdout)["settings"]}
    assert rows["PULLGATE_WEBHOOK_SECRET"] == ("********", "environment")
    assert rows["PULLGATE_JOB_TIMEOUT"] == ("600", "default")
    assert "PRIVATE KEY" not in result.stdout
    assert "did you mean PULLGATE_ALLOWED_ACTIONS" in result.stderr


def test_the_settings_page_is_current(stack):
    page = stack.run("config", "--format", "markdown").stdout
    assert (PROJECT / "docs/settings.md").read_text() == page, (
        "pullgate config --format markdown > docs/settings.md"
    )


def test_the_doctor_names_each_failure_and_its_fix(start_stack, own_github):
    own_github.app.events.append("status")
    stack = start_stack()
    repo = own_github.create_repository("acme/shop")
    stack.settle()

    def failures():
        result = stack.run("doctor", "acme/shop", "--format", "json")
        failed = [check for check in json.loads(result.stdout)["checks"] if check["state"] == "failed"]
        assert all(check["fix"] for check in failed)
        assert result.returncode == bool(failed)
        return {check["check"]: check["found"] for check in failed}

    assert "doesn't require pullgate" in failures()["required check"]
    repo.protect(checks=["pullgate"], ruleset=True)
    assert "not from this App" in failures()["required check"]
    repo.protect(checks=["pullgate"], source=own_github.app.id)
    assert failures() == {}
    repo.commit("main", {".github/pullgate.yml": "gate: {fail_onn: error}\n"}, "Break the settings")
    repo.installation.set_permissions(statuses=None)
    own_github.app.events.remove("merge_group")
    found = failures()
    assert ("statuses: write" in found["installation"], "merge_group" in found["events"]) == (True, True)
    assert found["config"].startswith(".github/pullgate.yml:1")
    own_github.clock.skew = 900
    assert "behind" in failures()["clock"]


def test_the_doctor_sends_a_failure_of_redis_to_redis(start_stack):
    stack = start_stack(worker=False)
    stack.redis.set("pullgate:queue:aside-order", "another program's")
    check = json.loads(stack.run("doctor", "--format", "json").stdout)["checks"][1]
    assert (check["check"], check["state"], "PULLGATE_REDIS_URL" in check["fix"]) == ("redis", "failed", True)


def test_the_demo_shows_verdicts_and_an_inbox_and_cleans_up(tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    env = environment(redis_url="unix:///not/the/demos") | {"TMPDIR": str(scratch)}
    demo = Process(["demo", "--port", free_port()], env, tmp_path / "demo.log")
    try:
        wait_for(lambda: "Ctrl-C" in demo.log or demo.popen.poll() is not None, timeout=150)
        assert re.findall(r"^  (failure|success):", demo.log, re.MULTILINE) == [
            "failure",
            "success",
            "failure",
            "failure",
            "success",
        ], demo.log
        assert "broken-reference in shop/cart.py" in demo.log and "test-weakened in tests/" in demo.log
        page, *_ = re.findall(r"http://\S+", demo.log)
        assert "hardcoded-secret" in httpx.get(page).text
        url, key = re.search(r"URL=(\S+) \w+=(\S+)", demo.log).groups()
        waiting = httpx.get(f"{url}/api/approvals?state=pending", headers={"authorization": f"Bearer {key}"})
        assert [each["tool"] for each in waiting.json()["result"]] == ["pr_merge"]
        alices_command = re.search(r"To be Alice: +(.*)", demo.log)[1]
        listed = subprocess.run(
            ["env", *shlex.split(alices_command)], env=env, capture_output=True, text=True
        )
        assert "Merge #5" in listed.stdout, listed.stderr
        spent_link = httpx.get(f"{url}/login?token=spent").text
        assert "continue as alice" in spent_link and "login-link" not in spent_link
    finally:
        assert demo.stop(signal.SIGINT) == 0
    assert list(scratch.glob("pullgate-demo-*")) == []
