import base64

import pytest

from pullgate_sandbox.graph.schema import schema

PAGE = "(first: 10)"


def every_field(kind, depth):
    """A selection of all fields of a type that need no argument, `depth` objects deep."""
    if hasattr(kind, "types"):
        return "__typename " + " ".join(
            f"... on {each} {{ {every_field(each, depth)} }}" for each in kind.types
        )
    chosen = ["__typename"]
    for name, field in kind.fields.items():
        inner = schema().type_map[str(field.type).strip("[]!")]
        if any(str(argument.type).endswith("!") for argument in field.args.values()) or name == "isRequired":
            continue
        if not hasattr(inner, "fields") and not hasattr(inner, "types"):
            chosen.append(name)
        elif depth and name != "edges" and inner.name != "Repository":
            paged = "first" in field.args
            chosen.append(f"{name}{PAGE * paged} {{ {every_field(inner, depth - (not paged))} }}")
    return " ".join(chosen)


def test_every_field_resolves(github, repo, pull, connect):
    repo.installation.set_permissions(administration="read")
    bot = connect(github.installation_token(repo.installation))
    repo.protect(checks=["ci"], merge_queue=True)
    note = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
    run = repo.checks.add_run(pull.head_sha, "test", "success", annotations=[note])
    status = repo.checks.set_status(pull.head_sha, "ci", "success")
    line = pull.comment_on_line("app.py", 2, "why?", user="bob")
    line.reply("because", user="alice")
    pull.add_label("bug")
    nodes = {
        "Repository": repo,
        "PullRequest": pull,
        "Issue": repo.open_issue("Bug"),
        "IssueComment": pull.comment("hi"),
        "PullRequestReviewThread": line.thread,
        "PullRequestReviewComment": line,
        "PullRequestReview": pull.review(user="bob"),
        "MergeQueueEntry": pull.enqueue(),
        "CheckRun": run,
        "StatusContext": status,
    }
    for name, node in nodes.items():
        fields = every_field(schema().type_map[name], 2)
        reply = bot.graphql(
            f"query($id: ID!) {{ node(id: $id) {{ ... on {name} {{ {fields} }} }} }}", id=node.node_id
        )
        assert (reply.get("errors"), reply["data"]["node"]["__typename"]) == (None, name)


def test_a_pull_request_as_the_bot_sees_it(repo, pull, bot):
    bot.ok("POST", "~/issues/1/comments", {"body": "summary"})
    repo.checks.add_run(pull.head_sha, "test", "failure")
    seen = bot.in_repository("""pullRequest(number: 1) {
        state changedFiles additions mergeable mergeStateStatus headRefOid
        comments(last: 1) { nodes { fullDatabaseId viewerDidAuthor author { __typename login } } }
        statusCheckRollup { state
            contexts(first: 5) { nodes { ... on CheckRun { databaseId conclusion } } } } }""")
    comment = {"fullDatabaseId": str(pull.comments[0].id), "viewerDidAuthor": True}
    assert seen["pullRequest"] == {
        "state": "OPEN",
        "changedFiles": 2,
        "additions": 3,
        "mergeable": "MERGEABLE",
        "mergeStateStatus": "UNSTABLE",
        "headRefOid": pull.head_sha,
        "comments": {"nodes": [comment | {"author": {"__typename": "Bot", "login": "pullgate"}}]},
        "statusCheckRollup": {
            "state": "FAILURE",
            "contexts": {"nodes": [{"databaseId": pull.check_runs[0].id, "conclusion": "FAILURE"}]},
        },
    }
    assert bot.graphql("{ viewer { login } }")["data"] == {"viewer": {"login": "pullgate[bot]"}}


@pytest.mark.parametrize(
    ("content", "text", "binary", "truncated"),
    [
        pytest.param(b"a\r\n", "a\r\n", False, False, id="text"),
        pytest.param(b"caf\xe9", "caf\ufffd", False, False, id="latin-1"),
        pytest.param(b"\0\1", None, True, False, id="binary"),
        pytest.param(b"x" * 600_000, "x" * 512_000, False, True, id="large"),
    ],
)
def test_blob_text(repo, bot, content, text, binary, truncated):
    repo.commit("main", {"Á b/f": content})
    blob = bot.in_repository(
        'object(expression: "main:Á b/f") { ... on Blob { text isBinary isTruncated byteSize } }'
    )
    assert blob["object"] == {
        "text": text,
        "isBinary": binary,
        "isTruncated": truncated,
        "byteSize": len(content),
    }


