import hashlib
import json
import shlex
import subprocess
import sys

import pytest

from tests.support.discipline import Features


def test_a_feature_goes_through_its_life_without_init_or_git(tmp_path):
    feature = Features(tmp_path)
    feature("add", "login", "Sign in")
    feature("block", "login", "--reason", "No keys yet")
    assert feature.all()["login"]["blocked_reason"] == "No keys yet"
    feature.finish("login")
    evidence = [{"standing": "claimed", "text": "saw login work"}]
    expected = [{"id": "login", "title": "Sign in", "status": "passing", "revision": 4, "evidence": evidence}]
    assert feature("list", "--format", "json").json == {"features": expected}
    projection = json.loads(feature.projection.read_text())
    assert projection["features"] == expected
    assert list(projection["status_legend"]) == ["not_started", "in_progress", "blocked", "passing"]
    feature("start", "login")
    assert feature.statuses() == {"login": "in_progress"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["start", "b"], "'a' is in progress"),
        (["verify", "b", "--evidence", "x"], "Start it first"),
        (["verify", "a", "--evidence", " \n"], "without evidence"),
        (["verify", "a", "--run"], "no command"),
        (["update", "a", "--status", "passing"], "only by being verified"),
        (["update", "a", "--title", "New", "--status", "not_started"], "can't go"),
        (["update", "a"], "nothing to change"),
        (["update", "a", "--title", "x", "--revision", "1"], "at revision 2, not 1"),
        (["block", "a", "--reason", ""], "without a reason"),
        (["add", "a", "Again"], "exists already"),
        (["add", "c\n", "Title"], "printable"),
        (["add", "c", "\udcff"], "not valid Unicode"),
        (["add", "c", "Title", "--check", "pullgate"], "own check"),
        (["start", "nope"], "no feature 'nope'"),
    ],
)
def test_a_refused_change_writes_nothing(feature, arguments, cause):
    feature("add", "a", "A")
    feature("add", "b", "B")
    feature("start", "a", "--revision", "1")
    before = feature.files()
    ran = feature.attempt(*arguments)
    assert (ran.code, ran.out, feature.files()) == (1, "", before)
    assert cause in ran.err


def test_reading_creates_nothing(tmp_path):
    feature = Features(tmp_path)
    assert feature.attempt("show", "x", "--format", "json").json == {"feature": None}
    assert feature.all() == {}
    assert "no ledger" in feature("check").out
    assert list(tmp_path.iterdir()) == []


def test_a_run_is_recorded_and_only_success_passes(repo, feature):
    feature("add", "a", "A", "--verify", "echo out; test -e fixed || exit 3")
    commit = repo.commit()
    feature("start", "a")
    failed = feature.attempt("verify", "a", "--run", "--format", "json")
    assert (failed.code, failed.json["feature"]["status"]) == (1, "in_progress")
    repo.write({"fixed": ""})
    assert feature("verify", "a", "--run").err == "out\n"
    first, second = feature.all()["a"]["evidence"]
    assert (first["exit_code"], second["exit_code"], second["commit"]) == (3, 0, commit)
    assert second["output_sha256"] == hashlib.sha256(b"out\n").hexdigest()
    assert ("uncommitted_changes" in first, second["uncommitted_changes"]) == (False, True)
    assert "claimed: `echo out;" in feature("dashboard").out


def test_nothing_runs_for_a_feature_that_could_not_pass(feature):
    feature("add", "a", "A", "--verify", "touch ran")
    assert feature.attempt("verify", "a", "--run").code == 1
    assert not (feature.root / "ran").exists()


def test_a_change_during_the_run_voids_it(feature):
    edit = f"{shlex.quote(sys.executable)} -m pullgate_cli feature update a --verify false"
    feature("add", "a", "A", "--verify", edit)
    feature("start", "a")
    assert "at revision 3, not 2" in feature.attempt("verify", "a", "--run").err
    assert feature.statuses() == {"a": "in_progress"}


@pytest.mark.parametrize("edit", [(b'"not_started",', b'"passing",'), (b"{", b"oops")])
def test_a_hand_edit_is_detected_and_kept(feature, edit):
    feature("add", "a", "A")
    edited = feature.projection.read_bytes().replace(*edit)
    feature.projection.write_bytes(edited)
    assert feature.attempt("check").code == 1
    assert feature("dashboard", "--format", "json").json["projection"] == "differs"
    assert "kept in .harness/features/copies/" in feature("add", "b", "B").err
    assert feature.copies() == [edited]
    assert feature.statuses()["a"] == "not_started"
    feature("check")


def test_files_as_an_editor_saves_them_still_agree(feature):
    feature("add", "a", "Ávila\u2028")
    feature.projection.write_text(json.dumps(json.loads(feature.projection.read_text()), sort_keys=True))
    feature.log.write_bytes(b"\xef\xbb\xbf\r\n" + feature.log.read_bytes().rstrip())
    feature("check")
    feature("start", "a")
    assert (feature.statuses(), feature.copies()) == ({"a": "in_progress"}, [])


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_other_line_endings_are_not_a_torn_line(feature, ending):
    feature("add", "a", "A")
    feature("start", "a")
    feature.log.write_bytes(feature.log.read_bytes().replace(b"\n", ending))
    feature("add", "b", "B")
    assert feature.statuses() == {"a": "in_progress", "b": "not_started"}


def test_a_torn_last_line_is_set_aside(feature):
    feature("add", "a", "A")
    torn = '{"v":1,"title":"é'.encode()[:-1]
    feature.log.write_bytes(feature.log.read_bytes() + torn)
    assert "torn" in feature.attempt("check").out
    assert feature.statuses() == {"a": "not_started"}
    feature("start", "a")
    feature("check")
    assert feature.copies() == [torn]


def test_a_corrupt_log_stops_changes(feature):
    feature("add", "a", "A")
    feature.log.write_bytes(feature.log.read_bytes() + b"[]\n")
    before = feature.files()
    assert feature.attempt("check").code == 1
    assert "at line 2" in feature.attempt("start", "a").err
    assert feature.files() == before


def test_no_write_follows_a_link_out_of_the_repository(feature, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (feature.root / ".harness").symlink_to(tmp_path / "elsewhere")
    assert "leads out of the repository" in feature.attempt("add", "a", "A").err
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_titles_cannot_steer_the_terminal(feature):
    feature("add", "a", "\x1b[2Jone\nb passing")
    assert feature("list").out == "a  not_started  r1   \\x1b[2Jone b passing\n"


def test_a_subfolder_uses_the_repositorys_ledger(repo, feature):
    repo.write({"src/app.py": ""})
    command = [sys.executable, "-m", "pullgate_cli", "feature", "--format", "json", "add", "a", "A"]
    done = subprocess.run(command, cwd=repo.path / "src", capture_output=True, check=True)
    assert json.loads(done.stdout)["feature"] == feature.all()["a"]
    assert not (repo.path / "src/.harness").exists()
