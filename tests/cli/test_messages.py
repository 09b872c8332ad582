"""What the manual leads a newcomer to type either works, or fails with its cause."""

import json

import pytest

from pullgate.errors import PullgateError
from pullgate.review.config.file import ConfigError, load_config
from tests.support import launcher
from tests.support.stack import environment


def test_allow_none_makes_a_read_only_key(stack):
    create = ("keys", "create", "allowed-none", "--repo", "acme/shop", "--allow", "none")
    mixed = stack.run(*create, "pr.merge")
    assert (mixed.returncode, "can't be combined" in mixed.stderr) == (2, True)

    assert stack.run(*create).returncode == 0
    keys = json.loads(stack.run("keys", "list", "--format", "json").stdout)["keys"]
    assert [key["actions"] for key in keys if key["name"] == "allowed-none"] == [[]]


def test_an_enterprise_address_without_its_path_is_named(stack):
    github = stack.github
    env = environment(github_api_url=github.web_url) | {"GITHUB_TOKEN": github.personal_token("alice")}
    ran = launcher.run("review", "acme/shop#1", env=env)
    assert ran.returncode == 2
    assert "PULLGATE_GITHUB_API_URL" in ran.stderr and "/api/v3" in ran.stderr


def test_a_group_under_rules_is_called_a_group():
    with pytest.raises(ConfigError, match=r"`security` is a group of rules\. Set each of its rules"):
        load_config({".github/pullgate.yml": b"rules:\n  security: error\n"})


@pytest.mark.parametrize(
    ("message", "hint", "shown"),
    [
        ("Bad credentials", "Check them.", "Bad credentials. Check them."),
        ("It failed.", "Try again.", "It failed. Try again."),
        ("Bad credentials", "", "Bad credentials"),
    ],
)
def test_a_hint_starts_a_new_sentence(message, hint, shown):
    assert str(PullgateError(message, hint)) == shown
