"""How long `pullgate review` of a small change takes from a cold start, beside a bare Python."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.git import ENVIRONMENT, GitRepo

TARGET = 15
PULLGATE = str(Path(sys.executable).with_name("pullgate"))
BARE = "python -c pass"
COMMANDS = {
    BARE: [sys.executable, "-c", "pass"],
    "pullgate --help": [PULLGATE, "--help"],
    "pullgate review": [PULLGATE, "review"],
    "pullgate review, with settings": [PULLGATE, "review", "--config", "../pullgate.yml"],
    "pullgate review --only secrets": [PULLGATE, "review", "--only", "secrets"],
}


def seconds(command: list[str], directory: Path, environment: dict[str, str]) -> tuple[float, float]:
    """Wall time, and CPU time with children."""
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        repo = GitRepo(Path(folder, "shop"))
        source = "".join(f"def price_{n}(order):\n    return order.total * {n}\n\n\n" for n in range(50))
        repo.commit({f"shop/part_{n}.py": source for n in range(50)})
        repo.write({f"shop/part_{n}.py": source + "def tax(order):\n    return 0\n" for n in range(3)})
        Path(folder, "pullgate.yml").write_text("review:\n  ignore: [docs/]\nrules:\n  todo-marker: off\n")
        # An installed package has its bytecode; the first round writes it.
        environment = ENVIRONMENT | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": f"{folder}/bytecode",
        }
        rounds = [
            {name: seconds(command, repo.path, environment) for name, command in COMMANDS.items()}
            for _ in range(args.rounds + 1)
        ][1:]
    bare = statistics.median(times[BARE][0] for times in rounds)
    print(f"Medians of {args.rounds} interleaved rounds; load average {os.getloadavg()[0]:.1f}")
    for name in COMMANDS:
        wall, cpu = (statistics.median(times[name][kind] for times in rounds) for kind in (0, 1))
        ratio = "" if name == BARE else f"  {wall / bare:4.1f} times bare Python (target: at most {TARGET})"
        print(f"{name:32}{wall * 1000:5.0f} ms wall {cpu * 1000:5.0f} ms CPU{ratio}")


if __name__ == "__main__":
    main()
