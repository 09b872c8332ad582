"""Awkward histories, files and hosts give the same change through the cache as in a clone."""

import os
import shutil

import pytest

from pullgate.change.git import open_repository
from tests.github.test_remote_repository import FILES, Reader
from tests.support.git import GitRepo


@pytest.fixture
def reader(own_github, tmp_path):
    return Reader(own_github, tmp_path)


@pytest.fixture
def clone(tmp_path):
    clone = GitRepo(tmp_path / "clone")
    set_day(clone, 10)
    clone.commit(FILES)
    return clone


def set_day(clone, day):
    """Date the commits that follow."""
    clone.environment = clone.environment | {"GIT_COMMITTER_DATE": f"2024-01-{day:02}T12:00:00Z"}


def assert_agrees(reader, clone):
    shop = reader.github.create_repository("acme/shop", source=clone.path)
    base, head = clone.git("rev-parse", "main", "work").split()
    comparison = reader.compare(shop, base, head)
    assert comparison.merge_base == clone.git("merge-base", base, head)
    assert reader.run(shop, lambda remote: remote.merge_bases(base, {1: head})) == {1: comparison.merge_base}
    repository = open_repository(clone.path)
    local = repository.between(base, head)
    assert comparison.change.files == local.files
    assert set(comparison.change.history) == set(local.history)


@pytest.mark.parametrize("days", [(11, 12), (12, 11)])
def test_of_two_merge_bases_the_later_is_taken_as_git_does(reader, clone, days):
    clone.git("branch", "work")
    tips = {}
    for branch, day in zip(("main", "work"), days, strict=True):
        set_day(clone, day)
        clone.git("switch", "--quiet", branch)
        tips[branch] = clone.commit({f"{branch}.py": "x = 1\n"})
    set_day(clone, 13)
    for branch, other in (("main", "work"), ("work", "main")):
        clone.git("switch", "--quiet", branch)
        clone.git("merge", "--quiet", "--no-edit", tips[other])
    assert_agrees(reader, clone)


def test_a_base_whose_commits_are_backdated(reader, clone):
    set_day(clone, 11)
    clone.commit({"old.py": "x = 1\n"})
    clone.branch("work")
    set_day(clone, 12)
    clone.commit({"new.py": "x = 1\n"})
    clone.git("switch", "--quiet", "main")
    set_day(clone, 1)
    for _ in range(8):
        clone.commit()
    assert_agrees(reader, clone)


@pytest.mark.parametrize("has_bitmaps", [False, True])
def test_links_submodules_odd_names_and_merged_in_projects(reader, clone, has_bitmaps):
    names = ['a "b".py', "tab\t.py", "line\nbreak.py", "-dash", ":(top)x", "é\\.py", os.fsdecode(b"\xff.py")]
    clone.commit(
        {"to-link": "a\n", "to-folder": "b\n", "gone.txt": "plain text\n", "moved/a/b.py": "z = 1\n"}
    )
    clone.commit({"gone.txt": None})
    clone.git("switch", "--quiet", "--orphan", "project")
    clone.commit({"project/main.py": "y = 1\n"})
    clone.git("switch", "--quiet", "--create", "work", "main")
    clone.git("merge", "--quiet", "--no-edit", "--allow-unrelated-histories", "project")
    clone.write({"to-link": None, "to-folder": None, "to-folder/in.py": "b\n", "gone.txt": "plain text\n"})
    (clone.path / "to-link").symlink_to("README.md")
    clone.git("mv", "moved", "elsewhere")
    (clone.path / "module").mkdir()
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    clone.commit({name: f"n = {number}\n" for number, name in enumerate(names)})
    if has_bitmaps:
        # GitHub keeps them. With them, a host leaves out every object that the base's history has.
        clone.git("repack", "-adbq")
    assert_agrees(reader, clone)


def test_a_search_of_a_cache_that_was_just_deleted_never_finds_nothing(own_github, reader):
    shop = own_github.create_repository("acme/shop", FILES | {"found.py": "rare_name = 1\n"})
    deletions = [reader.root]

    def search(files):
        files.store.fetch_blobs(entry.object_id for entry in files.files.values())
        if deletions:
            shutil.rmtree(deletions.pop())
        return [match.path for match in files.search("rare_name")]

    assert reader.run(shop, lambda remote: remote.read(shop.sha("main"), search)) == ["found.py"]


def test_a_new_token_that_the_git_host_does_not_know_yet_is_tried_again(own_github, reader):
    shop = own_github.create_repository("acme/shop", FILES)
    own_github.faults.fail("FETCH", 404, "Repository not found.", times=2)
    assert reader.read(shop, "README.md") == b"# Shop\n"


def test_force_pushes_of_both_branches_with_a_warm_cache(reader, clone):
    clone.commit({"src/dropped.py": "x = 1\n"})
    clone.branch("work")
    clone.commit({"src/app.py": "x = 2\n"})
    shop = reader.github.create_repository("acme/shop", source=clone.path)
    reader.compare(shop, *clone.git("rev-parse", "main", "work").split())

    clone.git("switch", "--quiet", "--force-create", "main", "main~1")
    base = clone.commit(dict.fromkeys(FILES))
    clone.git("switch", "--quiet", "--force-create", "work")
    head = clone.commit({"src/app.py": "x = 3\n"})
    # The host forgets the commits that the cache would build on.
    clone.git("reflog", "expire", "--expire=now", "--all")
    clone.git("gc", "--quiet", "--prune=now")

    files = reader.compare(shop, base, head).change.files
    assert [(file.path, file.status, file.new) for file in files] == [("src/app.py", "added", b"x = 3\n")]
