import pytest

from tests.support.discipline import Features
from tests.support.git import GitRepo


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


@pytest.fixture
def feature(repo):
    return Features(repo.path)
