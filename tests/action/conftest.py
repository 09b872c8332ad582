import itertools

import pytest

from pullgate_sandbox import Sandbox
from tests.support import schemas
from tests.support.actions_runner import Runner

_names = itertools.count()


@pytest.fixture(scope="session")
def _runner(tmp_path_factory):
    validator, directory = schemas.validator(), tmp_path_factory.mktemp("runner")
    with Sandbox(directory / "github", observer=validator) as github:
        yield Runner(github, directory)
    assert not github.requests.unknown and not (validator and validator.violations)


@pytest.fixture
def runner(_runner):
    """With a sandbox that no service listens to."""
    _runner.github.requests.clear()
    yield _runner
    _runner.github.faults.clear()


@pytest.fixture
def open_pull(runner):
    def make(files, base=None, *, fork=None, **options):
        repo = runner.github.create_repository(f"acme/action-{next(_names)}", base, private=False)
        repo.grant("alice", "write")
        repo.grant("bob", "write")
        return repo.open_pull("feature", files, fork=fork and repo.fork(fork), **options)

    return make
