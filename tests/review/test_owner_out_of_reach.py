"""An owner's settings that can't be read are never passed over in silence."""

import json

import pytest

from pullgate_sandbox import Sandbox
from tests.support.agents import KeyHolder
from tests.support.pulls import CONFLICT, reviewed
from tests.support.stack import Stack

PATH = ".github/pullgate.yml"
ENFORCING = {PATH: "enforce: [rules.secrets]\n"}
CLEAN = {"notes.txt": "Fine.\n"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A service of its own, since the owners' settings would reach other tests' repositories."""
    folder = tmp_path_factory.mktemp("out-of-reach")
    with Sandbox(folder / "github") as github, Stack(github, folder, allowed_owners="*") as stack:
        yield stack
        stack.assert_clean()


def owner_with(service, name, settings, files=None):
    """Return an owner's private `.github` and one more repository, with the App installed on all."""
    defaults = service.github.create_repository(f"{name}/.github", settings, private=True)
    repo = service.github.create_repository(f"{name}/shop", files)
    service.github.app.install(name)
    return defaults, repo


def test_losing_sight_of_enforced_settings_stops_reviews_and_writes_until_it_is_mended(service):
    defaults, repo = owner_with(service, "lost", ENFORCING, {PATH: "gate: {blocking: false}\n"})
    assert reviewed(service, repo, CLEAN).status().state == "success"

    repo.installation.remove_repository(defaults)
    pull = reviewed(service, repo, CLEAN, "second")
    assert pull.status().state == "error"
    assert "can no longer read lost/.github" in pull.status().description
    refusal = KeyHolder(service, repo).call("issue_open", repo=repo.full_name, title="One")
    assert "can no longer read lost/.github" in refusal.json()["error"]["message"]

    repo.installation.add_repository(defaults)
    pull.comment("/pullgate review")
    service.settle()
    assert pull.status().state == "success"


def test_a_deleted_repository_is_no_loss_where_the_app_would_see_it(service):
    defaults, repo = owner_with(service, "tidy", ENFORCING)
    reviewed(service, repo, CLEAN)
    defaults.delete()
    pull = reviewed(service, repo, {"notes.txt": CONFLICT}, "second")
    assert pull.status().state == "failure"


def test_defaults_that_enforce_nothing_may_go_out_of_sight(service):
    defaults, repo = owner_with(service, "easy", {PATH: "# enforce: [gate]\nreview: {drafts: false}\n"})
    reviewed(service, repo, CLEAN)
    repo.installation.remove_repository(defaults)
    assert reviewed(service, repo, CLEAN, "second").status().state == "success"


def test_doctor_says_when_it_cannot_be_known(service):
    service.github.create_repository("shy/.github", ENFORCING, private=True)
    repo = service.github.create_repository("shy/shop")
    service.github.app.install("shy", [repo])

    checks = json.loads(service.run("doctor", "shy/shop", "--format", "json").stdout)["checks"]
    assert [each["state"] for each in checks if "shy/.github is missing" in each["found"]] == ["warning"]
    assert service.run("doctor", "shy/*").stdout.count("shy/.github is missing") == 1
