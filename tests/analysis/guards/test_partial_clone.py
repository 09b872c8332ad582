"""A manifest that a partial clone lacks costs the dependency checks, and not the whole review."""

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.git import open_repository
from tests.support.git import GitRepo


def test_a_manifest_that_is_not_in_the_clone_gets_a_note(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    repo.commit({"requirements.txt": "flask\n"})
    repo.commit({"app.py": "import requests\n"})
    repository = open_repository(repo.path)
    change = repository.between(repository.resolve("HEAD~"), repository.resolve("HEAD"))
    blob_id = change.head.files["requirements.txt"].object_id
    (repo.path / ".git/objects" / blob_id[:2] / blob_id[2:]).unlink()

    report = analyze(change, Config(), only=["dependency-mismatch"])

    assert report.verdict == "success"
    assert any("requirements.txt can't be read" in note for note in report.notes)
