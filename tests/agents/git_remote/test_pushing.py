"""`git push` becomes a request, and after approval those very commits land."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agents import KeyHolder, fact, warnings
from tests.support.git_remote import AgentCheckout, git_key
from tests.support.grants import waits, widest_grant
from tests.support.pulls import EVAL
from tests.support.stack import wait_for

PUSH = "POST */git-receive-pack"


def paths(request):
    return [diff["path"] for diff in request["preview"].get("diffs", ())]


def texts(request):
    return {text["label"]: text["text"] for text in request["preview"].get("texts", ())}


def pending(agent):
    return agent.send("GET", "/api/approvals", state="pending").json()["result"]


def held_packs(stack, agent):
    return [raw for raw in stack.redis.hvals("pullgate:held-packs") if agent.key.id.encode() in raw]


def test_three_commits_land_with_their_ids_and_signatures(stack, checkout, agent, person, repo, tmp_path):
    signing_key = tmp_path / "signing"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", signing_key], check=True)
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": signing_key,
        "commit.gpgSign": "true",
    }.items():
        checkout.git("config", name, value)
    shas = [checkout.commit({f"{name}.txt": f"{name}\n"}, f"Add {name}") for name in "abc"]

    pushed = checkout.push("-o", "reason=For the issue")
    (request,) = pending(agent)
    assert pushed.returncode == 1 and f"request {request['id']} is pending" in pushed.stderr
    assert request["url"] in pushed.stderr and request["reason"] == "For the issue"
    assert list(texts(request)) == [f"Commit {sha[:7]}" for sha in shas]
    assert "Signed" in texts(request)[f"Commit {shas[0][:7]}"]
    assert paths(request) == ["a.txt", "b.txt", "c.txt"] and not warnings(request)
    assert not stack.github.requests.writes and not repo.git.kind(shas[0])

    assert person.approve(request)["sha"] == shas[-1] == repo.branches["fix"]
    assert len(stack.github.requests.writes) == 1 and not held_packs(stack, agent)
    assert "Everything up-to-date" in checkout.push().stderr


@pytest.mark.parametrize("verb", ["approve", "deny"])
def test_git_waits_and_prints_the_findings_and_the_outcome(stack, checkout, agent, person, repo, verb):
    checkout.commit({"run.py": EVAL}, "Run input")
    with ThreadPoolExecutor(1) as beside:
        pushing = beside.submit(checkout.push, "-o", "pr", wait=60)
        (request,) = wait_for(lambda: pending(agent))
        person.decide(request, verb, **({"reason": "No eval\x1b[2J"} if verb == "deny" else {}))
    pushed = pushing.result()
    assert "remote: run.py:1: " in pushed.stderr and "\x1b" not in pushed.stderr
    if verb == "approve":
        assert pushed.returncode == 0 and repo.pulls[0].html_url in pushed.stderr
        assert repo.pulls[0].title == "Run input" and checkout.git("rev-parse", "origin/fix") == checkout.head
    else:
        assert pushed.returncode == 1 and f"Denied by {person.name}: No eval" in pushed.stderr
        assert "fix" not in repo.branches
    assert not held_packs(stack, agent)


def test_pushing_again_waits_on_the_same_request_and_pushing_more_replaces_it(stack, checkout, agent, person):
    checkout.commit({"a.txt": "a\n"})
    first = checkout.ask("-o", "pr")
    assert checkout.ask()["id"] == first["id"]

    checkout.commit({"b.txt": "b\n"})
    second = checkout.ask()
    assert paths(second) == ["a.txt", "b.txt"] and agent.read(first)["state"] == "cancelled"
    assert person.decide(first).status_code == 409 and len(held_packs(stack, agent)) == 1

    person.decide(second, "deny", reason="Not now")
    assert "Not now" in checkout.push().stderr
    assert "denied before" in warnings(checkout.ask())


def test_a_later_push_shows_only_what_it_adds(checkout, person):
    checkout.commit({"a.txt": "a\n"})
    person.approve(checkout.ask())
    checkout.commit({"b.txt": "b\n"})
    request = checkout.ask()
    assert paths(request) == ["b.txt"] and not warnings(request)


def test_what_a_later_commit_removes_is_shown_too(checkout):
    first = checkout.commit({"notes.txt": "private plans\n", "logo.png": b"\x89PNG\0\1\2\3"})
    checkout.commit({"notes.txt": None, "logo.png": None, "a.txt": "a\n"})
    request = checkout.ask()
    assert paths(request) == ["a.txt"] and "logo.png" in warnings(request)
    assert "private plans" in texts(request)[f"Added in {first[:7]}, and gone from the final files"]


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_catching_up_shows_only_what_is_new_against_the_base(checkout, person, repo, verb):
    checkout.commit({"app.py": "one = 1\ntwo = 22\n"}, "Change two")
    person.approve(checkout.ask())
    theirs = {"app.py": "one = 1\ntwo = 20\n", "theirs.py": EVAL, ".github/workflows/ci.yml": "on: fork\n"}
    repo.commit("main", theirs, user="bob")
    checkout.git("fetch")
    checkout.git(verb, "origin/main", check=False)
    checkout.write({"app.py": "one = 1\ntwo = 42\n"})
    checkout.git("add", "--all")
    checkout.git("-c", "core.editor=true", verb, "--continue")

    request = checkout.ask("--force-with-lease")
    (diff,) = request["preview"]["diffs"]
    assert "-two = 20\n+two = 42\n" in diff["patch"] and not warnings(request)
    (text,) = texts(request).values()
    assert text.endswith("in the merge: app.py" if verb == "merge" else "Files: app.py")
    person.approve(request)
    assert repo.branches["fix"] == checkout.head


def test_a_forced_push_replaces_only_the_keys_own_commits(stack, checkout, agent, person, repo, tmp_path):
    files = [{"path": "a.txt", "content": "a\n"}]
    person.approve(agent.result("commit_push", branch="fix", message="Add a", files=files))
    checkout.git("pull", "origin", "fix")
    checkout.write({"a.txt": "better\n"})
    checkout.git("commit", "--all", "--amend", "--no-edit")
    request = checkout.ask("--force")
    assert request["title"].startswith("Force-push") and fact(request, "Replaces") == repo.branches["fix"][:7]
    person.approve(request)

    other_key = AgentCheckout(git_key(stack, repo, owner="alice"), repo, tmp_path / "other")
    other_key.branch("fix")
    other_key.commit({"b.txt": "b\n"})
    assert "only this key's own commits" in other_key.refusal("--force")

    theirs = repo.commit("fix", {"theirs.txt": "theirs\n"}, user="bob")
    checkout.commit({"c.txt": "c\n"})
    assert f"and not {theirs[:7]}" in checkout.refusal("--force")


def test_a_forced_push_cannot_rewind_a_branch_within_the_base(checkout, repo):
    repo.set_branch("fix", repo.commit("main", {"released.txt": "released\n"}))
    checkout.commit({"a.txt": "a\n"})
    assert "would take commits of the base off fix" in checkout.refusal("--force")


def test_a_colleagues_commits_and_branch_are_warnings(checkout, repo):
    repo.commit("theirs", {"theirs.txt": "theirs\n"}, user="bob")
    checkout.git("pull", "origin", "theirs")
    checkout.commit({"a.txt": "a\n"})

    brought_along = checkout.ask()
    assert paths(brought_along) == ["a.txt", "theirs.txt"] and "author who isn't" in warnings(brought_along)
    stacked = checkout.ask("-o", "base=theirs", ref="HEAD:refs/heads/stacked")
    assert paths(stacked) == ["a.txt"] and not warnings(stacked)
    on_theirs = checkout.ask(ref="HEAD:theirs")
    assert paths(on_theirs) == ["a.txt"] and "colleague's branch" in warnings(on_theirs)


def test_a_branch_at_an_existing_commit_needs_no_pack(checkout, person, repo):
    person.approve(checkout.ask())
    assert repo.branches["fix"] == repo.branches["main"]


def test_the_old_tip_guards_the_write_itself(stack, checkout, agent, person, repo):
    checkout.commit({"a.txt": "a\n"})
    request = checkout.ask()
    gate = stack.github.faults.gate(PUSH)
    person.decide(request)
    gate.wait()
    theirs = repo.commit("fix", {"theirs.txt": "theirs\n"}, user="bob")
    gate.release()
    assert agent.read(request, wait=60)["state"] == "stale" and repo.branches["fix"] == theirs


@pytest.mark.parametrize(
    ("fault", "state"), [("store_then_fail", "done"), ("truncate", "done"), ("fail", "unknown")]
)
def test_a_push_whose_answer_is_lost_is_never_sent_again(stack, checkout, person, fault, state):
    checkout.commit({"a.txt": "a\n"})
    request = checkout.ask()
    getattr(stack.github.faults, fault)(PUSH)
    person.approve(request, expect=state)
    assert len(stack.github.requests.matching(PUSH)) == 1


def test_a_pack_that_was_altered_in_the_store_is_not_sent(stack, checkout, agent, person):
    checkout.commit({"a.txt": "a\n"})
    request = checkout.ask()
    entries = stack.redis.hgetall("pullgate:held-packs")
    (name,) = [name for name, raw in entries.items() if request["id"].encode() in raw]
    stack.redis.append(b"pullgate:held-pack:" + name, b"more")
    person.approve(request, expect="stale")
    assert not stack.github.requests.writes


def test_a_base_that_moves_while_the_branches_are_listed_does_not_refuse_the_push(stack, checkout, repo):
    checkout.commit({"a.txt": "a\n"})
    stack.settle()
    listing = stack.github.faults.gate("FETCH")
    with ThreadPoolExecutor(1) as thread:
        asked = thread.submit(checkout.ask)
        listing.wait()
        # Whatever the service asked for beside the branches is answered before this is.
        checkout.agent.result("gh_repo", repo=repo.full_name)
        repo.commit("main", {"b.txt": "b\n"})
        listing.release()
        assert paths(asked.result()) == ["a.txt"]


def test_a_worker_with_an_empty_cache_sends_the_push_after_a_restart(start_stack, own_github, tmp_path):
    stack = start_stack(worker=False)
    repo = own_github.create_repository("acme/shop")
    checkout = AgentCheckout(git_key(stack, repo), repo, tmp_path / "clone")
    checkout.branch("fix")
    checkout.commit({"a.txt": "a\n"})
    request = checkout.ask()
    stack.crash()
    stack.settings["cache_dir"] = tmp_path / "another-cache"
    stack.start()
    stack.spawn("worker")
    KeyHolder(stack, role="admin").approve(request)
    assert repo.branches["fix"] == checkout.head


def test_naming_a_colleagues_branch_as_the_base_does_not_merge_it_in_under_a_grant(
    checkout, agent, person, repo
):
    widest_grant(person, agent)
    checkout.commit({"a.txt": "a\n"})
    assert checkout.push().returncode == 0 and repo.branches["fix"] == checkout.head

    repo.commit("theirs", {"theirs.txt": "theirs\n"}, user="bob")
    checkout.git("pull", "--no-rebase", "--no-edit", "origin", "theirs")
    assert "which the agent named" in waits(checkout.ask("-o", "base=theirs"))
