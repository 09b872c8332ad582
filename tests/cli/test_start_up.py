"""The commands that hooks and agents run all day load only what they use."""

import subprocess
import sys

import pytest

from pullgate.agents.tools.catalogue import LOCAL, REMOTE
from pullgate_cli.commands.call import ALSO_REMOTE_TOOLS, LOCAL_TOOLS
from tests.support.git import GitRepo
from tests.support.stack import environment

OF_THE_SERVICE = {"arq", "cryptography", "jinja2", "mcp", "pydantic", "redis", "starlette", "structlog"}
OF_A_CLIENT = {"asyncio", "httpx", "ssl"}


def packages_loaded_by(*words, cwd):
    command = [sys.executable, "-X", "importtime", "-m", "pullgate_cli", *words]
    ran = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    rows = [row for row in ran.stderr.splitlines() if row.startswith("import time:")]
    return {row.rpartition("|")[2].strip().partition(".")[0] for row in rows}


@pytest.mark.parametrize("words", [["--version"], ["review", "--staged"], ["feature", "list"]])
def test_a_local_command_loads_nothing_for_the_network(tmp_path, words):
    repo = GitRepo(tmp_path / "shop")
    repo.commit({"cart.py": "total = 1\n"})
    repo.write({"cart.py": "total = 2\n"})
    repo.git("add", "cart.py")
    loaded = packages_loaded_by(*words, cwd=repo.path)
    assert "pullgate" in loaded
    assert not loaded & (OF_THE_SERVICE | OF_A_CLIENT | {"yaml", "tree_sitter"})


def test_calling_a_tool_loads_nothing_of_the_service(tmp_path):
    loaded = packages_loaded_by("call", "gh_file", "--path", "cart.py", cwd=tmp_path)
    assert "httpx" in loaded
    assert not loaded & OF_THE_SERVICE


def test_call_knows_which_tools_are_local():
    assert LOCAL.keys() == LOCAL_TOOLS
    assert LOCAL.keys() & REMOTE.keys() == ALSO_REMOTE_TOOLS
