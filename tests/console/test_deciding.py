"""An approver in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.agents import KeyHolder
from tests.support.console import click_through_sign_in, sign_in, sign_in_as_operator
from tests.support.pulls import EVAL, reviewed


def button(page, name):
    return page.get_by_role("button", name=name)


def outcome(page):
    return expect(page.locator("#outcome"))


def test_a_link_to_a_card_leads_through_github_and_back_and_approving_writes(stack, repo, agent, page):
    asked = agent.result(
        "issue_open", title="Prices are wrong", body="See **cart**.", reason="A user said so"
    )
    click_through_sign_in(page, stack, "alice", asked["url"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Open issue: Prices are wrong")
    expect(page.get_by_role("figure")).to_contain_text(re.compile("own words.*A user said so", re.S))
    expect(page.locator(".card-head")).to_contain_text(re.compile("Private.*Expires in 23 hours", re.S))
    expect(page.locator(".rendered strong")).to_have_text("cart")
    page.wait_for_load_state()
    page.keyboard.press("r")
    expect(page.get_by_text("See **cart**.")).to_be_visible()
    assert not repo.issues

    button(page, "Approve and open").click()
    outcome(page).to_contain_text("Opened issue #1.")
    assert agent.read(asked)["decided_by"] == "alice"
    page.get_by_role("link", name="View on GitHub").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Prices are wrong")


def test_an_admin_key_signs_in_and_denies_with_a_reason(stack, repo, agent, person, page):
    asked = agent.result("issue_open", title="Rewrite it all")
    page.goto(asked["url"])
    page.get_by_label("Admin key").fill(agent.secret)
    button(page, "Sign in with the key").click()
    expect(page.get_by_role("alert")).to_contain_text("takes an admin key")
    page.get_by_label("Admin key").fill(person.secret)
    button(page, "Sign in with the key").click()

    page.get_by_label("Reason for denying").fill("Not this quarter")
    page.keyboard.press("Enter")
    outcome(page).to_contain_text("Denied by you")
    denied = agent.read(asked)
    assert (denied["state"], denied["outcome"]["message"]) == ("denied", "Not this quarter")
    assert not repo.issues


def test_a_merge_shows_its_checks_and_says_when_it_went_stale(stack, repo, agent, page):
    pull = reviewed(stack, repo, {"notes.txt": "fine\n"})
    repo.checks.add_run(pull.head_sha, "tests", "failure")
    sign_in(page, stack, "alice", agent.result("pr_merge", pr=pull.number)["url"])
    expect(page.locator(".checks li")).to_contain_text(["Failure CI / tests", "Success pullgate"])
    expect(page.get_by_role("region", name="warning")).to_contain_text("Checks have failed")
    expect(page.locator("main dl")).to_contain_text("verdictsuccess")

    pull.push({"app.py": EVAL})
    button(page, "Approve and merge").click()
    outcome(page).to_contain_text("Stale")
    expect(button(page, "Approve")).to_have_count(0)
    assert not pull.merged


def test_of_two_approvers_one_wins_and_the_other_is_told(stack, repo, agent, new_page):
    asked = agent.result("issue_open", title="Once")
    pages = {login: new_page() for login in ("alice", "bob")}
    for login, page in pages.items():
        page.route("**/live?*", lambda route: route.abort())
        sign_in(page, stack, login, asked["url"])
    # Both clicks are held at the check of access, so that neither is stored before the other is made.
    held = [stack.github.faults.gate(f"GET */collaborators/{login}/permission") for login in pages]
    for page in pages.values():
        button(page, "Approve").click(no_wait_after=True)
    for gate in held:
        gate.wait()
    for gate in held:
        gate.release()

    winner = agent.read(asked, wait=60)["decided_by"]
    outcome(pages.pop(winner)).to_contain_text("Approved by you")
    outcome(*pages.values()).to_contain_text(f"{winner} decided before you did")
    assert len(repo.issues) == 1


def test_an_open_card_learns_that_somebody_else_decided(stack, agent, person, page):
    asked = agent.result("issue_open", title="Watched")
    sign_in(page, stack, "alice", asked["url"])
    person.decide(asked, "deny", reason="No")
    outcome(page).to_contain_text(f"Denied by {person.name}")
    expect(button(page, "Approve")).to_have_count(0)


def test_a_user_without_access_sees_nothing_and_one_who_lost_it_decides_nothing(stack, repo, agent, new_page):
    asked = agent.result("issue_open", title="Secret plans")
    repo.grant("rita", "read")
    reader = sign_in(new_page(), stack, "rita")
    expect(reader.get_by_role("main")).to_contain_text("No repository to decide for")
    assert reader.goto(asked["url"]).status == 404
    assert "Secret plans" not in reader.content()

    leaver = sign_in(new_page(), stack, "bob", asked["url"])
    repo.grant("bob", "read")
    button(leaver, "Approve").click()
    expect(leaver.get_by_role("main")).to_contain_text("takes write access")
    assert agent.read(asked)["state"] == "pending"


def test_the_inbox_is_live_ordered_filtered_and_worked_by_keyboard(stack, repo, agent, page):
    repo.grant("kim", "write")
    sign_in(page, stack, "kim")
    expect(page).to_have_title("Inbox · Pullgate")
    agent.result("issue_open", title="Mild")
    pusher = KeyHolder(stack, repo)
    pusher.result("commit_push", branch="fix", message="Bold", files=[{"path": "a.txt", "content": "a\n"}])
    expect(page).to_have_title("(2) Inbox · Pullgate")
    expect(page.locator(".request")).to_contain_text(["commit.push", "issue.create"])

    page.get_by_label("Agent").select_option(pusher.name)
    expect(page.locator(".request")).to_have_count(1)
    page.get_by_label("Action").select_option("issue.create")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator(".request")).to_have_count(2)

    page.wait_for_load_state()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/approvals/*")
    page.keyboard.press("a")
    expect(button(page, "Approve and open")).to_be_focused()
    assert not repo.issues
    page.keyboard.press("Enter")
    outcome(page).to_contain_text("Opened issue")
    page.keyboard.press("n")
    expect(button(page, "Approve and push")).to_be_visible()


def test_an_unknown_outcome_is_settled_by_a_person(stack, repo, agent, person, page):
    asked = agent.result("issue_open", title="Lost")
    stack.github.faults.fail("POST */issues", 502)
    person.approve(asked, expect="unknown")
    sign_in_as_operator(page, stack).get_by_role("link", name="To settle").click()
    page.get_by_role("link", name="Open issue: Lost").click()
    page.get_by_label("What you found").fill("No such issue")
    button(page, "It didn't happen").click()
    outcome(page).to_contain_text("did not happen. No such issue")
    assert (agent.read(asked)["state"], bool(repo.issues)) == ("failed", False)


def test_a_diff_has_findings_under_their_lines_and_colours_all_the_way_down(stack, agent, page):
    code = "import os\n" + EVAL + "".join(f"def step_{number}(): pass\n" for number in range(600))
    asked = agent.result("commit_push", branch="b", message="m", files=[{"path": "a.py", "content": code}])
    sign_in(page, stack, "alice", asked["url"])
    expect(page.locator(".line.added")).to_have_count(602)
    expect(page.locator(".line:has(+ .finding)").first).to_contain_text(EVAL.strip())
    last = page.locator(".line").last
    last.scroll_into_view_if_needed()
    expect(last.locator(".f")).to_have_text("step_599")
