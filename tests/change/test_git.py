import os

import pytest

from pullgate.change.content import as_text
from pullgate.change.git import open_repository
from pullgate.change.model import MAX_FILE_BYTES, MAX_HISTORY_COMMITS, Line
from pullgate.change.process import GitError
from tests.support.git import GitRepo

TEXT = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture
def repo(tmp_path):
    repo = GitRepo(tmp_path / "a repo:é")
    repo.commit({"a.txt": "one\n", "src/long.txt": TEXT, ".gitignore": "*.log\n"})
    return repo


def uncommitted(path, staged=False):
    repository = open_repository(path)
    return repository.uncommitted(repository.default_base(), staged=staged)


def between(path, base, head):
    repository = open_repository(path)
    return repository.between(repository.resolve(base), repository.resolve(head))


def statuses(change):
    return {file.path: file.status for file in change.files}


def test_the_work_tree_is_compared_with_its_merge_base_from_any_folder(repo):
    repo.branch("work")
    repo.commit({"committed.txt": "c\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"theirs.txt": "t\n"})
    repo.git("switch", "--quiet", "work")
    repo.write(
        {"a.txt": "two\n", "new.txt": "n\n", "x.log": "x\n", "src/long.txt": None, "src/moved.txt": TEXT}
    )
    assert statuses(uncommitted(repo.path / "src")) == {
        "a.txt": "modified",
        "committed.txt": "added",
        "new.txt": "added",
        "src/moved.txt": "renamed",
    }


def test_staged_content_is_read_from_the_index(repo):
    repo.write({"a.txt": "staged\n"})
    repo.git("add", "a.txt")
    repo.write({"a.txt": "later\n", "untracked.txt": "u\n"})
    assert [(f.old, f.new) for f in uncommitted(repo.path, staged=True).files] == [(b"one\n", b"staged\n")]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_repository_without_commits(tmp_path, object_format):
    GitRepo(tmp_path, f"--object-format={object_format}").write({"a.py": "x\n"})
    assert statuses(uncommitted(tmp_path)) == {"a.py": "added"}
    assert statuses(uncommitted(tmp_path, staged=True)) == {}


def test_nothing_in_the_repository_is_written(repo):
    repo.git("update-index", "--split-index")
    repo.git("config", "core.splitIndex", "true")
    repo.write({"a.txt": "two\n", "new.txt": "n\n"})
    before = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
    assert len(uncommitted(repo.path).files) == 2
    assert {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()} == before


def test_config_and_attributes_change_nothing_and_run_nothing(repo, tmp_path, monkeypatch):
    repo.commit({".gitattributes": "*.txt filter=x=y diff=x\nsrc/* -diff\n"})
    repo.write({"a.txt": "two\n", "src/long.txt": TEXT + "more\n"})
    plain = uncommitted(repo.path)
    program, evidence = tmp_path / "post-index-change", tmp_path / "ran"
    program.write_text(f"#!/bin/sh\ntouch '{evidence}'\n")
    program.chmod(0o755)
    for key in (
        "core.fsmonitor",
        "diff.external",
        "diff.x.textconv",
        "filter.x=y.clean",
        "filter.x=y.process",
    ):
        repo.git("config", key, str(program))
    for key in ("filter.x=y.required", "diff.noprefix", "diff.x.binary", "diff.suppressBlankEmpty"):
        repo.git("config", key, "true")
    repo.git("config", "core.hooksPath", str(tmp_path))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    assert uncommitted(repo.path).files == plain.files
    assert [file.added_lines() for file in plain.files] == [[Line(1, b"two")], [Line(21, b"more")]]
    assert not evidence.exists()


def test_a_crlf_checkout_changes_only_the_edited_line(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.write({"src/long.txt": (TEXT + "more\n").replace("\n", "\r\n")})
    assert uncommitted(repo.path).files[0].added_lines() == [Line(21, b"more")]


def test_links_are_never_followed_and_submodules_never_entered(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/long.txt").write_text("private\n")
    repo.write({"a.txt": None, "src/long.txt": None})
    (repo.path / "src").rmdir()
    (repo.path / "src").symlink_to("../outside")
    (repo.path / "a.txt").symlink_to("../outside/long.txt")
    pinned = GitRepo(repo.path / "library").commit({"inner.py": "x\n"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},library")
    GitRepo(repo.path / "stray").write({"inner.py": "x\n"})
    links = {f.path: as_text(f).added_lines()[0].text for f in uncommitted(repo.path).files if f.link}
    assert links == {
        "a.txt": b"../outside/long.txt",
        "library": f"Subproject commit {pinned}".encode(),
        "src": b"../outside",
    }


def test_a_link_that_becomes_a_file_is_read(repo):
    (repo.path / "run.py").symlink_to("a.txt")
    repo.commit()
    repo.write({"run.py": None})
    repo.commit({"run.py": "eval(x)\n"})
    (file,) = between(repo.path, "HEAD^", "HEAD").files
    assert (file.status, file.new, file.added_lines()) == ("modified", b"eval(x)\n", [Line(1, b"eval(x)")])


def test_a_name_that_is_not_utf8(repo):
    repo.write({os.fsdecode(b"caf\xe9.txt"): "x\n"})
    assert [(file.path, file.new) for file in uncommitted(repo.path).files] == [("caf\\xe9.txt", b"x\n")]


def test_a_huge_file_is_unread_unless_it_is_named_as_a_binary(repo):
    for name in ("dump.sql", "film.mp4"):
        with (repo.path / name).open("wb") as file:
            file.truncate(MAX_FILE_BYTES + 1)
    dump, film = uncommitted(repo.path).files
    assert (dump.unread, film.unread, film.binary) == ("larger than 100 MB", None, True)


def test_history_holds_what_the_final_diff_does_not_show_also_in_a_bare_clone(repo, tmp_path):
    repo.branch("work")
    commits = [repo.commit({"key": "k\n"}), repo.commit(), repo.commit({"key": None, "b.txt": "b\n"})]
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "bare")
    change = between(tmp_path / "bare", "main", "work")
    assert statuses(change) == {"b.txt": "added"}
    assert [(c.sha, statuses(c)) for c in change.history] == [
        (commits[0], {"key": "added"}),
        (commits[1], {}),
        (commits[2], {"key": "removed"}),
    ]
    with pytest.raises(GitError, match="--base and --head"):
        uncommitted(tmp_path / "bare")


def test_history_past_the_limit_is_counted(repo):
    commit = b"commit refs/heads/work\ncommitter Ada <> 0 +0000\ndata 0\n"
    repo.git("fast-import", stdin=commit + b"from refs/heads/main\n" + commit * (MAX_HISTORY_COMMITS + 4))
    change = between(repo.path, "main", "work")
    assert (len(change.history), change.history_unread) == (MAX_HISTORY_COMMITS, 5)


def test_a_blob_that_the_clone_lacks_costs_only_its_file(repo):
    repo.commit({"a.txt": "two\n", "b.txt": "b\n"})
    blob = repo.git("rev-parse", "HEAD^:a.txt")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    files = between(repo.path, "HEAD^", "HEAD").files
    assert {f.path: (f.new, bool(f.unread)) for f in files} == {
        "a.txt": (None, True),
        "b.txt": (b"b\n", False),
    }


def test_the_edge_of_a_shallow_clone_is_not_taken_for_a_first_commit(repo, tmp_path):
    repo.commit({"a.txt": "two\n"})
    last = repo.commit({"a.txt": "three\n"}, "Say three")
    repo.git("clone", "--quiet", "--depth=2", repo.path.as_uri(), tmp_path / "shallow")
    repository = open_repository(tmp_path / "shallow")
    assert [(c.sha, c.subject) for c in repository.log(last, 9)] == [(last, "Say three")]


def test_mistakes_are_named(repo, tmp_path):
    repo.git("switch", "--quiet", "--orphan", "other")
    repo.commit({"o.txt": "o\n"})
    for path, base, cause in (
        (repo.path, "--output=x", "no commit `--output=x`"),
        (repo.path, "main", "no commit in common"),
        (tmp_path, "main", "not a git repository"),
    ):
        with pytest.raises(GitError, match=cause):
            between(path, base, "other")
