"""Most tests fork commands that have everything imported. Here each imports Pullgate for itself."""

from pullgate_cli.main import COMMANDS
from tests.support import launcher
from tests.support.stack import environment

FORGET_PULLGATE = """
import sys
for name in [name for name in sys.modules if name.startswith("pullgate")]:
    del sys.modules[name]
"""


def test_no_command_needs_another_to_be_imported_first():
    ran = {
        name: launcher.run(name, "--help", env=environment(), prelude=FORGET_PULLGATE) for name in COMMANDS
    }
    assert {name: each.stderr for name, each in ran.items() if each.returncode} == {}
    assert all(each.stdout.startswith(f"usage: pullgate {name}") for name, each in ran.items())
