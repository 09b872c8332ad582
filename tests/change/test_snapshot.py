"""Listing, reading and searching the whole repository on either side of a change."""

import gc

import pytest

from pullgate.change.compare import compare_trees
from pullgate.change.git import open_repository
from pullgate.change.snapshot import Match, UnreadableFile
from tests.support.git import GitRepo

FILES = {"a.py": b"import b\nb.run()\n", "pkg/b.py": b"def run(): ...\n", "pkg/x/*.txt": b"run\0"}


@pytest.fixture
def snapshot():
    return compare_trees({}, FILES).head


def test_files_are_listed_with_their_blob_ids():
    change = compare_trees(FILES, FILES | {"a.py": b"changed\n"})
    same = [path for path, entry in change.head.files.items() if entry == change.base.files[path]]
    assert same == ["pkg/b.py", "pkg/x/*.txt"]
    assert [(entry.path, entry.is_file) for entry in change.head.list_folder("pkg")] == [
        ("pkg/b.py", True),
        ("pkg/x", False),
    ]


def test_only_paths_that_name_a_file_are_read(snapshot):
    others = ["pkg", "pkg/", "pkg/*.py", "/a.py", "pkg/../a.py", "", "nothing", "a\0"]
    assert snapshot.read_many([*FILES, *others]) == FILES
    assert snapshot.read("pkg") is None
    assert list(snapshot.read_many(FILES, skip_over=4)) == ["pkg/x/*.txt"]


def test_a_search_finds_lines_of_text(snapshot):
    assert list(snapshot.search("run(")) == [
        Match("a.py", 2, b"b.run()"),
        Match("pkg/b.py", 1, b"def run(): ..."),
    ]
    assert [match.line for match in snapshot.search(r"^b\.|^$", ["a.py"], regex=True)] == [2]


@pytest.mark.parametrize(("staged", "expected"), [(True, b"staged\n"), (False, b"edited\n")])
def test_the_head_holds_uncommitted_work_for_as_long_as_the_change_is_held(tmp_path, staged, expected):
    repo = GitRepo(tmp_path / "repo")
    repo.commit({"a.txt": "committed\n", "same.txt": "same\n"})
    repo.write({"a.txt": "staged\n"})
    repo.git("add", "a.txt")
    repo.write({"a.txt": "edited\n"})
    repository = open_repository(repo.path)
    change = repository.uncommitted(repository.default_base(), staged=staged)
    assert change.head.read_many(change.head.files) == {"a.txt": expected, "same.txt": b"same\n"}
    assert change.base.read("a.txt") == b"committed\n"

    directory = change.head.store.directory
    del change, repository
    gc.collect()
    assert not directory.exists()


def test_content_that_the_clone_lacks_is_not_taken_for_a_missing_file(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    repo.commit({"a.txt": "one\n"})
    repository = open_repository(repo.path)
    snapshot = repository.snapshot(repository.resolve("HEAD"))
    blob_id = snapshot.files["a.txt"].object_id
    (repo.path / ".git/objects" / blob_id[:2] / blob_id[2:]).unlink()
    with pytest.raises(UnreadableFile, match="lacks its content"):
        snapshot.read("a.txt")
