"""Serves the routes for statuses, check runs and Actions jobs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from pullgate_sandbox.errors import Json, Refusal, found, invalid
from pullgate_sandbox.model.checks import CONCLUSIONS, CheckRun, worst_state
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import accounts, commits

LONGEST_OUTPUT = 65_535
LOG_LINK_SECONDS = 60


class Annotation(TypedDict):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["notice", "warning", "failure"]
    message: Annotated[str, Meta(max_length=65_536)]
    title: NotRequired[Annotated[str, Meta(max_length=255)]]


class Output(TypedDict):
    title: str
    summary: str
    text: NotRequired[Annotated[str, Meta(max_length=LONGEST_OUTPUT)]]
    annotations: NotRequired[Annotated[list[Annotation], Meta(max_length=50)]]


class Action(TypedDict):
    label: Annotated[str, Meta(max_length=20)]
    description: Annotated[str, Meta(max_length=40)]
    identifier: Annotated[str, Meta(max_length=20)]


@route("POST", "~/statuses/{sha}", "statuses:write")
def create_status(call: Call) -> Reply:
    status = call.repository.checks.set_status(
        call.params["sha"],
        call.optional("context", str, "default"),
        call.need("state"),
        call.optional("description", str | None),
        call.optional("target_url", str | None),
        user=call.login,
    )
    return Reply(commits.status(status), 201)


@route("GET", "~/commits/{ref:path}/statuses", "statuses:read")
def list_statuses(call: Call) -> Reply:
    return call.page(
        call.repository.checks.statuses(call.repository.sha(call.params["ref"]))[::-1], commits.status
    )


@route("GET", "~/commits/{ref:path}/status", "statuses:read")
def combined_status(call: Call) -> Reply:
    repository = call.repository
    sha = repository.sha(call.params["ref"])
    latest = repository.checks.latest_statuses(sha)
    return call.page(
        latest,
        commits.simple_status,
        "statuses",
        state=worst_state(latest).replace("error", "failure"),
        sha=sha,
        total_count=len(latest),
        repository=accounts.repository(repository),
        commit_url=f"{repository.url}/commits/{sha}",
        url=f"{repository.url}/commits/{sha}/status",
    )


def _run(call: Call) -> CheckRun:
    run = call.world.find(CheckRun, call.params.get("check_run_id") or call.params["job_id"])
    return found(run if run.repository is call.repository else None)


def _changes(call: Call) -> tuple[Json, str | None]:
    """The fields that a request sets on a run, and its conclusion."""
    fields: Json = {
        name: call.need(name) for name in ("name", "external_id", "details_url") if name in call.body
    }
    if "actions" in call.body:
        fields["actions"] = call.need("actions", Annotated[list[Action], Meta(max_length=3)])
    if status := call.optional("status", Literal["queued", "in_progress", "completed"]):
        fields |= {"status": status, "conclusion": None, "completed_at": None}
    conclusion = call.optional("conclusion")
    if (conclusion or status == "completed") and conclusion not in CONCLUSIONS:
        raise invalid("CheckRun", "conclusion", "conclusion is not included in the list", "invalid")
    if output := call.optional("output", Output):
        if len(output["summary"].encode()) > LONGEST_OUTPUT:
            raise invalid("CheckRun", "summary", f"summary exceeds a maximum bytesize of {LONGEST_OUTPUT}")
        annotations = output.get("annotations", [])
        if any("start_column" in each and each["start_line"] != each["end_line"] for each in annotations):
            raise invalid("CheckRun", "annotations", "columns are only allowed on a single line", "invalid")
        text = output.get("text", "").encode()[:LONGEST_OUTPUT].decode(errors="ignore") or None
        fields |= {
            "title": output["title"],
            "summary": output["summary"],
            "text": text,
            "annotations": annotations,
        }
    return fields, conclusion


@route("POST", "~/check-runs", "checks:write")
def create_check_run(call: Call) -> Reply:
    fields, conclusion = _changes(call)
    fields["name"] = call.need("name")
    fields["conclusion"] = conclusion
    run = call.repository.checks.add_run(call.need("head_sha"), app=call.token.app, **fields)
    return Reply(commits.check_run(run), 201)


@route("PATCH", "~/check-runs/{check_run_id:int}", "checks:write")
def update_check_run(call: Call) -> Json:
    run = _run(call)
    if run.suite.app is not call.token.app:
        raise Refusal(
            403, "Invalid app_id - check run can only be modified by the GitHub App that created it."
        )
    fields, conclusion = _changes(call)
    fields["annotations"] = run.annotations + fields.get("annotations", [])
    vars(run).update(fields)
    if conclusion:
        run.complete(conclusion)
    return commits.check_run(run)


@route("GET", "~/check-runs/{check_run_id:int}", "checks:read")
def get_check_run(call: Call) -> Json:
    return commits.check_run(_run(call))


@route("GET", "~/commits/{ref:path}/check-runs", "checks:read")
def list_check_runs(call: Call) -> Reply:
    checks, sha, query = call.repository.checks, call.repository.sha(call.params["ref"]), call.query
    runs = [
        run
        for run in reversed(checks.runs(sha) if query.get("filter") == "all" else checks.latest_runs(sha))
        if query.get("check_name", run.name) == run.name
        and query.get("status", run.status) == run.status
        and call.number("app_id", run.suite.app.id) == run.suite.app.id
    ]
    return call.page(runs, commits.check_run, "check_runs", total_count=len(runs))


@route("GET", "~/check-runs/{check_run_id:int}/annotations", "checks:read")
def list_annotations(call: Call) -> Reply:
    run = _run(call)

    def shape(annotation: Mapping[str, Any]) -> Json:
        link = f"{run.repository.html_url}/blob/{run.suite.sha}/{annotation['path']}"
        return {
            **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
            **annotation,
            "blob_href": link,
        }

    return call.page(run.annotations, shape)


def _job(call: Call) -> CheckRun:
    run = _run(call)
    return found(run if run.suite.app is call.world.actions_app else None)


@route("GET", "~/actions/jobs/{job_id:int}", "actions:read")
def get_job(call: Call) -> Json:
    run, home = _job(call), call.repository.url
    shape = commits.check_run(run)
    shared = (
        "id",
        "node_id",
        "name",
        "head_sha",
        "html_url",
        "status",
        "conclusion",
        "started_at",
        "completed_at",
    )
    return {
        **{name: shape[name] for name in shared},
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name", "head_branch")),
        "url": f"{home}/actions/jobs/{run.id}",
        "check_run_url": shape["url"],
        "run_id": run.suite.id,
        "run_url": f"{home}/actions/runs/{run.suite.id}",
        "workflow_name": "CI",
        "labels": ["ubuntu-latest"],
        "created_at": iso(run.created_at),
        "steps": [
            {"name": name, "number": number, "status": "completed", "conclusion": conclusion}
            for number, (name, conclusion) in enumerate(run.steps, 1)
        ],
    }


@route("GET", "~/actions/jobs/{job_id:int}/logs", "actions:read")
def job_log(call: Call) -> Reply:
    found((run := _job(call)).log)
    code = call.world.issue_code(run, LOG_LINK_SECONDS)
    return Reply(status=302, headers={"location": f"{call.world.web_url}/_logs/{code}"})
