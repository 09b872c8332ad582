"""The audit log answers what an agent wrote and who approved it, to those who may know."""

import json
import time

import pytest
from playwright.sync_api import expect

from pullgate.agents import audit
from pullgate.agents.audit_report import index
from tests.support.agents import KeyHolder, in_store
from tests.support.console import sign_in
from tests.support.pulls import EVAL, reviewed


@pytest.fixture
def decided(stack, repo, agent, visit):
    """Bob approves one of the agent's requests and Alice denies another. A similar agent's stays pending."""
    approved = agent.result("issue_open", title="Prices are wrong")
    denied = agent.result("issue_open", title="Delete everything")
    KeyHolder(stack, repo, name=f"{agent.name}0x").result("issue_open", title="Somebody else's")
    visit(stack).as_user("bob").decide(approved)
    visit(stack).as_user("alice").decide(denied, "deny", reason="Too rash")
    assert agent.read(approved, wait=60)["state"] == "done"
    return approved, denied


def add_old_entry(stack, **fields):
    """Add an entry as release 0.1 wrote it, without a repository id."""
    stack.redis.xadd("pullgate:audit", {"entry": json.dumps({"at": "2026-01-01T00:00:00Z", **fields})})


def test_an_agents_requests_are_one_row_each_even_after_the_requests_expire(
    stack, repo, agent, decided, page
):
    sign_in(page, stack, "bob", f"{stack.url}/audit")
    page.get_by_label("Who").fill(agent.name)
    page.keyboard.press("Enter")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(2)
    expect(rows.last.get_by_role("link", name="Prices are wrong")).to_be_visible()

    stack.redis.delete(*(f"pullgate:approval:{request['id']}" for request in decided))
    page.reload()
    denied, done = rows.all_inner_texts()
    assert all(text in denied for text in ("Denied by alice", agent.name, "Delete everything", "Too rash"))
    assert all(text in done for text in ("Done", agent.name, "Approved by bob", "Prices are wrong"))
    assert [link.get_attribute("href") for link in rows.get_by_role("link").all()] == [
        repo.issues[1].html_url
    ]


def test_each_filter_finds_what_is_on_screen(stack, repo, agent, decided, visit):
    user, titles = visit(stack).as_user("bob"), ("Prices", "Delete", "Somebody")
    for wanted, expected in [
        ({"actor": "@Bob"}, ["Prices"]),
        ({"actor": "alice"}, ["Delete"]),
        ({"event": "request.approved"}, ["Prices"]),
        ({"event": "request.pending"}, ["Somebody"]),
        ({"subject": "WRONG are"}, ["Prices"]),
        ({"subject": "rash"}, ["Delete"]),
        ({"subject": decided[1]["id"]}, ["Delete"]),
        ({"subject": "issue.create", "repo": repo.name}, ["Prices", "Delete", "Somebody"]),
        ({"subject": f"{decided[1]['created_at'][:10]} delete"}, ["Delete"]),
        ({"event": "command"}, []),
    ]:
        shown = user.get("/audit", params={"repo": repo.full_name} | wanted).text.partition("<tbody>")[2]
        assert [title for title in titles if title in shown] == expected, wanted


def test_the_export_follows_the_form_as_it_is_typed(stack, agent, person, decided, page):
    sign_in(page, stack, "bob", f"{stack.url}/audit")
    page.get_by_label("Who").fill(agent.name)
    with page.expect_download() as download:
        page.get_by_text("Export as JSON Lines").click()
    exported = download.value.path().read_text()
    assert sorted((entry["event"], entry["actor"]) for entry in map(json.loads, exported.splitlines())) == [
        ("request.approved", "bob"),
        ("request.denied", "alice"),
        ("request.done", "pullgate"),
        *[("request.pending", agent.name)] * 2,
    ]
    assert person.send("GET", "/api/audit", agent=agent.name).text == exported


