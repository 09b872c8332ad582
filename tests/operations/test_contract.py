"""The App asks for exactly what its calls need, and the smoke test passes against the sandbox."""

import pytest

from pullgate.agents.tools.catalogue import REMOTE
from pullgate_sandbox.model.webhooks import EVENT_PERMISSIONS
from pullgate_service import events
from pullgate_service.manifest import load_manifest, missing_permissions
from tests.support import launcher
from tests.support.agents import KeyHolder

MANIFEST = load_manifest()
SENT_TO_EVERY_APP = {"installation", "installation_repositories"}


def scratch(stack, name):
    repo = stack.github.create_repository(f"acme/{name}")
    stack.settle()
    stack.github.requests.clear()
    return repo


def smoke(stack, repo):
    return launcher.run(repo.full_name, "--wait", "60", module="pullgate_cli.smoke", env=stack.env)


def assert_tidy(stack, repo, default_tip):
    assert repo.branches == {"main": default_tip}
    assert "open" not in [each.state for each in repo.issues.values()]
    assert not [name for name in stack.redis.hkeys("pullgate:keys:hashes") if b"smoke" in name]


def test_the_manifest_lists_the_events_that_the_receiver_handles():
    assert set(MANIFEST["default_events"]) == set(events._DECODERS) - SENT_TO_EVERY_APP


def test_the_smoke_test_passes_and_the_manifest_has_exactly_the_permissions_in_use(stack, make_repo):
    repo = scratch(stack, "pullgate-scratch")
    tip = repo.branches["main"]
    ran = smoke(stack, repo)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    # Re-running checks takes a failed workflow, which no key may add to a repository.
    assert {name for name, tool in REMOTE.items() if tool.write} - set(ran.stdout.split()) == {"checks_rerun"}
    assert "0 did not hold" in ran.stdout and "ok  git fetch" in ran.stdout
    assert_tidy(stack, repo, tip)

    # What the smoke test can't bring about: a check run as the gate, failing CI, a command, a merge queue.
    other = make_repo({".github/pullgate.yml": "gate: {kind: check-run}"})
    pull = other.open_pull("feature", {"a.txt": "a\n"})
    other.checks.add_run(pull.head_sha, "test", "failure", log="error: no\n")
    pull.comment("/pullgate review")
    pull.enqueue()
    assert KeyHolder(stack, other).result("gh_checks", pr=pull.number, logs=True)["failures"][0]["log"]
    stack.settle()
    other.installation.announce("new_permissions_accepted")
    stack.settle()

    asked = {each for request in stack.github.requests for each in request.permissions}
    asked |= {f"{EVENT_PERMISSIONS[event]}:read" for event in MANIFEST["default_events"]}
    # Sorted, `write` comes after `read` and so replaces it.
    needed = dict(sorted(each.split(":") for each in asked if "|" not in each))
    assert needed == MANIFEST["default_permissions"] == stack.github.app.permissions
    assert not missing_permissions(needed)
    # The one refusal is of the token that the smoke test narrows to reading.
    refused = [request.path for request in stack.github.requests if request.status == 403]
    assert refused == [f"/repos/{repo.full_name}/git/refs"]


def test_the_smoke_test_cleans_up_after_a_failure(stack):
    repo = scratch(stack, "scratch-2")
    tip = repo.branches["main"]
    stack.github.faults.store_then_fail("POST */scratch-2/pulls", status=422, skip=1)
    ran = smoke(stack, repo)
    assert (ran.returncode, len(repo.pulls)) == (1, 2)
    assert "pr_create ended as failed" in ran.stderr
    assert_tidy(stack, repo, tip)


@pytest.mark.parametrize(("name", "cause"), [("scratchpad", "in its name"), ("busy-scratch", "open issues")])
def test_the_smoke_test_refuses_what_is_not_a_scratch_repository(stack, name, cause):
    repo = scratch(stack, name)
    repo.open_issue("Real work", "")
    ran = smoke(stack, repo)
    assert (ran.returncode, stack.github.requests.matching(f"WRITE */{name}/*")) == (1, [])
    assert cause in ran.stderr


def test_a_merge_closes_the_issues_that_it_fixes_or_says_that_workflows_are_for_people(stack, repo):
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    issue = repo.open_issue("Prices are wrong", "")
    pull = repo.open_pull("fix", {"a.txt": "a\n"}, body=f"Fixes #{issue.number}")
    stack.settle()
    said = (
        "refusing to allow a GitHub App to create or update workflow `ci.yml` without `workflows` permission"
    )
    stack.github.faults.fail("PUT */merge", 403, said)
    assert "A person" in person.approve(agent.result("pr_merge", pr=pull.number), "failed")["hint"]
    person.approve(agent.result("pr_merge", pr=pull.number))
    assert issue.state == "closed"
