"""What Prometheus sees, whichever service it happens to ask."""

import os
import shutil
import socket
import time

from prometheus_client.parser import text_string_to_metric_families

from pullgate import counters
from pullgate.change.cache import GitCache
from pullgate.github.client import Quota
from tests.support.agents import KeyHolder, in_store
from tests.support.analysis import CONFLICT
from tests.support.grants import granted, push, widest_grant
from tests.support.pulls import reviewed
from tests.support.stack import wait_for


def scrape(stack, key):
    response = stack.http.get("/metrics", headers=key.headers)
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    return {
        " ".join([sample.name.removeprefix("pullgate_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_take_an_admin_key(stack):
    assert stack.http.get("/metrics").status_code == 401
    assert KeyHolder(stack).send("GET", "/metrics").status_code == 403


def test_every_service_reports_for_all_of_them(start_stack, own_github):
    first = start_stack()
    repo = own_github.create_repository("acme/shop")
    repo.open_pull("clean", {"a.txt": "a\n"})
    first.settle()
    second = start_stack(worker=False, data_dir=first.data_dir)
    second.data_dir = first.data_dir
    repo.open_pull("risky", {"notes.txt": CONFLICT})
    agent, person = KeyHolder(first, repo), KeyHolder(first, role="admin")
    done, denied, _ = (agent.result("issue_open", title=title) for title in "ABC")
    person.approve(done)
    person.decide(denied, "deny", reason="No")
    second.settle()
    first.redis.config_set("maxmemory", 1)
    repo.open_pull("lost", {"b.txt": "b\n"})
    own_github.webhooks.wait()
    first.redis.config_set("maxmemory", 0)
    for stack in (first, second):
        stack.http.post("/webhook", content=b"{}")

    token = own_github.installation_token(repo.installation)
    limits = first.http.get(f"{own_github.api_url}/rate_limit", headers={"authorization": f"token {token}"})
    statuses = [delivery.status for delivery in own_github.webhooks.deliveries]
    expected = {
        "webhooks_total 202": statuses.count(202),
        "webhooks_total 401": 2,
        "webhooks_total 503": 1,
        "workers": 1,
        "jobs set_aside": 0,
        "verdicts_total success": 1,
        "verdicts_total needs-changes": 1,
        "verdicts_total error": 0,
        "verdict_seconds_bucket 300.0": 2,
        "verdict_seconds_count": 2,
        "approvals pending": 1,
        "approval_changes_total pending": 3,
        "approval_changes_total done": 1,
        "approval_changes_total denied": 1,
        f"github_quota_remaining {repo.installation.id} core": limits.json()["rate"]["remaining"],
    }
    for stack in (second, first):
        deadline = time.monotonic() + 15
        while (seen := scrape(stack, person)) != seen | expected and time.monotonic() < deadline:
            time.sleep(0.2)
        assert {name: seen.get(name) for name in expected} == expected
        second.service.stop()


def test_the_git_cache_reports_its_reads_its_size_and_its_damage(stack, repo):
    key = KeyHolder(stack, role="metrics")
    before = scrape(stack, key)

    def has_risen(*names):
        now = scrape(stack, key)
        return all(now.get(name, 0) > before.get(name, 0) for name in names)

    pull = reviewed(stack, repo, {"a.txt": "a\n"})
    wait_for(lambda: has_risen("cache_reads_total miss", "cache_added_bytes_total"))
    assert scrape(stack, key)[f"cache_bytes {socket.gethostname()}"] > 0

    (folder,) = stack.data_dir.glob(f"**/repository-{repo.id}-*")
    shutil.rmtree(folder / "pack")
    (folder / "pack").touch()
    pull.push({"a.txt": "b\n"})
    stack.settle()
    pull.push({"a.txt": "c\n"})
    wait_for(lambda: has_risen("cache_evictions_total damaged", "cache_reads_total hit"))


def test_the_cache_counts_what_it_evicts_by_cause(tmp_path):
    cache = GitCache(tmp_path, max_bytes=10_000)
    for name, days_ago in (("old", 20), ("large", 1)):
        (folder := tmp_path / f"repository-{name}").mkdir()
        (folder / "objects").write_bytes(b"x" * 20_000)
        os.utime(folder, (0, time.time() - days_ago * 86400))
    cache.trim_if_due()
    assert cache.usage.take_news() == ({"idle": 1, "full": 1}, 0)
    assert cache.usage.take_news() is None


def test_the_size_of_a_machine_that_has_gone_is_dropped(stack):
    stack.redis.hset("pullgate:metrics:cache-sizes", "gone", f"5 {time.time() - 3600:.0f}")
    assert "cache_bytes gone" not in scrape(stack, KeyHolder(stack, role="metrics"))
    in_store(stack, lambda runtime: counters.add_cache_usage(runtime.redis, {}, 1))
    assert not stack.redis.hexists("pullgate:metrics:cache-sizes", "gone")


def test_grants_are_counted_as_they_are_given_used_and_ended(stack, repo):
    agent, person = KeyHolder(stack, repo), KeyHolder(stack, role="admin")
    before = scrape(stack, person)

    def changes():
        now = scrape(stack, person)
        return [now[name] - before[name] for name in ("grants_total", "live_grants", "granted_writes_total")]

    grant = widest_grant(person, agent)
    assert changes() == [1, 1, 0]
    granted(agent, push(agent))
    person.send("DELETE", f"/api/grants/{grant['id']}")
    assert changes() == [1, 0, 1]


def test_a_late_report_of_quota_never_replaces_a_newer_one(stack):
    soon = int(time.time()) + 600

    async def report(runtime):
        for installation, remaining, reset in [
            (1, 10, soon - 1),
            (1, 4000, soon),
            (1, 3000, soon),
            (1, 3500, soon),
            (1, 5, soon - 1),
            (2, 0, soon - 3600),
        ]:
            await counters.add_quotas(
                runtime.redis, {(installation, "core"): Quota("core", remaining, reset)}
            )
        return [each for each in await counters.quotas(runtime.redis) if each[0] < 3]

    assert in_store(stack, report) == [(1, Quota("core", 3000, soon))]
