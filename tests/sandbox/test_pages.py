import base64
import hashlib
import json
import re
from urllib.parse import parse_qsl

import httpx
import pytest

HOME = "http://127.0.0.1:1"
MANIFEST = {
    "name": "Gate",
    "url": "https://example.com",
    "hook_attributes": {"url": "https://example.com/webhook", "active": False},
    "redirect_url": f"{HOME}/done",
    "default_events": ["pull_request"],
    "default_permissions": {"pull_requests": "write"},
}


@pytest.fixture
def browser(github):
    with httpx.Client(base_url=github.web_url, verify=False, trust_env=False) as client:
        yield client


def sent_back(reply):
    return httpx.URL(reply.headers["location"]).params


@pytest.mark.parametrize(
    ("path", "owner"), [("/settings", "alice"), ("/organizations/acme/settings", "acme")]
)
def test_an_app_from_a_manifest_works(browser, connect, as_app, path, owner):
    form = browser.post(f"{path}/apps/new?state=s", data={"manifest": json.dumps(MANIFEST)}).text
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    back = sent_back(browser.post("/settings/apps", data=fields))
    app = connect().ok("POST", f"/app-manifests/{back['code']}/conversions")
    assert (back["state"], app["slug"], app["owner"]["login"], app["webhook_secret"]) == (
        "s",
        "gate",
        owner,
        None,
    )
    assert connect().post(f"/app-manifests/{back['code']}/conversions").status_code == 404

    assert f"Install on {owner}" in browser.get("/apps/gate/installations/new").text
    assert browser.post("/apps/gate/installations", data={"account": "github"}).status_code == 403
    done = browser.post("/apps/gate/installations", data={"account": owner}, follow_redirects=True)
    assert f"Gate is installed on {owner}" in done.text
    (installation,) = as_app(app["pem"], iss=app["client_id"]).ok("GET", "/app/installations")
    assert installation["permissions"] == {"metadata": "read", "pull_requests": "write"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"hook_attributes": {"url": "http://localhost:8080/webhook"}}, "public Internet"),
        ({"hook_attributes": {"url": f"{HOME}/webhook"}}, "public Internet"),
        ({"hook_attributes": {"active": False}}, "missing required field"),
        ({"default_events": ["installation"]}, "unsupported: installation"),
        ({"default_events": ["issue_comment"]}, "not supported by permissions: issue_comment"),
        ({"colour": "red"}, "unknown field"),
    ],
)
def test_a_bad_manifest_is_refused(browser, change, reason):
    reply = browser.post("/settings/apps/new", data={"manifest": json.dumps(MANIFEST | change)})
    assert (reply.status_code, reason in reply.text) == (422, True)


def test_sign_in_with_pkce(github, repo, browser, connect):
    repo.grant("bob", "read")
    app = github.app
    app.callback_urls = [f"{HOME}/back"]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(b"verifier").digest()).decode().rstrip("=")
    query = {
        "client_id": app.client_id,
        "state": "s",
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    credentials = {"client_id": app.client_id, "client_secret": app.client_secret}

    def choose(**form):
        return sent_back(browser.post("/login/oauth/authorize", params=query, data=form))

    def exchange(**fields):
        return dict(parse_qsl(browser.post("/login/oauth/access_token", data=credentials | fields).text))

    assert "Continue as bob" in browser.get("/login/oauth/authorize", params=query).text
    assert browser.get("/login/oauth/authorize", params=query | {"redirect_uri": HOME}).status_code == 400
    assert dict(choose()) == {"error": "access_denied", "state": "s"}
    assert (
        exchange(code=choose(login="bob")["code"], code_verifier="wrong")["error"] == "bad_verification_code"
    )
    code = choose(login="bob")["code"]
    granted = exchange(code=code, code_verifier="verifier")
    assert exchange(code=code, code_verifier="verifier")["error"] == "bad_verification_code"

    refresh = credentials | {"grant_type": "refresh_token", "refresh_token": granted["refresh_token"]}
    renewed = browser.post("/login/oauth/access_token", json=refresh, headers={"accept": "application/json"})
    bob = connect(renewed.json()["access_token"])
    assert bob.ok("GET", "/user")["login"] == "bob"
    assert bob.ok("GET", "~")["permissions"] == {"admin": False, "push": False, "pull": True}
    assert bob.post(f"~/statuses/{repo.sha('main')}", json={"state": "success"}).status_code == 403


def test_a_pull_request_shows_comments_beside_their_lines(repo, pull, browser):
    repo.checks.set_status(pull.head_sha, "pullgate", "failure", "1 error")
    pull.comment("<!-- marker -->\n**Summary**\n<details><summary>More</summary></details>")
    pull.comment_on_line("app.py", 2, "About two", user="bob")
    pull.comment_on_line("new.py", 1, "About print", user="bob")
    pull.push({"new.py": "print(2)\n"})
    repo.checks.set_status(pull.head_sha, "pullgate", "success", "All clear")
    text = browser.get(pull.html_url).text
    order = [
        "All clear",
        "<strong>Summary",
        "<summary>More",
        "+two",
        "About two",
        " line 3",
        "outdated</",
        "About print",
    ]
    assert sorted(order, key=text.index) == order
    assert "marker" not in text
    assert "1 error" not in text


def test_every_page_keeps_text_as_text(github, repo, browser):
    markup = '<img src=x onerror="x()"><script>x()</script>'
    pull = repo.open_pull("feature", {f"{markup}.py": markup}, title=markup, body=markup, labels=[markup])
    issue = repo.open_issue(markup, f"{markup}\n\ntext {markup} [a](javascript:x()) ![b](http://x/y.png)")
    pull.comment_on_line(f"{markup}.py", 1, markup, user="bob")
    run = repo.checks.add_run(pull.head_sha, markup, "failure", title=markup, summary=markup, log=markup)
    home = repo.html_url
    pages = [
        "/",
        "/acme",
        home,
        pull.html_url,
        issue.html_url,
        run.html_url,
        f"{home}/commit/{pull.head_sha}",
    ]
    for url in [*pages, f"{home}/blob/feature/{markup}.py"]:
        reply = browser.get(url)
        assert (reply.status_code, "&lt;script" in reply.text) == (200, True), url
        assert not re.search(r'<img|<script|href="javascript', reply.text), url


def test_a_job_log_is_behind_a_link_that_needs_no_token_and_lapses(github, repo, bot, browser):
    job = repo.checks.add_run(repo.sha("main"), "test", "failure", log="boom\n")
    link = bot.get(f"~/actions/jobs/{job.id}/logs").headers["location"]
    assert browser.get(link).text == "boom\n"
    github.clock.advance(61)
    assert browser.get(link).status_code == 404
