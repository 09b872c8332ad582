"""After mixed events and faults, Reviews, Operations and Audit agree with the sandbox's own record."""

import itertools
import random
from collections import Counter

from playwright.sync_api import expect

from pullgate.discipline.gate import LEDGER_PATHS
from tests.support.agents import KeyHolder
from tests.support.console import sign_in_as_operator
from tests.support.pulls import CONFLICT
from tests.support.reports import charted_verdicts, figure, listed_reviews

SEED = 14


class Scene:
    """People, an agent and faults at work on two repositories."""

    def __init__(self, stack):
        self.stack, self.github = stack, stack.github
        self.random = random.Random(SEED)
        self.numbers = itertools.count(1)
        self.repos = []
        for name in ("acme/shop", "acme/site"):
            self.add_repository(name)
        self.agent = KeyHolder(stack, "acme/*", name="coder")
        self.person = KeyHolder(stack, role="admin", name="carol")
        self.pulls, self.commands, self.undone_requests = [], [], []
        self.heads = set()

    def add_repository(self, name, files=None):
        self.repos.append(self.github.create_repository(name, files))
        self.repos[-1].grant("alice", "write")
        return self.repos[-1]

    def play(self, event, fault=None):
        if fault:
            fault(self.github.faults)
        event()
        self.stack.settle()
        self.github.faults.clear()
        self.heads |= {(pull.repository, pull.head_sha) for pull in self.pulls}

    def some_pull(self, state=None):
        open_pulls = [pull for pull in self.pulls if pull.state == "open"]
        return self.random.choice([pull for pull in open_pulls if state in (None, pull.status().state)])

    def open(self, text="fine = 1\n"):
        name = f"change_{next(self.numbers)}"
        self.pulls.append(self.random.choice(self.repos[:2]).open_pull(name, {f"{name}.txt": text}))

    def open_blocked(self):
        self.open(CONFLICT)

    def push(self):
        self.some_pull().push(
            {f"more_{next(self.numbers)}.txt": self.random.choice(["fine = 2\n", CONFLICT])}
        )

    def command(self, pull, verb):
        pull.comment(f"/pullgate {verb} Needed", user="alice")
        self.commands.append((f"command.{verb}", f"{pull.repository.full_name}#{pull.number}"))

    def override(self):
        self.command(self.some_pull("failure"), "override")

    def review_again(self):
        self.command(self.some_pull(), "review")

    def label(self):
        self.some_pull().add_label(f"label-{next(self.numbers)}")

    def redeliver(self):
        self.github.webhooks.redeliver(self.random.choice(self.github.webhooks.deliveries))

    def merge(self):
        self.some_pull("success").merge()

    def close_and_reopen(self):
        pull = self.some_pull()
        pull.close()
        self.stack.settle()
        pull.reopen()

    def ask(self):
        repo = self.random.choice(self.repos[:2]).full_name
        return self.agent.result("issue_open", repo=repo, title=f"Issue {next(self.numbers)}")

    def write(self):
        self.person.approve(self.ask())

    def leave_undone(self, outcome):
        request = self.ask()
        if outcome == "Denied":
            self.person.decide(request, "deny", reason="No")
        elif outcome == "Failed":
            self.github.faults.fail("POST */issues", 422)
            self.person.approve(request, expect="failed")
        self.undone_requests.append((request["title"], outcome))


PASSING_FAULTS = [
    None,
    lambda faults: faults.fail("GRAPHQL", 502),
    lambda faults: faults.fail("POST */statuses/*", 502),
    lambda faults: faults.store_then_fail("POST */statuses/*"),
    lambda faults: faults.fail("POST */reviews", 502),
    lambda faults: faults.disconnect("READ"),
]


def outage(faults):
    faults.fail("GRAPHQL", 502, times=None)


def wait_for_a_ledger_check(scene, folder):
    def ledger_after(*commands):
        for words in commands:
            assert scene.stack.run("feature", *words, cwd=folder).returncode == 0
        return {path: (folder / path).read_bytes() for path in LEDGER_PATHS}

    started = ledger_after(["add", "cart", "A cart", "--check", "tests"], ["start", "cart"])
    claimed = ledger_after(["verify", "cart", "--evidence", "It works for me"])
    pull = scene.add_repository("acme/ledger", started).open_pull("claim", claimed)
    scene.play(lambda: scene.pulls.append(pull))
    for label in ("one", "two"):
        scene.play(lambda label=label: pull.add_label(label))


