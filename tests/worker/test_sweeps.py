"""With every webhook lost, sweeps alone keep verdicts right."""

import json

import pytest
from msgspec.structs import replace

from pullgate.review.store.review_jobs import RepoRef, ReviewTarget, review_job
from tests.support import launcher
from tests.support.actions_runner import Runner
from tests.support.agents import in_store
from tests.support.discipline import Features
from tests.support.pulls import summary_of, token_line
from tests.support.stack import QUICK, Process, app_settings, environment, wait_for

BAD = token_line("other")
CLEAN = {"app.txt": "x = 1\n"}
SETTINGS = ".github/pullgate.yml"
MONTH = 30 * 86400


@pytest.fixture
def github(own_github):
    own_github.webhooks.dropping = True
    yield own_github
    assert not own_github.requests.unknown


def repository(github, name="acme/shop", files=None):
    repo = github.create_repository(name, files)
    repo.grant("alice", "write")
    repo.grant("bob", "write")
    return repo


@pytest.fixture
def claiming(github, tmp_path):
    """A pull request whose ledger waits for the check `tests`."""
    feature = Features(tmp_path)
    feature("add", "cart", "A cart", "--check", "tests")
    repo = repository(github, files=feature.files())
    feature.finish("cart")
    return repo.open_pull("claim", feature.files())


def old_pulls(github, repo, count):
    github.clock.skew = -MONTH
    pulls = [repo.open_pull(f"old-{n}", {f"old{n}.txt": BAD}) for n in range(count)]
    github.clock.skew = 0
    return pulls


def shows(pull, state):
    return wait_for(lambda: pull.status() and pull.status().state == state)


class Poller:
    def __init__(self, github, folder):
        self.github, self.folder, self.running = github, folder, []

    def env(self, token=None, **settings):
        usual = QUICK | {"github_api_url": self.github.api_url, "data_dir": self.folder / "data"}
        if token:
            return environment(**usual | settings) | {"GITHUB_TOKEN": token}
        app = app_settings(self.github) | {"webhook_secret": None, "token_source": "app"}
        return environment(**usual | app | settings)

    def once(self, *repos, **settings):
        ran = launcher.run("poll", "--once", *repos, env=self.env(**settings))
        assert "Traceback" not in ran.stderr
        return ran

    def start(self, *repos, **settings):
        env = self.env(poll_interval=0.2, **settings)
        self.running.append(Process(["poll", *repos], env, self.folder / "poll.log"))
        return self.running[-1]

    def sweeps(self, count, repo):
        """Wait until the repository has been swept so many more times."""
        pattern = f"GET /repos/{repo.full_name}/pulls"
        wanted = len(self.github.requests.matching(pattern)) + count + 1
        wait_for(lambda: len(self.github.requests.matching(pattern)) >= wanted)

    def assert_idle(self, repo):
        """Only 304s, and nothing under the App's JWT, whose ETags last for two minutes."""
        self.sweeps(2, repo)
        self.github.requests.clear()
        self.sweeps(2, repo)
        gets = [each for each in self.github.requests if each.method == "GET"]
        assert {each.status for each in gets} - {0} == {304} and not self.github.requests.writes
        assert not [each.path for each in gets if each.path.startswith("/app")]


@pytest.fixture
def poller(github, tmp_path):
    yield (poller := Poller(github, tmp_path))
    for process in poller.running:
        assert process.stop() == 0 and "Traceback" not in process.log, process.log


def test_one_sweep_gives_each_pull_request_its_verdict_and_skips_other_owners(github, poller):
    shop, blog, foreign = (repository(github, name) for name in ("acme/shop", "acme/blog", "other/shop"))
    pulls = [repo.open_pull("bad", {"app.txt": BAD}) for repo in (shop, blog, foreign)]
    clean = shop.open_pull("clean", CLEAN)
    assert poller.once().returncode == 0
    assert [pull.status().state for pull in (*pulls[:2], clean)] == ["failure", "failure", "success"]
    assert [len(pull.review_comments) for pull in pulls] == [1, 1, 0] and not clean.comments
    assert not [each for each in github.requests if "other/" in each.path]
    github.requests.clear()
    assert poller.once(data_dir=poller.folder / "fresh").returncode == 0
    assert not github.requests.writes


def test_once_names_what_it_could_not_do_and_does_the_rest(github, poller):
    repo = repository(github)
    old, left = old_pulls(github, repo, 2), repo.open_pull("fresh", {"app.txt": BAD})
    ran = poller.once("acme/shop", "other/shop", writes_per_hour=2)
    assert [pull.status().state for pull in (*old, left)] == ["failure"] * 3
    assert not left.comments
    assert ran.returncode == 2 and "doesn't serve other" in ran.stderr
    assert f"GitHub's limits: acme/shop#{left.number}." in ran.stderr


