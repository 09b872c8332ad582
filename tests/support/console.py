"""People at the console, with a real browser or with plain HTTP."""

import contextlib
import html
import re
import shutil

import httpx
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from pullgate_service.console.links import login_link
from tests.support.agents import in_store

# The headless shell has no windows to draw, and so costs much less than the whole browser.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--disable-software-rasterizer",
]
# By default, most pages and each of these services would get a process of their own.
_FEWER_PROCESSES = [
    "--disable-site-isolation-trials",
    "--process-per-site",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
]
# Chromium would load its address bar as two web pages for each window, which costs more than most tests.
# The option replaces Playwright's own, so the second line repeats what matters of that.
_UNUSED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    "DialMediaRouteProvider,MediaRouter,OptimizationHints,Translate,HttpsUpgrades,PaintHolding,RenderDocument,"
    "ProactivelySwapBrowsingInstance"
)


@contextlib.contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*_OFFLINE, *_FEWER_PROCESSES, f"--disable-features={_UNUSED}"]
        )


def violations(page):
    """What axe finds, as (impact, rule, markup). Its whole report takes longer to hand over than to make."""
    if not page.evaluate("'axe' in window"):
        page.context.new_cdp_session(page).send("Runtime.evaluate", {"expression": AXE_SCRIPT})
    return page.evaluate("""async () => {
        // A card's buttons are dimmed for its first second, and axe must not see them in between.
        const isDimmed = () => document.querySelector('.decide button[aria-disabled="true"]')
            || document.getAnimations().some((each) => each.animationName === "not-yet");
        for (let waited = 0; isDimmed() && waited < 3000; waited += 50) {
            await new Promise((resolve) => setTimeout(resolve, 50));
        }
        const { violations } = await axe.run({ resultTypes: ["violations"], selectors: false });
        return violations.map((each) => [each.impact, each.id, each.nodes[0].html]);
    }""")


def allow_sign_in(stack):
    stack.github.app.callback_urls = [f"{stack.url}/login/callback"]


def sign_in(page, stack, login, url=None):
    """Sign in with the page's cookies but without drawing the pages on the way, and open `url`."""
    stack.github.user(login)
    allow_sign_in(stack)
    page.request.post(page.request.get(f"{stack.url}/login/github").url, form={"login": login})
    page.goto(url or stack.url)
    assert "Sign out" in page.locator("body > header").text_content()
    return page


def click_through_sign_in(page, stack, login, url=None):
    """Open `url` as a stranger, and sign in as a person does."""
    stack.github.user(login)
    allow_sign_in(stack)
    page.goto(url or stack.url)
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_role("button", name=f"Continue as {login}", exact=True).click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def sign_in_as_operator(page, stack):
    page.goto(in_store(stack, login_link))
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def field(response, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


def words(response):
    """The text of a page, without its markup."""
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


class Visitor(httpx.Client):
    """A browser without scripts."""

    def __init__(self, stack):
        super().__init__(base_url=stack.url, follow_redirects=True, timeout=60, verify=False)
        self.stack = stack

    def as_user(self, login):
        allow_sign_in(self.stack)
        self.post(self.get("/login/github").url, data={"login": login})
        return self

    def with_key(self, holder):
        self.post("/login", data={"key": holder.secret})
        return self

    def as_operator(self):
        self.post("/login", data={"token": httpx.URL(in_store(self.stack, login_link)).params["token"]})
        return self

    @property
    def is_signed_in(self):
        return self.get("/").url.path == "/"

    def form_token(self):
        return field(self.get("/"), "csrf")

    def send_form(self, path, /, **fields):
        return self.post(path, data={"csrf": self.form_token(), **fields})

    def decide(self, approval, decision="approve", **fields):
        fields = {"digest": approval["digest"], "decision": decision} | fields
        return self.send_form(f"/approvals/{approval['id']}", **fields)
