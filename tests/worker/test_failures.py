"""What happens to a review when GitHub, a worker or Redis fails."""

import signal

import pytest

from pullgate.errors import Later
from pullgate.review.comments.publishing_lock import publishing_lock
from tests.support.agents import KeyHolder, in_store
from tests.support.pulls import CONFLICT, reviewed
from tests.support.stack import wait_for


def assert_reviewed_once(pull):
    assert (pull.status().state, len(pull.review_comments), len(pull.comments)) == ("failure", 1, 1)


@pytest.mark.parametrize(
    ("pattern", "form"),
    [
        ("FETCH", "primary"),
        ("FETCH", "primary_429"),
        ("POST */reviews", "secondary"),
        ("POST */statuses/*", "secondary_429"),
        ("GRAPHQL", "graphql_rate_limited"),
        ("GRAPHQL", "graphql_secondary"),
    ],
)
def test_a_short_rate_limit_is_sat_out(stack, repo, pattern, form):
    fault = stack.github.faults.rate_limit(pattern, form, seconds=1)
    assert_reviewed_once(reviewed(stack, repo, {"notes.txt": CONFLICT}))
    assert fault.hits == 1


def test_a_wait_that_github_asks_for_at_pending_holds_the_verdict_too(start_stack, own_github):
    stack = start_stack()
    slow = own_github.faults.gate("FETCH")
    limit = own_github.faults.rate_limit("POST */statuses/*", "secondary_429", seconds=600)
    pull = own_github.create_repository("acme/shop").open_pull("feature", {"notes.txt": CONFLICT})
    wait_for(lambda: limit.hits)
    slow.release()
    wait_for(lambda: pull.statuses or stack.redis.hlen("pullgate:queue:parked"))
    assert (pull.statuses, pull.comments) == ([], [])


def test_a_long_rate_limit_frees_the_slot_and_pauses_only_its_own_installation(start_stack, own_github):
    stack = start_stack(concurrency=1, allowed_owners="acme,other")
    limited, free = own_github.create_repository("acme/shop"), own_github.create_repository("other/shop")
    stack.settle()
    own_github.limits.set_remaining(limited.installation, 0, seconds=3600)
    own_github.requests.clear()
    waiting = [limited.open_pull(f"branch-{n}", {"notes.txt": CONFLICT}) for n in range(3)]
    assert_reviewed_once(reviewed(stack, free, {"notes.txt": CONFLICT}))
    assert [pull.statuses for pull in waiting] == [[], [], []]
    assert sum(each.installation_id == limited.installation.id for each in own_github.requests.counted) <= 2


def test_the_verdict_goes_ahead_of_comments_when_writes_are_scarce(start_stack, own_github):
    stack = start_stack(writes_per_minute=7)
    repo = own_github.create_repository("acme/shop")
    pulls = [reviewed(stack, repo, {"notes.txt": CONFLICT}, f"branch-{n}") for n in range(3)]
    assert [pull.status().state for pull in pulls] == ["failure"] * 3
    assert len(own_github.requests.writes) <= 7
    assert pulls[2].comments == []
    stack.redis.delete(f"pullgate:writes:{repo.installation.id}")
    stack.redis.zadd("pullgate:queue:later", {f"review:{repo.id}:{pulls[2].number}": 0}, xx=True)
    stack.settle()
    assert_reviewed_once(pulls[2])


def test_an_expired_token_is_replaced_once_for_all_jobs(stack, repo):
    reviewed(stack, repo, {"warm.txt": "up\n"}, "warm-up")
    with stack.github.webhooks.dropped():
        pulls = [repo.open_pull(f"branch-{n}", {"notes.txt": CONFLICT}) for n in range(6)]
    stack.github.expire_tokens()
    stack.github.requests.clear()
    for pull in pulls:
        stack.github.webhooks.send("pull_request", pull.payload("opened"))
    stack.settle()
    assert {pull.status().state for pull in pulls} == {"failure"}
    assert len(stack.github.requests.mints) == 1


