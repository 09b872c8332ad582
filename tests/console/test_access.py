"""Who gets in, and what they may do there."""

import json
import re

import httpx

from pullgate_service.console.links import login_link
from pullgate_service.console.site import PARTS
from tests.support.agents import KeyHolder, in_store
from tests.support.console import allow_sign_in, field
from tests.support.pulls import reviewed

PAGES = [page for part in PARTS for page in part.PAGES]


def test_every_page_needs_a_session_every_form_its_token_and_some_an_operator(stack, repo, visit):
    stranger, user, operator = visit(stack), visit(stack).as_user("alice"), visit(stack).as_operator()
    token = field(user.get("/"), "csrf")
    for page in (page for page in PAGES if page.who != "anyone"):
        assert stranger.request(page.method, page.path).url.path == "/login"
        if page.method == "POST":
            assert operator.post(page.path, data={"csrf": token}).status_code == 403
        if page.who == "operator":
            assert "for operators" in user.request(page.method, page.path, data={"csrf": token}).text
    for path in ("/keys", "/settings", "/operations"):
        assert user.get(path).status_code == 403


def test_pages_cant_be_framed_or_cached_and_forms_come_from_here(stack, person, visit):
    visitor = visit(stack)
    headers = visitor.get("/login").headers
    assert {"default-src 'none'", "frame-ancestors 'none'"} < set(
        headers["content-security-policy"].split("; ")
    )
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
    for elsewhere in ({"origin": "http://127.0.0.1:9"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}):
        assert visitor.post("/login", data={"key": person.secret}, headers=elsewhere).status_code == 403
    assert "larger than" in visitor.post("/login", data={"key": "k" * 70_000}).text
    assert visitor.post("/login", content=b"key=\xff%ff").status_code == 401
    assert not visitor.is_signed_in


def test_signing_in_leads_only_to_the_console(stack, person, visit):
    for target in ("/127.0.0.1:9", "//127.0.0.1:9", "\\127.0.0.1:9", "http://127.0.0.1:9", "\t/x"):
        reply = visit(stack).post(
            "/login", data={"key": person.secret, "next": target}, follow_redirects=False
        )
        assert reply.headers["location"] == "/"


def test_a_link_survives_a_preview_and_works_once(stack, visit):
    link, first, second = in_store(stack, login_link), visit(stack), visit(stack)
    token = field(first.get(link), "token")
    assert not first.is_signed_in
    first.post("/login", data={"token": token})
    assert "used already" in second.post("/login", data={"token": token}).text
    assert (first.is_signed_in, second.is_signed_in) == (True, False)

    second.cookies = httpx.Cookies(first.cookies)
    first.send_form("/logout")
    assert not second.is_signed_in


def test_githubs_answer_counts_only_in_the_browser_that_asked(stack, visit):
    allow_sign_in(stack)
    asker, other = visit(stack), visit(stack)
    asked, others = asker.get("/login/github").url, other.get("/login/github").url
    back = httpx.URL(asker.post(asked, data={"login": "alice"}, follow_redirects=False).headers["location"])
    assert "start in this browser" in other.get(back).text
    # With a state of its own, it still lacks the verifier.
    assert "bad_verification_code" in other.get(back.copy_set_param("state", others.params["state"])).text
    assert "cancelled" in asker.post(asked, data={}).text
    assert not other.is_signed_in and not asker.is_signed_in


def test_nothing_of_another_repository_shows_anywhere(stack, repo, agent, make_repo, visit):
    mine = make_repo()
    mine.grant("nina", "write")
    pull = reviewed(stack, repo, {"a.txt": "a\n"}, title="Hush")
    asked = agent.result("commit_push", branch="b", message="Hush", files=[{"path": "b", "content": "Hush"}])
    scoped = KeyHolder(stack, mine, role="admin")
    for visitor in (visit(stack).as_user("nina"), visit(stack).with_key(scoped)):
        for path in ("/", "/?view=all", "/reviews", "/audit", "/audit/export", "/ledger", "/next"):
            assert not re.search(rf"Hush|{repo.full_name}\b|{agent.name}\b", visitor.get(path).text), path
        for path in ("/", "/reviews", "/audit"):
            assert "Hush" not in visitor.get(path, params={"repo": repo.full_name}).text
        assert "not one of your" in visitor.get("/ledger", params={"repo": repo.full_name}).text
        assert visitor.get("/live", params={"watch": asked["id"]}).json() == {"count": "0", "stamp": "gone"}
        refusals = [
            visitor.get(f"/approvals/{asked['id']}/block"),
            visitor.decide(asked),
            visitor.send_form("/reviews/rerun", repo_id=repo.id, target=f"{repo.id}:{pull.number}"),
            visitor.get("/keys"),
        ]
        assert [reply.status_code for reply in refusals] == [404, 404, 404, 403]
    assert agent.read(asked)["state"] == "pending"


def test_a_merge_past_a_protection_rule_takes_an_admin(stack, repo, agent, visit):
    repo.protect(approvals=1)
    asked = agent.result("pr_merge", pr=reviewed(stack, repo, {"a.txt": "a\n"}).number)
    writer = visit(stack).as_user("bob")
    assert "takes admin access" in writer.get(asked["url"]).text
    assert writer.decide(asked).status_code == 403
    repo.grant("ada", "admin")
    assert "Denied by you" in visit(stack).as_user("ada").decide(asked, "deny").text


def test_only_what_was_shown_is_approved_and_never_by_the_key_that_asked(stack, repo, person, visit):
    asked = person.result("issue_open", repo=repo.full_name, title="Mine")
    assert visit(stack).with_key(person).decide(asked).status_code == 403
    operator = visit(stack).as_operator()
    assert operator.decide(asked, digest="0" * 64).status_code == 409
    operator.get(asked["url"], params={"decision": "approve", "digest": asked["digest"]})
    assert person.read(asked)["state"] == "pending"


def test_revoking_a_person_ends_their_keys_sessions_and_requests(stack, repo, person, visit):
    repo.grant("Leaver", "write")
    agent, admin = KeyHolder(stack, repo, owner="leaver"), KeyHolder(stack, role="admin", owner="leaver")
    asked = agent.result("issue_open", title="Unfinished")
    theirs = [visit(stack).as_user("Leaver"), visit(stack).with_key(admin)]
    assert all(visitor.is_signed_in for visitor in theirs)
    operator = visit(stack).as_operator()
    operator.send_form("/people/revoke", login="@LEAVER")
    assert not any(visitor.is_signed_in for visitor in theirs)
    assert (agent.call("gh_repo").status_code, person.read(asked)["state"]) == (401, "cancelled")
    (entry,) = operator.get("/audit/export", params={"event": "session.revoked"}).text.splitlines()
    assert agent.name in json.loads(entry)["detail"]
