"""A repository's feature ledger, as GitHub has it."""

from starlette.responses import Response

from pullgate.errors import PullgateError
from pullgate.github.contents import FileReader
from pullgate.github.names import Repo
from pullgate_service.console.pages.reviews import reviewed_repos
from pullgate_service.console.visit import NoSuchPage, Page, SignedIn

_SHOWN = 200
_ORDER = ("in_progress", "blocked", "not_started", "passing")


async def _show(visit: SignedIn) -> Response:
    repos = sorted({*map(str.lower, (await reviewed_repos(visit)).values()), *(visit.viewer.grants or ())})
    values: dict[str, object] = {"repos": repos, "board": None, "problem": "", "size": _SHOWN}
    if name := visit["repo"] or (repos[0] if len(repos) == 1 else ""):
        try:
            values |= await _read(visit, Repo.parse(name))
        except PullgateError as error:
            values["problem"] = str(error)
    return await visit.render("ledger", name=name, **values)


async def _read(visit: SignedIn, repo: Repo) -> dict[str, object]:
    from pullgate.discipline.ledger.dashboard import dashboard
    from pullgate.discipline.ledger.events import LEDGER_PATHS

    unseen = NoSuchPage(f"{repo} is not one of your repositories.")
    if not visit.viewer.sees(str(repo)):
        raise unseen
    github = await visit.runtime.github.for_repo(repo)
    details = await github.get(repo.path())
    # GitHub follows a former name to wherever the repository is now.
    if not visit.viewer.sees(details["full_name"], details["id"]):
        raise unseen
    ref = visit["ref"] or details["default_branch"]
    commit = (await github.get(repo.path("/commits{/ref*}?per_page=1", ref=ref.split("/"))))["sha"]
    stored = await FileReader(github, repo).read((commit, path) for path in LEDGER_PATHS)
    for (_, path), file in stored.items():
        if file.unread:
            raise PullgateError(f"{path} can't be read: {file.unread}.")
    board = dashboard({path: file.content for (_, path), file in stored.items()})
    features = [feature for feature in board.features if visit["status"] in ("", feature["status"])]
    features.sort(key=lambda feature: _ORDER.index(feature["status"]))
    return {"board": board, "features": features, "ref": ref, "commit": commit}


PAGES = [Page("GET", "/ledger", _show)]