def test_a_new_token_that_is_turned_down_too_fails_neither_a_review_nor_an_approved_write(stack, repo):
    stack.github.faults.fail("GRAPHQL PullState", 401, times=2)
    stack.github.faults.fail("POST */issues", 401, times=2)
    assert_reviewed_once(reviewed(stack, repo, {"notes.txt": CONFLICT}))
    KeyHolder(stack, role="admin").approve(KeyHolder(stack, repo).result("issue_open", title="Once"))
    assert [issue.title for issue in repo.issues.values()].count("Once") == 1


@pytest.mark.parametrize(
    ("taken", "state", "named"),
    [
        ({"contents": None}, "error", "contents"),
        ({"pull_requests": "read", "issues": "read"}, "failure", "pull_requests"),
    ],
)
def test_a_missing_permission_is_named_and_works_once_granted(start_stack, own_github, taken, state, named):
    repo = own_github.create_repository("acme/shop")
    repo.grant("alice")
    repo.installation.set_permissions(**taken)
    stack = start_stack()
    pull = reviewed(stack, repo, {"notes.txt": CONFLICT})
    assert pull.status().state == state
    assert f"{named}=" in pull.status().description
    repo.installation.set_permissions(**dict.fromkeys(taken, "write"))
    pull.comment("/pullgate review")
    stack.settle()
    assert (pull.status().state, len(pull.review_comments)) == ("failure", 1)


def test_an_unreadable_pull_request_still_gets_an_error(stack, repo):
    stack.github.faults.fail("GRAPHQL", 502, times=None)
    pull = reviewed(stack, repo, {"notes.txt": "fine\n"})
    assert pull.status().state == "error"
    assert stack.redis.hexists("pullgate:queue:aside", f"review:{repo.id}:{pull.number}")


def test_a_job_that_outlasts_its_timeout_ends_in_an_error(start_stack, own_github):
    stack = start_stack(job_timeout=1, max_retries=1)
    own_github.faults.delay("FETCH", 3, times=None)
    pull = reviewed(stack, own_github.create_repository("acme/shop"), {"notes.txt": "fine\n"})
    assert pull.status().state == "error"
    assert "longer than 1 s" in pull.status().description


def test_comments_that_reach_github_after_their_successors_are_removed(stack, repo):
    pull = reviewed(stack, repo, {"one.txt": CONFLICT, "two.txt": CONFLICT})
    (summary,), (one, two), bot = pull.comments, pull.review_comments, stack.github.app.bot.login
    pull.comment(summary.body, user=bot)
    pull.comment_on_line(one.path, one.line, one.body, user=bot)
    answered = pull.comment_on_line(two.path, two.line, two.body, user=bot)
    answer = answered.reply("Is it?", user="alice")
    pull.push({"three.txt": "fine\n"})
    stack.settle()
    assert (pull.comments, pull.review_comments) == ([summary], [one, two, answered, answer])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused past its lease"])
def test_another_worker_finishes_the_job_without_a_duplicate(start_stack, own_github, how):
    stack = start_stack(worker=False)
    repo = own_github.create_repository("acme/shop")
    first = stack.spawn("worker")
    held = own_github.faults.gate("POST */reviews", after_effect=True)
    pull = repo.open_pull("feature", {"notes.txt": CONFLICT})
    held.wait()
    first.popen.send_signal(how)
    held.release()
    stack.spawn("worker")
    wait_for(lambda: pull.status() and pull.status().state == "failure")
    first.popen.send_signal(signal.SIGCONT)
    assert first.stop() == (0 if how == signal.SIGSTOP else -signal.SIGKILL)
    assert_reviewed_once(pull)


def test_a_review_and_an_approved_write_never_publish_at_once(stack, repo):
    held = stack.github.faults.gate("FETCH")
    pull = repo.open_pull("feature", {"notes.txt": CONFLICT})
    held.wait()

    async def push_while_publishing(runtime):
        async with publishing_lock(runtime, repo.id, pull.number):
            pull.push({"more.txt": "more\n"})
            wait_for(lambda: stack.redis.zscore("pullgate:queue:later", f"review:{repo.id}:{pull.number}"))
            return pull.status()

    with pytest.raises(Later):
        in_store(stack, push_while_publishing)
    held.release()
    stack.settle()
    assert in_store(stack, push_while_publishing) is None
    stack.settle()
    assert_reviewed_once(pull)
