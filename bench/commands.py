"""Every command that talks to GitHub, Redis or the service, from a cold start, beside a bare Python."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pullgate_sandbox import Sandbox
from tests.support.pulls import EVAL
from tests.support.stack import Stack

PULLGATE = str(Path(sys.executable).with_name("pullgate"))
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def seconds(command, env, folder):
    """Until the command ends or, for the MCP server, first answers."""
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes) as process:
        if command[-1] == "mcp":
            request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
            print(json.dumps(request), file=process.stdin, flush=True)
            assert "result" in json.loads(process.stdout.readline())
            return time.perf_counter() - started
        _, errors = process.communicate()
    assert process.returncode in (0, 1), (command, errors)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "github")) as github,
        Stack(github, folder, default_repo="acme/shop") as stack,
    ):
        repo = github.create_repository("acme/shop")
        for count in (10, 1000):
            files = {f"m{n}.py": f"value = {n}\n" * 50 + EVAL * (n < 3) for n in range(count)}
            repo.open_pull(f"files-{count}", files)
        stack.settle()
        key = stack.run("keys", "create", "bench", "--repo", "*", "--role", "admin").stdout.strip()
        env = stack.env | {"PULLGATE_KEY": key, "RUNNER_TEMP": folder}
        env |= {"GITHUB_TOKEN": github.actions_token(repo), "GITHUB_REPOSITORY": repo.full_name}
        lines = [
            "config",
            "keys list",
            "login-link",
            "doctor",
            "approvals list",
            "issue open Title",
            "jobs start 1",
            "call gh_file --path README.md",
        ]
        lines += ["mcp", "review 1", "review 2", "ci 1", "ci 2", "poll --once"]
        commands = {"python -c pass": [sys.executable, "-c", "pass"]}
        commands |= {f"pullgate {line}": [PULLGATE, *line.split()] for line in lines}
        rounds = [
            [seconds(command, env, folder) for command in commands.values()] for _ in range(args.rounds)
        ]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("Pull request 1 has 10 files, and 2 has 1,000.")
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:28}{median * 1000:6.0f} ms {median / medians[0]:6.1f} times bare Python")


if __name__ == "__main__":
    main()
