"""Sends real commits through webhook, queue and worker, and compares each with `pullgate review`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pullgate_sandbox import Sandbox
from tests.support.stack import Stack

STATES = {"success": "success", "needs-changes": "failure", "error": "error"}


def compare(stack, repo, source, sha):
    parent = subprocess.check_output(["git", "-C", source, "rev-parse", f"{sha}^"], text=True).strip()
    repo.set_branch(f"base-{sha}", parent)
    repo.set_branch(f"head-{sha}", sha)
    pull = repo.open_pull(f"head-{sha}", base=f"base-{sha}")
    stack.settle()
    options = ("--format", "json", "--max-findings", 0)
    local = json.loads(stack.run("review", "-C", source, "--base", parent, "--head", sha, *options).stdout)
    remote = json.loads(stack.run("review", f"{repo.full_name}#{pull.number}", *options).stdout)
    return pull.status().state, pull.status().state == STATES[local["verdict"]] and local == remote


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("-n", type=int, default=8, help="the latest commits to take from each")
    parser.add_argument(
        "--also", nargs="*", default=[], metavar="SHA", help="further commits, from any of them"
    )
    args = parser.parse_args()
    states, differing = Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "github")) as github,
        Stack(github, folder) as stack,
    ):
        for index, source in enumerate(path.resolve() for path in args.repositories):
            repo = github.create_repository(f"acme/real-{index}", source=source)
            repo.grant("alice")
            history = subprocess.check_output(
                ["git", "-C", source, "rev-list", "--no-merges", "HEAD"], text=True
            ).split()
            for sha in {*history[: args.n], *set(args.also).intersection(history)}:
                state, agrees = compare(stack, repo, source, sha)
                states[state] += 1
                differing += [] if agrees else [f"{source} {sha}"]
    print(
        f"{states.total()} commits {dict(states)}: {len(differing)} differ from the local report (target 0)"
    )
    print(*differing, sep="\n", end="")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
