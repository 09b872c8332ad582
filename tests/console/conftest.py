import contextlib

import pytest

from tests.support.agent_fixtures import agent, no_bot, person  # noqa: F401
from tests.support.console import Visitor, chromium


# Playwright keeps an event loop running, which async tests can't share. So the browser ends when a runner
# leaves this folder, which the `__init__.py` here makes a package.
@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Each page has cookies of its own. No script may fail, break the content policy or leave loopback."""
    contexts, faults = [], []

    def make(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        return page

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def visit():
    with contextlib.ExitStack() as visitors:
        yield lambda stack: visitors.enter_context(contextlib.closing(Visitor(stack)))
