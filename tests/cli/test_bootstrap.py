"""script/bootstrap, with stand-ins for the installers that note how they are called."""

import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
REAL = ("cat", "cksum", "dirname", "git", "ln", "mkdir", "cp")


class Clone:
    def __init__(self, root):
        self.root = root
        for folder in ("script", "bin", ".venv/bin"):
            (root / folder).mkdir(parents=True)
        for name in ("script/bootstrap", "pyproject.toml", "requirements.lock", "requirements-dev.lock"):
            shutil.copy(PROJECT / name, root / name)
        for name in REAL:
            (root / "bin" / name).symlink_to(shutil.which(name))
        self.program(".venv/bin/python")
        self.program("bin/uv", 'echo "$*" >>calls')

    def program(self, name, body=""):
        (self.root / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.root / name).chmod(0o755)

    def bootstrap(self, *arguments):
        """What the installers were asked for."""
        (calls := self.root / "calls").write_text("")
        command = [self.root / "script/bootstrap", *arguments]
        subprocess.run(command, env={"PATH": str(self.root / "bin")}, stdin=subprocess.DEVNULL, check=True)
        return calls.read_text()


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def test_packages_are_installed_again_only_when_more_or_others_are_needed(clone):
    clone.program("bin/redis-server")
    assert "-r requirements-dev.lock" in clone.bootstrap("--dev")
    assert clone.bootstrap() == clone.bootstrap("--dev") == ""
    (clone.root / "pyproject.toml").write_text("# Changed.\n")
    assert "-r requirements.lock" in clone.bootstrap()
    assert clone.bootstrap() == ""
    assert "-r requirements-dev.lock" in clone.bootstrap("--dev")


def test_a_missing_redis_is_installed_once(clone):
    clone.program("bin/micromamba", 'echo "$*" >>calls; mkdir -p "$5/bin"; cp bin/uv "$5/bin/valkey-server"')
    assert "conda-forge valkey-server" in clone.bootstrap()
    assert clone.bootstrap() == ""


def test_a_failed_install_fails_the_bootstrap_and_is_tried_again(clone):
    clone.program("bin/redis-server")
    clone.program("bin/uv", "exit 3")
    with pytest.raises(subprocess.CalledProcessError):
        clone.bootstrap()
    clone.program("bin/uv", 'echo "$*" >>calls')
    assert "-r requirements.lock" in clone.bootstrap()
