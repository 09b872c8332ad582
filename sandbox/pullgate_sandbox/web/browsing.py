"""Serves the page at each `html_url`. Nobody signs in, so private repositories show too.

A visitor can comment under any name, which is how the demo's user tries a `/pullgate` command.
"""

from collections import defaultdict

from starlette.responses import PlainTextResponse, RedirectResponse, Response

from pullgate_sandbox.errors import found
from pullgate_sandbox.model.checks import CheckRun
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.reviews import ReviewComment, Thread
from pullgate_sandbox.web.rendering import Visit, page, render

MOST_ROWS = 200


@page("GET", "/_logs/{code}")
def download_log(visit: Visit) -> Response:
    run = visit.world.read_code(visit["code"])
    return PlainTextResponse(found(run.log if isinstance(run, CheckRun) else None))


@page("GET", "/")
@page("GET", "/{owner}")
def list_repositories(visit: Visit) -> Response:
    owner = found(visit.world.users.get(visit["owner"].lower())) if visit["owner"] else None
    repositories = [each for each in visit.world.repositories if owner in (None, each.owner)]
    return render("index", repositories=repositories, most=MOST_ROWS)


@page("GET", "/{owner}/{repo}")
@page("GET", "/{owner}/{repo}/pulls")
def show_repository(visit: Visit) -> Response:
    return render("index", repositories=[visit.repository], most=MOST_ROWS)


@page("GET", "/{owner}/{repo}/issues/{number:int}")
@page("GET", "/{owner}/{repo}/pull/{number:int}")
@page("GET", "/{owner}/{repo}/pull/{number:int}/files")
def show_issue(visit: Visit) -> Response:
    issue = found(visit.repository.issues.get(int(visit["number"])))
    if not isinstance(issue, PullRequest):
        return render("issue", issue=issue)
    files = issue.diff()
    shown = {file.path for file in files if file.patch}
    beside: defaultdict[tuple[str, str, int | None], list[Thread]] = defaultdict(list)
    apart = []
    for thread in issue.threads:
        if thread.line and thread.path in shown:
            beside[thread.path, thread.side, thread.line].append(thread)
        else:
            apart.append(thread)
    results = issue.repository.checks.rollup(issue.shown_sha)
    return render("pull", issue=issue, files=files, beside=beside, apart=apart, results=results)


@page("POST", "/{owner}/{repo}/issues/{number:int}/comments")
def add_comment(visit: Visit) -> Response:
    """Add the form's comment to the conversation, and go back to it."""
    issue = found(visit.repository.issues.get(int(visit["number"])))
    comment = issue.comment(visit["body"], user=visit["user"])
    return RedirectResponse(comment.html_url, status_code=303)


@page("POST", "/{owner}/{repo}/review-comments/{id:int}/replies")
def add_reply(visit: Visit) -> Response:
    """Add the form's reply to a review thread, and go back to it."""
    reply = visit.world.find(ReviewComment, visit["id"]).reply(visit["body"], user=visit["user"])
    return RedirectResponse(reply.html_url, status_code=303)


@page("GET", "/{owner}/{repo}/commit/{sha}")
def show_commit(visit: Visit) -> Response:
    repository = visit.repository
    commit = repository.git.commit(repository.sha(visit["sha"]))
    files = repository.git.diff(next(iter(commit.parents), None), commit.sha)
    return render("commit", commit=commit, files=files, results=repository.checks.rollup(commit.sha))


@page("GET", "/{owner}/{repo}/blob/{ref}/{path:path}")
def show_file(visit: Visit) -> Response:
    content = found(visit.repository.read(visit["ref"], visit["path"])).decode(errors="replace")
    return render("file", path=visit["path"], lines=content.removesuffix("\n").split("\n"))


@page("GET", "/{owner}/{repo}/runs/{id:int}")
@page("GET", "/{owner}/{repo}/actions/runs/{suite:int}/job/{id:int}")
def show_run(visit: Visit) -> Response:
    return render("run", run=visit.world.find(CheckRun, visit["id"]))
