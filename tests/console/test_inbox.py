"""The inbox and the card say only what is so, and lead an approver through their work."""

import re

from playwright.sync_api import expect

from pullgate.agents import sessions
from pullgate.agents.approvals import closed_pulls
from tests.support.agents import KeyHolder, in_store
from tests.support.console import click_through_sign_in, sign_in, sign_in_as_operator, violations, words
from tests.support.pulls import EVAL, reviewed


def session_cookie(page):
    return next(each["value"] for each in page.context.cookies() if each["name"] == "pullgate_session")


def test_next_request_keeps_the_filter_and_shows_each_request_once(stack, repo, agent, page):
    KeyHolder(stack, repo).result("issue_open", title="Of another agent")
    for title in ("First", "Second", "Third", "Fourth"):
        agent.result("issue_open", title=title)
    click_through_sign_in(page, stack, "alice", f"{stack.url}/?agent={agent.name}")
    heading = page.get_by_role("heading", level=1)

    page.get_by_role("link", name="Second").click()
    page.get_by_role("link", name="Skip", exact=True).click()
    expect(heading).to_contain_text("Third")
    page.get_by_label("Reason for denying").fill("No")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Next request").click()
    for title in ("Fourth", "First"):
        expect(heading).to_contain_text(title)
        page.get_by_role("link", name="Skip", exact=True).click()
    expect(page.locator(".request")).to_contain_text(["First", "Second", "Fourth"])
    expect(page.get_by_label("Agent")).to_have_value(agent.name)


def test_a_decided_card_counts_what_waits(stack, repo, agent, person, page):
    repo.grant("dana", "write")
    asked = agent.result("issue_open", title="Decided")
    person.decide(asked, "deny", reason="No")
    sign_in(page, stack, "dana", asked["url"])
    bar = page.get_by_role("region", name="Decision")
    expect(bar).to_contain_text("Nothing else is waiting")

    later = agent.result("issue_open", title="Later")
    expect(bar).to_contain_text("1 more waiting")
    stack.github.faults.fail("POST */issues", 502)
    person.approve(later, expect="unknown")
    expect(bar).to_contain_text("1 to settle")
    page.goto(stack.url)
    expect(page.get_by_role("main")).to_contain_text("1 write with an unknown outcome")
    person.decide(later, "settle", happened=False)


def test_a_write_that_fails_later_is_brought_to_its_approver(stack, repo, agent, page, visit):
    repo.grant("fay", "write")
    asked = agent.result("issue_open", title="Doomed")
    held = stack.github.faults.gate("POST */issues")
    sign_in(page, stack, "fay", asked["url"]).get_by_role("button", name="Approve and").click()
    held.wait()
    page.get_by_role("link", name="Audit", exact=True).click()
    page.wait_for_url("**/audit")
    repo.has_issues = False
    held.release()

    alert = page.locator("#alerts")
    expect(alert).to_contain_text("1 write that you approved went wrong")
    assert violations(page) == []
    assert "went wrong" in visit(stack).as_user("fay").get("/").text
    repo.grant("gus", "write")
    assert "went wrong" not in visit(stack).as_user("gus").get("/").text
    alert.get_by_role("link", name="Doomed").click()
    expect(page.locator("#outcome")).to_contain_text("It failed")
    assert not re.search("/repos/|`", page.locator("#outcome").inner_text())
    expect(alert).to_be_empty()


def test_a_failure_can_be_dismissed(stack, repo, agent, visit):
    asked, operator = agent.result("issue_open", title="Doomed"), visit(stack).as_operator()
    repo.has_issues = False
    form = {"csrf": operator.form_token(), "digest": asked["digest"], "decision": "approve"}
    operator.post(asked["url"], data=form, follow_redirects=False)
    agent.read(asked, wait=60)
    assert "went wrong" in operator.get("/").text
    assert "went wrong" not in operator.send_form("/dismiss-failures", id=asked["id"]).text


