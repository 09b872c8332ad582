import pytest


def review(bot, *comments, **fields):
    comments = [{"path": "app.py", "body": "note", **comment} for comment in comments]
    return bot.post(
        "~/pulls/1/reviews", json={"event": "COMMENT", "body": "b", "comments": comments} | fields
    )


@pytest.mark.parametrize(
    ("comment", "cause"),
    [
        ({"line": 15}, "Line could not be resolved"),
        ({"line": 1, "path": "new.py", "side": "LEFT"}, "Line could not be resolved"),
        ({"line": 1, "path": "docs/guide.md"}, "Path could not be resolved"),
        ({"start_line": 2, "line": 28}, "same hunk"),
        ({"start_line": 2, "line": 2}, "must precede"),
        ({"line": 2, "body": "x" * 65_537}, "Body is too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_comment_refuses_the_whole_review(pull, bot, comment, cause):
    reply = review(bot, {"line": 2}, comment)
    assert (reply.status_code, cause in reply.json()["errors"][0], pull.review_comments) == (422, True, [])


def test_a_review_is_placed_on_the_commit_it_names(repo, pull, bot):
    old = pull.head_sha
    pull.push({"new.py": None})
    assert review(bot, {"path": "new.py", "line": 1}).status_code == 422
    assert review(bot, {"path": "new.py", "line": 1}, commit_id=old).status_code == 200
    pull.force_push({"other": "x"})
    assert "not part of the pull request" in review(bot, commit_id=old).text


def test_pending_and_own_reviews(github, repo, pull, bot, connect):
    repo.grant("alice")
    assert "your own pull request" in review(connect(github.personal_token("alice")), event="APPROVE").text
    assert bot.ok("POST", "~/pulls/1/reviews", {"body": "draft"})["state"] == "PENDING"
    assert "one pending review" in review(bot).text


def test_comments_follow_their_lines_until_those_change(repo, pull, bot):
    review(bot, {"line": 2}, {"start_line": 27, "line": 28})
    pull.push({"app.py": b"a\nb\nc\n" + repo.read("feature", "app.py").replace(b"two", b"2")})
    listed = bot.ok("GET", "~/pulls/1/comments")
    assert [(each["original_line"], each["start_line"], each["line"]) for each in listed] == [
        (2, None, None),
        (28, 30, 31),
    ]
    assert [thread.is_outdated for thread in pull.threads] == [True, False]


def test_a_comment_needs_the_permission_for_its_kind(repo, pull, bot):
    repo.open_issue("Bug")
    repo.installation.set_permissions(issues="read")
    assert [bot.post(f"~/issues/{number}/comments", json={"body": "x"}).status_code for number in (1, 2)] == [
        201,
        403,
    ]


def test_only_writers_edit_the_comments_of_others(github, repo, pull, connect):
    comment, bob = pull.comment("mine"), connect(github.personal_token("bob"))
    for role, status in (("read", 403), ("write", 200)):
        repo.grant("bob", role)
        assert bob.patch(f"~/issues/comments/{comment.id}", json={"body": "yours"}).status_code == status
    assert (comment.body, comment.editor.login) == ("yours", "bob")


def test_issues_are_listed_by_update_and_found_by_search(github, repo, pull, bot):
    old = repo.open_issue("Crash on start", labels=["bug"])
    repo.open_issue("Slow start")
    github.clock.advance(100)
    since = bot.ok("POST", f"~/issues/{old.number}/comments", {"body": "again"})["created_at"]
    assert [each["number"] for each in bot.ok("GET", "~/issues?sort=updated")] == [2, 3, 1]
    assert [each["number"] for each in bot.ok("GET", f"~/issues?since={since}")] == [2]
    found = bot.ok("GET", "/search/issues?q=repo:acme/shop is:issue label:bug start")
    assert [each["number"] for each in found["items"]] == [2]
    assert [bot.get(f"/search/issues?q={q}").status_code for q in ("start", "is:pr repo:no/such")] == [
        422,
        422,
    ]


def test_opening_a_pull_request_twice_or_with_nothing_in_it(repo, pull, bot):
    repo.set_branch("same", "main")
    for head, cause in (
        ("acme:feature", "already exists"),
        ("same", "No commits between"),
        ("none", "invalid"),
    ):
        assert cause in bot.post("~/pulls", json={"title": "t", "head": head, "base": "main"}).text


@pytest.mark.parametrize(
    ("description", "cause"), [("x" * 141, "too long"), ("\U0001f600", "4-byte")], ids=["long", "emoji"]
)
def test_a_status_description_has_limits(pull, bot, description, cause):
    reply = bot.post(f"~/statuses/{pull.head_sha}", json={"state": "success", "description": description})
    assert (reply.status_code, cause in reply.text, pull.statuses) == (422, True, [])


def test_the_combined_status_takes_the_newest_of_each_context(repo, pull, bot):
    assert bot.ok("GET", "~/commits/feature/status")["state"] == "pending"
    repo.checks.add_run(pull.head_sha, "ignored", "failure")
    for context, state in (("CI", "error"), ("ci", "success")):
        bot.ok("POST", f"~/statuses/{pull.head_sha}", {"context": context, "state": state})
    combined = bot.ok("GET", "~/commits/feature/status")
    assert (combined["state"], combined["total_count"], len(pull.statuses)) == ("success", 1, 2)


def test_updating_a_check_run_appends_annotations_and_erases_text(pull, bot):
    note = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
    output = {"title": "t", "summary": "s", "annotations": [note] * 50}
    url = bot.ok(
        "POST", "~/check-runs", {"name": "n", "head_sha": pull.head_sha, "output": output | {"text": "x"}}
    )["url"]
    assert bot.patch(url, json={"output": output | {"summary": "é" * 40_000}}).status_code == 422
    bot.ok("PATCH", url, {"conclusion": "success", "output": output})
    (run,) = pull.check_runs
    assert (run.status, len(run.annotations), run.text) == ("completed", 100, None)
