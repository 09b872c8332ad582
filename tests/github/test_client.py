"""The GitHub client and its credentials, against the sandbox."""

import asyncio
import base64
import os

import pytest

from pullgate.github.app_key import load_private_key
from pullgate.github.connector import Connector
from pullgate.github.credentials import CredentialError
from pullgate.github.errors import NotInstalled, OutcomeUnknown, RateLimited, Refused, Unavailable
from pullgate.github.names import BadName, Repo, parse_pull
from pullgate.settings import Settings
from tests.support.stack import free_port

SHOP = Repo("acme", "shop")
STATUS = {"state": "success"}


@pytest.fixture
def github(own_github):
    own_github.create_repository("acme/shop").grant("alice")
    return own_github


def connect(github, environ=None, unattended=False, **settings):
    app = {"app_id": str(github.app.id), "private_key": github.app.private_key}
    settings = app | {"github_api_url": github.api_url, "retry_base": 0.01} | settings
    return Connector(Settings(**settings), unattended=unattended, environ=environ or {})


async def status_path(client):
    return SHOP.path("/statuses/{sha}", sha=(await client.get(SHOP.path("/branches/main")))["commit"]["sha"])


@pytest.mark.parametrize("skew", [-110, -60, 60, 110])
async def test_a_clock_that_is_off_still_authenticates_with_one_token_for_all(github, skew):
    github.clock.skew = skew
    async with connect(github) as connector:
        clients = [await connector.for_repo(SHOP) for _ in range(10)]
        replies = await asyncio.gather(*(client.get(SHOP.path()) for client in clients))
    assert ({reply["name"] for reply in replies}, len(github.requests.mints)) == ({"shop"}, 1)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize("fault", ["fail", "disconnect", "delay"])
async def test_a_read_is_retried_and_a_write_is_not(github, fault, method):
    arguments = [2] if fault == "delay" else []
    async with connect(github, request_timeout=0.5) as connector:
        client = await connector.for_repo(SHOP)
        getattr(github.faults, fault)("GET */branches/*", *arguments)
        path = await status_path(client)
        struck = getattr(github.faults, fault)(f"{method} */statuses/*", *arguments, times=None)
        with pytest.raises(OutcomeUnknown):
            await client.write(method, path, STATUS)
    assert struck.hits == 1


async def test_a_write_that_never_left_is_known_not_to_have_happened(github):
    async with connect(github, github_api_url=f"http://127.0.0.1:{free_port()}") as connector:
        with pytest.raises(Unavailable):
            await connector.with_token("token").write("POST", "/anything", {})


@pytest.mark.parametrize(
    ("form", "least"),
    [("primary", 500), ("secondary_429", 500), ("secondary_without_retry_after", 60), ("too_quickly", 60)],
)
async def test_a_long_rate_limit_is_raised_with_its_wait(github, form, least):
    async with connect(github, retry_max_wait=5) as connector:
        client = await connector.for_repo(SHOP)
        path = await status_path(client)
        github.faults.rate_limit("POST */statuses/*", form, seconds=600)
        with pytest.raises(RateLimited) as limit:
            await client.write("POST", path, STATUS)
    assert least <= limit.value.wait <= 602


async def test_pages_are_followed_also_after_a_rename(github):
    repo = github.create_repository("acme/old")
    for n in range(5):
        repo.open_issue(f"Issue {n}", "")
    async with connect(github) as connector:
        client = await connector.for_repo(SHOP)
        repo.rename("new")
        assert len([each async for each in client.pages("/repos/acme/old/issues?per_page=2")]) == 5
        assert (client.quota.resource, client.quota.remaining > 0) == ("core", True)
        with pytest.raises(Refused, match="led away"):
            await client.get(f"http://127.0.0.1:{free_port()}/api/v3/repos")


