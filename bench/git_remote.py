"""Measures the git remote: a clone against a direct one, its memory, and how soon a push is pending.

python -m bench.git_remote REPOSITORY [--rounds 5]    (Linux only)
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from bench.worker import cpu_seconds
from pullgate_sandbox import Sandbox
from tests.support.git import GitRepo
from tests.support.git_remote import AgentCheckout, git_key, remote_url, run_git
from tests.support.stack import Stack


class Cost(NamedTuple):
    """Holds the seconds that something took. On a busy machine, only the CPU time means much."""

    wall: float
    cpu: float
    """Of git, the sandbox and the service together, with their children."""


def cost_of(work):
    started = time.perf_counter(), cpu_seconds(os.getpid())
    work()
    return Cost(time.perf_counter() - started[0], cpu_seconds(os.getpid()) - started[1])


def median_cost(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def clone(url, path):
    """Measure a bare clone. Writing a work tree would add the same to both sides, and flatter the ratio."""
    cost = cost_of(lambda: run_git("clone", "--quiet", "--bare", url, path).check_returncode())
    shutil.rmtree(path)
    return cost


def compare_clones(stack, agent, repo, folder, rounds):
    """Clone directly and through the service, in turns."""
    token = stack.github.installation_token(repo.installation)
    urls = f"{repo.html_url}.git".replace("://", f"://x-access-token:{token}@"), remote_url(agent, repo)
    run_git("ls-remote", urls[1]).check_returncode()
    costs = [[clone(url, folder / "bare") for url in urls] for _ in range(rounds)]
    sides = map(median_cost, zip(*costs, strict=True))
    for kind, direct, through in zip(Cost._fields, *sides, strict=True):
        ratio = through / direct
        print(f"clone, {kind}: {direct:.2f} s direct, {through:.2f} s through; {ratio:.2f} (target 1.2)")


def peak_megabytes(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000


def clone_memory(stack, agent, folder):
    """Show the service's peak memory after clones of growing size."""
    for megabytes in (10, 200):
        source = GitRepo(folder / f"random-{megabytes}")
        source.git("config", "core.compression", "0")
        source.commit({f"{number}.bin": os.urandom(10_000_000) for number in range(megabytes // 10)})
        source.git("repack", "-adq", "--window=0")
        repo = stack.github.create_repository(f"acme/random-{megabytes}", source=source.path / ".git")
        clone(remote_url(agent, repo), folder / "bare")
        peak = peak_megabytes(stack.service.popen.pid)
        print(f"the service's peak after a clone of {megabytes} MB: {peak:.0f} MB (target: the same)")


def push_costs(stack, repo, count):
    """Time each `git push` of one small commit to a source file, from its start until git has ended."""
    checkout = AgentCheckout(git_key(stack), repo, stack.directory / "checkout")
    sources = checkout.git("ls-files", "*.py", "*.js", "*.ts", "*.go", "*.rs").split("\n")

    def push():
        said = checkout.push().stderr
        assert "is pending" in said, said

    costs = []
    for number in range(count):
        checkout.git("switch", "--quiet", "--create", f"fix-{number}", "origin/HEAD")
        path = sources[-1 - number]
        comment = "#" if path.endswith(".py") else "//"
        checkout.commit({path: (checkout.path / path).read_bytes() + f"{comment} A remark.\n".encode()})
        costs.append(cost_of(push))
    return costs


def time_to_pending(github, repo, folder, rounds):
    """Show how soon a push is pending, on a new service with an empty cache and afterwards."""
    # The sandbox reads the history at the first push, which is GitHub's time and not ours.
    with Stack(github, folder / "earlier", worker=False) as stack:
        push_costs(stack, repo, 1)
    with Stack(github, folder / "new", worker=False) as stack:
        costs = push_costs(stack, repo, 2 * rounds + 1)
    for name, cost in (("a new service's first push", costs[0]), ("a push", median_cost(costs[1:]))):
        print(f"{name}: pending in {cost.wall:.2f} s, with {cost.cpu:.2f} s of CPU (target 1)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path, help="a clone of a real repository")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    source = Path(run_git("rev-parse", "--absolute-git-dir", cwd=args.repository).stdout.strip())
    with tempfile.TemporaryDirectory() as name, Sandbox(Path(name, "github")) as github:
        folder = Path(name)
        github.webhooks.dropping = True
        repo = github.create_repository("acme/real", source=source)
        with Stack(github, folder / "stack", worker=False) as stack:
            agent = git_key(stack)
            compare_clones(stack, agent, repo, folder, args.rounds)
            clone_memory(stack, agent, folder)
        time_to_pending(github, repo, folder, args.rounds)
    print(f"load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
