"""What a review costs: CPU, a backlog, and idling. Linux only."""

import argparse
import contextlib
import gc
import itertools
import os
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from pullgate_sandbox import Sandbox
from tests.support.stack import Stack, wait_for

LATENCY = 0.05
_branches = (f"branch-{number}" for number in itertools.count())


def family(pid):
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    return [pid, *(each for child in children for each in family(child))]


def cpu_seconds(pid):
    """Of a process and all its children, running or ended."""
    fields = (
        Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15] for each in family(pid)
    )
    return sum(int(ticks) for four in fields for ticks in four) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, measure):
    lines = (
        line for each in family(pid) for line in Path(f"/proc/{each}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1000


def real_modules(count):
    """Python's own modules of about 12 KB each."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py"))
    chosen = [
        path
        for path in paths
        if 11_000 < path.stat().st_size < 13_800 and "test" not in str(path.parent.name)
    ]
    return {f"src/{path.parent.name}_{path.name}": path.read_text() for path in chosen[:count]}


def edited(files):
    return {path: f"{text}\n\nEDITED = {next(_branches)!r}\n" for path, text in files.items()}


def unsent(repo, files):
    return repo.open_pull(next(_branches), files)


def announce(stack, pull):
    delivery = stack.github.webhooks.build("pull_request", pull.payload("opened"))
    started = time.monotonic()
    stack.http.post("/webhook", content=delivery.body, headers=delivery.headers).raise_for_status()
    return started


def review(stack, pull):
    stack.github.requests.clear()
    started = announce(stack, pull)
    stack.settle()
    assert pull.status().state in ("success", "failure")
    return stack.github.requests.writes[-1].ended - started, [
        each for each in stack.github.requests if not each.is_mint
    ]


def sequential(requests):
    rounds, free = 0, 0
    for request in sorted(requests, key=lambda each: each.ended):
        if request.started >= free:
            rounds, free = rounds + 1, request.ended
    return rounds


def cpu_per_review(stack, worker, reviews):
    for count, target in ((1, 20), (10, 40)):
        files = real_modules(count)
        repo = stack.github.create_repository(f"acme/cpu-{count}", files)
        pulls = [unsent(repo, edited(files)) for _ in range(reviews + 1)]
        review(stack, pulls.pop())
        before = cpu_seconds(worker.popen.pid)
        for pull in pulls:
            review(stack, pull)
        each = (cpu_seconds(worker.popen.pid) - before) / len(pulls) * 1000
        size = sum(map(len, files.values())) / 1000
        print(f"worker CPU, {count} Python files, {size:.0f} KB: {each:.1f} ms a review (target {target})")


def drain(stack, count, workers, latency):
    """Reviews a second in each fifth of a backlog, and the bytes and CPU seconds of each review."""
    github = stack.github
    repo = github.create_repository(f"acme/backlog-{next(_branches)}")
    stack.redis.delete("pullgate:queue:workers")
    memory = stack.redis.info()["used_memory"]
    pulls = [unsent(repo, {"notes.txt": f"Note {number}\n"}) for number in range(count)]
    for pull in pulls:
        announce(stack, pull)
    github.requests.clear()
    # Or the sandbox would pause to search all those pull requests for garbage.
    gc.freeze()
    github.faults.latency = latency
    started = [stack.spawn("worker") for _ in range(workers)]
    wait_for(lambda: time.sleep(0.5) or not stack.redis.zcard("pullgate:queue:ready"), 900)
    stack.settle()
    github.faults.latency = 0
    cpu = sum(cpu_seconds(worker.popen.pid) for worker in started) / count
    for worker in started:
        worker.stop()
    assert all(pull.status().state == "success" for pull in pulls)
    ends = sorted(request.ended for request in github.requests.writes if "success" in str(request.body))
    marks = [ends[(count - 1) * fifth // 5] for fifth in range(6)]
    grown = (stack.redis.info()["used_memory"] - memory) / count
    return [count / 5 / (end - start) for start, end in itertools.pairwise(marks)], grown, cpu


def idle(github, folder):
    with Stack(github, folder, poll_interval=None) as stack:
        review(stack, unsent(github.create_repository("acme/idle"), {"a.py": "x = 1\n"}))
        pid = stack.service.popen.pid
        time.sleep(2)
        before = cpu_seconds(pid)
        time.sleep(20)
        print(
            f"idle serve: {(cpu_seconds(pid) - before) / 20:.2%} CPU (target 1%),"
            f" {megabytes(pid, 'Rss:'):.0f} MB resident,"
            f" {megabytes(pid, 'Pss:'):.0f} MB with shared pages counted once (target 250)"
        )


@contextlib.contextmanager
def fresh():
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder, "github")) as github:
        # Only what `announce` sends arrives, so nothing but the timed work runs.
        github.webhooks.dropping = True
        yield github, Path(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["review", "backlog", "idle"])
    parser.add_argument("--backlog", type=int, default=10_000)
    parser.add_argument("--reviews", type=int, default=100, help="of each size, for the CPU time")
    args = parser.parse_args()
    if "review" in args.parts:
        with fresh() as (github, folder), Stack(github, folder, worker=False) as stack:
            worker = stack.spawn("worker")
            cpu_per_review(stack, worker, args.reviews)
    if "backlog" in args.parts:
        with fresh() as (github, folder), Stack(github, folder, worker=False) as stack:
            rates, grown, cpu = drain(stack, args.backlog, 1, 0)
            print(f"backlog of {args.backlog:,}, reviews/s: {' '.join(f'{rate:.0f}' for rate in rates)}")
            print(f"each took {cpu * 1000:.1f} ms of the worker's CPU, and left {grown:.0f} bytes in Redis")
            one, two = (statistics.median(drain(stack, 240 * count, count, 0.2)[0]) for count in (1, 2))
            print(f"GitHub at 200 ms: one worker {one:.1f}/s, two {two:.1f}/s, {two / one:.2f} times")
    if "idle" in args.parts:
        with fresh() as (github, folder):
            idle(github, folder)


if __name__ == "__main__":
    main()