async def test_a_personal_token_is_the_fallback_for_people_but_never_for_a_server(github):
    github.create_repository("other/thing", install=False).grant("alice")
    environ, other = {"GITHUB_TOKEN": github.personal_token("alice")}, Repo("other", "thing")
    async with connect(github, environ) as connector:
        assert (await connector.for_repo(SHOP)).installation
        assert (await (await connector.for_repo(other)).get("/user"))["login"] == "alice"
    async with connect(github, environ, unattended=True) as connector:
        with pytest.raises(NotInstalled, match="ALLOWED_OWNERS"):
            await connector.for_repo(other)


async def test_the_github_cli_is_asked_for_the_configured_host(github, tmp_path, monkeypatch):
    host = github.web_url.removeprefix("http://")
    script = (
        f'#!/bin/sh\n[ "$*" = "auth token --hostname {host}" ] && echo {github.personal_token("alice")}\n'
    )
    (tmp_path / "gh").write_text(script)
    (tmp_path / "gh").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    async with connect(github, token_source="gh") as connector:
        assert (await (await connector.for_repo(SHOP)).get("/user"))["login"] == "alice"


@pytest.mark.parametrize("api", ["http://LOCALHOST:{}/api/v3", "http://127.0.0.1:0{}/api/v3"])
async def test_the_api_url_may_be_spelt_in_any_valid_way(github, api):
    async with connect(github, github_api_url=api.format(github.web_url.rpartition(":")[2])) as connector:
        client = await connector.for_repo(SHOP)
        assert (await client.graphql("{ viewer { login } }", {}))["viewer"]["login"] == "pullgate[bot]"


@pytest.mark.parametrize(
    "saved",
    [
        lambda pem: pem.replace("\n", "\\n"),
        lambda pem: "\ufeff" + pem.replace("\n", "\r\n"),
        lambda pem: base64.encodebytes(pem.encode()).decode(),
        lambda pem: f'"{pem}"\n\n',
        lambda pem: pem.replace("\n", " "),
    ],
    ids=["literal newlines", "BOM and CRLF", "base64", "quoted", "on one line"],
)
def test_a_key_works_as_people_save_it(github, tmp_path, saved):
    (tmp_path / "key").write_bytes(saved(github.app.private_key).encode())
    expected = load_private_key(Settings(private_key=github.app.private_key)).private_numbers()
    assert load_private_key(Settings(private_key_file=str(tmp_path / "key"))).private_numbers() == expected


def test_a_bad_key_is_named_and_not_shown(github):
    with pytest.raises(CredentialError, match="PULLGATE_PRIVATE_KEY does not hold") as error:
        load_private_key(Settings(private_key=github.app.private_key[:400]))
    assert github.app.private_key[40:60] not in str(error.value)


@pytest.mark.parametrize(
    ("api", "graphql", "web"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com"),
        (
            "https://api.corp.example/api/v3",
            "https://api.corp.example/api/graphql",
            "https://api.corp.example",
        ),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com"),
    ],
)
def test_the_other_urls_follow_from_the_api_url(api, graphql, web):
    assert (Settings(github_api_url=api).graphql_url, Settings(github_api_url=api).web_url) == (graphql, web)


def test_names_stay_inside_their_path():
    assert (
        SHOP.path("/contents{/path*}", path=["{x}", "a#b?"]) == "/repos/acme/shop/contents/%7Bx%7D/a%23b%3F"
    )
    with pytest.raises(BadName):
        SHOP.path("/contents{/path*}", path=["..", "other"])
    for name in ("acme/..", "acme/a/b", "acme/a?b", "acme"):
        with pytest.raises(BadName):
            Repo.parse(name)


def test_a_pull_request_can_be_named_in_four_ways_but_not_on_another_host():
    web = "https://github.com"
    forms = ["12", "#12", "acme/shop#12", f"{web}/acme/shop/pull/12/files"]
    assert [parse_pull(form, web) for form in forms] == [(None, 12), (None, 12), (SHOP, 12), (SHOP, 12)]
    with pytest.raises(BadName):
        parse_pull("https://github.com.example/acme/shop/pull/12", web)
    remotes = ["git@github.com:acme/shop.git", f"{web}/acme/shop/", "ssh://git@host:22/acme/shop.git\n"]
    assert {Repo.of_remote(remote) for remote in remotes} == {SHOP}
