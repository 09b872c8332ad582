"""From a server without credentials to a reviewed pull request."""

import json
import os
import pty
import re
import stat
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from pullgate_service.console.pages.setup import is_public
from tests.support.console import field, violations
from tests.support.pulls import EVAL
from tests.support.stack import app_settings, wait_for


@pytest.fixture
def start_bare(start_stack, own_github):
    def start(**settings):
        stack = start_stack(**dict.fromkeys([*app_settings(own_github), "poll_interval"]) | settings)
        stack.link = httpx.URL(wait_for(lambda: re.search(r"http\S+/setup\S+", stack.log))[0])
        return stack

    return start


def saved(stack):
    return json.loads((stack.data_dir / "settings.json").read_text())["settings"]


def register(visitor, stack):
    """Through GitHub's page; gives the manifest, and the path that GitHub sends the browser back to."""
    handover = visitor.post("/setup", data={"token": stack.link.params["token"]})
    manifest = field(handover, "manifest")
    form = visitor.post(re.search(r'action="([^"]+)"', handover.text)[1], data={"manifest": manifest})
    fields = {name: field(form, name) for name in ("draft", "name")}
    back = visitor.post(f"{stack.github.web_url}/settings/apps", data=fields, follow_redirects=False)
    return json.loads(manifest), httpx.URL(back.headers["location"]).raw_path.decode().removeprefix("/gate")


def test_a_laptop_registers_an_organisations_app_and_reviews_without_a_restart(start_bare, page):
    stack = start_bare()
    repo = stack.github.create_repository("acme/shop", install=False)
    assert "/login?token" not in stack.log
    page.goto(str(stack.link))
    assert violations(page) == []
    expect(page.get_by_role("main")).to_contain_text("the App gets no webhook")
    page.get_by_label("Organisation").fill("acme")
    page.get_by_role("button", name="Register the App").click()
    page.get_by_role("button", name="Create GitHub App for acme").click()
    page.get_by_role("link", name="Install on GitHub").click()
    page.get_by_role("button", name="Install on acme").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Pullgate acme is installed")

    app = stack.github.apps[-1]
    assert (app.public, app.hook_url, app.callback_urls) == (False, None, [f"{stack.url}/login/callback"])
    assert (saved(stack)["poll_interval"], "webhook_secret" in saved(stack)) == ("60", False)
    assert stat.S_IMODE((stack.data_dir / "settings.json").stat().st_mode) == 0o600
    assert page.goto(str(stack.link)).status == 403

    pull = repo.open_pull("feature", {"app.py": EVAL})
    app.hook_url, app.webhook_secret = f"{stack.url}/webhook", "chosen later"
    page.goto(f"{stack.url}/settings")
    page.get_by_text("Replace credentials").click()
    page.get_by_label("Webhook secret").fill(app.webhook_secret)
    page.get_by_role("button", name="Replace").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    app.events = ["pull_request"]
    pull.push({"more.txt": "more\n"})
    assert stack.github.wait_until(pull.status, 60).creator.login == app.bot.login


def test_only_the_links_holder_sets_up_and_once_even_with_two_services(start_bare, visit):
    first = start_bare(worker=False, public_url="https://example.com/gate")
    socket = first.redis.connection_pool.connection_kwargs["path"]
    second = start_bare(worker=False, redis_url=f"unix://{socket}")
    visitor = visit(first)
    for path in ("/setup", "/setup?token=guess", "/setup/callback?code=a&state=guess"):
        assert visitor.get(path).status_code == 403
    assert visitor.post("/setup", data={"token": "guess"}).status_code == 403
    bad_name = {"token": first.link.params["token"], "organisation": "a/../b"}
    assert visitor.post("/setup", data=bad_name).status_code == 422

    (manifest, back), (_, rival) = register(visitor, first), register(visit(second), second)
    assert manifest["hook_attributes"]["url"] == "https://example.com/gate/webhook"
    first.github.faults.fail("POST /app-manifests/*", 502)
    assert "Reload this page" in visitor.get(back).text
    finished = visitor.get(back, follow_redirects=False)
    assert re.fullmatch(r"__Host-\S+ HttpOnly; .*SameSite=lax; Secure", finished.headers["set-cookie"])
    assert finished.headers["location"] == "/gate/welcome"
    app = first.github.apps[-2]
    assert (app.owner.login, saved(first)["webhook_secret"]) == ("alice", app.webhook_secret)
    assert "poll_interval" not in saved(first)

    assert [visit(second).get(path).status_code for path in (rival, second.link)] == [403, 403]
    assert visitor.get(back).status_code == 403
    assert not (second.data_dir / "settings.json").exists()


def test_serve_shows_a_sign_in_link_on_a_terminal_only(stack, visit, tmp_path):
    assert "token=" not in stack.log
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pullgate_cli", "serve", "--port", "0", "--no-worker"]
    env = stack.env | {"PULLGATE_DATA_DIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stderr=theirs) as serving, os.fdopen(ours) as terminal:
        try:
            link = next(match[0] for line in terminal if (match := re.search(r"http\S+token=\w+", line)))
            assert "Sign in as an operator" in visit(stack).get(link).text
            printed = stack.run("login-link", data_dir=tmp_path, url=None).stdout
            assert printed.partition("=")[0] == link.partition("=")[0]
        finally:
            serving.terminate()
    os.close(theirs)


@pytest.mark.parametrize("host", ["localhost:8000", "10.0.0.5", "[::1]", "laptop", "mac.local", "a.internal"])
def test_addresses_that_github_cant_reach(host):
    assert not is_public(f"http://{host}")
