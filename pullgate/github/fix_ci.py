"""fix-ci: why a pull request's checks fail and, with a model, a patch. It never pushes.

The Action (`pullgate ci --task fix-ci`):

    pull = await read_pull(github, repo, number)
    diagnosis = await diagnose(github, connector.http, pull, brief=brief, any_repository=True)
    # Reports: diagnosis.verdict, .markdown and .as_json(). The patch file: diagnosis.patch.diff, as bytes.
    url = await publish_diagnosis(github, diagnosis, brief=brief)  # Refused with a read-only token

Both reports quote logs, so they go to files and the step summary, never raw to the runner's stdout.

The tool `ci_run`, once approved:

    diagnosis = await diagnose(github, runtime.http, pull, cache=Opinions(runtime.redis))
    if arguments := await push_arguments(github, diagnosis):
        ...  # submit them as a `commit_push`, which waits for its own approval

Reading takes `ci_logs.PERMISSIONS`; publishing also takes pull_requests=write.
"""

from contextlib import suppress
from typing import Any

import httpx
from msgspec.structs import replace

from pullgate.github.ci_logs import read_checks, read_failures
from pullgate.github.client import GitHub
from pullgate.github.contents import FileReader, Stored
from pullgate.github.errors import Refused
from pullgate.github.judging import Brief
from pullgate.github.names import Repo
from pullgate.github.pull_state import read_pull
from pullgate.github.snapshot import read_snapshot
from pullgate.model.endpoint import Cache, Endpoint, ModelError, NoModel
from pullgate.model.repair import MAX_SOURCE_BYTES, places_to_look, propose_patch
from pullgate.review import fix_ci
from pullgate.review.config import Config
from pullgate.review.fix_ci import Diagnosis
from pullgate.review.fix_patch import Patch
from pullgate.review.pull import Pull

__all__ = ["Diagnosis", "diagnose", "publish_diagnosis", "push_arguments"]

_PLAIN = Brief()


async def diagnose(
    github: GitHub,
    http: httpx.AsyncClient,
    pull: Pull,
    *,
    brief: Brief = _PLAIN,
    cache: Cache | None = None,
    any_repository: bool = False,
) -> Diagnosis:
    """Writes nothing. The model is asked if the operator has one for this repository; if it fails, the
    diagnosis still comes back, with `problem` set. Of `brief`, only `adjust` counts.
    """
    repo, base = Repo.parse(pull.repo), brief.governing(github, pull.config_files)
    ours = base.config.gate.name.lower()
    checks = [check for check in await read_checks(github, repo, pull.head.sha) if check.name.lower() != ours]
    failures = await read_failures(github, http, repo, checks)
    diagnosis = Diagnosis(
        repo=pull.repo,
        number=pull.number,
        head=pull.head.sha,
        failures=failures,
        more_failing=tuple(check.title for check in checks if check.state == "failure")[len(failures) :],
        pending=tuple(check.title for check in checks if check.state == "pending"),
    )
    if not failures:
        return diagnosis
    try:
        endpoint = Endpoint(github.settings, http, repo, cache=cache, any_repository=any_repository)
        if base.problem:
            # Without the settings there is no telling which files must stay away from the model.
            return replace(diagnosis, problem=f"No patch: {base.problem}")
        return await _with_patch(github, endpoint, pull, base.config, diagnosis)
    except NoModel as error:
        return replace(diagnosis, notes=(f"A patch takes a model. {error}",))
    except ModelError as error:
        return replace(diagnosis, problem=f"No patch: {error}")


async def publish_diagnosis(
    github: GitHub, diagnosis: Diagnosis, *, brief: Brief = _PLAIN, approved: bool = False
) -> str:
    """Keeps one comment up to date, and posts the suggestions that aren't there yet. Safe to repeat.

    Returns the comment's URL. There is none for an outdated head, for checks that never failed, or where
    `review.publish` forbids comments; `approved` says that a person has agreed to them.
    """
    repo = Repo.parse(diagnosis.repo)
    pull = await read_pull(github, repo, diagnosis.number)
    mode = brief.governing(github, pull.config_files).config.review.publish
    if pull.head.sha != diagnosis.head or not (mode == "auto" or (approved and mode == "approval")):
        return ""
    if diagnosis.patch:
        await _suggest(github, repo, pull, diagnosis.patch)
    body = f"{fix_ci.DIAGNOSIS}\n{diagnosis.markdown}"
    if posted := fix_ci.posted_diagnosis(pull):
        if posted.body.replace("\r\n", "\n") != body:
            await github.write("PATCH", repo.path("/issues/comments/{id}", id=posted.id), {"body": body})
        return posted.url
    if not diagnosis.failures:
        return ""
    path = repo.path("/issues/{number}/comments", number=pull.number)
    return str((await github.write("POST", path, {"body": body}))["html_url"])


async def push_arguments(github: GitHub, diagnosis: Diagnosis) -> dict[str, Any] | None:
    """The patch as a `commit_push`. None without one, or if the branch is a fork's or has moved on."""
    if diagnosis.patch is None:
        return None
    pull = await github.get(Repo.parse(diagnosis.repo).path("/pulls/{number}", number=diagnosis.number))
    head = pull["head"]
    if head["sha"] != diagnosis.head or (head["repo"] or {}).get("id") != pull["base"]["repo"]["id"]:
        return None
    return {
        "repo": diagnosis.repo,
        "branch": head["ref"],
        "parent": diagnosis.head,
        # The model's words stay out: a commit message can close issues and skip CI.
        "message": "Fix the failing checks\n\nProposed by a model through Pullgate's fix-ci.",
        "files": [{"path": path, "content": content} for path, content in diagnosis.patch.files.items()],
    }


async def _with_patch(
    github: GitHub, endpoint: Endpoint, pull: Pull, config: Config, diagnosis: Diagnosis
) -> Diagnosis:
    repo, head = Repo.parse(pull.repo), pull.head.sha
    snapshot = await read_snapshot(github, repo, pull.base_tip, head)
    changed = [file for file in snapshot.change.files if file.status != "removed"]
    places = places_to_look(diagnosis.failures, changed, config)
    stored = await FileReader(github, repo).read((head, path) for path in places)
    sources = {path: each.content for (_, path), each in stored.items() if _is_editable(each)}
    displayed = {file.path: file for file in changed if file.path not in snapshot.undisplayed}
    patch, notes = await propose_patch(endpoint, diagnosis.failures, places, sources, displayed, config)
    return replace(diagnosis, patch=patch, notes=tuple(notes))


def _is_editable(file: Stored) -> bool:
    with suppress(UnicodeDecodeError):
        return (
            not file.link and 0 < len(file.content) <= MAX_SOURCE_BYTES and "\0" not in file.content.decode()
        )
    return False


async def _suggest(github: GitHub, repo: Repo, pull: Pull, patch: Patch) -> None:
    comments = [
        {"path": each.path, "line": each.line, "side": "RIGHT", "body": fix_ci.render_suggestion(each, patch)}
        | ({"start_line": each.start_line, "start_side": "RIGHT"} if each.start_line < each.line else {})
        for each in fix_ci.unposted_suggestions(patch, pull)
    ]
    if not comments:
        return
    body = fix_ci.render_suggestions_review(len(comments))
    review = {"commit_id": pull.head.sha, "event": "COMMENT", "body": body, "comments": comments}
    try:
        await github.write("POST", repo.path("/pulls/{number}/reviews", number=pull.number), review)
    except Refused as error:
        # GitHub couldn't place one of them. The comment shows the whole patch anyway.
        if error.status != 422:
            raise
