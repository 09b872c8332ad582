"""Measures the memory and the disk that a deployment needs, for the sizing advice in docs/operations.md.

    python -m bench.sizing REPOSITORY...

Each repository's latest commits are reviewed as pull requests, eight at once. Then an agent asks for writes.
"""

import argparse
import tempfile
from pathlib import Path

from bench.git_remote import peak_megabytes
from bench.worker import family
from pullgate.settings import Settings
from pullgate_sandbox import Sandbox
from tests.support.agents import KeyHolder
from tests.support.grants import push
from tests.support.stack import Stack, wait_for

PULLS = 8
WRITES = 20
SOURCE_FILE = "".join(
    f"def step_{number}(value):\n    return value + {number}\n\n\n" for number in range(250)
)


def show_memory(moment, stack, worker):
    """Print the most resident memory that each process has had so far."""
    children = [peak_megabytes(pid) for pid in family(worker.popen.pid)[1:]]
    print(
        f"Peak memory {moment}: service {peak_megabytes(stack.service.popen.pid):.0f} MB, "
        f"worker {peak_megabytes(worker.popen.pid):.0f} MB, "
        f"its {len(children)} parsers and linters {sum(children):.0f} MB, "
        f"Redis {peak_megabytes(stack.redis.info('server')['process_id']):.0f} MB"
    )


def redis_kilobytes(stack):
    client = stack.redis
    return sum(client.memory_usage(key, samples=0) or 0 for key in client.scan_iter(count=1000)) / 1000


def cache_megabytes(stack):
    files = Settings(data_dir=str(stack.data_dir)).cache_path.rglob("*")
    return sum(file.stat().st_blocks * 512 for file in files) / 1e6


def review_latest_commits(stack, source):
    repo = stack.github.create_repository(f"acme/real-{len(stack.github.repositories)}", source=source)
    redis_before, cache_before = redis_kilobytes(stack), cache_megabytes(stack)
    head = repo.branches[repo.default_branch]
    files = sum(entry.kind == "blob" for _, entry in repo.git.walk(repo.git.commit(head).tree))
    pulls = []
    for number in range(PULLS):
        base = repo.git.commit(head).parents[0]
        repo.set_branch(f"base-{number}", base)
        repo.set_branch(f"head-{number}", head)
        pulls.append(repo.open_pull(f"head-{number}", base=f"base-{number}"))
        head = base
    stack.settle(timeout=400)
    assert all(pull.status().state in ("success", "failure") for pull in pulls)
    print(
        f"{source}, {files:,} files, after {PULLS} reviews: "
        f"{cache_megabytes(stack) - cache_before:.1f} MB of cache, "
        f"and {(redis_kilobytes(stack) - redis_before) / PULLS:.1f} kB of Redis for each review"
    )


def ask_for_writes(stack):
    repo = stack.github.create_repository("acme/agents")
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    kinds = {
        "an issue of 500 characters": lambda n: agent.result(
            "issue_open", title=f"No. {n}", body="word " * 100
        ),
        "a commit of a 10 kB file": lambda n: push(agent, {f"steps_{n}.py": SOURCE_FILE}, branch=f"fix-{n}"),
    }
    for kind, ask in kinds.items():
        before = redis_kilobytes(stack)
        requests = [ask(number) for number in range(WRITES)]
        pending = redis_kilobytes(stack)
        for request in requests:
            person.approve(request)
        stack.settle()
        print(
            f"Redis for {kind}: {(pending - before) / WRITES:.1f} kB while it waits, "
            f"{(redis_kilobytes(stack) - before) / WRITES:.1f} kB once it is done"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    sources = parser.parse_args().repositories
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "github")) as github,
        Stack(github, folder, worker=False) as stack,
    ):
        worker = stack.spawn("worker")
        wait_for(lambda: stack.redis.zcard("pullgate:queue:workers"))
        show_memory("at the start", stack, worker)
        for source in sources:
            review_latest_commits(stack, source)
        show_memory("after the reviews", stack, worker)
        ask_for_writes(stack)
        show_memory("after the writes", stack, worker)


if __name__ == "__main__":
    main()
