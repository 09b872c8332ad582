"""The Operations page says when work is behind and why, and keeps itself up to date."""

from playwright.sync_api import expect

from tests.support.console import sign_in_as_operator
from tests.support.reports import figure


def open_operations(page, stack):
    sign_in_as_operator(page, stack).goto(f"{stack.url}/operations")


def expect_count(page, label, count):
    expect(figure(page, label).locator("b")).to_have_text(str(count))


def test_the_page_follows_workers_that_stop_and_die(start_stack, own_github, page):
    stack, repo = start_stack(worker=False), own_github.create_repository("acme/shop")
    stopped, killed = stack.spawn("worker"), stack.spawn("worker")
    open_operations(page, stack)
    expect_count(page, "Live worker", 2)
    expect(page.get_by_text("Nothing is behind")).to_be_visible()
    own_github.requests.clear()
    stopped.stop()
    expect_count(page, "Live worker", 1)
    assert not own_github.requests.matching("GET /rate_limit"), "An update must not ask GitHub."

    held = own_github.faults.gate("GRAPHQL")
    repo.open_pull("feature", {"notes.txt": "fine\n"})
    held.wait()
    killed.kill()
    held.release()
    expect(page.get_by_text("1 job lost its worker")).to_be_visible()
    expect_count(page, "Running", 0)
    expect_count(page, "Live worker", 0)
    expect(page.get_by_text("Nothing is behind")).to_have_count(0)


def test_reviews_that_wait_for_a_rate_limit_are_behind(start_stack, own_github, page):
    stack, repo = start_stack(), own_github.create_repository("acme/shop")
    stack.settle()
    own_github.faults.rate_limit("GRAPHQL", "secondary", seconds=28 * 60 + 55, times=None)
    for number in range(3):
        repo.open_pull(f"feature-{number}", {"notes.txt": f"{number}\n"})
    open_operations(page, stack)
    expect_count(page, "Held back", 3)
    expect(page.get_by_text("Nothing is behind")).to_have_count(0)
    held_back = page.locator("section", has_text="Held back")
    for text in ("3 reviews", "rate limit", "in 28 minutes"):
        expect(held_back).to_contain_text(text)


def test_the_page_answers_while_github_does_not(stack, repo, visit):
    operator = visit(stack).as_operator()
    for pattern, still_shown in (("GET /app/installations", "Live worker"), ("GET /rate_limit", "acme")):
        held = stack.github.faults.gate(pattern, times=None)
        shown = operator.get("/operations", timeout=10).text
        assert "GitHub is unavailable" in shown and still_shown in shown
        held.release()
        stack.github.faults.clear()


def test_a_full_redis_is_not_a_calm_queue(start_stack, visit):
    stack = start_stack(worker=False)
    operator = visit(stack).as_operator()
    stack.redis.config_set("maxmemory", 1)
    shown = operator.get("/operations").text
    stack.redis.config_set("maxmemory", 0)
    assert "stored. Redis is out of memory." in shown
