import base64
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from pullgate_sandbox.git.history import FILE, Entry


def git(directory, *arguments):
    return subprocess.run(["git", "-C", directory, *arguments], check=True, capture_output=True).stdout


def test_commits_are_real_and_the_diff_is_gits_own(repo, bot, tmp_path):
    files = {
        "a.b": "1",
        "a/b": "2\r\n",
        "Ávila/pago final#?.py": "++i;\n",
        "bin": b"\0",
        "run": "x\n",
        "app.py": None,
    }
    pull = repo.open_pull("feature", files | {"moved.py": repo.read("main", "app.py")})
    pull.push({"docs/guide.md": "../a.b", "run": "x\n"}, modes={"docs/guide.md": "120000", "run": "100755"})
    clone = repo.clone(tmp_path / "clone", "feature")
    git(clone, "fsck", "--strict")
    listed = {file["filename"]: file for file in bot.ok("GET", "~/compare/main...feature")["files"]}
    assert {name: file["status"] for name, file in listed.items() if file["status"] != "added"} == {
        "docs/guide.md": "changed",
        "moved.py": "renamed",
    }
    assert listed["Ávila/pago final#?.py"]["patch"] == "@@ -0,0 +1 @@\n+++i;"
    assert [name for name, file in listed.items() if "patch" not in file] == ["bin", "moved.py"]
    diff = bot.get("~/pulls/1", headers={"accept": "application/vnd.github.diff"})
    assert diff.content == git(clone, "diff", "origin/main...HEAD")


def test_history_from_a_git_directory_can_be_replayed(github, repo, pull, tmp_path):
    source = repo.clone(tmp_path / "source", "feature")
    git(
        source,
        "-c",
        "user.name=N",
        "-c",
        "user.email=n@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "Outside",
    )
    replay = github.create_repository("acme/replay", source=source)
    assert replay.git.commit(replay.sha("main")).message == "Outside"
    replay.set_branch("topic", "main")
    replay.set_branch("main", pull.base_sha)
    assert [file.path for file in replay.open_pull("topic").diff()] == ["app.py", "new.py"]


def test_objects_of_another_repository_are_not_found(github, bot):
    other = github.create_repository("rival/app", {"secret": "s"})
    assert bot.get(f"~/git/blobs/{other.lookup('main:secret')}").status_code == 404


def test_a_large_change_meets_each_limit(github, repo, bot):
    pull = repo.open_pull(
        "wide", {f"f/{number:03}": f"{number}\n" for number in range(301)} | {"big": "x\n" * 2001}
    )
    first = bot.ok("GET", "~/compare/main...wide")
    assert (len(first["files"]), first["files"][0]["changes"], "patch" in first["files"][0]) == (
        300,
        2001,
        False,
    )
    assert "files" not in bot.ok("GET", "~/compare/main...wide?page=2")
    refused = bot.get("~/pulls/1", headers={"accept": "application/vnd.github.diff"})
    assert (refused.status_code, refused.json()["errors"][0]["code"]) == (406, "too_large")
    following = bot.get(f"~/commits/{pull.head_sha}").links["next"]["url"]
    assert (f"/repositories/{repo.id}/" in following, len(bot.ok("GET", following)["files"])) == (True, 2)
    github.switches.tree_limit = 10
    tree = bot.ok("GET", "~/git/trees/wide?recursive=1")
    assert (len(tree["tree"]), tree["truncated"]) == (10, True)
    pull.diff_unavailable = True
    assert bot.get("~/pulls/1/files").json()["errors"][0]["code"] == "not_available"


def test_compare_starts_at_the_merge_base(repo, pull, bot):
    start = repo.sha("main")
    repo.commit("main", {"later": "x"})
    compared = bot.ok("GET", "~/compare/main...feature")
    assert (compared["status"], compared["merge_base_commit"]["sha"], len(compared["files"])) == (
        "diverged",
        start,
        2,
    )
    assert bot.ok("GET", "~/pulls/1")["base"]["sha"] == start


def test_a_lagging_head(pull, bot):
    old = pull.head_sha
    pull.lag_head()
    new = pull.force_push({"other": "x"})
    assert bot.ok("GET", "~/pulls/1")["head"]["sha"] == old
    pull.catch_up()
    assert bot.ok("GET", "~/pulls/1")["head"]["sha"] == new


def test_contents_of_each_kind(repo, bot):
    modes = {"link": "120000", "out": "120000", "sub": "160000"}
    repo.commit(
        "main", {"link": "docs/guide.md", "out": "../x", "sub": "1" * 40, "big": b"x" * 2**21}, modes=modes
    )
    link, out, sub, big = (bot.ok("GET", f"~/contents/{name}") for name in ("link", "out", "sub", "big"))
    assert base64.b64decode(link["content"]) == b"# Guide\n"
    assert (out["target"], sub["type"], big["encoding"]) == ("../x", "submodule", "none")
    assert (
        len(bot.get("~/contents/big", headers={"accept": "application/vnd.github.raw+json"}).content) == 2**21
    )


