"""Does once, in the launcher's server, what each forked command would otherwise repeat."""

import gc
import importlib
import os

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.analysis.syntax import pool
from pullgate.change.compare import compare_trees
from pullgate.github.app_key import load_private_key
from pullgate.settings import Settings
from pullgate_cli.main import COMMANDS

_MODULES = (
    *(f"pullgate_cli.commands.{name.replace('-', '_')}" for name in COMMANDS),
    "pullgate_cli.local_review",
    # httpx imports these with its first client and its first request.
    "httpcore",
    "anyio._backends._asyncio",
    # Each child looks its first function up here.
    "tests.support.launcher",
    # multiprocessing runs the parent's script again in each child, and that script imports pytest.
    "pytest",
)

for name in _MODULES:
    importlib.import_module(name)
# Pullgate remembers the last key that it has checked, and all sandboxes of a runner share one.
load_private_key(Settings(private_key=os.environ["PULLGATE_PRIVATE_KEY"]))
# A first review imports the analyses and compiles their patterns. No fork may share its parser or folder.
analyze(compare_trees({"warm.py": b"a = 1\n"}, {"warm.py": b"import os\n"}), Config())
pool.stop_idle()
gc.collect()
