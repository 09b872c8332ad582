"""Runs fix-ci: diagnoses a pull request's failing checks, and publishes the result. It never pushes."""

from typing import Any

import httpx
from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.fix_ci.checks import list_checks
from pullgate.fix_ci.ci_logs import read_failures
from pullgate.fix_ci.diagnosis import (
    DIAGNOSIS,
    Diagnosis,
    posted_diagnosis,
    render_suggestion,
    render_suggestions_review,
    unposted_suggestions,
)
from pullgate.fix_ci.patch import Patch
from pullgate.fix_ci.repair import propose_patch
from pullgate.fix_ci.suggestions import Suggestion
from pullgate.github.client import GitHub
from pullgate.github.errors import Forbidden
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.github.pull_state import read_pull
from pullgate.github.remote_repository import RemoteRepository
from pullgate.llm.endpoint import Endpoint
from pullgate.llm.errors import ModelError, NoModel
from pullgate.llm.tokens import UsageStore
from pullgate.llm.workspace import Workspace
from pullgate.review.comments.posting import keep_comment, post_review
from pullgate.review.config.ignored import unneeded_files
from pullgate.review.options import ReviewOptions

_DEFAULT_OPTIONS = ReviewOptions()


async def diagnose(
    github: GitHub,
    http: httpx.AsyncClient,
    pull: Pull,
    *,
    options: ReviewOptions = _DEFAULT_OPTIONS,
    store: UsageStore | None = None,
    any_repository: bool = False,
) -> Diagnosis:
    """Find out why the checks fail, and ask the model for a patch if there is one. This writes nothing.

    If the model fails, the diagnosis is still returned, with `problem` set. Of `options`, only `adjust` is
    used. `any_repository` lets the model be asked even if `PULLGATE_MODEL_REPOS` doesn't list the repository.
    """
    repo = Repo.parse(pull.repo)
    base = options.effective_config(github, pull.config_files)
    own_check_name = base.config.gate.name.lower()
    listing = await list_checks(github, repo, pull.head.sha)
    checks = [check for check in listing.checks if check.name.lower() != own_check_name]
    failures = await read_failures(github, http, repo, checks)
    if listing.warning and not failures:
        # The diagnosis would say that no check is failing, which nobody knows.
        raise Forbidden(listing.warning, status=403)
    failing_titles = tuple(check.title for check in checks if check.state == "failure")
    diagnosis = Diagnosis(
        repo=pull.repo,
        number=pull.number,
        head=pull.head.sha,
        failures=failures,
        more_failing=failing_titles[len(failures) :],
        pending=tuple(check.title for check in checks if check.state == "pending"),
        notes=(listing.warning,) if listing.warning else (),
    )
    if not failures:
        return diagnosis
    try:
        endpoint = Endpoint(github.settings, http, repo, store=store, any_repository=any_repository)
        if base.problem:
            # Without the settings there is no telling which files must stay away from the model.
            return replace(diagnosis, problem=f"No patch: {base.problem}")
        return await _with_patch(github, endpoint, pull, base.config, diagnosis)
    except NoModel as error:
        return replace(diagnosis, notes=(*diagnosis.notes, f"A patch takes a model. {error}"))
    except ModelError as error:
        return replace(diagnosis, problem=f"No patch: {error}")


async def publish_diagnosis(
    github: GitHub, diagnosis: Diagnosis, *, options: ReviewOptions = _DEFAULT_OPTIONS, approved: bool = False
) -> str:
    """Bring fix-ci's one comment up to date, and post the suggestions that are new. It is safe to repeat.

    Return the comment's URL. It is empty if the head has moved on, if no check has ever failed, or if
    `review.publish` forbids comments. `approved` says that a person has agreed to them.
    """
    repo = Repo.parse(diagnosis.repo)
    pull = await read_pull(github, repo, diagnosis.number)
    mode = options.effective_config(github, pull.config_files).config.review.publish
    may_comment = mode == "auto" or (mode == "approval" and approved)
    if pull.head.sha != diagnosis.head or not may_comment:
        return ""
    patch = diagnosis.patch
    if patch:
        suggestions = [_inline_comment(each, patch) for each in unposted_suggestions(patch, pull)]
        text = render_suggestions_review(len(suggestions))
        await post_review(github, repo, pull.number, pull.head.sha, text, suggestions)
    posted = posted_diagnosis(pull)
    if not (posted or diagnosis.failures):
        return ""
    return await keep_comment(github, repo, pull.number, posted, f"{DIAGNOSIS}\n{diagnosis.markdown}")


def _inline_comment(suggestion: Suggestion, patch: Patch) -> dict[str, Any]:
    """Return a suggestion in the form that GitHub takes as part of a review."""
    comment = {"path": suggestion.path, "line": suggestion.line, "body": render_suggestion(suggestion, patch)}
    if suggestion.start_line < suggestion.line:
        comment |= {"start_line": suggestion.start_line, "start_side": "RIGHT"}
    return comment


async def push_arguments(github: GitHub, diagnosis: Diagnosis) -> dict[str, Any] | None:
    """Return the patch as arguments for `commit_push`.

    Return None if there is no patch, or if the branch is a fork's or has moved on.
    """
    if diagnosis.patch is None:
        return None
    pull = await github.get(Repo.parse(diagnosis.repo).path("/pulls/{number}", number=diagnosis.number))
    head = pull["head"]
    is_fork = (head["repo"] or {}).get("id") != pull["base"]["repo"]["id"]
    if is_fork or head["sha"] != diagnosis.head:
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
    remote = RemoteRepository(github, Repo.parse(pull.repo), pull.repo_id)
    async with remote.compare(pull.base_tip, pull.head.sha, unneeded_files(config)) as comparison:
        displayed = {
            path: file for path, file in comparison.displayed_files().items() if file.status != "removed"
        }
        workspace = Workspace(comparison.change, config)
        patch, notes = await propose_patch(endpoint, workspace, diagnosis.failures, displayed, config)
    return replace(diagnosis, patch=patch, notes=(*diagnosis.notes, *notes))