def test_once_beside_a_service_waits_for_its_own_repositories_alone(github, poller, start_stack, claiming):
    repo = claiming.repository
    old, fresh = old_pulls(github, repo, 2), repo.open_pull("fresh", {"app.txt": BAD})
    stack = start_stack()
    elsewhere = ReviewTarget(RepoRef("acme/blog", 10**9, repo.installation.id), 1)
    in_store(stack, lambda runtime: runtime.queue.enqueue(replace(review_job(elsewhere), delay=3600)))
    ran = stack.run("poll", "--once")
    assert ran.returncode == 0, ran.stderr
    assert [pull.status().state for pull in (*old, fresh, claiming)] == ["failure"] * 3 + ["pending"]
    assert [pull for pull in (*old, fresh) if pull.review_comments] == [fresh]
    github.requests.clear()
    assert (stack.run("poll", "--once").returncode, list(github.requests.writes)) == (0, [])

    ran = poller.once("acme/shop", token=github.personal_token("bob"), data_dir=stack.data_dir)
    assert (ran.returncode, "other credentials" in ran.stderr) == (2, True)


def test_an_idle_sweep_of_100_repositories_gets_only_304s(github, poller):
    repos = [repository(github, f"acme/shop-{n}") for n in range(100)]
    pulls = [repo.open_pull("feature", {"app.txt": BAD}) for repo in repos[::10]]
    settings = {"token": github.personal_token("bob"), "allowed_owners": "acme"}
    assert poller.once(**settings).returncode == 0
    assert [len(pull.review_comments) for pull in pulls] == [1] * 10
    github.requests.clear()
    assert poller.once(**settings).returncode == 0
    assert len(github.requests.matching("GET */pulls")) == 100
    assert {(each.method, each.status) for each in github.requests} == {("GET", 304)}


def test_a_sweep_that_runs_low_on_quota_pauses_and_goes_on_where_it_was(github, poller):
    repos = [repository(github, f"acme/shop-{n}") for n in range(6)]
    github.limits.set_remaining(repos[0].installation, 200, seconds=3600)
    ran = poller.once()
    assert (ran.returncode, "GitHub's limits: a sweep" in ran.stderr) == (2, True)
    assert len(github.requests.matching("GET */pulls")) == 4

    github.requests.clear()
    held = github.faults.gate("GET /installation/repositories")
    process = Process(
        ["poll", "--once"], poller.env(data_dir=poller.folder / "second"), poller.folder / "log"
    )
    held.wait()
    github.limits.set_remaining(repos[0].installation, 200, seconds=2)
    held.release()
    assert process.popen.wait(60) == 0, process.log
    swept = sorted(each.path for each in github.requests.matching("GET */pulls"))
    assert swept == [f"/repos/{repo.full_name}/pulls" for repo in repos]


def test_the_poller_follows_labels_commands_pushes_and_settings(github, poller):
    repo = repository(github, files={SETTINGS: "review:\n  labels: [ready]\n"})
    other = repository(github, "acme/other").open_pull("feature", CLEAN)
    pull = repo.open_pull("feature", {"app.txt": BAD + token_line()})
    poller.start("acme/shop")
    shows(pull, "success")
    poller.assert_idle(repo)

    pull.add_label("ready")
    shows(pull, "failure")
    reply = pull.review_comments[0].reply("/pullgate dismiss a fixture", user="bob")
    wait_for(lambda: reply.reactions)
    assert "Dismissed" in summary_of(pull).body
    override = pull.comment("/pullgate override release day", user="bob")
    shows(pull, "success")
    override.delete()
    shows(pull, "failure")
    pull.comment("/pullgate stop", user="bob")
    shows(pull, "error")
    pull.push({"more.txt": "y = 2\n"})
    shows(pull, "failure")

    repo.commit("main", {SETTINGS: "review:\n  labels: [urgent]\n"}, "Review less")
    shows(pull, "success")
    assert not other.statuses


def test_the_owners_settings_and_a_lost_merge_group_are_noticed(github, poller):
    repo, defaults = repository(github), repository(github, "acme/.github")
    pull = repo.open_pull("feature", {"app.txt": BAD})
    repo.set_branch(f"gh-readonly-queue/main/pr-{pull.number}-{pull.head_sha}", pull.head_sha)
    group = pull.enqueue()
    poller.start()
    assert wait_for(lambda: repo.checks.status(group.head_sha)).state == "failure"
    shows(pull, "failure")
    # A branch that is only named like a merge group earns its commit nothing.
    poller.assert_idle(repo)
    assert "success" not in [each.state for each in pull.statuses]
    defaults.commit("main", {SETTINGS: "gate:\n  blocking: false\n"}, "Observe only")
    shows(pull, "success")


def test_two_pages_of_old_pull_requests_get_statuses_and_a_fresh_one_gets_comments(github, poller):
    repo = repository(github)
    old = old_pulls(github, repo, 105)
    fresh = repo.open_pull("fresh", {"app.txt": BAD})
    assert poller.once().returncode == 0
    assert {pull.status().state for pull in old} == {"failure"}
    assert [pull for pull in repo.pulls if pull.comments or pull.review_comments] == [fresh]


