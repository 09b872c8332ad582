import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa


def post_status(client, repo):
    return client.post(f"/repos/{repo.full_name}/statuses/{repo.sha('main')}", json={"state": "success"})


@pytest.mark.parametrize(
    ("skew", "message"), [(-61 - 5, "Issued at"), (-60 + 5, None), (500, None), (545, "future time")]
)
def test_a_jwt_is_judged_by_githubs_clock(github, as_app, skew, message):
    github.clock.skew = skew
    reply = as_app().get("/app")
    assert (reply.status_code, (message or "pullgate") in reply.text) == (401 if message else 200, True)


def test_a_jwt_needs_the_key_an_issuer_and_a_short_life(github, as_app):
    assert as_app(rsa.generate_private_key(65537, 2048)).get("/app").status_code == 401
    assert "too far in the future" in as_app(exp=int(time.time()) + 700).get("/app").text
    assert as_app(iss=str(github.app.id)).get("/app").status_code == 200
    github.switches.client_id_as_issuer = False
    assert "must be an Integer" in as_app().get("/app").text


def test_a_narrowed_token_reaches_no_further(github, repo, as_app, connect):
    other, foreign = github.create_repository("acme/other"), github.create_repository("rival/app")
    mint = f"/app/installations/{repo.installation.id}/access_tokens"
    asked = {"repository_ids": [repo.id], "permissions": {"contents": "read"}}
    narrow = connect(as_app().ok("POST", mint, asked)["token"])
    assert narrow.get("~/contents/app.py").status_code == 200
    refused = post_status(narrow, repo)
    assert (refused.status_code, refused.headers["x-accepted-github-permissions"]) == (403, "statuses=write")
    assert post_status(narrow, other).status_code == 404
    assert as_app().post(mint, json={"repository_ids": [foreign.id]}).status_code == 422
    assert as_app().post(mint, json={"permissions": {"actions": "write"}}).status_code == 422
    assert (len(github.requests.mints), len(github.requests.writes)) == (3, 2)


def test_a_token_belongs_to_one_installation(github, bot):
    hidden, public = (
        github.create_repository("rival/app"),
        github.create_repository("rival/lib", private=False),
    )
    assert [bot.get(f"/repos/{each.full_name}").status_code for each in (hidden, public)] == [404, 200]
    assert post_status(bot, public).status_code == 403
    assert [each["name"] for each in bot.ok("GET", "/installation/repositories")["repositories"]] == ["shop"]


def test_tokens_end_with_time_suspension_and_removal(github, repo, bot, as_app, connect):
    installation = repo.installation
    mint = f"/app/installations/{installation.id}/access_tokens"
    installation.suspend()
    assert (bot.get("~").status_code, as_app().post(mint).status_code) == (403, 403)
    installation.unsuspend()
    assert bot.get("~").status_code == 200
    github.expire_tokens()
    assert bot.get("~").status_code == 401
    fresh = connect(as_app().ok("POST", mint)["token"])
    installation.uninstall()
    assert (fresh.get("~").status_code, as_app().post(mint).status_code) == (401, 404)


@pytest.mark.parametrize(
    ("role", "level", "status"), [("none", "none", 404), ("triage", "read", 403), ("maintain", "write", 201)]
)
def test_a_person_can_do_what_their_role_allows(github, repo, bot, connect, role, level, status):
    repo.grant("bob", role)
    assert bot.ok("GET", "~/collaborators/bob/permission")["permission"] == level
    assert post_status(connect(github.personal_token("bob")), repo).status_code == status


def test_the_actions_token(github, repo, connect):
    writer, reader = (connect(github.actions_token(repo, read_only=each)) for each in (False, True))
    assert post_status(writer, repo).json()["creator"]["login"] == "github-actions[bot]"
    assert [
        each.status_code for each in (post_status(reader, repo), reader.get("~"), writer.get("/user"))
    ] == [403, 200, 403]


def test_bad_requests(github, repo, bot, connect, as_app):
    assert connect("nonsense").get("~").status_code == 401
    assert (connect().get("~").status_code, as_app().get("~").status_code, bot.get("/app").status_code) == (
        404,
        401,
        401,
    )
    assert bot.get("~", headers={"user-agent": ""}).status_code == 403
    assert bot.get("~", headers={"x-github-api-version": "2000-01-01"}).status_code == 400
    assert bot.post("~/issues", content="{").status_code == 400
    assert bot.get("~/stargazers").json()["status"] == "404"
    assert [request.path for request in github.requests.unknown] == ["/repos/acme/shop/stargazers"]


def test_a_renamed_repository_redirects_to_its_id(github, repo, bot):
    repo.rename("store")
    read, write = bot.get("~/pulls?state=all"), bot.post("~/issues", json={"title": "t"})
    assert (read.status_code, write.status_code) == (301, 307)
    assert read.headers["location"] == f"{github.api_url}/repositories/{repo.id}/pulls?state=all"
    assert bot.post("~/issues", json={"title": "t"}, follow_redirects=True).status_code == 201


def test_an_etag_holds_for_one_token_and_costs_no_quota(github, repo, pull, bot, connect):
    first = bot.get("~/pulls")
    again = {"if-none-match": first.headers["etag"]}
    same = bot.get("~/pulls", headers=again)
    assert (same.status_code, same.headers["x-ratelimit-remaining"]) == (
        304,
        first.headers["x-ratelimit-remaining"],
    )
    assert (
        connect(github.installation_token(repo.installation)).get("~/pulls", headers=again).status_code == 200
    )
    pull.add_label("new")
    assert bot.get("~/pulls", headers=again).status_code == 200