def test_committing_through_git_data(repo, pull, bot):
    def tree(path, **fields):
        return bot.post(
            "~/git/trees", json={"tree": [{"path": path, "mode": "100644", "content": "x"}], **fields}
        )

    assert [each["path"] for each in tree("only").json()["tree"]] == ["only"]
    assert (tree(".github/workflows/ci.yml").status_code, tree("a/../b").status_code) == (403, 422)
    commit = {"message": "m", "tree": tree("extra", base_tree=pull.head_sha).json()["sha"]}
    unrelated = bot.ok("POST", "~/git/commits", commit | {"parents": [repo.sha("main")]})["sha"]
    assert "not a fast forward" in bot.patch("~/git/refs/heads/feature", json={"sha": unrelated}).text
    sha = bot.ok("POST", "~/git/commits", commit | {"parents": [pull.head_sha]})["sha"]
    bot.ok("PATCH", "~/git/refs/heads/feature", {"sha": sha})
    assert (pull.head_sha, repo.read(sha, "extra"), repo.read(sha, "new.py")) == (sha, b"x", b"print(1)\n")
    assert "already exists" in bot.post("~/git/refs", json={"ref": "refs/heads/main", "sha": sha}).text
    bot.ok("DELETE", "~/git/refs/heads/feature")
    assert (pull.state, bot.delete("~/git/refs/heads/feature").status_code) == ("closed", 422)


@pytest.mark.parametrize(
    ("method", "parents", "added"), [("merge", 2, 3), ("squash", 1, 1), ("rebase", 1, 2)]
)
def test_each_merge_method_keeps_both_sides(repo, pull, bot, method, parents, added):
    pull.push({"second": "2"})
    base = repo.commit("main", {"app.py": repo.read("main", "app.py").replace(b"line 15", b"middle")})
    sha = bot.ok("PUT", "~/pulls/1/merge", {"merge_method": method, "sha": pull.head_sha})["sha"]
    assert (repo.sha("main"), pull.merged, pull.state) == (sha, True, "closed")
    assert (len(repo.git.commit(sha).parents), len(repo.git.between(base, sha))) == (parents, added)
    assert {b"two", b"middle", b"late"} <= set(repo.read("main", "app.py").split())
    assert [each["number"] for each in bot.ok("GET", f"~/commits/{sha}/pulls")] == [1]


def test_what_stops_a_merge(repo, pull, bot):
    def refusal(**body):
        reply = bot.put("~/pulls/1/merge", json=body)
        return f"{reply.status_code} {reply.json()['message']}"

    assert refusal(sha=repo.sha("main")).startswith("409 Head branch was modified")
    rule = repo.protect(checks=["ci"], approvals=1)
    pull.review(user="stranger")
    assert refusal().startswith("405 At least 1 approving review")
    repo.grant("bob")
    pull.review(user="bob")
    assert refusal() == '405 Required status check "ci" is expected.'
    repo.checks.add_run(pull.head_sha, "ci", "neutral")
    assert bot.ok("GET", "~/pulls/1")["mergeable_state"] == "clean"
    rule.merge_queue = True
    assert refusal() == "405 Changes must be made through the merge queue"
    rule.merge_queue = False
    repo.commit("main", {"new.py": "conflict\n"})
    assert (refusal(), pull.merged) == ("405 Pull Request is not mergeable", False)


def test_a_merge_group_holds_the_groups_ahead_of_it(repo, pull):
    other = repo.open_pull("fork-work", {"forked": "x"}, fork=repo.fork("bob"), user="bob")
    first, second = pull.enqueue(), other.enqueue()
    assert (second.position, second.base_sha) == (2, first.head_sha)
    first.merge()
    second.merge()
    assert (repo.read("main", "new.py"), repo.read("main", "forked"), other.merged) == (
        b"print(1)\n",
        b"x",
        True,
    )


def test_a_missing_object_spoils_only_its_own_diff(repo, pull):
    root = repo.git.commit(pull.base_sha)
    holed = repo.git.write_tree(root.tree, {"hole": Entry(FILE, "1" * 40)})
    with pytest.raises(RuntimeError, match="is an object missing"):
        repo.git.store.diff(root.tree, holed)
    assert len(pull.diff()) == 2


def test_threads_can_act_and_call_at_once(repo, bot):
    def open_and_read(index):
        pull = repo.open_pull(f"branch-{index}", {f"file-{index}": "x"})
        return pull.number, bot.ok("GET", f"~/pulls/{pull.number}/files")[0]["filename"], pull.diff()[0].path

    with ThreadPoolExecutor(8) as pool:
        numbers, served, seen = zip(*pool.map(open_and_read, range(40)), strict=True)
    assert sorted(numbers) == list(range(1, 41))
    assert served == seen == tuple(f"file-{index}" for index in range(40))
