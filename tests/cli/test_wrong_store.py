"""An operator's command that opens another store than the service's says so."""

import pytest

from tests.support import launcher
from tests.support.stack import environment


@pytest.fixture
def run(tmp_path_factory):
    """Run commands in a data directory that no service has used, with a path short enough for a socket."""
    data_dir = tmp_path_factory.mktemp("d")
    return lambda *arguments: launcher.run(*arguments, env=environment(data_dir=data_dir))


@pytest.mark.parametrize(
    "command", [("keys", "create", "claude", "--repo", "acme/shop"), ("login-link",), ("approvals", "void")]
)
def test_a_command_works_but_warns_where_no_service_has_run(run, command):
    ran = run(*command)
    assert (ran.returncode, ran.stdout.count("\n")) == (0, 1)
    assert "No service has run in" in ran.stderr and "PULLGATE_DATA_DIR" in ran.stderr


def test_a_backup_of_nothing_is_refused(run, tmp_path):
    backup = tmp_path / "backup"
    refused = run("backup", backup)
    assert (refused.returncode, backup.exists()) == (2, False)
    assert "nothing to back up" in refused.stderr

    run("keys", "create", "claude", "--repo", "acme/shop")
    assert (run("backup", backup).returncode, backup.exists()) == (0, True)


def test_the_services_own_store_draws_no_warning(stack, tmp_path):
    for command in (("keys", "list"), ("backup", tmp_path / "backup")):
        ran = stack.run(*command)
        assert (ran.returncode, ran.stderr) == (0, "")
