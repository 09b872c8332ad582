"""The Reviews page shows each pull request's verdict as GitHub does, and its buttons do what they say."""

import re
import time

from playwright.sync_api import expect

from pullgate.github.pull import Gate
from pullgate.queue.jobs import Job
from pullgate.review.store.posted_reviews import PostedReview, PostedStatus
from pullgate.review.store.review_history import ReviewHistory
from pullgate.review.store.review_jobs import RepoRef, ReviewTarget
from tests.support.agents import KeyHolder, in_store
from tests.support.console import sign_in, sign_in_as_operator
from tests.support.pulls import CONFLICT, reviewed, summary_of
from tests.support.reports import listed_reviews

CLEAN = {"notes.txt": "fine\n"}


def open_reviews(page, stack, repo):
    return sign_in(page, stack, "bob", f"{stack.url}/reviews?repo={repo.full_name}")


def store_reviews(stack, repo, numbers, is_open=True):
    """Record many verdicts without the cost of reviewing."""

    async def store(runtime):
        for number in numbers:
            review = PostedReview(
                target=ReviewTarget(RepoRef(repo.full_name, repo.id), number),
                title="A clean change",
                url="",
                is_open=is_open,
                status=PostedStatus("0" * 40, Gate(state="success", description=""), time.time()),
                checked_at=time.time(),
            )
            await ReviewHistory(runtime).update(review.target, review.following)

    in_store(stack, store)


def test_a_row_follows_its_pull_request_and_links_to_the_findings(stack, repo, page):
    pull = reviewed(stack, repo, {"my app.txt": CONFLICT})
    open_reviews(page, stack, repo)
    assert listed_reviews(page) == [(f"{repo.full_name}#1", "Needs changes")]
    page.locator("summary.row").click()
    assert [link.get_attribute("href") for link in page.locator("details a").all()] == [
        f"{repo.html_url}/blob/{pull.head_sha}/my%20app.txt?plain=1#L1",
        pull.html_url,
        summary_of(pull).html_url,
    ]

    pull.comment("/pullgate override It is a calculator", user="bob")
    expect(page.locator("summary .tag")).to_have_text(["Overridden"])
    expect(page.get_by_text("Overridden by bob: It is a calculator")).to_be_visible()
    pull.merge()
    expect(page.get_by_text("No open pull requests")).to_be_visible()


def test_blocked_pull_requests_stay_first_among_many_and_can_be_searched_for(stack, repo, page):
    reviewed(stack, repo, {"app.txt": CONFLICT}, title="Old and blocked")
    repo.grant("reader", "write")
    store_reviews(stack, repo, range(100, 170), is_open=False)
    store_reviews(stack, repo, range(10, 70))
    sign_in(page, stack, "reader", f"{stack.url}/reviews")
    first_page = listed_reviews(page)
    assert first_page[0] == (f"{repo.full_name}#1", "Needs changes")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("51 to 61 of 61")).to_be_visible()
    assert len({*first_page, *listed_reviews(page)}) == 61

    for words, number in (("BLOCKED old", 1), ("#1", 1), (f"{repo.name}#12", 12)):
        page.get_by_label("Search").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert [name for name, _ in listed_reviews(page)] == [f"{repo.full_name}#{number}"]
    page.goto(f"{stack.url}/reviews?view=closed")
    expect(page.get_by_role("link", name="Success 50")).to_be_visible()


def test_a_blocked_pull_request_outlasts_a_busy_one_and_many_repositories(start_stack, own_github, page):
    stack, repo = start_stack(max_review_records=2), own_github.create_repository("acme/shop")
    reviewed(stack, repo, {"app.txt": CONFLICT})
    busy = reviewed(stack, repo, CLEAN, branch="busy")
    for number in range(2):
        busy.push({"notes.txt": f"{number}\n"})
        stack.settle()
    for number in range(20):
        own_github.create_repository(f"acme/other-{number}").open_pull("feature", CLEAN)
    stack.settle()
    sign_in_as_operator(page, stack).goto(f"{stack.url}/reviews")
    listed = listed_reviews(page)
    assert (listed[0], len(listed)) == (("acme/shop#1", "Needs changes"), 22)


