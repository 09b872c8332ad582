"""A repository's workflow can't loosen what its owner enforces."""

import pytest

from pullgate_sandbox import Sandbox
from tests.support.actions_runner import Runner
from tests.support.analysis import CONFLICT
from tests.support.pulls import summary_of

PATH = ".github/pullgate.yml"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    """A sandbox of its own, since the owner's settings would reach other tests' repositories."""
    folder = tmp_path_factory.mktemp("enforced")
    with Sandbox(folder / "github") as github:
        github.create_repository("acme/.github", {PATH: "enforce: [rules.conflict-marker]\n"}, private=False)
        yield Runner(github, folder)


@pytest.mark.parametrize(
    "loosening",
    [{"blocking": "false"}, {"labels": "ready"}, {"paths": "docs/"}, {"env": {"PULLGATE_OBSERVE_ONLY": "1"}}],
    ids=str,
)
def test_no_input_lets_the_finding_of_an_enforced_rule_pass(runner, open_pull, loosening):
    pull = open_pull({"notes.txt": CONFLICT})
    job = runner.on_pull(pull, **loosening).call()
    assert (job.code, pull.status().state) == (1, "failure")


def test_the_summary_names_the_input_that_was_overruled(runner, open_pull):
    pull = open_pull({"notes.txt": CONFLICT})
    runner.on_pull(pull, blocking="false").call()
    assert "The owner enforces `gate.blocking`" in summary_of(pull).body


def test_a_mistake_in_the_settings_file_does_not_let_an_input_through(runner, open_pull):
    pull = open_pull({"notes.txt": CONFLICT}, {PATH: "rules: {no-such-rule: off}\n"})
    runner.on_pull(pull, blocking="false").call()
    assert pull.status().state == "error"


def test_an_input_may_tighten_what_is_enforced(runner, open_pull):
    pull = open_pull({"notes.txt.orig": "old\n"})
    assert runner.on_pull(pull).call().code == 0
    assert runner.on_pull(pull, fail_on="warning").call().code == 1


def test_the_log_says_when_the_token_cannot_see_the_owners_repository(runner):
    runner.github.create_repository("shy/.github", {PATH: "enforce: [rules]\n"}, private=True)
    pull = runner.github.create_repository("shy/shop").open_pull("feature", {"notes.txt": "Fine.\n"})
    assert "shy/.github is missing or out of reach" in runner.on_pull(pull).run().log