def test_users_of_one_time_links_are_told_apart(stack, agent, visit):
    asked = agent.result("issue_open", title="Once")
    first, second = visit(stack).as_operator(), visit(stack).as_operator()
    assert "Approved by you" in words(first.decide(asked))
    shown = words(second.decide(asked))
    assert "Another operator decided before you did" in shown and "Approved by another operator" in shown
    assert "not applied" not in words(first.decide(asked))
    assert "You had already decided otherwise" in words(first.decide(asked, "deny"))


def test_a_late_settler_is_told_who_settled(stack, agent, person, visit):
    asked = agent.result("issue_open", title="Lost")
    stack.github.faults.fail("POST */issues", 502)
    alice, bob = visit(stack).as_user("alice"), visit(stack).as_user("bob")
    alice.decide(asked)
    assert agent.read(asked, wait=60)["state"] == "unknown"
    bob.decide(asked, "did-not-happen")
    assert "bob settled this before you did" in words(alice.decide(asked, "happened"))
    assert "not applied" not in words(bob.decide(asked, "did-not-happen"))
    assert "bob settled it" in person.decide(asked, "settle", happened=True).text


def test_rows_leave_an_open_inbox_with_the_access_to_them(stack, make_repo, page):
    lost, kept = make_repo(), make_repo()
    for repo, title in ((lost, "Lost"), (kept, "Kept")):
        repo.grant("gil", "write")
        KeyHolder(stack, repo).result("issue_open", title=title)
    sign_in(page, stack, "gil")
    expect(page.locator(".request")).to_have_count(2)
    lost.grant("gil", "read")
    # This stands in for the minute after which the list of repositories is read again.
    cookie = session_cookie(page)
    in_store(stack, lambda runtime: sessions.forget_access(runtime.redis, cookie))
    expect(page.locator(".request")).to_have_text([re.compile("Kept")])


def test_a_merge_request_leaves_the_inbox_when_somebody_merges_by_hand(stack, repo, agent, page):
    merged, missed, still_open = (reviewed(stack, repo, {name: "a\n"}, name) for name in ("a", "b", "c"))
    asked = [agent.result("pr_merge", pr=pull.number) for pull in (merged, missed, still_open)]
    sign_in(page, stack, "alice", f"{stack.url}/?agent={agent.name}")
    expect(page.locator(".request")).to_have_count(3)
    merged.merge("squash")
    expect(page.locator(".request")).to_have_count(2)

    # A sweep queues the same check, for a webhook that never came.
    with stack.github.webhooks.dropped():
        missed.close()
    in_store(stack, closed_pulls.queue_checks)
    expect(page.locator(".request")).to_have_count(1)
    assert [agent.read(each)["state"] for each in asked] == ["stale", "stale", "pending"]


def test_a_large_commit_lists_its_files_and_links_to_its_finding(stack, agent, page):
    filler = "".join(f"value_{number} = {number}\n" for number in range(40))
    files = [{"path": f"part_{number}.py", "content": filler} for number in range(6)]
    files[4]["content"] += EVAL
    asked = agent.result("commit_push", branch="large", message="Large", files=files)
    sign_in(page, stack, "alice", asked["url"])
    expect(page.get_by_role("list", name="Files").get_by_role("link")).to_have_count(6)
    page.get_by_role("navigation", name="Findings").get_by_role("link", name="part_4.py:41").click()
    expect(page.locator(".finding")).to_be_in_viewport()
    page.get_by_role("link", name="part_2.py").click()
    expect(page.get_by_role("heading", name="part_2.py")).to_be_in_viewport()
    # Other tests check the diffs, which would take axe a long time.
    page.evaluate("document.querySelectorAll('.diff .block').forEach((each) => each.remove())")
    assert violations(page) == []


def test_signing_in_again_leads_back_to_the_card(stack, agent, person, page):
    asked = agent.result("issue_open", title="Where I was")
    page.route("**/live?*", lambda route: route.abort())
    sign_in(page, stack, "alice", asked["url"])
    page.context.clear_cookies()
    page.get_by_role("button", name="Approve and").click()
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_label("Admin key").fill(person.secret)
    page.get_by_role("button", name="Sign in with the key").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Where I was")

    page.unroute("**/live?*")
    page.context.clear_cookies()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    sign_in_as_operator(page, stack)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Where I was")
    assert agent.read(asked)["state"] == "pending"
