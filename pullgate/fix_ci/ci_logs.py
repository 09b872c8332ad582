"""Reads why checks failed, from their annotations and logs. Every text has its secrets masked."""

import asyncio
from collections.abc import Iterable
from typing import Any

import httpx
from msgspec.structs import replace

from pullgate.fix_ci.cleaning import MAX_MESSAGE_CHARS, MAX_NAME_CHARS, cleaned
from pullgate.fix_ci.excerpt import log_excerpt
from pullgate.fix_ci.failure import PASSING_CONCLUSIONS, Annotation, Check, Failure
from pullgate.github.client import GitHub
from pullgate.github.concurrency import together
from pullgate.github.errors import Forbidden, Refused, Unavailable
from pullgate.github.names import Repo

MAX_FAILURES = 10
MAX_ANNOTATIONS = 20
MAX_DOWNLOAD_BYTES = 64 * 1024 * 1024
_KEPT_BYTES = 8 * 1024 * 1024
_MAX_PATH_CHARS = 500
_ACTIONS_APP = "github-actions"


async def read_failures(
    github: GitHub, http: httpx.AsyncClient, repo: Repo, checks: Iterable[Check]
) -> tuple[Failure, ...]:
    """Explain the first `MAX_FAILURES` failing checks. What can't be read of one is named in its `gaps`."""
    failing = [check for check in checks if check.state == "failure"][:MAX_FAILURES]
    return tuple(await together((_explain(github, http, repo, check) for check in failing), at_once=3))


async def _explain(github: GitHub, http: httpx.AsyncClient, repo: Repo, check: Check) -> Failure:
    failure = Failure(check)
    if check.kind == "status":
        return failure
    try:
        listed = await github.get(repo.path("/check-runs/{id}/annotations?per_page=100", id=check.id))
        failure = replace(failure, annotations=_worst_annotations(listed))
    except (Refused, Unavailable) as error:
        failure = replace(failure, gaps=(f"Its annotations can't be read: {error.message}",))
    if check.app == _ACTIONS_APP:
        return await _with_log(github, http, repo, failure)
    return failure


async def _with_log(github: GitHub, http: httpx.AsyncClient, repo: Repo, failure: Failure) -> Failure:
    """Add an Actions job's failing step and an excerpt of its log, or the reason why they can't be read."""
    job_id = failure.check.id
    try:
        step = _first_failed_step(await github.get(repo.path("/actions/jobs/{id}", id=job_id)))
        failure = replace(failure, step=cleaned(step.get("name", ""), MAX_NAME_CHARS))
        log, gaps = await _download(github, http, repo.path("/actions/jobs/{id}/logs", id=job_id))
        excerpt = await asyncio.to_thread(log_excerpt, log, step.get("started_at") or "")
        return replace(failure, log=excerpt, gaps=failure.gaps + gaps)
    except Forbidden:
        gap = "Reading its log takes the permission actions=read."
    except Refused as error:
        gap = "Its log has expired, or isn't ready." if error.status in (404, 410) else error.message
    except Unavailable as error:
        gap = f"Its log can't be read: {error.message}"
    return replace(failure, gaps=(*failure.gaps, gap))


def _first_failed_step(job: Any) -> Any:
    """Return the job's first step that ended badly, or an empty mapping."""
    for step in job.get("steps") or ():
        if step["conclusion"] is not None and step["conclusion"] not in PASSING_CONCLUSIONS:
            return step
    return {}


def _worst_annotations(listed: list[Any]) -> tuple[Annotation, ...]:
    """Return the failures and then the warnings, each once."""
    distinct = dict.fromkeys(_annotation(item) for item in listed if item["annotation_level"] != "notice")
    failures_first = sorted(distinct, key=lambda annotation: annotation.level != "failure")
    return tuple(failures_first[:MAX_ANNOTATIONS])


def _annotation(item: Any) -> Annotation:
    level = item["annotation_level"] or "failure"
    message = cleaned(": ".join(filter(None, (item["title"], item["message"]))), MAX_MESSAGE_CHARS)
    # The runner gives the path `.github` to an annotation that belongs to no file.
    if item["path"] == ".github":
        return Annotation(path="", line=0, level=level, message=message)
    path = cleaned(item["path"], _MAX_PATH_CHARS, scrub=False)
    return Annotation(path=path, line=item["start_line"] or 0, level=level, message=message)


async def _download(github: GitHub, http: httpx.AsyncClient, path: str) -> tuple[bytes, tuple[str, ...]]:
    """Return the end of a log, and a sentence about any part that was not read.

    GitHub redirects to a signed link. That link is a credential, so it appears in no error. It gets no token.
    """
    settings = github.settings
    redirect = await github.request("GET", path)
    if not redirect.has_redirect_location:
        return redirect.content[-_KEPT_BYTES:], ()
    link = redirect.url.join(redirect.headers["location"])
    if link.scheme != "https" and not str(link).startswith(settings.web_url + "/"):
        raise Refused("The link to its log is not HTTPS, and was not followed.")
    kept = bytearray()
    size = 0
    try:
        async with (
            asyncio.timeout(2 * settings.request_timeout),
            http.stream("GET", link, follow_redirects=False) as response,
        ):
            if not response.is_success:
                raise Unavailable(f"Its storage answered {response.status_code}.")
            async for part in response.aiter_bytes():
                kept += part
                del kept[:-_KEPT_BYTES]
                size += len(part)
                if size > MAX_DOWNLOAD_BYTES:
                    break
    except (httpx.RequestError, TimeoutError) as error:
        raise Unavailable(f"The download failed ({type(error).__name__}).") from None
    if size <= _KEPT_BYTES:
        return bytes(kept), ()
    part_read = f"the last {_KEPT_BYTES >> 20} MB"
    if size > MAX_DOWNLOAD_BYTES:
        part_read += f" of the first {MAX_DOWNLOAD_BYTES >> 20} MB"
    whole_lines = bytes(kept).partition(b"\n")[2]
    return whole_lines, (f"Only {part_read} of its log were searched.",)
