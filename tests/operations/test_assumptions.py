"""The smoke test says which of Pullgate's assumptions about GitHub held, also where some are false."""

import re

import pytest

from pullgate_cli.smoke.assumptions.report import ASSUMPTIONS, OUT_OF_REACH
from pullgate_sandbox.server.routing import Reply
from pullgate_sandbox.smart_http import fetching, receiving
from pullgate_sandbox.smart_http.packets import FLUSH
from tests.support import launcher
from tests.support.stack import QUICK, app_settings, environment, free_port


@pytest.fixture
def scratch(own_github):
    # Nothing listens there, but the deliveries are listed all the same.
    own_github.app.hook_url = f"http://127.0.0.1:{free_port()}/webhook"
    return own_github.create_repository("acme/scratch")


@pytest.fixture
def smoke(own_github, scratch, tmp_path):
    """Runs the smoke test, and returns its exit code and the statements under each outcome."""

    def run(token=None):
        settings = QUICK | {"github_api_url": own_github.api_url, "data_dir": tmp_path, "max_retries": 0}
        if token:
            env = environment(**settings, token_source="env") | {"GITHUB_TOKEN": token}
        else:
            env = environment(**settings, **app_settings(own_github))
        arguments = (scratch.full_name, "--assumptions-only", "--wait", "0.3")
        ran = launcher.run(*arguments, module="pullgate_cli.smoke", env=env)
        assert "Traceback" not in ran.stderr and "Assumptions: " in ran.stdout, ran.stderr
        assert list(scratch.branches) == ["main"]
        assert "open" not in [each.state for each in scratch.issues.values()]
        outcomes = {"held": [], "did not hold": [], "not tried": []}
        for outcome, statement in re.findall(r"(?m)^(held|did not hold|not tried) +(.+)", ran.stdout):
            outcomes[outcome].append(statement)
        assert sum(map(len, outcomes.values())) == len(ASSUMPTIONS) + len(OUT_OF_REACH)
        return ran.returncode, outcomes

    return run


def statements(*beginnings):
    """Return the one statement that starts with each of these, in the order in which they are tried."""
    found = [each.statement for each in ASSUMPTIONS if each.statement.startswith(beginnings)]
    assert len(found) == len(beginnings)
    return found


def test_a_false_assumption_with_a_fallback_is_named_and_passes(own_github, smoke):
    own_github.switches.own_events = False
    code, outcomes = smoke()
    assert (code, outcomes["did not hold"]) == (0, statements("The App hears"))
    assert outcomes["not tried"] == list(OUT_OF_REACH)


def test_a_personal_token_leaves_the_apps_assumptions_untried(own_github, scratch, smoke):
    scratch.grant("alice", "admin")
    code, outcomes = smoke(own_github.personal_token("alice"))
    assert (code, outcomes["did not hold"]) == (0, [])
    assert set(statements("The App hears", "A token that is narrowed")) <= set(outcomes["not tried"])


def test_a_host_that_ignores_filters_and_takes_stale_pushes_fails(smoke, monkeypatch):
    serve = fetching.upload_pack

    def without_filters(repository, request, protocol):
        return serve(repository, re.sub(rb"[0-9a-f]{4}filter .*\n", b"", request), protocol)

    monkeypatch.setattr(fetching, "upload_pack", without_filters)
    monkeypatch.setattr(receiving, "_check", lambda *_: None)
    code, outcomes = smoke()
    false = statements("The filter blob:limit", "The filter tree:0", "A shallow fetch", "A push is refused")
    assert (code, outcomes["did not hold"]) == (1, false)


def test_an_api_that_differs_in_many_ways_has_each_named(own_github, smoke):
    faults = own_github.faults
    faults.answer("GET */activity", Reply([]), times=None)
    faults.answer("POST */reviews", Reply({}), times=None)
    faults.answer("POST */reactions", Reply({}, 201), times=None)
    faults.answer("POST */statuses/*", Reply({}, 201))
    faults.answer("POST */check-runs", Reply({}, 201))
    faults.answer("GET */permission", Reply({"permission": "write"}))
    faults.answer("PUT */merge", Reply({"merged": True}))
    code, outcomes = smoke()
    assert code == 1
    assert outcomes["did not hold"] == statements(
        "The list of pushes has",
        "The list of pushes names",
        "A review may hold",
        "One comment outside",
        "A repeated reaction",
        "A query shows our own reaction",
        "A stranger",
        "The next query shows our status",
        "The next query shows our check run",
        "A merge that names",
    )


def test_a_host_that_serves_no_fetch_leaves_none_of_them_held(own_github, smoke):
    own_github.faults.answer("POST */git-upload-pack", Reply(FLUSH), times=None)
    code, outcomes = smoke()
    assert code == 1
    assert [each for each in outcomes["held"] if re.search("fetch|filter|ls-refs", each)] == []
