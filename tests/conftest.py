import contextlib
import gc
import itertools
import os
import sys

import pytest

from pullgate_sandbox import Sandbox
from tests.support import launcher, schemas
from tests.support.certificates import write_certificate
from tests.support.stack import Stack

_names = itertools.count(1)

# Many container images switch byte-code off. Every process that a test starts would compile Pullgate anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A runner holds millions of objects that live to its end, and by default would keep scanning them.
gc.set_threshold(50_000, 20, 20)
# These folders' tests mostly wait on other processes. Run last, they would leave the cores idle.
_FIRST_FOLDERS = ("console", "chaos", "worker", "service", "operations", "agents", "cli", "llm", "review")


def pytest_collection_modifyitems(items):
    """Run the slow folders first, and the many quick tests last, where they fill the gaps."""

    def turn(item):
        folder = item.nodeid.removeprefix("tests/").partition("/")[0]
        if folder in _FIRST_FOLDERS:
            return _FIRST_FOLDERS.index(folder)
        return len(_FIRST_FOLDERS) + (folder == "analysis")

    items.sort(key=turn)
    gc.freeze()


@contextlib.contextmanager
def _sandbox(directory):
    validator = schemas.validator()
    with Sandbox(directory, observer=validator) as github:
        yield github
    assert not validator or validator.violations == []


@pytest.fixture(scope="session", autouse=True)
def _own_data_home(tmp_path_factory):
    """Keeps the git cache of a test that names no data directory out of the developer's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_trusted_certificate(tmp_path_factory):
    """Spares each HTTP client the 50 ms that loading the system's authorities takes. No test needs them."""
    bundle = tmp_path_factory.mktemp("certificates") / "bundle.pem"
    write_certificate(bundle)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(bundle))
        yield


@pytest.fixture(scope="session", autouse=True)
def _forked_commands():
    with launcher.preloaded():
        yield


@pytest.fixture(scope="session")
def _shared_stack(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stack")
    with _sandbox(directory / "github") as github, Stack(github, directory) as stack:
        yield stack


@pytest.fixture
def stack(_shared_stack):
    """The running service that tests share; `stack.github` is its sandbox. Leave both as you found them."""
    github = _shared_stack.github
    github.requests.clear()
    yield _shared_stack
    github.faults.clear()
    _shared_stack.settle(horizon=0)
    # What this test left for later would disturb the next one's request counts.
    for job in _shared_stack.redis.zrange("pullgate:queue:later", 0, -1):
        if job.startswith(b"review"):
            pipe = _shared_stack.redis.pipeline()
            pipe.zrem("pullgate:queue:later", job).zrem("pullgate:queue:since", job)
            pipe.hdel("pullgate:queue:lanes", job).hdel("pullgate:queue:parked", job).execute()
    _shared_stack.assert_clean()


@pytest.fixture
def make_repo(stack):
    """Makes a new repository in the shared sandbox, where alice and bob may write."""

    def make(files=None, **options):
        repo = stack.github.create_repository(f"acme/shop-{next(_names)}", files, **options)
        repo.grant("alice", "write")
        repo.grant("bob", "write")
        return repo

    return make


@pytest.fixture
def repo(make_repo):
    return make_repo()


@pytest.fixture
def own_github(tmp_path):
    """A sandbox for this test alone, with no service behind it."""
    with _sandbox(tmp_path / "github") as github:
        yield github


@pytest.fixture
def start_stack(own_github, tmp_path):
    """Starts a service of this test's own on `own_github`, for other settings or for killing.

    Its worker is forked like the service. With `supervised`, the service starts it, which takes a second.
    """
    with contextlib.ExitStack() as running:

        def start(*, worker=True, supervised=False, **settings):
            directory = tmp_path / f"stack-{next(_names)}"
            stack = running.enter_context(Stack(own_github, directory, worker=supervised, **settings))
            running.callback(stack.assert_clean)
            if worker and not supervised:
                stack.spawn("worker")
            return stack

        yield start