def test_rows_follow_a_renamed_repository_and_not_its_old_name(stack, repo, agent, visit):
    old_name, secrets = repo.full_name, ("Secret plan", "Secret reason")
    agent.result("issue_open", title="Secret plan")
    reviewed(stack, repo, {"app.py": EVAL}).comment("/pullgate override Secret reason", user="bob")
    stack.settle()
    repo.rename(f"{repo.name}-private")
    stack.github.create_repository(old_name).grant("newcomer", "admin")

    def seen_by(reader):
        visitor = visit(stack).as_user(reader) if isinstance(reader, str) else visit(stack).with_key(reader)
        texts = [visitor.get(path, params={"repo": old_name}).text for path in ("/audit", "/audit/export")]
        if not isinstance(reader, str):
            texts.append(reader.send("GET", "/api/audit", repo=old_name).text)
        return {secret in text for text in texts for secret in secrets}

    assert seen_by("newcomer") == seen_by(KeyHolder(stack, old_name, role="admin")) == {False}
    assert seen_by("bob") == seen_by(KeyHolder(stack, repo.full_name, role="admin")) == {True}
    assert f"{repo.full_name} (then {old_name})" in visit(stack).as_user("bob").get("/audit").text


def test_old_entries_go_by_their_request_and_are_otherwise_for_operators(start_stack, own_github, visit):
    stack, repo = start_stack(worker=False), own_github.create_repository("acme/shop")
    repo.grant("bob", "write")
    agent = KeyHolder(stack, repo)
    asked = agent.result("issue_open", title="New entry")
    stack.redis.delete("pullgate:audit")
    about = {"event": "request.pending", "actor": agent.name, "repo": repo.full_name}
    add_old_entry(stack, **about, subject=asked["id"], detail="Request still kept")
    add_old_entry(stack, **about, subject="0123456789abcdef", detail="Request long gone")
    in_store(stack, index.catch_up)
    stack.redis.delete(f"pullgate:approval:{asked['id']}")

    for path in ("/audit", "/audit/export"):
        members = visit(stack).as_user("bob").get(path, params={"repo": repo.full_name}).text
        operators = visit(stack).as_operator().get(path, params={"repo": repo.full_name}).text
        assert ("still kept" in members, "long gone" in members) == (True, False)
        assert ("still kept" in operators, "long gone" in operators) == (True, True)


def test_paging_shows_each_request_once_with_an_outcome_from_much_later(stack, repo, page):
    async def log_requests(runtime):
        about = {"repo": repo.full_name, "repo_id": repo.id}
        for event, actor in (("request.pending", "agent"), ("request.denied", "bob")):
            for number in range(60):
                subject, title = f"{repo.id}-{number}", f"Request {number}"
                await audit.record(runtime, event, actor, subject=subject, detail=title, **about)

    in_store(stack, log_requests)
    sign_in(page, stack, "bob", f"{stack.url}/audit?repo={repo.full_name}")
    denied = page.locator("tbody tr", has_text="Denied by bob").locator("b")
    titles = denied.all_inner_texts()
    page.get_by_role("link", name="Older").click()
    expect(denied).to_have_count(10)
    assert titles + denied.all_inner_texts() == [f"Request {number}" for number in reversed(range(60))]


def test_the_index_forgets_what_the_log_has_dropped(start_stack):
    stack = start_stack(worker=False, audit_days=1)
    old = {"at": "2026-01-01T00:00:00Z", "event": "request.pending", "actor": "agent", "subject": "old"}
    entry = json.dumps(old | {"repo": "acme/gone", "repo_id": 1})
    stack.redis.xadd("pullgate:audit", {"entry": entry}, id=f"{int(time.time() - 2 * 86400)}000-0")
    in_store(stack, index.catch_up)
    assert stack.redis.hkeys("pullgate:audit:rows") == [b"old"]

    in_store(stack, lambda runtime: audit.record(runtime, "key.created", "test"))
    in_store(stack, index.catch_up)
    assert stack.redis.keys("pullgate:audit:*") == [b"pullgate:audit:last-indexed"]
    assert stack.redis.ttl("pullgate:audit:last-indexed") > 0


def test_the_first_of_two_approvers_is_found_by_name(stack, make_repo, visit):
    repo = make_repo({".github/pullgate.yml": "agents:\n  approvers: {issue.create: 2}\n"})
    asked = KeyHolder(stack, repo).result("issue_open", title="Takes two")
    alice, bob = (visit(stack).as_user(login) for login in ("alice", "bob"))
    alice.decide(asked)
    bob.decide(asked)
    shown = bob.get("/audit", params={"actor": "alice", "repo": repo.full_name}).text
    assert "Takes two" in shown and "Approved by bob" in shown