def test_installing_the_app_works_a_backlog_off_slowly_and_a_push_jumps_the_line(github, start_stack):
    repo = repository(github)
    old = old_pulls(github, repo, 30)
    repo.installation.suspend()
    stack = start_stack(writes_per_hour=100)
    github.webhooks.dropping = False
    repo.installation.unsuspend()
    stack.settle()
    assert [bool(pull.status()) for pull in old] == [False] * 10 + [True] * 20
    old[0].push({"more.txt": "y = 2\n"})
    stack.settle()
    assert [pull for pull in old if pull.review_comments] == [old[0]]


def test_the_service_mends_lost_events_and_a_stuck_pending(github, start_stack):
    repo = repository(github)
    stack = start_stack(poll_interval=0.2)
    pull = repo.open_pull("feature", {"app.txt": BAD})
    shows(pull, "failure")
    assert len(pull.review_comments) == 1
    repo.checks.set_status(pull.head_sha, "pullgate", "pending", "Reviewing…", user=github.app.bot.login)
    shows(pull, "failure")

    repo.set_branch("stable", "main")
    twin = repo.open_pull("feature", base="stable")
    wait_for(lambda: twin.review_comments)
    reply = pull.review_comments[0].reply("/pullgate dismiss a fixture", user="bob")
    wait_for(lambda: reply.reactions)
    assert pull.status().state == "failure"
    twin.close()
    shows(pull, "success")
    assert "attempt failed" not in stack.log


def test_a_command_that_was_ignored_during_a_suspension_is_obeyed_after_it(github, start_stack):
    repo = repository(github)
    pull = repo.open_pull("feature", {"app.txt": BAD})
    stack = start_stack()
    github.webhooks.dropping = False
    github.webhooks.send("installation", {"action": "created", "installation": {"id": repo.installation.id}})
    shows(pull, "failure")
    stack.settle()
    with github.webhooks.dropped():
        pull.comment("/pullgate override release day", user="bob")
    # The sweep sees the command, and the suspension comes before the review that it queues.
    held = github.faults.gate("GRAPHQL PullState")
    github.webhooks.send("installation", {"action": "created", "installation": {"id": repo.installation.id}})
    held.wait()
    wait_for(lambda: not stack.redis.hexists("pullgate:queue:lanes", f"sweep:{repo.installation.id}"))
    repo.installation.suspend()
    held.release()
    stack.settle()
    assert pull.status().state == "failure"
    repo.installation.unsuspend()
    shows(pull, "success")


def test_a_failure_is_an_exit_code_and_the_next_sweep_replaces_its_error(github, poller):
    pull = repository(github).open_pull("feature", CLEAN)
    other = repository(github, "acme/blog").open_pull("feature", CLEAN)
    token = github.personal_token("bob")
    github.faults.fail("FETCH /acme/shop.git/*", 403, times=None)
    ran = poller.once("acme/blog", "acme/missing", "acme/shop", token=token)
    assert (ran.returncode, pull.status().state, other.status().state) == (2, "error", "success")
    assert "acme/missing" in ran.stderr
    github.faults.clear()
    assert (poller.once("acme/shop", token=token).returncode, pull.status().state) == (0, "success")


def test_a_token_is_not_let_loose_on_all_that_it_reaches(github, poller):
    repository(github).open_pull("feature", CLEAN)
    ran = poller.once(token=github.personal_token("bob"))
    assert (ran.returncode, "Name them" in ran.stderr, len(github.requests)) == (2, True, 0)


def test_a_ledgers_wait_that_once_leaves_is_taken_up_by_the_next_run(poller, claiming):
    pull, repo = claiming, claiming.repository
    assert (poller.once().returncode, pull.status().state) == (0, "pending")
    repo.checks.add_run(pull.head_sha, "tests", "failure")
    poller.start()
    shows(pull, "failure")
    poller.sweeps(3, repo)
    repo.checks.add_run(pull.head_sha, "tests", "success")
    shows(pull, "success")


def test_app_poller_action_and_cli_give_the_same_report(github, poller, start_stack, tmp_path):
    repo = repository(github)
    pull = repo.open_pull(
        "feature", {"app.py": BAD + token_line(), "web.js": "debugger;\n", "a.png": b"\x89PNG\0"}
    )
    stack = start_stack()
    github.webhooks.dropping = False
    github.webhooks.send("pull_request", pull.payload("opened"))
    stack.settle()
    github.webhooks.dropping = True
    assert poller.once("acme/shop", token=github.personal_token("bob")).returncode == 0
    job = Runner(github, tmp_path / "runner").on_pull(pull).run()
    cli = json.loads(stack.run("review", f"acme/shop#{pull.number}", "--format", "json").stdout)
    assert job.report == cli and len(cli["findings"]) >= 2
    posted = {}
    for comment in (*pull.review_comments, *pull.comments):
        posted.setdefault(comment.user.login, []).append(comment.body)
    by_app, by_poller, by_action = posted.values()
    assert by_app == by_poller == by_action and by_app[-1].endswith(job.summary.strip())
    assert len({each.description for each in pull.statuses if each.state != "pending"}) == 1
