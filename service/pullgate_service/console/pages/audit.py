"""The audit log, as far as the viewer may see it."""

from starlette.responses import Response, StreamingResponse

from pullgate.store import audit
from pullgate_service.console.visit import Page, SignedIn


def _filter(visit: SignedIn) -> audit.Filter:
    viewer = visit.viewer
    return audit.Filter(
        event=visit["event"],
        actor=visit["actor"],
        repo=visit["repo"],
        subject=visit["subject"],
        may_see=lambda repo: viewer.sees(repo) if repo else viewer.is_operator,
    )


async def _list(visit: SignedIn) -> Response:
    return await visit.render("audit", page=await audit.read(visit.runtime, _filter(visit), visit["cursor"]))


async def _export(visit: SignedIn) -> Response:
    headers = {"content-disposition": 'attachment; filename="pullgate-audit.jsonl"'}
    return StreamingResponse(
        audit.export(visit.runtime, _filter(visit)), 200, headers, "application/x-ndjson"
    )


PAGES = [Page("GET", "/audit", _list), Page("GET", "/audit/export", _export)]