def test_a_key_for_a_reused_name_sees_only_the_new_repository(stack, repo, visit):
    name = repo.full_name
    reviewed(stack, repo, CLEAN, title="Private work")
    repo.rename(f"{repo.name}-private")
    reviewed(stack, stack.github.create_repository(name), CLEAN, title="Other work")
    shown = visit(stack).with_key(KeyHolder(stack, name, role="admin")).get("/reviews").text
    assert ("Other work" in shown, "Private work" in shown) == (True, False)


def test_pull_requests_that_share_a_head_show_its_one_status(stack, repo, page):
    repo.commit("release", {"release.txt": "1\n"})
    first = reviewed(stack, repo, {"app.txt": CONFLICT})
    second = repo.open_pull("feature", base="release")
    stack.settle()
    first.comment("/pullgate override Needed", user="bob")
    stack.settle()
    second.comment("/pullgate override Needed", user="bob")
    stack.settle()
    assert first.status().state == "success"
    assert [verdict for _, verdict in listed_reviews(open_reviews(page, stack, repo))] == ["Overridden"] * 2


def test_a_rerun_is_queued_and_then_shows_its_result(stack, repo, page):
    reviewed(stack, repo, {"app.txt": CONFLICT})
    open_reviews(page, stack, repo).locator("summary.row").click()
    held = stack.github.faults.gate("GRAPHQL")
    page.get_by_role("button", name="Re-run").click()
    expect(page.get_by_text("Queued. The result appears here")).to_be_visible()
    held.release()
    expect(page.get_by_text("#1 was reviewed again: Needs changes")).to_be_visible()
    assert len(listed_reviews(page)) == 1


def test_a_merged_pull_request_is_not_promised_a_rerun(stack, repo, page, visit):
    pull = reviewed(stack, repo, CLEAN)
    with stack.github.webhooks.dropped():
        pull.merge()
    open_reviews(page, stack, repo).locator("summary.row").click()
    page.get_by_role("button", name="Re-run").click()
    expect(page.get_by_text("is closed or merged, so it was not reviewed")).to_be_visible()

    page.get_by_role("link", name="Closed", exact=True).click()
    page.locator("summary.row").click()
    expect(page.get_by_role("button", name="Re-run")).to_have_count(0)
    form = {"repo_id": repo.id, "target": f"{repo.id}:{pull.number}"}
    assert visit(stack).as_user("bob").send_form("/reviews/rerun", **form).status_code == 409


def test_a_retry_says_whether_it_failed_again(stack, repo, page):
    stack.github.faults.fail("GRAPHQL", 502, times=None)
    reviewed(stack, repo, CLEAN)
    assert listed_reviews(open_reviews(page, stack, repo)) == [(f"{repo.full_name}#1", "Error")]
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("The job failed.")).to_be_visible()
    stack.settle()
    stack.github.faults.clear()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("#1 was reviewed again: Success")).to_be_visible()
    expect(page.get_by_text("failed job")).to_have_count(0)


def test_a_write_that_failed_offers_no_retry(stack, repo, agent, person, page, visit):
    asked = agent.result("issue_open", title="Never opened")
    stack.github.faults.fail("POST */issues", 422)
    person.approve(asked, expect="failed")
    stack.settle()
    # A write's job is set aside only after a long outage, which would take too long to play out.
    write = Job(kind="write", name=asked["id"], argument=asked["id"])
    in_store(stack, lambda runtime: runtime.queue.set_aside(write, "GitHub is unavailable."))
    assert (
        visit(stack).as_operator().send_form("/reviews/retry", job=f"write:{asked['id']}").status_code == 409
    )

    job = open_reviews(page, stack, repo).locator("li", has_text="Never opened")
    expect(job).to_contain_text("The request has ended, so it is not sent again.")
    expect(job.get_by_role("button")).to_have_text(["Clear"])
    job.get_by_role("button").click()
    expect(job).to_have_count(0)
    assert not repo.issues


def test_an_operator_clears_the_failed_job_of_a_deleted_repository(start_stack, own_github, page):
    stack, repo = start_stack(operators="olga"), own_github.create_repository("acme/shop")
    stack.settle()
    own_github.faults.fail("GRAPHQL", 502, times=None)
    reviewed(stack, repo, CLEAN)
    own_github.faults.clear()
    repo.delete()
    sign_in(page, stack, "olga", f"{stack.url}/reviews")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_text("failed job")).to_have_count(0)
    page.goto(f"{stack.url}/operations")
    expect(page.get_by_role("link", name=re.compile("^0 Failed jobs"))).to_be_visible()