def test_errors_come_beside_partial_data(repo, pull, bot):
    repo.installation.set_permissions(pull_requests=None)
    reply = bot.graphql("""{ gone: repository(owner: "acme", name: "gone") { id }
        repository(owner: "acme", name: "shop") { name pullRequest(number: 1) { id }
            object(expression: "main") {
            ... on Commit { a: file(path: "app.py") { mode } b: file(path: "none") { mode } } } } }""")
    errors = {error["path"][-1]: error["type"] for error in reply["errors"]}
    assert errors == {"gone": "NOT_FOUND", "pullRequest": "FORBIDDEN", "b": "NOT_FOUND"}
    assert reply["data"]["repository"]["object"] == {"a": {"mode": 0o100644}, "b": None}


def test_connections_page_and_need_bounds(pull, bot):
    for number in range(5):
        pull.comment(str(number))

    def ask(arguments):
        fields = f"comments{arguments} {{ nodes {{ body }} pageInfo {{ hasNextPage endCursor }} }}"
        return bot.graphql(f'{{ node(id: "{pull.node_id}") {{ ... on PullRequest {{ {fields} }} }} }}')

    first = ask("(first: 3)")["data"]["node"]["comments"]
    rest = ask(f'(first: 3, after: "{first["pageInfo"]["endCursor"]}")')["data"]["node"]["comments"]
    assert [node["body"] for node in first["nodes"] + rest["nodes"]] == list("01234")
    assert (first["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)
    assert ask("(last: 1)")["data"]["node"]["comments"]["nodes"] == [{"body": "4"}]
    assert ask("")["errors"][0]["type"] == "MISSING_PAGINATION_BOUNDARIES"
    assert ask("(first: 101)")["errors"][0]["type"] == "EXCESSIVE_PAGINATION"


def mutate(client, name, **input):
    kind = name[0].upper() + name[1:]
    reply = client.graphql(
        f"mutation($input: {kind}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}", input=input
    )
    return reply["errors"][0]["type"] if "errors" in reply else None


def test_resolving_a_thread_needs_contents_write(github, repo, pull, bot):
    thread = pull.comment_on_line("app.py", 2, "why?", user="bob").thread
    assert (mutate(bot, "resolveReviewThread", threadId=thread.node_id), thread.is_resolved) == (None, True)
    assert (mutate(bot, "unresolveReviewThread", threadId=thread.node_id), thread.is_resolved) == (
        None,
        False,
    )
    repo.installation.set_permissions(contents="read")
    assert (mutate(bot, "resolveReviewThread", threadId=thread.node_id), thread.is_resolved) == (
        "FORBIDDEN",
        False,
    )
    assert len(github.requests.writes) == 3


def test_mutations_on_comments_and_drafts(pull, bot):
    said, noted = pull.comment("a"), pull.comment_on_line("app.py", 2, "b", user="bob")
    mutate(bot, "updateIssueComment", id=said.node_id, body="A")
    mutate(bot, "updatePullRequestReviewComment", pullRequestReviewCommentId=noted.node_id, body="B")
    mutate(bot, "addReaction", subjectId=said.node_id, content="THUMBS_UP")
    mutate(bot, "convertPullRequestToDraft", pullRequestId=pull.node_id)
    assert (said.body, noted.body, said.editor.login, said.reactions[0].content) == (
        "A",
        "B",
        "pullgate[bot]",
        "+1",
    )
    assert pull.draft
    mutate(bot, "markPullRequestReadyForReview", pullRequestId=pull.node_id)
    assert not pull.draft
    assert mutate(bot, "updateIssueComment", id=noted.node_id, body="wrong kind") == "NOT_FOUND"


def test_a_commit_needs_the_expected_head(repo, pull, bot):
    commit = {
        "branch": {"repositoryNameWithOwner": "acme/shop", "branchName": "feature"},
        "expectedHeadOid": pull.head_sha,
        "message": {"headline": "Add"},
        "fileChanges": {
            "additions": [{"path": "x", "contents": base64.b64encode(b"hi").decode()}],
            "deletions": [{"path": "new.py"}],
        },
    }
    assert mutate(bot, "createCommitOnBranch", **commit) is None
    assert (repo.read(pull.head_sha, "x"), repo.read(pull.head_sha, "new.py")) == (b"hi", None)
    assert mutate(bot, "createCommitOnBranch", **commit) == "STALE_DATA"


def test_search_finds_only_what_the_token_sees(github, bot):
    github.create_repository("other/shop-secret")
    github.create_repository("other/shop-open", private=False)
    found = bot.graphql(
        '{ search(query: "shop", type: REPOSITORY, first: 9) { nodes { ... on Repository { name } } } }'
    )
    assert found["data"]["search"]["nodes"] == [{"name": "shop"}, {"name": "shop-open"}]
