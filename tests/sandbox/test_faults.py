from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest


def comment(client):
    return client.post("~/issues/1/comments", json={"body": "x"})


def test_a_failure_before_or_after_the_effect(github, pull, bot):
    github.faults.fail("POST */comments", 503, times=2)
    github.faults.store_then_fail("POST */comments")
    assert [(comment(bot).status_code, len(pull.comments)) for _ in range(4)] == [
        (503, 0),
        (503, 0),
        (502, 1),
        (201, 2),
    ]
    assert [request.status for request in github.requests.writes] == [503, 503, 502, 201]
    assert github.requests.writes[-1].permissions == {
        "issues:write|pull_requests:write",
        "pull_requests:write",
    }


def test_a_cut_connection(github, pull, bot):
    github.faults.disconnect("WRITE", after_effect=True)
    with pytest.raises(httpx.TransportError):
        comment(bot)
    assert len(pull.comments) == 1


def test_random_faults_repeat_with_their_seed(github, bot):
    def outcomes():
        github.faults.clear()
        github.faults.fail("*", chance=0.5, seed=7)
        return [bot.get("~").status_code for _ in range(20)]

    first = outcomes()
    assert (outcomes(), set(first)) == (first, {200, 502})


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_gate_holds_one_request_while_others_pass(github, pull, bot, after_effect):
    gate = github.faults.gate("WRITE", after_effect=after_effect)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(comment, bot)
        gate.wait()
        assert (len(bot.ok("GET", "~/issues/1/comments")), held.done()) == (after_effect, False)
        gate.release()
        assert (held.result().status_code, len(pull.comments)) == (201, 1)


def test_a_delayed_write_lands_after_its_caller_gave_up(github, pull, bot):
    github.faults.delay("WRITE", 0.2)
    with pytest.raises(httpx.ReadTimeout):
        bot.post("~/issues/1/comments", json={"body": "late"}, timeout=httpx.Timeout(5, read=0.001))
    assert github.wait_until(lambda: pull.comments)[0].body == "late"


@pytest.mark.parametrize(
    ("form", "status", "text", "retry_after", "exhausted"),
    [
        ("primary", 403, "API rate limit exceeded", None, True),
        ("primary_429", 429, "API rate limit exceeded", None, True),
        ("secondary", 403, "secondary rate limit", "9", False),
        ("secondary_429", 429, "secondary rate limit", "9", False),
        ("secondary_without_retry_after", 403, "secondary rate limit", None, False),
        ("too_quickly", 422, "submitted too quickly", None, False),
        ("graphql_rate_limited", 200, '"RATE_LIMITED"', None, True),
        ("graphql_rate_limit", 200, '"RATE_LIMIT"', None, False),
        ("graphql_secondary", 200, "secondary rate limit", "9", False),
    ],
)
def test_each_form_of_rate_limit(github, bot, form, status, text, retry_after, exhausted):
    github.faults.rate_limit("GRAPHQL viewer", form, 9)
    assert "errors" not in bot.graphql("{ rateLimit { remaining } }")
    reply = bot.post(github.graphql_url, json={"query": "{ viewer { login } }"})
    assert (reply.status_code, text in reply.text, reply.headers.get("retry-after")) == (
        status,
        True,
        retry_after,
    )
    assert (reply.headers.get("x-ratelimit-remaining") == "0") == exhausted


def test_quota_runs_out_for_one_installation_until_the_reset(github, repo, bot, connect):
    other = connect(github.installation_token(github.create_repository("rival/app").installation))
    github.limits.set_remaining(repo.installation, 1, seconds=100)
    assert [bot.get("~").status_code for _ in range(2)] == [200, 403]
    assert other.get("/repos/rival/app").status_code == 200
    github.clock.advance(100)
    assert bot.get("~").status_code == 200


def test_quota_binds_only_when_it_is_enforced(github, bot):
    github.limits.hourly = 3
    assert "0" not in {bot.get("~").headers["x-ratelimit-remaining"] for _ in range(8)}
    github.limits.enforce_primary = True
    assert [bot.get("~").status_code for _ in range(4)][-1] == 403


def test_secondary_limits_count_writes_in_each_window(github, pull, bot):
    github.limits.enforce_secondary, github.limits.write_windows = True, {60: 2, 3600: 3}
    assert [comment(bot).status_code for _ in range(3)] == [201, 201, 403]
    github.clock.advance(60)
    accepted, refused = comment(bot), comment(bot)
    assert (accepted.status_code, int(refused.headers["retry-after"]) > 3000) == (201, True)