def verdict_of(status):
    if status.description.startswith("Overridden"):
        return "Overridden"
    if status.description.startswith("Review skipped"):
        return "Skipped"
    return {"success": "Success", "failure": "Needs changes", "error": "Error", "pending": "Waiting"}[
        status.state
    ]


def posted_verdicts(scene):
    """Count the finished statuses on every head, except those that only repeat one with a new link."""
    counts = Counter()
    for repo, head in scene.heads:
        finished = [status for status in repo.checks.statuses(head) if status.state != "pending"]
        for _, repeats in itertools.groupby(finished, lambda status: (status.state, status.description)):
            counts[verdict_of(next(repeats))] += 1
    return counts


def check_reviews(page, scene):
    for view in ("open", "closed"):
        pulls = [pull for pull in scene.pulls if pull.state == view]
        expected = [
            (f"{pull.repository.full_name}#{pull.number}", verdict_of(pull.status())) for pull in pulls
        ]
        page.goto(f"{scene.stack.url}/reviews?view={view}")
        assert sorted(listed_reviews(page)) == sorted(expected) != []
        counts = [f"{name} {count}" for name, count in Counter(verdict for _, verdict in expected).items()]
        shown = page.get_by_role("navigation", name="Verdicts").get_by_role("link").all_text_contents()
        assert sorted(shown) == sorted([*counts, f"Any verdict {len(pulls)}"])


def check_operations(page, scene):
    page.goto(f"{scene.stack.url}/operations")
    posted = posted_verdicts(scene)
    assert charted_verdicts(page) == posted
    assert {"Success", "Needs changes", "Error", "Overridden"} <= posted.keys()
    failed = sum(pull.status().state == "error" for pull in scene.pulls if pull.state == "open")
    for label, count in (("Live worker", 0), ("Running", 0), ("Held back", failed), ("Failed job", failed)):
        expect(figure(page, label).locator("b")).to_have_text(str(count))
    decided = len(written_issues(scene)) + sum(outcome != "Pending" for _, outcome in scene.undone_requests)
    waits = page.locator("section", has_text="Time to decision").locator("dd").all_text_contents()
    assert sum(map(int, waits)) == decided


def written_issues(scene):
    return [issue for repo in scene.repos for issue in repo.issues.values() if "/issues/" in issue.html_url]


def check_audit(page, scene):
    page.goto(f"{scene.stack.url}/audit?actor=coder&event=request")
    shown = []
    for row in page.locator("tbody tr").all():
        links = [link.get_attribute("href") for link in row.get_by_role("link", name="View on GitHub").all()]
        outcome = row.locator(".tag").inner_text()
        assert ("by carol" in row.inner_text()) == (outcome != "Pending")
        shown.append((row.locator("b").inner_text(), outcome, links))
    done = [(f"Open issue: {issue.title}", "Done", [issue.html_url]) for issue in written_issues(scene)]
    assert sorted(shown) == sorted(done + [(title, outcome, []) for title, outcome in scene.undone_requests])

    page.goto(f"{scene.stack.url}/audit?event=command")
    commands = zip(*(page.locator(f"tbody {part}").all_inner_texts() for part in (".tag", "b")), strict=True)
    assert sorted(commands) == sorted(scene.commands)


def test_every_count_and_state_agrees_with_github(start_stack, page, tmp_path):
    stack = start_stack(worker=False)
    worker, scene = stack.spawn("worker"), Scene(stack)
    for event in [scene.open, scene.open_blocked] * 3:
        scene.play(event, scene.random.choice(PASSING_FAULTS))
    scene.play(scene.open_blocked, outage)
    scene.play(scene.pulls[-1].close)
    scene.play(scene.merge)
    events = [
        scene.push,
        scene.label,
        scene.redeliver,
        scene.review_again,
        scene.close_and_reopen,
        scene.write,
    ]
    for event, fault in zip(scene.random.sample(events, len(events)), PASSING_FAULTS, strict=True):
        scene.play(event, None if event == scene.write else fault)
    scene.play(scene.override)
    scene.play(scene.write, lambda faults: faults.store_then_fail("POST */issues"))
    for outcome in ("Denied", "Failed", "Pending"):
        scene.leave_undone(outcome)

    # This worker dies after GitHub has stored a status, and before it hears so.
    stored = stack.github.faults.gate("POST */statuses/*", after_effect=True)
    scene.open()
    stored.wait()
    worker.kill()
    worker = stack.spawn("worker")
    scene.play(stored.release)

    scene.play(scene.push, outage)
    wait_for_a_ledger_check(scene, tmp_path)
    worker.stop()
    sign_in_as_operator(page, stack)
    check_reviews(page, scene)
    check_operations(page, scene)
    check_audit(page, scene)
