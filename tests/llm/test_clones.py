"""What the model is shown of a real clone."""

import pytest

from pullgate.analysis.config import Config
from pullgate.change.git import open_repository
from pullgate.review.consult import analyze_with_model
from pullgate.settings import Settings
from tests.support.git import GitRepo
from tests.support.model import calls


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path)


def review_branch(repo, model):
    change = open_repository(repo.path).between(repo.git("rev-parse", "main"), repo.git("rev-parse", "work"))
    analyze_with_model(Settings(**model.settings), change, Config(), ())


def test_guidelines_that_came_after_the_branch_began_apply_to_it(repo, model):
    repo.commit({"AGENTS.md": "Dates are local.\n"})
    repo.branch("work")
    repo.commit({"mean.py": "x = 1\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"AGENTS.md": "Dates are UTC.\n"})

    review_branch(repo, model)

    assert "Dates are UTC." in model.seen
    assert "Dates are local." not in model.seen


def test_a_clone_that_lacks_one_file_still_shows_the_others_and_says_so(repo, model):
    repo.commit({"tax.py": "def tax_rate():\n    return 19\n", "huge.py": "tax_rate = 7\n"})
    repo.branch("work")
    repo.commit({"cart.js": "console.info(tax_rate());\n"})
    blob = repo.git("rev-parse", "HEAD:huge.py")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    model.script = [calls(("search", {"pattern": "tax_rate"}), ("read", {"path": "huge.py"}))]

    review_branch(repo, model)

    found, read = model.questions[1].results
    assert "1|def tax_rate():" in model.questions[0].material
    assert "tax.py:1|def tax_rate():" in found
    assert found.endswith("This clone lacks the content of 1 other file.")
    assert read.startswith("This file exists")
