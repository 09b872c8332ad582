"""Runs a local GitHub, over real git objects, for the demo, the tests and the benchmarks.

It shares no code with the product. It follows GitHub's published schemas and documented limits, and has never
been compared with the live service.

    with Sandbox(directory) as github:
        repo = github.create_repository("acme/shop", {"app.py": "x = 1"})
        github.app.hook_url = "http://127.0.0.1:8080/webhook"
        pull = repo.open_pull("feature", {"app.py": "x = eval(text)"})
        status = github.wait_until(pull.status)

The Python API, which is in `model/`, is synchronous and thread-safe, and its objects are live. It acts under
a person's name (`user=`) but checks no role, and raises `Refusal` where GitHub would refuse anybody.
`github.requests` logs every request, `github.webhooks` every delivery, and `github.faults` makes chosen
requests fail. A pattern chooses requests: `POST */reviews`, `GRAPHQL resolveReviewThread`, or one of `READ`,
`WRITE`, `FETCH`, `MINT` and `*`.

To add a REST route, write a function in `rest/` under `@route`, with the published parameter names, and add a
request to `tour` in `tests/sandbox/test_published_schemas.py`. A GraphQL field goes in
`graph/schema.graphql`, and needs `resolves` unless it is an attribute's name in camel case.

It is known to differ from GitHub in these ways:

- A token needs each read permission on its own repositories, even when they are public.
- `createCommitOnBranch` writes every file with mode 100644.
- A GraphQL call costs one point. Limits on concurrency, CPU time and nodes are not enforced, nor is the rule
  that fields under one name can be merged. Rate limits are off until a test sets `github.limits`.
- Refs are branches and lightweight tags, and a commit has one workflow run. There are no teams, code owners,
  test merge commits or asynchronous merges. Git is served over HTTP only, and push options are ignored.
- Review comments are placed by `line`, never by `position`. Search requires all words, and has no lag.
- Protection has no bypass, and a required check may come from any source.
- All Apps in a process start with the same private key, and a key of any App signs for all.
- Only a merge through the API closes the issues that a description names. Commit messages close none.
"""

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.sandbox import Sandbox
from pullgate_sandbox.server.routing import Reply

__all__ = ["PullRequest", "Refusal", "Reply", "Repository", "Sandbox"]
